"""A rolling median over the current row and those before it."""

from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows, lies_by_column
from eigenlens.core.threads import even_slices, in_threads, thread_count

MAX_MEDIAN_ROWS = 10_001
_MAX_NETWORK_ROWS = 24  # past this, a heap beats comparing whole arrays
_BLOCK_CELLS = 32_768  # the temporaries stay in the cache


def rolling_median(rows: Rows, window: int, before: Floats | None = None) -> Floats:
    """Each cell's median with the `window - 1` cells above it. `before` holds the earlier rows.

    Missing values, and the rows that do not exist at the start, are left out of a median. NaN stays
    NaN.

    >>> rolling_median(np.array([[1.0], [3.0], [90.0], [np.nan], [4.0]]), 3).ravel()
    array([ 1.,  2.,  3., nan, 47.])
    """
    (n_rows, n_columns), reach = rows.shape, window - 1
    smooth: Any = np.empty_like(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    lead = np.full((reach, n_columns), np.nan, smooth.dtype)
    if before is not None and (known := min(reach, len(before))):
        lead[-known:] = before[-known:]
    # Tiles follow the memory order, so that each is a few long contiguous runs.
    tall = lies_by_column(rows) or window > _MAX_NETWORK_ROWS
    height = max(_BLOCK_CELLS // (min(n_columns, 8) if tall else n_columns), 16 * window)
    width = max(1, _BLOCK_CELLS // max(1, min(height, n_rows)))
    corners = [(i, j) for i in range(0, n_rows, height) for j in range(0, n_columns, width)]

    def fill(part: slice) -> None:
        for i, j in corners[part]:
            columns = slice(j, j + width)
            tile = rows[max(i - reach, 0) : i + height, columns].astype(smooth.dtype, copy=False)
            tile = tile if i else np.concatenate([lead[:, columns], tile])
            _medians(tile, window, smooth[i : i + height, columns])

    in_threads(fill, even_slices(len(corners), thread_count(rows.size)))
    return np.asarray(smooth)


def _medians(tile: Floats, window: int, out: Floats) -> None:
    is_missing = np.isnan(tile)
    if not is_missing.any():
        low, high = _middle(tile, window)
    else:
        # NaNs become +inf and -inf in turn, which leaves the middle of any window within one
        # place of the readings' own. The opposite turn errs the other way, and the two bracket it.
        columns, places = np.divmod(np.flatnonzero(is_missing.T), len(tile))
        turns = np.where(np.arange(len(places)) % 2, np.inf, -np.inf)
        one, other = tile.copy("K"), tile.copy("K")
        one[places, columns] = turns
        other[places, columns] = -turns
        (low, high), (other_low, other_high) = _middle(one, window), _middle(other, window)
        low = np.maximum(low, other_low)
        high = np.minimum(high, other_high)
        late = places >= window - 1
        low[places[late] - window + 1, columns[late]] = np.nan
    if low is high:
        out[...] = low
    else:
        with np.errstate(invalid="ignore"):
            np.add(low / 2, high / 2, out=out)


def _middle(tile: Floats, window: int) -> tuple[Floats, Floats]:
    """The two middle values of each full window: the same array twice if the window is odd."""
    ranks = sorted({(window - 1) // 2, window // 2})
    if window > _MAX_NETWORK_ROWS:
        middle = [_ranked(tile, window, rank) for rank in ranks]
        return middle[0], middle[-1]
    # A window is two runs of rows, and each run, once sorted, serves two windows.
    half, count = window // 2, len(tile) - window + 1
    early = late = _sorted_runs(tile, half)
    if window % 2:
        late = _with_next_row(early, tile)
    early = [rows[:count] for rows in early]
    late = [rows[half:] for rows in late]
    middle = [_ranked_of_both(early, late, rank) for rank in ranks]
    return middle[0], middle[-1]


def _sorted_runs(tile: Floats, length: int) -> list[Floats]:
    """Entry r holds, for every run of `length` rows, its value of rank r."""
    runs: list[Floats] = []
    for _ in range(length):
        runs = _with_next_row(runs, tile)
    return runs


def _with_next_row(runs: list[Floats], tile: Floats) -> list[Floats]:
    rising, longer = tile[len(runs) :], []
    for rows in runs:
        longer.append(np.minimum(rows[:-1], rising))
        rising = np.maximum(rows[:-1], rising)
    return [*longer, rising]


def _ranked_of_both(early: list[Floats], late: list[Floats], rank: int) -> Floats:
    """Of all ways to take rank + 1 values off the low ends of two runs, the least maximum."""
    tops = (np.maximum(early[i], late[rank - 1 - i]) for i in range(rank))
    alone = (runs[rank] for runs in (early, late) if rank < len(runs))
    return reduce(np.minimum, chain(tops, alone))


def _ranked(tile: Floats, window: int, rank: int) -> Floats:
    from scipy.ndimage import rank_filter

    # SciPy's heap filter takes one dimension only, so the columns are laid end to end.
    ranked = rank_filter(tile.T.ravel(), rank, window).reshape(tile.shape[::-1]).T
    return np.asarray(ranked[window // 2 :][: len(tile) - window + 1])
