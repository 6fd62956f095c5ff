"""`FactorAnalysis`."""

from functools import partial
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.factor.fit import MAX_STEPS, FactorFit, fit_factors
from eigenlens.methods.mixins import GaussianMixin, InverseMixin


class FactorAnalysis(GaussianMixin, InverseMixin, Estimator[FactorFit]):
    """Factor analysis: what the columns share, apart from each one's own noise.

    The result does not depend on the columns' units. `transform` gives regression scores.

    Parameters
    ----------
    n_components : a count, or a share or rule as for a standardised PCA; None is Kaiser's rule,
        or Gavish and Donoho's with more columns than rows.
        A share or rule never takes more factors than the correlations can determine.
    rotation : None, "varimax", "quartimax", "promax" or "oblimin"
    extraction : "ml" for maximum likelihood, or "paf" for principal-axis factoring
    correlation : "pearson", or "polychoric" for ordered answers
    max_iter : the most steps of the search for the uniquenesses
    random_state : seeds the iterative eigen-solver of large tables

    Attributes
    ----------
    loadings_ : (n_components, n_features) on the standardised columns, as R reports them
    uniquenesses_ : (n_features,) the share of each column's variance that is its own
    components_, noise_variance_ : the same two in the data's units, as in scikit-learn
    factor_correlation_ : (n_components, n_components) the identity, except after promax or oblimin
    explained_variance_ratio_ : (n_components,) each factor's share of the standardised variance
    chi2_, dof_, p_value_ : the test that so many factors are enough; None where there is none
    loglike_, n_iter_ : the log-likelihood after each step of "ml", and the number of steps
    notes_ : sentences on too many factors or on columns without unique variance
    """

    def __init__(
        self,
        n_components: NComponents = None,
        *,
        rotation: str | None = None,
        extraction: str = "ml",
        correlation: str = "pearson",
        max_iter: int = MAX_STEPS,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.extraction = extraction
        self.correlation = correlation
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        method = partial(
            fit_factors,
            n_components=self.n_components,
            rotation=self.rotation,
            extraction=self.extraction,
            correlation=self.correlation,
            max_iter=self.max_iter,
            random_state=seed_of(self.random_state),
        )
        return self._fit(X, method)

    @property
    def mean_(self) -> Floats:
        return self.fitted.axes.mean

    @property
    def loadings_(self) -> Floats:
        return self.fitted.rotation.loadings

    @property
    def uniquenesses_(self) -> Floats:
        return self.fitted.uniquenesses

    @property
    def components_(self) -> Floats:
        return self.loadings_ * self.fitted.deviations

    @property
    def noise_variance_(self) -> Floats:
        return np.where(self.fitted.axes.constant, 0.0, self.fitted.axes.divisor**2)

    @property
    def factor_correlation_(self) -> Floats:
        return self.fitted.rotation.correlations

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.ratios

    @property
    def chi2_(self) -> float | None:
        return self.fitted.chi2

    @property
    def dof_(self) -> int:
        return self.fitted.dof

    @property
    def p_value_(self) -> float | None:
        return self.fitted.p_value

    @property
    def loglike_(self) -> Floats:
        return self.fitted.likelihoods

    @property
    def n_iter_(self) -> int:
        return len(self.loglike_)

    @property
    def notes_(self) -> tuple[str, ...]:
        return self.fitted.notes
