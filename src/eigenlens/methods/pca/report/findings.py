"""What heads the report of a PCA: four numbers, and its conclusions in a few sentences."""

import math

from eigenlens.diagnostics.interpret.suitability import plotted_pair_note
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import COUNT, MEANING, ROWS, TRUST, UNUSUAL, Study
from eigenlens.report.grid import Tone, counted, percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components, percentage, series

_LONGEST_HEADLINE = 70
_TELLING_SHARE = 0.3  # of a component's variance, for a label to be worth a finding
_FAR = 3  # times its limit: further than chance takes one row in a million
_FAULTS = {
    1: "a column is off centre",
    2: "the columns' units distort it",
    3: "it loses too much of the target",
    4: "it fits unseen rows worse",
    5: "some components cannot be named",
    6: "its saved copy gives other scores",
    7: "outliers turn its leading axis",
}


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
        Fact(f"{fit.k:,}", f"{'component' if fit.k == 1 else 'components'} kept"),
        Fact(percent(1 - fit.unexplained), tr("of the variance")),
        Fact(f"{study.n_flagged:,}", f"of {counted(view.n_rows, 'row')} unusual"),
        Fact(f"{failed} of {checked}", "checks failed", "bad")
        if failed
        else Fact("Passes", "the checklist", "good"),
    ]


def _count(study: Study) -> Finding:
    fit, choice = study.fit, study.choice
    headline = tr(
        "{components} {value} {unexplained} of the variance in {columns}.",
        components=components(fit.k),
        value="holds" if fit.k == 1 else "hold",
        unexplained=percent(1 - fit.unexplained),
        columns=counted(len(fit.mean), "column"),
    )
    detail = tr("That is also the recommended number.")
    if choice.k != fit.k:
        known = choice.k <= len(choice.ratios)
        kept = f", holding {percentage(float(choice.ratios[: choice.k].sum()))}" if known else ""
        detail = tr("The recommended number is {k}{kept} (-k {k}).", k=choice.k, kept=kept)
    elif fit.k == len(fit.mean):
        detail = tr("That is one for each column, so PCA shortens nothing here.")
    return Finding(headline, detail, section=COUNT)


def _meaning(study: Study) -> Finding:
    found = study.interpretation
    first, *others = found.rotated.components if found.rotated else found.components
    headline = tr(
        "The main pattern, {title}, holds {share}", title=first.title, share=percentage(first.share)
    )
    more = [f"{c.title} holds {percentage(c.share)}: {c.phrase}." for c in others[:1]]
    if not found.rotated and any(tie[0] == 0 for tie in found.stability.ties):
        headline = tr(
            "No pattern clearly leads. {title} holds {share}",
            title=first.title,
            share=percentage(first.share),
        )
        more = [tr("PC2 holds about as much, so other rows could give other axes.")]
    if len(first.phrase) > _LONGEST_HEADLINE:
        return Finding(f"{headline}:", f"{first.phrase}.", section=MEANING)
    return Finding(f"{headline}: {first.phrase}.", "".join(more), section=MEANING)


def _labels(study: Study) -> list[Finding]:
    found = study.interpretation
    placed = [(float(c.eta2.max()), c.sentence) for c in found.categories]
    placed += [(float(v.cos2.max()), v.sentence) for v in found.supplementary]
    held, sentence = max(placed, default=(0.0, ""))
    return [Finding(f"The column {sentence}", section=ROWS)] if held >= _TELLING_SHARE else []


def _cautions(study: Study) -> list[Finding]:
    found = study.interpretation
    cautions = [*(found.target.cautions if found.target else ()), *found.suitability.cautions]
    cautions += [(f"{note[:1].upper()}{note[1:].rstrip('.')}.", "") for note in study.fit.notes]
    if study.is_spectrum and study.fit.scale is not None:
        remedy = tr(
            "Standardising magnifies its noisy parts; if they share one unit, use --no-scale."
        )
        cautions.append((tr("The columns look like a spectrum."), remedy))
    warnings = [Finding(headline, detail, "warn") for headline, detail in cautions]
    plotted = plotted_pair_note(study.fit)
    return [*warnings, Finding(*plotted, section=ROWS)] if plotted else warnings


def _unusual(study: Study, view: View) -> Finding:
    unusual, count = study.unusual, study.n_flagged
    expected = unusual.limits.chance * study.fit.n_rows
    if not expected:
        few = tr("There are too few rows for this many components to tell which are unusual.")
        return Finding(few, section=UNUSUAL)
    if not count or not unusual.rows:
        return Finding(tr("No row is unusual."), "", "good", UNUSUAL)
    worst = unusual.rows[0]
    rows = tr(
        "{count:,} of {n_rows:,} rows {value} unusual",
        count=count,
        n_rows=view.n_rows,
        value="is" if count == 1 else "are",
    )
    # The limits are exact only for Gaussian rows, so a long table may miss their rate by a half.
    many = count > max(expected + 3 * math.sqrt(expected) + 1, 1.5 * expected)
    chance = f"about {expected:,.0f}" if expected >= 0.75 else tr("none or one")
    headline = f"{rows}, {f'where chance would give {chance}' if many else 'as chance allows'}."
    tone: Tone = "warn" if many else "plain"
    if worst.excess > _FAR and not many:
        headline, tone = tr("{rows}, and one or more far beyond chance.", rows=rows), "warn"
    return Finding(
        headline,
        tr("The furthest out is {name}: {value}.", name=worst.name, value=worst.blame(1)),
        tone,
        UNUSUAL,
    )


def _verdict(study: Study) -> Finding:
    failed = [item for item in study.checklist.items if item.status == "fail"]
    if not failed:
        return Finding(tr("The model passes the deployment checklist."), "", "good", TRUST)
    faults = series(_FAULTS[item.number] for item in failed)
    return Finding(
        tr("The model is not ready to deploy: {faults}.", faults=faults),
        failed[0].action,
        "bad",
        TRUST,
    )
