"""A CCA of two views of one table, with its correlations on held-out rows."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.methods.cca.fit import CanonicalFit, held_out_correlations
from eigenlens.methods.multiview.fit import Views
from eigenlens.methods.preparation import blank, filled


@brief
@dataclass(frozen=True, eq=False)
class CanonicalResult:
    """A fit, its two views' titles and columns, and each pair's correlation on held-out rows."""

    fit: CanonicalFit
    views: Views
    held_out: Floats


def cross_validate(fit: CanonicalFit, views: Views, first: Rows, second: Rows) -> CanonicalResult:
    """Refit in folds of the rows that have something in both views."""
    both = ~(blank(first) | blank(second))
    complete = filled(first[both], fit.first.imputer), filled(second[both], fit.second.imputer)
    held_out = held_out_correlations(*complete, fit.k, np.array([fit.regularization]))[0]
    return CanonicalResult(fit, views, held_out)
