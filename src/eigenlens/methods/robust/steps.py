"""What a saved robust PCA gives besides its scores."""

from dataclasses import dataclass

from eigenlens.methods.chain import Columns, ScoredRows
from eigenlens.methods.robust.fit import RobustFit, distances


@dataclass(frozen=True)
class RobustDistances:
    """Each row's two distances, and whether either passes its cut-off."""

    def columns(self, rows: ScoredRows) -> Columns:
        fit: RobustFit = rows.fitted
        within, off = distances(fit.axes, rows.table.values)
        return {
            "score_distance": within,
            "orthogonal_distance": off,
            "outlier": fit.beyond(within, off),
        }
