"""From any solver's answer to the same model."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.solvers.problem import Problem, Solution

_TIE = 1e-5  # entries this close count as tied, so that rounding never decides a sign


def signs(vectors: Floats) -> Floats:
    """The sign that makes each row's largest entry positive; of tied entries, the first."""
    size = np.abs(vectors)
    leading = (size >= np.maximum.reduce(size, 1, keepdims=True) * (1 - _TIE)).argmax(axis=1)
    return np.where(vectors[np.arange(len(vectors)), leading] < 0, -1.0, 1.0)


def finish(solution: Solution) -> Decomposition:
    """Turn any solver's answer into the same model: zeros, null components and signs."""
    problem = solution.problem
    moments = solution.problem.moments
    values = problem.cleaned(solution.values)
    k = problem.count(values) or len(values)
    rank = min(k, int(np.count_nonzero(values)))
    components, variances = solution.vectors[:rank] * problem.varying, values[:rank].copy()
    if rank < k:
        components = np.vstack([components, _null_components(components, k - rank, problem)])
        variances = np.pad(variances, (0, k - rank))
    components *= signs(components)[:, None]
    rest = values[k:].sum() if solution.complete else problem.total - variances.sum()
    if not solution.complete and (rank < k or rest < 1e-14 * problem.total):
        rest = 0.0
    return Decomposition(
        mean=moments.mean,
        scale=problem.scale,
        components=components,
        variances=variances,
        noise_variance=float(rest) / max(problem.max_count - k, 1),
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
