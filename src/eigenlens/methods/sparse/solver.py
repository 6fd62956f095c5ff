"""Minimise ½‖X − UV‖² + alpha‖V‖₁ over atoms U of at most unit length and sparse weights V.

This is the dictionary learning of Mairal, Bach, Ponce and Sapiro (2009), applied to the columns.
The objective depends on X through XᵀX alone, so any square root of that stands in for the rows,
and a step costs the same however many rows there were.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, unit_rows

MAX_STEPS = 1000
TOLERANCE = 1e-8
_MAX_SWEEPS = 20
_SETTLED = 1e-6  # a sweep that moves no weight by more than this share of the largest is the last


@dataclass(frozen=True)
class Sparsity:
    """A penalty `alpha` on the weights' sizes, or instead `n_nonzero` weights a component."""

    alpha: float = 0.0
    n_nonzero: int | None = None

    def shrink(self, weights: Floats) -> Floats:
        """The sparse weights that are nearest to these, as the objective measures it."""
        if self.n_nonzero is None:
            return weights - np.minimum(np.maximum(weights, -self.alpha), self.alpha)
        kept = np.zeros(len(weights))
        largest = np.argsort(-np.abs(weights), kind="stable")[: self.n_nonzero]
        kept[largest] = weights[largest]
        return kept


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
    """Coordinate descent on the lasso of every column at once."""
    sizes = overlaps.diagonal()
    others = overlaps - np.diag(sizes)
    weights[sizes == 0] = 0.0
    for _ in range(_MAX_SWEEPS):
        before = weights.copy()
        for j in np.flatnonzero(sizes).tolist():
            weights[j] = sparsity.shrink(pulls[j] - others[j] @ weights) / sizes[j]
        if np.abs(weights - before).max() <= _SETTLED * np.abs(weights).max():
            return


def _update_atoms(atoms: Floats, overlaps: Floats, pulls: Floats) -> None:
    for j in np.flatnonzero(overlaps.diagonal()).tolist():
        best = atoms[j] + (pulls[j] - overlaps[j] @ atoms) / overlaps[j, j]
        atoms[j] = best / max(float(best @ best) ** 0.5, 1.0)


def _restart(atoms: Floats, idle: np.ndarray, residual: Floats) -> None:
    """Point the atoms that no column uses at the columns that are explained worst."""
    worst = np.argsort(-np.vecdot(residual.T, residual.T), kind="stable")[: len(idle)]
    atoms[idle[: len(worst)]] = unit_rows(residual[:, worst].T)
