"""Corrections of spectra, a row each. A missing value stays missing, and spoils no neighbour."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenlens.core.blocks import Floats
from eigenlens.core.series import bridged


def standard_normal_variate(spectra: Floats) -> Floats:
    """Give each spectrum a mean of 0 and a deviation of 1 (Barnes, Dhanoa and Lister, 1989).

    >>> standard_normal_variate(np.array([[2.0, 4.0, 6.0]]))
    array([[-1.,  0.,  1.]])
    """
    whole = bridged(spectra)
    centre, spread = whole.mean(axis=1, keepdims=True), whole.std(axis=1, ddof=1, keepdims=True)
    return np.asarray((spectra - centre) / spread)


def scatter_corrected(spectra: Floats, reference: Floats) -> Floats:
    """Undo each spectrum's offset and gain against a reference (Geladi et al., 1985)."""
    whole, shape = bridged(spectra), reference - reference.mean()
    level = whole.mean(axis=1, keepdims=True)
    gain = (whole - level) @ shape[:, None] / (shape @ shape)
    return np.asarray((spectra - level) / gain + reference.mean())


def savitzky_golay(spectra: Floats, window: int, degree: int, derivative: int) -> Floats:
    """Smooth or differentiate by local polynomials (Savitzky and Golay, 1964).

    The ends take the polynomial of the first and last window, so that no column is lost.
    """
    weights, half = _polynomial_weights(window, degree, derivative), window // 2
    whole = bridged(spectra)
    parts = [
        whole[:, :window] @ weights[:half].T,
        np.einsum("ijk,k->ij", sliding_window_view(whole, window, axis=1), weights[half]),
        whole[:, -window:] @ weights[half + 1 :].T,
    ]
    return np.where(np.isnan(spectra), np.nan, np.hstack(parts))


def savitzky_golay_taps(
    n_columns: int, window: int, degree: int, derivative: int
) -> tuple[np.ndarray, Floats]:
    """The same filter as the columns that each result is made of, and their weights."""
    columns = np.arange(n_columns)
    starts = np.clip(columns - window // 2, 0, n_columns - window)
    weights = _polynomial_weights(window, degree, derivative)[columns - starts]
    return starts[:, None] + np.arange(window), weights


def _polynomial_weights(window: int, degree: int, derivative: int) -> Floats:
    """Row i turns a window's values into the fitted polynomial's derivative at its i-th point."""
    places, legendre = np.linspace(-1, 1, window), np.polynomial.legendre
    coefficients = np.linalg.pinv(legendre.legvander(places, degree))
    slopes = legendre.legder(coefficients, derivative, scl=2 / (window - 1))
    return np.asarray(legendre.legval(places, slopes).T)
