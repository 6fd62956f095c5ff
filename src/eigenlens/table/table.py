"""A table that has been read: variables as numbers, and the columns that travel with them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.errors import InputError, listing
from eigenlens.io.infer.cells import BLANK, PADDED, WORD, read_numbers
from eigenlens.io.infer.times import Clock
from eigenlens.messages import tr, trn
from eigenlens.table.reasons import explained
from eigenlens.table.schema import Role, Schema
from eigenlens.table.time_order import cuts, is_placeholder

_NAMING_ROLES: tuple[Role, ...] = ("identifier", "time", "label")
_COUNTERS = ("row counter", "row number")
_NUMBER = r"^\s*[\d.e+]+\s*$"
_MAX_NAME_LENGTH = 60  # longer text is a remark


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows of variables, with NaN for missing values, and what was set aside.

    `columns` names the columns of `values`. `aside` holds the identifiers, times and labels, and
    `schema` every column's role. `notes` says what the reader decided that a user should know.
    Where rows were chosen, `places` holds their positions among all that were read. Where they
    were made from readings, `held` marks the values that carry an earlier reading forward.
    """

    values: Rows
    columns: tuple[str, ...]
    aside: pl.DataFrame
    schema: Schema
    notes: tuple[str, ...] = ()
    clock: Clock | None = None
    missing_in_constants: int = 0
    places: np.ndarray | None = None
    held: np.ndarray | None = None

    def __repr__(self) -> str:
        aside = listing(f"{name} ({why})" for name, why in self.schema.set_aside.items())
        size = f"{self.n_rows:,} rows, {len(self.columns):,} variables"
        return f"<Table: {size}, {self.missing_cells:,} missing; set aside: {aside or 'nothing'}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(dense(self.values), dtype=dtype, copy=copy)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def missing_cells(self) -> int:
        """How many values are missing, those of constant columns included."""
        return int(self.missing_counts.sum()) + self.missing_in_constants

    @cached_property
    def missing_counts(self) -> np.ndarray:
        """How many cells each variable lacks."""
        rows = self.values
        if is_sparse(rows):
            return np.bincount(rows.indices[np.isnan(rows.data)], minlength=rows.shape[1])
        step = max(1, (1 << 20) // max(rows.shape[1], 1))
        counts = (np.isnan(rows[i : i + step]).sum(axis=0) for i in range(0, len(rows), step))
        return np.asarray(sum(counts, np.zeros(rows.shape[1], int)))

    @cached_property
    def times(self) -> np.ndarray | None:
        """Each row's time as datetime64, NaT where it is unknown; None without dates.

        Times with a zone are in UTC. Dates whose very order would be a guess are not given.
        """
        if (written := self.written_times) is None:
            return None
        return np.where(is_placeholder(written), np.datetime64("NaT", "us"), written)

    @property
    def time_notes(self) -> tuple[str, ...]:
        """A note if some dates, such as 9999-12-31, stand for a date that is not known."""
        if (written := self.written_times) is None or not (found := is_placeholder(written)).any():
            return ()
        note = trn(
            "{n:,} row is dated {date}, which was taken to mean that its time is not known.",
            "{n:,} rows have dates like {date}, which were taken to mean that no time is known.",
            int(found.sum()),
            date=written[found][0].astype("datetime64[D]"),
        )
        return (note,)

    @cached_property
    def written_times(self) -> np.ndarray | None:
        """As `times`, but with the dates that stand for an unknown one."""
        if self.clock is None or self.clock.is_order_guessed(self.aside):
            return None
        return self.clock.read(self.aside).to_numpy()

    @cached_property
    def row_names(self) -> list[str] | None:
        """Each row's identifier, or else its time, as text; None if the table has neither.

        A name goes before a row counter, and a panel's rows are named by both unit and time.
        """
        if not (names := _naming_columns(self.aside, self.schema)):
            return None
        parts = [pl.nth(self.aside.get_column_index(name)).cast(pl.String) for name in names]
        bare = pl.all_horizontal(part.str.contains(_NUMBER) for part in parts).all()
        if len(names) > 1 and self.aside.select(bare).item():  # "unit 45 cycle 9", not "45 9"
            parts = [f"{name} " + part for name, part in zip(names, parts, strict=True)]
        joined = pl.concat_str(parts, separator=" ", ignore_nulls=True)
        return self.aside.select(joined).to_series().to_list()

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's number from 1, among all rows that were read."""
        return 1 + (np.arange(self.n_rows) if self.places is None else self.places)

    @property
    def cuts(self) -> np.ndarray:
        """One bool a row: whether rows that came just before it were left out."""
        return np.isin(np.arange(self.n_rows), cuts(self.places, self.times))

    def of_chosen(self, values: Any) -> Any:
        """Cut an argument that has one value for each row read down to the rows chosen.

        Returns
        -------
        values : those of this table's rows; anything else comes back as it is
        """
        selection = self.schema.selection
        if self.places is None or selection is None or np.shape(values)[:1] != (selection.n_read,):
            return values
        return np.asarray(values)[self.places]

    def column(self, name: str) -> np.ndarray:
        """Read any column, whatever its role.

        Returns
        -------
        values : (n_rows,) floats if all are numbers and none a code like 007, else objects
        """
        if name in self.columns:
            return dense(self.values[:, [self.columns.index(name)]]).ravel()
        if name not in self.aside.columns:
            raise InputError(self._why_absent(name))
        cells = self.aside[name]
        if cells.dtype == pl.String:
            numbers, kinds = read_numbers(cells, self.schema.decimal)
            if kinds.max(initial=0) >= WORD or PADDED in kinds or not (kinds < BLANK).any():
                return cells.to_numpy()
        elif cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            numbers = cells.cast(pl.Float64).to_numpy()
        else:
            return cells.to_numpy()
        return np.asarray(self.schema.without_sentinels(numbers, name))

    def numbers(self, name: str) -> np.ndarray:
        """Read any column as a variable would be read.

        Returns
        -------
        values : (n_rows,) floats, with NaN for whatever is no number
        """
        cells = self.column(name)
        if cells.dtype.kind == "f":
            return cells
        numbers, _ = read_numbers(self.aside[name].cast(pl.String), self.schema.decimal)
        return np.asarray(self.schema.without_sentinels(numbers, name))

    def take(self, rows: Any) -> "Table":
        """Select rows by a slice, by positions or by one bool a row.

        Returns
        -------
        table : a `Table` of those rows
        """
        aside = self.aside[np.arange(self.n_rows)[rows]] if self.aside.width else self.aside
        places = None if self.places is None else self.places[rows]
        held = None if self.held is None else self.held[rows]
        return replace(
            self,
            values=self.values[rows],
            aside=aside,
            missing_in_constants=0,
            places=places,
            held=held,
        )

    def pop(self, name: str) -> tuple["Table", np.ndarray]:
        """Take a column out of the variables.

        Returns
        -------
        table : the table in which that column is set aside
        values : (n_rows,) the column
        """
        cells = self.column(name)
        if name not in self.columns:
            return self, cells
        kept = [j for j, other in enumerate(self.columns) if other != name]
        label = replace(self.schema.column(name), role="label", reason="target")
        roles = tuple(label if column.name == name else column for column in self.schema.columns)
        rest = replace(
            self,
            values=self.values[:, kept],
            held=None if self.held is None else self.held[:, kept],
            columns=tuple(self.columns[j] for j in kept),
            aside=pl.DataFrame([*self.aside, pl.Series(name, cells, nan_to_null=True)]),
            schema=replace(self.schema, columns=roles),
        )
        return rest, cells

    def to_frame(self) -> pl.DataFrame:
        """Give the variables their names, as an estimator needs them.

        Returns
        -------
        frame : a polars frame, (n_rows, n_variables)
        """
        return pl.DataFrame(dense(self.values), schema=list(self.columns), orient="row")

    def _why_absent(self, name: str) -> str:
        for column in self.schema.columns:
            if column.name == name and column.reason:
                return tr(
                    "column {name!r} was set aside: {reason}",
                    name=name,
                    reason=explained(column.reason),
                )
        present = listing(map(repr, (*self.aside.columns, *self.columns)), 12)
        return tr(
            "column {name!r} is not in the table, which has {present}", name=name, present=present
        )


def _naming_columns(aside: pl.DataFrame, schema: Schema) -> list[str]:
    identifiers, times, labels = (
        [name for name in schema.names(role) if name in aside.columns] for role in _NAMING_ROLES
    )
    if identifiers and schema.reasons[identifiers[0]] in _COUNTERS:
        identifiers = [name for name in identifiers if _holds_names(aside[name])] or identifiers
    first = identifiers[:1] or times
    if not times or _tells_rows_apart(aside, first):
        return first
    allowed = (name for name in labels if schema.reasons[name] != "excluded")
    units = identifiers[:1] or (name for name in allowed if _holds_names(aside[name]))
    panels = ([unit, *times] for unit in units)
    return next((panel for panel in panels if _tells_rows_apart(aside, panel)), first)


def _holds_names(cells: pl.Series) -> bool:
    if cells.dtype != pl.String or cells.has_nulls():
        return False
    return (cells.str.contains(r"\p{L}") & (cells.str.len_chars() <= _MAX_NAME_LENGTH)).all()


def _tells_rows_apart(aside: pl.DataFrame, names: list[str]) -> bool:
    return not pl.DataFrame([aside[name] for name in names]).is_duplicated().any()


def joined(batches: Iterable[Table]) -> Table:
    """One table from its batches, in which labels that are all numbers have a numeric type."""
    parts, size = [], 0
    for batch in batches:
        parts.append(batch)
        size += 8 * batch.values.size
        require_memory(
            size, tr("reading the table whole"), tr("`eigenlens fit` and `transform` stream it")
        )
    first = parts[0]
    aside = pl.concat([part.aside for part in parts], how="vertical_relaxed")
    if is_sparse(first.values):
        from scipy.sparse import vstack

        values = vstack([part.values for part in parts], format="csr")
    else:
        values = np.empty((sum(part.n_rows for part in parts), len(first.columns)))
        np.concatenate([part.values for part in parts], out=values)
    labels = set(first.schema.names("label"))
    typed = [_typed(cells, first.schema.decimal, cells.name in labels) for cells in aside]
    places = (
        None if first.places is None else np.concatenate([part.row_numbers - 1 for part in parts])
    )
    held = None
    if any(part.held is not None for part in parts):
        held = np.vstack(
            [np.zeros(p.values.shape, bool) if p.held is None else p.held for p in parts]
        )
    return replace(first, values=values, aside=pl.DataFrame(typed), places=places, held=held)


def _typed(cells: pl.Series, decimal: str, label: bool) -> pl.Series:
    """Numbers for text, where that changes no code such as 007 or 1.10."""
    if cells.dtype != pl.String:
        return cells
    text = cells.alias("cell")
    if decimal == "," and text.str.contains(".", literal=True).any():
        return cells
    if (whole := text.cast(pl.Int64, strict=False)).cast(pl.String).equals(text):
        return whole.alias(cells.name)
    numbers = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    alike = numbers.null_count() == text.null_count() and numbers.n_unique() == text.n_unique()
    exact = label and alike and not text.str.contains(r"^(0\d|\d{16})").any()
    return numbers.alias(cells.name) if exact else cells
