"""The leading eigenpairs of a centred kernel matrix: whole, in tiles, or through landmarks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs, wanted_eigenpairs
from eigenlens.core.moments import summarise
from eigenlens.core.solvers.krylov import Operator, leading_eigenpairs
from eigenlens.core.source import BatchSource
from eigenlens.core.threads import in_threads, single_threaded_blas, thread_count
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.kernel.kernels import TILE, Kernel

Count = Callable[[Floats, float], int | None]
"""How many eigenpairs are wanted, given the leading eigenvalues and the sum of them all."""

_EPSILON = float(np.finfo(np.float64).eps)
_BATCH_ROWS = 4096
_CHECK_ROWS = 500
_STORED_BYTES = 280e6
_WHOLE_ROWS = 150


@dataclass(frozen=True, eq=False)
class Expansion:
    """`eigenvalues` are those of the centred kernel matrix, and `total` is the sum of them all."""

    anchors: Floats
    centre: Floats
    weights: Floats
    eigenvalues: Floats
    total: float

    def scores(self, kernel: Kernel, rows: Floats) -> Floats:
        """`(kernel(rows, anchors) - centre) @ weights`, without the whole matrix."""
        products = kernel.times(rows, self.anchors, self.weights)
        return np.asarray(products - self.centre @ self.weights)


def whole_is_faster(n_rows: int, k: int) -> bool:
    """Whether `solve_whole` finds k eigenpairs sooner than `solve_tiled`."""
    return n_rows <= _WHOLE_ROWS or k > n_rows // 10


def solve_whole(kernel: Kernel, rows: Floats, anchors: Floats, count: Count) -> Expansion:
    """For few rows or many components: reduce the whole matrix."""
    matrix = _finite(kernel(rows, anchors))
    centre = matrix.mean(axis=0)
    size = np.abs(matrix).max()
    matrix = _centred(matrix)

    def positive(values: Floats) -> float:
        return float(values[values > 0].sum())

    values, vectors = wanted_eigenpairs(
        matrix, lambda values: count(_cleaned(values, size, len(rows)), positive(values)) or 1
    )
    total = positive(values)
    values = _cleaned(values[: len(vectors)], size, len(rows))
    return Expansion(anchors, centre, _weights(values, vectors), values, total)


@single_threaded_blas()  # BLAS's own threads would spin against those of the tiles
def solve_tiled(
    kernel: Kernel, rows: Floats, anchors: Floats, count: Count, random_state: int
) -> Expansion:
    """For a few components of many rows: block Lanczos on one triangle of the matrix."""
    n_rows = len(rows)
    matrix = _Triangle(kernel, rows, anchors)
    centre = _finite(matrix.times(np.full((1, n_rows), 1 / n_rows)))[0]
    diagonal = matrix.diagonal()
    total = float(diagonal.sum() - centre.sum())

    def times(vectors: Floats) -> Floats:
        product = matrix.times(vectors - vectors.mean(axis=1, keepdims=True))
        return np.asarray(product - product.mean(axis=1, keepdims=True))

    values, vectors = leading_eigenpairs(
        Operator(times, n_rows, 3.0 * n_rows**2),
        lambda values: count(values, total),
        accuracy=1e-14 if matrix.is_stored else 1e-8,
        negligible=1e-13,
        block=8 if matrix.is_stored else 32,  # wider blocks need fewer passes
        random_state=random_state,
    )
    values = _cleaned(values, np.abs(diagonal).max(), n_rows)
    return Expansion(anchors, centre, _weights(values, vectors), values, total)


def solve_nystrom(
    kernel: Kernel, rows: Floats, anchors: Floats, count: Count, n_landmarks: int, random_state: int
) -> tuple[Expansion, float]:
    """PCA of the similarities to random landmarks (Williams and Seeger, 2001), in one pass.

    Also returns the relative error of the centred kernel matrix, on rows that are no landmarks.
    """
    order = np.random.default_rng(random_state).permutation(len(rows))
    chosen = order[:n_landmarks]
    others = order[-_CHECK_ROWS:]
    landmarks = anchors[chosen]
    sizes, axes = eigenpairs(_finite(kernel(rows[chosen], landmarks)))
    kept = sizes > 1e-9 * np.abs(sizes).max()
    features = axes[kept].T / np.sqrt(sizes[kept])
    starts = range(0, len(rows), _BATCH_ROWS)
    moments = summarise(
        BatchSource(
            lambda: (_finite(kernel(rows[i : i + _BATCH_ROWS], landmarks)) for i in starts),
            n_landmarks,
        )
    )
    exact = _centred(kernel(rows[others], anchors[others]))
    mapped = kernel(rows[others], landmarks) @ features
    missed = exact - _centred(mapped @ mapped.T)
    values, vectors = eigenpairs(features.T @ moments.scatter @ features)
    values = np.where(values > 1e-7 * values[0], values, 0.0)
    total = float(values.sum() + max(missed.trace(), 0) * len(rows) / len(others))
    k = count(values, total) or int(np.count_nonzero(values))
    weights = features @ vectors[:k].T * (values[:k] > 0)
    error = float(np.linalg.norm(missed) / (np.linalg.norm(exact) or 1.0))
    return Expansion(landmarks, moments.mean, weights, values[:k], total), error


def negative_share(kernel: Kernel, rows: Floats, anchors: Floats) -> float:
    """The most negative eigenvalue's size beside the largest one's, on a sample; 0 for rounding."""
    sample = slice(None, None, 1 + len(rows) // (2 * _CHECK_ROWS))
    matrix = kernel(rows[sample], anchors[sample])
    values = wanted_eigenpairs(_centred(matrix), lambda _: 1)[0]
    least = _cleaned(-values[-1:], np.abs(matrix).max(), len(matrix))[0]
    return float(least / np.abs(values).max()) if least else 0.0


class _Triangle:
    """The tiles on and below a kernel matrix's diagonal, shared out among threads.

    Past `_STORED_BYTES`, most tiles of a quick kernel are computed again for each product.
    """

    def __init__(self, kernel: Kernel, rows: Floats, anchors: Floats) -> None:
        spans = [slice(start, start + TILE) for start in range(0, len(rows), TILE)]
        self._places = [(down, across) for i, down in enumerate(spans) for across in spans[: i + 1]]
        self._compute: Callable[[slice, slice], Floats] = lambda down, across: kernel(
            rows[down], anchors[across]
        )
        cells = len(rows) ** 2 * (1 + rows.shape[1] / 100) / 2
        self._threads = min(thread_count(cells), len(self._places))
        room = int(_STORED_BYTES // (8 * TILE * TILE))
        self.is_stored = len(self._places) <= room or not kernel.is_quick(rows.shape[1])
        # One allocation gets huge pages; a tile at a time would spend as long on page faults.
        self._store = np.empty((len(self._places) if self.is_stored else room // 2, TILE * TILE))
        self._tiles: dict[int, Floats] = {}

    def diagonal(self) -> Floats:
        on_it = (i for i, (down, across) in enumerate(self._places) if down == across)
        return np.concatenate([self._tile(i).diagonal().copy() for i in on_it])

    def times(self, vectors: Floats) -> Floats:
        columns = np.ascontiguousarray(vectors.T)

        def multiply(first: int) -> Floats:
            product = np.zeros(columns.shape)
            for i in range(first, len(self._places), self._threads):
                (down, across), tile = self._places[i], self._tile(i)
                product[down] += tile @ columns[across]
                if down != across:
                    product[across] += tile.T @ columns[down]
            return product

        return np.ascontiguousarray(np.sum(in_threads(multiply, range(self._threads)), axis=0).T)

    def _tile(self, i: int) -> Floats:
        if i in self._tiles:
            return self._tiles[i]
        values = self._compute(*self._places[i])
        if i < len(self._store):
            self._tiles[i] = self._store[i, : values.size].reshape(values.shape)
            self._tiles[i][:] = values
        return values


def _centred(matrix: Floats) -> Floats:
    centred: Floats = matrix - matrix.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _cleaned(values: Floats, largest_entry: float, n_rows: int) -> Floats:
    """Eigenvalues with those that are negative, or no more than rounding, set to zero."""
    return np.where(values > 16 * _EPSILON * n_rows * largest_entry, values, 0.0)


def _weights(values: Floats, vectors: Floats) -> Floats:
    gain = np.divide(1, np.sqrt(values), np.zeros(len(values)), where=values > 0)
    return np.asarray((vectors - vectors.mean(axis=1, keepdims=True)).T * gain)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(
            tr("the kernel overflows; scale the columns, or lower gamma or the degree")
        )
    return values
