"""Linear combinations of columns that are no principal axes: canonical variates, discriminants."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.methods.preparation import blank, filled


@dataclass(frozen=True, eq=False)
class Variates:
    """Linear combinations of columns, `(rows - filler.mean) @ weights.T`, gaps being filled first.

    `weights` are in the columns' own units; `loadings` are each variate's correlations with them.
    """

    filler: Decomposition
    weights: Floats
    loadings: Floats

    @staticmethod
    def of(filler: Decomposition, weights: Floats, rows: Floats) -> "Variates":
        """Measure the loadings of these weights, k by columns, on complete rows."""
        centred = rows - filler.mean
        scores = centred @ weights.T
        sizes = np.outer(np.linalg.norm(scores, axis=0), np.linalg.norm(centred, axis=0))
        live = (sizes > 0) & ~filler.constant
        loadings = np.divide(scores.T @ centred, sizes, np.zeros(sizes.shape), where=live)
        return Variates(filler, weights, loadings)

    @property
    def k(self) -> int:
        return len(self.weights)

    def scores(self, rows: Rows) -> Floats:
        scores = (filled(rows, self.filler) - self.filler.mean) @ self.weights.T
        return np.where(blank(rows)[:, None], np.nan, scores)

    def flipped(self, flips: Floats) -> "Variates":
        """The same variates with these signs."""
        return Variates(self.filler, self.weights * flips[:, None], self.loadings * flips[:, None])


@dataclass(frozen=True, eq=False)
class DiscriminantFit:
    """Directions that part classes, each one's share of the separation, and the classes' centres.

    `n_principal` counts the principal components in which they were sought.
    """

    variates: Variates
    ratios: Floats
    classes: tuple[str, ...]
    centres: Floats
    n_principal: int

    @property
    def k(self) -> int:
        return self.variates.k

    def scores(self, rows: Rows) -> Floats:
        return self.variates.scores(rows)

    def nearest_class(self, rows: Rows) -> np.ndarray:
        """For each row, the position in `classes` of the closest centre."""
        closeness = self.scores(rows) @ self.centres.T - np.sum(self.centres**2, axis=1) / 2
        return np.asarray(closeness.argmax(axis=1))
