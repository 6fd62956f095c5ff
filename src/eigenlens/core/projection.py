"""Apply a fitted linear map to rows: at once for a few, in blocks and threads for many."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from eigenlens.core import thin
from eigenlens.core.blocks import (
    Floats,
    Precision,
    Rows,
    dense,
    is_sparse,
    origin_near,
    shifted_blocks,
    subtract,
)
from eigenlens.core.devices import DeviceRows
from eigenlens.core.moments import non_finite_error
from eigenlens.core.threads import blas_for, even_slices, in_threads, thread_count

_FEW_TERMS = 300_000  # so few go at once, and start none of BLAS's threads
_MIN_ROWS = 400
_BLOCK_CELLS = 200_000
# Centring after the product then costs a score about 1e-12 of its spread, or 1e-6 in float32.
_SLACK: dict[Precision, float] = {np.float64: 5000.0, np.float32: 20.0}


@dataclass(frozen=True, eq=False)
class Projection:
    """`(rows - mean) @ matrix`, for rows that spread by about `deviation`.

    `delicate` says that some score is so much smaller than its terms that float32 would lose it.
    """

    mean: Floats
    deviation: Floats
    matrix: Floats
    delicate: bool = False
    _folds: dict[Any, tuple[Floats, Floats, Floats]] = field(default_factory=dict, init=False)

    def __call__(self, rows: Rows, impute: Callable[[Rows], Floats] | None = None) -> Floats:
        """With `impute`, incomplete rows are filled by it first, and empty ones get NaN."""
        if isinstance(rows, DeviceRows):
            return cast(Floats, self._on_device(rows, impute))
        precision: Precision = np.float32 if rows.dtype == np.float32 else np.float64
        with np.errstate(all="ignore"):
            if type(rows) is np.ndarray and rows.size * (12 + self.matrix.shape[1]) < _FEW_TERMS:
                scores = np.dot(rows - self.mean, self.matrix).astype(precision, copy=False)
                finite = _all_finite(scores)
            else:
                scores, finite = self._in_blocks(rows, precision)
            if not finite:
                spoilt = np.flatnonzero(~np.isfinite(scores[:, 0]))
                scores[spoilt] = by_blocks(lambda block: self._filled(block, impute), rows, spoilt)
        return np.asarray(scores)

    def _on_device(self, rows: DeviceRows, impute: Callable[[Rows], Floats] | None) -> Any:
        matrix, xp = rows.send(self.matrix), rows.xp
        blocks = [block @ matrix for block, _ in shifted_blocks(rows, None, self.mean)]
        scores = xp.concat([matrix[:0, ...], *blocks])
        if not xp.all(xp.isfinite(scores)):
            scores = by_blocks(lambda block: self(dense(block), impute), rows)
        return rows.result(scores)

    def _filled(self, rows: Rows, impute: Callable[[Rows], Floats] | None) -> Floats:
        rows = dense(rows)
        is_missing = np.isnan(rows)
        if impute is None or np.isinf(rows).any() or not is_missing.any():
            raise non_finite_error(rows, np.arange(rows.shape[1]))
        return np.where(is_missing.all(axis=1, keepdims=True), np.nan, self(impute(rows)))

    def _in_blocks(self, rows: Rows, precision: Precision) -> tuple[Floats, bool]:
        """The scores, and whether they are all finite."""
        products = np.float64 if self.delicate else precision
        origin, matrix, centre = self._folded(products, is_sparse(rows))
        if is_sparse(rows) and rows.size < _BLOCK_CELLS and not origin.any():
            scores: Floats = np.asarray(rows @ matrix - centre, precision)
            return scores, _all_finite(scores)
        scores = np.empty((rows.shape[0], matrix.shape[1]), precision)
        small = thin.SMALL_PRODUCT // matrix.size
        max_rows = small if small >= _MIN_ROWS else 4096
        # Each block packs the matrix anew, which a wide matrix repays only over many rows.
        min_rows = min(max(256, 16 * matrix.shape[1]), max_rows)
        direct = products is precision and not is_sparse(rows)

        def project(part: slice) -> bool:
            start, finite = part.start, True
            for block, _ in shifted_blocks(rows[part], None, origin, products, min_rows, max_rows):
                out = scores[start : start + block.shape[0]]
                subtract(thin.times(block, matrix, out if direct else None), centre, out)
                start += len(out)
                finite &= _all_finite(out)
            return finite

        threads = thread_count(rows.size * (8 if is_sparse(rows) else 0.2 + matrix.shape[1] / 60))
        with blas_for(rows.size * matrix.shape[1] * (small < _MIN_ROWS)):
            return scores, all(in_threads(project, even_slices(len(scores), threads)))

    def _folded(self, products: Precision, sparse: bool) -> tuple[Floats, Floats, Floats]:
        """What to subtract from the rows, the matrix, and what is left to subtract after it."""
        if (products, sparse) not in self._folds:
            slack = 1.0 if self.delicate else _SLACK[products]
            origin = origin_near(self.mean, self.deviation**2, products, sparse=sparse, slack=slack)
            centre = (self.mean - origin) @ self.matrix
            matrix: Floats = np.asarray(self.matrix, products)
            self._folds[products, sparse] = origin, matrix, np.asarray(centre, products)
        return self._folds[products, sparse]


def _all_finite(scores: Floats) -> bool:
    """A NaN or inf in any cell reaches every score of its row, so no other scan is needed."""
    return int(np.count_nonzero(np.isfinite(scores[:, 0]))) == len(scores)


def by_blocks(
    measure: Callable[[Rows], Floats], rows: Rows, chosen: np.ndarray | None = None
) -> Floats:
    """Stack `measure(block)` over the (chosen) rows, for measures that copy their input."""
    n_rows = rows.shape[0] if chosen is None else len(chosen)
    n_columns = rows.shape[1]
    height = max(16, _BLOCK_CELLS // n_columns)

    def run(part: slice) -> list[Floats]:
        starts = range(part.start, max(part.stop, 1), height)
        blocks = (slice(start, min(start + height, part.stop)) for start in starts)
        return [measure(rows[block if chosen is None else chosen[block]]) for block in blocks]

    done = in_threads(run, even_slices(n_rows, thread_count(n_rows * n_columns)))
    return np.concatenate([result for results in done for result in results])
