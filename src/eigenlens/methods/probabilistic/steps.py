"""What a saved probabilistic PCA gives besides its scores."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, dense
from eigenlens.core.projection import by_blocks
from eigenlens.methods.chain import Columns, ScoredRows
from eigenlens.methods.probabilistic.fit import LatentModel
from eigenlens.persist.model import score_names


@dataclass(frozen=True)
class Uncertainty:
    """Each score's standard deviation, and each row's log-likelihood."""

    def columns(self, rows: ScoredRows) -> Columns:
        fit: LatentModel = rows.fitted
        values = dense(rows.table.values)

        def variances(block: Floats) -> Floats:
            return fit.covariances(block).diagonal(axis1=1, axis2=2)

        deviations = np.sqrt(by_blocks(variances, values))
        columns = {f"{name}_sd": deviations[:, i] for i, name in enumerate(score_names(fit.k))}
        return columns | {"log_likelihood": gaussian.log_likelihood(fit.axes, values)}
