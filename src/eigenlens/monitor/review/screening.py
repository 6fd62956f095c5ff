"""What is wrong with a history before any model: stops, outages, and sensors that say nothing."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows
from eigenlens.core.series import true_runs
from eigenlens.monitor.review.fit import medians

NEARLY_EMPTY = 0.5
"""The share of missing values from which a sensor is no use."""
_MIN_SPELL_ROWS, _FROZEN_FACTOR = 30, 10
_SAMPLE_ROWS = 20_000
_AT_REST, _NEAR_ZERO, _VALLEY_TOP = 0.02, 0.1, 0.5  # of the running level
_STOPPED_SHARES = (0.002, 0.7)
_MAX_VALLEY = 0.5  # of the stopped rows
_MIN_STOP_ROWS = 3
_MIN_FOLLOWERS = 0.25


@dataclass(frozen=True)
class StopRule:
    """The plant runs while the sensor at `column` is over `threshold`."""

    column: int
    threshold: float


def frozen_spells(readings: Floats) -> np.ndarray:
    """The runs of one value that are far longer than this sensor's others, as starts and stops.

    A status or a set point holds nearly every value for long, and so has none.
    """
    read = np.flatnonzero(~np.isnan(readings))
    edges = np.flatnonzero(np.diff(readings[read], prepend=np.nan, append=np.nan) != 0)
    lengths = np.diff(edges)
    if len(lengths) < _MIN_SPELL_ROWS:
        return np.empty((0, 2), int)
    long = lengths >= max(_MIN_SPELL_ROWS, _FROZEN_FACTOR * np.quantile(lengths, 0.95))
    return np.column_stack([read[edges[:-1][long]], read[edges[1:][long] - 1] + 1])


def silent_spells(readings: Floats, usable: np.ndarray) -> np.ndarray:
    """The long runs of `usable` rows in which this sensor has no reading."""
    spells = true_runs(np.isnan(readings[usable]))
    first, stop = spells[np.diff(spells)[:, 0] >= _MIN_SPELL_ROWS].T
    return np.column_stack([usable[first], usable[stop - 1] + 1])


def stop_rule(values: Floats) -> StopRule | None:
    """The sensor that tells stops best, if one does.

    It rests near zero for spells, is seldom between there and its running level, and a good part
    of the other sensors leave their usual range with it, which a standby pump's do not.
    """
    sample = values[sample_rows(len(values), _SAMPLE_ROWS)]
    candidates = []
    for j, readings in enumerate(sample.T):
        if not len(read := readings[~np.isnan(readings)]) or (top := np.quantile(read, 0.9)) <= 0:
            continue
        level = np.median(read[read > _NEAR_ZERO * top])
        stopped = abs(readings) <= _NEAR_ZERO * level
        valley = np.count_nonzero(read < _VALLEY_TOP * level) - stopped.sum()
        if not _STOPPED_SHARES[0] <= stopped.mean() <= _STOPPED_SHARES[1]:
            continue
        if np.median(abs(readings[stopped])) > _AT_REST * level:
            continue  # a low set point
        spells = true_runs(abs(values[:, j]) <= _NEAR_ZERO * level)
        if valley > _MAX_VALLEY * stopped.sum() or np.diff(spells).mean() < _MIN_STOP_ROWS:
            continue
        followers = _followers(np.delete(sample, j, axis=1), stopped)
        if followers >= _MIN_FOLLOWERS:
            rule = StopRule(j, float(f"{_VALLEY_TOP * level:.1g}"))
            candidates.append((valley / stopped.sum() - followers, j, rule))
    return min(candidates)[2] if candidates else None


def _followers(others: Floats, stopped: np.ndarray) -> float:
    """The share of the sensors whose usual value in a stop is one that they seldom have running."""
    running, usual = others[~stopped], medians(others[stopped])
    beyond = np.maximum((running < usual).sum(axis=0), (running > usual).sum(axis=0))
    return float(np.mean(beyond > 0.9 * (~np.isnan(running)).sum(axis=0))) if others.size else 0.0
