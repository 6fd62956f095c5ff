"""How each sensor behaved alone in training: its runs, outages, range and rounding."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import true_runs

_MIN_ROWS = 10
_MARGIN = 3  # times the longest run in training
_COARSE_MARGIN = 10
_COARSE_STEPS = 4.5  # a sensor that moves by fewer steps than this may rest on one value
_NEVER = np.iinfo(np.int64).max
_MAX_RESTING = 1 / 3  # of the sensors; where more rest, the historian holds values
_MIN_RISES, _MAX_RESETS = 50, 2
_SAMPLE_ROWS = 500
_MAX_DECIMALS = 7
_FINE = 1e-3  # of a sensor's typical change; a finer step is as good as none
_SINGLE_PRECISION = 2e-7
ROUNDING_TOLERANCE = 1e-6  # a constant may pass through float32 on its way


@dataclass(frozen=True, eq=False)
class SensorProfile:
    """How each sensor behaved in training.

    It is frozen after `frozen_rows` equal readings in a row, and silent after `silent_rows` missing
    ones. A sensor that normally holds still has moved when it leaves `low` to `high`, which are
    infinite for the others. `longest_runs` counts its most equal readings in a row, and a `lively`
    one never rested. `extremes` holds the least and greatest readings, `steps` the decimal steps
    that they were rounded to, and `moves` the typical changes.
    """

    frozen_rows: np.ndarray
    silent_rows: np.ndarray
    low: Floats
    high: Floats
    longest_runs: np.ndarray
    lively: np.ndarray
    extremes: Floats
    steps: Floats
    moves: Floats
    tolerance: float = ROUNDING_TOLERANCE

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high`, with room for single precision."""
        low, high = self.low, self.high
        return low - self.tolerance * abs(low), high + self.tolerance * abs(high)

    @cached_property
    def still(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.low))

    def in_range(self, rows: Floats) -> np.ndarray:
        """For the sensors that hold still: whether each reads within its range."""
        readings, (low, high) = rows[..., self.still], self.bounds
        return np.asarray((readings >= low[self.still]) & (readings <= high[self.still]))

    def rounded_to(self, steps: Floats) -> "SensorProfile":
        """The profile of the same sensors, with their readings rounded to these steps."""
        coarse = self.moves < _COARSE_STEPS * steps
        return replace(
            self,
            frozen_rows=np.where(coarse, _NEVER, self.frozen_rows),
            longest_runs=np.where(coarse, _NEVER, self.longest_runs),
            low=self.low - steps / 2,
            high=self.high + steps / 2,
        )


def learn_sensor_profile(rows: Floats, still: np.ndarray) -> SensorProfile:
    """`still` marks the sensors that are watched for moving and not for freezing."""
    frozen_rows, silent_rows, longest_runs = np.full((3, rows.shape[1]), _NEVER)
    moves = np.zeros(rows.shape[1])
    for j, column in enumerate(rows.T):
        missing = np.isnan(column)
        if not len(values := column[~missing]):
            continue
        silent_rows[j] = max(_MIN_ROWS, _MARGIN * _longest_run(missing))
        if not still[j]:
            changes = np.abs(np.diff(values))
            longest_runs[j] = _longest_run(changes == 0) + 1
            moves[j] = np.median(changes[changes > 0])
            coarse = moves[j] < _COARSE_STEPS * resolution(values)
            margin = _COARSE_MARGIN if coarse else _MARGIN
            frozen_rows[j] = max(_MIN_ROWS, margin * longest_runs[j])
    least, most = extremes = np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])
    low, high = np.where(still, least, -np.inf), np.where(still, most, np.inf)
    steps = decimal_steps(rows[:: max(1, len(rows) // _SAMPLE_ROWS)]).min(axis=0)
    steps = np.maximum(steps, _FINE * moves)
    rested = (longest_runs >= _MIN_ROWS)[moves > 0]
    lively = (longest_runs < _MIN_ROWS) & (rested.sum() <= _MAX_RESTING * len(rested))
    return SensorProfile(
        frozen_rows, silent_rows, low, high, longest_runs, lively, extremes, steps, moves
    )


def usual_share(rows: Floats) -> Floats:
    """The share of each column's readings that equal its median; NaN for an empty column."""
    shares = np.full(rows.shape[1], np.nan)
    for j, column in enumerate(rows.T):
        if len(values := column[~np.isnan(column)]):
            middle = np.partition(values, len(values) // 2)[len(values) // 2]
            shares[j] = np.mean(np.abs(values - middle) <= 1e-15 * abs(middle))
    return shares


def find_counters(rows: Floats, breaks: np.ndarray) -> np.ndarray:
    """The columns that only count upwards, as a totaliser or an hour meter does.

    No level of theirs comes twice. One may be reset once or twice, or fall at the `breaks`.
    """
    stretches = np.searchsorted(breaks, np.arange(len(rows)), "right")
    counting = np.zeros(rows.shape[1], bool)
    for j, column in enumerate(rows.T):
        read = ~np.isnan(column)
        values, unbroken = column[read], np.diff(stretches[read]) == 0
        rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
        counting[j] = rises[unbroken].sum() >= _MIN_RISES and falls[unbroken].sum() <= _MAX_RESETS
    return counting


def resolution(values: Floats) -> float:
    """The least difference between two readings; zero if there are no two."""
    steps = np.diff(np.unique(values))
    return float(np.fmin.reduce(steps)) if len(steps) else 0.0


def decimal_steps(values: Floats) -> Floats:
    """The coarsest of 1, 0.1, 0.01 and so on that divides each value: 0 if none, 1 if missing.

    >>> decimal_steps(np.array([20.0, 2.5, 2.98, 1e-9])).tolist()
    [1.0, 0.1, 0.01, 0.0]
    """
    flat = np.nan_to_num(values).ravel()
    steps, unknown = np.zeros(flat.shape), np.arange(flat.size)
    for decimals in range(_MAX_DECIMALS + 1):
        whole = are_multiples(flat[unknown], 10.0**-decimals)
        steps[unknown[whole]] = 10.0**-decimals
        if not len(unknown := unknown[~whole]):
            break
    return steps.reshape(values.shape)


def are_multiples(values: Floats, step: Floats | float) -> np.ndarray:
    """Whether each value is missing, or a multiple of the step to single precision."""
    scaled = values * (1 / step)
    return np.asarray(~(np.abs(scaled - np.rint(scaled)) > _SINGLE_PRECISION * np.abs(scaled)))


def _longest_run(flags: np.ndarray) -> int:
    return int(np.diff(true_runs(flags)).max(initial=0))
