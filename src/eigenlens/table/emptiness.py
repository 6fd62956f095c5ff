"""Columns that a table lacks in effect, so that a model's results rest on the others."""

import numpy as np

from eigenlens.core.blocks import Rows, is_sparse

_NEXT_TO_NONE = 0.1  # of the fullest column's values


def value_counts(rows: Rows) -> np.ndarray:
    """How many cells of each column are not missing."""
    n_rows, n_columns = rows.shape
    if not is_sparse(rows):
        return np.asarray(n_rows - np.count_nonzero(np.isnan(rows), axis=0))
    cells = rows.tocoo()
    return np.asarray(n_rows - np.bincount(cells.col[np.isnan(cells.data)], minlength=n_columns))


def empty_columns(counts: np.ndarray) -> np.ndarray:
    """One bool a column: whether it has no value, or is one of a majority with next to none.

    A few such columns are lab values; most of them is a feed that has stopped.

    >>> empty_columns(np.array([90, 2, 0])).tolist(), empty_columns(np.array([90, 2, 80])).tolist()
    ([False, True, True], [False, False, False])
    """
    scarce = counts < _NEXT_TO_NONE * counts.max(initial=0)
    return np.asarray(scarce if 2 * scarce.sum() > len(counts) else counts == 0)
