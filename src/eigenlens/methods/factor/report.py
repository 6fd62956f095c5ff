"""The report of factor analysis."""

from functools import partial

from eigenlens.messages import tr, trn
from eigenlens.methods.factor.fit import FactorFit
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import RESULT, MethodReport, cautions, variable_labels
from eigenlens.report.grid import percent
from eigenlens.report.page import Block, Chart, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage


def describe(embedding: Embedding[FactorResult], view: View) -> MethodReport:
    """What the columns share, what each keeps to itself, and whether the factors are enough."""
    fit, rotation = embedding.result.fit, embedding.result.rotation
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
        about=tr(
            "Factors explain only what the columns share; the rest of each column is its own, its "
            "uniqueness. They are fitted by maximum likelihood and rotated by {rotation}.",
            rotation=rotation,
        ),
        findings=[Finding(shared, _test_of_fit(fit), section=RESULT), unique, *cautions(fit.notes)],
        charts=partial(_charts, embedding),
        json={
            "factor": {
                "uniquenesses": dict(
                    zip(embedding.columns, fit.uniquenesses.tolist(), strict=True)
                ),
                "rotation": rotation,
                "chi2": fit.chi2,
                "dof": fit.dof,
                "p_value": fit.p_value,
            }
        },
        loadings_caption=tr("Loadings on standardised columns."),
    )


def _test_of_fit(fit: FactorFit) -> str:
    if fit.p_value is None:
        return tr("There is no test of the fit, for want of rows or of independent columns.")
    p_value = "p < 0.001" if fit.p_value < 0.001 else f"p = {fit.p_value:.3f}"
    test = {"chi2": fit.chi2, "dof": fit.dof, "p_value": p_value}
    if fit.p_value < 0.05:
        return tr(
            "That leaves some correlation unexplained (χ² = {chi2:,.1f} on {dof:,} degrees of "
            "freedom, {p_value}).",
            **test,
        )
    return tr("That is enough (χ² = {chi2:,.1f} on {dof:,} degrees of freedom, {p_value}).", **test)


def _charts(embedding: Embedding[FactorResult]) -> list[Block]:
    from eigenlens.report.plots.loadings import heat_map
    from eigenlens.report.plots.residuals import share_bars

    fit = embedding.result.fit
    bars = share_bars(variable_labels(embedding), fit.uniquenesses, tr("Uniqueness"))
    blocks: list[Block] = [
        Chart(bars, tr("What the factors leave"), tr("Each column's own variance."))
    ]
    if embedding.result.rotation == "promax" and fit.k > 1:
        figure = heat_map(fit.rotation.correlations, embedding.names, embedding.names)
        blocks.append(Chart(figure, tr("Correlations between the factors")))
    return blocks
