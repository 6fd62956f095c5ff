"""The deployment checklist: seven measurements of whether a PCA is fit for use."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import observed_columns
from eigenlens.diagnostics.checklist import report
from eigenlens.diagnostics.checklist.axes import (
    UNKNOWN,
    PrincipalAxes,
    components_of,
    principal_axes,
    table_axes,
)
from eigenlens.diagnostics.checklist.held_out import check_held_out
from eigenlens.diagnostics.checklist.result import Checklist, CheckOutcome, Item, Status, skipped
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.interpret.suitability import dense_sample
from eigenlens.diagnostics.outliers.sensitivity import (
    MAX_ANGLE,
    MAX_OWN_ANGLE,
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
from eigenlens.table.emptiness import empty_columns, value_counts
from eigenlens.table.ordering import in_order
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.table import Table
from eigenlens.table.target import Target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

Reread: TypeAlias = tuple[Sequence[str], ReadOptions]
"""A table's files, and the options that it was read with."""
MAX_SPREAD = 100.0
_MAX_VAGUE = 0.2  # of the kept variance, in components that cannot be named
_REPLAYED_ROWS = 1000


def run_checklist(
    table: Table,
    saved: Model,
    *,
    task: "TaskCurve | None" = None,
    target: Target | None = None,
    metric: object = None,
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
    A method that has no `task` curve of its own is scored on the `target`.
    """
    axes = principal_axes(saved, table)
    model, traits, coded = axes.model, axes.traits, axes.code(table)
    labels = column_labels(coded.columns, saved.tags)
    rows, _, in_time = in_order(coded, ordered)
    training = None if test is table else rows
    held_out = None if test is None else axes.code(test).values
    far = None if 7 in traits.refitted else outlier_sensitivity(model, coded, random_state)
    errors = partial(check_held_out, model, training, held_out, labels, in_time, random_state)
    checks: dict[int, Callable[[], CheckOutcome]] = {
        1: lambda: _centred(axes, rows, labels),
        2: lambda: _scaling(model, labels, scaled=axes.scaled, centres=traits.centres),
        3: lambda: _task(saved.fitted.k, task),
        4: lambda: skipped("robust error") if traits.robust else errors(None),
        5: lambda: _nameable(saved, axes, coded, labels, recommended),
        6: lambda: _replayed(saved, table, reread),
        7: lambda: _outliers(
            far, table.n_rows, strict, raw=not saved.preprocessing and coded is table
        ),
    }
    if traits is UNKNOWN:
        checks |= dict.fromkeys((1, 3, 4, 5, 7), lambda: skipped("not for this method"))
    elif traits.refitted:
        from eigenlens.diagnostics.checklist.other_methods import MethodChecks

        own = MethodChecks(saved, axes, coded, target, ordered, strict, random_state)
        checks[7] = own.outliers
        if task is None or traits.robust:
            checks[3] = lambda: own.task(metric)
        if 4 in traits.refitted and not traits.robust:
            new = None if test is None else coded if test is table else axes.code(test)
            checks[4] = lambda: own.errors(errors, new) if traits.rebuilds else own.retained(new)
    outcomes = {number: check() for number, check in checks.items()}
    if empty := _empty_columns(table, saved) or (test and _empty_columns(test, saved)):
        outcomes[1] = empty
    items = tuple(_item(number, outcome) for number, outcome in outcomes.items())
    kept = 1 - model.unexplained if traits.loadings is None else None
    subject = report.subject(
        model.n_rows, saved.n_columns, saved.fitted.k, kept, scaled=axes.scaled
    )
    return Checklist(items, subject, outliers=far)


def map_checklist(table: Table, k: int, labels: Sequence[str], *, scale: bool) -> Checklist:
    """The checklist of a map, which places only these rows and so can never be deployed."""
    scaled = scale and not is_sparse(table.values)
    outcomes = dict.fromkeys(range(1, 8), skipped("map"))
    seen = list(compress(labels, observed_columns(table.values)))
    outcomes[2] = _scaling(table_axes(table, scale=scaled), seen, scaled=scaled, centres=True)
    outcomes |= dict.fromkeys((1, 5, 7), skipped("map axes"))
    outcomes[6] = CheckOutcome("fail", [Statement("no model")], [Statement("use kernel")])
    items = tuple(_item(number, outcome) for number, outcome in outcomes.items())
    return Checklist(items, report.subject(table.n_rows, len(labels), k, None, scaled=scaled))


def _item(number: int, outcome: CheckOutcome) -> Item:
    title = tr(report.TITLES[number - 1])
    measured = worded(outcome.found, report.FOUND)
    action = worded(outcome.actions, report.ACTIONS)
    fault = tr(report.FAULTS[outcome.found[0].code]) if outcome.status == "fail" else ""
    numbers = outcome.value, outcome.limit
    return Item(number, title, outcome.status, measured, action, *numbers, fault)


def _empty_columns(table: Table, saved: Model) -> CheckOutcome | None:
    """Scores from the remaining columns look calm, whatever the empty ones would have said."""
    empty = [table.columns[j] for j in np.flatnonzero(empty_columns(value_counts(table.values)))]
    n_columns = len(table.columns)
    if not empty and len(unused := table.schema.names("empty")) > n_columns:
        empty, n_columns = list(unused), n_columns + len(unused)
    if not empty:
        return None
    found = Statement("empty", labels=column_labels(empty, saved.tags), n_columns=n_columns)
    return CheckOutcome("fail", [found], [Statement("restore columns")], len(empty), 0)


def _centred(axes: PrincipalAxes, rows: Rows, labels: list[str]) -> CheckOutcome:
    model, robust = axes.model, axes.traits.robust
    if not axes.traits.centres:
        return skipped("uncentred")
    sample = dense(rows[dense_sample(*rows.shape)])[:, : len(model.mean)]
    missing = np.isnan(sample)
    # Values are seldom missing at random, so the observed cells' mean is not the column's.
    standard = model.standardise(
        model.impute(sample[~missing.all(axis=1)]) if missing.any() else sample
    )
    centre = np.median(standard, axis=0) if robust else standard.mean(axis=0)
    variances = model.column_variances
    if robust and axes.scaled:  # the low-rank part of a pursuit can hold next to none of a column
        variances = np.maximum(variances, ~model.constant)
    offsets = safe_divide(np.abs(centre), np.sqrt(variances))
    limits = 1 + 3 * np.sqrt(1 / np.maximum((~missing).sum(axis=0), 1) + 1 / model.n_rows)
    j = int((offsets / limits).argmax())
    offset, limit = float(offsets[j]), float(limits[j])
    if offset <= limit:
        largest = float(offsets.max())
        code = "centred" if largest < 0.005 else "nearly centred"
        found = Statement(
            code if axes.traits.rebuilds else "centred scores", offset=max(largest, 0.01)
        )
        return CheckOutcome("pass", [found], (), offset, limit)
    found = Statement("off centre", column=labels[j], offset=offset)
    return CheckOutcome(
        "fail", [found], [Statement("check sensor", column=labels[j])], offset, limit
    )


def _scaling(
    model: Decomposition, labels: list[str], *, scaled: bool, centres: bool
) -> CheckOutcome:
    varying = np.flatnonzero(~model.constant)
    deviations = np.sqrt(model.column_variances[varying])
    spread = float(deviations.max() / deviations.min())
    if scaled:
        return CheckOutcome("pass", [Statement("standardised")], (), spread)
    if spread < MAX_SPREAD:
        even = Statement("even units" if centres else "even sizes", ratio=spread)
        return CheckOutcome("pass", [even], (), spread, MAX_SPREAD)
    if spectral_axis(labels, model.loadings) is not None:
        return CheckOutcome("pass", [Statement("spectrum")], (), spread)
    widest, narrowest = (labels[varying[j]] for j in (deviations.argmax(), deviations.argmin()))
    if not centres:
        found = Statement("uneven sizes", widest=widest, narrowest=narrowest, ratio=spread)
        return CheckOutcome("advice", [found], [Statement("one unit")], spread, MAX_SPREAD)
    found = Statement("uneven units", widest=widest, narrowest=narrowest, ratio=spread)
    return CheckOutcome("fail", [found], [Statement("standardise")], spread, MAX_SPREAD)


def _task(k: int, task: "TaskCurve | None") -> CheckOutcome:
    if task is None:
        return skipped("no target")
    best = int(task.scores.argmax())
    score, top = float(task.scores[task.position(k)]), float(task.scores[best])
    about = {"target": task.target, "metric": task.metric, "best": top}
    if not task.learned:
        return skipped("not learned", baseline=task.baseline, **about)
    least = task.acceptable
    code = "lower score" if score < top else "best score"
    found = [Statement(code, score=score, components=k, best_k=task.counts[best], **about)]
    keep = Statement("keep", components=task.k, k=task.k)
    if score < least:
        return CheckOutcome("fail", found, [keep], score, least)
    actions = [keep, Statement("slightly better")] if task.k > k else []
    return CheckOutcome("pass", found, actions, score, least)


def _nameable(
    saved: Model, axes: PrincipalAxes, coded: Table, labels: list[str], recommended: int
) -> CheckOutcome:
    described = components_of(saved, axes, coded, labels)
    described = tuple(part for part in described if part.leading)
    # Where the loadings are no weights, the largest stand out even if all are mere chance.
    vague = [
        part for part in described if not (part.nameable if axes.traits.rebuilds else part.followed)
    ]
    if not described:
        return skipped("no leader")
    if not vague:
        found = Statement("nameable", label=described[0].label, description=described[0].phrase)
        return CheckOutcome("pass", [found], (), 0.0, _MAX_VAGUE)
    if not axes.traits.rebuilds:
        found = Statement("unrelated", labels=[part.label for part in vague])
        return CheckOutcome("advice", [found], [Statement("name it", label=vague[0].label)])
    found = Statement("vague", labels=[part.label for part in vague], share=vague[0].carried)
    before = described.index(vague[0])
    fewer = Statement("keep fewer", components=before) if before else Statement("fewer columns")
    held = sum(part.share for part in vague) / sum(part.share for part in described)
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


def _outliers(
    found: OutlierSensitivity | None, n_rows: int, strict: bool, *, raw: bool
) -> CheckOutcome:
    """A condition on rows can be advised only if the values are `raw`, as they were read."""
    if found is None:
        return (
            skipped("cannot plant", min_rows=MIN_ROWS) if n_rows < MIN_ROWS else skipped("sparse")
        )
    if influence := found.influence:
        status: Status = "fail" if found.turns_leader or strict else "advice"
        angle = found.own.angle if found.own else None
        if found.group:
            measured = [Statement("group", rows=found.rows), influence]
            action = Statement("see group")
            if raw and (where := found.group[0].others):
                action = Statement("split group", where=where)
            return CheckOutcome(status, measured, [action], angle, MAX_OWN_ANGLE)
        few = len(found.keys) <= report.MAX_EXCLUDED
        action = Statement("exclude outliers", keys=found.keys) if few else Statement("use robust")
        return CheckOutcome(status, [influence], [action], angle, MAX_OWN_ANGLE)
    if (planted := found.planted) is None:
        return skipped("no leader")
    measured = [Statement("planted outliers", n_tied=planted.size, angle=planted.angle)]
    if planted.angle < MAX_ANGLE:
        return CheckOutcome("pass", measured, (), planted.angle, MAX_ANGLE)
    actions = [Statement("expect outliers")]
    return CheckOutcome("fail" if strict else "advice", measured, actions, planted.angle, MAX_ANGLE)
