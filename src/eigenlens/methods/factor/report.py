"""The report of factor analysis."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from eigenlens.diagnostics.interpret.suitability import Suitability
from eigenlens.messages import marked, tr, trn
from eigenlens.methods.factor.fit import FactorFit
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import MAX_LISTED, RESULT, MethodReport, cautions, variable_labels
from eigenlens.report.grid import Grid, percent
from eigenlens.report.page import Block, Chart, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.tabulation import Field, Tabulation, matrix_fields
from eigenlens.report.wording import p_text, percentage, sentences

_MIN_KMO, _SIGNIFICANT = 0.6, 0.05
_EXTRACTIONS = {
    "ml": marked("The factors are fitted by maximum likelihood."),
    "paf": marked("The factors are extracted by principal-axis factoring."),
}


def describe(embedding: Embedding[FactorResult], view: View) -> MethodReport:
    """What the columns share, what each keeps to itself, and whether the factors are enough."""
    result, fit = embedding.result, embedding.result.fit
    bartlett = result.suitability.bartlett
    labels, most_unique = variable_labels(embedding), int(fit.uniquenesses.argmax())
    shared = trn(
        "{share} of the variance is shared through {n:,} factor.",
        "{share} of the variance is shared through {n:,} factors.",
        fit.k,
        share=percent(fit.ratios.sum()),
    )
    unique = Finding(
        tr("{column} shares least with the others.", column=labels[most_unique]),
        tr("{share} of its variance is its own.", share=percentage(fit.uniquenesses[most_unique])),
        section=RESULT,
    )
    return MethodReport(
        about=_about(result),
        findings=[
            Finding(shared, _test_of_fit(result), section=RESULT),
            *_suitability(result.suitability),
            unique,
            *cautions(fit.notes),
        ],
        grids=_factor_correlations(fit, embedding.names),
        charts=partial(_charts, embedding),
        json={
            "factor": {
                "uniquenesses": dict(
                    zip(embedding.columns, fit.uniquenesses.tolist(), strict=True)
                ),
                "rotation": result.rotation,
                "extraction": result.extraction,
                "correlation": "pearson" if fit.polychoric is None else "polychoric",
                "factor_correlations": fit.rotation.correlations.tolist(),
                "chi2": fit.chi2,
                "dof": fit.dof,
                "p_value": fit.p_value,
            },
            "suitability": {
                "kmo": result.suitability.kmo,
                "bartlett": bartlett and asdict(bartlett),
            },
        },
        loadings_caption=tr("Loadings on standardised columns."),
    )


def _about(result: FactorResult) -> str:
    model = tr(
        "Factors explain only what the columns share; the rest of each column is its own, its "
        "uniqueness."
    )
    ordinal = tr("The correlations are polychoric.") if result.fit.polychoric is not None else ""
    turned = tr("They are not rotated.")
    if result.rotated:
        turned = tr("They are rotated by {rotation}.", rotation=result.rotation)
    return sentences(model, ordinal, tr(_EXTRACTIONS[result.extraction]), turned)


def _suitability(found: Suitability) -> list[Finding]:
    if found.kmo is None or found.bartlett is None:
        return []
    test = tr(
        "Bartlett's test gives χ² = {chi2:,.1f} on {dof:,} degrees of freedom, {p_value}.",
        chi2=found.bartlett.chi2,
        dof=found.bartlett.dof,
        p_value=p_text(found.bartlett.p_value),
    )
    if found.kmo < _MIN_KMO or found.bartlett.p_value > _SIGNIFICANT:
        headline = tr("The columns suit factor analysis poorly (KMO {kmo:.2f}).", kmo=found.kmo)
        return [Finding(headline, test, "warn")]
    return [Finding(tr("The columns suit factor analysis (KMO {kmo:.2f}).", kmo=found.kmo), test)]


def _factor_correlations(fit: FactorFit, names: Sequence[str]) -> list[Grid]:
    if not fit.rotation.oblique:
        return []
    listed, between = names[:MAX_LISTED], fit.rotation.correlations[:MAX_LISTED, :MAX_LISTED]
    fields = [Field("", listed), *matrix_fields(listed, between)]
    return [Tabulation(tr("Correlations between the factors"), fields).grid()]


def _test_of_fit(result: FactorResult) -> str:
    fit = result.fit
    if result.extraction != "ml" or fit.polychoric is not None:
        return ""
    if fit.p_value is None:
        return tr("There is no test of the fit, for want of rows or of independent columns.")
    test = {"chi2": fit.chi2, "dof": fit.dof, "p_value": p_text(fit.p_value)}
    if fit.p_value < _SIGNIFICANT:
        return tr(
            "That leaves some correlation unexplained (χ² = {chi2:,.1f} on {dof:,} degrees of "
            "freedom, {p_value}).",
            **test,
        )
    return tr("That is enough (χ² = {chi2:,.1f} on {dof:,} degrees of freedom, {p_value}).", **test)


def _charts(embedding: Embedding[FactorResult]) -> list[Block]:
    from eigenlens.report.plots.residuals import share_bars

    fit = embedding.result.fit
    bars = share_bars(variable_labels(embedding), fit.uniquenesses, tr("Uniqueness"))
    return [Chart(bars, tr("What the factors leave"), tr("Each column's own variance."))]
