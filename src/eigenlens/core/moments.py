"""The summary that everything is built on: a weight, a mean and a centred scatter matrix."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.core import thin
from eigenlens.core.blocks import (
    Floats,
    Precision,
    Rows,
    dense,
    is_sparse,
    origin_near,
    provisional_origin,
    shifted_blocks,
)
from eigenlens.core.devices import DeviceRows, namespace
from eigenlens.core.source import ArraySource, Source
from eigenlens.core.threads import has_small_kernels
from eigenlens.errors import ColumnError, MissingValuesError, RangeError
from eigenlens.messages import marked, tr

_EPSILON = float(np.finfo(np.float64).eps)
_MIN_NARROW_ROWS = 1000
DENSE_SHARE = 0.02
"""Sparse rows that are fuller than this are multiplied faster as dense blocks."""
OUT_OF_RANGE = marked(
    "the squares of the values in {columns} do not fit in float64; change their units"
)
INFINITE = marked(
    "there is an infinite value (inf) in {columns}; correct it or mark it as missing (NaN)"
)


@dataclass(frozen=True, eq=False)
class Moments:
    """Count, mean and centred scatter of some rows, in float64. Two of them merge exactly.

    The mean is kept as `origin + offset`, a value near the data and a small remainder, because a
    mean rounded at 1.7e9 would spoil every merge. `scatter` is columns by columns, or just its
    diagonal where the matrix is not wanted.

    >>> a, b = Moments.of(np.array([[1.0], [2.0]])), Moments.of(np.array([[6.0]]))
    >>> both = a.merge(b)
    >>> both.count, both.mean, both.variance
    (3, array([3.]), array([7.]))
    """

    count: int
    weight: float
    origin: Floats
    offset: Floats
    scatter: Floats

    @staticmethod
    def of(rows: Rows, weights: Floats | None = None, *, diagonal: bool = False) -> "Moments":
        """Summarise an array, with float64 products."""
        return summarise(ArraySource(rows, weights), diagonal=diagonal)

    def merge(self, other: "Moments") -> "Moments":
        """Return the summary of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        if other.weight > self.weight:
            return other.merge(self)
        if not other.weight:
            return self
        weight = self.weight + other.weight
        step = (other.origin - self.origin) + (other.offset - self.offset)
        scatter = _square(step, self.weight * (other.weight / weight), like=self.scatter)
        scatter += self.scatter
        scatter += other.scatter
        offset = self.offset + step * (other.weight / weight)
        return Moments(self.count + other.count, weight, self.origin, offset, scatter)

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def dof(self) -> float:
        """What variances divide by: n - 1.

        Weights count as repeated rows; those that average under 1 are first scaled up to average 1.
        """
        return self.weight - min(1.0, self.weight / self.count)

    @property
    def n_observations(self) -> float:
        """The number of rows that the weights stand for."""
        return max(self.weight, float(self.count))

    @property
    def covariance(self) -> Floats:
        return self.scatter / self.dof

    @property
    def squares(self) -> Floats:
        """Each column's sum of squares about its mean."""
        return self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()

    @property
    def variance(self) -> Floats:
        return np.maximum(self.squares, 0.0) / self.dof

    @property
    def constant(self) -> np.ndarray:
        """One bool a column: whether it varies by no more than float64's rounding."""
        return np.asarray(np.sqrt(self.variance) <= 2 * _EPSILON * np.abs(self.mean))

    def underflows(self, precision: Precision = np.float64) -> np.ndarray:
        """The columns that vary so little that their squares lost digits."""
        smallest = (1e-26 if precision is np.float32 else 1e-290) * self.weight
        (tiny,) = (self.squares < smallest).nonzero()
        return tiny[(self.squares[tiny] != 0) | (self.offset[tiny] != 0)] if len(tiny) else tiny


def summarise(
    source: Source, *, diagonal: bool = False, precision: Precision = np.float64
) -> Moments:
    """Summarise a source in one pass. `precision` is the block products', not the sums'."""
    step = partial(summarise_part, diagonal=diagonal, precision=precision)
    return source.reduce(step, Moments.merge, source.n_columns ** (1 if diagonal else 2))


def summarise_part(
    rows: Rows, weights: Floats | None, *, diagonal: bool = False, precision: Precision = np.float64
) -> Moments:
    """The block step: summarise rows that are at hand, in the calling thread."""
    n_rows, n_columns = rows.shape
    if n_rows == 0 or (weights is not None and not weights.any()):
        zeros = np.zeros(n_columns)
        return Moments(0, 0.0, zeros, zeros, zeros if diagonal else np.diag(zeros))
    with np.errstate(all="ignore"):
        origin = provisional_origin(rows, weights, precision)
        moments = _about(origin, rows, weights, diagonal, precision)
        finite = np.isfinite(moments.squares)
        all_finite = np.count_nonzero(finite) == n_columns
        if precision is np.float32 and (not all_finite or len(moments.underflows(precision))):
            return summarise_part(rows, weights, diagonal=diagonal)
        if not all_finite:
            raise non_finite_error(rows, np.flatnonzero(~finite))
        reach = 2 if precision is np.float32 else 16
        for _ in range(2):  # the second try lands a constant column exactly on its value
            far = moments.offset * moments.offset * (moments.weight / reach) > moments.squares
            if not np.count_nonzero(far):
                break
            variance = np.maximum(moments.squares, 0.0) / moments.weight
            origin = origin_near(moments.mean, variance, precision, sparse=is_sparse(rows))
            moments = _about(origin, rows, weights, diagonal, precision)
    return moments


def non_finite_error(rows: Rows, suspects: np.ndarray) -> ColumnError:
    """Say why the sums of the suspect columns are not finite: inf, NaN or overflow."""
    infinite, incomplete = np.zeros((2, rows.shape[1]), bool)
    for block, _ in shifted_blocks(rows, None, np.zeros(rows.shape[1])):
        for found, test in ((infinite, np.isinf), (incomplete, np.isnan)):
            if is_sparse(block):
                found[block.indices[test(block.data)]] = True
            else:
                found |= test(dense(block)).any(axis=0)
    if infinite.any():
        return ColumnError(tr(INFINITE), np.flatnonzero(infinite))
    if incomplete.any():
        message = tr(
            "there are missing values (NaN) in {columns}, and this step needs complete rows"
        )
        return MissingValuesError(message, np.flatnonzero(incomplete))
    return RangeError(tr(OUT_OF_RANGE), suspects)


def _about(
    origin: Floats, rows: Rows, weights: Floats | None, diagonal: bool, precision: Precision
) -> Moments:
    n_rows, n_columns = rows.shape
    narrow = not diagonal and _is_narrow(rows)
    multiply = _column_squares if diagonal else _narrow_products if narrow else _cross_products
    min_rows = 8 if diagonal else min(4 * n_columns, 4096)
    max_rows = 4096 if precision is np.float32 else 32_768  # float32 sums drift over more
    blocks = shifted_blocks(rows, weights, origin, precision, min_rows, max_rows)
    parts = ((dense(root @ block), multiply(block)) for block, root in blocks)
    sums, products = next(parts)
    if precision is np.float32 or isinstance(rows, DeviceRows):  # whose results may be read-only
        sums, products = sums.astype(np.float64), products.astype(np.float64)
    for more_sums, more_products in parts:
        sums += more_sums
        products += more_products
    if narrow:
        products[:, 0] = products[0]
        products = (products + products.T) / 2
    count = n_rows if weights is None else int(np.count_nonzero(weights))
    weight = float(n_rows if weights is None else weights.sum())
    offset = sums / weight
    products -= _square(offset, weight, like=products)
    return Moments(count, weight, origin, offset, products)


def _is_narrow(rows: Rows) -> bool:
    tall = isinstance(rows, np.ndarray) and len(rows) > _MIN_NARROW_ROWS
    return tall and rows.shape[1] <= (32 if has_small_kernels() else 10)


def _narrow_products(block: Floats) -> Floats:
    """The cross products but for the first column's lower ones, which are left zero.

    On a few columns the general product runs several times faster than the symmetric one, which
    NumPy would choose for `block.T @ block`.
    """
    products = np.zeros((block.shape[1],) * 2)
    products[0, 0] = block[:, 0] @ block[:, 0]
    products[:, 1:] = thin.times(block.T, block[:, 1:])
    return products


def _cross_products(block: Rows) -> Floats:
    if not is_sparse(block) or block.size < DENSE_SHARE * block.shape[0] * block.shape[1]:
        return dense(block.T @ block)
    products = np.zeros((block.shape[1],) * 2)
    for start in range(0, block.shape[0], 4096):
        filled = block[start : start + 4096].toarray()
        products += filled.T @ filled
    return products


def _column_squares(block: Rows) -> Floats:
    if is_sparse(block):
        return np.asarray(np.bincount(block.indices, block.data**2, block.shape[1]), np.float64)
    if isinstance(block, np.ndarray):
        return np.asarray(np.einsum("ij,ij->j", block, block))
    return dense(namespace(block).sum(block * block, axis=0))


def _square(vector: Floats, factor: float, like: Floats) -> Floats:
    """`factor` times the vector's outer product, exactly symmetric, or its diagonal."""
    scaled = vector * factor**0.5
    return np.asarray(scaled * scaled if like.ndim == 1 else scaled[:, None] * scaled)
