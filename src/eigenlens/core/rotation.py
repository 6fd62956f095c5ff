"""Turn loadings so that each variable belongs to few components: varimax and promax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats

_MAX_STEPS = 2000


@dataclass(frozen=True, eq=False)
class Rotation:
    """Rotated `loadings`, k by columns, equal to `matrix.T @` the original ones."""

    loadings: Floats
    matrix: Floats

    @property
    def correlations(self) -> Floats:
        """Those between the rotated components, k by k: the identity after varimax."""
        return np.asarray(np.linalg.inv(self.matrix.T @ self.matrix))

    def scores(self, whitened: Floats) -> Floats:
        """Carry unit-variance scores, rows by k, to the rotated components."""
        return np.asarray(whitened @ np.linalg.inv(self.matrix).T)


def varimax(loadings: Floats, *, normalize: bool = True) -> Rotation:
    """The orthogonal rotation of k by columns loadings whose squares vary most (Kaiser, 1958).

    `normalize` gives every variable the same say. Order and signs are left as they fall.

    >>> abs(varimax(np.array([[0.8, 0.8, 0.6], [0.6, 0.6, -0.8]])).loadings).round(6)
    array([[1., 1., 0.],
           [0., 0., 1.]])
    """
    size = np.abs(loadings).max() or 1.0
    lengths = np.linalg.norm(loadings / size, axis=0)
    live = lengths > 1e-12  # a constant column has no direction, and must not count as a variable
    points = (loadings[:, live] / size / (lengths[live] if normalize else 1.0)).T
    matrix: Floats = np.eye(len(loadings))
    if len(loadings) > 1 and live.any():
        matrix = _climb(points, _sweep(points))
    return Rotation(matrix.T @ loadings, matrix)


def promax(loadings: Floats, *, power: int = 4) -> Rotation:
    """Varimax, sharpened by letting the components correlate (Hendrickson and White, 1964)."""
    start = varimax(loadings)
    live = np.linalg.norm(start.loadings, axis=1) > 1e-12 * np.abs(loadings).max()
    pattern = start.loadings[live].T / (np.abs(loadings).max() or 1.0)
    fit = np.linalg.lstsq(pattern, pattern * np.abs(pattern) ** (power - 1))[0]
    fit /= np.linalg.norm(fit, axis=0)
    fit *= np.linalg.norm(np.linalg.pinv(fit), axis=1)  # gives each component unit variance
    oblique = np.eye(len(loadings))
    oblique[np.ix_(live, live)] = fit
    return Rotation(oblique.T @ start.loadings, start.matrix @ oblique)


ROTATIONS: dict[str, Callable[[Floats], Rotation]] = {"varimax": varimax, "promax": promax}


def _sweep(points: Floats) -> Floats:
    """Give each pair of axes its best turn, once. Symmetric loadings start at a stationary point
    that a gradient cannot leave."""
    n_points, k = points.shape
    turned = np.vstack([points, np.eye(k)]).T.copy()
    for i in range(k):
        for j in range(i + 1, k):
            plane = turned[i] + 1j * turned[j]
            squares = plane[:n_points] ** 2
            plane *= np.exp(-0.25j * np.angle(squares @ squares - squares.sum() ** 2 / n_points))
            turned[i], turned[j] = plane.real, plane.imag
    return turned[:, n_points:].T


def _climb(points: Floats, matrix: Floats) -> Floats:
    for _ in range(_MAX_STEPS):
        turned = points @ matrix
        squares = turned * turned
        gradient = points.T @ (turned * (squares - squares.mean(axis=0)))
        # The pull towards the present rotation stops the step from overshooting for ever.
        pull = 0.5 * np.linalg.norm(gradient) / np.sqrt(len(matrix)) + 1e-9
        left, _, right = np.linalg.svd(gradient + pull * matrix)
        matrix, before = left @ right, matrix
        if np.abs(matrix - before).max() < 1e-10:
            break
    return matrix
