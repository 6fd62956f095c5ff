"""Whatever a user hands to the monitor, as rows of sensors with their times and modes."""

from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.monitor.rolling.input import read_times
from eigenlens.table.frames import as_rows, column_names, is_frame, positions
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table


class Readings(NamedTuple):
    """Rows in the sensors' order, and for each a time and a mode's name where there are any."""

    values: Floats
    times: np.ndarray | None = None
    modes: np.ndarray | None = None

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

    def read(self, data: Any, times: Any = None, modes: Any = None) -> Readings:
        """Match a table by name, and an array by position. One mode stands for every row."""
        if isinstance(modes, str) and modes == self.mode_column:
            modes = None
        named = isinstance(data, str | PathLike) or (is_frame(data) and column_names(data))
        if named or (isinstance(data, Table) and data.columns != self.sensors):
            data = load_table(data, schema=self.schema, keep_constant=True)
        if isinstance(data, Table):
            times = data.times if times is None else times
            if modes is None and self.mode_column and self.mode_column in data.aside.columns:
                modes = data.column(self.mode_column)
            data = data.values
        return self._checked(dense(_numbers(data)), times, modes)

    def read_row(self, row: Any, time: Any = None, mode: Any = None) -> Readings:
        """One row: values in the sensors' order, or a mapping or series by name."""
        if not isinstance(row, np.ndarray | Sequence) and hasattr(row, "keys"):
            row, time, mode = self._by_name(dict(row), time, mode)
        try:
            values = np.asarray(row, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                tr("a row must hold numbers, or None for a gap: {error}", error=error)
            ) from None
        if values.ndim != 1:
            raise InputError(
                tr(
                    "push takes one row, and got an array of shape {shape}; use push_many",
                    shape=values.shape,
                )
            )
        return self._checked(values[None], time, mode)

    def _by_name(self, row: Mapping[Any, Any], time: Any, mode: Any) -> tuple[list[Any], Any, Any]:
        try:
            cells = list(map(row.__getitem__, self.sensors))
        except KeyError:  # keys that are not text, or a sensor that is missing
            cells = list(row.values())
            if list(row) != list(range(len(row))):
                cells = [cells[j] for j in positions(self.sensors, list(map(str, row)))]
        if time is None and len(clocks := self.schema.names("time")) == 1:
            time = row.get(clocks[0])
        return cells, time, row.get(self.mode_column) if mode is None else mode

    def _checked(self, values: Floats, times: Any, modes: Any) -> Readings:
        if values.shape[1] != len(self.sensors):
            raise InputError(
                tr(
                    "the monitor watches {n_sensors:,} sensors, and got rows of {shape:,} values",
                    n_sensors=len(self.sensors),
                    shape=values.shape[1],
                )
            )
        if self.by_mode and modes is None:
            where = f"the column {self.mode_column!r}" if self.mode_column else "`modes`"
            raise InputError(
                tr(
                    "the monitor has a model for each operating mode, so it needs {where}",
                    where=where,
                )
            )
        return Readings(
            values,
            None if times is None else read_times(times, len(values)),
            mode_names(modes, len(values)) if self.by_mode else None,
        )


def training_table(data: Any, modes: Any) -> tuple[Table, Any]:
    """The table to learn from, with a mode column taken out of the sensors, and the modes."""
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
            tr("there are {size:,} modes for {n_rows:,} rows", size=cells.size, n_rows=n_rows)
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


def _numbers(data: Any) -> Any:
    try:
        return as_rows(data)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            tr("expected rows of numbers, with NaN for gaps: {error}", error=error)
        ) from None
