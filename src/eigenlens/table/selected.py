"""A stream of the rows that a selection chooses, as if the file held no others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import is_sparse
from eigenlens.errors import InputError, listing
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import setting, tr
from eigenlens.table.in_memory import InMemoryReader
from eigenlens.table.schema import Schema
from eigenlens.table.selection import RowSelection
from eigenlens.table.table import Table, joined
from eigenlens.table.time_order import time_text


class _Totals:
    """What a pass found of the chosen rows, and the span of time of all rows."""

    def __init__(self, width: int) -> None:
        self.n_read = self.n_chosen = 0
        self.missing = np.zeros(width, int)
        self.low, self.high = np.full((2, width), np.nan)
        self.found: set[str] = set()
        self.span = np.full(2, np.datetime64("NaT", "us"))

    def add(self, batch: Table, chosen: Table) -> None:
        self.n_read += batch.n_rows
        self.n_chosen += chosen.n_rows
        self.missing += chosen.missing_counts
        if chosen.n_rows and not is_sparse(chosen.values):
            self.low = np.fmin(self.low, np.fmin.reduce(chosen.values))
            self.high = np.fmax(self.high, np.fmax.reduce(chosen.values))
        if batch.times is not None:
            times = np.append(self.span, batch.times)
            self.span = np.array([np.fmin.reduce(times), np.fmax.reduce(times)])


@dataclass(frozen=True, eq=False)
class SelectedRows(TableStream):
    """`source` keeps its constant columns. With `settle_roles`, variables that are empty in the
    chosen rows are set aside here, as are constant ones without `keep_constant`.
    """

    source: TableStream
    selection: RowSelection
    settle_roles: bool
    keep_constant: bool

    @staticmethod
    def of(
        source: TableStream, selection: RowSelection, *, settle_roles: bool, keep_constant: bool
    ) -> "SelectedRows":
        """A small table is read once. An unknown column is refused before anything is."""
        selection = selection.on_columns(source.names)
        source = InMemoryReader([source.read()]) if source.small else source
        return SelectedRows(source, selection, settle_roles, keep_constant)

    @property
    def small(self) -> bool:
        return self.source.small

    @cached_property
    def schema(self) -> Schema:
        totals = self._totals
        columns = {column.name: column for column in self.source.schema.columns}
        for j, name in enumerate(self.source.columns if self.settle_roles else ()):
            if totals.missing[j] == totals.n_chosen:
                columns[name] = replace(columns[name], role="empty", reason="empty")
            elif totals.low[j] == totals.high[j] and not self.keep_constant:
                columns[name] = replace(columns[name], role="constant", reason="constant")
        counted = replace(self.selection, n_read=totals.n_read, n_chosen=totals.n_chosen)
        schema = replace(self.source.schema, columns=tuple(columns.values()), selection=counted)
        if not schema.measurements:
            raise InputError(
                tr(
                    "no column varies in the rows that {selection} chooses, which number {n:,}",
                    selection=self.selection,
                    n=totals.n_chosen,
                )
            )
        return schema

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.measurements

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def n_rows(self) -> int:
        return self._totals.n_chosen

    @property
    def missing_counts(self) -> np.ndarray:
        return np.asarray(self._totals.missing[self._kept])

    @property
    def missing_cells(self) -> int:
        return int(self.missing_counts.sum())

    @property
    def notes(self) -> tuple[str, ...]:
        totals, option = self._totals, setting("excluding")
        used = tr(
            "Used {n_chosen:,} of {n_read:,} rows: {selection}.",
            n_chosen=totals.n_chosen,
            n_read=totals.n_read,
            selection=self.selection,
        )
        idle = [
            tr(
                "No row lies in {range}, so {option} left none out there.",
                range=text,
                option=option,
            )
            for text in self.selection.excluding
            if text not in totals.found
        ]
        return (*self.source.notes, used, *idle)

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        schema, kept = self.schema, self._kept
        for _, chosen in self._chosen(self.source.batches(progress), set()):
            if chosen.n_rows:
                values = chosen.values if kept.all() else chosen.values[:, kept]
                held = None if chosen.held is None else chosen.held[:, kept]
                yield replace(chosen, values=values, columns=self.columns, schema=schema, held=held)

    def read(self, progress: Progress = None) -> Table:
        return replace(joined(self.batches(progress)), notes=self.notes)

    @cached_property
    def _kept(self) -> np.ndarray:
        return np.isin(self.source.columns, self.columns)

    def _chosen(self, batches: Iterator[Table], found: set[str]) -> Iterator[tuple[Table, Table]]:
        start = 0
        for batch in batches:
            if batch.places is None:
                batch = replace(batch, places=start + np.arange(batch.n_rows))
            yield batch, batch.take(np.flatnonzero(self.selection.chosen(batch, found)))
            start += batch.n_rows

    @cached_property
    def _totals(self) -> _Totals:
        def count(columns: tuple[str, ...], batches: Callable[[], Iterator[Table]]) -> _Totals:
            totals = _Totals(len(columns))
            for batch, chosen in self._chosen(batches(), totals.found):
                totals.add(batch, chosen)
            return totals

        totals = self.source.run(count)
        _refuse_unmatched(self.selection, totals, self.source.schema.offset)
        return totals


def _refuse_unmatched(selection: RowSelection, totals: _Totals, offset: int | None) -> None:
    if empty := [text for text in selection.during if text not in totals.found]:
        first, last = (time_text(time, offset) for time in totals.span)
        raise InputError(
            tr(
                "no row lies in {option}; the table runs from {first} to {last}",
                option=setting("during", empty[0]),
                first=first or tr("row {number:,}", number=1),
                last=last or tr("row {number:,}", number=totals.n_read),
            )
        )
    if unknown := selection.unmatched(totals.found):
        raise InputError(
            tr(
                "{option} names {names}, which no row is called; give rows' identifiers or times "
                "as the file has them, or their numbers from 1 to {n_rows:,}",
                option=setting("exclude_rows"),
                names=listing(map(repr, unknown)),
                n_rows=totals.n_read,
            )
        )
    if not totals.n_chosen:
        raise InputError(
            tr(
                "none of the {n_rows:,} rows is left by {selection}",
                n_rows=totals.n_read,
                selection=selection,
            )
        )
