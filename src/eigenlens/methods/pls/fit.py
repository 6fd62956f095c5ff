"""Partial least squares, by the improved kernel algorithm (Dayal and MacGregor, 1997).

The algorithm needs only the columns' products with the targets, and their scatter times a vector.
A tall table gives both by its `Moments`, and a wide one by two products with its rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, origin_near, shifted_blocks
from eigenlens.core.missing.conditional import Conditional
from eigenlens.core.moments import Moments
from eigenlens.core.projection import Projection, by_blocks
from eigenlens.core.threads import blas_for, even_slices, in_threads, thread_count
from eigenlens.errors import InputError, MissingValuesError
from eigenlens.messages import tr
from eigenlens.methods.preparation import filled, fit_imputer

_COLUMNS_A_COMPONENT = 30  # up to this width, one scatter matrix costs less than 2 k products
_NEGLIGIBLE = 1e-13
_MIN_NOISE = 1e-4  # of a column's variance, so that imputing from exact relations stays stable
_SLACK = 200.0  # an offset of so many deviations costs a product that is not squared 1e-13


@dataclass(frozen=True, eq=False)
class PLSFit:
    """Directions in the columns whose scores covary most with the targets.

    `components` turns standardised rows into scores, `loadings` turns scores back, and `weights`
    are the directions in the deflated columns; each is k by columns. `target_loadings`, k by
    targets, is in the targets' own units. `explained` is each component's share of their variance.
    """

    score_prefix: ClassVar[str] = "LV"

    mean: Floats
    divisor: Floats
    column_variances: Floats
    components: Floats
    weights: Floats
    loadings: Floats
    variances: Floats
    target_mean: Floats
    target_loadings: Floats
    explained: Floats

    @property
    def k(self) -> int:
        return len(self.variances)

    @property
    def coefficients(self) -> Floats:
        """Targets by columns, in their own units."""
        return np.asarray(self.target_loadings.T @ self.components / self.divisor)

    @property
    def vip(self) -> Floats:
        """Each column's importance in the projection (Wold et al., 1993); the squares average 1."""
        shares = self.explained / self.explained.sum()
        return np.asarray(np.sqrt(len(self.mean) * (shares @ self.weights**2)))

    def truncated(self, k: int) -> "PLSFit":
        """The model of the first k components."""
        parts = "components", "weights", "loadings", "variances", "target_loadings", "explained"
        return replace(self, **{name: getattr(self, name)[:k] for name in parts})

    def standardise(self, rows: Rows) -> Floats:
        """A dense copy of the rows in the model's units."""
        return (dense(rows) - self.mean) / self.divisor

    def scores(self, rows: Rows) -> Floats:
        """Project rows. An incomplete one is filled from its observed cells first."""
        return self._projection(rows, self.impute)

    def predict(self, scores: Floats) -> Floats:
        """The targets, rows by targets, given the rows' scores."""
        return np.asarray(scores @ self.target_loadings + self.target_mean)

    def rebuild(self, scores: Floats) -> Floats:
        """Carry scores back to the columns."""
        return np.asarray(scores @ (self.loadings * self.divisor) + self.mean)

    def impute(self, rows: Rows) -> Floats:
        """A copy of the rows, with each NaN estimated through the components."""
        return by_blocks(lambda block: self._conditional.fill(dense(block)), rows)

    @cached_property
    def _conditional(self) -> Conditional:
        factors = self.loadings * np.sqrt(self.variances)[:, None]
        left = self.column_variances - np.sum(factors**2, axis=0)
        noise = np.sqrt(np.maximum(left, _MIN_NOISE * self.column_variances))
        return Conditional.of_factors(self.mean, factors * self.divisor, noise * self.divisor)

    @cached_property
    def _projection(self) -> Projection:
        matrix = np.ascontiguousarray((self.components / self.divisor).T)
        return Projection(self.mean, np.sqrt(self.column_variances) * self.divisor, matrix, True)


def fit_pls(rows: Rows, targets: Floats, k: int, *, scale: bool) -> PLSFit:
    """Fit up to k components to rows and their targets, rows by targets and all known.

    There are fewer where the columns have no more to say. Missing values are filled by a PCA.
    """
    return fit_and_summarise(rows, targets, k, scale=scale)[0]


def fit_and_summarise(
    rows: Rows, targets: Floats, k: int, *, scale: bool
) -> tuple[PLSFit, Moments | None]:
    """The same, with the `joint_moments` if they were needed and the rows are complete."""
    try:
        if not is_tall(rows, k):
            return _fit_wide(rows, targets, k, scale), None
        with blas_for(rows.size):
            joint = joint_moments(rows, targets)
            return pls_of_moments(joint, rows.shape[1], k, scale=scale), joint
    except MissingValuesError:
        return fit_pls(filled(dense(rows), fit_imputer(rows)), targets, k, scale=scale), None


def indicators(codes: Floats, n_classes: int) -> Floats:
    """Rows by classes: 1 for a row's own class and 0 for the others; NaN where it has none."""
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.arange(n_classes))


def is_tall(rows: Rows, k: int) -> bool:
    """Whether k components are found sooner from the scatter matrix than from the rows."""
    return bool(rows.shape[1] <= min(rows.shape[0], _COLUMNS_A_COMPONENT * k))


def joint_moments(rows: Rows, targets: Floats) -> Moments:
    """The summary of the columns with the targets after them, without copying them together."""
    columns, outputs = Moments.of(rows), Moments.of(targets)
    cross = _cross_products(rows, columns, targets - outputs.mean)
    return replace(
        columns,
        origin=np.append(columns.origin, outputs.origin),
        offset=np.append(columns.offset, outputs.offset),
        scatter=np.block([[columns.scatter, cross], [cross.T, outputs.scatter]]),
    )


def pls_of_moments(joint: Moments, n_columns: int, k: int, *, scale: bool) -> PLSFit:
    """Fit from a summary of `n_columns` columns and then the targets."""
    own = np.ascontiguousarray(joint.scatter[:n_columns, :n_columns])
    return _solve(joint, joint.scatter[:n_columns, n_columns:], own.dot, k, scale)


def _fit_wide(rows: Rows, targets: Floats, k: int, scale: bool) -> PLSFit:
    columns, outputs = Moments.of(rows, diagonal=True), Moments.of(targets, diagonal=True)
    origin = _origin(columns)
    shifted = rows.astype(np.float64, copy=False) if not origin.any() else dense(rows) - origin
    offset = columns.mean - origin

    def transposed_times(centred: Floats) -> Floats:
        return np.asarray(shifted.T @ centred - np.multiply.outer(offset, centred.sum(axis=0)))

    def scatter_times(direction: Floats) -> Floats:
        return transposed_times(shifted @ direction - offset @ direction)

    parts = ("origin", "offset", "scatter")
    both: dict[str, Any] = {
        part: np.append(getattr(columns, part), getattr(outputs, part)) for part in parts
    }
    cross = transposed_times(targets - outputs.mean)
    return _solve(replace(columns, **both), cross, scatter_times, k, scale)


def _origin(columns: Moments) -> Floats:
    return origin_near(
        columns.mean,
        np.abs(columns.squares) / columns.weight,
        np.float64,
        sparse=False,
        slack=_SLACK,
    )


def _cross_products(rows: Rows, columns: Moments, centred: Floats) -> Floats:
    """Columns by targets."""
    origin = _origin(columns)

    def add_up(part: slice) -> Floats:
        products, start = np.zeros((rows.shape[1], centred.shape[1])), part.start
        for block, _ in shifted_blocks(rows[part], None, origin):
            products += block.T @ centred[start : start + block.shape[0]]
            start += block.shape[0]
        return products

    products = in_threads(add_up, even_slices(len(centred), thread_count(rows.size)))
    return np.asarray(sum(products) - np.outer(columns.mean - origin, centred.sum(axis=0)))


def _solve(
    joint: Moments, cross: Floats, scatter_times: Callable[[Floats], Floats], k: int, scale: bool
) -> PLSFit:
    """`joint` gives the means and variances of the columns, and then those of the targets."""
    p, constant = len(cross), joint.constant
    units = np.where(scale & ~constant, np.sqrt(joint.variance), 1.0)
    gain = np.where(constant, 0.0, 1 / units)
    variances = joint.variance * gain**2
    weights, components, loadings, target_loadings, squares = _directions(
        cross * np.outer(gain[:p], gain[p:]),
        lambda direction: gain[:p] * scatter_times(gain[:p] * direction),
        min(k, p, joint.count - 1),
        joint.dof * variances[:p],
    )
    if not len(squares):
        raise InputError(tr("no column varies with the target, so PLS has nothing to fit"))
    return PLSFit(
        mean=joint.mean[:p],
        divisor=units[:p],
        column_variances=variances[:p],
        components=components,
        weights=weights,
        loadings=loadings,
        variances=squares / joint.dof,
        target_mean=joint.mean[p:],
        target_loadings=target_loadings * units[p:],
        explained=squares / joint.dof * np.sum(target_loadings**2, axis=1) / variances[p:].sum(),
    )


def _directions(
    cross: Floats, scatter_times: Callable[[Floats], Floats], k: int, column_squares: Floats
) -> tuple[Floats, ...]:
    """Weights, components, loadings, the targets' loadings and the scores' sums of squares."""
    weights, components, loadings = np.empty((3, k, len(cross)))
    target_loadings, squares = np.empty((k, cross.shape[1])), np.empty(k)
    found = 0
    while found < k and cross.any():
        weight = _leading_direction(cross)
        component = weight - (loadings[:found] @ weight) @ components[:found]
        product = scatter_times(component)
        square = component @ product
        if square <= _NEGLIGIBLE * (component**2 @ column_squares):
            break
        weights[found], components[found], loadings[found] = weight, component, product / square
        target_loadings[found], squares[found] = component @ cross / square, square
        cross = cross - np.outer(product, target_loadings[found])
        found += 1
    return tuple(part[:found] for part in (weights, components, loadings, target_loadings, squares))


def _leading_direction(cross: Floats) -> Floats:
    """The unit vector of columns that covaries most with the targets; with the leading one, up."""
    cross = cross / np.abs(cross).max()
    direction = cross[:, 0]
    if cross.shape[1] > 1:
        mix = np.linalg.eigh(cross.T @ cross)[1][:, -1]
        direction = cross @ (mix * np.sign(mix[np.abs(mix).argmax()]))
    return np.asarray(direction / np.sqrt(direction @ direction))
