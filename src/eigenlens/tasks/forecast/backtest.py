"""Test a forecast in time order, beside simpler ones."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.series import forward_fill
from eigenlens.tasks.forecast.autoregression import (
    LagWindows,
)
from eigenlens.tasks.forecast.daily_cycle import DayClock
from eigenlens.tasks.forecast.fit import (
    ForecastParams,
    Forecasts,
    ScoreForecast,
    around_cycle,
    fit_forecast,
    fit_learner,
    has_readings,
    training_origins,
)

SCORES, CHANNELS, LAST_VALUE, MEAN = "scores", "all channels", "last value", "mean"
YESTERDAY = "same time yesterday"
_CHUNK_CELLS = 2_000_000
_TRACE_ROWS = 200
_MAX_WEIGHTS = 100_000_000  # of a ridge model on all channels, which serves only as a yardstick


@dataclass(frozen=True, eq=False)
class Backtest:
    """Errors of forecasts made at each of the last `n_test` rows, by models of those before.

    `squares` holds, for each contender, the summed squared errors as (horizon, sensors) in the
    sensors' units, and `counts` how many readings each sum covers. `actual` is the last few rows
    and `forecast` what the scores' model said of them a whole horizon earlier. A ridge model on all
    channels is left out where it would have over 100 million weights.
    """

    squares: dict[str, Floats]
    counts: np.ndarray
    deviations: Floats
    seconds: dict[str, float]
    k: int
    n_training: int
    n_test: int
    actual: Floats
    forecast: Floats

    @property
    def rmse(self) -> dict[str, float]:
        """Each contender's error over all steps and sensors, in standard deviations."""
        return {name: float(self._pooled(name, None)) for name in self.squares}

    @property
    def rmse_by_step(self) -> dict[str, Floats]:
        """The same for each step ahead."""
        return {name: self._pooled(name, 1) for name in self.squares}

    @property
    def rmse_by_sensor(self) -> dict[str, Floats]:
        """Each sensor's error in its own units; NaN for one with no reading to compare."""
        counts = self.counts.sum(axis=0)
        return {name: _root_mean(s.sum(axis=0), counts) for name, s in self.squares.items()}

    def __repr__(self) -> str:
        errors = ", ".join(f"{name} {error:.4g}" for name, error in self.rmse.items())
        return f"<Backtest on {self.n_test:,} rows; RMSE in standard deviations: {errors}>"

    def _pooled(self, name: str, axis: int | None) -> Floats:
        varying = self.deviations > 0
        squares = self.squares[name][:, varying] / self.deviations[varying] ** 2
        return _root_mean(squares.sum(axis=axis), self.counts[:, varying].sum(axis=axis))


def back_test(
    rows: Floats, params: ForecastParams, test_share: float, clock: DayClock | None = None
) -> Backtest:
    """Fit on the earlier rows; then forecast from each later row, beside its rivals."""
    present = np.flatnonzero(has_readings(rows))
    n_training = int(present[max(int(len(present) * (1 - test_share)), 1) - 1]) + 1
    # A sensor that first reports after the training rows is a constant to the models, and unscored.
    late = np.isnan(rows[:n_training]).all(axis=0)
    actual, rows = np.where(late, np.nan, rows), np.where(late, np.nan, rows)
    rows[np.ix_(np.flatnonzero(has_readings(rows)), late)] = 0.0
    start = time.perf_counter()
    fitted = fit_forecast(rows[:n_training], params, clock and clock[:n_training])
    seconds = {SCORES: time.perf_counter() - start}
    contenders = {SCORES: fitted.from_origins(rows, clock)}
    if (
        params.model == "lstm"
        or params.window * params.horizon * rows.shape[1] ** 2 <= _MAX_WEIGHTS
    ):
        start = time.perf_counter()
        contenders[CHANNELS] = _without_pca(rows, clock, n_training, fitted, params)
        seconds[CHANNELS] = time.perf_counter() - start
    latest = forward_fill(rows, fitted.axes.mean)
    contenders[LAST_VALUE] = lambda origins: latest[origins, None]
    if clock and n_training >= clock.period:
        contenders[YESTERDAY] = _day_before(latest, clock.period, params.horizon)
    contenders[MEAN] = lambda origins: np.tile(fitted.axes.mean, (len(origins), 1, 1))
    origins = present[(present >= n_training - 1) & (present < len(rows) - 1)]
    squares, counts = _squared_errors(contenders, actual, origins, params)
    shown = np.arange(max(n_training + params.horizon - 1, len(rows) - _TRACE_ROWS), len(rows))
    return Backtest(
        squares,
        counts,
        np.sqrt(fitted.axes.column_variances) * fitted.axes.divisor,
        seconds,
        fitted.axes.k,
        int(np.count_nonzero(present < n_training)),
        int(np.count_nonzero(present >= n_training)),
        actual[shown],
        contenders[SCORES](shown - params.horizon)[:, -1] if shown.size else rows[shown],
    )


def _on_all_channels(
    rows: Floats, n_training: int, axes: Decomposition, params: ForecastParams
) -> Forecasts:
    """The same model without PCA; it takes only the columns' means and deviations."""
    spread = float(np.sqrt(axes.column_variances.mean()))
    series = forward_fill(axes.standardise(rows)) / spread
    learner = fit_learner(series[:n_training], training_origins(rows[:n_training], params), params)

    def forecast(origins: np.ndarray) -> Floats:
        past = LagWindows(series, origins, params.window, params.horizon).past
        return np.asarray(learner.predict(past) * (spread * axes.divisor) + axes.mean)

    return forecast


def _without_pca(
    rows: Floats,
    clock: DayClock | None,
    n_training: int,
    fit: ScoreForecast,
    params: ForecastParams,
) -> Forecasts:
    axes = (fit.of_anomalies or fit).axes
    model = partial(_on_all_channels, n_training=n_training, axes=axes, params=params)
    return around_cycle(fit.cycle, clock, rows, model) if fit.cycle and clock else model(rows)


def _day_before(latest: Floats, period: int, horizon: int) -> Forecasts:
    """The last reading that is known at each step's time of day."""
    back = np.arange(horizon) % period + 1 - period
    return lambda origins: latest[origins[:, None] + back]


def _squared_errors(
    contenders: dict[str, Forecasts], rows: Floats, origins: np.ndarray, params: ForecastParams
) -> tuple[dict[str, Floats], np.ndarray]:
    shape = (params.horizon, rows.shape[1])
    padded = np.vstack([rows, np.full(shape, np.nan)])
    squares: dict[str, Floats] = {name: np.zeros(shape) for name in contenders}
    counts = np.zeros(shape, int)
    height = max(1, _CHUNK_CELLS // ((params.window + params.horizon) * rows.shape[1]))
    for start in range(0, len(origins), height):
        chunk = LagWindows(padded, origins[start : start + height], params.window, params.horizon)
        actual = chunk.future
        counts += np.count_nonzero(~np.isnan(actual), axis=0)
        for name, forecast in contenders.items():
            squares[name] += np.nansum((forecast(chunk.origins) - actual) ** 2, axis=0)
    return squares, counts


def _root_mean(squares: Any, counts: Any) -> Floats:
    return np.asarray(np.sqrt(squares / np.where(counts > 0, counts, np.nan)))
