"""Held-out reconstruction error over training error, and how much of that is only sampling."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memo import remembered
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import by_blocks
from eigenlens.core.rank.folds import SAMPLE_ROWS, Fold, Split, fit_folds, sample_rows, split_rows
from eigenlens.core.threads import single_threaded_blas

FoldFits: TypeAlias = Callable[[Rows, Sequence[Split]], Iterable[Fold]]
N_SPLITS = 5
_DRAWS = 16
_BLAMED = 0.1  # of the excess
_MIN_STAYING = 0.05
_LARGEST_SIDE = 150  # the ratio depends on the proportions of n, p and k more than on their sizes
_MAX_AUTOCORRELATION = 0.9
_FIRST_ROWS, _MAX_SCORED = 2000, 100_000
_SPLIT_CELLS = 1_000_000


class Excess(NamedTuple):
    """Held-out error over training error, and any column that makes much of the difference."""

    ratio: float
    column: int | None

    @staticmethod
    def of(model: Decomposition, held_out: Floats, training: Floats) -> "Excess | None":
        """From each column's part in the two errors; None without a training error.

        The components take up part of a column's departure, and pass it to the residuals of its
        neighbours. Dividing by the share that stays gives it back, as a reconstruction would.
        """
        if not training.any():
            return None
        added = np.maximum(held_out - training, 0.0)
        added /= np.maximum(1 - (model.components**2).sum(axis=0), _MIN_STAYING)
        column = int(added.argmax()) if added.max() >= _BLAMED * added.sum() else None
        return Excess(float(held_out.sum() / training.sum()), column)


def column_errors(model: Decomposition, rows: Rows) -> Floats:
    """Each column's part in the mean squared residual of an observed cell."""

    def measure(block: Rows) -> Floats:
        squares = model.residuals(block) ** 2
        return np.append(np.nansum(squares, axis=0), np.count_nonzero(~np.isnan(squares)))[None]

    totals = by_blocks(measure, rows).sum(axis=0)
    return np.asarray(totals[:-1] / max(totals[-1], 1))


def new_rows_excess(model: Decomposition, train: Rows | None, test: Rows) -> Excess | None:
    """Without the training rows, their error is what the model says that it left out."""
    held_out = column_errors(model, test[sample_rows(test.shape[0], _MAX_SCORED)])
    if train is None:
        left = np.maximum(model.column_variances - (model.loadings**2).sum(axis=0), 0.0)
        return Excess.of(model, held_out, left / len(left) * (1 - 1 / model.n_rows))
    return Excess.of(
        model, held_out, column_errors(model, train[sample_rows(train.shape[0], _MAX_SCORED)])
    )


def split_size(rows: Rows, fit: FoldFits | None) -> int:
    """How many rows are split. A PCA is quick, and a sample holds few of a table's rare values."""
    affordable = SAMPLE_ROWS if fit else max(SAMPLE_ROWS, _SPLIT_CELLS // rows.shape[1])
    return int(min(rows.shape[0], affordable))


def split_excess(
    model: Decomposition, rows: Rows, *, ordered: bool, random_state: int, fit: FoldFits | None
) -> Excess | None:
    """The excess over five refits, by `fit` or else by PCA; None if they leave no error."""
    rows = rows[sample_rows(rows.shape[0], split_size(rows, fit), random_state=random_state)]
    splits = split_rows(rows.shape[0], N_SPLITS, ordered=ordered, random_state=random_state)
    held_out, training = np.zeros((2, rows.shape[1]))
    scale, units = model.scale is not None, model.divisor
    if fit is None and isinstance(rows, np.ndarray) and len(rows) < model.n_rows:
        # Part of a sample can lack a column's rare values, which that part of the table holds.
        # Scaled by such a part, one held-out row would outweigh all the others.
        rows, scale, units = rows / units, False, np.ones_like(units)
    for fold in fit(rows, splits) if fit else _pca_folds(rows, splits, model.k, scale):
        if fold.model.unexplained < 1e-20:
            return None
        # In the whole table's units, a column that a fold saw hardly move weighs like any other.
        gain = (fold.model.divisor / units[fold.columns]) ** 2
        held_out[fold.columns] += gain * column_errors(fold.model, fold.take(fold.test))
        training[fold.columns] += gain * column_errors(fold.model, fold.take(fold.train))
    return Excess.of(model, held_out, training)


def _pca_folds(rows: Rows, splits: Sequence[Split], k: int, scale: bool) -> list[Fold]:
    """The search for a smaller k that holds asks for the same folds again, and they serve it."""

    def fit() -> tuple[int, list[Fold]]:
        return k, list(fit_folds(rows, splits, k, scale=scale))

    fitted_k, folds = remembered("item 4", fit, rows, splits[0].test, scale)
    if fitted_k < k:
        return fit()[1]
    return [replace(fold, model=fold.model.truncated(min(k, fold.model.k))) for fold in folds]


def autocorrelation(model: Decomposition, rows: Rows) -> Floats:
    """The correlation of one row with the next, for each component and then the residual."""
    first = rows[:_FIRST_ROWS]
    scores, residuals = np.nan_to_num(model.scores(first)), np.nan_to_num(model.residuals(first))
    found = []
    for part in (*scores.T, residuals):
        part = part - part.mean(axis=0, dtype=np.float64)
        found.append(np.sum(part[1:] * part[:-1]) / (np.sum(part * part) or 1.0))
    return np.clip(np.array(found, np.float64), 0.0, _MAX_AUTOCORRELATION)


@single_threaded_blas()
def sampling_limit(
    model: Decomposition,
    n_train: int,
    n_test: int,
    autocorrelations: Floats | None = None,
    random_state: int = 0,
) -> float:
    """The ratio that sampling alone rarely passes, by simulating Gaussian rows of this shape.

    A sample's eigenvalues are spread wider than the true ones, which makes its components look
    safer than they are. So rows are drawn both with these eigenvalues and with equal ones, and
    the higher limit stands. `autocorrelations` make successive rows as alike as the data's.
    """
    p = int((~model.constant).sum())
    values = np.append(model.variances, np.full(max(p - model.k, 0), model.noise_variance))[:p]
    if model.spectrum is not None and len(model.spectrum) == p:
        values = model.spectrum
    autocorrelations = np.zeros(1) if autocorrelations is None else autocorrelations
    autocorrelations = autocorrelations[np.minimum(np.arange(p), len(autocorrelations) - 1)]
    shrink = max(1.0, min(n_train, p) / _LARGEST_SIDE)
    n, k = round(n_train / shrink), max(1, int(model.k / shrink))
    columns = (np.arange(min(int(p / shrink), 10 * n)) * shrink).astype(int)
    n, k = min(n, 1000 + 10 * len(columns)), min(k, len(columns) - 1, n - 2)
    n_test = min(n_test, max(n, 100))
    rng, limit = np.random.default_rng(random_state), 1.0
    for spread in (np.sqrt(values[columns] / values[0]), 1.0):
        logs = []
        for _ in range(_DRAWS):
            train, test = (
                _simulated(rng, size, autocorrelations[columns]) * spread for size in (n, n_test)
            )
            fit = fit_pca(train, max(k, 1))
            errors = [max(column_errors(fit, rows).sum(), 1e-300) for rows in (test, train)]
            logs.append(np.log(errors[0] / errors[1]))
        limit = max(limit, float(np.exp(min(np.mean(logs) + 3 * np.std(logs, ddof=1), 700))))
    return limit


def _simulated(rng: np.random.Generator, n_rows: int, autocorrelations: Floats) -> Floats:
    """Independent columns of unit variance, each an autoregression of order one."""
    rows = rng.standard_normal((n_rows, len(autocorrelations)))
    if autocorrelations.any():
        rows[1:] *= np.sqrt(1 - autocorrelations**2)
        for i in range(1, n_rows):
            rows[i] += autocorrelations * rows[i - 1]
    return rows
