"""The checklist's sentences on what it found."""

from collections.abc import Mapping

from eigenlens.diagnostics.outliers.report import INFLUENCES, named_rows
from eigenlens.diagnostics.statement import Templates
from eigenlens.errors import listing
from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report.wording import components, percentage, sentences, series

TITLES = (
    marked("The data is centred"),
    marked("The scaling suits the units"),
    marked("k holds up on the downstream task"),
    marked("The model holds on rows that it has not seen"),
    marked("Each component can be named"),
    marked("The saved model reproduces the scores"),
    marked("Outliers do not turn the leading axis"),
)
FAULTS = {
    "empty": marked("columns are empty"),
    "off centre": marked("a column is off centre"),
    "uneven units": marked("the columns' units distort it"),
    **dict.fromkeys(("lower score", "against pca"), marked("it loses too much of the target")),
    **dict.fromkeys(
        ("new rows", "blocks", "splits", "retained"), marked("it fits unseen rows worse")
    ),
    "vague": marked("some components cannot be named"),
    **dict.fromkeys(("replay failed", "other scores"), marked("its saved copy gives other scores")),
    **dict.fromkeys(
        ("turn", "tail turn", "dominate", "score turn"), marked("outliers turn its leading axis")
    ),
    "group": marked("a separate group of rows turns its leading axis"),
    **dict.fromkeys(
        ("planted outliers", "planted score"), marked("outliers would turn its leading axis")
    ),
    "no model": marked("it cannot place new rows"),
}
"""What is wrong with a model that fails an item, by the code of what was found."""
_STATUS_WORDS = {
    "pass": marked("pass"),
    "fail": marked("fail"),
    "advice": marked("advice"),
    "not checked": marked("not checked"),
}

_AIMS = {
    "KernelPCA": marked("The measure is the variance that the components hold in feature space."),
    "LDA": marked("The measure is the gain in balanced accuracy over a guess."),
    "CCA": marked("The measure is the correlation of the first pair."),
}
_RETAINED = {
    "splits": marked("Over five splits, held-out rows reach {share} of what the fitted rows do."),
    "blocks": marked(
        "Over five blocks of time, held-out rows reach {share} of what the fitted rows do."
    ),
    "new rows": marked("The new rows reach {share} of what the fitted rows do."),
    "refitted": marked("On the new rows, the model reaches {share} of what a new fit would."),
}

FOUND: Templates = {
    "map": marked("A map places only the rows that it was made from, so none can be held out."),
    "map axes": marked("A map has no axes that mean anything: only closeness counts."),
    "no model": marked("A map has no model to save, and cannot place new rows."),
    "uncentred": marked("The method does not centre, by design: its axes pass through zero."),
    "centred scores": marked(
        "The scores are centred, and no column's mean is over {offset:.2f} standard deviations "
        "from that of the fitted rows."
    ),
    "even sizes": marked("Unscaled, the columns' sizes differ by at most {ratio:.3g} times."),
    "uneven sizes": marked("Unscaled, {widest} is {ratio:,.0f} times as large as {narrowest}."),
    "against pca": marked(
        "Cross-validated {metric} on {target} is {score:.3g} with the method's {components}, and "
        "at best {best:.3g} with plain PCA's."
    ),
    "retained": lambda kind, how, share: sentences(
        tr(_RETAINED[how], share=share), tr(_AIMS[kind])
    ),
    "only chance": marked("That cannot be told from chance."),
    "within sampling": marked("Sampling alone explains that, with this many rows."),
    "unrelated": lambda labels: tr(
        "No column correlates by 0.3 or more with {labels}.", labels=listing(labels)
    ),
    "score turn": lambda rows, axis, angle: tr(
        "Leaving out {rows} turns the other rows' scores on {axis} by {angle:.0f}°.",
        rows=named_rows(rows),
        axis=axis,
        angle=angle,
    ),
    "planted score": marked(
        "With a tenth of the rows made outliers, the scores on {axis} turn by {angle:.1f}°."
    ),
    "unsteady": marked(
        "{axis} turns by about {angle:.0f}° from sample to sample, so no axis leads."
    ),
    "only categories": marked("A category has no outlying values, and every column is one."),
    "one view": marked("This needs the columns of both views."),
    "too large": marked("This fits the method many times, and the table is too large for that."),
    "too few rows": marked("This fits the method to parts of the table, which has too few rows."),
    "cannot refit": marked("The method could not be fitted again for this: {error}."),
    "not for this method": marked("This check does not apply to the method."),
    "empty": lambda labels, n_columns: trn(
        "{n:,} of {n_columns:,} columns has no value, or next to none, in these rows: {labels}.",
        "{n:,} of {n_columns:,} columns have no value, or next to none, in these rows: {labels}.",
        len(labels),
        n_columns=n_columns,
        labels=listing(labels),
    ),
    "centred": marked("The model subtracts each column's mean."),
    "nearly centred": marked(
        "Every column's mean is within {offset:.2g} standard deviations of the model's."
    ),
    "off centre": marked(
        "{column} averages {offset:.3g} standard deviations from the model's centre."
    ),
    "standardised": marked("The columns are standardised, so units do not matter."),
    "spectrum": marked("The columns are a spectrum, so they share one unit."),
    "even units": marked("Unscaled, the columns' deviations differ by at most {ratio:.3g} times."),
    "uneven units": marked("Unscaled, {widest} varies {ratio:,.0f} times as much as {narrowest}."),
    "no target": lambda: tr("There is no target; name one ({setting}).", setting=setting("target")),
    "not learned": marked(
        "No number of components lets a linear model predict {target} clearly better than a guess "
        "({metric} {best:.3g} against {baseline:.3g})."
    ),
    "best score": marked(
        "Cross-validated {metric} on {target} is {score:.3g} with {components}, the best."
    ),
    "lower score": marked(
        "Cross-validated {metric} on {target} is {score:.3g} with {components}, and at best "
        "{best:.3g} with {best_k}."
    ),
    "robust error": marked(
        "A robust model leaves outliers out of its training error, so no held-out error compares "
        "with that."
    ),
    "no error": marked("The components leave no training error to compare with."),
    "cannot split": lambda min_rows: tr(
        "Splitting takes {min_rows} rows; give more, or test rows ({setting}).",
        min_rows=min_rows,
        setting=setting("test"),
    ),
    "cannot test": marked("There are too few rows to test {components}."),
    "new rows": lambda ratio: tr(
        "On the new rows, held-out error is {ratio} times the training error.", ratio=_times(ratio)
    ),
    "blocks": lambda ratio: tr(
        "Over five blocks of time, held-out error is {ratio} times the training error.",
        ratio=_times(ratio),
    ),
    "splits": lambda ratio: tr(
        "Over five random splits, held-out error is {ratio} times the training error.",
        ratio=_times(ratio),
    ),
    "sampled": marked("That is on {n_rows:,} sampled rows."),
    "sampling limit": lambda ratio: tr(
        "Sampling alone gives up to {ratio} with this many rows.", ratio=_times(ratio)
    ),
    "nameable": marked("Each has leading columns to be named by; {label} is {description}."),
    "vague": lambda labels, share: tr(
        "No column stands out in {labels}: the leading ones make only {share} of {first}, and "
        "none follows it closely.",
        labels=listing(labels),
        share=share,
        first=labels[0],
    ),
    "replay failed": marked("Saving, loading and scoring failed: {error}."),
    "same scores": marked("Saved and loaded, it gives {n_rows:,} raw rows the same scores."),
    "other scores": marked(
        "Saved and loaded, it gives {n_rows:,} raw rows scores that differ by up to "
        "{difference:.3g} deviations of PC1."
    ),
    "cannot plant": marked("Replacing a tenth of the rows takes {min_rows} of them."),
    "sparse": marked("Outliers in every cell would fill in this sparse table."),
    "no leader": marked("No component leads the others, so there is no axis to turn."),
    **INFLUENCES,
    "planted outliers": lambda n_tied, angle: tr(
        "With a tenth of the rows made outliers, {axis} turns by {angle:.1f}°.",
        axis=_axis(n_tied),
        angle=angle,
    ),
}


def subject(n_rows: int, n_columns: int, k: int, kept: float | None, *, scaled: bool) -> str:
    """The model that was checked, in one line. Not every method `kept` a share of variance."""
    if kept is None:
        return tr(
            "A model of {n_columns:,} columns in {components}.",
            n_columns=n_columns,
            components=components(k),
        )
    template = (
        marked(
            "A model of {n_rows:,} rows and {n_columns:,} scaled columns, keeping {share} of the "
            "variance in {components}."
        )
        if scaled
        else marked(
            "A model of {n_rows:,} rows and {n_columns:,} unscaled columns, keeping {share} of "
            "the variance in {components}."
        )
    )
    return tr(
        template,
        n_rows=n_rows,
        n_columns=n_columns,
        share=percentage(kept),
        components=components(k),
    )


def status_word(status: str) -> str:
    """A status in the reader's language."""
    return tr(_STATUS_WORDS[status])


def conclusion(statuses: Mapping[int, str]) -> str:
    """Whether the checklist passes, from each item's status by its number."""
    failed, advised, skipped = (
        [number for number, status in statuses.items() if status == wanted]
        for wanted in ("fail", "advice", "not checked")
    )
    if failed:
        return trn(
            "The checklist fails: item {items} needs attention.",
            "The checklist fails: items {items} need attention.",
            len(failed),
            items=series(failed),
        )
    parts = [tr("The checklist passes.")]
    if advised:
        parts.append(
            trn(
                "Item {items} gives advice.",
                "Items {items} give advice.",
                len(advised),
                items=series(advised),
            )
        )
    if skipped:
        parts.append(
            trn(
                "Item {items} was not checked.",
                "Items {items} were not checked.",
                len(skipped),
                items=series(skipped),
            )
        )
    return sentences(*parts)


def _times(ratio: float) -> str:
    if ratio >= 1000:
        return tr("over 1,000")
    return f"{ratio:.2f}" if ratio < 100 else f"{ratio:.0f}"


def _axis(n_tied: int) -> str:
    return "PC1" if n_tied == 1 else tr("the space of the {n} tied leading components", n=n_tied)
