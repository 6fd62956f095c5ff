"""Forecast every sensor through its scores, and back-test that in time order."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.tasks.forecast.autoregression import (
    Autoregression,
    LagWindows,
    fit_autoregression,
    forward_fill,
)
from eigenlens.tasks.forecast.lstm import Lstm, fit_lstm

Forecasts: TypeAlias = Callable[[np.ndarray], Floats]
"""From origins to what should follow each, (origins, horizon, sensors)."""

MODELS = ("ridge", "lstm")
SCORES, CHANNELS, LAST_VALUE, MEAN = "scores", "all channels", "last value", "mean"
_MIN_WINDOWS = 8
_CHUNK_CELLS = 2_000_000
_TRACE_ROWS = 200
_MAX_WEIGHTS = 100_000_000  # of a ridge model on all channels, which serves only as a yardstick


@dataclass(frozen=True)
class ForecastParams:
    """A forecaster's settings, checked."""

    n_components: NComponents
    scale: bool
    model: str
    window: int
    horizon: int
    hidden: int
    max_epochs: int
    random_state: int


@dataclass(frozen=True, eq=False)
class ScoreForecast:
    """Axes, a model of their scores, and how long each sensor's own residual lasts.

    The model works on scores divided by `spread`. `carry`, (horizon, sensors), is the share of
    the latest residual that is expected at each step: what the components leave of a sensor
    often drifts slowly, and dropping it would lose to the last value. `signed` marks the sensors
    that were ever negative; the others, such as concentrations, are not forecast below zero.
    """

    axes: Decomposition
    spread: float
    learner: Autoregression | Lstm
    carry: Floats
    signed: np.ndarray
    window: int

    def from_origins(self, rows: Floats) -> Forecasts:
        """Forecasts from any of these rows, each from its own past alone."""
        scores, residuals = _split(self.axes, rows)
        series, floor = forward_fill(scores) / self.spread, _floor(rows, self.signed, self.window)

        def forecast(origins: np.ndarray) -> Floats:
            past = LagWindows(series, origins, self.window, len(self.carry)).past
            lasting = self.carry * residuals[origins, None] * self.axes.divisor
            rebuilt = self.axes.rebuild(self.learner.predict(past) * self.spread)
            return np.maximum(rebuilt + lasting, floor(origins))

        return forecast

    def after(self, rows: Floats) -> Floats:
        """The rows that should follow these, (horizon, sensors)."""
        if len(rows) < self.window:
            raise InputError(
                tr(
                    "a forecast needs the last {window} rows, and got {n_rows}",
                    window=self.window,
                    n_rows=len(rows),
                )
            )
        present = np.flatnonzero(_has_readings(rows))
        start = present[present <= len(rows) - self.window].max(initial=0)
        if not (present >= len(rows) - self.window).any():
            raise InputError(
                tr(
                    "the last {window} rows hold only missing values; give rows with readings",
                    window=self.window,
                )
            )
        return np.asarray(self.from_origins(rows[start:])(np.array([len(rows) - start - 1]))[0])


@dataclass(frozen=True, eq=False)
class Backtest:
    """Errors of forecasts made at every row after `n_training`, by models fitted before it.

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


def fit_forecast(rows: Floats, params: ForecastParams) -> ScoreForecast:
    """Fit on evenly spaced rows in time order, with NaN for missing values."""
    origins = _training_origins(rows, params)
    axes = fit_pca(rows, params.n_components, scale=params.scale, random_state=params.random_state)
    scores, residuals = _split(axes, rows)
    spread = float(np.sqrt(axes.variances.mean()))
    learner = _learn(forward_fill(scores) / spread, origins, params)
    carry, signed = _carry(residuals, params.horizon), np.fmin.reduce(rows) < 0
    return ScoreForecast(axes, spread, learner, carry, signed, params.window)


def back_test(rows: Floats, params: ForecastParams, test_share: float) -> Backtest:
    """Fit on the earlier rows; then forecast from each later row, beside its rivals."""
    present = np.flatnonzero(_has_readings(rows))
    n_training = int(present[max(int(len(present) * (1 - test_share)), 1) - 1]) + 1
    # A sensor that first reports after the training rows is a constant to the models, and unscored.
    late = np.isnan(rows[:n_training]).all(axis=0)
    actual, rows = np.where(late, np.nan, rows), np.where(late, np.nan, rows)
    rows[np.ix_(np.flatnonzero(_has_readings(rows)), late)] = 0.0
    start = time.perf_counter()
    fitted = fit_forecast(rows[:n_training], params)
    seconds = {SCORES: time.perf_counter() - start}
    contenders = {SCORES: fitted.from_origins(rows)}
    if (
        params.model == "lstm"
        or params.window * params.horizon * rows.shape[1] ** 2 <= _MAX_WEIGHTS
    ):
        start = time.perf_counter()
        contenders[CHANNELS] = _on_all_channels(rows, n_training, fitted, params)
        seconds[CHANNELS] = time.perf_counter() - start
    latest = forward_fill(rows, fitted.axes.mean)
    contenders[LAST_VALUE] = lambda origins: latest[origins, None]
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
        n_training,
        len(rows) - n_training,
        actual[shown],
        contenders[SCORES](shown - params.horizon)[:, -1] if shown.size else rows[shown],
    )


def _has_readings(rows: Floats) -> np.ndarray:
    return np.asarray(~np.isnan(rows).all(axis=1))


def _split(axes: Decomposition, rows: Floats) -> tuple[Floats, Floats]:
    scores = axes.scores(rows)
    return scores, np.nan_to_num(axes.standardise(rows) - scores @ axes.components, copy=False)


def _floor(rows: Floats, signed: np.ndarray, window: int) -> Forecasts:
    """Zero for a sensor that was negative neither in training nor in an origin's window."""
    negatives = np.cumulative_sum(rows < 0, axis=0, dtype=np.int32, include_initial=True)

    def floor(origins: np.ndarray) -> Floats:
        lately = negatives[origins + 1] > negatives[origins + 1 - window]
        return np.where(signed | lately, -np.inf, 0.0)[:, None]

    return floor


def _training_origins(rows: Floats, params: ForecastParams) -> np.ndarray:
    """The windows that end on a reading, and whose future is at least half readings."""
    present = _has_readings(rows)
    origins = np.arange(params.window - 1, len(rows) - params.horizon)
    seen = np.cumsum(present)
    known = 2 * (seen[origins + params.horizon] - seen[origins]) >= params.horizon
    origins = origins[present[origins] & known]
    if len(origins) < _MIN_WINDOWS:
        raise InputError(
            tr(
                "a window of {window} and a horizon of {horizon} need at least {n_needed} "
                "consecutive rows to train on, and there are {n_rows:,} with readings; shorten "
                "them, or give more rows",
                window=params.window,
                horizon=params.horizon,
                n_needed=params.window + params.horizon + _MIN_WINDOWS - 1,
                n_rows=present.sum(),
            )
        )
    return np.asarray(origins)


def _learn(series: Floats, origins: np.ndarray, params: ForecastParams) -> Autoregression | Lstm:
    if params.model == "ridge":
        return fit_autoregression(LagWindows(series, origins, params.window, params.horizon))
    windows = LagWindows(series.astype(np.float32), origins, params.window, params.horizon)
    return fit_lstm(windows, params.hidden, params.max_epochs, params.random_state)


def _carry(residuals: Floats, horizon: int) -> Floats:
    """Regress each sensor's later residual on its present one."""
    power = np.einsum("ij,ij->j", residuals, residuals)
    lags = range(1, horizon + 1)
    products = np.array([np.einsum("ij,ij->j", residuals[:-h], residuals[h:]) for h in lags])
    return np.asarray(products / np.where(power > 0, power, 1.0))


def _on_all_channels(
    rows: Floats, n_training: int, fit: ScoreForecast, params: ForecastParams
) -> Forecasts:
    """The same model without PCA; it takes only the columns' means, deviations and signs."""
    axes, floor = fit.axes, _floor(rows, fit.signed, params.window)
    spread = float(np.sqrt(axes.column_variances.mean()))
    series = forward_fill(axes.standardise(rows)) / spread
    learner = _learn(series[:n_training], _training_origins(rows[:n_training], params), params)

    def forecast(origins: np.ndarray) -> Floats:
        past = LagWindows(series, origins, params.window, params.horizon).past
        forecasts = learner.predict(past) * (spread * axes.divisor) + axes.mean
        return np.maximum(forecasts, floor(origins))

    return forecast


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
