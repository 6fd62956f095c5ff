"""Windows of a series' past with the rows that followed them, and the ridge autoregression."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.memory import require_memory
from eigenlens.messages import tr

_RIDGE_CELLS = 12_000_000
_MIN_RIDGE_WINDOWS = 2000


@dataclass(frozen=True, eq=False)
class LagWindows:
    """A complete series, and the `origins`: the last row of each window, in time order."""

    series: Floats
    origins: np.ndarray
    length: int
    horizon: int

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, which: slice | np.ndarray) -> "LagWindows":
        return replace(self, origins=self.origins[which])

    @property
    def past(self) -> Floats:
        """(windows, length, channels)"""
        return np.asarray(self.series[self.origins[:, None] + np.arange(1 - self.length, 1)])

    @property
    def future(self) -> Floats:
        """(windows, horizon, channels)"""
        return np.asarray(self.series[self.origins[:, None] + np.arange(1, self.horizon + 1)])

    def thinned(self, most: int) -> "LagWindows":
        """At most this many windows, evenly spread."""
        return self[np.linspace(0, len(self) - 1, min(most, len(self))).astype(int)]


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A linear map from a window to each step ahead; `weights` is (inputs, horizon, channels).

    With more inputs than training windows, those windows are the `basis`, and the inputs are a
    window's products with them, which takes far fewer weights.
    """

    weights: Floats
    intercept: Floats
    basis: Floats | None = None

    def predict(self, past: Floats) -> Floats:
        inputs = past.reshape(len(past), -1)
        inputs = inputs if self.basis is None else inputs @ self.basis.T
        return np.asarray(np.tensordot(inputs, self.weights, 1) + self.intercept)


def ridge_windows(cells: int) -> int:
    """The most windows that the ridge model learns from, given the cells in one and its future."""
    return max(_MIN_RIDGE_WINDOWS, _RIDGE_CELLS // cells)


def fit_autoregression(windows: LagWindows) -> Autoregression:
    """Fit by ridge regression, with each output's penalty from generalised cross-validation."""
    channels = windows.series.shape[1]
    inputs, outputs = windows.length * channels, windows.horizon * channels
    windows = windows.thinned(ridge_windows(inputs + outputs))
    require_memory(
        32 * (len(windows) * (inputs + outputs) + min(inputs, len(windows)) * outputs),
        tr("a ridge autoregression on {channels:,} channels", channels=channels),
        tr("use fewer components or a shorter window or horizon"),
    )
    past, future = windows.past.reshape(-1, inputs), windows.future.reshape(-1, outputs)
    centre, mean = past.mean(axis=0), future.mean(axis=0)
    past -= centre
    future -= mean
    weights = _ridge(past, future)
    basis = past if inputs > len(past) else None
    intercept = mean - (centre if basis is None else basis @ centre) @ weights
    shape = (windows.horizon, channels)
    return Autoregression(weights.reshape(-1, *shape), intercept.reshape(shape), basis)


def _ridge(inputs: Floats, outputs: Floats) -> Floats:
    """The weights of centred inputs, or the dual weights if there are more inputs than rows."""
    n_rows = len(inputs)
    dual = inputs.shape[1] > n_rows
    values, vectors = eigenpairs(inputs @ inputs.T if dual else inputs.T @ inputs)
    values = np.maximum(values, 0.0)
    penalties = n_rows * np.logspace(-5, 2, 8)[:, None]
    inverse = 1 / (values + penalties)
    along = vectors @ (outputs if dual else inputs.T @ outputs)
    if dual:
        errors = (penalties * inverse) ** 2 @ along**2
    else:
        errors = np.vecdot(outputs.T, outputs.T) - (values + 2 * penalties) * inverse**2 @ along**2
    freedom = n_rows - 1 - inverse @ values
    along *= inverse[np.argmin(errors / freedom[:, None] ** 2, axis=0)].T
    return np.asarray(vectors.T @ along)
