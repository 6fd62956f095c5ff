"""The route for tall data: one pass for the covariance matrix, then its eigenpairs."""

from contextlib import suppress

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.centred import Centred
from eigenlens.core.eigen import eigenpairs, eigenpairs_cost, wanted_eigenpairs
from eigenlens.core.moments import summarise
from eigenlens.core.solvers.krylov import Operator, OverBudgetError, leading_eigenpairs, likely_cost
from eigenlens.core.solvers.problem import (
    ACCURACY,
    RANK_TOLERANCE,
    RESOLVED,
    Problem,
    Request,
    Solution,
)
from eigenlens.core.solvers.sample import first_products
from eigenlens.core.source import Source
from eigenlens.core.threads import single_threaded_blas

NAME = "covariance_eigh"
_MIN_ITERATED = 180  # a smaller matrix is reduced before an iteration has got going
_SPARE_AXES = 12  # measured beyond the kept ones, to open a gap


def solve(source: Source, request: Request) -> Solution:
    """Take the cheapest products that keep the promise: float32, float64, or a second look."""
    products = first_products(source, request)
    while True:
        moments = summarise(source, precision=products)
        problem = Problem(request, moments, RANK_TOLERANCE[source.precision])
        matrix = scaled_covariance(problem)
        values, vectors = kept_eigenpairs(matrix, problem)
        if problem.trusts(matrix, values, vectors, products):
            summary = moments if products is np.float64 else None
            return Solution(
                problem,
                NAME,
                values,
                _widened(vectors, problem),
                len(values) == len(matrix),
                summary,
            )
        if products is np.float64:
            break
        if mended := _mended(source, problem, matrix, values, vectors):
            return mended
        products = np.float64
    if len(vectors) < len(matrix):
        values, vectors = eigenpairs(matrix)
    return _refined(source, problem, values, _widened(vectors, problem))


def solve_moments(problem: Problem) -> Solution:
    """Solve from a summary alone, which cannot be refined."""
    values, vectors = kept_eigenpairs(scaled_covariance(problem), problem)
    complete = len(values) == problem.n_varying
    return Solution(problem, NAME, values, _widened(vectors, problem), complete)


def scaled_covariance(problem: Problem) -> Floats:
    """The covariance, or correlation, of the columns that vary."""
    varying = problem.varying
    scatter = problem.moments.scatter
    if problem.n_varying < len(varying):
        scatter = scatter[np.ix_(varying, varying)]
    if not problem.request.scale:
        return scatter * (1 / problem.moments.dof)
    gain = problem.gain[varying] / np.sqrt(problem.moments.dof)
    matrix: Floats = scatter * gain
    matrix *= gain[:, None]
    return matrix


def kept_eigenpairs(matrix: Floats, problem: Problem) -> tuple[Floats, Floats]:
    """The eigenvalues of a product matrix, and the eigenvectors of those that will be kept."""
    n_components = problem.request.n_components or len(matrix)
    cap = problem.request.max_components or len(matrix)
    if isinstance(n_components, int) and min(n_components, cap) > len(matrix) / 3:
        return eigenpairs(matrix)
    if isinstance(n_components, int) and problem.request.leading_only:
        return _leading(matrix, min(n_components, cap))
    return wanted_eigenpairs(matrix, lambda values: min(problem.count(values) or 1, len(values)))


def _leading(matrix: Floats, k: int) -> tuple[Floats, Floats]:
    """At least k eigenvalues and k eigenvectors, by iteration where that is quicker."""
    size = len(matrix)
    if size > _MIN_ITERATED:
        operator, budget = Operator.of(matrix), eigenpairs_cost(size, k)
        shares = matrix / matrix.trace()
        if likely_cost(size, operator.cost, k, 1 / np.einsum("ij,ij->", shares, shares)) < budget:
            with suppress(OverBudgetError), single_threaded_blas():
                found = leading_eigenpairs(
                    operator, lambda _: k, accuracy=1e-15, block=4 + k // 16 * 4, budget=budget
                )
                if len(found[0]) == k:
                    return found
    return wanted_eigenpairs(matrix, k)


def _refined(source: Source, problem: Problem, values: Floats, vectors: Floats) -> Solution:
    """Measure the smallest directions again, on their own, where rounding no longer hides them."""
    first = int(np.sum(values >= RESOLVED * values[0]))
    centred = Centred.of(source, problem.moments, problem.gain)
    small, axes = centred.eigenpairs_within(vectors[first:])
    values = np.concatenate([values[:first], np.minimum(small, values[first - 1])])
    vectors = np.vstack([vectors[:first], axes])
    return Solution(problem, NAME, values, vectors, summary=problem.moments)


def _mended(
    source: Source, problem: Problem, matrix: Floats, values: Floats, vectors: Floats
) -> Solution | None:
    """Where float32 products leave a few eigenvalues in doubt, measure just those in float64.

    What error remains is of second order: their coupling to the axes beyond, squared, over the
    gap. The same pass shows how large a coupling rounding makes.
    """
    k, size = problem.needed(values), len(matrix)
    first, last = problem.n_sure(matrix, values, vectors), k + _SPARE_AXES
    few = k == len(vectors) and 4 * (last - first) < size and last < problem.greatest_rank
    if not (few and problem.leaves_much(values[:k]) and problem.request.leading_only):
        return None
    values, vectors = _leading(matrix, last + 1)
    vectors = _widened(vectors, problem)
    centred = Centred.of(source, problem.moments, problem.gain)
    measured = centred.covariance_along(vectors[first:last])
    coupling = np.mean((measured - np.diag(values[first:last])) ** 2)
    gap = values[k - 1] - values[last]
    if not size * coupling < gap * values[k - 1] * ACCURACY[np.float32] / 4:
        return None
    small, rotation = eigenpairs(measured)
    values = np.concatenate([values[:first], small])[:k]
    vectors = np.vstack([vectors[:first], rotation @ vectors[first:last]])[:k]
    order = np.argsort(-values, kind="stable")
    return Solution(problem, NAME, values[order], vectors[order], complete=False)


def _widened(vectors: Floats, problem: Problem) -> Floats:
    if vectors.shape[1] == len(problem.varying):
        return vectors
    wide = np.zeros((len(vectors), len(problem.varying)))
    wide[:, problem.varying] = vectors
    return wide
