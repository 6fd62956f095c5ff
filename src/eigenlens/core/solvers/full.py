"""The slow, sure route: an SVD of the centred data, after a blocked QR has made it square."""

from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.centred import Centred
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.solvers.problem import Problem, Solution
from eigenlens.core.source import Source

NAME = "full"


def solve(source: Source, problem: Problem) -> Solution:
    """Nothing is squared on the way, so small eigenvalues need no second look."""
    centred = Centred.of(source, problem.moments, problem.gain)
    step = partial(_factor, centred.origin, centred.offset, centred.gain)
    singular, vectors = singular_pairs(source.reduce(step, _stacked, source.n_columns**2))
    return Solution(problem, NAME, singular**2 / centred.dof, vectors)


def _factor(
    origin: Floats, offset: Floats, gain: Floats, rows: Rows, weights: Floats | None
) -> Floats:
    """A matrix with the same scatter as the centred rows, and no more rows than columns."""
    n_rows, n_columns = rows.shape
    height = max(4 * n_columns, 2048)
    factor: Floats = np.empty((0, n_columns))
    for start in range(0, n_rows, height):
        block = dense(rows[start : start + height]) - origin
        block -= offset
        block *= gain
        if weights is not None:
            block *= np.sqrt(weights[start : start + height, None])
        factor = _stacked(factor, block)
    return factor


def _stacked(upper: Floats, lower: Floats) -> Floats:
    both = np.vstack([upper, lower]) if len(upper) else lower
    return np.asarray(np.linalg.qr(both, mode="r")) if len(both) > both.shape[1] else both
