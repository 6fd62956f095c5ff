"""From raw rows to the rows that a model sees. Any chunking of the input gives the same output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.messages import tr
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.preprocess.signals.median import MAX_MEDIAN_ROWS, rolling_median
from eigenlens.preprocess.signals.reduction import Reduction
from eigenlens.preprocess.signals.windows import Windows


@dataclass(frozen=True, eq=False)
class Carry:
    """What the steps remember between batches.

    `recent` holds the raw rows that the median still needs and `pending` the rows of the open
    window. `skip` counts the rows to pass over before the next window opens.
    """

    recent: Floats | None = None
    pending: Floats | None = None
    skip: int = 0


@dataclass(frozen=True, eq=False)
class Prepared:
    """The output rows, for each the position in the batch of its last raw row, and the carry."""

    values: Floats
    ends: np.ndarray
    carry: Carry


@dataclass(frozen=True)
class Steps:
    """A rolling median over `smooth` rows (1 leaves them alone), then any window features.

    A `reduction` turns each sensor's features into one or two.

    >>> steps = Steps(windows=Windows(2, 2, ("mean",)))
    >>> first = steps.apply(np.array([[1.0], [3.0], [5.0]]))
    >>> first.values, steps.apply(np.array([[9.0]]), first.carry).values
    (array([[2.]]), array([[7.]]))
    """

    smooth: int = 1
    windows: Windows | None = None
    reduction: Reduction | None = None

    def __post_init__(self) -> None:
        check_count(tr("the rolling median's length"), self.smooth, 1, MAX_MEDIAN_ROWS)

    def apply(self, rows: Rows, carry: Carry | None = None) -> Prepared:
        """Take the next rows. Leave `carry` out at the start, and after a break in time."""
        carry, recent = carry or Carry(), None
        if self.smooth > 1:
            reach = self.smooth - 1
            recent = _joined(carry.recent, rows[-reach:])[-reach:].copy()
            rows = rolling_median(rows, self.smooth, carry.recent)
        if self.windows is None:
            return Prepared(rows, np.arange(len(rows)), Carry(recent))
        held = _joined(carry.pending, rows)
        values = self.windows.measure(held[carry.skip :])
        starts = carry.skip + self.windows.step * np.arange(len(values) + 1)
        ends = starts[:-1] + self.windows.length - 1 - (len(held) - len(rows))
        following = Carry(recent, held[starts[-1] :].copy(), max(0, int(starts[-1]) - len(held)))
        return Prepared(self.reduction.apply(values) if self.reduction else values, ends, following)

    @property
    def labels(self) -> tuple[str, ...]:
        """What each sensor's columns are called: one empty name without windows."""
        return ("",) if self.windows is None else tuple((self.reduction or self.windows).labels)

    def names(self, sensors: Sequence[str]) -> list[str]:
        """The output columns' names, such as `TT101__rms`."""
        if self.windows is None:
            return list(sensors)
        return [f"{sensor}__{label}" for sensor in sensors for label in self.labels]

    def sensors(self, n_sensors: int) -> np.ndarray:
        """For each output column, the position of the sensor that it comes from."""
        return np.arange(n_sensors).repeat(len(self.labels))


def _joined(earlier: Floats | None, rows: Rows) -> Rows:
    return rows if earlier is None or not len(earlier) else np.concatenate([earlier, rows])
