"""The moments that a table with missing values would be expected to have, by regularised EM.

Each round replaces a missing value by its expected value given the row's observed cells, and adds
that guess's own covariance to the scatter, so that filled cells do not pass for certain ones. The
regressions are ridge regressions (Schneider, 2001), which keeps wide or mostly missing columns from
inventing structure. The result does not depend on k, which is then chosen as without missing
values.
"""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.memo import remembered
from eigenlens.core.missing.conditional import Conditional, reciprocal, ridge_for
from eigenlens.core.missing.observed import Observed, informative_blocks
from eigenlens.core.moments import Moments, summarise_part
from eigenlens.core.source import ArraySource, BatchSource, Source

MAX_ROUNDS = 100
TOLERANCE = 1e-4
"""The iteration has converged when a round moves no mean or correlation by more than this."""
_KEPT_CELLS = 4_000_000  # incomplete rows up to this size are set apart, and the rest read once
_PRIOR_ROWS = 10  # a starting correlation from this many rows is halved
_MEMORY = 6  # past rounds that the extrapolation draws on


@dataclass(frozen=True, eq=False)
class Expectation:
    """The expected moments, and how far the last round still moved them."""

    moments: Moments
    change: float


def is_affordable(observed: Observed) -> bool:
    """Whether a whole covariance matrix, and a solve for each incomplete row, are affordable."""
    n_columns = len(observed.mean)
    return n_columns <= 1500 and observed.cubes <= max(1e9, 30 * observed.n_rows * n_columns**2)


def expected_moments(source: Source, observed: Observed) -> Expectation:
    """The moments at EM's fixed point."""
    iterate = partial(_iterate, source, observed)
    if not isinstance(source, ArraySource) or source.weights is not None:
        return iterate()
    return remembered("EM", iterate, dense(source.rows))


def _iterate(source: Source, observed: Observed) -> Expectation:
    """Run EM from the pairwise correlations to a fixed point."""
    deviation = observed.deviation
    gain = reciprocal(deviation)
    varying = deviation > 0
    start = _pairwise_correlations(source, observed)
    source, complete = _set_apart(source, observed)
    # The state is the mean in its first row and the covariance below, in standard units.
    state = np.vstack([np.zeros(len(gain)), start])
    extrapolation = _Anderson()
    for _ in range(MAX_ROUNDS):
        values, axes = eigenpairs(state[1:][np.ix_(varying, varying)])
        values, vectors = np.maximum(values, 0.0), np.zeros((len(values), len(gain)))
        vectors[:, varying] = axes
        ridge = ridge_for(values, observed.n_rows) if len(values) else 1.0
        mean = observed.mean + state[0] * deviation
        noise = np.sqrt(ridge) * deviation
        conditional = Conditional.of_eigenpairs(mean, noise, values / ridge, vectors)
        moments = source.reduce(partial(_expect, conditional), Moments.merge, len(gain) ** 2)
        moments = _with_variance_restored(moments.merge(complete), deviation, ridge)
        shift = (moments.origin - observed.mean) + moments.offset
        update = np.vstack([shift * gain, moments.covariance * gain * gain[:, None]])
        if (change := float(np.abs(update - state).max())) < TOLERANCE * min(
            1, 100 * np.sqrt(ridge)
        ):
            return Expectation(moments, 0.0)
        state = extrapolation.step(state, update)
    return Expectation(moments, change)


def _pairwise_correlations(source: Source, observed: Observed) -> Floats:
    """Each pair's correlation over the rows that have both, shrunk where those rows are few."""
    mean = observed.mean
    gain = reciprocal(observed.deviation)

    def products(block: Floats, weight: Floats) -> Floats:
        is_missing = np.isnan(block)
        root = np.sqrt(weight)[:, None]
        standard = np.where(is_missing, 0.0, (block - mean) * gain) * root
        present = ~is_missing * root
        return np.stack([standard.T @ standard, present.T @ present])

    def step(rows: Rows, weights: Floats | None) -> Floats:
        return reduce(add, (products(*pair) for pair in informative_blocks(rows, weights)))

    sums, shared = source.reduce(step, add, 2 * len(gain) ** 2)
    correlations: Floats = sums / (shared + shared.max() / observed.n_rows * _PRIOR_ROWS)
    np.fill_diagonal(correlations, gain > 0)
    return correlations


def _expect(conditional: Conditional, rows: Rows, weights: Floats | None) -> Moments:
    n_columns = rows.shape[1]
    spread = np.zeros(n_columns**2)

    def summarise_filled(block: Floats, weight: Floats) -> Moments:
        for group, columns, covariance in conditional.fill_with_spread(block):
            covariance -= np.eye(columns.shape[1])  # the ridge steadies the guess, and is not data
            covariance *= weight[group, None, None]
            cells = columns[:, :, None] * n_columns + columns[:, None, :]
            np.add.at(spread, cells.ravel(), covariance.ravel())
        return summarise_part(block, None if weights is None else weight)

    parts = (summarise_filled(*pair) for pair in informative_blocks(rows, weights))
    moments = reduce(Moments.merge, parts)
    matrix = spread.reshape(n_columns, n_columns) * conditional.unit * conditional.unit[:, None]
    return replace(moments, scatter=moments.scatter + (matrix + matrix.T) / 2)


def _with_variance_restored(moments: Moments, deviation: Floats, ridge: float) -> Moments:
    """Shrunken guesses lose some of a column's variance; the observed cells say how much."""
    lost = np.maximum(deviation**2 * moments.dof - moments.squares, 0.0)
    return replace(moments, scatter=moments.scatter + np.diag(min(ridge, 1.0) * lost))


def _set_apart(source: Source, observed: Observed) -> tuple[Source, Moments]:
    """The rows to iterate on, and the moments of the others. A cluster's rows stay on it."""
    local = isinstance(source, ArraySource | BatchSource)
    if not local or observed.n_incomplete * source.n_columns > _KEPT_CELLS:
        return source, Moments.of(np.empty((0, source.n_columns)))
    Split = tuple[list[tuple[Floats, Floats]], Moments]

    def split(block: Floats, weight: Floats) -> Split:
        incomplete = np.isnan(block).any(axis=1)
        complete = summarise_part(block[~incomplete], weight[~incomplete])
        return [(block[incomplete], weight[incomplete])], complete

    def join(a: Split, b: Split) -> Split:
        return a[0] + b[0], a[1].merge(b[1])

    def step(rows: Rows, weights: Floats | None) -> Split:
        return reduce(join, (split(*pair) for pair in informative_blocks(rows, weights)))

    pieces, complete = source.reduce(step, join, source.n_columns**2)
    rows, weights = (np.concatenate(part) for part in zip(*pieces, strict=True))
    return ArraySource(rows, None if (weights == 1).all() else weights), complete


class _Anderson:
    """Extrapolate a slow fixed-point iteration from its last rounds (Walker and Ni, 2011)."""

    def __init__(self) -> None:
        self._updates: list[Floats] = []
        self._residuals: list[Floats] = []

    def step(self, state: Floats, update: Floats) -> Floats:
        residual = (update - state).ravel()
        if self._residuals and residual @ residual > self._residuals[-1] @ self._residuals[-1]:
            self._updates, self._residuals = [], []  # the last leap went astray
        self._updates = [*self._updates[1 - _MEMORY :], update]
        self._residuals = [*self._residuals[1 - _MEMORY :], residual]
        products = np.array([[a @ b for a in self._residuals] for b in self._residuals])
        products += np.diag(1e-8 * products.diagonal())
        shares = np.linalg.solve(products, np.ones(len(products)))
        leap = sum(
            share * past for share, past in zip(shares / shares.sum(), self._updates, strict=True)
        )
        return np.asarray(leap)
