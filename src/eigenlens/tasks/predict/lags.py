"""A soft sensor's inputs: each row with those before it, and the last known lab value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.table.holdout import group_numbers
from eigenlens.table.table import Table
from eigenlens.table.time_order import breaks, cuts, time_order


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
        """How many rows back a prediction looks, an older lab value apart."""
        return max(self.count, self.target_delay or 0)

    def names(self, columns: Sequence[str]) -> tuple[str, ...]:
        """What the inputs are called.

        >>> Lags("y", 1, 8).names(["a", "b"])
        ('a', 'b', 'a[t-1]', 'b[t-1]', 'y[t-8]')
        """
        earlier = [f"{name}[t-{lag}]" for lag in range(1, self.count + 1) for name in columns]
        late = [f"{self.target}[t-{self.target_delay}]"] if self.target_delay else []
        return (*columns, *earlier, *late)

    def past(self, table: Table) -> "Past":
        """Find each row's predecessors, in whatever order the table has them."""
        order, groups = self._sequence(table)
        places = np.arange(table.n_rows)
        starts = np.append(True, groups[1:] != groups[:-1])
        group_start = np.maximum.accumulate(places * starts)
        starts[self._breaks(table, order)] = True
        ready = places - np.maximum.accumulate(places * starts) >= self.count
        last_known = None
        if self.target_delay:
            values = _measured(table, self.target)[order]
            latest = np.maximum.accumulate(np.where(np.isnan(values), -1, places))
            latest = np.append(np.full(self.target_delay, -1), latest)[: len(places)]
            ready &= latest >= group_start
            last_known = values[latest]
        place = np.argsort(order)
        last_known = None if last_known is None else last_known[place]
        return Past(self.count, order, place, ready[place], last_known)

    def _sequence(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The rows' positions by group and then by time, and their groups in that order."""
        order = time_order(table.times)[0] if self.reach else None
        order = np.arange(table.n_rows) if order is None else order
        if not self.reach or self.group is None or self.group not in table.aside.columns:
            return order, np.zeros(table.n_rows, np.intp)
        groups = group_numbers(table.column(self.group))
        order = order[np.argsort(groups[order], kind="stable")]
        return order, groups[order]

    def _breaks(self, table: Table, order: np.ndarray) -> np.ndarray:
        """Where time jumps, or rows were left out."""
        if not self.count:
            return np.empty(0, np.intp)
        times = None if table.times is None else table.times[order]
        places = None if table.places is None else table.places[order]
        return np.append(breaks(times, self.longest_step), cuts(places, times)).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Past:
    """A table's rows in sequence: `order` lists their positions, and `place` undoes that.

    `ready` marks the rows that have all their past, and `last_known` is the target's last value
    that had arrived by each.
    """

    count: int
    order: np.ndarray
    place: np.ndarray
    ready: np.ndarray
    last_known: Floats | None

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """The position of each of these ready rows, then of those before it: rows by lags + 1."""
        return np.asarray(self.order[self.place[rows, None] - np.arange(self.count + 1)])

    def inputs(self, values: Rows, rows: np.ndarray, windows: np.ndarray | None = None) -> Rows:
        """The inputs of these ready rows. `windows` are theirs in `values`, if that is a part."""
        windows = self.windows(rows) if windows is None else windows
        lagged = values[windows.ravel()]
        if self.count:
            lagged = dense(lagged).reshape(len(rows), -1)
        if self.last_known is None:
            return lagged
        return np.column_stack([dense(lagged), self.last_known[rows]])


def _measured(table: Table, target: str) -> Floats:
    """Rows that come without the target's column bring no new value of it."""
    return table.numbers(target) if target in table.aside.columns else np.full(table.n_rows, np.nan)
