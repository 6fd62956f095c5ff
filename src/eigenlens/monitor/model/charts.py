"""The default method's three control charts, and their control limits from held-out rows.

"sudden" is a Shewhart chart of the innovations' T², "sustained" an EWMA of that, and "single
sensor" the largest squared EWMA of one column's innovation.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist
from typing import ClassVar, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.autoregression import Innovations, VectorAutoregression
from eigenlens.monitor.training.folds import N_FOLDS

SUSTAINED_WEIGHT = 0.1
SENSOR_WEIGHT = 0.3
"""The weight of the latest row in each EWMA."""
RATE_SHARES = (0.5, 0.1, 0.4)
"""Each chart's part of the false-alarm rate. The sustained chart's is small because its alarms come
in long runs, of which held-out rows show too few to place a limit among them."""
CAP = 2.5  # times the way from normal to a limit
_CALM = 0.25  # likewise
_CAP_PASSES = 4
_EWMA_BLOCK = 12

Memory: TypeAlias = tuple[Floats, ...]
"""What charts carry from one row to the next; empty at the start."""


@dataclass(frozen=True, eq=False)
class PredictiveCharts:
    """Charts of the prediction error: its size, its average size, and its average by sensor.

    `typical` is the median size on held-out rows, and `spreads` the root mean square there of each
    column's averaged error. What enters an average is capped, so that one absurd cell soon passes.
    The limits hold only for the weights and the cap that they were calibrated with, so those are
    stored beside them.
    """

    limits: Floats
    typical: float
    spreads: Floats
    sustained_weight: float = SUSTAINED_WEIGHT
    sensor_weight: float = SENSOR_WEIGHT
    cap: float = CAP
    rate_shares: tuple[float, ...] = RATE_SHARES

    names: ClassVar[tuple[str, ...]] = ("sudden", "sustained", "single sensor")

    def measure(self, innovations: Innovations, memory: Memory) -> tuple[Floats, Memory]:
        """The statistics, rows by charts, and the memory to pass with the next rows."""
        level, bias = memory or (np.full(1, self.typical), np.zeros((1, len(self.spreads))))
        cap, sensor_cap, gains = self._constants
        sudden = _with_missing_counted(innovations, self.typical)
        level = ewma(np.minimum(sudden, cap), self.sustained_weight, level)
        errors = innovations.errors * gains
        if errors.max() > sensor_cap or errors.min() < -sensor_cap:
            errors.clip(-sensor_cap, sensor_cap, out=errors)
        bias = ewma(errors, self.sensor_weight, bias)
        squares = np.square(bias, out=errors)
        single = squares[np.arange(len(squares)), squares.argmax(axis=1)]  # max is 3 times slower
        return np.array((sudden, level, single)).T, (level[-1:], bias[-1:])

    def measure_row(
        self, distance: float, errors: Floats, memory: Memory
    ) -> tuple[tuple[float, ...], Memory]:
        """`measure` for one complete row, in a third of the calls."""
        cap, sensor_cap, gains = self._constants
        level, bias = memory[0].item(), memory[1][0]
        level += self.sustained_weight * (min(distance, cap) - level)
        errors = np.maximum(np.minimum(errors * gains, sensor_cap), -sensor_cap)
        bias = bias + self.sensor_weight * (errors - bias)
        squares = bias * bias
        return (distance, level, squares.item(squares.argmax())), (np.array([level]), bias[None])

    def sizes(self, ratios: Floats) -> Floats:
        """Of statistics over their limits, each row's that is neither averaged nor capped."""
        return ratios[:, 0]

    def calm(self, statistics: Floats) -> np.ndarray:
        """Whether each row is back near normal, and not merely under its limits."""
        return np.asarray(statistics[:, 1] < self.typical + _CALM * (self.limits[1] - self.typical))

    def settled(self, innovations: Innovations) -> Floats:
        """The statistics that each of these errors would lead to, amid normal noise."""
        distance = self.typical + innovations.distance
        single = np.square(innovations.errors / self.spreads).max(axis=1)
        return np.column_stack([distance, distance, single])

    def taken_over(self, memory: Memory, other: "PredictiveCharts") -> float:
        """Another mode's sustained statistic, as far from normal to the limit as it was there."""
        way = (memory[0].item() - other.typical) / (other.limits[1] - other.typical)
        return float(max(0, self.typical + way * (self.limits[1] - self.typical)))

    @cached_property
    def _constants(self) -> tuple[float, float, Floats]:
        sudden, _, single = self.limits.tolist()
        cap = self.typical + self.cap * (sudden - self.typical)
        return cap, self.cap * single**0.5, 1 / self.spreads


def calibrated_charts(
    held_out: Innovations, predictor: VectorAutoregression, rate: float
) -> tuple[PredictiveCharts, Floats]:
    """Charts that share a false-alarm rate, and their statistics on the held-out rows.

    The held-out errors are in units of their own model's error deviations.
    """
    sudden_rate, sustained_rate, single_rate = (rate * share for share in RATE_SHARES)
    present = 1.0 if held_out.missing is None else 1 - held_out.missing
    typical = float(np.median(held_out.distance / present))
    # Missing values steady the distance, and the limits must hold for complete rows too.
    swings = (_with_missing_counted(held_out, typical) - typical) / np.sqrt(present)
    held_out = held_out._replace(distance=np.maximum(typical + swings, 0), missing=None)
    sudden = upper_limit(held_out.distance, sudden_rate)
    single, spreads = _single_sensor_limit(held_out.errors, single_rate)
    charts = PredictiveCharts(np.array([sudden, np.inf, single]), typical, spreads)
    statistics = charts.measure(held_out, ())[0]
    limits = np.array([sudden, upper_limit(statistics[:, 1], sustained_rate), single])
    return replace(charts, limits=limits, spreads=spreads * predictor.error_deviations), statistics


def _single_sensor_limit(errors: Floats, rate: float) -> tuple[float, Floats]:
    """The limit, and each column's spread.

    The chart caps errors at a multiple of its limit, so the two are settled in turn. A limit set on
    uncapped errors would be too wide for heavy tails.
    """
    for _ in range(_CAP_PASSES):
        squares = np.square(ewma(errors, SENSOR_WEIGHT, np.zeros_like(errors[:1])))
        # Spreads that have seen a block would flatter it, the more so the fewer rows there are.
        blocks = np.array_split(squares, N_FOLDS)
        crossed = [
            block / _spreads(blocks[:i] + blocks[i + 1 :]) ** 2 for i, block in enumerate(blocks)
        ]
        limit = upper_limit(np.concatenate(crossed).max(axis=1), rate)
        spreads = _spreads(blocks)
        cap = CAP * limit**0.5 * spreads
        if (np.abs(errors) <= cap).all():
            break
        errors = errors.clip(-cap, cap)
    return limit, spreads


def _spreads(squares: list[Floats]) -> Floats:
    """No less than independent errors would give."""
    independent = SENSOR_WEIGHT / (2 - SENSOR_WEIGHT)
    return np.asarray(np.sqrt(np.maximum(np.concatenate(squares).mean(axis=0), independent)))


def upper_limit(statistics: Floats, rate: float) -> float:
    """What a positive statistic passes at this rate: the larger of two estimates.

    The quantile follows heavy tails. Wilson and Hilferty's normal cube roots reach past few rows.
    """
    roots = np.cbrt(statistics)
    fitted = (roots.mean() - NormalDist().inv_cdf(rate) * roots.std()) ** 3
    return float(max(np.quantile(statistics, 1 - rate), fitted, 1e-12))


def ewma(values: Floats, weight: float, last: Floats) -> Floats:
    """Exponentially weighted moving averages down the rows, carrying on from the row `last`.

    >>> ewma(np.array([4.0, 4.0]), 0.5, np.zeros(1))
    array([2., 3.])
    """
    n_rows, *shape = values.shape
    kernel = _ewma_kernel(weight)
    if n_rows <= _EWMA_BLOCK:
        return np.asarray(kernel[:n_rows, : n_rows + 1] @ np.concatenate((last, values)))
    whole = n_rows - n_rows % _EWMA_BLOCK
    blocks = np.empty((whole // _EWMA_BLOCK, _EWMA_BLOCK + 1, last.size))
    blocks[:, 1:] = values[:whole].reshape(len(blocks), _EWMA_BLOCK, -1)
    # What each block starts from is itself an EWMA, of the blocks' own weighted sums.
    fresh = 1 - kernel[-1, 0]
    ends = ewma(kernel[-1, 1:] / fresh @ blocks[:, 1:], fresh, last.reshape(1, -1))
    blocks[0, 0], blocks[1:, 0] = last.ravel(), ends[:-1]
    averages = np.empty(values.shape)
    np.matmul(kernel, blocks, out=averages[:whole].reshape(len(blocks), _EWMA_BLOCK, -1))
    averages[whole:] = ewma(values[whole:], weight, ends[-1].reshape(1, *shape))
    return averages


@cache
def _ewma_kernel(weight: float) -> Floats:
    """Maps the last average and a block of values to the block's averages."""
    ages = np.arange(1, _EWMA_BLOCK + 1)[:, None] - np.arange(_EWMA_BLOCK + 1)
    kernel = np.where(ages >= 0, (1 - weight) ** ages.clip(0), 0.0)
    kernel[:, 1:] *= weight
    return kernel


def _with_missing_counted(innovations: Innovations, typical: float) -> Floats:
    """A missing cell counts as a typical one, so that one limit serves every pattern of them."""
    if innovations.missing is None:
        return innovations.distance
    return innovations.distance + typical * innovations.missing
