"""Choose k by how well held-out cells are predicted.

Holding out whole rows always favours more components, since a row's own cells give its scores.
So each cell of a held-out row is predicted from the row's other cells (the eigenvector method of
Bro, Kjeldahl, Smilde and Kiers, 2008). That is a leave-one-out regression on the components: its
error is the ordinary residual over one minus the cell's leverage, and needs no refit.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import Fold, fit_folds, sample_rows, split_rows
from eigenlens.core.rank.leave_one_out import leave_out_each
from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_LEFT_OUT = 500
"""Leave-one-out refits once a row, so in a longer table only this many rows take a turn."""
_FIRST_SEARCH = 32
_NEAR = 0.01  # a smaller k wins if its error is within this share of the least
_WILD = 3  # held-out rows are shrunk to at most this many times the usual size
_BLOCK_CELLS = 2_000_000
_MIN_INCOMPLETE = 40  # of a fold's incomplete rows, which take a QR decomposition each


@dataclass(frozen=True, eq=False)
class HoldoutCurve:
    """The error of held-out cells at each count of components; 1 is that of the column means."""

    counts: np.ndarray
    errors: Floats
    n_rows: int

    @property
    def k(self) -> int:
        return int(self.counts[np.argmax(self.errors <= self.errors.min() * (1 + _NEAR) + 1e-12)])


def holdout_curve(
    rows: Rows,
    *,
    scale: bool,
    leave_one_out: bool = False,
    likely: int = 0,
    max_components: int | None = None,
    weights: Floats | None = None,
    ordered: bool = False,
    random_state: int = 0,
) -> HoldoutCurve:
    """Cross-validate in five folds or one a row. Only observed cells are held out.

    The search widens until its best count is well inside it, and starts past a `likely` one.
    """
    usable = np.arange(rows.shape[0]) if weights is None else np.flatnonzero(weights)
    usable = usable[sample_rows(len(usable), random_state=random_state)]
    rows = rows[usable]
    weights = None if weights is None else weights[usable]
    n_rows, n_columns = rows.shape
    splits = split_rows(n_rows, ordered=ordered, random_state=random_state)
    n_train = min(len(split.train) for split in splits)
    fit = partial(fit_folds, rows, splits)
    # Folds are added in one unit: a fold's own would let a column that it saw hardly move
    # outweigh all the others.
    unit = _deviations(rows) if scale else np.ones(n_columns)
    if leave_one_out and not likely and n_columns > 2 * _FIRST_SEARCH and not is_sparse(rows):
        likely = generalised_count(next(fit(min(rows.shape), scale=scale, weights=weights)).model)
    if leave_one_out:
        turns = sample_rows(n_rows, MAX_LEFT_OUT, random_state=random_state)
        if not is_sparse(rows):  # moments cannot rescale values whose squares overflow
            rows, unit = rows / unit, np.ones(n_columns)
        n_train, fit = n_rows - 1, partial(leave_out_each, rows, turns)
    limit = min(n_columns - 1, n_train - 2)
    limit = max(1, min(limit, max_components or limit))
    max_k = limit if limit <= 2 * _FIRST_SEARCH else min(max(_FIRST_SEARCH, 3 * likely // 2), limit)
    while True:
        errors = _errors(fit(max_k, scale=scale, weights=weights), max_k, unit, weights)
        curve = HoldoutCurve(np.arange(1, max_k + 1), errors, n_rows)
        if max_k == limit or curve.k < 0.75 * max_k:
            return curve
        max_k = min(3 * max_k, limit)


def holdout_count(
    rows: Rows,
    rule: str,
    *,
    scale: bool,
    max_components: int | None = None,
    weights: Floats | None = None,
    ordered: bool = False,
    random_state: int = 0,
) -> int:
    """The k of the rule "cv" or "loo"."""
    return holdout_curve(
        rows,
        scale=scale,
        leave_one_out=rule == "loo",
        max_components=max_components,
        weights=weights,
        ordered=ordered,
        random_state=random_state,
    ).k


def generalised_count(whole: Decomposition) -> int:
    """The k of the rule "gcv", from a model of all components, without the rows.

    The fitted rows stand in for held-out ones, and their error is charged for the share of each
    column's degrees of freedom that its loadings use (Josse and Husson, 2012).
    """
    rank, n_columns = int(np.count_nonzero(whole.variances)), int((~whole.constant).sum())
    counts = np.arange(1, max(1, min(rank, n_columns - 1, whole.n_rows // 2)) + 1)
    root = whole.loadings[:rank] / np.sqrt(whole.variances[0])
    errors = _complete_errors(root, whole.components[: len(counts)])
    free = np.maximum(1 - counts / (whole.n_rows - 1), 1e-3)
    charged = np.minimum(errors[1:] / free[:, None] ** 2, errors[0])
    return HoldoutCurve(counts, charged.sum(axis=1) / errors[0].sum(), whole.n_rows).k


def cell_errors(standard: Floats, components: Floats) -> Floats:
    """Each column's summed squared error, k + 1 by columns, with 0 to k components, when each
    observed cell of these centred rows is predicted from the others in its row.

    Where the incomplete rows are many and long, a sample stands for them.
    """
    incomplete = np.isnan(standard).any(axis=1)
    errors = _complete_errors(standard[~incomplete], components)
    most, standard = max(_MIN_INCOMPLETE, _BLOCK_CELLS // components.size), standard[incomplete]
    standard = standard[sample_rows(len(standard), most)] * np.sqrt(max(len(standard) / most, 1))
    height = max(1, _BLOCK_CELLS // 8 // components.size)
    for start in range(0, len(standard), height):
        errors += _incomplete_errors(standard[start : start + height], components)
    return errors


def _errors(folds: Iterable[Fold], max_k: int, unit: Floats, weights: Floats | None) -> Floats:
    errors = np.zeros((max_k + 1, len(unit)))
    for fold in folds:
        found = _fold_errors(fold, weights)[np.minimum(np.arange(max_k + 1), fold.model.k)]
        gain = np.where(fold.model.constant, 0.0, fold.model.divisor) / unit[fold.columns]
        errors[:, fold.columns] += found * gain**2
    if not errors[0].any():
        raise InputError(tr("cross-validation found no variance in the held-out rows"))
    # A column with a component to itself cannot be predicted, and is charged as if by its mean.
    return np.asarray(np.minimum(errors[1:], errors[0]).sum(axis=1) / errors[0].sum())


def _deviations(rows: Rows) -> Floats:
    """Each column's standard deviation over its observed cells; 1 where there is none."""
    if is_sparse(rows):
        deviations = np.sqrt(Moments.of(rows, diagonal=True).variance)
    else:
        size = np.fmax(np.fmax.reduce(np.abs(rows, dtype=np.float64), axis=0), 1e-300)
        deviations = np.ma.masked_invalid(rows / size).std(axis=0).filled(0.0) * size
    return np.where(deviations > 0, deviations, 1.0)


def _fold_errors(fold: Fold, weights: Floats | None) -> Floats:
    model = fold.model
    errors = np.zeros((model.k + 1, len(model.mean)))
    for part in np.array_split(fold.test, 1 + len(fold.test) * len(model.mean) // _BLOCK_CELLS):
        standard = model.standardise(fold.take(part))
        # One wild cell spoils the prediction of its whole row, and must not decide for all rows.
        squares = np.nansum(np.where(model.constant, 0.0, standard) ** 2, axis=1, keepdims=True)
        standard /= np.sqrt(np.maximum(squares / (_WILD**2 * model.total_variance), 1.0))
        if weights is not None:
            standard *= np.sqrt(weights[part])[:, None]
        errors += cell_errors(standard, model.components)
    return errors


def _complete_errors(standard: Floats, components: Floats) -> Floats:
    """Complete rows share their leverages, so sums of products stand for them all."""
    scores = standard @ components.T
    products = scores.T @ scores
    earlier = (np.tril(products, -1) + np.tril(products)) @ components
    squares = np.einsum("ij,ij->j", standard, standard)
    residual = squares + np.cumsum(components * (earlier - 2 * scores.T @ standard), axis=0)
    free = 1 - np.cumsum(components**2, axis=0)
    errors = np.where(free > 1e-6, np.maximum(residual, 0) / np.maximum(free, 1e-6) ** 2, squares)
    return np.vstack([squares, errors])


def _incomplete_errors(standard: Floats, components: Floats) -> Floats:
    """Made orthonormal over a row's observed cells, the components still nest."""
    observed = ~np.isnan(standard)
    cells = np.where(observed, standard, 0.0)[:, :, None]
    basis = np.linalg.qr(observed[:, :, None] * components.T)[0]
    residual = cells - np.cumsum(basis * (cells.transpose(0, 2, 1) @ basis), axis=2)
    free = 1 - np.cumsum(basis * basis, axis=2)
    errors = np.where(free > 1e-6, residual / np.maximum(free, 1e-6), cells)
    squares = np.einsum("ijk,ijk,ij->kj", errors, errors, observed.astype(np.float64))
    return np.vstack([(cells**2).sum(axis=0).T, squares])
