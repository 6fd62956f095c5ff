"""The deployment checklist: seven measurements of whether a PCA is fit for use."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from eigenlens.core.blocks import is_sparse
from eigenlens.core.rank.folds import observed_columns
from eigenlens.diagnostics.checklist import report
from eigenlens.diagnostics.checklist.actions import ACTIONS
from eigenlens.diagnostics.checklist.axes import (
    UNKNOWN,
    principal_axes,
    table_axes,
)
from eigenlens.diagnostics.checklist.held_out import check_held_out, check_with_fewer
from eigenlens.diagnostics.checklist.items import (
    Reread,
    check_centred,
    check_filled,
    check_nameable,
    check_outliers,
    check_replayed,
    check_scaling,
    check_task,
)
from eigenlens.diagnostics.checklist.result import Checklist, CheckOutcome, Item, skipped
from eigenlens.diagnostics.outliers.sensitivity import (
    outlier_sensitivity,
)
from eigenlens.diagnostics.statement import Statement, worded
from eigenlens.messages import tr
from eigenlens.persist.model import Model
from eigenlens.report.wording import (
    column_labels,
)
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table
from eigenlens.table.target import Target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve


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
    errors = partial(check_held_out, training, held_out, labels, in_time, random_state)
    needed = task.k if task is not None and task.learned else 1
    checks: dict[int, Callable[[], CheckOutcome]] = {
        1: lambda: check_centred(axes, rows, labels),
        2: lambda: check_scaling(model, labels, scaled=axes.scaled, centres=traits.centres),
        3: lambda: check_task(saved.fitted.k, task),
        4: lambda: (
            skipped("robust error") if traits.robust else check_with_fewer(errors, model, needed)
        ),
        5: lambda: check_nameable(saved, axes, coded, labels, recommended),
        6: lambda: check_replayed(saved, table, reread),
        7: lambda: check_outliers(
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
            checks[4] = lambda: (
                own.errors(partial(errors, model), new) if traits.rebuilds else own.retained(new)
            )
    outcomes = {number: check() for number, check in checks.items()}
    if empty := check_filled(table, saved) or (test and check_filled(test, saved)):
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
    outcomes[2] = check_scaling(table_axes(table, scale=scaled), seen, scaled=scaled, centres=True)
    outcomes |= dict.fromkeys((1, 5, 7), skipped("map axes"))
    outcomes[6] = CheckOutcome("fail", [Statement("no model")], [Statement("use kernel")])
    items = tuple(_item(number, outcome) for number, outcome in outcomes.items())
    return Checklist(items, report.subject(table.n_rows, len(labels), k, None, scaled=scaled))


def _item(number: int, outcome: CheckOutcome) -> Item:
    title = tr(report.TITLES[number - 1])
    measured = worded(outcome.found, report.FOUND)
    action = worded(outcome.actions, ACTIONS)
    fault = tr(report.FAULTS[outcome.found[0].code]) if outcome.status == "fail" else ""
    numbers = outcome.value, outcome.limit
    return Item(number, title, outcome.status, measured, action, *numbers, fault)
