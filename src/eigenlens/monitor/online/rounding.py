"""Rounding is noise: allow for readings that have fewer decimals than the training rows had."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.profile import decimal_steps

_TELLING_CHANGES = 4  # so many readings all end in 0 by a chance of 1 in 10,000


@dataclass(eq=False)
class Rounding:
    """Each sensor's finest decimal step so far, its last reading, and how often that has changed.

    A sensor that has hardly changed may rest on a round value, so it is taken to be rounded as the
    finest of all sensors is.
    """

    finest: Floats
    last: Floats
    changes: np.ndarray

    @staticmethod
    def fresh(n_sensors: int) -> "Rounding":
        return Rounding(np.ones(n_sensors), np.full(n_sensors, np.nan), np.zeros(n_sensors, int))

    def stretches(self, rows: Floats, trained: Floats) -> Iterator[tuple[slice, Floats | None]]:
        """Split the rows where the sensors' steps change.

        A step no coarser than `trained` is given as 0,
        and the steps are None if all are.
        """
        if not len(coarse := np.flatnonzero(self.finest > trained)):
            yield slice(0, len(rows)), None
            return
        cells, least = np.vstack([self.last[coarse], rows[:, coarse]]), trained[coarse]
        own = np.minimum.accumulate(decimal_steps(cells[1:])).clip(least, self.finest[coarse])
        changed = (cells[1:] > cells[:-1]) | (cells[1:] < cells[:-1])
        changes = np.cumsum(changed, axis=0) + self.changes[coarse]
        shared = np.minimum(own.min(axis=1), np.delete(trained, coarse).min(initial=1.0))
        steps = np.where(changes >= _TELLING_CHANGES, own, shared[:, None])
        steps[steps <= least] = 0
        self.finest, self.last, self.changes = map(np.copy, (self.finest, rows[-1], self.changes))
        self.finest[coarse] = own[-1]
        self.changes[coarse] = np.where(own[-1] > least, changes[-1], _TELLING_CHANGES)
        turns = np.flatnonzero((steps[1:] != steps[:-1]).any(axis=1)) + 1
        for start, stop in pairwise([0, *turns.tolist(), len(rows)]):
            by_sensor = np.zeros(len(trained))
            by_sensor[coarse] = steps[start]
            yield slice(start, stop), by_sensor if by_sensor.any() else None
