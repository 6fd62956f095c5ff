"""A source seen centred, scaled and weighted, with nothing but a block ever copied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import add

import numpy as np

from eigenlens.core import thin
from eigenlens.core.blocks import (
    Floats,
    Precision,
    Rows,
    dense,
    is_sparse,
    lies_by_column,
    origin_near,
    shifted_blocks,
)
from eigenlens.core.devices import DeviceRows, beside
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.moments import Moments
from eigenlens.core.source import ArraySource, Source

_PASS_CELLS = 250_000  # in a block, which is read twice: few calls count for more than the cache


@dataclass(frozen=True, eq=False)
class Centred:
    """The table `(rows - origin - offset) * gain`, whose scatter over `dof` is the covariance."""

    source: Source
    origin: Floats
    offset: Floats
    gain: Floats
    dof: float

    @staticmethod
    def of(source: Source, moments: Moments, gain: Floats, slack: float = 1.0) -> "Centred":
        """Centre a source on the mean that its moments hold; `slack` is `origin_near`'s."""
        sparse = not isinstance(source, ArraySource) or is_sparse(source.rows)  # or may be
        origin = origin_near(
            moments.mean, moments.variance, source.precision, sparse=sparse, slack=slack
        )
        offset = (moments.origin - origin) + moments.offset
        return Centred(source, origin, offset, gain, moments.dof)

    def covariance_times(self, vectors: Floats, precision: Precision = np.float64) -> Floats:
        """`vectors @ covariance`, in one pass."""
        step = partial(_scatter_times, self.origin, self.offset, self._columns(vectors, precision))
        return np.ascontiguousarray(self.source.reduce(step, add) * (self.gain / self.dof))

    def covariance_along(self, vectors: Floats) -> Floats:
        """The covariance of the scores on `vectors`, in one pass.

        Projecting before squaring keeps small variances that the whole covariance rounds away.
        """
        columns = self._columns(vectors, np.float64)
        step = partial(_scatter_along, self.origin, self.offset, columns)
        return np.asarray(self.source.reduce(step, add, len(vectors) ** 2) / self.dof)

    def eigenpairs_within(self, vectors: Floats) -> tuple[Floats, Floats]:
        """The principal variances and axes within the span of orthonormal `vectors`."""
        values, rotation = eigenpairs(self.covariance_along(vectors))
        return values, rotation @ vectors

    def _columns(self, vectors: Floats, precision: Precision) -> Floats:
        return np.ascontiguousarray((vectors * self.gain).T, precision)


@dataclass(frozen=True, eq=False)
class Transposed:
    """A centred sparse table, seen by columns: `columns.rows.T - outer(roots, mean)`."""

    columns: ArraySource
    roots: Floats
    mean: Floats
    dof: float

    @staticmethod
    def of(source: ArraySource, centred: Centred) -> "Transposed":
        ((rows, roots),) = shifted_blocks(source.rows, source.weights, centred.origin)
        columns = rows.T.tocsr()
        columns.data *= np.repeat(centred.gain, np.diff(columns.indptr))
        return Transposed(ArraySource(columns), roots, centred.offset * centred.gain, centred.dof)

    def gram_times(self, vectors: Floats) -> Floats:
        """`vectors` times the rows-by-rows product over `dof`."""
        across = np.ascontiguousarray(vectors.T)
        product = self.columns.reduce(lambda part, _: part.T @ (part @ across), add).T
        along = vectors @ self.roots
        rest = vectors @ self._pull
        product -= np.outer(along, self._pull) + np.outer(rest, self.roots)
        return np.asarray(product / self.dof)

    def carried_back(self, left: Floats) -> Floats:
        """The unit axes that belong to eigenvectors of that product."""
        vectors = (self.columns.rows @ left.T).T - np.outer(left @ self.roots, self.mean)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    @cached_property
    def _pull(self) -> Floats:
        """Centring subtracts `outer(pull, roots)` and its transpose from the product."""
        return np.asarray(self.mean @ self.columns.rows - self.mean @ self.mean / 2 * self.roots)


def _projected(
    origin: Floats, offset: Floats, columns: Floats, rows: Rows, weights: Floats | None
) -> Iterator[tuple[Rows, Floats, Floats]]:
    precision = columns.dtype.type
    min_rows = max(512 if lies_by_column(rows) else 128, _PASS_CELLS // len(columns))
    if isinstance(rows, DeviceRows):
        columns = columns.astype(np.float64)
    centre = beside(rows, (offset @ columns).astype(columns.dtype))
    columns = beside(rows, columns)
    for block, root in shifted_blocks(rows, weights, origin, precision, min(min_rows, 4096)):
        scores = thin.times(block, columns)
        scores -= centre if weights is None else root[:, None] * centre
        yield block, root, scores


def _scatter_times(
    origin: Floats, offset: Floats, columns: Floats, rows: Rows, weights: Floats | None
) -> Floats:
    product = np.zeros(columns.shape)
    sums = np.zeros(columns.shape[1])
    for block, root, scores in _projected(origin, offset, columns, rows, weights):
        product += thin.transposed_times(block, scores)
        sums += dense(root @ scores)
    product -= offset[:, None] * sums
    return product.T


def _scatter_along(
    origin: Floats, offset: Floats, columns: Floats, rows: Rows, weights: Floats | None
) -> Floats:
    scatter = np.zeros((columns.shape[1],) * 2)
    for _, _, scores in _projected(origin, offset, columns, rows, weights):
        scatter += dense(scores.T @ scores)
    return scatter
