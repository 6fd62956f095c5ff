"""Turn loadings so that each variable belongs to few components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.solvers.finish import signs
from eigenlens.errors import InputError
from eigenlens.messages import tr

NO_ROTATION = "none"
_MAX_STEPS = 2000
_SALIENT = 0.4  # of a component's largest loading: the customary 0.3, where that is 0.75


@dataclass(frozen=True, eq=False)
class Rotation:
    """Rotated `loadings`, k by columns, equal to `matrix.T @` the original ones."""

    loadings: Floats
    matrix: Floats

    @property
    def correlations(self) -> Floats:
        """Those between the rotated components, k by k: the identity after varimax."""
        return np.asarray(np.linalg.inv(self.matrix.T @ self.matrix))

    @property
    def oblique(self) -> bool:
        """Whether the rotated components correlate."""
        return not np.allclose(self.correlations, np.eye(len(self.matrix)), atol=1e-8)

    def signed(self, flips: Floats) -> "Rotation":
        """The same, with each component times 1 or -1."""
        return Rotation(self.loadings * flips[:, None], self.matrix * flips)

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
    return _orthomax(loadings, 1.0, normalize=normalize)


def quartimax(loadings: Floats, *, normalize: bool = True) -> Rotation:
    """The orthogonal rotation that puts each variable on as few components as it can."""
    return _orthomax(loadings, 0.0, normalize=normalize)


def oblimin(loadings: Floats) -> Rotation:
    """Direct oblimin with delta 0 and Kaiser's normalisation, started from varimax."""
    start = varimax(loadings)
    live = _live(start.loadings)
    oblique = np.eye(len(loadings))
    if live.sum() > 1:
        oblique[np.ix_(live, live)] = _quartimin(_points(start.loadings[live]))
    return Rotation(oblique.T @ start.loadings, start.matrix @ oblique)


def promax(loadings: Floats, *, power: int = 4) -> Rotation:
    """Varimax, sharpened by letting the components correlate (Hendrickson and White, 1964)."""
    start = varimax(loadings)
    live = _live(start.loadings)
    pattern = start.loadings[live].T / (np.abs(loadings).max() or 1.0)
    fit = np.linalg.lstsq(pattern, pattern * np.abs(pattern) ** (power - 1))[0]
    fit /= np.linalg.norm(fit, axis=0)
    fit *= np.linalg.norm(np.linalg.pinv(fit), axis=1)  # gives each component unit variance
    oblique = np.eye(len(loadings))
    oblique[np.ix_(live, live)] = fit
    return Rotation(oblique.T @ start.loadings, start.matrix @ oblique)


ROTATIONS: dict[str, Callable[[Floats], Rotation]] = {
    "varimax": varimax,
    "quartimax": quartimax,
    "promax": promax,
    "oblimin": oblimin,
    NO_ROTATION: lambda loadings: Rotation(loadings, np.eye(len(loadings))),
}


def check_rotation(method: str | None) -> None:
    """Raise an error for a name that is no rotation's."""
    if method not in (None, *ROTATIONS):
        raise InputError(
            tr(
                "the rotation must be one of {rotations}; got {rotation!r}",
                rotations=", ".join(ROTATIONS),
                rotation=method,
            )
        )


def rotate(loadings: Floats, method: str | None, directions: Floats | None = None) -> Rotation:
    """Rotate by name, and put the largest component first.

    Most of each one's own variables load positively, or else the sum of its loadings times
    `directions` is positive.
    """
    check_rotation(method)
    turned = ROTATIONS[method or NO_ROTATION](loadings)
    order = np.argsort(-np.sum(turned.loadings**2, axis=1), kind="stable")
    ordered = Rotation(turned.loadings[order], turned.matrix[:, order])
    signed = ordered.signed(majority_signs(ordered.loadings))
    return signed if directions is None else signed.signed(sum_signs(signed.loadings * directions))


def majority_signs(loadings: Floats) -> Floats:
    """The sign that most of each component's own variables have; in a tie, its largest loading.

    A scale's strongest item may be a reversed one, and must not turn the whole factor round.

    >>> majority_signs(np.array([[0.6, 0.5, -0.7, 0.1], [0.1, 0.0, 0.0, -0.8]])).tolist()
    [1.0, -1.0]
    """
    sizes = np.abs(loadings)
    own = (sizes == sizes.max(axis=0)) & (sizes >= _SALIENT * sizes.max(axis=1, keepdims=True))
    votes = np.sign(np.sum(np.sign(loadings) * own, axis=1))
    return np.where(votes == 0, signs(loadings), votes)


def sum_signs(loadings: Floats) -> Floats:
    """The sign that makes each component's loadings sum to a positive number.

    Where they cancel but for rounding, the component stays as it is.
    """
    return np.where(loadings.sum(axis=1) < -1e-9 * np.abs(loadings).sum(axis=1), -1.0, 1.0)


def _live(loadings: Floats) -> np.ndarray:
    """One bool a component: whether it holds any variance."""
    return np.asarray(np.linalg.norm(loadings, axis=1) > 1e-12 * np.abs(loadings).max())


def _points(loadings: Floats, *, normalize: bool = True) -> Floats:
    """A point for each variable. A constant one has no direction, and must not count."""
    scaled = loadings / (np.abs(loadings).max() or 1.0)
    lengths = np.linalg.norm(scaled, axis=0)
    varying = lengths > 1e-12
    return np.asarray((scaled[:, varying] / (lengths[varying] if normalize else 1.0)).T)


def _orthomax(loadings: Floats, gamma: float, *, normalize: bool = True) -> Rotation:
    points = _points(loadings, normalize=normalize)
    matrix: Floats = np.eye(len(loadings))
    if len(loadings) > 1 and len(points):
        matrix = _climb(points, _sweep(points, gamma), gamma)
    return Rotation(matrix.T @ loadings, matrix)


def _quartimin(points: Floats) -> Floats:
    """The matrix that makes products of a variable's squared loadings least (Jennrich, 2002).

    The search is over the directions of the axes, whose lengths are then set to 1.
    """
    from scipy.optimize import minimize

    k = points.shape[1]

    def criterion(flat: Floats) -> tuple[float, Floats]:
        lengths = np.linalg.norm(flat.reshape(k, k), axis=0)
        axes = flat.reshape(k, k) / lengths
        inverse = np.linalg.inv(axes)
        pattern = points @ inverse.T
        squares = pattern**2
        others = squares.sum(axis=1, keepdims=True) - squares
        gradient = -(pattern.T @ (pattern * others) @ inverse).T
        gradient -= axes * np.sum(axes * gradient, axis=0)
        return float(np.sum(squares * others)) / 4, (gradient / lengths).ravel()

    options = {"maxiter": _MAX_STEPS, "ftol": 1e-15, "gtol": 1e-9}
    best = minimize(criterion, np.eye(k).ravel(), jac=True, method="L-BFGS-B", options=options)
    axes = best.x.reshape(k, k)
    return np.asarray(np.linalg.inv(axes / np.linalg.norm(axes, axis=0)).T)


def _sweep(points: Floats, gamma: float) -> Floats:
    """Give each pair of axes its best turn, once. Symmetric loadings start at a stationary point
    that a gradient cannot leave."""
    n_points, k = points.shape
    turned = np.vstack([points, np.eye(k)]).T.copy()
    for i in range(k):
        for j in range(i + 1, k):
            plane = turned[i] + 1j * turned[j]
            squares = plane[:n_points] ** 2
            spread = squares @ squares - gamma * squares.sum() ** 2 / n_points
            plane *= np.exp(-0.25j * np.angle(spread))
            turned[i], turned[j] = plane.real, plane.imag
    return turned[:, n_points:].T


def _cubic_term(points: Floats) -> Callable[[Floats], Floats]:
    """`points.T @ (points @ matrix) ** 3`. Many points on few axes give it by their moments."""
    n_points, k = points.shape
    if n_points <= k**3:
        return lambda matrix: points.T @ ((turned := points @ matrix) * turned * turned)
    pairs = (points[:, :, None] * points[:, None, :]).reshape(n_points, k * k)
    moments = (pairs.T @ pairs).reshape(k, k, k, k)
    return lambda matrix: np.einsum("abcj,bj,cj->aj", moments @ matrix, matrix, matrix)


def _climb(points: Floats, matrix: Floats, gamma: float) -> Floats:
    cubic, scatter = _cubic_term(points), points.T @ points
    for _ in range(_MAX_STEPS):
        linear = scatter @ matrix
        gradient = cubic(matrix) - gamma * linear * np.sum(matrix * linear, axis=0) / len(points)
        # The pull towards the present rotation stops the step from overshooting for ever.
        pull = 0.5 * np.linalg.norm(gradient) / np.sqrt(len(matrix)) + 1e-9
        left, _, right = np.linalg.svd(gradient + pull * matrix)
        matrix, before = left @ right, matrix
        if np.abs(matrix - before).max() < 1e-10:
            break
    return matrix
