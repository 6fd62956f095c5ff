"""Rounding is noise: allow for readings that have fewer decimals than the training rows had."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.profile import are_multiples, decimal_steps

_TELLING_CHANGES = 4  # so many readings all end in 0 by a chance of 1 in 10,000
_SAMPLE_EVERY, _SAMPLE_ROWS = 5, 10
_FIRST_ROWS = 16  # show the steps of most sensors, which spares searching a whole block


@dataclass(eq=False)
class Rounding:
    """Each sensor's finest decimal step so far, its last reading, and how often that has changed.

    A sensor that has hardly changed may rest on a round value, so it is taken to be rounded as the
    finest of all sensors is. Rounding can also begin later, so some of the `rows` are kept as a
    `sample`, and a sensor whose sample has lost a decimal is learned afresh.
    """

    finest: Floats
    last: Floats
    changes: np.ndarray
    rows: int = 0
    sample: Floats | None = None

    @staticmethod
    def fresh(n_sensors: int) -> "Rounding":
        return Rounding(np.ones(n_sensors), np.full(n_sensors, np.nan), np.zeros(n_sensors, int))

    def stretches(self, rows: Floats, trained: Floats) -> Iterator[tuple[slice, Floats | None]]:
        """Split the rows where the sensors' steps change.

        A step no coarser than `trained` is given as 0, and the steps are None if all are.
        """
        start = _FIRST_ROWS if not self.rows and len(rows) > _FIRST_ROWS else 0
        if start:
            yield from self._stretches(rows[:start], trained, 0)
        for stop, sensors in self._coarser_samples(rows, trained):
            yield from self._stretches(rows[start:stop], trained, start)
            self._forget(sensors, trained)
            start = stop
        if start < len(rows):
            yield from self._stretches(rows[start:], trained, start)

    def take(self, row: Floats, trained: Floats) -> None:
        """`stretches` for one row, while no sensor is coarser than in training."""
        if (self.rows + 1) % _SAMPLE_EVERY:
            self.rows += 1
            return
        for _, sensors in self._coarser_samples(row[None], trained):
            self._forget(sensors, trained)

    def _coarser_samples(self, rows: Floats, trained: Floats) -> list[tuple[int, np.ndarray]]:
        """After how many of the rows a sample is complete in which some sensors lack a decimal."""
        first = -(self.rows + 1) % _SAMPLE_EVERY
        kept = rows[:0] if self.sample is None else self.sample
        cells = np.concatenate((kept, rows[first::_SAMPLE_EVERY]))
        whole = len(cells) - len(cells) % _SAMPLE_ROWS
        self.sample, self.rows = cells[whole:], self.rows + len(rows)
        if not whole:
            return []
        step = 10 ** np.ceil(np.log10(trained.clip(1e-300)) + 1 - 1e-9)
        coarser = _on_grid(cells[:whole].reshape(-1, _SAMPLE_ROWS, len(step)), step)
        if coarser.any():  # a sensor that is known to be rounded, and stays so, needs no split
            coarser &= ~((self.finest > trained) & are_multiples(rows, step).all(axis=0))
        ends = np.arange(_SAMPLE_ROWS - 1, whole, _SAMPLE_ROWS) - len(kept)
        stops = (first + ends * _SAMPLE_EVERY + 1).tolist()
        return [(stops[i], coarser[i]) for i in np.flatnonzero(coarser.any(axis=1))]

    def _forget(self, sensors: np.ndarray, trained: Floats) -> None:
        sensors = sensors & (self.finest <= trained)
        self.finest = np.where(sensors, 1.0, self.finest)
        self.last = np.where(sensors, np.nan, self.last)
        self.changes = np.where(sensors, 0, self.changes)

    def _stretches(
        self, rows: Floats, trained: Floats, first: int
    ) -> Iterator[tuple[slice, Floats | None]]:
        if not len(coarse := np.flatnonzero(self.finest > trained)):
            yield slice(first, first + len(rows)), None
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
            yield slice(first + start, first + stop), by_sensor if by_sensor.any() else None


def _on_grid(samples: Floats, step: Floats) -> np.ndarray:
    """Samples by sensors: whether it reads whole steps, where too many do so for chance."""
    decimal = (step > 1e-8) & (step <= 1)  # those that `decimal_steps` tells
    step = np.where(decimal, step, 1)
    on_grid = are_multiples(samples[:, 0], step) & decimal
    places = on_grid.nonzero()
    on_grid[places] = are_multiples(samples[places[0], :, places[1]].T, step[places[1]]).all(axis=0)
    if not on_grid.any():
        return np.asarray(on_grid)
    # A meter that flips between two round readings shows no more than one change does.
    gaps = np.diff(np.sort(samples, axis=1), axis=1) > 0
    telling = np.count_nonzero(gaps & on_grid[:, None], axis=(1, 2)) >= _TELLING_CHANGES
    return np.asarray(on_grid & telling[:, None])
