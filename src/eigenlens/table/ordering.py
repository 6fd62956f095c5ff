"""Whether a table's rows follow each other in time, which decides how they are held out."""

from dataclasses import replace

from eigenlens.core.blocks import Rows
from eigenlens.table.table import Table
from eigenlens.table.target import Target
from eigenlens.table.time_order import time_order


def in_order(
    table: Table, ordered: bool | None, target: Target | None = None
) -> tuple[Rows, Target | None, bool]:
    """The rows and their target, sorted by any timestamps, and whether they are in time order.

    Unless `ordered` says otherwise, they are if the table has a time column.
    """
    if target is not None and ordered is not None:  # or its folds would guess for themselves
        target = replace(target, ordered=ordered)
    ordered = bool(table.schema.names("time")) if ordered is None else ordered
    order, _ = time_order(table.times if ordered else None)
    if order is None:
        return table.values, target, ordered
    return table.values[order], None if target is None else target.take(order), True


def in_time_order(table: Table) -> tuple[Table, tuple[str, ...]]:
    """The table sorted by time, and a note if it was not."""
    order, notes = time_order(table.times)
    return table if order is None else table.take(order), notes
