"""Add a label to a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.schema import Column
from eigenlens.table.table import Table
from eigenlens.table.target import is_missing


def with_label(table: Table, name: str, values: Any) -> Table:
    """The table with one value a row as a further label, so that they travel with their rows."""
    cells = table.of_chosen(np.asarray(values))
    if cells.shape != (table.n_rows,):
        raise InputError(
            tr(
                "{name!r} has {n_values:,} values, and the table {n_rows:,} rows",
                name=name,
                n_values=cells.size,
                n_rows=table.n_rows,
            )
        )
    if cells.dtype == object:
        cells = np.array(["" if is_missing(cell) else str(cell) for cell in cells])
    return with_cells(table, pl.Series(name, cells, nan_to_null=True))


def with_cells(table: Table, cells: pl.Series) -> Table:
    """The table with these cells as a label, in place of any of their name."""
    others = [column for column in table.schema.columns if column.name != cells.name]
    schema = replace(table.schema, columns=(*others, Column(cells.name, "label", "target")))
    kept = [column for column in table.aside if column.name != cells.name]
    return replace(table, aside=pl.DataFrame([*kept, cells]), schema=schema)
