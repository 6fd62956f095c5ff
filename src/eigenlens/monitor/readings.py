"""Whatever a user hands to the monitor, as rows of sensors with their times and modes."""

from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.table.coerce import coerce, coerce_row, coerce_rows, coerce_times, is_record
from eigenlens.table.frames import as_frame, as_rows, column_names, is_frame
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table


class Readings(NamedTuple):
    """Rows in the sensors' order, and for each a time and a mode's name where there are any.

    `held` marks the cells that carry an earlier reading forward.
    """

    values: Floats
    times: np.ndarray | None = None
    modes: np.ndarray | None = None
    held: np.ndarray | None = None

    def take(self, rows: np.ndarray | None) -> "Readings":
        """Some rows, or for None all of them."""
        if rows is None:
            return self
        parts: list[Any] = [part if part is None else part[rows] for part in self]
        return Readings(*parts)


class Layout(NamedTuple):
    """The columns that a fitted monitor expects. `by_mode` says that every row needs a mode."""

    sensors: tuple[str, ...]
    schema: Schema
    mode_column: str | None
    by_mode: bool

    @property
    def extra_columns(self) -> tuple[str, ...]:
        """The columns that rows need besides the sensors."""
        return (self.mode_column,) if self.mode_column else ()

    def read(self, data: Any, times: Any = None, modes: Any = None) -> Readings:
        """Match a table by name, and an array by position. One mode stands for every row."""
        if isinstance(modes, str) and modes == self.mode_column:
            modes = None
        data = as_frame(data)
        if not isinstance(data, str | PathLike | Table) and column_names(data) is None:
            return self._checked(dense(_numbers(data, self.schema)), times, modes)
        table = coerce(data, self.schema)
        if modes is None and self.mode_column and self.mode_column in table.aside.columns:
            modes = table.column(self.mode_column)
        times = table.times if times is None else times
        return self._checked(dense(table.values), times, modes)._replace(held=table.held)

    def read_row(self, row: Any, time: Any = None, mode: Any = None) -> Readings:
        """One row: values in the sensors' order, or a mapping or series by name."""
        values = coerce_row(row, self.schema)
        if values.ndim != 1:
            raise InputError(
                tr(
                    "push takes one row, and got an array of shape {shape}; use push_many",
                    shape=values.shape,
                )
            )
        if is_record(row):
            if time is None and len(clocks := self.schema.names("time")) == 1:
                time = row.get(clocks[0])
            mode = row.get(self.mode_column) if mode is None else mode
        return self._checked(values[None], time, mode)

    def _checked(self, values: Floats, times: Any, modes: Any) -> Readings:
        if values.shape[1] != len(self.sensors):
            raise InputError(
                tr(
                    "the monitor watches {n_sensors:,} sensors, and got rows of {n_values:,} "
                    "values",
                    n_sensors=len(self.sensors),
                    n_values=values.shape[1],
                )
            )
        if self.by_mode and modes is None:
            raise InputError(self._modes_needed())
        return Readings(
            values,
            None if times is None else coerce_times(times, len(values)),
            mode_names(modes, len(values)) if self.by_mode else None,
        )

    def _modes_needed(self) -> str:
        if self.mode_column is None:
            return tr("the monitor has a model for each operating mode, so it needs `modes`")
        return tr(
            "the monitor has a model for each operating mode, so it needs the column {name!r}",
            name=self.mode_column,
        )


def training_table(data: Any, modes: Any) -> tuple[Table, Any]:
    """The table to learn from, with a mode column taken out of the sensors, and the modes."""
    data = as_frame(data)
    if not isinstance(data, str | PathLike | Table) and not is_frame(data):
        data = _numbers(data)
    table = load_table(data, keep_constant=True, labels=[modes] if isinstance(modes, str) else [])
    return table.pop(modes) if isinstance(modes, str) else (table, modes)


def mode_names(modes: Any, n_rows: int) -> np.ndarray:
    """One name a row; a single mode stands for all. 2, 2.0 and "2" are one mode, and a gap is "".

    >>> mode_names([2.0, " hot", None, "2"], 4).tolist()
    ['2', 'hot', '', '2']
    """
    cells = np.asarray(modes, object)
    if cells.ndim and cells.shape != (n_rows,):
        raise InputError(
            tr("there are {n_modes:,} modes for {n_rows:,} rows", n_modes=cells.size, n_rows=n_rows)
        )
    listed = cells.ravel().tolist()
    names = {cell: _mode_name(cell) for cell in set(listed)}
    return np.broadcast_to(np.array([names[cell] for cell in listed], str), n_rows)


def _mode_name(cell: Any) -> str:
    text = "" if cell is None else str(cell).strip()
    text = {"true": "1", "false": "0", "nan": "", "<na>": ""}.get(text.lower(), text)
    try:
        number = float(cell if isinstance(cell, Real) and text else text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else str(number)


def _numbers(data: Any, schema: Schema | None = None) -> Any:
    try:
        return as_rows(data) if schema is None else coerce_rows(data, schema)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            tr("expected rows of numbers, with NaN for missing values: {error}", error=error)
        ) from None
