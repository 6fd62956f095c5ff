"""`FactorAnalysis`."""

from functools import partial
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rules import Keep
from eigenlens.estimators.relative import GaussianRelative
from eigenlens.methods.factor import FactorFit, fit_factors


class FactorAnalysis(GaussianRelative[FactorFit]):
    """Maximum-likelihood factor analysis: what the columns share, apart from each one's own noise.

    The result does not depend on the columns' units. `transform` gives regression scores.

    Parameters
    ----------
    n_components : a count, or a share or rule as for a standardised PCA; None is Kaiser's rule.
        A share or rule never takes more factors than the correlations can determine.
    rotation : None, "varimax" or "promax"

    Attributes
    ----------
    loadings_ : (n_components, n_features) on the standardised columns, as R reports them
    uniquenesses_ : (n_features,) the share of each column's variance that is its own
    components_, noise_variance_ : the same two in the data's units, as in scikit-learn
    factor_correlation_ : (n_components, n_components) the identity, except after promax
    explained_variance_ratio_ : (n_components,) each factor's share of the standardised variance
    chi2_, dof_, p_value_ : the test that so many factors are enough; None where there is none
    notes_ : sentences on too many factors or on columns without unique variance
    """

    def __init__(self, n_components: Keep = None, *, rotation: str | None = None) -> None:
        self.n_components = n_components
        self.rotation = rotation

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features)."""
        return self._fit(X, partial(fit_factors, keep=self.n_components, rotation=self.rotation))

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
    def notes_(self) -> tuple[str, ...]:
        return self.fitted.notes
