"""Readings that come tag by tag, as rows on a time grid.

A cell is the first reading of its tag in its step. Without one it is the tag's latest earlier
reading, until that times out. The rows depend on the readings and their order, and neither on how
they are batched nor on the clock on the wall.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.memory import require_memory
from eigenlens.io.align.grid import TimeGrid, learn_grid
from eigenlens.io.align.watermark import NEVER, Watermark
from eigenlens.messages import tr

WAIT = 2
_MAX_AHEAD = 10_000  # readings kept for a time that no second tag has reached


@dataclass(frozen=True, eq=False)
class TagReadings:
    """Each reading's tag as a position, its time in microseconds, and its value: NaN if bad."""

    tags: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    times: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.tags)

    def __getitem__(self, which: np.ndarray | slice) -> "TagReadings":
        return TagReadings(self.tags[which], self.times[which], self.values[which])

    def __add__(self, other: "TagReadings") -> "TagReadings":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return TagReadings(*map(np.concatenate, pairs))

    def by_time(self) -> "TagReadings":
        return self[np.argsort(self.times, kind="stable")]


class AlignedRows(NamedTuple):
    """Rows with their times. `held` marks the values that were carried over from earlier steps."""

    times: np.ndarray
    values: Floats
    held: np.ndarray


@dataclass(eq=False)
class AlignerState:
    """All that an aligner remembers. Its arrays are replaced, and never changed in place.

    `kept` holds the readings of the steps that are still open, and each tag's latest before them.
    Rows before `next_row` have been given out. Every reading is counted once: as `taken`, as
    `late`, or as `repeated` if its step already has one of that tag that is no older.
    """

    kept: TagReadings = field(default_factory=TagReadings)
    watermark: Watermark = field(default_factory=Watermark)
    next_row: int = NEVER
    taken: int = 0
    late: int = 0
    repeated: int = 0


class Aligner:
    """Gives out a row once every tag has reported in it, or the data is `wait` steps further.

    >>> aligner = Aligner(TimeGrid(10), ["a", "b"], wait=1)
    >>> tags, times = np.array([0, 1, 0, 1, 0]), np.array([0, 3, 10, 20, 21])
    >>> aligner.push(TagReadings(tags, times, np.arange(5.0))).values.tolist()
    [[0.0, 1.0]]
    >>> aligner.flush().values.tolist()
    [[2.0, 1.0], [4.0, 3.0]]
    """

    def __init__(
        self,
        grid: TimeGrid,
        tags: Sequence[str],
        state: AlignerState | None = None,
        wait: int = WAIT,
    ) -> None:
        self.grid, self.state, self._wait = grid, state or AlignerState(), wait
        self._holds = np.array([grid.holds.get(tag, grid.hold) for tag in tags])

    def push(self, readings: TagReadings) -> AlignedRows:
        """Take readings in the order of their arrival, and return the rows that they complete."""
        state, parts = self.state, []
        while True:
            rows = self.grid.rows_of(readings.times)
            n_read, late = state.watermark.follow(rows, readings.tags, self._wait, len(self._holds))
            state.late += len(late)
            self._keep(readings[np.delete(np.arange(n_read), late)])
            parts.append(self._give_out(state.watermark.row - self._wait))
            if not len(readings := readings[n_read:]):
                return AlignedRows(*map(np.concatenate, zip(*parts, strict=True)))
            # The data's clock had leapt ahead in error, and is back.
            state.kept, state.next_row = TagReadings(), state.watermark.row + 1

    def flush(self, final: TagReadings | None = None) -> AlignedRows:
        """Return the rows that are still open, with some `final` readings that are never late."""
        self._keep(final or TagReadings())
        return self._give_out(self.state.watermark.row + 1)

    def _keep(self, new: TagReadings) -> None:
        """Of each cell's readings only the first and the latest matter. They stay in row order."""
        state, grid = self.state, self.grid
        if not len(new):
            return
        both = state.kept + new
        rows = grid.rows_of(both.times)
        order = np.lexsort((both.tags, rows))
        both, rows = both[order], rows[order]
        first = _starts(rows) | _starts(both.tags)
        phases = both.times - (rows * grid.step + grid.offset - grid.early)
        newer = _starts(np.maximum.accumulate(np.cumsum(first) * grid.step + phases))
        state.repeated += (repeated := len(both) - int(newer.sum()))
        state.taken += len(new) - repeated
        both, first = both[newer], first[newer]
        state.kept = both[first | np.roll(first, -1)]

    def _give_out(self, closed: int) -> AlignedRows:
        """The new rows before `closed`, and the complete ones that directly follow them."""
        state, kept = self.state, self.state.kept
        rows = self.grid.rows_of(kept.times)
        first = _starts(rows) | _starts(kept.tags)
        reported, counts = np.unique(rows[first], return_counts=True)
        complete = set(reported[counts == len(self._holds)].tolist())
        end = max(closed, state.next_row)
        while end in complete:
            end += 1
        # An empty step is bridged only once the length of its silence is known.
        due = _bridged(reported[reported < end], self.grid.bridge, state.next_row)
        aligned = self._fill(due, rows, first)
        if len(due):
            state.next_row = int(due[-1]) + 1
        self._forget(rows, closed)
        return aligned

    def _fill(self, due: np.ndarray, rows: np.ndarray, first: np.ndarray) -> AlignedRows:
        kept, shape = self.state.kept, (len(due) + 1, len(self._holds))
        if shape[0] * shape[1] > 1 << 20:
            require_memory(
                40 * shape[0] * shape[1], tr("aligning the readings"), tr("use a longer time step")
            )
        # The position in `kept` of each tag's latest reading before each row, or -1.
        source = np.full(shape, -1)
        np.maximum.at(
            source, (np.searchsorted(due, rows, "right"), kept.tags), np.arange(len(kept))
        )
        source = np.maximum.accumulate(source)[:-1]
        held = (source >= 0) & (due[:, None] - rows[source] <= self._holds)
        values = np.where(held, kept.values[source], np.nan)
        own = first & np.isin(rows, due)
        cells = np.searchsorted(due, rows[own]), kept.tags[own]
        values[cells], held[cells] = kept.values[own], False
        return AlignedRows(self.grid.times_of(due), values, held & ~np.isnan(values))

    def _forget(self, rows: np.ndarray, closed: int) -> None:
        state = self.state
        n_closed, n_near = np.searchsorted(rows, [closed, state.watermark.row + 1])
        latest = np.full(len(self._holds), -1)
        np.maximum.at(latest, state.kept.tags[:n_closed], np.arange(n_closed))
        still_open = np.arange(n_closed, min(len(rows), n_near + _MAX_AHEAD))
        state.kept = state.kept[np.concatenate((np.sort(latest[latest >= 0]), still_open))]


def align_all(
    readings: TagReadings,
    tags: Sequence[str],
    grid: TimeGrid | None = None,
    every: int | None = None,
) -> tuple[AlignedRows, TimeGrid, int]:
    """The rows of a whole export in any order, their grid, and the count of repeated readings.

    Without a model's `grid` one is learned, on the step `every` if that is given.
    """
    readings = readings.by_time()
    if grid is None or every not in (None, grid.step):
        by_tag = readings.times[np.argsort(readings.tags, kind="stable")]
        ends = np.cumsum(np.bincount(readings.tags, minlength=len(tags)))
        grid = learn_grid(dict(zip(tags, np.split(by_tag, ends[:-1]), strict=True)), every)
    last = int(grid.rows_of(readings.times).max(initial=NEVER))
    aligner = Aligner(grid, tags, AlignerState(watermark=Watermark(last)))
    return aligner.flush(readings), grid, aligner.state.repeated


def _starts(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before."""
    return np.concatenate((np.ones(min(len(values), 1), bool), values[1:] != values[:-1]))


def _bridged(reported: np.ndarray, bridge: int, start: int) -> np.ndarray:
    """The rows from `start` in which a tag reported, and short runs of empty ones between them."""
    spans = np.diff(reported, append=reported[-1:] + 1)
    spans[spans > bridge + 1] = 1
    rows = np.repeat(reported - (np.cumsum(spans) - spans), spans) + np.arange(spans.sum())
    return np.asarray(rows[rows >= start])
