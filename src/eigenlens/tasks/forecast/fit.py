"""Forecast every sensor through its scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents
from eigenlens.core.series import forward_fill
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.tasks.forecast.autoregression import (
    Autoregression,
    LagWindows,
    fit_autoregression,
)
from eigenlens.tasks.forecast.daily_cycle import DailyCycle, DayClock, learn_cycle
from eigenlens.tasks.forecast.lstm import Lstm, fit_lstm

Forecasts: TypeAlias = Callable[[np.ndarray], Floats]
"""From origins to what should follow each, (origins, horizon, sensors)."""

MODELS = ("ridge", "lstm")
_MIN_WINDOWS = 8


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
    often drifts slowly, and dropping it would lose to the last value.

    Where sensors follow the time of day, `of_anomalies` forecasts what their `cycle` leaves. It
    serves all rows that come with times.
    """

    axes: Decomposition
    spread: float
    learner: Autoregression | Lstm
    carry: Floats
    window: int
    cycle: DailyCycle | None = None
    of_anomalies: "ScoreForecast | None" = None

    def from_origins(self, rows: Floats, clock: DayClock | None = None) -> Forecasts:
        """Forecasts from any of these rows, each from its own past alone."""
        if self.cycle and self.of_anomalies and clock and clock.period == len(self.cycle.means):
            return around_cycle(self.cycle, clock, rows, self.of_anomalies.from_origins)
        scores, residuals = _split(self.axes, rows)
        series = forward_fill(scores) / self.spread

        def forecast(origins: np.ndarray) -> Floats:
            past = LagWindows(series, origins, self.window, len(self.carry)).past
            lasting = self.carry * residuals[origins, None] * self.axes.divisor
            rebuilt = self.axes.rebuild(self.learner.predict(past) * self.spread)
            return np.asarray(rebuilt + lasting)

        return forecast

    def after(self, rows: Floats, clock: DayClock | None = None) -> Floats:
        """The rows that should follow these, (horizon, sensors)."""
        if len(rows) < self.window:
            raise InputError(
                tr(
                    "a forecast needs the last {window} rows, and got {n_rows}",
                    window=self.window,
                    n_rows=len(rows),
                )
            )
        present = np.flatnonzero(has_readings(rows))
        start = present[present <= len(rows) - self.window].max(initial=0)
        if not (present >= len(rows) - self.window).any():
            raise InputError(
                tr(
                    "the last {window} rows hold only missing values; give rows with readings",
                    window=self.window,
                )
            )
        forecast = self.from_origins(rows[start:], clock and clock[start:])
        return np.asarray(forecast(np.array([len(rows) - start - 1]))[0])


def fit_forecast(
    rows: Floats, params: ForecastParams, clock: DayClock | None = None
) -> ScoreForecast:
    """Fit on evenly spaced rows in time order, with NaN for missing values."""
    origins = training_origins(rows, params)
    axes = fit_pca(rows, params.n_components, scale=params.scale, random_state=params.random_state)
    scores, residuals = _split(axes, rows)
    spread = float(np.sqrt(axes.variances.mean()))
    learner = fit_learner(forward_fill(scores) / spread, origins, params)
    plain = ScoreForecast(axes, spread, learner, _carry(residuals, params.horizon), params.window)
    if clock is None or (cycle := learn_cycle(rows, clock)) is None:
        return plain
    anomalies = cycle.anomalies(rows, clock)
    # A series that repeats exactly leaves nothing to fit, and is scaled back to nothing.
    left = anomalies if np.nanmax(np.nanstd(anomalies, axis=0)) > 0 else rows
    of_anomalies = fit_forecast(left, replace(params, n_components=axes.k))
    return replace(plain, cycle=cycle, of_anomalies=of_anomalies)


def has_readings(rows: Floats) -> np.ndarray:
    return np.asarray(~np.isnan(rows).all(axis=1))


def _split(axes: Decomposition, rows: Floats) -> tuple[Floats, Floats]:
    scores = axes.scores(rows)
    return scores, np.nan_to_num(axes.standardise(rows) - scores @ axes.components, copy=False)


def around_cycle(
    cycle: DailyCycle, clock: DayClock, rows: Floats, model: Callable[[Floats], Forecasts]
) -> Forecasts:
    """Forecast what the cycle leaves of the rows, and put the cycle back."""
    forecast = model(cycle.anomalies(rows, clock))
    return lambda origins: cycle.restored(forecast(origins), clock.phases[origins])


def training_origins(rows: Floats, params: ForecastParams) -> np.ndarray:
    """The windows that end on a reading, and whose future is at least half readings."""
    present = has_readings(rows)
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


def fit_learner(
    series: Floats, origins: np.ndarray, params: ForecastParams
) -> Autoregression | Lstm:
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
