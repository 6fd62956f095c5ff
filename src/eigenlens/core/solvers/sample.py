"""What a few dozen rows foretell of a table's spectrum.

This picks what to try first. No result rests on it: every route checks its own answer.
"""

import numpy as np

from eigenlens.core.blocks import Floats, Precision
from eigenlens.core.solvers.problem import RESOLVED_REST, SURE_IN_FLOAT32, Request
from eigenlens.core.source import ArraySource, Source
from eigenlens.core.threads import single_threaded_blas

_ROWS = 48
_FEW_OPERATIONS = 2e7  # in float32, so few would save less than asking costs
_UNKNOWN_RANK = 200.0


def effective_rank(source: Source, request: Request) -> float:
    """How many equal eigenvalues would spread the variance as widely: trace(C)² / trace(C²)."""
    if (products := _sample_products(source, request.scale)) is None:
        return _UNKNOWN_RANK
    between_rows = products.ravel()[1:].reshape(_ROWS - 1, -1)[:, :-1]
    return float(1 / max(between_rows.var(), 1 / source.n_columns))


def first_products(source: Source, request: Request) -> Precision:
    """The precision to try first: float32, if the input has it and it may keep the promise."""
    if source.precision is np.float64 or isinstance(k := request.n_components, str):
        return np.float64
    if not isinstance(source, ArraySource):
        return np.float32
    if source.rows.size * (40 + min(source.rows.shape)) < _FEW_OPERATIONS:
        return np.float64
    if isinstance(k, float) or (products := _sample_products(source, scale=True)) is None:
        return np.float32
    side = min(source.rows.shape)
    k = min(k or side, request.max_components or side, side)
    shares = np.linalg.eigvalsh(products)[::-1] / _ROWS
    seen = min(k, _ROWS // 2)  # beyond it, suppose that the eigenvalues fall as 1 / rank
    sure = shares[seen - 1] * seen / k * side > SURE_IN_FLOAT32
    resolved = sure and (k == side or shares[seen:].sum() > RESOLVED_REST)
    return np.float32 if resolved else np.float64


def _sample_products(source: Source, scale: bool) -> Floats | None:
    """Inner products of centred rows from all along a dense table, with a mean diagonal of 1."""
    if not isinstance(source, ArraySource) or not isinstance(rows := source.rows, np.ndarray):
        return None
    if len(rows) < _ROWS:
        return None
    sample = np.array(rows[:: len(rows) // _ROWS][:_ROWS], np.float64)
    with np.errstate(all="ignore"):
        sample -= sample.mean(axis=0)
        if scale:
            squares = np.einsum("ij,ij->j", sample, sample)
            sample /= np.sqrt(np.where(squares > 0, squares, 1.0))
        with single_threaded_blas():  # or its threads would wake, and spin against ours
            products: Floats = sample @ sample.T
        total = products.trace() / _ROWS
    return products / total if 0 < total < np.inf else None
