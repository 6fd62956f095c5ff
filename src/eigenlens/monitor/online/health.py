"""Checks on each sensor alone: frozen, silent, or a constant that has moved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.online.events import Kind

_MIN_ROWS = 10
_MARGIN = 3  # times the longest run in training
_COARSE_MARGIN = 10
_NEVER = np.iinfo(np.int64).max
_ROUNDING = 1e-6  # a constant may pass through float32 on its way

KINDS: tuple[Kind, ...] = ("frozen", "silent", "moved")


@dataclass(frozen=True, eq=False)
class SensorProfile:
    """How each sensor behaved in training.

    It is frozen after `hold` equal readings and silent after `pause` gaps, both in a row. A sensor
    that normally holds still has moved when it leaves `low` to `high`, infinite for the others.
    """

    hold: np.ndarray
    pause: np.ndarray
    low: Floats
    high: Floats

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high`, with room for rounding."""
        return self.low - _ROUNDING * abs(self.low), self.high + _ROUNDING * abs(self.high)

    @cached_property
    def still(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.low))

    def in_range(self, rows: Floats) -> np.ndarray:
        """For the sensors that hold still: whether each reads within its range."""
        readings, (low, high) = rows[..., self.still], self.bounds
        return np.asarray((readings >= low[self.still]) & (readings <= high[self.still]))


@dataclass(eq=False)
class Health:
    """Each sensor's last reading, how often it has repeated since, and its gaps since.

    `troubled` is kinds by sensors, and `calm` says that no sensor is troubled or in a gap.
    """

    last: Floats
    repeats: np.ndarray
    gaps: np.ndarray
    troubled: np.ndarray
    calm: bool = True

    @staticmethod
    def fresh(n_sensors: int) -> "Health":
        counts = np.zeros(n_sensors, np.int64)
        troubled = np.zeros((len(KINDS), n_sensors), bool)
        return Health(np.full((1, n_sensors), np.nan), counts, counts, troubled)

    def check(self, rows: Floats, habits: SensorProfile) -> np.ndarray | None:
        """Flags, rows by kinds by sensors; None if no sensor is in trouble, or was before."""
        idle = np.isnan(rows)
        idle[:1] |= rows[:1] == self.last
        idle[1:] |= rows[1:] == rows[:-1]
        if len(still := habits.still):
            idle[:, still] = ~habits.in_range(rows)
        if self.calm and not (idle.any() or self.repeats.any()):
            self.last = rows[-1:].copy()
            return None
        was_troubled = self.troubled.any()
        unsettled = idle.any(axis=0) | (self.repeats + self.gaps > 0) | self.troubled.any(axis=0)
        flags = self._count(rows, habits, np.flatnonzero(unsettled))
        return flags if was_troubled or flags.any() else None

    def passes(self, row: Floats, habits: SensorProfile) -> bool:
        """Take one row of which there is nothing to report; otherwise change nothing."""
        if not self.calm or np.count_nonzero(np.isnan(row)):
            return False
        repeats = (self.repeats + 1) * (row == self.last[0])
        if np.count_nonzero(repeats + 1 >= habits.hold):
            return False
        if len(habits.still):
            if not habits.in_range(row).all():
                return False
            repeats[habits.still] = 0
        self.last, self.repeats = row[None].copy(), repeats
        return True

    def change_habits(self) -> None:
        """A hold that was normal in one operating mode is not counted against the next."""
        self.repeats = np.where(self.troubled[0], self.repeats, 0)
        self.gaps = np.where(self.troubled[1], self.gaps, 0)

    def _count(self, rows: Floats, habits: SensorProfile, sensors: np.ndarray) -> np.ndarray:
        held, repeats, gaps = _runs(
            rows[:, sensors], self.last[:, sensors], self.repeats[sensors], self.gaps[sensors]
        )
        flags = np.zeros((len(rows), *self.troubled.shape), bool)
        flags[:, 1, sensors] = silent = gaps >= habits.pause[sensors]
        flags[:, 0, sensors] = (repeats + 1 >= habits.hold[sensors]) & ~silent
        low, high = habits.bounds
        flags[:, 2, sensors] = (held < low[sensors]) | (held > high[sensors])
        self.last = rows[-1:].copy()
        self.repeats, self.gaps = np.zeros((2, rows.shape[1]), np.int64)
        self.last[0, sensors], self.gaps[sensors] = held[-1], gaps[-1]
        self.repeats[sensors] = repeats[-1]
        self.repeats[habits.still] = 0
        self.troubled = flags[-1].copy()
        self.calm = not (self.gaps.any() or self.troubled.any())
        return flags


def learn_sensor_profile(rows: Floats, still: np.ndarray) -> SensorProfile:
    """`still` marks the sensors that are watched for moving and not for freezing."""
    hold, pause = np.full((2, rows.shape[1]), _NEVER)
    zero = np.zeros(1, np.int64)
    for j in np.flatnonzero(~np.isnan(rows).all(axis=0)):
        _, repeats, gaps = _runs(rows[:, [j]], np.full((1, 1), np.nan), zero, zero)
        if not still[j]:
            margin = _COARSE_MARGIN if _is_coarse(rows[:, j]) else _MARGIN
            hold[j] = max(_MIN_ROWS, margin * (repeats.max() + 1))
        pause[j] = max(_MIN_ROWS, _MARGIN * gaps.max())
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return SensorProfile(hold, pause, np.where(still, low, -np.inf), np.where(still, high, np.inf))


def usual_share(rows: Floats) -> Floats:
    """The share of each column's readings that equal its median; NaN for an empty column."""
    shares = np.full(rows.shape[1], np.nan)
    for j, column in enumerate(rows.T):
        if len(values := column[~np.isnan(column)]):
            middle = np.partition(values, len(values) // 2)[len(values) // 2]
            shares[j] = np.mean(np.abs(values - middle) <= 1e-15 * abs(middle))
    return shares


def resolution(values: Floats) -> float:
    """The least difference between two readings; zero if there are no two."""
    steps = np.diff(np.unique(values))
    return float(np.fmin.reduce(steps)) if len(steps) else 0.0


def _is_coarse(column: Floats) -> bool:
    """Whether it moves by only a few of its last digit, and so may rest on one value when calm."""
    values = column[~np.isnan(column)]
    moves = np.abs(np.diff(values))
    return bool(np.median(moves[moves > 0]) < 4.5 * resolution(values))


def _runs(
    rows: Floats, last: Floats, repeats: np.ndarray, gaps: np.ndarray
) -> tuple[Floats, np.ndarray, np.ndarray]:
    """For each cell: the latest reading, the times it has repeated, and the gaps since."""
    present, held = ~np.isnan(rows), np.concatenate((last, rows))
    position = np.arange(1, len(rows) + 1)[:, None]
    readings, pauses = position, np.zeros(rows.shape, np.int64)
    if not present.all():
        latest = np.maximum.accumulate(position * present)
        held[1:] = held[latest, np.arange(rows.shape[1])]
        readings, pauses = np.cumsum(present, axis=0), position - np.where(latest, latest, -gaps)
    changed = present & (held[1:] != held[:-1])
    at_change = np.maximum.accumulate(np.where(changed, readings, -repeats))
    return held[1:], readings - at_change, pauses
