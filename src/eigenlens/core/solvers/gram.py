"""The route for wide data: the eigenpairs of the rows-by-rows product, carried back to columns."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks import Floats, Precision, Rows, dense, is_sparse, subtract
from eigenlens.core.centred import Centred
from eigenlens.core.devices import DeviceRows
from eigenlens.core.solvers import full
from eigenlens.core.solvers.covariance import kept_eigenpairs
from eigenlens.core.solvers.problem import Problem, Solution
from eigenlens.core.solvers.sample import first_products
from eigenlens.core.source import ArraySource
from eigenlens.core.threads import even_slices, in_threads, thread_count

NAME = "gram"
_BLOCK_COLUMNS = 2048


def solve(source: ArraySource, problem: Problem) -> Solution:
    """Where the product is too coarse for the kept eigenvalues, take the full SVD instead."""
    rows = source.rows.tocsc() if is_sparse(source.rows) else source.rows
    centred = Centred.of(source, problem.moments, problem.gain)
    roots = np.ones(rows.shape[0]) if source.weights is None else np.sqrt(source.weights)
    threaded = rows.shape[0] < 2000 and not isinstance(rows, DeviceRows)
    parts = even_slices(rows.shape[1], thread_count(rows.size) if threaded else 1)
    first = first_products(source, problem.request) if problem.fits_float32 else np.float64
    for products in dict.fromkeys([first, np.float64]):
        matrix = _gram(rows, centred, roots, parts, products)
        values, left = kept_eigenpairs(matrix, problem)
        if problem.trusts(matrix, values, left, products):
            weighted: Floats = np.asarray(left[: problem.greatest_rank] * roots, products)
            vectors = _carried_back(weighted, rows, centred, parts)
            return Solution(problem, NAME, values, vectors, len(values) == len(matrix))
    return full.solve(source, problem)


def _gram(
    rows: Rows, centred: Centred, roots: Floats, parts: list[slice], products: Precision
) -> Floats:
    def product(part: slice) -> Floats:
        total = np.zeros((len(roots),) * 2)
        for block in _column_blocks(rows, centred, part, products):
            total += dense(block @ block.T)
        return total

    matrix, *others = in_threads(product, parts)
    for other in others:
        matrix += other
    # The blocks were only shifted near the mean; centring the product removes what was left.
    shares = roots**2 / (roots @ roots)
    means = matrix @ shares
    means -= means @ shares / 2
    matrix -= means
    matrix -= means[:, None]
    matrix *= roots / centred.dof
    matrix *= roots[:, None]
    return matrix


def _carried_back(left: Floats, rows: Rows, centred: Centred, parts: list[slice]) -> Floats:
    factor = rows.send(left.astype(np.float64)) if isinstance(rows, DeviceRows) else left

    def product(part: slice) -> list[Floats]:
        return [dense(factor @ b) for b in _column_blocks(rows, centred, part, left.dtype.type)]

    pieces = [piece for done in in_threads(product, parts) for piece in done]
    vectors = np.hstack(pieces, dtype=np.float64)
    vectors -= left.sum(axis=1, dtype=np.float64)[:, None] * (centred.offset * centred.gain)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def _column_blocks(
    rows: Rows, centred: Centred, part: slice, products: Precision
) -> Iterator[Floats]:
    for start in range(part.start, part.stop, _BLOCK_COLUMNS):
        columns = slice(start, min(start + _BLOCK_COLUMNS, part.stop))
        origin = centred.origin[columns]
        gain = centred.gain[columns]
        if isinstance(rows, DeviceRows):
            yield rows[:, columns].shifted(origin) * rows.send(gain)
            continue
        block = dense(rows[:, columns])
        scaled = (gain != 1).any()
        if scaled or origin.any() or block.dtype != products:
            block = subtract(block, origin.astype(products), np.empty_like(block, products))
        if scaled:
            block *= gain.astype(products)
        yield block
