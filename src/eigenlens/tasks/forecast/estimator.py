"""`Forecaster`."""

from typing import Any, Self

import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator, RowFunction, seed_of
from eigenlens.methods.mixins import AxesMixin, InverseMixin
from eigenlens.persist.model import score_names
from eigenlens.tasks.forecast.backtest import Backtest
from eigenlens.tasks.forecast.fit import ScoreForecast
from eigenlens.tasks.forecast.tables import TEST_SHARE, ForecastSettings, frame_after, rows_after
from eigenlens.tasks.forecast.timeline import timeline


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
        hidden: int = ForecastSettings.hidden,
        max_epochs: int = ForecastSettings.max_epochs,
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
        self._model = self._settings().fit(load_table(X, keep_constant=True))
        return self

    def predict(self, X: Any) -> Floats:
        """Forecast the rows that follow X, which needs a window of rows.

        Returns
        -------
        An array, (horizon, n_features), in the sensors' own units.
        """
        model = self._fitted_model()
        return rows_after(model, timeline(load_table(X, schema=model.schema)))

    def predict_frame(self, X: Any) -> pl.DataFrame:
        """Forecast the rows that follow X, with their names and times.

        Returns
        -------
        A polars frame: each row's time or step, then the sensors.
        """
        model = self._fitted_model()
        return frame_after(model, load_table(X, schema=model.schema))

    def backtest(self, X: Any, test_share: float = TEST_SHARE) -> Backtest:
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
        return self._settings().back_test(load_table(X, keep_constant=True), test_share)

    def _output_names(self) -> list[str]:
        return score_names(self.n_components_)

    def _projection(self) -> RowFunction:
        return self.decomposition.scores

    def _reconstruction(self) -> RowFunction:
        return self.decomposition.rebuild

    def _settings(self) -> ForecastSettings:
        return ForecastSettings(**self.get_params() | {"random_state": seed_of(self.random_state)})
