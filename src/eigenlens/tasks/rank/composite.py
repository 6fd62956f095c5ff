"""The step of a saved model that ranks rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.methods.chain import Columns, ScoredRows

_TIE = 1e-10  # composites this close, relative to their range, differ by rounding alone


@dataclass(frozen=True, eq=False)
class Composite:
    """`weights` are on the method's scores. A row gets its rank among the composites in
    `fitted`, which rise: those of the fitted rows, until `among` names others."""

    weights: Floats
    fitted: Floats

    def columns(self, rows: ScoredRows) -> Columns:
        composite = rows.scores @ self.weights
        unscored = np.isnan(composite)
        rank = np.ma.masked_array(rank_among(composite, self.fitted), unscored)
        return {"composite": composite, "rank": rank}

    def among(self, scores: Iterable[Floats]) -> "Composite":
        """The step that ranks among the rows of these batches of scores."""
        composites = np.concatenate([batch @ self.weights for batch in scores])
        known = np.sort(composites[~np.isnan(composites)])
        return replace(self, fitted=known) if len(known) else self

    def linear(self, fitted: object) -> dict[str, Floats]:
        """The composite's weights on the scores."""
        return {"composite": self.weights}


def rank_among(composites: Floats, rising: Floats) -> np.ndarray:
    """One more than the number of the `rising` ones that are higher, so that ties share a rank.

    >>> rank_among(np.array([5.0, 2.0, 2.0, 1.0]), np.array([1.0, 2.0, 2.0, 5.0]))
    array([1, 2, 2, 4])
    """
    slack = _TIE * (rising[-1] - rising[0])
    return np.asarray(1 + len(rising) - np.searchsorted(rising, composites + slack, "right"))
