"""The deployment checklist: seven measurements of whether a PCA is fit for use."""

import io
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.diagnostics.checklist import generalisation
from eigenlens.diagnostics.checklist.result import Checklist, Item, Verdict
from eigenlens.diagnostics.interpret.describe import describe_components
from eigenlens.diagnostics.interpret.quality import share
from eigenlens.diagnostics.interpret.suitability import MAX_COLUMNS, dense_sample
from eigenlens.diagnostics.outliers import sensitivity as turning
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import open_table
from eigenlens.messages import tr
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.report.wording import (
    column_labels,
    components,
    percentage,
    row_label,
    row_labels,
    spoken,
)
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

Reread: TypeAlias = tuple[Sequence[str], ReadOptions]
"""A table's files, and the options that it was read with."""
MAX_SPREAD, MAX_RATIO, MAX_TURN = 100.0, 1.2, 5.0
_MAX_LOST = 0.15  # of what the best k gains over a guess
_MAX_VAGUE = 0.2  # of the kept variance, in components that cannot be named
_MIN_ROWS = 10
_REPLAYED_ROWS = 1000
_ROBUST = "use the robust method (analyze --method robust)"


def run_checklist(
    table: Table,
    saved: Model,
    *,
    task: "TaskCurve | None" = None,
    test: Table | None = None,
    reread: Reread | None = None,
    strict: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
) -> Checklist:
    """Check a model against the table that it was fitted on, or a sample of that.

    Where only new rows are at hand, give them as both `table` and `test`. `reread` is the table's
    source, to be read again through the reloaded model.
    """
    model, labels = axes_of(saved), column_labels(table.columns, saved.tags)
    rows, _, ordered = in_order(table, ordered)
    robust = saved.kind == "RobustPCA"
    training, held_out = None if test is table else rows, None if test is None else test.values
    verdicts = {
        tr("The data is centred"): _centred(model, rows, labels, robust=robust),
        tr("The scaling suits the units"): _scaling(model, labels),
        tr("k holds up on the downstream task"): _task(model.k, task),
        tr("The model holds on rows that it has not seen"): (
            Verdict("not checked", tr("A robust model's training error leaves its outliers out."))
            if robust
            else _held_out(model, training, held_out, labels, ordered, random_state)
        ),
        tr("Each component can be named"): _nameable(model, labels, saved.component_names),
        tr("The saved model reproduces the scores"): _replayed(saved, table, reread),
        tr("Outliers do not turn the leading axis"): (
            Verdict(
                "pass", tr("The model is robust: it sets outliers aside before it finds the axes.")
            )
            if robust
            else _outliers(model, table, strict, random_state)
        ),
    }
    items = (
        Item(number=i, title=title, **asdict(verdict))
        for i, (title, verdict) in enumerate(verdicts.items(), 1)
    )
    scaled = "unscaled" if model.scale is None else "scaled"
    subject = tr(
        "A model of {n_rows:,} rows and {n_labels:,} {scaled} columns, keeping {unexplained} of "
        "the variance in {components}.",
        n_rows=model.n_rows,
        n_labels=len(labels),
        scaled=scaled,
        unexplained=percentage(1 - model.unexplained),
        components=components(model.k),
    )
    return Checklist(tuple(items), subject)


def axes_of(saved: Model) -> Decomposition:
    """The principal axes in a model of a kind that the checklist is about."""
    parts = [saved.fitted, *getattr(saved.fitted, "__dict__", {}).values()]
    found = [part for part in parts if isinstance(part, Decomposition)]
    if not found or saved.kind not in ("PCA", "RobustPCA", "ProbabilisticPCA", "TruncatedSVD"):
        raise InputError(
            tr(
                "the checklist is for the axes of a PCA, and this is a {kind} model; check the "
                "table alone, or a model from `eigenlens fit`",
                kind=saved.kind,
            )
        )
    return found[0]


def _centred(model: Decomposition, rows: Rows, labels: list[str], *, robust: bool) -> Verdict:
    sample = dense(rows[dense_sample(*rows.shape)])
    gaps = np.isnan(sample)
    # Gaps seldom fall at random, so the observed cells' mean is not the column's.
    standard = model.standardise(model.impute(sample[~gaps.all(axis=1)]) if gaps.any() else sample)
    centre = np.median(standard, axis=0) if robust else standard.mean(axis=0)
    offsets = share(np.abs(centre), np.sqrt(model.column_variances))
    limits = 1 + 3 * np.sqrt(1 / np.maximum((~gaps).sum(axis=0), 1) + 1 / model.n_rows)
    j = int((offsets / limits).argmax())
    numbers = float(offsets[j]), float(limits[j])
    if offsets[j] <= limits[j]:
        largest = float(offsets.max())
        exact = tr("The model subtracts each column's mean.")
        near = tr(
            "Every column's mean is within {largest:.2g} standard deviations of the model's.",
            largest=largest,
        )
        return Verdict("pass", exact if largest < 0.005 else near, "", *numbers)
    return Verdict(
        "fail",
        tr(
            "{labels} averages {offsets:.3g} standard deviations from the model's centre.",
            labels=labels[j],
            offsets=offsets[j],
        ),
        tr(
            "Check the units and the sensor of {labels}. If its level has really moved, or the "
            "model does not centre, fit a PCA on these rows.",
            labels=labels[j],
        ),
        *numbers,
    )


def _scaling(model: Decomposition, labels: list[str]) -> Verdict:
    varying = np.flatnonzero(~model.constant)
    deviations = np.sqrt(model.column_variances[varying])
    spread = float(deviations.max() / deviations.min())
    if model.scale is not None:
        return Verdict(
            "pass", tr("The columns are standardised, so units do not matter."), "", spread
        )
    widest, narrowest = (labels[varying[j]] for j in (deviations.argmax(), deviations.argmin()))
    if spread < MAX_SPREAD:
        measured = tr(
            "Unscaled, the columns' deviations differ by at most {spread:.3g} times.", spread=spread
        )
        return Verdict("pass", measured, "", spread, MAX_SPREAD)
    return Verdict(
        "fail",
        tr(
            "Unscaled, {widest} varies {spread:,.0f} times as much as {narrowest}.",
            widest=widest,
            spread=spread,
            narrowest=narrowest,
        ),
        tr(
            "Standardise (scale=True, or leave out --no-scale), unless all columns share one unit "
            "and the quiet ones should count for little."
        ),
        spread,
        MAX_SPREAD,
    )


def _task(k: int, task: "TaskCurve | None") -> Verdict:
    if task is None:
        return Verdict("not checked", tr("There is no target; name one with --target."))
    if not task.learned:
        return Verdict(
            "not checked",
            tr(
                "No number of components lets a linear model predict {target} clearly better than "
                "a guess ({metric} {scores:.3g} against {baseline:.3g}).",
                target=task.target,
                metric=task.metric,
                scores=task.scores.max(),
                baseline=task.baseline,
            ),
        )
    best = int(task.scores.argmax())
    score, top = float(task.scores[task.position(k)]), float(task.scores[best])
    least = top - float(task.errors[best]) - _MAX_LOST * (top - task.baseline)
    measured = tr(
        "Cross-validated {metric} on {target} is {score:.3g} with {components}",
        metric=task.metric,
        target=task.target,
        score=score,
        components=components(k),
    )
    measured += (
        tr(", and at best {top:.3g} with {counts}.", top=top, counts=task.counts[best])
        if score < top
        else ", the best."
    )
    action = f"Keep {components(task.k)} (-k task)." if task.k > k else ""
    if score < least:
        return Verdict("fail", measured, action or tr("Choose k with -k task."), score, least)
    return Verdict(
        "pass",
        measured,
        action and tr("{action} That would score a little better.", action=action),
        score,
        least,
    )


def _held_out(
    model: Decomposition,
    train: Rows | None,
    test: Rows | None,
    labels: list[str],
    ordered: bool,
    random_state: int,
) -> Verdict:
    if model.unexplained < 1e-20:
        return Verdict("not checked", tr("The components leave no training error to compare with."))
    splittable = train is not None and train.shape[0] >= _MIN_ROWS
    if test is not None:
        excess = generalisation.new_rows_excess(model, train, test)
        n_train, n_test, how = model.n_rows, test.shape[0], tr("On the new rows")
    elif train is not None and splittable:
        excess = generalisation.split_excess(
            model, train, ordered=ordered, random_state=random_state
        )
        n_test = min(train.shape[0], SAMPLE_ROWS)
        n_train = n_test * (generalisation.N_SPLITS - 1) // generalisation.N_SPLITS
        how = f"Over five {'blocks of time' if ordered else 'random splits'}"
        how += (
            tr(" of {n_test:,} sampled rows", n_test=n_test) if model.n_rows > SAMPLE_ROWS else ""
        )
    else:
        return Verdict(
            "not checked",
            tr("Splitting takes {min_rows} rows; give more, or --test.", min_rows=_MIN_ROWS),
        )
    if excess is None:
        return Verdict(
            "not checked",
            tr("There are too few rows to test {components}.", components=components(model.k)),
        )
    ratio, worst = excess.ratio, spoken(labels[excess.column])
    measured = tr(
        "{how}, held-out error is {ratio} times the training error", how=how, ratio=_times(ratio)
    )
    if ratio < MAX_RATIO:
        return Verdict("pass", f"{measured}.", "", ratio, MAX_RATIO)
    serial = ordered or test is not None
    memories = generalisation.memory(model, test if train is None else train) if serial else None
    limit = generalisation.sampling_limit(model, n_train, n_test, memories, random_state)
    measured += tr("; sampling alone gives up to {limit} with this many rows.", limit=_times(limit))
    more = tr("Fit on more rows, or keep fewer components.")
    if ratio <= limit:
        return Verdict("pass", measured, tr("The cause is too few rows, not drift."), ratio, limit)
    # Shuffling hides drift, so an excess that survives it is none.
    shuffled = None if serial else excess
    if serial and splittable:
        shuffled = generalisation.split_excess(
            model, train, ordered=False, random_state=random_state
        )
    action = (
        tr(
            "The cause is too few rows to cover rare values, most of all in {worst}. {more}",
            worst=worst,
            more=more,
        )
        if shuffled is not None and ratio < MAX_RATIO * shuffled.ratio
        else tr(
            "The cause is drift, most of all in {worst}. Find what changed, and fit on rows that "
            "cover every normal condition.",
            worst=worst,
        )
    )
    return Verdict("fail", measured, action, ratio, max(limit, MAX_RATIO))


def _times(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 100 else f"{ratio:.0f}" if ratio < 1000 else "over 1,000"


def _nameable(model: Decomposition, labels: list[str], names: dict[str, str]) -> Verdict:
    described = [part for part in describe_components(model, labels, names) if part.leading]
    vague = [part for part in described if not part.nameable]
    if not vague:
        measured = tr(
            "Each has leading columns to be named by; PC1 is {phrase}.", phrase=described[0].phrase
        )
        return Verdict("pass", measured, "", 0.0, _MAX_VAGUE)
    before = described.index(vague[0])
    fewer = (
        tr("Keep the first {components}", components=components(before))
        if before
        else tr("Choose the columns more narrowly")
    )
    held = sum(part.share for part in vague) / float(model.ratios.sum())
    return Verdict(
        "fail" if held > _MAX_VAGUE else "advice",
        tr(
            "No column stands out in {vague}: the leading ones make only {carried} of {label}, "
            "and none follows it closely.",
            vague=listing(part.label for part in vague),
            carried=percentage(vague[0].carried),
            label=vague[0].label,
        ),
        tr(
            "{fewer}, as a component like that is usually noise. If you know what it means, name "
            "it.",
            fewer=fewer,
        ),
        held,
        _MAX_VAGUE,
    )


def _replayed(saved: Model, table: Table, reread: Reread | None) -> Verdict:
    action = tr(
        "Do not deploy this model. Fit it again from a file that does not change meanwhile."
    )
    try:
        dump_model(saved, file := io.BytesIO())
        reloaded, raw = read_model(io.BytesIO(file.getvalue())), table
        if reread is not None and reloaded.schema is not None:
            raw = next(iter(open_table(*reread, schema=reloaded.schema).batches()))
        n = min(raw.n_rows, table.n_rows, _REPLAYED_ROWS)
        model = axes_of(saved)
        again, scores = axes_of(reloaded).scores(raw.values[:n]), model.scores(table.values[:n])
    except InputError as error:
        return Verdict(
            "fail", tr("Saving, loading and scoring failed: {error}.", error=error), action
        )
    gaps = np.where(np.isnan(again) == np.isnan(scores), np.nan_to_num(again - scores), np.inf)
    worst = float(np.abs(gaps).max() / np.sqrt(model.variances[0]))
    limit = 1e-4 if np.float32 in (again.dtype, scores.dtype) else 1e-9
    start = tr("Saved and loaded, it gives {n:,} raw rows", n=n)
    if worst <= limit:
        return Verdict("pass", tr("{start} the same scores.", start=start), "", worst, limit)
    measured = tr(
        "{start} scores that differ by up to {worst:.3g} deviations of PC1.",
        start=start,
        worst=worst,
    )
    return Verdict("fail", measured, action, worst, limit)


def _outliers(model: Decomposition, table: Table, strict: bool, random_state: int) -> Verdict:
    if table.n_rows < _MIN_ROWS:
        return Verdict(
            "not checked",
            tr("Replacing a tenth of the rows takes {min_rows} of them.", min_rows=_MIN_ROWS),
        )
    if is_sparse(table.values) and len(table.columns) > MAX_COLUMNS:
        return Verdict("not checked", tr("Outliers in every cell would fill in this sparse table."))
    found = turning.outlier_sensitivity(model, table.values, random_state)
    if found is None:
        return Verdict(
            "not checked", tr("No component leads the others, so there is no axis to turn.")
        )
    axis = (
        "PC1"
        if found.size == 1
        else tr("the space of the {size} tied leading components", size=found.size)
    )
    if found.own > max(MAX_TURN, found.wobble):
        names = row_labels(table)
        worst = listing((row_label(names, i) for i in found.outliers.tolist()), 3)
        return Verdict(
            "fail",
            tr(
                "The table's own outliers turn {axis} by {own:.1f}°: {n_outliers:,} of {n_rows:,} "
                "rows.",
                axis=axis,
                own=found.own,
                n_outliers=len(found.outliers),
                n_rows=found.n_rows,
            ),
            tr(
                "Correct or remove the outliers ({worst}), take logarithms of skewed columns, or "
                "{robust}.",
                worst=worst,
                robust=_ROBUST,
            ),
            found.own,
            MAX_TURN,
        )
    measured = tr(
        "With a tenth of the rows made outliers, {axis} turns by {planted:.1f}°.",
        axis=axis,
        planted=found.planted,
    )
    if found.planted < MAX_TURN:
        return Verdict("pass", measured, "", found.planted, MAX_TURN)
    action = tr(
        "The table's own rows leave that axis in place. If wild rows may come, {robust}.",
        robust=_ROBUST,
    )
    return Verdict("fail" if strict else "advice", measured, action, found.planted, MAX_TURN)
