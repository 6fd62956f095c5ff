"""What several methods do to their rows first: check, impute and scale them robustly."""

from dataclasses import replace
from numbers import Real

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.moments import INFINITE
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import reach_share
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import marked, tr

_IMPUTER_SHARE = 0.95
_IMPUTER_COMPONENTS = 20
_MAD_TO_DEVIATION = 1.482602218505602


def fit_imputer(rows: Rows, random_state: int = 0, *, rough: bool = False) -> Decomposition:
    """The plain, standardised PCA that fills missing values for methods that need complete rows."""
    return fit_pca(
        rows,
        _IMPUTER_SHARE,
        scale=True,
        max_components=_IMPUTER_COMPONENTS,
        random_state=random_state,
        rough=rough,
    )


def as_imputer(axes: Decomposition) -> Decomposition:
    """The same imputer, cut from a standardised PCA that is at hand."""
    enough = reach_share(axes.variances, axes.total_variance, _IMPUTER_SHARE) or axes.k
    return axes.truncated(min(enough, _IMPUTER_COMPONENTS))


def is_complete(rows: Rows) -> bool:
    """Whether every cell is finite, in one quick pass."""
    return bool(np.isfinite(rows).all())


def filled(rows: Rows, imputer: Decomposition) -> Floats:
    """The rows as float64, each NaN replaced by its expected value given the rest of its row."""
    if is_complete(rows):
        return np.asarray(rows, np.float64)
    return imputer.impute(finite_or_missing(rows))


def blank(rows: Rows) -> np.ndarray:
    """One bool a row: whether it is empty. It is neither fitted nor scored."""
    empty: np.ndarray = np.isnan(rows[:, :1]).all(axis=1)
    if empty.any():
        empty[empty] = np.isnan(rows[empty]).all(axis=1)
    return empty


def without_empty_rows(rows: Rows) -> Rows:
    """The rows that hold an observed cell."""
    empty = blank(rows)
    return rows[~empty] if empty.any() else rows


def require_observed(rows: Floats) -> None:
    """Raise an error for any column that has no observed value."""
    empty = blank(rows.T)
    if empty.any():
        raise ColumnError(
            tr("there are only missing values (NaN) in {columns}"), np.flatnonzero(empty)
        )


def finite_or_missing(rows: Rows) -> Floats:
    """The rows as float64, with an error for any infinite value."""
    values = np.asarray(rows, np.float64)
    infinite = np.isinf(values)
    if infinite.any():
        raise ColumnError(tr(INFINITE), np.flatnonzero(infinite.any(axis=0)))
    return values


def median_and_mad(columns: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and its median absolute deviation as a Gaussian's deviation."""
    centre = _median(columns)
    return centre, _MAD_TO_DEVIATION * _median(np.abs(columns - centre))


def _median(columns: Floats) -> Floats:
    """NumPy's vectorised sort is faster than the selection that its median makes."""
    ordered = np.sort(columns, axis=0)
    if np.isnan(ordered[-1]).any():
        return np.asarray(np.nanmedian(ordered, axis=0))
    return np.asarray((ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2)


def robust_centre_and_spread(columns: Floats) -> tuple[Floats, Floats]:
    """`median_and_mad`, with spreads that can be divided by.

    A column that holds one value in most rows gets its standard deviation, and a constant one 1.
    """
    centre, spread = median_and_mad(columns)
    if (flat := spread == 0).any():
        spread[flat] = np.sqrt(np.nanmean((columns[:, flat] - centre[flat]) ** 2, axis=0))
    return centre, np.where(spread > 0, spread, 1.0)


def in_range(name: str, value: object, minimum: float, maximum: float = np.inf) -> float:
    """Return a setting as a float, or say what range it must lie in."""
    number = float(value) if isinstance(value, Real) else np.nan
    if np.isfinite(number) and minimum <= number <= maximum:
        return number
    if maximum < np.inf:
        message = marked("{name} must be a number from {minimum:g} to {maximum:g}; got {value!r}")
    else:
        message = marked("{name} must be a number of at least {minimum:g}; got {value!r}")
    raise InputError(tr(message, name=name, minimum=minimum, maximum=maximum, value=value))


def unit_projection(axes: Decomposition, weights: Floats) -> Projection:
    """`(rows - axes.mean) @ weights.T`, for scores whose variance is about 1."""
    deviation = np.sqrt(axes.column_variances) * axes.divisor
    cancelling = (np.sum((weights * deviation) ** 2, axis=1) > 1e4).any()
    return Projection(axes.mean, deviation, np.ascontiguousarray(weights.T), bool(cancelling))


def spanned(
    axes: Decomposition, directions: Floats, factors: Floats, noise: Floats
) -> Decomposition:
    """The principal axes within the span of some directions, in the units of `axes`.

    The rows' covariance is taken to be `factors.T @ factors`, plus `noise` on the diagonal.
    """
    lengths, basis = singular_pairs(directions)
    basis = basis[lengths > 1e-10 * lengths[0]]
    deviations, turn = singular_pairs(np.vstack([factors @ basis.T, (basis * np.sqrt(noise)).T]))
    rest = axes.total_variance - float(deviations @ deviations)
    rest *= rest > 1e-12 * axes.total_variance
    return replace(
        axes,
        components=turn @ basis,
        variances=deviations**2,
        noise_variance=rest / max(int(np.sum(~axes.constant)) - len(basis), 1),
        spectrum=None if rest else deviations**2,
    )


def in_units(axes: Decomposition, centre: Floats, divisor: Floats | None) -> Decomposition:
    """Axes that were fitted on `(rows - centre) / divisor`, as a model of the rows themselves."""
    if divisor is None:
        return replace(axes, mean=centre + axes.mean)
    return replace(axes, mean=centre + axes.mean * divisor, scale=axes.divisor * divisor)
