"""Jumps that are part of normal running, as when a pump starts or a set point steps.

They are too rare to widen the limits, so each puts a row in alarm. One that training showed again
and again is no news, though. It is known by the direction and the size of its prediction error.
A burst that falls back is no switch, and may be a fault however often it has come.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.autoregression import Innovations, VectorAutoregression

_OCCASIONS = 3
_APART = 10  # rows between two occasions
_ALIKE = 0.85  # the cosine between two whitened errors
_LARGER = 4.0  # times the squared length that training showed
_MAX_JUMPS = 300


def learn_routine_jumps(
    held_out: Innovations, predictor: VectorAutoregression, limit: float
) -> Floats | None:
    """The errors over the limit at lasting jumps that came on several occasions, if any did.

    The held-out errors are in units of their own model's error deviations.
    """
    over = np.flatnonzero(held_out.distance > limit)
    over = np.sort(over[np.argsort(-held_out.distance[over])[:_MAX_JUMPS]])
    occasions = np.cumsum(np.diff(over, prepend=0) > _APART)
    lasting = np.isin(occasions, occasions[_lasts(held_out, over)])
    errors = held_out.errors[over[lasting]] * predictor.error_deviations
    occasions = occasions[lasting]
    counts = [len(set(occasions[matched])) for matched in _matches(errors, errors, predictor)]
    routine = errors[np.greater_equal(counts, _OCCASIONS)]
    return routine if len(routine) else None


def _lasts(held_out: Innovations, rows: np.ndarray) -> np.ndarray:
    """Whether the column with the largest error jumps at these rows, and then keeps its level."""
    columns = np.abs(held_out.errors[rows]).argmax(axis=1)
    around = (rows[:, None] + np.arange(-_APART, _APART)).clip(0, len(held_out.filled) - 1)
    before, after = np.hsplit(held_out.filled[around, columns[:, None]], 2)
    jump = after[:, 0] - before[:, -1]
    gap = np.maximum(after.min(axis=1) - before.max(axis=1), before.min(axis=1) - after.max(axis=1))
    return np.asarray(gap > np.abs(jump) / 2)


def are_routine(errors: Floats, jumps: Floats, predictor: VectorAutoregression) -> np.ndarray:
    """For each row of errors, whether it is like one of the routine `jumps`."""
    return np.asarray(_matches(errors, jumps, predictor).any(axis=1))


def _matches(errors: Floats, jumps: Floats, predictor: VectorAutoregression) -> np.ndarray:
    """Errors by jumps: whether it lies along the jump, either way, and is not much larger."""
    new, known = predictor.whitened(errors), predictor.whitened(jumps)
    size, known_size = np.vecdot(new, new)[:, None], np.vecdot(known, known)
    along = np.square(new @ known.T) >= _ALIKE**2 * size * known_size
    return np.asarray(along & (size <= _LARGER * known_size))
