"""Minimise ½‖X − UV‖² + alpha‖V‖₁ over atoms U of at most unit length and sparse weights V.

This is the dictionary learning of Mairal, Bach, Ponce and Sapiro (2009), applied to the columns.
The objective depends on X through XᵀX alone, so any square root of that stands in for the rows,
and a step costs the same however many rows there were.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, unit_rows
from eigenlens.core.missing.conditional import reciprocal

MAX_STEPS = 1000
TOLERANCE = 1e-8
_MAX_SWEEPS = 20
_SETTLED = 1e-6  # a sweep that moves no weight by more than this share of the largest is the last


@dataclass(frozen=True)
class Sparsity:
    """A penalty `alpha` on the weights' sizes, or instead `n_nonzero` weights a component."""

    alpha: float = 0.0
    n_nonzero: int | None = None

    def shrinker(self, n_columns: int) -> Callable[[Floats, Floats], object]:
        """A function that writes in its second array the sparse weights nearest to its first."""
        if self.n_nonzero is None:
            low, high = np.full(n_columns, -self.alpha), np.full(n_columns, self.alpha)
            return lambda dense, out: np.subtract(
                dense, np.minimum(np.maximum(dense, low), high), out
            )

        def keep_largest(dense: Floats, out: Floats) -> None:
            largest = np.argsort(-np.abs(dense), kind="stable")[: self.n_nonzero]
            out[:] = 0.0
            out[largest] = dense[largest]

        return keep_largest


def sparse_weights(
    root: Floats,
    atoms: Floats,
    weights: Floats,
    sparsity: Sparsity,
    max_iter: int = MAX_STEPS,
    tolerance: float = TOLERANCE,
) -> tuple[Floats, list[float]]:
    """Improve `atoms` (k by root's rows) and `weights` (k by columns) in turn.

    Returns the weights, and the objective after each step.
    """
    atoms, weights = np.array(atoms, np.float64), np.array(weights, np.float64)
    total = np.vdot(root, root)
    objectives: list[float] = []
    for _ in range(max_iter):
        _update_weights(weights, atoms @ atoms.T, atoms @ root, sparsity)
        overlaps, pulls = weights @ weights.T, weights @ root.T
        _update_atoms(atoms, overlaps, pulls)
        squares = total - 2 * np.vdot(atoms, pulls) + np.vdot(overlaps, atoms @ atoms.T)
        objectives.append(float(max(squares, 0) / 2 + sparsity.alpha * np.abs(weights).sum()))
        if (idle := np.flatnonzero(overlaps.diagonal() == 0)).size:
            _restart(atoms, idle, root - atoms.T @ weights)
        if len(objectives) > 1 and objectives[-2] - objectives[-1] <= tolerance * objectives[-1]:
            break
    return weights, objectives


def principal_start(root: Floats, k: int) -> tuple[Floats, Floats]:
    """The atoms and weights of plain PCA, from a root whose rows are its scaled components."""
    lengths = np.linalg.norm(root[:k], axis=1, keepdims=True)
    atoms, weights = np.zeros((k, len(root))), np.zeros((k, root.shape[1]))
    atoms[: len(lengths)] = np.eye(len(lengths), len(root)) * lengths
    weights[: len(lengths)] = unit_rows(root[:k])
    return atoms, weights


def _update_weights(weights: Floats, overlaps: Floats, pulls: Floats, sparsity: Sparsity) -> None:
    """Coordinate descent on the lasso of every column at once.

    The calls cost more than their sums. So the weights are held times their atoms' squared lengths,
    above the pulls, and one product gives each its target.
    """
    sizes = overlaps.diagonal()
    gains = reciprocal(sizes)
    state = np.vstack([weights * sizes[:, None], pulls])
    recipes = np.hstack([(np.diag(sizes) - overlaps) * gains, np.eye(len(sizes))])
    steps = [(recipes[j].dot, state[j]) for j in np.flatnonzero(sizes)]
    shrink = sparsity.shrinker(weights.shape[1])
    for _ in range(_MAX_SWEEPS):
        for target, own in steps:
            shrink(target(state), own)
        moved = state[: len(sizes)] * gains[:, None]
        settled = np.abs(moved - weights).max() <= _SETTLED * np.abs(moved).max()
        weights[:] = moved
        if settled:
            return


def _update_atoms(atoms: Floats, overlaps: Floats, pulls: Floats) -> None:
    for j in np.flatnonzero(overlaps.diagonal()).tolist():
        best = atoms[j] + (pulls[j] - overlaps[j] @ atoms) / overlaps[j, j]
        atoms[j] = best / max(float(best @ best) ** 0.5, 1.0)


def _restart(atoms: Floats, idle: np.ndarray, residual: Floats) -> None:
    """Point the atoms that no column uses at the columns that are explained worst."""
    worst = np.argsort(-np.vecdot(residual.T, residual.T), kind="stable")[: len(idle)]
    atoms[idle[: len(worst)]] = unit_rows(residual[:, worst].T)
