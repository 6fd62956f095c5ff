"""Treat a table, or each batch of a stream. A value that is refused is named by its row."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import open_table
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import setting, tr
from eigenlens.persist.model import Model, schema_of
from eigenlens.preprocess.options import with_columns
from eigenlens.preprocess.treatments import DomainError, Treatments, fit_treatments, treat
from eigenlens.report.wording import row_label, row_labels
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table

_BYTES_A_CELL = 24  # a dense copy, the result and a working copy


def fit_to_table(treatments: Treatments, table: Table) -> Treatments:
    """Fit treatments as the user gave them."""
    with _naming_rows(table):
        return fit_treatments(with_columns(treatments, table.schema), table.values, table.columns)


def treat_table(treatments: Treatments, table: Table, start: int = 0) -> Table:
    """The table with its variables treated. `start` rows came before it."""
    if not treatments:
        return table
    if is_sparse(table.values):
        require_memory(
            _BYTES_A_CELL * table.n_rows * len(table.columns),
            tr("preprocessing, on a dense copy,"),
            tr("leave out {preprocess}", preprocess=setting("preprocess")),
        )
    with _naming_rows(table, start):
        return replace(table, values=treat(treatments, table.values, table.columns))


@dataclass(frozen=True, eq=False)
class TreatedStream(TableStream):
    """The rows of `raw`, after fitted treatments. These change no role, and no missing value."""

    raw: TableStream
    treatments: Treatments

    @property
    def small(self) -> bool:
        return self.raw.small

    @property
    def schema(self) -> Schema:
        return self.raw.schema

    @property
    def columns(self) -> tuple[str, ...]:
        return self.raw.columns

    @property
    def names(self) -> tuple[str, ...]:
        return self.raw.names

    @property
    def n_rows(self) -> int:
        return self.raw.n_rows

    @property
    def missing_counts(self) -> np.ndarray:
        return self.raw.missing_counts

    @property
    def missing_cells(self) -> int:
        return self.raw.missing_cells

    @property
    def notes(self) -> tuple[str, ...]:
        return self.raw.notes

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        start = 0
        for batch in self.raw.batches(progress):
            yield treat_table(self.treatments, batch, start)
            start += batch.n_rows

    def read(self, progress: Progress = None) -> Table:
        return treat_table(self.treatments, self.raw.read(progress))


def treated_stream(stream: TableStream, treatments: Treatments) -> TableStream:
    """Fit treatments as the user gave them, to a small table or a sample of a long one."""
    if not treatments:
        return stream
    if any(treatment.learns for treatment in treatments):
        from eigenlens.diagnostics.sample import diagnostic_sample  # which loads SciPy

        return TreatedStream(
            stream, fit_to_table(treatments, diagnostic_sample(stream, None).sample)
        )
    return TreatedStream(stream, with_columns(treatments, stream.schema))


def treatments_of(stream: TableStream) -> Treatments:
    """What was done to a stream's rows, which a model of them must do to new ones."""
    return stream.treatments if isinstance(stream, TreatedStream) else ()


def raw_stream(stream: TableStream) -> TableStream:
    """The rows before any treatment."""
    return stream.raw if isinstance(stream, TreatedStream) else stream


def open_treated(model: Model, source: object, options: ReadOptions) -> TableStream:
    """Open rows as a model's method takes them: under its schema, and after its treatments."""
    stream = open_table(source, options, schema=schema_of(model))
    return TreatedStream(stream, model.preprocessing) if model.preprocessing else stream


@contextmanager
def _naming_rows(table: Table, start: int = 0) -> Iterator[None]:
    try:
        yield
    except DomainError as error:
        labels = row_labels(table, range(start, start + table.n_rows))
        error.label = row_label(labels, error.row)
        raise
