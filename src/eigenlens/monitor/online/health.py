"""Checks on each sensor alone: frozen, silent, or a constant that has moved."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import true_runs
from eigenlens.monitor.model.profile import SensorProfile
from eigenlens.monitor.online.events import Kind

KINDS: tuple[Kind, ...] = ("frozen", "silent", "moved")
FROZEN, SILENT, MOVED = range(len(KINDS))
_REST_MARGIN = 10  # times the longest rest that a sensor has come back from
_REST_MEMORY = 300  # rows


class Troubles(NamedTuple):
    """`flags` is rows by kinds by sensors. The others are rows by sensors.

    `ages` counts the rows since a reading changed and `missing` those since there was one. A
    `stale` cell repeats a reading for longer than training ever did, and so tells nothing new.
    """

    flags: np.ndarray
    ages: np.ndarray
    missing: np.ndarray
    stale: np.ndarray


@dataclass(eq=False)
class SensorHealth:
    """Each sensor's last reading, and how often it has repeated, been missing and aged since.

    `troubled` is kinds by sensors, and `calm` says that no sensor is troubled or missing. `rests`
    is kept for a sensor that has been frozen: the row, the run then, and the run that it may make.
    """

    last: Floats
    repeats: np.ndarray
    missing: np.ndarray
    ages: np.ndarray
    troubled: np.ndarray
    calm: bool = True
    rests: dict[int, tuple[int, int, int]] = field(default_factory=dict)

    @staticmethod
    def fresh(n_sensors: int) -> "SensorHealth":
        counts = np.zeros(n_sensors, np.int64)
        troubled = np.zeros((len(KINDS), n_sensors), bool)
        return SensorHealth(np.full((1, n_sensors), np.nan), counts, counts, counts, troubled)

    def check(
        self, rows: Floats, profile: SensorProfile, first: int = 0, held: np.ndarray | None = None
    ) -> Troubles | None:
        """Check the stream's rows from `first`. None means that all is well, and was before.

        A `held` cell is an earlier reading carried forward, and does not count as a repeat.
        """
        idle = np.isnan(rows)
        if len(rows) > 2 and idle.any():  # a lone gap between two changes counts towards nothing
            idle[1:-1] &= ~((rows[:-2] < rows[2:]) | (rows[:-2] > rows[2:]))
        idle[:1] |= rows[:1] == self.last
        idle[1:] |= rows[1:] == rows[:-1]
        if len(still := profile.still):
            idle[:, still] = ~profile.in_range(rows)
        if self.calm and not (idle.any() or self.repeats.any()):
            self.last, self.ages = rows[-1:].copy(), self.repeats
            return None
        unsettled = idle.any(axis=0) | (self.ages + self.missing > 0) | self.troubled.any(axis=0)
        return self._count(rows, profile, np.flatnonzero(unsettled), first, held)

    def passes(self, row: Floats, profile: SensorProfile) -> bool:
        """Take one row of which there is nothing to report; otherwise change nothing."""
        if not self.calm or np.count_nonzero(np.isnan(row)):
            return False
        same = row == self.last[0]
        if len(profile.still):
            if not profile.in_range(row).all():
                return False
            same[profile.still] = False
        repeats = ages = (self.repeats + 1) * same
        if np.count_nonzero(same):
            if np.count_nonzero(repeats >= profile.longest_runs):
                return False
            ages = (self.ages + 1) * same
        self.last, self.repeats, self.ages = row[None].copy(), repeats, ages
        return True

    def change_mode(self) -> None:
        """A run that was normal in one operating mode is not counted against the next."""
        self.repeats = np.where(self.troubled[FROZEN], self.repeats, 0)
        self.missing = np.where(self.troubled[SILENT], self.missing, 0)

    def _count(
        self,
        rows: Floats,
        profile: SensorProfile,
        sensors: np.ndarray,
        first: int,
        held: np.ndarray | None,
    ) -> Troubles:
        latest, repeats, ages, missing = self._runs(rows, sensors, held)
        flags = np.zeros((len(rows), *self.troubled.shape), bool)
        flags[:, SILENT, sensors] = silent = missing >= profile.silent_rows[sensors]
        frozen = (repeats + 1 >= profile.frozen_rows[sensors]) & ~silent
        for i in np.flatnonzero(frozen.any(axis=0)).tolist():
            self._excuse_rests(int(sensors[i]), frozen[:, i], repeats[:, i] + 1, first)
        flags[:, FROZEN, sensors] = frozen
        low, high = profile.bounds
        flags[:, MOVED, sensors] = (latest < low[sensors]) | (latest > high[sensors])
        counts, stale = np.zeros((2, *rows.shape), np.int64), np.zeros(rows.shape, bool)
        counts[:, :, sensors] = ages, missing
        least, most = profile.extremes[:, sensors]
        usual = (latest >= least) & (latest <= most)
        stale[:, sensors] = (repeats >= profile.longest_runs[sensors]) & usual
        self.last, self.repeats = rows[-1:].copy(), np.zeros(rows.shape[1], np.int64)
        self.last[0, sensors], self.repeats[sensors] = latest[-1], repeats[-1]
        self.ages, self.missing = counts[:, -1].copy()
        self.repeats[profile.still] = self.ages[profile.still] = 0
        self.troubled = flags[-1].copy()
        self.calm = not (self.missing.any() or self.troubled.any())
        return Troubles(flags, counts[0], counts[1], stale)

    def _excuse_rests(self, sensor: int, frozen: np.ndarray, runs: np.ndarray, first: int) -> None:
        """A sensor that keeps coming back is holding values, as a compressed historian tag does."""
        for start, stop in true_runs(frozen).tolist():
            row, run, allowed = self.rests.get(sensor, (first + start, 0, 0))
            if first + start - row > _REST_MEMORY:
                allowed = 0
            elif first + start - row > 1:
                allowed = max(allowed, _REST_MARGIN * run)
            frozen[start:stop] = runs[start:stop] >= allowed
            self.rests[sensor] = first + stop - 1, int(runs[stop - 1]), allowed

    def _runs(
        self, rows: Floats, sensors: np.ndarray, held: np.ndarray | None
    ) -> tuple[Floats, np.ndarray, np.ndarray, np.ndarray]:
        """For each cell of these sensors: the latest reading, its repeats, age and rows missing."""
        latest = np.concatenate((self.last, rows))[:, sensors]
        present, position = ~np.isnan(latest[1:]), np.arange(1, len(rows) + 1)[:, None]
        readings, missing = position, np.zeros(present.shape, np.int64)
        if not present.all():
            last_read = np.maximum.accumulate(position * present)
            latest[1:] = latest[last_read, np.arange(len(sensors))]
            missing = position - np.where(last_read, last_read, -self.missing[sensors])
        if held is not None or not present.all():
            readings = np.cumsum(present if held is None else present & ~held[:, sensors], axis=0)
        changed = present & (latest[1:] != latest[:-1])
        repeats, ages = (
            count - np.maximum.accumulate(np.where(changed, count, -before[sensors]))
            for count, before in ((readings, self.repeats), (position, self.ages))
        )
        return latest[1:], repeats, ages, missing
