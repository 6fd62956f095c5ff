"""Canonical correlation analysis (Hotelling, 1936), with a ridge on each view (Vinod, 1976).

Each view is first reduced to its standardised principal components. That copes with views that are
wide or collinear, and makes the ridge a mere change of each component's variance.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.rank.dependence import effective_count
from eigenlens.core.rank.folds import SAMPLE_ROWS, sample_rows, split_rows
from eigenlens.core.solvers.finish import signs
from eigenlens.errors import InputError, naming
from eigenlens.messages import setting, tr
from eigenlens.methods.preparation import blank, in_range
from eigenlens.methods.variates import DecomposedView, Variates

_RIDGES = (0.0, 0.001, 0.01, 0.1, 0.3, 0.6, 0.9, 0.99)
_AMPLE_ROWS = 5  # rows a dimension, from which chance correlations are modest
_STANDARD_ERRORS = 3  # folds share their training rows, which widens the spread of chance
Names = tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class CanonicalFit:
    """Pairs of unit-variance variates, and the correlation of each pair on the fitted rows.

    `slopes`, k by the columns of both views, regress those on the first view's variates.
    """

    score_prefix: ClassVar[str] = "CV"

    first: Variates
    second: Variates
    correlations: Floats
    slopes: Floats
    regularization: float
    second_names: Names = None

    @property
    def k(self) -> int:
        return self.first.k

    def scores(self, rows: Rows) -> Floats:
        """The first view's variates."""
        return self.first.scores(rows)

    def rebuild(self, scores: Floats) -> Floats:
        """The first view's expected rows, given its variates."""
        mean = self.first.imputer.mean
        return np.asarray(scores @ self.slopes[:, : len(mean)] + mean)

    def predict(self, rows: Rows) -> Floats:
        """The second view's expected rows, given the first view's variates."""
        mean = self.second.imputer.mean
        return np.asarray(self.scores(rows) @ self.slopes[:, -len(mean) :] + mean)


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
            tr(
                "the views must have the same rows; got {n_first:,} and {n_second:,}",
                n_first=len(first),
                n_second=len(second),
            )
        )
    if (empty := blank(first) | blank(second)).any():
        first, second = first[~empty], second[~empty]
    with naming(names[0]):
        ours = DecomposedView.of(first)
    with naming(names[1]):
        theirs = DecomposedView.of(second)
    pair = _Pair(ours, theirs)
    max_count = min(pair.cross.shape)
    k = None if k == "auto" else k
    if k is not None and not (isinstance(k, int | np.integer) and 1 <= k <= max_count):
        raise InputError(
            tr(
                "these views (n_features = {n_first:,} and {n_second:,}) have between 1 and "
                "{maximum:,} canonical pairs; got {given}",
                n_first=first.shape[1],
                n_second=second.shape[1],
                maximum=max_count,
                given=setting("n_components", k),
            )
        )
    if regularization == "auto":
        ample = len(first) >= _AMPLE_ROWS * sum(pair.cross.shape)
        ridge = 0.0 if ample else _tuned_ridge(ours.rows, theirs.rows)
    else:
        ridge = in_range(tr("regularization, unless it is 'auto',"), regularization, 0, 1)
    left, right, correlations = pair.solve(
        ridge, int(min(k or max_count, max_components or max_count))
    )
    flips = signs(ours.loadings(left))[:, None]
    left, right = left * flips, right * flips
    variates = ours.variates(left), theirs.variates(right)
    return CanonicalFit(*variates, correlations, pair.slopes(left), ridge, names[1])


def held_out_correlations(
    first: Floats, second: Floats, k: int, ridges: Floats, *, ordered: bool = False
) -> Floats:
    """Each pair's correlation on rows left out of its fit, ridges by k, over five folds."""
    sample = sample_rows(len(first))
    first = first[sample]
    second = second[sample]
    sums = np.zeros((3, len(ridges), k))
    for split in split_rows(len(first), 5, ordered=ordered):
        known = (first[split.train], second[split.train])
        new = split.test
        if not all(np.ptp(view, axis=0).any() for view in known):
            continue
        pair = _Pair(*map(DecomposedView.of, known))
        ours = pair.axes[0].scores(first[new])
        theirs = pair.axes[1].scores(second[new])
        for i, ridge in enumerate(ridges):
            left, right, _ = pair.solve(ridge, k)
            a, b = ours @ left.T, theirs @ right.T
            sums[:, i, : len(left)] += np.sum([a * b, a * a, b * b], axis=1)
    sizes = np.sqrt(sums[1] * sums[2])
    return np.asarray(np.divide(sums[0], sizes, np.zeros(sizes.shape), where=sizes > 0))


def chance_correlations(
    fit: CanonicalFit, first: Floats, second: Floats, *, ordered: bool
) -> Floats:
    """For each pair, the held-out correlation that chance rarely passes (by Fisher's z).

    Rows in time order count for less, the more slowly the pair changes.
    """
    products = np.nan_to_num(fit.first.scores(first) * fit.second.scores(second))
    counts = [effective_count(pair) if ordered else len(pair) for pair in products.T]
    return np.asarray(np.tanh(_STANDARD_ERRORS / np.sqrt(np.minimum(counts, SAMPLE_ROWS))))


def _tuned_ridge(first: Floats, second: Floats) -> float:
    return _RIDGES[int(held_out_correlations(first, second, 1, np.array(_RIDGES)).argmax())]


class _Pair:
    """Two views' principal axes, and the covariance between their scores."""

    def __init__(self, first: DecomposedView, second: DecomposedView) -> None:
        self.axes = first.axes, second.axes
        products = first.axes.scores(first.rows).T @ second.axes.scores(second.rows)
        self.cross = products / first.axes.dof

    def solve(self, ridge: float, k: int) -> tuple[Floats, Floats, Floats]:
        """Both views' combinations of their scores, k by components, and the correlations."""
        ours, theirs = (1 / np.sqrt((1 - ridge) * axes.variances + ridge) for axes in self.axes)
        whitened = self.cross * ours[:, None] * theirs
        right = singular_pairs(whitened)[1][:k]
        # QR leaves the products as they are, and completes them where a correlation is zero.
        left = np.linalg.qr(whitened @ right.T)[0].T
        left, right = (
            mix / np.sqrt(mix**2 @ axes.variances)[:, None]
            for mix, axes in zip((left * ours, right * theirs), self.axes, strict=True)
        )
        correlations = np.sum(left @ self.cross * right, axis=1)
        right *= np.where(correlations < 0, -1.0, 1.0)[:, None]
        return left, right, np.minimum(np.abs(correlations), 1.0)

    def slopes(self, left: Floats) -> Floats:
        """Regress the columns of both views on these variates of the first."""
        first, second = self.axes
        own = left * first.variances
        covariances = [
            own @ first.components * first.divisor,
            left @ self.cross @ second.components * second.divisor,
        ]
        return np.asarray(np.linalg.lstsq(own @ left.T, np.hstack(covariances))[0])
