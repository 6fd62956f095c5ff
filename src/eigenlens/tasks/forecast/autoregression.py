"""Windows of a series' past with the rows that followed them, and the ridge autoregression."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
        """(windows, length, channels); a view of the series if the origins are consecutive."""
        first = self.origins[0] + 1 - self.length
        if first >= 0 and (np.diff(self.origins) == 1).all():
            rows = self.series[first : self.origins[-1] + 1]
            return sliding_window_view(rows, self.length, axis=0).swapaxes(1, 2)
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
        if self.basis is not None:
            inputs = _products(past, self.basis.reshape(-1, *past.shape[1:]))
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
    past = windows.past
    if dual := inputs > len(past):
        products = _products(past, past)
        centre = products.mean(axis=0)
        products -= centre + (centre - centre.mean())[:, None]
    else:
        centre = past.mean(axis=0).ravel()
        past = past.reshape(-1, inputs) - centre
        products = past.T @ past
    values, vectors = eigenpairs(products)
    values, vectors = np.maximum(values, 0.0), np.ascontiguousarray(vectors)
    weights, means = np.empty((len(values), windows.horizon, channels)), []
    for step in range(windows.horizon):
        future = windows.series[windows.origins + step + 1]
        means.append(future.mean(axis=0))
        future = future - means[-1]
        along = vectors @ (future if dual else past.T @ future)
        weights[:, step] = vectors.T @ (along * _shrinkage(along, values, future, dual=dual))
    if dual:  # weights that add up to nothing need no centred basis
        weights -= weights.mean(axis=0)
    intercept = np.array(means) - np.tensordot(centre, weights, 1)
    return Autoregression(weights, intercept, past.reshape(-1, inputs) if dual else None)


def _products(past: Floats, basis: Floats) -> Floats:
    """Of each window with each of the basis, a lag at a time: windows may overlap in memory."""
    products = np.zeros((len(past), len(basis)))
    for lag in range(past.shape[1]):
        products += past[:, lag] @ basis[:, lag].T
    return products


def _shrinkage(along: Floats, values: Floats, outputs: Floats, *, dual: bool) -> Floats:
    """One over each eigenvalue plus each output's best penalty."""
    n_rows = len(outputs)
    penalties = n_rows * np.logspace(-5, 2, 8)[:, None]
    inverse = 1 / (values + penalties)
    if dual:
        errors = (penalties * inverse) ** 2 @ along**2
    else:
        errors = np.vecdot(outputs.T, outputs.T) - (values + 2 * penalties) * inverse**2 @ along**2
    freedom = n_rows - 1 - inverse @ values
    return np.asarray(inverse[np.argmin(errors / freedom[:, None] ** 2, axis=0)].T)
