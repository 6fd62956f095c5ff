"""A rolling median over the current row and those before it."""

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.threads import even_slices, in_threads, thread_count

MOST_MEDIAN_ROWS = 10_001
_BLOCK_CELLS = 16_384  # the handful of temporaries stay in L2


def rolling_median(rows: Rows, window: int, before: Floats | None = None) -> Floats:
    """Each cell's median with the `window - 1` cells above it. `before` holds the earlier rows.

    Gaps, and the rows that do not exist at the start, are left out of a median. A gap stays a gap.

    >>> rolling_median(np.array([[1.0], [3.0], [90.0], [np.nan], [4.0]]), 3).ravel()
    array([ 1.,  2.,  3., nan, 47.])
    """
    (n_rows, n_columns), reach = rows.shape, window - 1
    smooth = np.empty_like(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    lead = np.full((reach, n_columns), np.nan, smooth.dtype)
    if before is not None and (known := min(reach, len(before))):
        lead[-known:] = before[-known:]
    # Tiles follow the memory order, so that each is a few long contiguous runs.
    tall = rows.strides[0] < rows.strides[1] or window != 5
    height = max(_BLOCK_CELLS // (min(n_columns, 8) if tall else n_columns), 16 * window)
    width = max(1, 2 * _BLOCK_CELLS // max(1, min(height, n_rows)))
    corners = [(i, j) for i in range(0, n_rows, height) for j in range(0, n_columns, width)]

    def fill(part: slice) -> None:
        for i, j in corners[part]:
            columns = slice(j, j + width)
            tile = rows[max(i - reach, 0) : i + height, columns].astype(smooth.dtype, copy=False)
            tile = tile if i else np.concatenate([lead[:, columns], tile])
            _medians(tile, window, smooth[i : i + height, columns])

    in_threads(fill, even_slices(len(corners), thread_count(rows.size)))
    return smooth


def _medians(tile: Floats, window: int, out: Floats) -> None:
    gaps = np.isnan(tile)
    if not gaps.any():
        low, high = _middle(tile, window)
    else:
        # Gaps become +inf and -inf in turn, which leaves the middle of any window within one
        # place of the readings' own. The opposite turn errs the other way, and the two bracket it.
        odd = np.logical_xor.accumulate(gaps, axis=0)[gaps]
        turns = np.where(odd, np.inf, -np.inf)
        one, other = tile.copy("K"), tile.copy("K")
        one[gaps], other[gaps] = turns, -turns
        (low, high), (other_low, other_high) = _middle(one, window), _middle(other, window)
        low, high = np.maximum(low, other_low), np.minimum(high, other_high)
        low[gaps[window - 1 :]] = np.nan
    if low is high:
        out[...] = low
    else:
        with np.errstate(invalid="ignore"):
            np.add(low / 2, high / 2, out=out)


def _middle(tile: Floats, window: int) -> tuple[Floats, Floats]:
    """The two middle values of each full window: the same array twice if the window is odd."""
    low = _middle_of_five(tile) if window == 5 else _ranked(tile, window, (window - 1) // 2)
    return low, low if window % 2 else _ranked(tile, window, window // 2)


def _middle_of_five(tile: Floats) -> Floats:
    """Of two sorted pairs, the least and the greatest value cannot be the median of five."""
    smaller, larger = np.minimum(tile[:-2], tile[1:-1]), np.maximum(tile[:-2], tile[1:-1])
    one = np.maximum(smaller[:-2], smaller[2:])
    other = np.minimum(larger[:-2], larger[2:], out=smaller[2:])
    top = np.maximum(one, other, out=larger[2:])
    np.minimum(one, other, out=one)
    return np.asarray(np.maximum(one, np.minimum(top, tile[4:], out=top), out=one))


def _ranked(tile: Floats, window: int, rank: int) -> Floats:
    from scipy.ndimage import rank_filter

    # SciPy's heap filter takes one dimension only, so the columns are laid end to end.
    ranked = rank_filter(tile.T.ravel(), rank, window).reshape(tile.shape[::-1]).T
    return np.asarray(ranked[window // 2 :][: len(tile) - window + 1])
