"""The deployment checklist: seven measurements of whether a PCA is fit for use."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from eigenlens.core.blocks import Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import SAMPLE_ROWS, observed_columns
from eigenlens.diagnostics.checklist import generalisation, report
from eigenlens.diagnostics.checklist.axes import principal_axes
from eigenlens.diagnostics.checklist.result import Checklist, CheckOutcome, Item, Status
from eigenlens.diagnostics.interpret.describe import describe_components
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.interpret.suitability import dense_sample
from eigenlens.diagnostics.outliers.sensitivity import (
    MAX_ANGLE,
    MIN_ROWS,
    OutlierSensitivity,
    outlier_sensitivity,
)
from eigenlens.diagnostics.statement import Statement, worded
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr
from eigenlens.methods.scoring import score_table
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import open_treated
from eigenlens.report.wording import (
    column_labels,
)
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

Reread: TypeAlias = tuple[Sequence[str], ReadOptions]
"""A table's files, and the options that it was read with."""
MAX_SPREAD, MAX_RATIO = 100.0, 1.2
_MAX_EXCLUDED = 5  # more far rows than this are a tail, and others take their place
_MAX_LOST = 0.15  # of what the best k gains over a guess
_MAX_VAGUE = 0.2  # of the kept variance, in components that cannot be named
_REPLAYED_ROWS = 1000


def run_checklist(
    table: Table,
    saved: Model,
    *,
    task: "TaskCurve | None" = None,
    recommended: int = 0,
    test: Table | None = None,
    reread: Reread | None = None,
    strict: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
) -> Checklist:
    """Check a model against the table that it was fitted on, or a sample of that.

    Where only new rows are at hand, give them as both `table` and `test`. `reread` is the table's
    source, to be read again through the reloaded model. No advice goes under the `recommended` k.
    """
    axes = principal_axes(saved, table)
    model, coded = axes.model, axes.code(table)
    labels = column_labels(coded.columns, saved.tags)
    rows, _, ordered = in_order(coded, ordered)
    training = None if test is table else rows
    held_out = None if test is None else axes.code(test).values
    far = outlier_sensitivity(model, coded, random_state) if 7 in axes.items else None
    checks: list[Callable[[], CheckOutcome]] = [
        lambda: _centred(model, rows, labels, robust=axes.robust),
        lambda: _scaling(model, labels, scaled=axes.scaled),
        lambda: _task(model.k, task),
        lambda: _held_out(model, training, held_out, labels, ordered, random_state),
        lambda: _nameable(model, labels, saved.component_names, recommended),
        lambda: _replayed(saved, table, reread),
        lambda: _outliers(far, table.n_rows, strict),
    ]
    outcomes = {
        number: check() if number in axes.items else _skipped("not for this method")
        for number, check in enumerate(checks, 1)
    }
    if axes.robust:
        outcomes |= {4: _skipped("robust error"), 7: CheckOutcome("pass", [Statement("robust")])}
    if empty := _empty_columns(table, saved) or (test and _empty_columns(test, saved)):
        outcomes[1] = empty
    items = tuple(_item(number, outcome) for number, outcome in outcomes.items())
    kept = 1 - model.unexplained if axes.own else None
    subject = report.subject(
        model.n_rows, saved.n_columns, saved.fitted.k, kept, scaled=axes.scaled
    )
    return Checklist(items, subject, outliers=far)


def _item(number: int, outcome: CheckOutcome) -> Item:
    title = tr(report.TITLES[number - 1])
    measured = worded(outcome.found, report.FOUND)
    action = worded(outcome.actions, report.ACTIONS)
    fault = tr(report.FAULTS[outcome.found[0].code]) if outcome.status == "fail" else ""
    numbers = outcome.value, outcome.limit
    return Item(number, title, outcome.status, measured, action, *numbers, fault)


def _empty_columns(table: Table, saved: Model) -> CheckOutcome | None:
    """Scores from the remaining columns look calm, whatever the empty ones would have said."""
    empty = [table.columns[j] for j in np.flatnonzero(~observed_columns(table.values))]
    n_columns = len(table.columns)
    if not empty and len(unused := table.schema.names("empty")) > n_columns:
        empty, n_columns = list(unused), n_columns + len(unused)
    if not empty:
        return None
    found = Statement("empty", labels=column_labels(empty, saved.tags), n_columns=n_columns)
    return CheckOutcome("fail", [found], [Statement("restore columns")], len(empty), 0)


def _skipped(code: str, **fields: object) -> CheckOutcome:
    return CheckOutcome("not checked", [Statement(code, **fields)])


def _centred(model: Decomposition, rows: Rows, labels: list[str], *, robust: bool) -> CheckOutcome:
    sample = dense(rows[dense_sample(*rows.shape)])
    missing = np.isnan(sample)
    # Values are seldom missing at random, so the observed cells' mean is not the column's.
    standard = model.standardise(
        model.impute(sample[~missing.all(axis=1)]) if missing.any() else sample
    )
    centre = np.median(standard, axis=0) if robust else standard.mean(axis=0)
    offsets = safe_divide(np.abs(centre), np.sqrt(model.column_variances))
    limits = 1 + 3 * np.sqrt(1 / np.maximum((~missing).sum(axis=0), 1) + 1 / model.n_rows)
    j = int((offsets / limits).argmax())
    offset, limit = float(offsets[j]), float(limits[j])
    if offset <= limit:
        largest = float(offsets.max())
        found = Statement("centred" if largest < 0.005 else "nearly centred", offset=largest)
        return CheckOutcome("pass", [found], (), offset, limit)
    found = Statement("off centre", column=labels[j], offset=offset)
    return CheckOutcome(
        "fail", [found], [Statement("check sensor", column=labels[j])], offset, limit
    )


def _scaling(model: Decomposition, labels: list[str], *, scaled: bool) -> CheckOutcome:
    varying = np.flatnonzero(~model.constant)
    deviations = np.sqrt(model.column_variances[varying])
    spread = float(deviations.max() / deviations.min())
    if scaled:
        return CheckOutcome("pass", [Statement("standardised")], (), spread)
    if spread < MAX_SPREAD:
        return CheckOutcome("pass", [Statement("even units", ratio=spread)], (), spread, MAX_SPREAD)
    widest, narrowest = (labels[varying[j]] for j in (deviations.argmax(), deviations.argmin()))
    found = Statement("uneven units", widest=widest, narrowest=narrowest, ratio=spread)
    return CheckOutcome("fail", [found], [Statement("standardise")], spread, MAX_SPREAD)


def _task(k: int, task: "TaskCurve | None") -> CheckOutcome:
    if task is None:
        return _skipped("no target")
    best = int(task.scores.argmax())
    score, top = float(task.scores[task.position(k)]), float(task.scores[best])
    about = {"target": task.target, "metric": task.metric, "best": top}
    if not task.learned:
        return _skipped("not learned", baseline=task.baseline, **about)
    least = top - float(task.errors[best]) - _MAX_LOST * (top - task.baseline)
    code = "lower score" if score < top else "best score"
    found = [Statement(code, score=score, components=k, best_k=task.counts[best], **about)]
    keep = Statement("keep", components=task.k, k=task.k)
    if score < least:
        return CheckOutcome("fail", found, [keep], score, least)
    actions = [keep, Statement("slightly better")] if task.k > k else []
    return CheckOutcome("pass", found, actions, score, least)


def _held_out(
    model: Decomposition,
    train: Rows | None,
    test: Rows | None,
    labels: list[str],
    ordered: bool,
    random_state: int,
) -> CheckOutcome:
    if model.unexplained < 1e-20:
        return _skipped("no error")
    splittable = train is not None and train.shape[0] >= MIN_ROWS
    if test is not None:
        excess = generalisation.new_rows_excess(model, train, test)
        n_train, n_test, how = model.n_rows, test.shape[0], "new rows"
    elif train is not None and splittable:
        excess = generalisation.split_excess(
            model, train, ordered=ordered, random_state=random_state
        )
        n_test = min(train.shape[0], SAMPLE_ROWS)
        n_train = n_test * (generalisation.N_SPLITS - 1) // generalisation.N_SPLITS
        how = "blocks" if ordered else "splits"
    else:
        return _skipped("cannot split", min_rows=MIN_ROWS)
    if excess is None:
        return _skipped("cannot test", components=model.k)
    ratio = excess.ratio
    found = [Statement(how, ratio=ratio)]
    if test is None and model.n_rows > SAMPLE_ROWS:
        found.append(Statement("sampled", n_rows=n_test))
    if ratio < MAX_RATIO:
        return CheckOutcome("pass", found, (), ratio, MAX_RATIO)
    serial = ordered or test is not None
    autocorrelations = (
        generalisation.autocorrelation(model, test if train is None else train) if serial else None
    )
    limit = generalisation.sampling_limit(model, n_train, n_test, autocorrelations, random_state)
    found.append(Statement("sampling limit", ratio=limit))
    if ratio <= limit:
        return CheckOutcome("pass", found, [Statement("few rows")], ratio, limit)
    # Shuffling hides drift, so an excess that survives it is none.
    shuffled = None if serial else excess
    if serial and splittable:
        shuffled = generalisation.split_excess(
            model, train, ordered=False, random_state=random_state
        )
    survives = shuffled is not None and ratio < MAX_RATIO * shuffled.ratio
    action = Statement("rare values" if survives else "drift", column=labels[excess.column])
    return CheckOutcome("fail", found, [action], ratio, max(limit, MAX_RATIO))


def _nameable(
    model: Decomposition, labels: list[str], names: dict[str, str], recommended: int
) -> CheckOutcome:
    described = [part for part in describe_components(model, labels, names) if part.leading]
    vague = [part for part in described if not part.nameable]
    if not vague:
        found = Statement("nameable", description=described[0].phrase)
        return CheckOutcome("pass", [found], (), 0.0, _MAX_VAGUE)
    found = Statement("vague", labels=[part.label for part in vague], share=vague[0].carried)
    before = described.index(vague[0])
    fewer = Statement("keep fewer", components=before) if before else Statement("fewer columns")
    held = sum(part.share for part in vague) / float(model.ratios.sum())
    name = Statement("name it", label=vague[0].label)
    if before < recommended:
        return CheckOutcome("advice", [found], [name], held, _MAX_VAGUE)
    actions = [fewer, name]
    return CheckOutcome(
        "fail" if held > _MAX_VAGUE else "advice", [found], actions, held, _MAX_VAGUE
    )


def _replayed(saved: Model, table: Table, reread: Reread | None) -> CheckOutcome:
    refit = [Statement("refit")]
    try:
        dump_model(saved, file := io.BytesIO())
        reloaded, raw = read_model(io.BytesIO(file.getvalue())), table
        if reread is not None and reloaded.schema is not None:
            raw = next(iter(open_treated(reloaded, *reread).batches()))
        n = min(raw.n_rows, table.n_rows, _REPLAYED_ROWS)
        again = score_table(reloaded, raw.take(slice(n)))
        scores = score_table(saved, table.take(slice(n)))
    except InputError as error:
        return CheckOutcome("fail", [Statement("replay failed", error=error)], refit)
    comparable = np.isnan(again) == np.isnan(scores)
    differences = np.where(comparable, np.nan_to_num(again - scores), np.inf)
    worst = float(np.abs(differences).max() / (np.nanstd(scores[:, 0]) or 1.0))
    limit = 1e-4 if np.float32 in (again.dtype, scores.dtype) else 1e-9
    if worst <= limit:
        return CheckOutcome("pass", [Statement("same scores", n_rows=n)], (), worst, limit)
    found = Statement("other scores", n_rows=n, difference=worst)
    return CheckOutcome("fail", [found], refit, worst, limit)


def _outliers(found: OutlierSensitivity | None, n_rows: int, strict: bool) -> CheckOutcome:
    if found is None:
        return (
            _skipped("cannot plant", min_rows=MIN_ROWS) if n_rows < MIN_ROWS else _skipped("sparse")
        )
    if influence := found.influence:
        status: Status = "fail" if found.turns_leader or strict else "advice"
        angle = found.own.angle if found.own else None
        if found.group:
            measured = [Statement("group", rows=found.rows), influence]
            return CheckOutcome(status, measured, [Statement("see group")], angle, MAX_ANGLE)
        few = len(found.keys) <= _MAX_EXCLUDED
        action = Statement("exclude outliers", keys=found.keys) if few else Statement("use robust")
        return CheckOutcome(status, [influence], [action], angle, MAX_ANGLE)
    if (planted := found.planted) is None:
        return _skipped("no leader")
    measured = [Statement("planted outliers", n_tied=planted.size, angle=planted.angle)]
    if planted.angle < MAX_ANGLE:
        return CheckOutcome("pass", measured, (), planted.angle, MAX_ANGLE)
    actions = [Statement("expect outliers")]
    return CheckOutcome("fail" if strict else "advice", measured, actions, planted.angle, MAX_ANGLE)
