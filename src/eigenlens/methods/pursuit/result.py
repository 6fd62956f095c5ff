"""Which of the cells that pursuit corrected are corrupted."""

from dataclasses import dataclass

import numpy as np

from eigenlens.methods.preparation import robust_centre_and_spread
from eigenlens.methods.pursuit.fit import LowRankSplit

_GROSS = 5.0  # robust deviations of the corrections, most of which only take up noise


@dataclass(frozen=True, eq=False)
class PursuitResult:
    """A split, and the row and column of each corrupted cell, (n_cells, 2), the worst first."""

    split: LowRankSplit
    corrupted: np.ndarray


def find_corruption(split: LowRankSplit) -> PursuitResult:
    """In a noisy table nearly every cell gets a small correction; only gross ones count."""
    corrections = np.abs(split.sparse)
    spread = robust_centre_and_spread(split.low_rank)[1]
    noise = 1.48 * np.quantile(corrections, 0.8, axis=0)
    gross = corrections > np.maximum(_GROSS * noise, 0.01 * spread)
    order = np.argsort(-(corrections / spread)[gross], kind="stable")
    return PursuitResult(split, np.argwhere(gross)[order])
