"""`LDA`: scikit-learn's linear discriminant analysis, after a PCA step, as a saveable model."""

from functools import partial
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator
from eigenlens.methods.lda.fit import DiscriminantFit, fit_discriminants
from eigenlens.table.target import as_target


class LDA(Estimator[DiscriminantFit]):
    """The directions that part known classes best, however little variance they hold.

    With under three rows a column, they are sought among the leading principal components. Scores
    have unit variance within a class. Rows whose class is missing are left out of the fit.

    Parameters
    ----------
    n_components : how many directions, up to one less than there are classes; None for all

    Attributes
    ----------
    components_ : (n_components, n_features) weights for the centred columns in their own units
    loadings_ : (n_components, n_features) each direction's correlations with the columns
    explained_variance_ratio_ : (n_components,) shares of the variance between the classes
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any) -> Self:
        """Fit X, (n_samples, n_features), and its classes, (n_samples,).

        Returns
        -------
        self : the fitted estimator
        """
        if y is None:
            raise InputError(tr("LDA requires y to be passed, but the target y is None"))
        if len(y := np.asarray(y)) == 1:
            raise InputError(tr("LDA needs rows of two classes, and got 1 sample"))
        target = as_target(y, "y", metric="accuracy")
        return self._fit(X, partial(fit_discriminants, target=target, k=self.n_components))

    @property
    def components_(self) -> Floats:
        return self.fitted.variates.weights

    @property
    def loadings_(self) -> Floats:
        return self.fitted.variates.loadings

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.ratios

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
