"""`Forecaster`."""

from typing import Any, Self

import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import InputError, import_extra, naming
from eigenlens.io.read import load_table
from eigenlens.io.write import beside
from eigenlens.messages import setting, tr
from eigenlens.methods.base import Estimator, RowFunction, seed_of
from eigenlens.methods.mixins import AxesMixin, InverseMixin
from eigenlens.persist.model import score_names
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.tasks.forecast.backtest import Backtest, back_test
from eigenlens.tasks.forecast.fit import (
    MODELS,
    ForecastParams,
    ScoreForecast,
    fit_forecast,
)
from eigenlens.tasks.forecast.timeline import Timeline, timeline

_USUAL_WINDOW = 24
_MAX_STEPS = 10_000


class Forecaster(AxesMixin, InverseMixin, Estimator[ScoreForecast]):
    """Forecast many sensors through a few scores, and rebuild each in its own units.

    X is an array, a frame, a path or a `Table`, with NaN for missing values. Rows with timestamps
    are put in time order; others are taken to be evenly spaced, oldest first. Given a few
    days of timestamps, the sensors' daily cycles are modelled too.

    Parameters
    ----------
    n_components : a count, a share of the variance or a rule's name
    horizon : how many rows ahead to forecast
    window : how many past rows a forecast sees; None means 24, or fewer for a short record
    model : "ridge", an autoregression, or "lstm", which needs the `torch` extra
    scale : divide each column by its standard deviation
    hidden : the LSTM's units
    max_epochs : where the LSTM stops, unless its held-out loss has stopped falling before
    random_state : seeds the LSTM's weights and batches

    Examples
    --------
    >>> import numpy as np
    >>> waves = np.sin(np.arange(400)[:, None] * np.pi / 10 + [0, 1, 2]) + [10, 20, 30]
    >>> Forecaster(2, horizon=1).fit(waves).predict(waves).round(2)
    array([[10.  , 20.84, 30.91]])
    """

    def __init__(
        self,
        n_components: NComponents = 0.9,
        *,
        horizon: int = 12,
        window: int | None = None,
        model: str = "ridge",
        scale: bool = True,
        hidden: int = 64,
        max_epochs: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.horizon = horizon
        self.window = window
        self.model = model
        self.scale = scale
        self.hidden = hidden
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the axes and the model of their scores from X, (n_samples, n_features).

        Returns
        -------
        The forecaster itself.
        """
        table = load_table(X, keep_constant=True)
        history = timeline(table)
        with naming(table.columns):
            fitted = fit_forecast(history.rows, self._params(len(history.rows)), history.clock)
        return self._store(fitted, len(table.columns), table.columns, schema=table.schema)

    def predict(self, X: Any) -> Floats:
        """Forecast the rows that follow X, which needs a window of rows.

        Returns
        -------
        An array, (horizon, n_features), in the sensors' own units.
        """
        return self._after(self._history(X))

    def predict_frame(self, X: Any) -> pl.DataFrame:
        """Forecast the rows that follow X, with their names and times.

        Returns
        -------
        A polars frame: each row's time or step, then the sensors.
        """
        history = self._history(X)
        rows = self._after(history)
        when, schema = history.following(len(rows)), self._model.schema
        time_columns = schema.names("time") if schema else ()
        if when.dtype.is_temporal() and len(time_columns) == 1:
            when = when.alias(time_columns[0])
        return beside(when.to_frame(), rows, self._names or ())

    def backtest(self, X: Any, test_share: float = 0.2) -> Backtest:
        """Test these settings on X's last rows, beside the last value and the model without PCA.

        Both models are fitted afresh on the earlier rows alone; this forecaster is not changed.

        Returns
        -------
        A `Backtest`, with each contender's error by step and by sensor.
        """
        if not (isinstance(test_share, float) and 0 < test_share < 1):
            raise InputError(
                tr("test_share must lie between 0 and 1; got {test_share!r}", test_share=test_share)
            )
        table = load_table(X, keep_constant=True)
        history = timeline(table)
        with naming(table.columns):
            return back_test(
                history.rows, self._params(len(history.rows)), test_share, history.clock
            )

    def _output_names(self) -> list[str]:
        return score_names(self.n_components_)

    def _projection(self) -> RowFunction:
        return self.decomposition.scores

    def _reconstruction(self) -> RowFunction:
        return self.decomposition.rebuild

    def _history(self, X: Any) -> Timeline:
        return timeline(load_table(X, schema=self._fitted_model().schema))

    def _after(self, history: Timeline) -> Floats:
        with naming(self._names):
            return self.fitted.after(history.rows, history.clock)

    def _params(self, n_rows: int) -> ForecastParams:
        if self.model not in MODELS:
            raise InputError(
                tr(
                    "{option} takes {models}; got {model!r}",
                    option=setting("model"),
                    models=", ".join(map(repr, MODELS)),
                    model=self.model,
                )
            )
        if self.model == "lstm":
            import_extra("torch", "torch")
        window = max(1, min(_USUAL_WINDOW, n_rows // 10)) if self.window is None else self.window
        counts = {
            "window": window,
            "horizon": self.horizon,
            "hidden": self.hidden,
            "max_epochs": self.max_epochs,
        }
        for name, count in counts.items():
            check_count(name, count, 1, _MAX_STEPS)
        return ForecastParams(
            n_components=checked_n_components(self.n_components),
            scale=bool(self.scale),
            model=self.model,
            random_state=seed_of(self.random_state),
            **{name: int(count) for name, count in counts.items()},
        )
