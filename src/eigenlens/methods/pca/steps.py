"""What a saved PCA gives besides its scores: rotated scores, T² and SPE."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.rotation import Rotation
from eigenlens.methods.chain import Columns, ScoredRows


@dataclass(frozen=True, eq=False)
class RotatedScores:
    """RC1, RC2, ...: the scores on the rotated components, with unit variance."""

    rotation: Rotation

    def columns(self, rows: ScoredRows) -> Columns:
        return {name: rows.scores @ weights for name, weights in self.linear(rows.fitted).items()}

    def linear(self, fitted: Decomposition) -> dict[str, Floats]:
        """Each column's weights on the scores."""
        weights = self.rotation.scores(np.diag(reciprocal(np.sqrt(fitted.variances))))
        return {f"RC{i + 1}": column for i, column in enumerate(weights.T)}


@dataclass(frozen=True)
class Distances:
    """T², SPE, and whether a row is `outside` the model: past the limit of either.

    A limit that does not exist is infinite.
    """

    t2_limit: float
    spe_limit: float

    def columns(self, rows: ScoredRows) -> Columns:
        values = rows.table.values
        t2, spe = hotelling_t2(rows.fitted, values), rows.fitted.spe(values)
        return {"T2": t2, "SPE": spe, "outside": (t2 > self.t2_limit) | (spe > self.spe_limit)}
