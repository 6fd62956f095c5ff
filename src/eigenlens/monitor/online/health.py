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
ROUNDING_TOLERANCE = 1e-6  # a constant may pass through float32 on its way

KINDS: tuple[Kind, ...] = ("frozen", "silent", "moved")
FROZEN, SILENT, MOVED = range(len(KINDS))


@dataclass(frozen=True, eq=False)
class SensorProfile:
    """How each sensor behaved in training.

    It is frozen after `frozen_rows` equal readings in a row, and silent after `silent_rows` missing
    ones. A sensor that normally holds still has moved when it leaves `low` to `high`, which are
    infinite for the others.
    """

    frozen_rows: np.ndarray
    silent_rows: np.ndarray
    low: Floats
    high: Floats
    tolerance: float = ROUNDING_TOLERANCE

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high`, with room for rounding."""
        return self.low - self.tolerance * abs(self.low), self.high + self.tolerance * abs(
            self.high
        )

    @cached_property
    def still(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.low))

    def in_range(self, rows: Floats) -> np.ndarray:
        """For the sensors that hold still: whether each reads within its range."""
        readings, (low, high) = rows[..., self.still], self.bounds
        return np.asarray((readings >= low[self.still]) & (readings <= high[self.still]))


@dataclass(eq=False)
class SensorHealth:
    """Each sensor's last reading, how often it has repeated since, and its missing values since.

    `troubled` is kinds by sensors, and `calm` says that no sensor is troubled or missing.
    """

    last: Floats
    repeats: np.ndarray
    missing: np.ndarray
    troubled: np.ndarray
    calm: bool = True

    @staticmethod
    def fresh(n_sensors: int) -> "SensorHealth":
        counts = np.zeros(n_sensors, np.int64)
        troubled = np.zeros((len(KINDS), n_sensors), bool)
        return SensorHealth(np.full((1, n_sensors), np.nan), counts, counts, troubled)

    def check(
        self, rows: Floats, profile: SensorProfile, held: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Flags, rows by kinds by sensors; None if no sensor is in trouble, or was before.

        A `held` cell is an earlier reading carried forward, and does not count as a repeat.
        """
        idle = np.isnan(rows)
        idle[:1] |= rows[:1] == self.last
        idle[1:] |= rows[1:] == rows[:-1]
        if len(still := profile.still):
            idle[:, still] = ~profile.in_range(rows)
        if self.calm and not (idle.any() or self.repeats.any()):
            self.last = rows[-1:].copy()
            return None
        was_troubled = self.troubled.any()
        unsettled = idle.any(axis=0) | (self.repeats + self.missing > 0) | self.troubled.any(axis=0)
        flags = self._count(rows, profile, np.flatnonzero(unsettled), held)
        return flags if was_troubled or flags.any() else None

    def passes(self, row: Floats, profile: SensorProfile) -> bool:
        """Take one row of which there is nothing to report; otherwise change nothing."""
        if not self.calm or np.count_nonzero(np.isnan(row)):
            return False
        repeats = (self.repeats + 1) * (row == self.last[0])
        if np.count_nonzero(repeats + 1 >= profile.frozen_rows):
            return False
        if len(profile.still):
            if not profile.in_range(row).all():
                return False
            repeats[profile.still] = 0
        self.last, self.repeats = row[None].copy(), repeats
        return True

    def change_mode(self) -> None:
        """A run that was normal in one operating mode is not counted against the next."""
        self.repeats = np.where(self.troubled[FROZEN], self.repeats, 0)
        self.missing = np.where(self.troubled[SILENT], self.missing, 0)

    def _count(
        self, rows: Floats, profile: SensorProfile, sensors: np.ndarray, held: np.ndarray | None
    ) -> np.ndarray:
        latest_readings, repeats, missing = _runs(
            rows[:, sensors],
            self.last[:, sensors],
            self.repeats[sensors],
            self.missing[sensors],
            None if held is None else held[:, sensors],
        )
        flags = np.zeros((len(rows), *self.troubled.shape), bool)
        flags[:, SILENT, sensors] = silent = missing >= profile.silent_rows[sensors]
        flags[:, FROZEN, sensors] = (repeats + 1 >= profile.frozen_rows[sensors]) & ~silent
        low, high = profile.bounds
        flags[:, MOVED, sensors] = (latest_readings < low[sensors]) | (
            latest_readings > high[sensors]
        )
        self.last = rows[-1:].copy()
        self.repeats, self.missing = np.zeros((2, rows.shape[1]), np.int64)
        self.last[0, sensors], self.missing[sensors] = latest_readings[-1], missing[-1]
        self.repeats[sensors] = repeats[-1]
        self.repeats[profile.still] = 0
        self.troubled = flags[-1].copy()
        self.calm = not (self.missing.any() or self.troubled.any())
        return flags


def learn_sensor_profile(rows: Floats, still: np.ndarray) -> SensorProfile:
    """`still` marks the sensors that are watched for moving and not for freezing."""
    frozen_rows, silent_rows = np.full((2, rows.shape[1]), _NEVER)
    zero = np.zeros(1, np.int64)
    for j in np.flatnonzero(~np.isnan(rows).all(axis=0)):
        _, repeats, missing = _runs(rows[:, [j]], np.full((1, 1), np.nan), zero, zero)
        if not still[j]:
            margin = _COARSE_MARGIN if _is_coarse(rows[:, j]) else _MARGIN
            frozen_rows[j] = max(_MIN_ROWS, margin * (repeats.max() + 1))
        silent_rows[j] = max(_MIN_ROWS, _MARGIN * missing.max())
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return SensorProfile(
        frozen_rows, silent_rows, np.where(still, low, -np.inf), np.where(still, high, np.inf)
    )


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
    rows: Floats,
    last: Floats,
    repeats: np.ndarray,
    missing: np.ndarray,
    held: np.ndarray | None = None,
) -> tuple[Floats, np.ndarray, np.ndarray]:
    """For each cell: the latest reading, how often it has repeated, and those missing since."""
    present, latest_readings = ~np.isnan(rows), np.concatenate((last, rows))
    position = np.arange(1, len(rows) + 1)[:, None]
    readings, missing_runs = position, np.zeros(rows.shape, np.int64)
    if not present.all():
        latest = np.maximum.accumulate(position * present)
        latest_readings[1:] = latest_readings[latest, np.arange(rows.shape[1])]
        readings, missing_runs = (
            np.cumsum(present, axis=0),
            position - np.where(latest, latest, -missing),
        )
    changed = present & (latest_readings[1:] != latest_readings[:-1])
    if held is not None:
        readings = np.cumsum(present & ~held, axis=0)
    at_change = np.maximum.accumulate(np.where(changed, readings, -repeats))
    return latest_readings[1:], readings - at_change, missing_runs
