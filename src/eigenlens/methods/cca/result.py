"""A CCA of two views of one table, with its correlations on held-out rows."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.methods.cca.fit import CanonicalFit, chance_correlations, held_out_correlations
from eigenlens.methods.multiview.fit import Views
from eigenlens.methods.preparation import blank, filled


@brief
@dataclass(frozen=True, eq=False)
class CanonicalResult:
    """A fit, and its two views' titles and columns.

    `correlations` and `held_out` are each pair's on the fitted rows and on held-out ones, for
    further pairs than were kept too. A held-out one under `chance` could be due to chance alone.
    """

    fit: CanonicalFit
    views: Views
    correlations: Floats
    held_out: Floats
    chance: Floats

    @property
    def n_real(self) -> int:
        """How many leading pairs still correlate on held-out rows; later ones, half as well too."""
        holding = np.append(True, self.held_out[1:] > self.correlations[1:] / 2)
        return int(np.cumprod(holding & (self.held_out > self.chance)).sum())


def cross_validate(
    fit: CanonicalFit, views: Views, first: Rows, second: Rows, *, ordered: bool
) -> CanonicalResult:
    """Refit in folds of the rows that have something in both views: in blocks, if `ordered`."""
    both = ~(blank(first) | blank(second))
    complete = filled(first[both], fit.first.imputer), filled(second[both], fit.second.imputer)
    held_out = held_out_correlations(
        *complete, fit.k, np.array([fit.regularization]), ordered=ordered
    )[0]
    chance = chance_correlations(fit, *complete, ordered=ordered)
    return CanonicalResult(fit, views, fit.correlations, held_out, chance)
