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
_CHEAP = 3e5  # where a product costs less than this, converging to rounding costs nothing much
_SHORT_SIDE = 700  # below this, iteration stands in for a direct route, and matches its axes
_CARRIED = 1e-6  # eigenvectors under this share of the largest value do not carry back accurately
_SLACK = 5000.0  # offsets of this many deviations cost the products about 1e-12
_UNSHIFTED = 1e-8  # down to this share of the largest, such products resolve an eigenvalue
_IN_FLOAT32 = 0.05, 1e-3  # the same in float32: as it is, and once measured again in float64


def solve(
    source: Source, problem: Problem, cost: float, block: int, budget: float = np.inf
) -> Solution:
    """Converge with quick products, and again with exact ones if those leave something out.

    `cost` is the work of one vector's product; past `budget`, `OverBudgetError` is raised.
    """
    iterate = partial(_iterate, problem, source.precision, cost, block, budget)
    centred = partial(Centred.of, source, problem.moments, problem.gain)
    if isinstance(source, ArraySource) and _is_wide_and_sparse(source):
        # The rows-by-rows product has the same eigenvalues, and shorter vectors to keep orthogonal.
        transposed = Transposed.of(source, centred())
        values, left = iterate(transposed.gram_times, len(transposed.roots), problem.tolerance)
        if values[-1] > _CARRIED * values[0]:
            return Solution(problem, NAME, values, transposed.carried_back(left), complete=False)
    elif source.precision is np.float64:  # rows that need no shifting need no copying
        values, vectors = iterate(centred(_SLACK).covariance_times, source.n_columns, _UNSHIFTED)
        if _count(problem, values) == len(values):
            return Solution(problem, NAME, values, vectors, complete=False)
    elif cost > _CHEAP and problem.fits_float32:
        times = partial(centred().covariance_times, precision=np.float32)
        # A vector's rounding lets some of the largest component in: the less, the longer it is.
        sure, findable = (share / source.n_columns**0.5 for share in _IN_FLOAT32)
        values, vectors = iterate(times, source.n_columns, findable)
        if _count(problem, values) == len(values) and values[-1] > findable * values[0]:
            if values[-1] < sure * values[0]:
                values, vectors = centred().eigenpairs_within(vectors)
            return Solution(problem, NAME, values, vectors, complete=False)
    values, vectors = iterate(centred().covariance_times, source.n_columns, problem.tolerance)
    return Solution(problem, NAME, values, vectors, complete=False)


def _is_wide_and_sparse(source: ArraySource) -> bool:
    return is_sparse(source.rows) and 2 * source.rows.shape[0] < source.n_columns


def _count(problem: Problem, values: Floats) -> int | None:
    k = problem.count(values)
    return k and min(k, problem.greatest_rank)


def _iterate(
    problem: Problem,
    precision: Precision,
    cost: float,
    block: int,
    budget: float,
    times: Callable[[Floats], Floats],
    size: int,
    negligible: float,
) -> tuple[Floats, Floats]:
    small = min(problem.moments.count, len(problem.varying)) < _SHORT_SIDE
    return leading_eigenpairs(
        Operator(times, size, cost),
        partial(_count, problem),
        accuracy=1e-14
        if cost < _CHEAP or (small and precision is np.float64)
        else ACCURACY[precision],
        negligible=negligible,
        block=block,
        random_state=problem.request.random_state,
        budget=budget,
    )
