"""Fit a PCA: from a source or from a summary to a `Decomposition`."""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.rules import Keep, checked_keep
from eigenlens.core.solvers.covariance import solve_moments
from eigenlens.core.solvers.problem import Problem, Request, Solution
from eigenlens.core.solvers.select import solve
from eigenlens.core.source import ArraySource, Source
from eigenlens.errors import RangeError

ONE_PASS_TOLERANCE = 5e-13
"""Without a second pass, eigenvalues under this share of the largest are zero."""
_TIE = 1e-5  # entries this close count as tied, so that rounding never decides a sign


def fit_pca(
    data: Source | Rows,
    keep: Keep = None,
    *,
    scale: bool = False,
    max_components: int | None = None,
    solver: str = "auto",
    seed: int = 0,
) -> Decomposition:
    """Fit a source or an array, to the accuracy that `solvers.problem` states.

    >>> fit_pca(np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]), 1).components
    array([[0.6, 0.8]])
    """
    return fit_request(data, Request(checked_keep(keep), scale, max_components, seed), solver)[0]


def fit_request(
    data: Source | Rows, request: Request, solver: str = "auto"
) -> tuple[Decomposition, Moments | None]:
    """Fit, and also return the data's moments if the route formed them exactly."""
    source = ArraySource(data) if isinstance(data, np.ndarray) or is_sparse(data) else data
    try:
        solution = solve(source, request, solver)
    except RangeError:
        if not (request.scale and isinstance(source, ArraySource)):
            raise
        return _fit_in_safe_units(source, request, solver), None
    return finish(solution), solution.summary


def decompose(
    moments: Moments, keep: Keep = None, *, scale: bool = False, max_components: int | None = None
) -> Decomposition:
    """Fit from a summary alone. Eigenvalues err by at most 1e-12 of the largest."""
    request = Request(checked_keep(keep), scale, max_components)
    return finish(solve_moments(Problem(request, moments, ONE_PASS_TOLERANCE)))


def signs(vectors: Floats) -> Floats:
    """The sign that makes each row's largest entry positive; of tied entries, the first."""
    size = np.abs(vectors)
    leading = (size >= size.max(axis=1, keepdims=True) * (1 - _TIE)).argmax(axis=1)
    return np.where(vectors[np.arange(len(vectors)), leading] < 0, -1.0, 1.0)


def finish(solution: Solution) -> Decomposition:
    """Turn any solver's answer into the same model: zeros, null components and signs."""
    problem, moments = solution.problem, solution.problem.moments
    values = problem.spectrum(solution.values).values
    k = problem.count(values) or len(values)
    rank = min(k, int(np.count_nonzero(values)))
    components = solution.vectors[:rank] * problem.varying
    if rank < k:
        components = np.vstack([components, _null_components(components, k - rank, problem)])
    components *= signs(components)[:, None]
    variances = np.concatenate([values[:rank], np.zeros(k - rank)])
    rest = values[k:].sum() if solution.complete else problem.total - variances.sum()
    if not solution.complete and (rank < k or rest < 1e-14 * problem.total):
        rest = 0.0
    return Decomposition(
        mean=moments.mean,
        scale=problem.scale if problem.request.scale else None,
        components=components,
        variances=variances,
        noise_variance=float(rest) / max(problem.most - k, 1),
        total_variance=problem.total,
        column_variances=problem.column_variances,
        spectrum=values if solution.complete else None,
        n_rows=moments.count,
        dof=moments.dof,
        solver=solution.solver,
    )


def _null_components(components: Floats, count: int, problem: Problem) -> Floats:
    """Directions without variance, chosen so that they do not depend on the solver."""
    constant = np.flatnonzero(~problem.varying)[:count]
    axes = np.zeros((count, components.shape[1]))
    axes[np.arange(len(constant)), constant] = 1.0
    if len(constant) < count:
        others = np.random.default_rng(0).standard_normal(axes[len(constant) :].shape)
        others *= problem.varying
        for _ in range(2):
            others = np.linalg.qr((others - others @ components.T @ components).T)[0].T
        axes[len(constant) :] = others
    return axes


def _fit_in_safe_units(source: ArraySource, request: Request, solver: str) -> Decomposition:
    """A scaled model does not depend on units, so take powers of two that can be squared."""
    largest = dense(abs(source.rows).max(axis=0)).ravel()
    units = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    rows = (
        source.rows.multiply(1 / units).tocsr() if is_sparse(source.rows) else source.rows / units
    )
    fitted = finish(solve(ArraySource(rows, source.weights), request, solver))
    scale = np.where(fitted.constant, 1.0, fitted.divisor * units)
    return replace(fitted, mean=fitted.mean * units, scale=scale)
