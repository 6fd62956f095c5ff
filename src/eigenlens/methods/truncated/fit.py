"""The leading singular vectors of rows as they are: not centred, and never made dense."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import wanted_eigenpairs
from eigenlens.core.moments import Moments, summarise
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import SCREE_LENGTH, NComponents, checked_n_components, leading_elbow
from eigenlens.core.solvers import lanczos
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.krylov import Operator, OverBudgetError, leading_eigenpairs
from eigenlens.core.solvers.problem import RANK_TOLERANCE, Problem, Request
from eigenlens.core.solvers.select import Costs
from eigenlens.core.source import ArraySource
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError, MissingValuesError
from eigenlens.messages import tr


@brief
@dataclass(frozen=True, eq=False)
class TruncatedFit:
    """Axes through the origin, whose `variances` are mean squares, and the centred variances.

    `spectrum` holds the leading shares of the sum of squares, where k was chosen from them.
    """

    score_prefix: ClassVar[str] = "SV"
    takes_sparse: ClassVar[bool] = True

    axes: Decomposition
    score_variances: Floats
    total_variance: float
    spectrum: Floats | None = None

    @property
    def k(self) -> int:
        return self.axes.k

    def scores(self, rows: Rows) -> Floats:
        with _refusing_missing_values():
            return self._projection(rows)

    def rebuild(self, scores: Floats) -> Floats:
        return self.axes.rebuild(scores)

    @cached_property
    def _projection(self) -> Projection:
        axes = self.axes
        matrix = np.ascontiguousarray(axes.components.T)
        cancelling = axes.variances[-1] < 1e-4 * axes.variances[0]
        return Projection(axes.mean, np.sqrt(axes.column_variances), matrix, bool(cancelling))


def fit_truncated(
    rows: Rows,
    n_components: NComponents = 2,
    *,
    max_components: int | None = None,
    random_state: int = 0,
) -> TruncatedFit:
    """A share in `n_components` is one of the sum of squares.

    >>> fit_truncated(np.array([[3.0, 4.0], [6.0, 8.0]]), 1).axes.components
    array([[0.6, 0.8]])
    """
    n_components, spectrum = checked_n_components(n_components), None
    if n_components == "auto":
        leading = fit_truncated(rows, min(SCREE_LENGTH, *rows.shape), random_state=random_state)
        # The first component of uncentred rows is mostly their mean, and dwarfs the scree.
        n_components = 1 + leading_elbow(leading.axes.variances[1:]) if leading.k > 1 else 1
        spectrum = leading.axes.ratios
    source = ArraySource(rows)
    if isinstance(n_components, str) or (
        isinstance(n_components, int) and n_components > min(rows.shape)
    ):
        raise InputError(
            tr(
                "truncated SVD keeps a share, or between 1 and {maximum:,} components of "
                "n_samples = {n_rows:,} by n_features = {n_columns:,}; got {n_components!r}",
                maximum=min(rows.shape),
                n_rows=rows.shape[0],
                n_columns=rows.shape[1],
                n_components=n_components,
            )
        )
    with _refusing_missing_values():
        moments = summarise(source, diagonal=True)
    squares = np.maximum(moments.squares, 0) + moments.weight * moments.mean**2
    # No mean is estimated, so every row is a degree of freedom: as if there were one row more.
    zeros = np.zeros(source.n_columns)
    count = moments.count + 1
    about_zero = Moments(count, float(count), zeros, zeros, squares)
    request = Request(n_components, False, min(max_components or count, *rows.shape), random_state)
    problem = Problem(request, about_zero, RANK_TOLERANCE[source.precision])
    costs = Costs.of(source)
    with single_threaded_blas():  # the products have threads of their own, and the rest is small
        axes = finish(lanczos.solve(source, problem, costs.product, 8 if costs.sparse else 16))
    variances = np.maximum(axes.variances - (axes.components @ moments.mean) ** 2, 0.0)
    return TruncatedFit(axes, variances, float(moments.squares.sum() / moments.weight), spectrum)


@contextmanager
def _refusing_missing_values() -> Iterator[None]:
    """Axes through the origin are no model to impute them from."""
    try:
        yield
    except MissingValuesError as error:
        message = tr(
            "truncated SVD cannot take the missing values (NaN) in {columns}; write 0 where a "
            "blank means none, or use PCA, which imputes them"
        )
        raise MissingValuesError(message, error.columns) from None


def leading_singular_pairs(
    matrix: Floats, count: Callable[[Floats], int | None], likely: int, random_state: int
) -> tuple[Floats, Floats]:
    """A dense matrix's squared singular values, largest first, and right singular vectors.

    `count(squares)` says how many are wanted, or None if more than these; about `likely` will be.
    """
    side = min(matrix.shape)
    if side > 12 * (likely + 16):
        operator = Operator(lambda v: (v @ matrix.T) @ matrix, matrix.shape[1], 4.0 * matrix.size)
        budget = side * matrix.size + 5.0 * side**3
        try:
            return leading_eigenpairs(
                operator, count, accuracy=1e-13, random_state=random_state, budget=budget
            )
        except OverBudgetError:
            pass
    wide = side < matrix.shape[1]
    products = matrix @ matrix.T if wide else matrix.T @ matrix
    squares, vectors = wanted_eigenpairs(
        products, lambda squares: min(count(squares) or side, side)
    )
    if wide:
        vectors = vectors @ matrix
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.maximum(squares[: len(vectors)], 0.0), vectors
