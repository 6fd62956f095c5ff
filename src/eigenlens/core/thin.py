"""Products of a block with a few vectors.

Packing the block would take BLAS as long as multiplying it. Where BLAS has kernels that skip this
for small matrices, the block goes in as a stack of panels: one call, so threads seldom meet at
Python's lock.
"""

from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.threads import has_small_kernels

SMALL_PRODUCT = 1_000_000
"""Up to this many multiplications, OpenBLAS skips packing its operands and starts no threads."""
_MAX_WIDTH = 32


def times(block: Rows, columns: Any, out: Floats | None = None) -> Any:
    """`block @ columns`, where the block lives; for an array, into `out` if that is given."""
    if (panels := _panels(block, columns.shape[1])) is None:
        return block @ columns if out is None else np.matmul(block, columns, out)
    n_panels, _, span = panels.shape
    covered = n_panels * span
    product = (panels @ columns[:covered].reshape(n_panels, span, -1)).sum(axis=0, out=out)
    if covered < len(columns):
        product += block[:, covered:] @ columns[covered:]
    return product


def transposed_times(block: Rows, scores: Any) -> Floats:
    """`block.T @ scores`, on the host."""
    if (panels := _panels(block, scores.shape[1])) is None:
        return dense(block.T @ scores) if is_sparse(block) else dense(scores.T @ block).T
    product = np.empty((block.shape[1], scores.shape[1]), scores.dtype)
    n_panels, _, span = panels.shape
    covered = n_panels * span
    np.matmul(panels.transpose(0, 2, 1), scores, product[:covered].reshape(n_panels, span, -1))
    np.matmul(block[:, covered:].T, scores, product[covered:])
    return product


def _panels(block: Rows, width: int) -> Floats | None:
    """The leading columns, seen as equal panels of a small product each; None to leave it whole."""
    if not isinstance(block, np.ndarray) or block.size * width <= SMALL_PRODUCT:
        return None
    n_rows, n_columns = block.shape
    n_panels = -(-block.size * width // SMALL_PRODUCT)
    if width > _MAX_WIDTH or (span := n_columns // n_panels) < width or not has_small_kernels():
        return None
    n_panels = n_columns // span
    return block[:, : n_panels * span].reshape(n_rows, n_panels, span).transpose(1, 0, 2)
