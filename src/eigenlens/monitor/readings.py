"""Whatever a user hands to the monitor, as rows of sensors with their times and modes."""

import warnings
from collections.abc import Callable, Container, Sequence
from datetime import datetime, timedelta
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import input_paths, load_table
from eigenlens.messages import tr
from eigenlens.monitor.operation.plan import Operation
from eigenlens.table.coerce import coerce, coerce_row, coerce_rows, coerce_times, is_record
from eigenlens.table.frames import as_frame, as_rows, column_names, is_frame
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table
from eigenlens.table.time_order import breaks, cuts, time_order


def is_named(data: Any) -> bool:
    """Whether rows come as a file, a table or a frame with names, and not as bare numbers."""
    return isinstance(data, str | PathLike | Table) or column_names(data) is not None


class Readings(NamedTuple):
    """Rows in the sensors' order, and for each a time and a mode's name where there are any.

    `held` marks the cells that carry an earlier reading forward. `stopped` rows do not meet the
    running condition, and the `undecided` among them only lack a value of it. `assets` names each
    row's machine, and `places` its position among rows of which some were left out. The model
    judges the values less their `corrections`, which are NaN for a cell that it is not to judge.
    Times that had a zone are in UTC, and `offset` is the first one's, in minutes east of it.
    """

    values: Floats
    times: np.ndarray | None = None
    modes: np.ndarray | None = None
    held: np.ndarray | None = None
    stopped: np.ndarray | None = None
    undecided: np.ndarray | None = None
    assets: np.ndarray | None = None
    places: np.ndarray | None = None
    corrections: Floats | None = None
    offset: int | None = None

    @property
    def mode_names(self) -> np.ndarray:
        """Each row's mode; "" without modes."""
        return np.full(len(self.values), "") if self.modes is None else self.modes

    @property
    def halted(self) -> np.ndarray:
        """The rows at which the plant is known to stand."""
        if self.stopped is None:
            return np.zeros(len(self.values), bool)
        return self.stopped if self.undecided is None else self.stopped & ~self.undecided

    def numbered(self) -> "Readings":
        """With `places`, so that taking some rows leaves cuts."""
        return self._replace(places=np.arange(len(self.values))) if self.places is None else self

    def order(self) -> np.ndarray | None:
        """The positions that sort the rows by machine and time, or None if they are in order."""
        order = time_order(self.times)[0]
        if self.assets is None:
            return order
        order = np.arange(len(self.assets)) if order is None else order
        order = order[np.argsort(self.assets[order], kind="stable")]
        return order if (np.diff(order) < 0).any() else None

    def asset_starts(self) -> np.ndarray:
        """Among sorted rows, where another machine's begin."""
        assets = np.empty(0) if self.assets is None else self.assets
        return np.flatnonzero(assets[1:] != assets[:-1]) + 1

    def breaks(self, longest_step: int | None) -> np.ndarray:
        """Among sorted rows, those that do not follow on from the row before."""
        found = breaks(self.times, longest_step), cuts(self.places, self.times), self.asset_starts()
        return np.unique(np.concatenate(found))

    def take(self, rows: np.ndarray | None) -> "Readings":
        """Some rows, or for None all of them."""
        if rows is None:
            return self
        parts: list[Any] = [part[rows] if isinstance(part, np.ndarray) else part for part in self]
        return Readings(*parts)


class Layout(NamedTuple):
    """The columns that a fitted monitor expects. `by_mode` says that every row needs a mode."""

    sensors: tuple[str, ...]
    schema: Schema
    mode_column: str | None
    by_mode: bool
    operation: Operation = Operation()

    @property
    def extra_columns(self) -> tuple[str, ...]:
        """The columns that rows need besides the sensors."""
        running = self.operation.running
        names = (
            self.mode_column,
            self.operation.asset_column,
            *(running.columns if running else ()),
        )
        return tuple(dict.fromkeys(name for name in names if name and name not in self.sensors))

    def read(self, data: Any, times: Any = None, modes: Any = None) -> Readings:
        """Match a table by name, and an array by position. One mode stands for every row."""
        if isinstance(data, Readings):
            return self._kept(data)
        if isinstance(modes, str) and modes == self.mode_column:
            modes = None
        if not is_named(data := as_frame(data)):
            return self._operated(self._checked(dense(_numbers(data, self.schema)), times, modes))
        table = coerce(data, self.schema)
        if modes is None and self.mode_column and self.mode_column in table.aside.columns:
            modes = table.column(self.mode_column)
        readings = self._checked(
            dense(table.values), table.times if times is None else times, modes
        )
        offset = table.schema.offset if times is None else readings.offset
        readings = readings._replace(held=table.held, places=table.places, offset=offset)
        return self._operated(readings, table.aside.columns, table.column)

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
            readings = self._checked(values[None], time, mode)
            return self._operated(readings, row, lambda name: np.array([row[name]], object))
        return self._operated(self._checked(values[None], time, mode))

    def _kept(self, kept: Readings) -> Readings:
        """Rows that were read earlier, perhaps for another monitor of the same sensors."""
        running, asset = self.operation.running, self.operation.asset_column
        if asset and kept.assets is None:
            raise InputError(tr("these rows were kept without the column {name!r}", name=asset))
        return self._checked(kept.values, kept.times, kept.modes)._replace(
            stopped=kept.stopped if running else None, assets=kept.assets if asset else None
        )

    def _operated(
        self,
        readings: Readings,
        present: Container[str] = (),
        column: Callable[[str], np.ndarray] = np.array,
    ) -> Readings:
        """Add the stops and the machines. `column` reads the further columns that are `present`."""
        if self.operation.plain:
            return readings
        running, asset = self.operation.running, self.operation.asset_column
        needed = (name for name in self.extra_columns if name != self.mode_column)
        if absent := [name for name in needed if name not in present]:
            raise InputError(
                tr(
                    "besides the sensors, the monitor needs {columns}; give rows with named "
                    "columns that include them",
                    columns=listing(map(repr, absent)),
                )
            )
        if running is not None:
            cells = {
                name: readings.values[:, self.sensors.index(name)].astype(float)
                if name in self.sensors
                else column(name)
                for name in running.columns
            }
            readings = readings._replace(
                stopped=~running.met(cells), undecided=~running.known(cells)
            )
        if asset is not None:
            readings = readings._replace(assets=mode_names(column(asset), len(readings.values)))
        return readings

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
        if self.operation.found_modes is not None and np.ndim(modes) == 0:
            modes = self.operation.found_modes.assign(values)
        if self.by_mode and modes is None:
            raise InputError(self._modes_needed())
        modes = mode_names(modes, len(values)) if self.by_mode else None
        if times is None:
            return Readings(values, None, modes)
        if (offset := _first_offset(times)) is None:
            return Readings(values, coerce_times(times, len(values)), modes)
        with warnings.catch_warnings(action="ignore"):  # NumPy's, that it turns them into UTC
            return Readings(values, coerce_times(times, len(values)), modes, offset=offset)

    def _modes_needed(self) -> str:
        if self.mode_column is None:
            return tr("the monitor has a model for each operating mode, so it needs `modes`")
        return tr(
            "the monitor has a model for each operating mode, so it needs the column {name!r}",
            name=self.mode_column,
        )


def training_table(
    data: Any, reading: ReadOptions, labels: Sequence[str], carried: Sequence[str]
) -> Table:
    """The table to learn from, with its `labels` out of the sensors, and `carried` at hand."""
    data = as_frame(data)
    if not input_paths(data) and not isinstance(data, Table) and not is_frame(data):
        data = _numbers(data)
    return load_table(data, reading, keep_constant=True, labels=labels, carried=carried)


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


def _first_offset(times: Any) -> int | None:
    """In minutes east of UTC, if the time, or the first of several, has a zone."""
    try:
        first: Any = (
            times if isinstance(times, str | datetime | np.datetime64) else next(iter(times))
        )
        ahead = (datetime.fromisoformat(first) if isinstance(first, str) else first).utcoffset()
    except (AttributeError, StopIteration, TypeError, ValueError):
        return None
    return None if ahead is None else int(ahead / timedelta(minutes=1))


def _numbers(data: Any, schema: Schema | None = None) -> Any:
    try:
        return as_rows(data) if schema is None else coerce_rows(data, schema)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            tr("expected rows of numbers, with NaN for missing values: {error}", error=error)
        ) from None
