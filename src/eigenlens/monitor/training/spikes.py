"""Find the cells of training data that are glitches and not part of normal running."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import true_runs
from eigenlens.monitor.model.profile import resolution
from eigenlens.preprocess.signals.fences import MAD_TO_SIGMA
from eigenlens.preprocess.signals.median import rolling_median

_FAR = 6.0  # robust deviations
_APART = 1.6  # times the column's next largest departure
_MAX_SHARE = 0.02
_MAX_OCCASIONS = 4
_MOSTLY = 0.9  # of the spiked cells
_NUISANCE = 1e-3  # glitches a row; rarer ones cost too few false alerts to risk a missed one
_ABSURD = 100.0  # times the column's next largest departure


def find_spikes(rows: Floats) -> np.ndarray:
    """One bool a cell: whether it is far from its neighbours or from its column's median.

    A spike must also stand apart from the rest of its column's tail. Bursts of all sizes are how
    some signals normally behave, and limits set without them would raise false alarms. So is a peak
    that comes again and again, unless it is absurd.
    """
    spikes = np.zeros(rows.shape, bool)
    for found, column in zip(spikes.T, rows.T, strict=True):
        present = np.flatnonzero(~np.isnan(column))
        if len(values := column[present]) >= 10:
            step = resolution(values)
            mirrored = np.pad(values, 2, "reflect")[:, None]
            level = np.abs(values - np.median(values))
            local = np.abs(values - rolling_median(mirrored, 5)[4:, 0])
            apart = _stand_apart(level, step) | _stand_apart(local, step)
            if len(true_runs(apart)) > _MAX_OCCASIONS:
                apart &= level / _ABSURD > level[~apart].max()
            found[present] = apart
    return spikes


def are_glitches(spikes: np.ndarray) -> bool:
    """Whether spikes come often and alone. A real upset moves several sensors, or lasts."""
    counts = spikes.sum(axis=1)
    lone = np.count_nonzero((counts == 1) & (np.convolve(counts, np.ones(3), "same") == 1))
    return bool(lone >= max(_MAX_OCCASIONS + 1, _NUISANCE * len(spikes), _MOSTLY * counts.sum()))


def _stand_apart(departures: Floats, step: float) -> np.ndarray:
    """The largest departures, down to the last wide gap in their sorted sizes."""
    ordered = np.sort(departures)
    sigma = max(MAD_TO_SIGMA * ordered[len(ordered) // 2], step)
    tail = ordered[-2 - int(_MAX_SHARE * len(ordered)) :]
    above, below = tail[1:], tail[:-1]
    edges = above[(above / _APART > below) & (below > 0) & (above / _FAR > sigma)]
    return np.asarray(departures >= (edges[0] if len(edges) else np.inf))
