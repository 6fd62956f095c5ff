"""Cross-validate PLS at every count of components at once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import Split
from eigenlens.core.threads import blas_for
from eigenlens.errors import MissingValuesError
from eigenlens.methods.pls.fit import PLSFit, fit_pls, is_tall, joint_moments, pls_of_moments
from eigenlens.methods.preparation import filled, fit_imputer, is_complete

MAX_COMPONENTS = 30
"""How far a search for the count goes."""
_MAX_SUMMARY_CELLS = 20_000_000


def held_out_squares(
    rows: Rows, targets: Floats, splits: Sequence[Split], k: int, *, scale: bool
) -> Floats:
    """Each fold's sum of squared errors, folds by k by targets. The folds part the rows.

    A tall table is read once: each fold is summarised, and the others' summaries are merged.
    The training rows' missing values are filled once for all folds, without the targets.
    """
    n_cells = len(splits) * rows.shape[1] ** 2
    if is_tall(rows, k * len(splits)) and n_cells <= _MAX_SUMMARY_CELLS:
        with suppress(MissingValuesError), blas_for(rows.size):
            return _padded(list(_by_summaries(rows, targets, splits, k, scale)), k)
    whole = rows
    if not (is_sparse(rows) or is_complete(rows)):
        whole = filled(rows, fit_imputer(rows, rough=True))
    squares = [
        _squares(fit_pls(whole[train], targets[train], k, scale=scale), rows[test], targets[test])
        for train, test in splits
    ]
    return _padded(squares, k)


def as_good_as_best(squares: Floats) -> np.ndarray:
    """One bool a count, given folds by counts: whether it is within a standard error of the best.

    They are compared fold by fold, as some folds are harder than others at every count.
    """
    excess = squares - squares[:, [squares.sum(axis=0).argmin()]]
    return np.asarray(excess.mean(axis=0) <= excess.std(axis=0, ddof=1) / np.sqrt(len(squares)))


def _by_summaries(
    rows: Rows, targets: Floats, splits: Sequence[Split], k: int, scale: bool
) -> Iterator[Floats]:
    folds = [joint_moments(rows[_sliced(test)], targets[test]) for _, test in splits]
    before = list(accumulate(folds[:-1], Moments.merge))
    after = list(accumulate(folds[:0:-1], Moments.merge))[::-1]
    others = [after[0], *map(Moments.merge, before[:-1], after[1:]), before[-1]]
    for fold, training in zip(folds, others, strict=True):
        yield _summarised_squares(pls_of_moments(training, rows.shape[1], k, scale=scale), fold)


def _sliced(positions: np.ndarray) -> np.ndarray | slice:
    """A block of consecutive rows needs no copy."""
    is_block = positions[-1] - positions[0] + 1 == len(positions)
    return slice(positions[0], positions[-1] + 1) if is_block else positions


def _summarised_squares(fit: PLSFit, fold: Moments) -> Floats:
    """The errors are linear in the columns and targets, so the summary gives their squares."""
    p, to_scores = len(fit.mean), fit.components / fit.divisor
    scatter = to_scores @ fold.scatter[:p, :p] @ to_scores.T
    cross, loadings = to_scores @ fold.scatter[:p, p:], fit.target_loadings
    overlap = (2 * np.tril(scatter, -1) + np.diag(scatter.diagonal())) @ loadings
    spread = fold.squares[p:] + np.cumsum(loadings * (overlap - 2 * cross), axis=0)
    shift = np.cumsum((to_scores @ (fold.mean[:p] - fit.mean))[:, None] * loadings, axis=0)
    bias = fold.mean[p:] - fit.target_mean - shift
    return np.asarray(np.maximum(spread, 0.0) + fold.weight * bias**2)


def _squares(fit: PLSFit, rows: Rows, targets: Floats) -> Floats:
    scores = np.nan_to_num(fit.scores(dense(rows).astype(np.float64, copy=False)))
    predicted = fit.target_mean + np.cumsum(scores[:, :, None] * fit.target_loadings, axis=1)
    return np.asarray(np.sum((targets[:, None] - predicted) ** 2, axis=0))


def _padded(squares: Sequence[Floats], k: int) -> Floats:
    """A fold that ran out of components keeps its last error."""
    return np.array([np.pad(fold, [(0, k - len(fold)), (0, 0)], "edge") for fold in squares])
