"""The route for large or sparse data: block Lanczos on the implicit covariance."""

from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.centred import Centred
from eigenlens.core.krylov import Operator, leading_eigenpairs
from eigenlens.core.solvers.problem import ACCURACY, Problem, Solution
from eigenlens.core.source import Source

NAME = "randomized"
_CHEAP = 2e6  # where a product costs less than this, converging to rounding costs nothing much


def solve(
    source: Source, problem: Problem, cost: float, block: int, budget: float = np.inf
) -> Solution:
    """`cost` is the work of one vector's product; past `budget`, `OverBudgetError` is raised."""
    centred = Centred.of(source, problem.moments, problem.gain)
    cheap = cost < _CHEAP

    def count(values: Floats) -> int | None:
        k = problem.count(values)
        return k and min(k, problem.greatest_rank)

    first = np.float64 if cheap else problem.first_products(source.precision)
    for products in dict.fromkeys([first, np.float64]):
        times = partial(centred.covariance_times, precision=products)
        values, vectors = leading_eigenpairs(
            Operator(times, source.n_columns, cost),
            count,
            accuracy=1e-14 if cheap else ACCURACY[source.precision],
            negligible=problem.tolerance if products is np.float64 else 1e-5,
            block=block,
            seed=problem.request.seed,
            budget=budget,
        )
        if count(values) == len(values) and problem.total - values.sum() > 2e-3 * problem.total:
            break  # float32 products resolved all that is kept, and the noise variance too
    return Solution(problem, NAME, values, vectors, complete=False)
