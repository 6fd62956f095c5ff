"""Canonical correlation analysis (Hotelling, 1936), with a ridge on each view (Vinod, 1976).

Each view is first reduced to its standardised principal components. That copes with views that are
wide or collinear, and makes the ridge a mere change of each component's variance.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.folds import sample_rows, split_rows
from eigenlens.core.moments import Moments
from eigenlens.core.pca import fit_pca
from eigenlens.core.solvers.finish import signs
from eigenlens.errors import InputError, naming
from eigenlens.methods.preparation import blank, filled, fit_filler, in_range
from eigenlens.methods.variates import Variates

_RIDGES = (0.0, 0.001, 0.01, 0.1, 0.3, 0.6, 0.9, 0.99)
_AMPLE_ROWS = 5  # rows a dimension, from which chance correlations are modest
_NEGLIGIBLE = 1e-12
Names = tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class CanonicalFit:
    """Pairs of unit-variance variates, and the correlation of each pair on the fitted rows."""

    first: Variates
    second: Variates
    correlations: Floats
    regularization: float
    second_names: Names = None

    @property
    def k(self) -> int:
        return self.first.k

    def scores(self, rows: Rows) -> Floats:
        """The first view's variates."""
        return self.first.scores(rows)


def fit_canonical(
    first: Rows,
    second: Rows,
    k: Any = None,
    *,
    max_components: int | None = None,
    regularization: float | Literal["auto"] = "auto",
    names: tuple[Names, Names] = (None, None),
) -> CanonicalFit:
    """`regularization` moves each view's correlation matrix that share of the way to the identity.

    "auto" is none where rows are ample, and otherwise the share that cross-validates best.
    """
    if len(first) != len(second):
        raise InputError(
            f"the views must have the same rows; got {len(first):,} and {len(second):,}"
        )
    both = ~(blank(first) | blank(second))
    first, second, fillers = first[both], second[both], []
    for view, columns in zip((first, second), names, strict=True):
        with naming(columns):
            fillers.append(fit_filler(view))
    first, second = filled(first, fillers[0]), filled(second, fillers[1])
    pair = _Pair(first, second)
    most = min(pair.cross.shape)
    if k is not None and not (isinstance(k, int | np.integer) and 1 <= k <= most):
        raise InputError(
            f"these views (n_features = {first.shape[1]:,} and {second.shape[1]:,}) have between 1 "
            f"and {most:,} canonical pairs; got n_components={k!r}"
        )
    if regularization == "auto":
        ample = len(first) >= _AMPLE_ROWS * sum(pair.cross.shape)
        ridge = 0.0 if ample else _tuned_ridge(first, second)
    else:
        ridge = in_range("regularization, unless it is 'auto',", regularization, 0, 1)
    left, right, correlations = pair.solve(ridge, int(min(k or most, max_components or most)))
    ours, theirs = Variates.of(fillers[0], left, first), Variates.of(fillers[1], right, second)
    flips = signs(ours.loadings)
    return CanonicalFit(ours.flipped(flips), theirs.flipped(flips), correlations, ridge, names[1])


def held_out_correlations(first: Floats, second: Floats, k: int, ridges: Floats) -> Floats:
    """Each pair's correlation on rows left out of its fit, ridges by k, over five folds."""
    sample = sample_rows(len(first))
    first, second, sums = first[sample], second[sample], np.zeros((3, len(ridges), k))
    for split in split_rows(len(first), 5):
        known, new = (first[split.train], second[split.train]), split.test
        if not all(np.ptp(view, axis=0).any() for view in known):
            continue
        pair = _Pair(*known)
        for i, ridge in enumerate(ridges):
            left, right, _ = pair.solve(ridge, k)
            a = (first[new] - pair.views[0].mean) @ left.T
            b = (second[new] - pair.views[1].mean) @ right.T
            sums[:, i, : len(left)] += np.sum([a * b, a * a, b * b], axis=1)
    sizes = np.sqrt(sums[1] * sums[2])
    return np.asarray(np.divide(sums[0], sizes, np.zeros(sizes.shape), where=sizes > 0))


def _tuned_ridge(first: Floats, second: Floats) -> float:
    return _RIDGES[int(held_out_correlations(first, second, 1, np.array(_RIDGES)).argmax())]


class _Pair:
    """Two views' principal axes, and the covariance between their scores."""

    def __init__(self, first: Floats, second: Floats) -> None:
        self.views = principal_axes(first), principal_axes(second)
        scores = np.hstack([self.views[0].scores(first), self.views[1].scores(second)])
        self.cross = Moments.of(scores).covariance[: self.views[0].k, self.views[0].k :]

    def solve(self, ridge: float, k: int) -> tuple[Floats, Floats, Floats]:
        """Both views' weights, k by columns, and the correlations."""
        ours, theirs = (1 / np.sqrt((1 - ridge) * view.variances + ridge) for view in self.views)
        whitened = self.cross * ours[:, None] * theirs
        right = singular_pairs(whitened)[1][:k]
        # QR leaves the products as they are, and completes them where a correlation is zero.
        left = np.linalg.qr(whitened @ right.T)[0].T
        left, right = (
            mix / np.sqrt(mix**2 @ view.variances)[:, None]
            for mix, view in zip((left * ours, right * theirs), self.views, strict=True)
        )
        correlations = np.sum(left @ self.cross * right, axis=1)
        right *= np.where(correlations < 0, -1.0, 1.0)[:, None]
        a, b = self.views
        weights = left @ a.components / a.divisor, right @ b.components / b.divisor
        return *weights, np.minimum(np.abs(correlations), 1.0)


def principal_axes(rows: Floats) -> Decomposition:
    """The standardised PCA of complete rows, with every component that is not null."""
    axes = fit_pca(rows, scale=True)
    return axes.truncated(int(np.sum(axes.variances > _NEGLIGIBLE * axes.variances[0])))
