"""The checks that read a fitted model and its table, and fit nothing again."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from eigenlens.core.blocks import Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.diagnostics.checklist.actions import MAX_EXCLUDED
from eigenlens.diagnostics.checklist.axes import (
    PrincipalAxes,
    components_of,
)
from eigenlens.diagnostics.checklist.result import CheckOutcome, Status, skipped
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.interpret.suitability import dense_sample
from eigenlens.diagnostics.outliers.sensitivity import (
    MAX_ANGLE,
    MAX_OWN_ANGLE,
    MIN_ROWS,
    OutlierSensitivity,
)
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.methods.scoring import score_table
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import open_treated
from eigenlens.report.wording import (
    column_labels,
)
from eigenlens.table.emptiness import empty_columns, value_counts
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve

Reread: TypeAlias = tuple[Sequence[str], ReadOptions]
"""A table's files, and the options that it was read with."""
MAX_SPREAD = 100.0
_MAX_VAGUE = 0.2  # of the kept variance, in components that cannot be named
_REPLAYED_ROWS = 1000


def check_filled(table: Table, saved: Model) -> CheckOutcome | None:
    """Scores from the remaining columns look calm, whatever the empty ones would have said."""
    empty = [table.columns[j] for j in np.flatnonzero(empty_columns(value_counts(table.values)))]
    n_columns = len(table.columns)
    if not empty and len(unused := table.schema.names("empty")) > n_columns:
        empty, n_columns = list(unused), n_columns + len(unused)
    if not empty:
        return None
    found = Statement("empty", labels=column_labels(empty, saved.tags), n_columns=n_columns)
    return CheckOutcome("fail", [found], [Statement("restore columns")], len(empty), 0)


def check_centred(axes: PrincipalAxes, rows: Rows, labels: list[str]) -> CheckOutcome:
    """Item 1: whether the rows lie about the centre of the model."""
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


def check_scaling(
    model: Decomposition, labels: list[str], *, scaled: bool, centres: bool
) -> CheckOutcome:
    """Item 2: whether a column outweighs the others by its unit."""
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


def check_task(k: int, task: "TaskCurve | None") -> CheckOutcome:
    """Item 3: whether k components predict the target nearly as well as the best number."""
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


def check_nameable(
    saved: Model, axes: PrincipalAxes, coded: Table, labels: list[str], recommended: int
) -> CheckOutcome:
    """Item 5: whether some columns stand out in each component."""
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


def check_replayed(saved: Model, table: Table, reread: Reread | None) -> CheckOutcome:
    """Item 6: whether the saved and loaded model gives raw rows the same scores."""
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


def check_outliers(
    found: OutlierSensitivity | None, n_rows: int, strict: bool, *, raw: bool
) -> CheckOutcome:
    """Item 7. A condition on rows can be advised only if the values are `raw`, as read."""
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
        few = len(found.keys) <= MAX_EXCLUDED
        action = Statement("exclude outliers", keys=found.keys) if few else Statement("use robust")
        return CheckOutcome(status, [influence], [action], angle, MAX_OWN_ANGLE)
    if (planted := found.planted) is None:
        return skipped("no leader")
    measured = [Statement("planted outliers", n_tied=planted.size, angle=planted.angle)]
    if planted.angle < MAX_ANGLE:
        return CheckOutcome("pass", measured, (), planted.angle, MAX_ANGLE)
    actions = [Statement("expect outliers")]
    return CheckOutcome("fail" if strict else "advice", measured, actions, planted.angle, MAX_ANGLE)
