"""Tables that are numbers already, in memory or mapped from disk, behind the face of a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import BATCH_CELLS
from eigenlens.io.infer.roles import declared_roles, with_role
from eigenlens.io.infer.times import find_clock
from eigenlens.io.plan import ReadConfig
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import setting, tr
from eigenlens.table.reasons import Reason
from eigenlens.table.schema import TRAVELLING, Column, Role, Schema, positions
from eigenlens.table.table import Table, joined


@dataclass(frozen=True, eq=False)
class InMemoryReader(TableStream):
    """Tables with the same columns, one after another."""

    tables: Sequence[Table]

    @property
    def small(self) -> bool:
        return len(self.tables) == 1 or is_sparse(self.tables[0].values)

    @property
    def schema(self) -> Schema:
        return self.tables[0].schema

    @property
    def columns(self) -> tuple[str, ...]:
        return self.tables[0].columns

    @property
    def names(self) -> tuple[str, ...]:
        return self.schema.names()

    @property
    def n_rows(self) -> int:
        return sum(table.n_rows for table in self.tables)

    @property
    def missing_counts(self) -> np.ndarray:
        return np.asarray(sum(table.missing_counts for table in self.tables))

    @property
    def missing_cells(self) -> int:
        return sum(table.missing_cells for table in self.tables)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tables[0].notes

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        step, done = max(BATCH_CELLS // len(self.columns), 64), 0
        for table in self.tables:
            for start in range(0, table.n_rows, step):
                yield (batch := table.take(slice(start, start + step)))
                done += batch.n_rows
                if progress:
                    progress(done / self.n_rows)

    def read(self, progress: Progress = None) -> Table:
        return self.tables[0] if len(self.tables) == 1 else joined(self.tables)


def matrix_table(rows: Rows, config: ReadConfig) -> Table:
    """Bare numbers: every column is a measurement, unless the user says otherwise."""
    if config.options.transpose:
        rows = rows.T.tocsr() if is_sparse(rows) else rows.T
    if not rows.shape[0] or not rows.shape[1]:
        raise InputError(
            tr(
                "the table is empty: {n_rows} rows of {n_columns} columns",
                n_rows=rows.shape[0],
                n_columns=rows.shape[1],
            )
        )
    if rows.dtype.kind != "f" and not isinstance(rows.base, np.memmap):
        rows = rows.astype(np.float64)
    schema = Schema.of(int(rows.shape[1]))
    return recast(Table(rows, schema.names(), pl.DataFrame(), schema), config)


def recast(table: Table, config: ReadConfig) -> Table:
    """A table that was read already, under a saved schema or the user's roles."""
    if config.saved:
        table = _as_saved(table, config.saved)
    elif declared := declared_roles(
        table.schema.names(),
        config.options,
        config.labels,
        table.schema.descriptions,
        config.excluded_by,
    ):
        others: tuple[Role, Reason] = (
            ("label", "unselected") if config.options.columns else ("measurement", "")
        )
        columns = tuple(
            with_role(c, declared.get(c.name, others))
            if c.name in table.columns or declared.get(c.name, others)[1] in ("time", "identifier")
            else c
            for c in table.schema.columns
        )
        table = _rearranged(table, replace(table.schema, columns=columns))
    if (config.sentinels or config.saved) and not is_sparse(table.values):
        schema = table.schema.declaring(config.sentinels)
        table = replace(table, values=schema.without_sentinels(table.values), schema=schema)
    return table


def _as_saved(table: Table, saved: Schema) -> Table:
    positional = table.schema.positional
    if (positional or saved.positional) and table.schema.names() != saved.names():
        names = saved.match(table.columns, positional=positional)
        table = replace(table, columns=names, schema=Schema.of(names))
    known = set(saved.names())
    new = [
        c if c.role in TRAVELLING else Column(c.name, "label", "not in the model")
        for c in table.schema.columns
        if c.name not in known
    ]
    return _rearranged(table, replace(saved, columns=(*saved.columns, *new)))


def _rearranged(table: Table, schema: Schema) -> Table:
    """The table whose measurements are the schema's; the others join the set-aside columns."""
    wanted = schema.measurements
    if not wanted and table.columns:
        raise InputError(
            tr(
                "no column is left to measure; change {columns} or {exclude}",
                columns=setting("columns"),
                exclude=setting("exclude"),
            )
        )
    if wanted == table.columns:
        return replace(table, schema=schema)
    at = positions(wanted, (*table.columns, *table.aside.columns))
    if max(at) < len(table.columns):
        values = table.values[:, at]
    else:
        values = np.column_stack([table.column(name) for name in wanted])
        if values.dtype.kind != "f":
            raise InputError(
                tr("the model's columns must hold numbers, and one of them holds text")
            )
    chosen = set(wanted)
    moved = [] if is_sparse(values) and len(table.columns) - len(at) > 100 else table.columns
    aside = pl.DataFrame(
        [cells for cells in table.aside if cells.name not in chosen]
        + [
            pl.Series(name, dense(table.values[:, [j]]).ravel())
            for j, name in enumerate(moved)
            if name not in chosen
        ]
    )
    times = [aside[name] for name in schema.names("time") if name in aside.columns]
    clock = find_clock(pl.DataFrame(times), schema)
    return Table(values, wanted, aside, schema, table.notes, clock, places=table.places)
