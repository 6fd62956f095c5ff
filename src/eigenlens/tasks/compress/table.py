"""Compress a table's variables. Missing values and the other columns are stored as they are."""

import io
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.memory import require_memory
from eigenlens.core.rank.rules import NComponents
from eigenlens.io.write import beside
from eigenlens.messages import tr
from eigenlens.persist.model import Model
from eigenlens.table.table import Table
from eigenlens.tasks.compress.pack import Packed, decimal_places, pack

TABLE_KIND = "compressed table"
_LARGEST_WHOLE = 2.0**53


@dataclass(frozen=True, eq=False)
class PackedTable:
    """`missing` has a bit for each cell, and `aside` is the other columns as Parquet.

    A variable that had to come back exactly, and would not from `packed`, is in `aside` too.
    """

    packed: Packed
    missing: np.ndarray
    aside: np.ndarray

    def values(self) -> Floats:
        """The variables, with NaN where a value was missing."""
        rows = self.packed.unpack()
        by_column = np.unpackbits(self.missing, count=rows.size).view(bool).reshape(rows.T.shape)
        rows[by_column.T] = np.nan
        return rows


def compress_table(
    table: Table, n_components: NComponents, quality: float | None, *, scale: bool
) -> Model[PackedTable]:
    """What the compact file of a table holds."""
    cells = table.n_rows * len(table.columns)
    require_memory(
        8 * cells, tr("compressing {n_cells:,} numbers", n_cells=cells), tr("compress it in parts")
    )
    rows = dense(table.values)
    if quality == 1:
        packed = pack(np.where(decimal_places(rows) < 0, 0.0, rows), None, quality, scale=scale)
        inexact = np.flatnonzero(((packed.unpack() != rows) & ~np.isnan(rows)).any(axis=0))
    else:
        packed, inexact = pack(rows, n_components, quality, scale=scale), np.empty(0, int)
    exact = [pl.Series(table.columns[j], rows[:, j], nan_to_null=True) for j in inexact]
    aside = io.BytesIO()
    if (as_they_are := pl.DataFrame([*table.aside, *exact])).width:
        as_they_are.write_parquet(aside, compression_level=12, statistics=False)
    stored = PackedTable(
        packed,
        np.packbits(np.isnan(rows).T),
        np.frombuffer(aside.getvalue(), np.uint8),
    )
    return Model(TABLE_KIND, {}, stored, len(table.columns), table.columns, table.schema)


def restore_table(model: Model[PackedTable]) -> pl.DataFrame:
    """The table, with its columns in their first order."""
    stored = model.fitted
    names, values = model.columns or (), stored.values()
    aside = pl.read_parquet(stored.aside.tobytes()) if stored.aside.size else pl.DataFrame()
    whole = (stored.packed.decimals == 0) & (np.fmax.reduce(np.abs(values)) < _LARGEST_WHOLE)
    frame = beside(pl.DataFrame(), values, names)
    frame = frame.cast({names[j]: pl.Int64 for j in np.flatnonzero(whole)}).with_columns(aside)
    order = [column.name for column in model.schema.columns] if model.schema else names
    present = set(frame.columns)
    return pl.DataFrame(
        [frame[n] if n in present else pl.Series(n, [None] * len(frame), pl.String) for n in order]
    )
