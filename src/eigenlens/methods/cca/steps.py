"""What a saved CCA gives besides the first view's variates."""

from dataclasses import dataclass

from eigenlens.core.blocks import dense
from eigenlens.methods.cca.fit import CanonicalFit
from eigenlens.methods.chain import Columns, ScoredRows
from eigenlens.table.schema import positions


@dataclass(frozen=True)
class SecondVariates:
    """The second view's variates, for rows that come with that view."""

    def columns(self, rows: ScoredRows) -> Columns:
        fit: CanonicalFit = rows.fitted
        names, table = fit.second_names or (), rows.table
        if not set(names) <= set(table.columns):
            return {}
        scores = fit.second.scores(dense(table.values[:, positions(names, table.columns)]))
        return {f"{fit.score_prefix}{i + 1}_second": column for i, column in enumerate(scores.T)}
