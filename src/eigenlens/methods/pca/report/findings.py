"""What heads the report of a PCA: four numbers, and its conclusions in a few sentences."""

from eigenlens.diagnostics.checklist.result import verdict
from eigenlens.diagnostics.choose_k.report import (
    against_recommended,
    recall_sentence,
)
from eigenlens.diagnostics.interpret.describe import Component
from eigenlens.diagnostics.interpret.report import (
    band_sentence,
    label_findings,
    score_plot_notes,
    suitability_warnings,
    target_warnings,
)
from eigenlens.diagnostics.outliers.report import unusual_finding
from eigenlens.messages import setting, tr, trn
from eigenlens.methods.pca.report.study import MEANING, ROWS, UNUSUAL, Study
from eigenlens.methods.review_report import COUNT, TRUST, checklist_fact, relation_findings
from eigenlens.persist.model import score_names
from eigenlens.report.grid import counted, percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, sentences

_LONGEST_HEADLINE = 70


def findings(study: Study, view: View) -> list[Finding]:
    """How many components, what they mean, what is amiss, and the verdict."""
    return [
        _count(study),
        *([] if study.choice.only_noise else [_meaning(study)]),
        *_relations(study),
        *_labels(study),
        *_cautions(study),
        unusual_finding(
            study.unusual,
            study.n_flagged,
            view.n_rows,
            study.checklist.outliers,
            study.tags,
            UNUSUAL,
        ),
        verdict(study.checklist, TRUST),
    ]


def facts(study: Study, view: View) -> list[Fact]:
    """The headline numbers."""
    fit = study.fit
    return [
        Fact(f"{fit.k:,}", trn("component kept", "components kept", fit.k)),
        Fact(percent(1 - fit.unexplained), tr("of the variance")),
        Fact(
            f"{study.n_flagged:,}",
            trn("of {n:,} row unusual", "of {n:,} rows unusual", view.n_rows),
        ),
        checklist_fact(study.checklist),
    ]


def _count(study: Study) -> Finding:
    fit, choice = study.fit, study.choice
    headline = trn(
        "{n:,} component holds {share} of the variance in {columns}.",
        "{n:,} components hold {share} of the variance in {columns}.",
        fit.k,
        share=percent(1 - fit.unexplained),
        columns=counted(len(fit.mean), "column"),
    )
    if choice.k == fit.k == len(fit.mean):
        detail = tr("That is one for each column, so PCA shortens nothing here.")
    else:
        detail = against_recommended(choice, fit.k)
    detail = sentences(detail, recall_sentence(choice.recall, fit.k))
    return Finding(headline, detail, "warn" if choice.only_noise else "plain", COUNT)


def _meaning(study: Study) -> Finding:
    found = study.interpretation
    first, *others = found.rotated.components if found.rotated else found.components
    title, share = first.title, percentage(first.share)
    if not found.rotated and any(tie[0] == 0 for tie in found.stability.ties):
        lead = tr(
            "No pattern clearly leads. {component} holds {share}:", component=title, share=share
        )
        more = tr(
            "PC2 holds {share}, too close for these rows to settle, so other rows could give "
            "other axes.",
            share=percentage(float(study.choice.ratios[1])),
        )
    else:
        lead = tr("The main pattern, {component}, holds {share}:", component=title, share=share)
        more = _holding(others[0]) if others else ""
    description = tr("{description}.", description=first.phrase)
    if len(first.phrase) > _LONGEST_HEADLINE:
        return Finding(lead, description, section=MEANING)
    return Finding(sentences(lead, description), more, section=MEANING)


def _holding(component: Component) -> str:
    return tr(
        "{component} holds {share}: {description}.",
        component=component.title,
        share=percentage(component.share),
        description=component.phrase,
    )


def _relations(study: Study) -> list[Finding]:
    if study.is_spectrum:  # smoothing ties neighbouring wavelengths together
        return []
    return relation_findings(study.choice, study.table.columns, study.labels)


def _labels(study: Study) -> list[Finding]:
    found, names = study.interpretation, score_names(study.fit.k)
    told = label_findings(found.supplementary, found.categories, names, len(found.unusual.t2), ROWS)
    task = study.choice.task  # a correlation that predicts nothing is chance, or a common drift
    if found.target and not found.target.leaks and (task is None or task.learned):
        band = band_sentence(found.target, study.labels, spectral=study.is_spectrum)
        told += [Finding(band, section=MEANING)] if band else []
    return told


def _cautions(study: Study) -> list[Finding]:
    found, fit = study.interpretation, study.fit
    warnings = target_warnings(found.target, too_few=study.too_few) if found.target else []
    warnings += [] if study.choice.only_noise else suitability_warnings(found.suitability)
    for note in fit.notes:
        capitalised = note[:1].upper() + note[1:].rstrip(".。")
        warnings.append(Finding(tr("{description}.", description=capitalised), "", "warn"))
    # With a target, a trial of both ways decides on scaling.
    if study.is_spectrum and fit.scale is not None and not found.target:
        remedy = tr(
            "Standardising magnifies its noisy parts; if they share one unit, use {setting}.",
            setting=setting("scale", False),
        )
        warnings.append(Finding(tr("The columns look like a spectrum."), remedy, "warn"))
    return [*warnings, *score_plot_notes(fit, ROWS)]
