"""Stops, and the start-up after each, in which a plant is not judged."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows
from eigenlens.monitor.model.autoregression import floored_inverse

LONG_AGO = 1 << 40
USUAL_DELAY = 10
"""In rows, where training shows no start."""
_MAX_LOST = 0.25  # of the running rows
_USUAL = 0.9  # the quantile of settled rows' distances that a typical start has to get under
_MAX_ROWS = 20_000


def rows_since_stop(stopped: np.ndarray, before: int = LONG_AGO) -> np.ndarray:
    """0 for a stopped row, then 1, 2, ... `before` is the count of the row before these.

    >>> rows_since_stop(np.array([0, 1, 0, 0], bool), 7).tolist()
    [8, 0, 1, 2]
    """
    position = np.arange(1, len(stopped) + 1)
    return np.asarray(position - np.maximum.accumulate(np.where(stopped, position, -before)))


def longest_delay(ages: np.ndarray) -> int:
    """The delay that still leaves most of the running rows; 0 if they show no start."""
    return int(min(np.quantile(ages, _MAX_LOST), ages[ages < LONG_AGO].max(initial=0)))


def learn_delay(rows: Floats, ages: np.ndarray) -> int:
    """How many rows a start takes to look like settled running, in its levels and its steps.

    `rows` are the running ones, and `ages` their rows since a stop. Three starts in four are
    waited for, as long as that leaves most of the rows.
    """
    if not (longest := longest_delay(ages)):
        return USUAL_DELAY
    if not (settled := np.flatnonzero(ages > longest)).size:
        return longest
    steps = np.diff(rows, axis=0, prepend=np.nan)
    steps[ages == 1] = np.nan
    stack, sample = np.hstack([rows, steps]), settled[sample_rows(len(settled), _MAX_ROWS)]
    stack = stack[:, np.fmax.reduce(stack[sample]) > np.fmin.reduce(stack[sample])]
    stack = np.nan_to_num(
        (stack - np.nanmean(stack[sample], axis=0)) / np.nanstd(stack[sample], axis=0)
    )
    precision = floored_inverse(stack[sample].T @ stack[sample] / len(sample), 1e-2)
    distances = np.vecdot(stack @ precision, stack)
    unusual, young = distances > np.quantile(distances[sample], _USUAL), ages <= longest
    shares = np.bincount(ages[young], unusual[young]) / np.bincount(ages[young]).clip(1)
    calm = np.flatnonzero(shares[2:] <= 0.25)
    return int(calm[0]) + 1 if len(calm) else longest
