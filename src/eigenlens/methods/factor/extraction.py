"""Find the factors of a correlation matrix, which is given as a root: `root.T @ root`."""

from dataclasses import dataclass, field

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import singular_pairs, wanted_eigenpairs
from eigenlens.methods.truncated.fit import leading_singular_pairs

MIN_UNIQUENESS = 1e-6
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Extraction:
    """Unrotated `loadings`, k by columns, and the same as eigenpairs in units of the unique parts.

    After each step of maximum likelihood, `objectives` has ln det model + tr(model⁻¹ correlation).
    """

    loadings: Floats
    uniquenesses: Floats
    values: Floats
    vectors: Floats
    converged: bool
    objectives: Floats = field(default_factory=lambda: np.empty(0))


def maximum_likelihood(root: Floats, k: int, max_iter: int, random_state: int) -> Extraction:
    """Given the uniquenesses the best loadings are eigenvectors, so only those are searched for
    (Jöreskog, 1967)."""
    from scipy.optimize import minimize

    def objective(logs: Floats) -> tuple[float, Floats]:
        unique = np.exp(logs)
        values, vectors = _leading(root, unique, k, random_state)
        value = np.sum(logs + 1 / unique) + np.sum(np.log(values) - values + 1)
        return float(value), 1 - 1 / unique + (values - 1) @ vectors**2

    path = []
    best = minimize(
        objective,
        np.log(_start(root, k)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(np.log(MIN_UNIQUENESS), 0.0)] * root.shape[1],
        callback=lambda intermediate_result: path.append(intermediate_result.fun),
        options={"maxiter": max_iter, "ftol": 1e-15, "gtol": _TOLERANCE, "maxcor": 30, "maxls": 8},
    )
    unique = np.exp(best.x)
    values, vectors = _leading(root, unique, k, random_state)
    loadings = vectors * np.sqrt(np.outer(values - 1, unique))
    objectives = np.array(path or [best.fun])
    return Extraction(loadings, unique, values, vectors, len(path) < max_iter, objectives)


def principal_axes(root: Floats, k: int, max_iter: int, random_state: int) -> Extraction:
    """Principal-axis factoring: the leading axes, with their own communalities on the diagonal.

    Iterating that is slow descent on the squared residuals, so these are minimised directly.
    """
    from scipy.optimize import minimize

    matrix = root.T @ root
    total = np.sum(matrix**2) - len(matrix)

    def leading(unique: Floats) -> Floats:
        values, vectors = wanted_eigenpairs(matrix - np.diag(unique), lambda _: k)
        return np.asarray(vectors * np.sqrt(np.maximum(values[: len(vectors), None], 0.0)))

    def residuals(unique: Floats) -> tuple[float, Floats]:
        squares = leading(unique) ** 2
        value = total + np.sum((1 - unique) ** 2) - np.sum(squares.sum(axis=1) ** 2)
        return float(value) / 2, squares.sum(axis=0) + unique - 1

    best = minimize(
        residuals,
        _start(root, k),
        jac=True,
        method="L-BFGS-B",
        bounds=[(MIN_UNIQUENESS, 1.0)] * len(matrix),
        options={"maxiter": max_iter, "ftol": 1e-15, "gtol": _TOLERANCE},
    )
    loadings = leading(best.x)
    loadings /= np.maximum(np.linalg.norm(loadings, axis=0), 1.0)
    singular, vectors = singular_pairs(loadings / np.sqrt(best.x))
    return Extraction(loadings, best.x, singular**2 + 1, vectors, best.nit < max_iter)


EXTRACTIONS = {"ml": maximum_likelihood, "paf": principal_axes}


def _start(root: Floats, k: int) -> Floats:
    """What k principal components leave of each column."""
    return np.asarray(np.clip(1 - np.sum(root[:k] ** 2, axis=0), 0.01, 1))


def _leading(
    root: Floats, uniquenesses: Floats, k: int, random_state: int
) -> tuple[Floats, Floats]:
    """Eigenpairs of the correlation matrix, `root.T @ root`, in units of the unique parts."""
    values, vectors = leading_singular_pairs(
        root / np.sqrt(uniquenesses), lambda _: k, k, random_state
    )
    return np.maximum(values, 1.0), vectors
