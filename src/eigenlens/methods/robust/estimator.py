"""`RobustPCA`."""

from functools import partial
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixins import AxesMixin, InverseMixin
from eigenlens.methods.robust.fit import RobustFit, distances, fit_robust


class RobustPCA(AxesMixin, InverseMixin, Estimator[RobustFit]):
    """The PCA of the regular rows, found by ROBPCA. Works on wide tables and with missing values.

    Parameters
    ----------
    n_components : a count, a share of the regular rows' variance, or a rule's name
    scale : divide each column by its standard deviation among the regular rows
    coverage : the share of rows, from 0.5 to 1, that is sure to be regular
    alpha : the share of regular rows that passes each cut-off by chance
    random_state : seeds the directions in which outliers are sought

    Attributes
    ----------
    outliers_ : (n_samples,) whether a training row passes either cut-off
    score_distances_, orthogonal_distances_ : (n_samples,) within the components, and from them
    score_cutoff_, orthogonal_cutoff_ : their cut-offs

    The other attributes are those of `PCA`, for the regular rows.
    """

    def __init__(
        self,
        n_components: NComponents = 0.9,
        *,
        scale: bool = False,
        coverage: float = 0.75,
        alpha: float = 0.025,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.coverage = coverage
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        method = partial(
            fit_robust,
            n_components=self.n_components,
            scale=self.scale,
            coverage=self.coverage,
            alpha=self.alpha,
            random_state=seed_of(self.random_state),
        )
        return self._fit(X, method)

    def distances(self, X: Any) -> tuple[Floats, Floats]:
        """Measure how far each row lies from the regular rows.

        Returns
        -------
        score_distances : (n_samples,) within the components
        orthogonal_distances : (n_samples,) from the components
        """
        with naming(self._names):
            return distances(self.fitted.axes, self._rows(X))

    def is_outlier(self, X: Any) -> np.ndarray:
        """Find the rows that pass either cut-off.

        Returns
        -------
        outliers : (n_samples,) of bool
        """
        return self.fitted.beyond(*self.distances(X))

    @property
    def outliers_(self) -> np.ndarray:
        return self.fitted.outliers

    @property
    def score_distances_(self) -> Floats:
        return self.fitted.score_distances

    @property
    def orthogonal_distances_(self) -> Floats:
        return self.fitted.orthogonal_distances

    @property
    def score_cutoff_(self) -> float:
        return self.fitted.score_cutoff

    @property
    def orthogonal_cutoff_(self) -> float:
        return self.fitted.orthogonal_cutoff
