"""`WindowFeatures`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.core.moments import non_finite_error
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.preprocess.signals.stream import StreamMixin
from eigenlens.preprocess.signals.windows import USUAL_FEATURES, Windows


class WindowFeatures(StreamMixin, Estimator[Steps]):
    """Turn each window of time-ordered rows into one row of features for every sensor.

    Parameters
    ----------
    length : the rows in a window
    step : the rows from one window's start to the next; by default `length`, so no overlap
    features : any of "mean", "variance", "rms", "kurtosis", "zcr", "fft", "bands" and
        "coefficients"; by default all but the last
    amplitudes : how many amplitudes "fft" gives, from one cycle a window upwards
    wavelet, level : the wavelet packets of "bands" and "coefficients"; there are 2**level bands

    Attributes
    ----------
    sensors_ : for each output column, the name of the sensor that it comes from

    Examples
    --------
    >>> windows = WindowFeatures(2, features=["mean", "variance"])
    >>> windows.fit_transform([[1.0], [3.0], [5.0], [9.0], [0.0]])
    array([[2., 2.],
           [7., 8.]])
    >>> windows.get_feature_names_out(["TT101"]).tolist()
    ['TT101__mean', 'TT101__variance']
    """

    def __init__(
        self,
        length: int = 64,
        step: int | None = None,
        *,
        features: Sequence[str] = USUAL_FEATURES,
        amplitudes: int = 10,
        wavelet: str = "db4",
        level: int = 3,
    ) -> None:
        self.length = length
        self.step = step
        self.features = features
        self.amplitudes = amplitudes
        self.wavelet = wavelet
        self.level = level

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings and note the columns of X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        rows, names = self._training_rows(X)
        return self._store(Steps(windows=Windows.of(**self.get_params())), rows.shape[1], names)

    def transform(self, X: Any) -> Any:
        """Compute the features of each full window.

        Returns
        -------
        features : (n_windows, n_outputs); for a pandas frame a frame, indexed by each window's last
            row
        """
        prepared = self.fitted.apply(self._accept(X))
        if hasattr(X, "iloc"):
            # Given an array, set_output would label the windows with the input's whole index.
            names = self.get_feature_names_out()
            return type(X)(prepared.values, index=X.index[prepared.ends], columns=names)
        return prepared.values

    @property
    def sensors_(self) -> list[str]:
        sensors = self._input_names()
        return [sensors[j] for j in self.fitted.sensors(len(sensors))]

    def _fitted_steps(self) -> Steps:
        return self.fitted

    def _accept(self, X: Any) -> Rows:
        rows = self._rows(X)
        if np.isinf(rows).any():
            with naming(self._names):
                raise non_finite_error(rows, np.arange(0))
        return rows
