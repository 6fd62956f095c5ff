"""The route for large or sparse data: block Lanczos on the implicit covariance."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats, Precision, is_sparse
from eigenlens.core.centred import Centred, Transposed
from eigenlens.core.solvers.krylov import Operator, leading_eigenpairs
from eigenlens.core.solvers.problem import ACCURACY, Problem, Solution
from eigenlens.core.source import ArraySource, Source

NAME = "randomized"
_CHEAP = 2e6  # where a product costs less than this, converging to rounding costs nothing much
_CARRIED = 1e-6  # eigenvectors under this share of the largest value do not carry back accurately


def solve(
    source: Source, problem: Problem, cost: float, block: int, budget: float = np.inf
) -> Solution:
    """`cost` is the work of one vector's product; past `budget`, `OverBudgetError` is raised."""
    centred = Centred.of(source, problem.moments, problem.gain)
    iterate = partial(_iterate, problem, source.precision, cost, block, budget)
    if isinstance(source, ArraySource) and _is_wide_and_sparse(source):
        # The rows-by-rows product has the same eigenvalues, and shorter vectors to keep orthogonal.
        transposed = Transposed.of(source, centred)
        values, left = iterate(lambda v, precision: transposed.gram_times(v), len(transposed.roots))
        if values[-1] > _CARRIED * values[0]:
            return Solution(problem, NAME, values, transposed.carried_back(left), complete=False)
    values, vectors = iterate(centred.covariance_times, source.n_columns)
    return Solution(problem, NAME, values, vectors, complete=False)


def _is_wide_and_sparse(source: ArraySource) -> bool:
    return is_sparse(source.rows) and 2 * source.rows.shape[0] < source.n_columns


def _iterate(
    problem: Problem,
    precision: Precision,
    cost: float,
    block: int,
    budget: float,
    times: Callable[..., Floats],
    size: int,
) -> tuple[Floats, Floats]:
    """Converge with the cheapest products that keep the promise."""
    cheap = cost < _CHEAP

    def count(values: Floats) -> int | None:
        k = problem.count(values)
        return k and min(k, problem.greatest_rank)

    first = np.float64 if cheap else problem.first_products(precision)
    for products in dict.fromkeys([first, np.float64]):
        values, vectors = leading_eigenpairs(
            Operator(partial(times, precision=products), size, cost),
            count,
            accuracy=1e-14 if cheap else ACCURACY[precision],
            negligible=problem.tolerance if products is np.float64 else 1e-5,
            block=block,
            random_state=problem.request.random_state,
            budget=budget,
        )
        if count(values) == len(values) and problem.total - values.sum() > 2e-3 * problem.total:
            break  # float32 products resolved all that is kept, and the noise variance too
    return values, vectors
