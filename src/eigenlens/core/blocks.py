"""Walk over rows in cache-sized blocks, shifted near their mean, without copying the whole.

Subtracting an origin close to the mean before multiplying is what keeps a sensor's offset from
swallowing its variance. The small distance left between origin and mean is corrected afterwards.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigenlens.core.devices import BLOCK_CELLS, DeviceRows, is_device_array, to_host

Floats: TypeAlias = NDArray[np.floating[Any]]
Rows: TypeAlias = Any
"""A two-dimensional NumPy array of any real type, a SciPy CSR array of floats, or `DeviceRows`."""
Precision: TypeAlias = type[np.float32] | type[np.float64]

_SAMPLE_ROWS = 96
_BLOCK_BYTES = 1_000_000
_FEW_CELLS, _UNSAMPLED_CELLS = 20_000, 120_000
_TINY_ROW, _SHORT_ROW, _FOLD = 12, 64, 128


def is_sparse(rows: Rows) -> bool:
    """Tell a SciPy sparse matrix without importing SciPy."""
    return hasattr(rows, "tocsr")


def lies_by_column(rows: Rows) -> bool:
    """Whether this is an array whose columns run along memory, as in Fortran order."""
    return isinstance(rows, np.ndarray) and rows.strides[0] < rows.strides[1]


def dense(rows: Rows) -> Floats:
    """Return the rows as a NumPy array."""
    if type(rows) is np.ndarray:
        return rows
    if is_device_array(rows):
        return to_host(rows)
    return np.asarray(rows.toarray() if is_sparse(rows) else rows)


def unit_rows(rows: Floats) -> Floats:
    """Each row at length 1, unless it is all zeros."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1.0))


def origin_near(
    mean: Floats, variance: Floats, precision: Precision, *, sparse: bool, slack: float = 1.0
) -> Floats:
    """Choose what to subtract: the mean, or zero where that loses next to no digits.

    A zero origin lets dense blocks go to BLAS as they are. Sparse columns are shifted one by one:
    a mean above the deviation implies a column that is over half full, so little is filled in.
    `slack` allows that many times the offset, for products that do not square it.
    """
    reach = 1.0 if sparse else 0.5 if precision is np.float32 else 2.0
    far = np.abs(mean) > slack * reach * np.sqrt(variance)
    if not np.count_nonzero(far):
        return np.zeros(len(mean))
    return (np.where(far, mean, 0.0) if sparse else mean).astype(precision).astype(np.float64)


def provisional_origin(rows: Rows, weights: Floats | None, precision: Precision) -> Floats:
    """Estimate an origin from a strided sample. A constant column gets exactly its value."""
    if is_sparse(rows):
        return np.zeros(rows.shape[1])
    unsampled = _FEW_CELLS if precision is np.float32 else _UNSAMPLED_CELLS
    if type(rows) is np.ndarray and rows.size < unsampled and weights is None:
        # The odd second try costs less than a sample. First rows are often a start-up's.
        return np.array(rows[len(rows) // 2].astype(precision), np.float64)
    stride = 1 + len(rows) // max(16, min(_SAMPLE_ROWS, _BLOCK_BYTES // (8 * rows.shape[1])))
    if isinstance(rows, DeviceRows):
        stride = max(stride, 16)  # the sample comes to the host
    sample = dense(rows[::stride] if weights is None else rows[np.flatnonzero(weights)[::stride]])
    first = sample[0].astype(np.float64)
    steps = sample - first
    drift = steps.sum(axis=0) / len(steps)
    variance = np.einsum("ij,ij->j", steps, steps) / len(steps) - drift * drift
    return origin_near(first + drift, np.abs(variance), precision, sparse=False)


def shifted_blocks(
    rows: Rows,
    weights: Floats | None,
    origin: Floats,
    precision: Precision = np.float64,
    min_rows: int = 1,
    max_rows: int = 4096,
) -> Iterator[tuple[Rows, Floats]]:
    """Yield `(root * (rows - origin), root)` a block at a time, `root` being √weight by row.

    A block may be a view of the input or a reused buffer: read it, and do not keep or change it.
    `min_rows` asks for taller blocks, for steps that pay a large fixed cost a block, and
    `max_rows` caps what the cache would allow.
    """
    n_rows, n_columns = rows.shape
    if isinstance(rows, DeviceRows):
        yield from _shifted_on_device(rows, weights, origin)
        return
    roots: Floats | None = None if weights is None else np.sqrt(weights, dtype=precision)
    if is_sparse(rows):
        yield _shifted_sparse(rows.astype(precision, copy=False), roots, origin)
        return
    ready = not np.count_nonzero(origin) and roots is None and _blas_ready(rows, precision)
    height = _block_height(rows, precision, min_rows, max_rows, copied=not ready)
    ones = np.ones(height, precision)
    by_column = lies_by_column(rows) or (n_columns <= _TINY_ROW and n_rows > 4 * _FOLD)
    order: Literal["C", "F"] = "F" if by_column else "C"
    buffer = np.empty((0 if ready else height, n_columns), precision, order)
    shift: Floats = origin.astype(precision, copy=False)
    for start in range(0, n_rows, height):
        block = rows[start : start + height]
        size = len(block)
        if not ready:
            block = subtract(block, shift, buffer[:size])
        if roots is None:
            yield block, ones[:size]
        else:
            root = roots[start : start + size]
            yield np.multiply(block, root[:, None], out=block), root


def subtract(block: Rows, row: Floats, out: Floats) -> Floats:
    """`block - row`, into `out`, in runs that are long enough for NumPy to be quick."""
    n_rows, n_columns = out.shape
    if n_columns < _SHORT_ROW and n_rows > 4 * _FOLD and out.flags.c_contiguous:
        n_folded = n_rows - n_rows % _FOLD
        folded = block[:n_folded].reshape(-1, _FOLD, n_columns)
        np.subtract(folded, row[None].repeat(_FOLD, 0), out[:n_folded].reshape(folded.shape))
        np.subtract(block[n_folded:], row, out[n_folded:])
    elif n_rows > _FOLD and out.size > _FEW_CELLS and out.flags.fnc and block.dtype == out.dtype:
        with np.errstate():  # which also restores the buffer's size
            np.setbufsize(_FOLD)  # or NumPy copies the columns into its buffer, at twice the time
            np.subtract(block, row, out, order="F")
    else:
        np.subtract(block, row, out, order="F" if out.flags.fnc else "K")
    return out


def _block_height(
    rows: Rows, precision: Precision, min_rows: int, max_rows: int, *, copied: bool
) -> int:
    """As many rows as the cache holds; of a copy, no more than a thirtieth of the table."""
    n_rows, n_columns = rows.shape
    cached = _BLOCK_BYTES // (n_columns * np.dtype(precision).itemsize)
    height = max(min(cached, max_rows), min_rows)
    if copied:
        thirtieth = n_rows * min(rows.itemsize, 8) // (np.dtype(precision).itemsize * 30)
        height = min(height, max(thirtieth, cached // 2, min_rows // 4))
    return int(max(1, min(height, n_rows)))


def _blas_ready(rows: Rows, precision: Precision) -> bool:
    in_lines = rows.itemsize in rows.strides and min(rows.strides) > 0
    return bool(rows.dtype == precision and in_lines and rows.flags.aligned)


def _shifted_on_device(
    rows: DeviceRows, weights: Floats | None, origin: Floats
) -> Iterator[tuple[Any, Any]]:
    height = max(BLOCK_CELLS // rows.shape[1], 1024)
    for start in range(0, len(rows), height):
        part = slice(start, start + height)
        block = rows[part].shifted(origin)
        root = rows.send(np.ones(block.shape[0]) if weights is None else np.sqrt(weights[part]))
        yield block if weights is None else block * root[:, None], root


def _shifted_sparse(rows: Rows, roots: Floats | None, origin: Floats) -> tuple[Rows, Floats]:
    from scipy.sparse import csr_array, diags_array

    ones = np.ones(rows.shape[0], rows.dtype)
    if origin.any():
        rows = rows - csr_array(ones[:, None]) @ csr_array(origin.astype(rows.dtype)[None])
    return (rows, ones) if roots is None else (diags_array(roots) @ rows, roots)
