"""Take out of pursuit's low-rank part what is not structure.

The convex problem gives it part of any noise, and, in a narrow table, the corruption of a few rows.
Each adds axes. So unless the split is exact, the part is built up again from its leading axes, for
as long as the sound cells' residuals hold more than noise.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import Spectrum, gavish_donoho
from eigenlens.methods.preparation import robust_centre_and_spread
from eigenlens.methods.truncated.fit import leading_singular_pairs

_GROSS = 5.0  # robust deviations of the corrections, most of which only take up noise
_SOUND = 3.0  # robust deviations of the residuals, within which a cell is fitted
_LEAST = 0.01
_NEGLIGIBLE = 1e-5  # of the largest cell, singular value or spread
_FAINT = 0.001  # of the largest singular value
_NARROW = 1.0  # the ninth decile of an axis' scores over their root mean square; 1.6 if Gaussian
_INEXACT_SHARE = 0.001
_MAX_ROUNDS = 50
_MANY_AXES, _FEW_ROUNDS = 20, 10  # more axes seldom settle, and each round costs more
_SETTLED = 0.02  # of the noise
_QUIETEST = 0.1  # of the usual column's noise, so that no column takes an axis for itself


def gross_cells(sparse: Floats, low_rank: Floats, rank: int = 0) -> np.ndarray:
    """In a noisy table nearly every cell gets a small correction; only gross ones count.

    They pass the noise, and a hundredth of their column's spread.
    """
    corrections = np.abs(sparse)
    noise = 1.48 * np.quantile(corrections, 0.8, axis=0) * _inflation(sparse, rank)
    spread = robust_centre_and_spread(low_rank)[1]
    return np.asarray(corrections > np.maximum(_GROSS * noise, _LEAST * spread))


def polished(
    table: Floats, low_rank: Floats, observed: np.ndarray, rank: int, *, centred: bool
) -> tuple[Floats, int]:
    """The low-rank part and its rank, which if `centred` is that about the columns' means."""
    mean = low_rank.mean(axis=0) * centred
    axes = np.nan_to_num(leading_singular_pairs(low_rank - mean, lambda _: rank, rank, 0)[1][:rank])
    scores = (low_rank - mean) @ axes.T
    sizes = np.sqrt(np.mean(scores**2, axis=0))
    rank = max(1, int(np.sum(sizes > _NEGLIGIBLE * sizes[0])))
    corrections = (table - low_rank) * observed
    small = ~gross_cells(corrections, low_rank)
    inexact = np.mean(small & (np.abs(corrections) > _NEGLIGIBLE * np.abs(table).max()))
    broad = np.quantile(np.abs(scores), 0.9, axis=0) >= np.maximum(
        _NARROW * sizes, _FAINT * sizes[0]
    )
    if inexact <= _INEXACT_SHARE and broad[:rank].all():
        return low_rank, rank
    table, spread = np.where(observed, table, np.nan), robust_centre_and_spread(low_rank)[1]
    kept, more = 0, max(1, _axes_left(table - mean, spread, 0))
    while more and kept < rank:
        kept = min(kept + more, rank)
        start = mean + scores[:, :kept] @ axes[:kept]
        low_rank = _refitted(table, start, axes[:kept], spread, centred)
        more = _axes_left(table - low_rank, spread, kept)
    return low_rank, kept


def _refitted(table: Floats, fitted: Floats, axes: Floats, spread: Floats, centred: bool) -> Floats:
    """Fit as many axes to the sound cells, with each column in units of its noise."""
    unit: Floats = np.ones(len(spread))
    for _ in range(_MAX_ROUNDS if len(axes) <= _MANY_AXES else _FEW_ROUNDS):
        residuals, noise, trust = _sound(table - fitted, spread, len(axes), _LEAST)
        # A column's residual lacks the part of its noise that the axes absorb: its leverage.
        noise /= np.sqrt(np.maximum(1 - (axes**2).sum(axis=0), _LEAST))
        repaired = fitted + residuals
        mean = np.average(repaired, axis=0, weights=trust[:, 0] ** 2) * centred
        standard = (repaired - mean) / noise
        scores = np.linalg.qr(trust * (standard @ (axes * (unit / noise)).T))[0]
        axes, unit = np.linalg.qr(standard.T @ (trust * scores))[0].T, noise
        fitted, before = mean + (standard @ axes.T) @ (axes * noise), fitted
        if np.sqrt(np.mean(((fitted - before) / noise) ** 2)) < _SETTLED:
            break
    return fitted


def _sound(
    residuals: Floats, spread: Floats, rank: int, least: float
) -> tuple[Floats, Floats, Floats]:
    """The residuals with zero for each missing or outlying cell, each column's noise, and each
    row's weight, which is below 1 if it is noisier than that.

    A cell is judged against its row too, so that a row that was fitted badly can recover.
    """
    sizes = np.abs(residuals)
    noise = 1.48 * _medians(sizes.T)
    noise = np.maximum(noise, spread * max(_QUIETEST * np.median(noise / spread), _NEGLIGIBLE / 10))
    of_row = np.maximum(1.48 * _medians(sizes / noise), 1.0)[:, None]
    limit = np.maximum(_SOUND * _inflation(sizes, rank) * noise * of_row, least * spread)
    sound = np.where(sizes <= limit, residuals, 0.0)
    squares = np.mean((sound / noise) ** 2, axis=1, keepdims=True)
    return sound, noise, 1 / np.sqrt(np.maximum(squares, 1.0))


def _inflation(cells: Floats, rank: int) -> float:
    """How many times further a fit of this rank misses a cell that it left out than the others."""
    return 1 / max(float(np.prod(1 - rank / np.array(cells.shape))), _LEAST)


def _medians(cells: Floats) -> Floats:
    """Of each row's observed cells; zero if it has none. `nanmedian` is many times slower."""
    middle = np.sum(~np.isnan(cells), axis=1) // 2
    return np.asarray(np.nan_to_num(np.sort(cells, axis=1)[np.arange(len(cells)), middle]))


def _axes_left(residuals: Floats, spread: Floats, kept: int) -> int:
    """How many axes to add to those `kept`: the residuals' strongest, if they are above noise."""
    sound, noise, trust = _sound(residuals, spread, kept, 0.0)
    n_rows, n_columns = np.subtract(sound.shape, kept)
    if min(n_rows, n_columns) < 2 or np.median(noise / spread) < _NEGLIGIBLE:
        return 0
    squares = np.linalg.svd(sound / noise * trust, compute_uv=False)[: min(n_rows, n_columns)] ** 2
    above = gavish_donoho(Spectrum(squares, n_rows + 1, n_columns, np.ones(n_columns)))
    return int(np.sum(squares[:above] > squares[0] / 5))
