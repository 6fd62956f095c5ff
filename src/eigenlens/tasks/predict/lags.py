"""A soft sensor's inputs: each row with those before it, and the last known lab values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.table.holdout import group_numbers
from eigenlens.table.table import Table
from eigenlens.table.time_order import breaks, cuts, time_order

LAB_VALUES = 3
"""How many known values of a delayed target are used: they give its level, slope and bend."""


@dataclass(frozen=True, eq=False)
class RowRecord:
    """One value a row: the target where it is known, and any times, places as read, and groups."""

    lab: Floats
    times: np.ndarray | None = None
    places: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def order(self) -> np.ndarray:
        """The rows' positions by group, and then by time."""
        order, _ = time_order(self.times)
        order = np.arange(len(self.lab)) if order is None else order
        return (
            order if self.groups is None else order[np.argsort(self.groups[order], kind="stable")]
        )


@dataclass(frozen=True)
class Lags:
    """How many earlier rows are inputs too, and how many rows late the `target` becomes known.

    The past reaches neither across a step of more than `longest_step` microseconds, nor into
    another value of the column `group`.
    """

    target: str
    count: int = 0
    target_delay: int | None = None
    longest_step: int | None = None
    group: str | None = None

    @property
    def reach(self) -> int:
        """How many rows back a prediction looks, older lab values apart."""
        return max(self.count, self.target_delay or 0)

    def names(self, columns: Sequence[str]) -> tuple[str, ...]:
        """What the inputs are called.

        >>> Lags("y", 1, 8).names(["a", "b"])
        ('a', 'b', 'a[t-1]', 'b[t-1]', 'y[change 2]', 'y[change 1]', 'y[last]')
        """
        earlier = [f"{name}[t-{lag}]" for lag in range(1, self.count + 1) for name in columns]
        lab = [*(f"change {i}" for i in range(LAB_VALUES - 1, 0, -1)), "last"]
        return (
            *columns,
            *earlier,
            *(f"{self.target}[{part}]" for part in lab if self.target_delay),
        )

    def record(self, table: Table) -> RowRecord:
        """What places a table's rows in their past. Without the target's column, none is known."""
        lab, groups = np.full(table.n_rows, np.nan), None
        if self.target_delay and self.target in table.aside.columns:
            lab = table.numbers(self.target)
        if self.reach and self.group is not None and self.group in table.aside.columns:
            groups = group_numbers(table.column(self.group))
        return RowRecord(lab, table.times if self.reach else None, table.places, groups)

    def past(self, record: RowRecord) -> "Past":
        """Find each row's predecessors, in whatever order the rows came."""
        order, steps = record.order, np.arange(len(record.lab))
        starts = steps == 0
        if record.groups is not None:
            starts[1:] = np.diff(record.groups[order]) != 0
        group_start = np.maximum.accumulate(steps * starts)
        if self.count:
            times = None if record.times is None else record.times[order]
            places = None if record.places is None else record.places[order]
            starts[breaks(times, self.longest_step)] = starts[cuts(places, times)] = True
        ready = steps - np.maximum.accumulate(steps * starts) >= self.count
        place = np.argsort(order)
        if not self.target_delay:
            return Past(self.count, order, place, ready[place], None)
        lab = _lab_inputs(record.lab[order], self.target_delay, group_start)
        return Past(self.count, order, place, (ready & ~np.isnan(lab[:, -1]))[place], lab[place])

    def needed_later(self, record: RowRecord) -> np.ndarray:
        """The positions of the rows that later ones of the same series look back to, in order."""
        older, latest = np.split(record.order, [max(len(record.lab) - self.reach, 0)])
        return np.append(older[~np.isnan(record.lab[older])][-LAB_VALUES:], latest)


@dataclass(frozen=True, eq=False)
class Past:
    """A table's rows in sequence: `order` lists their positions, and `place` undoes that.

    `ready` marks the rows that have all their past, and `lab` holds what was known of the target
    at each: its last changes, and then its last value.
    """

    count: int
    order: np.ndarray
    place: np.ndarray
    ready: np.ndarray
    lab: Floats | None

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """The position of each of these ready rows, then of those before it: rows by lags + 1."""
        return np.asarray(self.order[self.place[rows, None] - np.arange(self.count + 1)])

    def inputs(self, values: Rows, rows: np.ndarray, windows: np.ndarray | None = None) -> Rows:
        """The inputs of these ready rows. `windows` are theirs in `values`, if that is a part."""
        windows = self.windows(rows) if windows is None else windows
        lagged = values[windows.ravel()]
        if self.count:
            lagged = dense(lagged).reshape(len(rows), -1)
        if self.lab is None:
            return lagged
        return np.column_stack([dense(lagged), self.lab[rows]])


def _lab_inputs(values: Floats, delay: int, group_start: np.ndarray) -> Floats:
    """The changes between the last values that had arrived by each row, then the very last.

    A change is zero until its group has enough values, and all is NaN before the first.
    """
    known = np.flatnonzero(~np.isnan(values))
    newest = np.searchsorted(known, np.arange(len(values)) - delay, side="right") - 1
    oldest = np.searchsorted(known, group_start)
    used = np.maximum(newest[:, None] - np.arange(LAB_VALUES)[::-1], oldest[:, None])
    last = np.append(values[known], np.nan)[np.where((newest >= oldest)[:, None], used, -1)]
    return np.column_stack([np.diff(last, axis=1), last[:, -1]])
