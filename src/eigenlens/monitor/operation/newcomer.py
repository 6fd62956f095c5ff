"""The offset of a machine that training did not show.

Along slow axes, such as load or weather, its first rows show only how it ran that hour, so there
the offset goes on following the mean. Along the others, where faults show, it follows in part.
"""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs

NEWCOMER_ROWS = 30
"""The rows, unscored, that give the first offset."""
SETTLING_ROWS = 1000
"""The rows after which it no longer moves."""
_CHANCE = 3.0  # times the variance of a mean of independent rows
_LEAST_SHARE = 0.5  # which halves the first offset's error, and hides a quarter of steady wear
_MAX_DEVIATIONS = 4.0  # so that an absurd cell moves the offset little


def learn_slow_part(residuals: Floats) -> tuple[Floats, Floats]:
    """The matrix that keeps the slow part of a row, and how far out each cell of it counts."""
    centred = np.nan_to_num(residuals)
    spreads = centred.std(axis=0)
    scale = np.where(spreads > 0, spreads, 1.0)
    standard = centred / scale
    variances, axes = eigenpairs(standard.T @ standard / len(standard))
    blocks = np.array_split(standard @ axes.T, max(1, len(standard) // NEWCOMER_ROWS))
    of_means = np.var([block.mean(axis=0) for block in blocks], axis=0)
    by_chance = _CHANCE * variances.clip(1e-12) / NEWCOMER_ROWS
    shares = 1 - by_chance / np.maximum(of_means, by_chance / (1 - _LEAST_SHARE))
    return axes.T * shares @ axes * scale / scale[:, None], _MAX_DEVIATIONS * spreads
