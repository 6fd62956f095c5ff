"""Find the few brief, gross excursions in training rows, such as a shutdown.

Left in, one of them widens the limits until no fault is seen. Anything longer or more frequent is
part of the plant's history, and only an engineer can say whether it is normal.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.moments import Moments
from eigenlens.core.series import true_runs

MAX_SHARE = 0.05
_MAX_COUNT = 4
_CORE = 0.9  # of the rows
_GROSS = ((10.0, 5), (4.0, 30))
"""Either makes a stretch gross: so many times the core's squared distance, for so many rows."""
_STRICTNESS = (1, 2.5, 10, 100)  # raised until few stretches are left
_MARGIN = 3  # rows
_LEAD = 0.25  # of an excursion's length
_RIDGE = 1e-3
_MAX_SAMPLE = 5000


def find_excursions(rows: Floats) -> list[range]:
    """Stretches that stay outside the core of the rows, and for a while far outside it."""
    sizes = _sizes(rows)
    outside = np.convolve(sizes > 2, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN] > 0
    edges = true_runs(outside)
    for strictness in _STRICTNESS:
        gross = [_rows_within(sizes > size * strictness, edges) >= n for size, n in _GROSS]
        found = edges[np.any(gross, axis=0)]
        spare = int(MAX_SHARE * len(rows)) - 1 - int(np.diff(found).sum())
        if len(found) <= _MAX_COUNT and spare >= 0:
            return [_with_lead(start, stop, spare // len(found)) for start, stop in found.tolist()]
    return []


def _with_lead(start: int, stop: int, most: int) -> range:
    """A plant takes time to cool, so an excursion began some way before it stood out."""
    return range(max(0, start - min(most, int(_LEAD * (stop - start)))), stop)


def _rows_within(flags: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many rows are flagged in each stretch."""
    return np.ravel(np.diff(np.append(0, np.cumsum(flags))[edges]))


def _sizes(rows: Floats) -> Floats:
    """Each row's squared Mahalanobis distance from the core, over that of the core's edge.

    A sensor that is constant in the core, such as a status, has no say.
    """
    stride = max(1, len(rows) // _MAX_SAMPLE)
    ordered = np.sort(rows[::stride], axis=0)
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    ranks = np.outer([MAX_SHARE, 0.5, 1 - MAX_SHARE], counts).astype(int)
    low, middle, high = np.take_along_axis(ordered, ranks, axis=0)
    varying = (low < middle) & (middle < high)
    with np.errstate(over="ignore"):
        standard = ((rows[:, varying] - middle[varying]) / (high - low)[varying]).clip(-1e4, 1e4)
    missing = np.isnan(standard)
    standard[missing] = 0
    sizes = np.vecdot(standard, standard)
    if not varying.any():
        return np.zeros(len(rows))
    core = Moments.of(standard[::stride][sizes[::stride] <= np.quantile(sizes[::stride], _CORE)])
    root = np.linalg.cholesky(np.linalg.inv(core.covariance + _RIDGE * np.eye(len(core.mean))))
    whitened = (standard - core.mean) @ root
    # A missing value breaks the relations, so such a row is judged by its levels alone.
    distances = np.vecdot(whitened, whitened)
    by_levels = sizes / np.quantile(sizes, _CORE)
    by_distance = distances / np.quantile(distances, _CORE)
    return np.asarray(np.where(missing.any(axis=1), by_levels, by_distance))
