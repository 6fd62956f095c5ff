"""Where training was full of glitches, let one sensor's jump wait a row before it can be a surge.

A reading that has fallen back by then was one more glitch. It alarms, but stays out of the
charts' averages and interrupts nobody.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.autoregression import Innovations
from eigenlens.monitor.model.baseline import Baseline
from eigenlens.monitor.model.charts import Memory, PredictiveCharts

_LONG_AGO = -(1 << 40)


@dataclass
class Glitches:
    """`last_over` is the latest row with a large error, and `echo` the last that a glitch spoils.

    A `waiting` jump is its column, its predicted reading, its error, and its size.
    """

    last_over: int = _LONG_AGO
    echo: int = _LONG_AGO
    waiting: tuple[int, float, float, float] | None = None

    def measure(
        self,
        innovations: Innovations,
        memory: Memory,
        rows: Floats,
        numbers: np.ndarray,
        baseline: Baseline,
    ) -> tuple[Floats, Memory, Floats]:
        """The charts' statistics and memory, and each row's size as far as it counts."""
        charts = baseline.charts
        statistics, after = charts.measure(innovations, memory)
        sizes = screened = charts.sizes(statistics / charts.limits)
        if baseline.glitchy and isinstance(charts, PredictiveCharts):
            screened = self._screened(sizes, rows, innovations.errors, numbers, baseline)
            if (spoiled := screened < sizes).any():
                usual = innovations._replace(
                    distance=np.where(spoiled, charts.typical, innovations.distance),
                    errors=np.where(spoiled[:, None], 0.0, innovations.errors),
                )
                averaged, after = charts.measure(usual, memory)
                statistics[:, 1:] = averaged[:, 1:]
        return statistics, after, screened

    def _screened(
        self, sizes: Floats, rows: Floats, errors: Floats, numbers: np.ndarray, baseline: Baseline
    ) -> Floats:
        """The sizes, with a lone jump's moved to the row that confirms it, if one does."""
        screened, lags = sizes.copy(), baseline.predictor.lags
        if self.waiting is not None:
            self._settle(screened, rows, 0, int(numbers[0]) + lags - 1)
        for i in np.flatnonzero(sizes > 1).tolist():
            row = int(numbers[i])
            onset, self.last_over = row - self.last_over > lags + 1, row
            if row <= self.echo:
                screened[i] = 1
            elif onset and (jump := _lone_jump(rows[i], errors[i], sizes[i], baseline)):
                screened[i], self.waiting = 1, jump
                if i + 1 < len(rows):
                    self._settle(screened, rows, i + 1, int(numbers[i + 1]) + lags - 1)
        return screened

    def _settle(self, screened: Floats, rows: Floats, i: int, echo: int) -> None:
        """The rows after a glitch are predicted from it, so their errors are its `echo`."""
        assert self.waiting is not None
        (column, predicted, error, size), self.waiting = self.waiting, None
        if abs(rows[i, column] - predicted) < abs(error) / 2:
            self.echo = echo
        else:
            screened[i] = max(screened[i], size)


def _lone_jump(
    row: Floats, errors: Floats, size: float, baseline: Baseline
) -> tuple[int, float, float, float] | None:
    """The jump, if the row would be within its limit without that one sensor."""
    shares = baseline.predictor.error_contributions(errors) / baseline.charts.limits[0]
    if size - shares[j := int(shares.argmax())] > 1:
        return None
    column, error = int(baseline.scaling.columns[j]), float(errors[j] * baseline.scaling.scale[j])
    return column, float(row[column]) - error, error, float(size)
