"""Which of the cells that pursuit corrected are corrupted."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.brief import brief
from eigenlens.methods.preparation import robust_centre_and_spread
from eigenlens.methods.pursuit.fit import LowRankSplit
from eigenlens.methods.pursuit.polish import gross_cells


@brief
@dataclass(frozen=True, eq=False)
class PursuitResult:
    """A split, and the row and column of each corrupted cell, (n_cells, 2), the worst first."""

    split: LowRankSplit
    corrupted: np.ndarray


def find_corruption(split: LowRankSplit) -> PursuitResult:
    """List the grossly corrected cells, the furthest from their columns' usual spread first."""
    gross = gross_cells(split.sparse, split.low_rank, split.fit.rank)
    sizes = np.abs(split.sparse) / robust_centre_and_spread(split.low_rank)[1]
    return PursuitResult(split, np.argwhere(gross)[np.argsort(-sizes[gross], kind="stable")])
