"""What heads the report of a PCA: four numbers, and its conclusions in a few sentences."""

import math

from eigenlens.diagnostics.checklist.report import FAULTS
from eigenlens.diagnostics.interpret.describe import Component
from eigenlens.diagnostics.interpret.report import (
    category_sentence,
    score_plot_notes,
    suitability_warnings,
    target_warnings,
    variable_sentence,
)
from eigenlens.diagnostics.outliers.report import blame
from eigenlens.messages import setting, tr, trn
from eigenlens.methods.pca.report.study import COUNT, MEANING, ROWS, TRUST, UNUSUAL, Study
from eigenlens.report.grid import Tone, counted, percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, sentences, series

_LONGEST_HEADLINE = 70
_TELLING_SHARE = 0.3  # of a component's variance, for a label to be worth a finding
_FAR = 3  # times its limit: further than chance takes one row in a million


def findings(study: Study, view: View) -> list[Finding]:
    """How many components, what they mean, what is amiss, and the verdict."""
    return [
        _count(study),
        _meaning(study),
        *_labels(study),
        *_cautions(study),
        _unusual(study, view),
        _verdict(study),
    ]


def facts(study: Study, view: View) -> list[Fact]:
    """The headline numbers."""
    fit, statuses = study.fit, [item.status for item in study.checklist.items]
    checked, failed = len(statuses) - statuses.count("not checked"), statuses.count("fail")
    return [
        Fact(f"{fit.k:,}", trn("component kept", "components kept", fit.k)),
        Fact(percent(1 - fit.unexplained), tr("of the variance")),
        Fact(
            f"{study.n_flagged:,}",
            trn("of {n:,} row unusual", "of {n:,} rows unusual", view.n_rows),
        ),
        Fact(
            tr("{n_failed} of {n_checked}", n_failed=failed, n_checked=checked),
            tr("checks failed"),
            "bad",
        )
        if failed
        else Fact(tr("Passes"), tr("the checklist"), "good"),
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
    how = setting("n_components", choice.k)
    if choice.k == fit.k == len(fit.mean):
        detail = tr("That is one for each column, so PCA shortens nothing here.")
    elif choice.k == fit.k:
        detail = tr("That is also the recommended number.")
    elif choice.k > len(choice.ratios):
        detail = tr("The recommended number is {k} ({setting}).", k=choice.k, setting=how)
    else:
        kept = percentage(float(choice.ratios[: choice.k].sum()))
        detail = tr(
            "The recommended number is {k}, holding {share} ({setting}).",
            k=choice.k,
            share=kept,
            setting=how,
        )
    return Finding(headline, detail, section=COUNT)


def _meaning(study: Study) -> Finding:
    found = study.interpretation
    first, *others = found.rotated.components if found.rotated else found.components
    title, share = first.title, percentage(first.share)
    if not found.rotated and any(tie[0] == 0 for tie in found.stability.ties):
        lead = tr(
            "No pattern clearly leads. {component} holds {share}:", component=title, share=share
        )
        more = tr("PC2 holds about as much, so other rows could give other axes.")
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


def _labels(study: Study) -> list[Finding]:
    found = study.interpretation
    placed = [(float(c.eta2.max()), category_sentence(c)) for c in found.categories]
    placed += [(float(v.cos2.max()), variable_sentence(v)) for v in found.supplementary]
    held, sentence = max(placed, default=(0.0, ""))
    return [Finding(sentence, section=ROWS)] if held >= _TELLING_SHARE else []


def _cautions(study: Study) -> list[Finding]:
    found, fit = study.interpretation, study.fit
    warnings = target_warnings(found.target) if found.target else []
    warnings += suitability_warnings(found.suitability, fit)
    for note in fit.notes:
        capitalised = note[:1].upper() + note[1:].rstrip(".。")
        warnings.append(Finding(tr("{description}.", description=capitalised), "", "warn"))
    if study.is_spectrum and fit.scale is not None:
        remedy = tr(
            "Standardising magnifies its noisy parts; if they share one unit, use {setting}.",
            setting=setting("scale", False),
        )
        warnings.append(Finding(tr("The columns look like a spectrum."), remedy, "warn"))
    return [*warnings, *score_plot_notes(fit, ROWS)]


def _unusual(study: Study, view: View) -> Finding:
    unusual, count = study.unusual, study.n_flagged
    expected = unusual.limits.chance * study.fit.n_rows
    if not expected:
        few = tr("There are too few rows for this many components to tell which are unusual.")
        return Finding(few, section=UNUSUAL)
    if not count or not unusual.rows:
        return Finding(tr("No row is unusual."), "", "good", UNUSUAL)
    worst = unusual.rows[0]
    headline, tone = _against_chance(count, view.n_rows, expected, worst.excess)
    detail = tr("The furthest out is {row}: {cause}.", row=worst.name, cause=blame(worst, 1))
    return Finding(headline, detail, tone, UNUSUAL)


def _against_chance(count: int, n_rows: int, expected: float, excess: float) -> tuple[str, Tone]:
    # The limits are exact only for Gaussian rows, so a long table may miss their rate by a half.
    if count > max(expected + 3 * math.sqrt(expected) + 1, 1.5 * expected):
        chance = tr("about {n:,.0f}", n=expected) if expected >= 0.75 else tr("none or one")
        return tr(
            "{n:,} of {n_rows:,} rows are unusual, where chance would give {expected}.",
            n=count,
            n_rows=n_rows,
            expected=chance,
        ), "warn"
    if excess > _FAR:
        return trn(
            "{n:,} of {n_rows:,} rows is unusual, and one or more far beyond chance.",
            "{n:,} of {n_rows:,} rows are unusual, and one or more far beyond chance.",
            count,
            n_rows=n_rows,
        ), "warn"
    return trn(
        "{n:,} of {n_rows:,} rows is unusual, as chance allows.",
        "{n:,} of {n_rows:,} rows are unusual, as chance allows.",
        count,
        n_rows=n_rows,
    ), "plain"


def _verdict(study: Study) -> Finding:
    failed = [item for item in study.checklist.items if item.status == "fail"]
    if not failed:
        return Finding(tr("The model passes the deployment checklist."), "", "good", TRUST)
    faults = series(tr(FAULTS[item.number - 1]) for item in failed)
    return Finding(
        tr("The model is not ready to deploy: {faults}.", faults=faults),
        failed[0].action,
        "bad",
        TRUST,
    )
