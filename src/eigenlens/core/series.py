"""Values in sequence: runs of flags, and missing values filled from their neighbours."""

import numpy as np

from eigenlens.core.blocks import Floats


def true_runs(flags: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of true values.

    >>> true_runs(np.array([True, False, True, True])).tolist()
    [[0, 1], [2, 4]]
    """
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def forward_fill(rows: Floats, before: Floats | float = 0.0) -> Floats:
    """Fill each missing value with its column's last, so that no row learns of a later one.

    >>> forward_fill(np.array([[np.nan], [2.0], [np.nan], [5.0]])).ravel()
    array([0., 2., 2., 5.])
    """
    missing = np.isnan(rows)
    if not missing.any():
        return rows
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(rows))[:, None]), axis=0)
    filled = np.take_along_axis(rows, latest, axis=0)
    return np.where(np.isnan(filled), before, filled)


def bridged(traces: Floats, missing: np.ndarray | None = None) -> Floats:
    """Interpolate along each row; a missing value at either end takes the nearest reading.

    >>> bridged(np.array([[np.nan, 2.0, np.nan, 5.0]]))
    array([[2. , 2. , 3.5, 5. ]])
    """
    missing = np.isnan(traces) if missing is None else missing
    incomplete = missing.any(axis=1)
    if not incomplete.any():
        return traces
    whole, part, holes = traces.copy(), traces[incomplete], missing[incomplete]
    at, last = np.arange(traces.shape[1]), traces.shape[1] - 1
    before = np.maximum.accumulate(np.where(holes, -1, at), axis=1)
    after = np.minimum.accumulate(np.where(holes, last + 1, at)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after > last, before, after)
    left, right = (np.take_along_axis(part, ends.clip(0, last), 1) for ends in (before, after))
    whole[incomplete] = left + (right - left) * (at - before) / np.maximum(after - before, 1)
    return whole
