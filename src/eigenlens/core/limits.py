"""Hotelling's T², the squared prediction error (SPE, or Q), and their control limits.

A limit that does not exist is None, never NaN: a comparison with NaN would pass every row.
"""

import numpy as np
from scipy.special import betainccinv, chdtri, ndtri

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.errors import InputError
from eigenlens.messages import tr

_MIN_POWER = 1e-3  # Jackson and Mudholkar's power transform breaks down as h0 nears zero


def hotelling_t2(model: Decomposition, rows: Rows) -> Floats:
    """Each row's squared distance within the components. Null components add nothing."""
    scores = model.scores(rows, whiten=True)
    return np.asarray(np.einsum("ij,ij->i", scores, scores, dtype=np.float64))


def t2_limit(k: int, n: float, alpha: float, *, fitted: bool) -> float | None:
    """The control limit that T² on k components of n Gaussian rows passes at the rate `alpha`.

    Rows that the model was `fitted` on follow a Beta law and new rows an F law (Tracy, Young and
    Mason, 1992). None where there are too few rows for k components.

    >>> round(t2_limit(2, 32, 0.05, fitted=True), 3), round(t2_limit(2, 32, 0.05, fitted=False), 3)
    (5.606, 7.067)
    """
    _check(alpha)
    free = n - k - 1 if fitted else n - k
    if k < 1 or free <= 0:
        return None
    beta = float(betainccinv(k / 2, free / 2, alpha))
    if fitted:
        return (n - 1) ** 2 / n * beta
    return (n * n - 1) / n * beta / (1 - beta) if beta < 1 else None


def t2_formula(k: int, n: int, alpha: float, *, fitted: bool) -> str:
    """The limit's formula and its inputs, for checking by hand."""
    formula = (
        "(n − 1)² / n × Beta(1 − α; k / 2, (n − k − 1) / 2)"
        if fitted
        else "k (n² − 1) / (n (n − k)) × F(1 − α; k, n − k)"
    )
    return tr(
        "{formula}, with n = {n:,}, k = {k} and α = {alpha:g}",
        formula=formula,
        n=n,
        k=k,
        alpha=alpha,
    )


def spe_limit(discarded_eigenvalues: Floats, alpha: float) -> float | None:
    """The control limit that SPE passes at the rate `alpha`; None if no variance is left.

    This is Jackson and Mudholkar's (1979) limit. Where a few discarded eigenvalues tower over many
    small ones theirs fails, and the chi-square with the same three moments takes its place.
    """
    _check(alpha)
    values = np.maximum(np.asarray(discarded_eigenvalues, np.float64), 0.0)
    if not values.any():
        return None
    total = float(values.sum())
    second, third, power = _shape(values / total)
    if power < _MIN_POWER:
        free = second**3 / third**2
        return total * float(1 + third / second * (chdtri(free, alpha) - free))
    base = 1 - ndtri(alpha) * power * np.sqrt(2 * second) + second * power * (power - 1)
    return total * float(max(base, 0.0) ** (1 / power))


def spe_formula(discarded_eigenvalues: Floats, alpha: float) -> str:
    """The formula behind a limit that `spe_limit` gave, and its inputs."""
    total = float(discarded_eigenvalues.sum())
    second, third, power = _shape(discarded_eigenvalues / total)
    formula = (
        tr("θ₁ + θ₃ / θ₂ × (χ²(1 − α; d) − d), where d = θ₂³ / θ₃²")
        if power < _MIN_POWER
        else tr(
            "θ₁ (1 + z(1 − α) h √(2 θ₂) / θ₁ + θ₂ h (h − 1) / θ₁²)^(1 / h), where "
            "h = 1 − 2 θ₁ θ₃ / (3 θ₂²)"
        )
    )
    return tr(
        "{formula}, with α = {alpha:g} and the sums of the discarded eigenvalues, their squares "
        "and their cubes θ₁ = {theta1:.6g}, θ₂ = {theta2:.6g} and θ₃ = {theta3:.6g}",
        formula=formula,
        alpha=alpha,
        theta1=total,
        theta2=second * total * total,
        theta3=third * total * total * total,
    )


def confidence_ellipse(pairs: Floats, alpha: float = 0.05) -> Floats | None:
    """The outline, points by 2, that holds 1 - `alpha` of these rows of two scores.

    The limit is two-dimensional however many components the model has. None under four rows.
    """
    pairs = np.asarray(pairs, np.float64)
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    limit = t2_limit(2, len(pairs), alpha, fitted=True)
    if limit is None:
        return None
    values, vectors = np.linalg.eigh(np.cov(pairs.T))
    angles = np.linspace(0, 2 * np.pi, 121)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = np.sqrt(np.maximum(values, 0.0) * limit)
    return np.asarray(pairs.mean(axis=0) + (circle * radii) @ vectors.T)


def _shape(shares: Floats) -> tuple[float, float, float]:
    """θ₂, θ₃ and h of eigenvalues that sum to 1."""
    second = float((shares**2).sum())
    third = float((shares**3).sum())
    return second, third, 1 - 2 * third / (3 * second**2)


def _check(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(
            tr("alpha must lie between 0 and 1, such as 0.01; got {alpha!r}", alpha=alpha)
        )
