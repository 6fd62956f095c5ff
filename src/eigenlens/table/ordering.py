"""Whether a table's rows follow each other in time, which decides how they are held out."""

from dataclasses import replace

from eigenlens.core.blocks import Rows
from eigenlens.core.rank.dependence import is_autocorrelated
from eigenlens.table.table import Table
from eigenlens.table.target import Target
from eigenlens.table.time_order import time_order


def is_series(table: Table, ordered: bool | None, target: Target | None = None) -> bool:
    """Whether the rows follow each other: as `ordered` says, by a time column, or by likeness.

    With a target, likeness is left to `plan_holdout`, which can tell it from sorted classes.
    """
    if ordered is not None:
        return ordered
    return bool(table.schema.names("time")) or (target is None and is_autocorrelated(table.values))


def in_order(
    table: Table, ordered: bool | None, target: Target | None = None
) -> tuple[Rows, Target | None, bool]:
    """The rows and their target, sorted by any timestamps, and whether they are a series."""
    if target is not None and ordered is not None:  # or its folds would guess for themselves
        target = replace(target, ordered=ordered)
    ordered = is_series(table, ordered, target)
    order, _ = time_order(table.times if ordered else None)
    if order is None:
        return table.values, target, ordered
    return table.values[order], None if target is None else target.take(order), True


def in_time_order(table: Table) -> tuple[Table, tuple[str, ...]]:
    """The table sorted by time, and a note if it was not."""
    order, notes = time_order(table.times)
    return table if order is None else table.take(order), notes
