"""Notice when the model has gone stale, and adapt its centre to slow drift if asked to."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.charts import upper_limit

ADAPT_STEP = 10
"""The centre moves once in this many rows."""
_FAR, _NEAR = 3.0, 2.0  # deviations; the gap between them keeps the event from flickering


@dataclass
class Staleness:
    """The batch being filled, and how many batches in a row have been over the limit."""

    rows: int = 0
    size: float = 0.0
    explained: float = 0.0
    streak: int = 0

    def add(
        self, rows: Floats, scores: Floats, batch_rows: int, limit: float
    ) -> list[tuple[int, float]]:
        """For each batch that these rows complete: its last row, and its error over the limit."""
        ended, start = [], 0
        while start < len(rows):
            stop = min(len(rows), start + batch_rows - self.rows)
            self.count(rows[start:stop], scores[start:stop], stop - start)
            start = stop
            if self.rows == batch_rows:
                ended.append((stop - 1, self.end_batch() / limit))
        return ended

    def end_batch(self) -> float:
        """Return the share of the batch that the axes leave unexplained."""
        error = 1 - self.explained / self.size if self.size else 0.0
        self.rows, self.size, self.explained = 0, 0.0, 0.0
        return error

    def count(self, rows: Floats, scores: Floats, n_rows: int) -> None:
        self.size += float(np.vdot(rows, rows))
        self.explained += float(np.vdot(scores, scores))
        self.rows += n_rows


def stale_limit(sizes: Floats, explained: Floats, batch_rows: int, rate: float) -> float:
    """A limit for a batch's reconstruction error, from held-out rows' squared sizes and scores."""
    span = max(1, min(batch_rows, len(sizes) // 4))
    totals = np.cumsum(np.pad([sizes, sizes - explained], ((0, 0), (1, 0))), axis=1)
    size, residual = totals[:, span:] - totals[:, :-span]
    return max(upper_limit(residual.clip(0) / np.maximum(size, 1e-300), rate), 1e-6)


@dataclass(eq=False)
class Adaptation:
    """How far the centre has been moved, in training deviations, and its slope a step.

    `total` sums the step's rows so far, and `tainted` says that an alarm touched the step.
    """

    offset: Floats
    slope: Floats
    total: Floats
    rows: int = 0
    tainted: bool = False
    far: bool = False

    @staticmethod
    def fresh(width: int) -> "Adaptation":
        return Adaptation(*np.zeros((3, width)))

    def follow(self, rows: Floats, count: int, troubled: bool, memory: int, step: int) -> bool:
        """Take those of `count` offset rows that had readings. Return whether the centre moved.

        Brown's double exponential smoothing follows a steady drift without lag. A tainted step
        teaches nothing, and the centre coasts to a halt, so that a false alarm costs little ground.
        """
        self.total = self.total + rows.sum(axis=0)
        self.rows += count
        self.tainted |= troubled or len(rows) < count
        if self.rows < step:
            return False
        error = self.total / self.rows
        learn = not self.tainted
        weight = step / memory
        self.total, self.rows, self.tainted = np.zeros_like(error), 0, False
        if learn:
            self.slope = self.slope + weight**2 * error
            self.offset = self.offset + weight * (2 - weight) * error
        else:
            self.slope = self.slope * (1 - weight / 2)
        self.offset = self.offset + self.slope
        return True

    def check_distance(self, departure: float) -> None:
        """Update `far`, from the largest move of a column in deviations."""
        self.far = departure > (_NEAR if self.far else _FAR)
