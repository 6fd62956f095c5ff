"""Each sensor's usual value and spread at each time of day (periodic standardisation).

What is left after both are taken out is forecast like any series. Scaling it back by the spread
keeps a solar plant at zero through the night, which adding a daily profile alone would not.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats

_MIN_DAYS = 4
_MIN_SHARE = 0.2  # of a sensor's variation within days, which the time of day must explain
_MIN_SPREAD = 0.1  # of the sensor's usual spread; dividing by less would magnify noise at dawn


@dataclass(frozen=True, eq=False)
class DayClock:
    """Each row's step of the day, from 0, of the `period` steps that a day has."""

    phases: np.ndarray
    period: int

    def __getitem__(self, rows: slice) -> "DayClock":
        return DayClock(self.phases[rows], self.period)


@dataclass(frozen=True, eq=False)
class DailyCycle:
    """`means` and `spreads` are (steps of a day, sensors), and flat for a sensor with no cycle."""

    means: Floats
    spreads: Floats

    def anomalies(self, rows: Floats, clock: DayClock) -> Floats:
        """How far each reading is from the usual for its time of day, in about its own units."""
        usual = self.spreads.mean(axis=0)
        spreads = np.maximum(self.spreads, _MIN_SPREAD * usual)[clock.phases]
        gain = np.divide(usual, spreads, np.ones(rows.shape), where=spreads > 0)
        return np.asarray((rows - self.means[clock.phases]) * gain)

    def restored(self, anomalies: Floats, phases: np.ndarray) -> Floats:
        """Undo `anomalies` for the rows, (origins, horizon, sensors), that follow these phases."""
        later = (phases[:, None] + np.arange(1, anomalies.shape[1] + 1)) % len(self.means)
        usual = self.spreads.mean(axis=0)
        gain = self.spreads / np.where(usual > 0, usual, 1.0)
        return np.asarray(self.means[later] + anomalies * gain[later])


def learn_cycle(rows: Floats, clock: DayClock | None) -> DailyCycle | None:
    """The cycle, if there are some days of rows and any sensor follows the time of day."""
    if clock is None or len(rows) < _MIN_DAYS * clock.period:
        return None
    within_days = rows - _running_mean(rows, clock.period)
    _, by_phase, counts = _by_phase(within_days, clock)
    _, overall, _ = _by_phase(within_days, DayClock(np.zeros(len(rows), int), 1))
    left = np.sum(by_phase * counts, axis=0) / np.maximum(counts.sum(axis=0), 1)
    cyclic = (left < (1 - _MIN_SHARE) * overall[0]) & (np.median(counts, axis=0) >= _MIN_DAYS - 1)
    if not cyclic.any():
        return None
    means, variances, counts = _by_phase(rows, clock)
    steps = np.arange(clock.period)
    for j in np.flatnonzero(cyclic):  # a time of day without readings takes after its neighbours
        seen = counts[:, j] > 1
        for profile in (means, variances):
            profile[:, j] = np.interp(steps, steps[seen], profile[seen, j], period=clock.period)
    return DailyCycle(np.where(cyclic, means, 0.0), np.where(cyclic, np.sqrt(variances), 1.0))


def _running_mean(rows: Floats, width: int) -> Floats:
    """The mean of the readings in the window around each row."""
    present = ~np.isnan(rows)
    sums = np.cumulative_sum(np.where(present, rows, 0.0), axis=0, include_initial=True)
    counts = np.cumulative_sum(present, axis=0, dtype=int, include_initial=True)
    first = np.clip(np.arange(len(rows)) - width // 2, 0, len(rows) - width)
    last = first + width
    return np.asarray((sums[last] - sums[first]) / np.maximum(counts[last] - counts[first], 1))


def _by_phase(rows: Floats, clock: DayClock) -> tuple[Floats, Floats, Floats]:
    """The readings' mean, variance and number at each step of the day."""

    def totals(cells: np.ndarray) -> Floats:
        columns = np.nan_to_num(cells).T
        return np.column_stack([np.bincount(clock.phases, c, clock.period) for c in columns])

    counts = totals(~np.isnan(rows))
    means = totals(rows) / np.maximum(counts, 1)
    return means, totals((rows - means[clock.phases]) ** 2) / np.maximum(counts - 1, 1), counts
