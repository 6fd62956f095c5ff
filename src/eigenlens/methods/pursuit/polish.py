"""Take out of pursuit's low-rank part what is not structure.

The convex problem gives it part of any noise, and, in a narrow table, the corruption of a few rows.
Each adds axes, so the true rank is sought afterwards, and the part fitted again with that rank.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import Spectrum, gavish_donoho
from eigenlens.methods.preparation import robust_centre_and_spread
from eigenlens.methods.truncated.fit import leading_singular_pairs

_GROSS = 5.0  # robust deviations of the corrections, most of which only take up noise
_LEAST = 0.01
_NEGLIGIBLE = 1e-5  # of the largest cell, or singular value
_NOISY_SHARE = 0.2  # of the cells, with a correction that is neither gross nor negligible
_MINOR = 0.01  # of the sum of squares
_NARROW = 0.8  # the ninth decile of an axis' scores over their root mean square; 1.6 if Gaussian
_INEXACT_SHARE = 0.001
_ROUNDS, _TIGHTENING = 20, 0.7


def gross_cells(sparse: Floats, low_rank: Floats, least: float = _LEAST) -> np.ndarray:
    """In a noisy table nearly every cell gets a small correction; only gross ones count.

    They pass the noise, and `least` times their column's spread.
    """
    corrections = np.abs(sparse)
    noise = 1.48 * np.quantile(corrections, 0.8, axis=0)
    spread = robust_centre_and_spread(low_rank)[1]
    return np.asarray(corrections > np.maximum(_GROSS * noise, least * spread))


def polished(
    table: Floats, low_rank: Floats, observed: np.ndarray, rank: int, *, centred: bool
) -> tuple[Floats, int]:
    """The low-rank part and its rank, which if `centred` is that about the columns' means."""
    corrections = (table - low_rank) * observed
    ordinary = observed & ~gross_cells(corrections, low_rank)
    corrected = np.abs(corrections) > _NEGLIGIBLE * np.abs(table).max()
    inexact = np.mean(ordinary & corrected)
    noisy = inexact > _NOISY_SHARE
    sizes = _axis_sizes(low_rank - low_rank.mean(axis=0) * centred, rank)
    real = max(1, int(np.sum(sizes[0] > _NEGLIGIBLE * sizes[0, 0])))
    kept = min(real, _above_noise(np.where(ordinary, table, low_rank), centred)) if noisy else real
    minor = (sizes[0] ** 2 < _MINOR * np.sum(sizes[0] ** 2)) & (sizes[1] < _NARROW * sizes[0])
    while kept > 1 and minor[kept - 1]:
        kept -= 1
    for step in range(_ROUNDS if inexact > _INEXACT_SHARE or kept < real else 0):
        # A threshold that starts wide lets back in the sound cells of a row that was misjudged.
        least = max(_TIGHTENING**step, _LEAST)
        ordinary = observed & ~gross_cells((table - low_rank) * observed, low_rank, least)
        repaired = np.where(ordinary, table, low_rank)
        mean = repaired.mean(axis=0) * centred
        axes = _axes(repaired - mean, kept)
        low_rank = mean + (repaired - mean) @ axes.T @ axes
    return low_rank, kept


def _axes(matrix: Floats, count: int) -> Floats:
    return np.nan_to_num(leading_singular_pairs(matrix, lambda _: count, count, 0)[1][:count])


def _axis_sizes(matrix: Floats, count: int) -> Floats:
    """The root mean square of each leading axis' scores, and the ninth decile of their sizes."""
    scores = np.abs(matrix @ _axes(matrix, count).T)
    return np.array([np.sqrt(np.mean(scores**2, axis=0)), np.quantile(scores, 0.9, axis=0)])


def _above_noise(repaired: Floats, centred: bool) -> int:
    if centred:
        return fit_pca(repaired, "gavish-donoho", scale=True).k
    n_rows, n_columns = repaired.shape
    squares = np.linalg.svd(repaired, compute_uv=False) ** 2
    return max(1, gavish_donoho(Spectrum(squares, n_rows + 1, n_columns, np.ones(n_columns))))
