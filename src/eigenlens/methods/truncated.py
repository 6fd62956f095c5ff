"""The leading singular vectors of rows as they are: not centred, and never made dense."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments, non_finite_error, summarise
from eigenlens.core.rules import Keep, checked_keep
from eigenlens.core.solvers import lanczos
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import RANK_TOLERANCE, Problem, Request
from eigenlens.core.solvers.select import Costs
from eigenlens.core.source import ArraySource
from eigenlens.errors import InputError


@dataclass(frozen=True, eq=False)
class TruncatedFit:
    """Axes through the origin, whose `variances` are mean squares, and the centred variances."""

    axes: Decomposition
    score_variances: Floats
    total_variance: float

    @property
    def k(self) -> int:
        return self.axes.k

    def scores(self, rows: Rows) -> Floats:
        """Gaps are refused: axes through the origin are no model from which to fill them."""
        if not np.isfinite(rows.sum(dtype=np.float64)):
            raise non_finite_error(rows, np.arange(rows.shape[1]))
        return self.axes.scores(rows)

    def rebuild(self, scores: Floats) -> Floats:
        return self.axes.rebuild(scores)


def fit_truncated(
    rows: Rows, keep: Keep = 2, *, max_components: int | None = None, seed: int = 0
) -> TruncatedFit:
    """A share in `keep` is one of the sum of squares.

    >>> fit_truncated(np.array([[3.0, 4.0], [6.0, 8.0]]), 1).axes.components
    array([[0.6, 0.8]])
    """
    keep, source = checked_keep(keep), ArraySource(rows)
    if isinstance(keep, str) or (isinstance(keep, int) and keep > min(rows.shape)):
        raise InputError(
            f"truncated SVD keeps a share, or between 1 and {min(rows.shape):,} components of "
            f"n_samples = {rows.shape[0]:,} by n_features = {rows.shape[1]:,}; got {keep!r}"
        )
    moments = summarise(source, diagonal=True)
    squares = np.maximum(moments.squares, 0) + moments.weight * moments.mean**2
    # No mean is estimated, so every row is a degree of freedom: as if there were one row more.
    zeros, count = np.zeros(source.n_columns), moments.count + 1
    about_zero = Moments(count, float(count), zeros, zeros, squares)
    request = Request(keep, False, min(max_components or count, *rows.shape), seed)
    problem = Problem(request, about_zero, RANK_TOLERANCE[source.precision])
    costs = Costs.of(source)
    axes = finish(lanczos.solve(source, problem, costs.product, 8 if costs.sparse else 16))
    variances = np.maximum(axes.variances - (axes.components @ moments.mean) ** 2, 0.0)
    return TruncatedFit(axes, variances, float(moments.squares.sum() / moments.weight))
