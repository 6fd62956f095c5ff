"""Linear combinations of columns that are no principal axes: canonical variates, discriminants."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import Projection
from eigenlens.methods.preparation import (
    as_imputer,
    filled,
    fit_imputer,
    is_complete,
    unit_projection,
)

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class DecomposedView:
    """Imputed rows, the model that imputed them, and their standardised PCA without null axes.

    Working on its scores copes with columns that are collinear, or outnumber the rows.
    """

    rows: Floats
    imputer: Decomposition
    axes: Decomposition

    @staticmethod
    def of(rows: Rows) -> "DecomposedView":
        """Prepare rows, none of them blank."""
        imputer = None if is_complete(rows) else fit_imputer(rows)
        rows = filled(rows, imputer) if imputer else np.asarray(rows, np.float64)
        axes = fit_pca(rows, scale=True)
        axes = axes.truncated(int(np.sum(axes.variances > _NEGLIGIBLE * axes.variances[0])))
        return DecomposedView(rows, imputer or as_imputer(axes), axes)

    def weights(self, mix: Floats) -> Floats:
        """Combinations of the leading scores, k by any number, as weights for the columns."""
        return np.asarray(mix @ self.axes.components[: mix.shape[1]] / self.axes.divisor)

    def loadings(self, mix: Floats) -> Floats:
        """Their correlations with the columns."""
        variances = self.axes.variances
        components = self.axes.components
        covariances = mix * variances[: mix.shape[1]]
        deviations = np.sqrt(np.sum(mix * covariances, axis=1, keepdims=True))
        return np.asarray(covariances / deviations @ components[: mix.shape[1]])

    def variates(self, mix: Floats) -> "Variates":
        """They themselves, ready to score new rows."""
        return Variates(self.imputer, self.weights(mix), self.loadings(mix))


@dataclass(frozen=True, eq=False)
class Variates:
    """Linear combinations of columns, `(rows - imputer.mean) @ weights.T`, after imputation.

    `weights` are in the columns' own units; `loadings` are each variate's correlations with them.
    """

    imputer: Decomposition
    weights: Floats
    loadings: Floats

    @property
    def k(self) -> int:
        return len(self.weights)

    def scores(self, rows: Rows) -> Floats:
        return self._projection(rows, self.imputer.impute)

    @cached_property
    def _projection(self) -> Projection:
        return unit_projection(self.imputer, self.weights)
