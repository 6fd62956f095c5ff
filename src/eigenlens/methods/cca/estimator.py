"""`CCA`."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.metrics import r2_score

from eigenlens.core.blocks import Floats, Rows
from eigenlens.errors import InputError, naming
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator
from eigenlens.methods.cca.fit import CanonicalFit, fit_canonical
from eigenlens.methods.mixins import InverseMixin
from eigenlens.preprocess.treatments import treat, untreat
from eigenlens.table.coerce import coerce_rows
from eigenlens.table.frames import as_frame, as_rows, column_names, is_frame
from eigenlens.table.schema import Schema


class CCA(InverseMixin, Estimator[CanonicalFit]):
    """Canonical correlation analysis: the combinations of X and of y that agree most.

    As in scikit-learn, `transform(X)` gives X's variates, and `transform(X, y)` and
    `fit_transform(X, y)` a pair. Every variate has unit variance. `predict` regresses y on
    X's variates, and `inverse_transform` X.

    Parameters
    ----------
    n_components : how many pairs, or None for all
    regularization : from 0 to 1, how far each view's correlation matrix is moved to the identity.
        "auto" is 0 from five rows a column; with fewer, it is chosen by cross-validation.
    scale, max_iter : scikit-learn's, without effect: the solution is direct, and ignores units

    Attributes
    ----------
    correlations_ : (n_components,) the canonical correlations, on the training rows
    x_weights_, y_weights_ : (n_columns, n_components) for the centred columns in their own units
    x_rotations_, y_rotations_ : the same, under scikit-learn's other name
    x_loadings_, y_loadings_ : (n_columns, n_components) correlations of columns with variates
    coef_, intercept_ : (n_targets, n_features) and (n_targets,), which predict y from centred X
    regularization_ : the regularization used
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float | Literal["auto"] = "auto",
        scale: bool = True,
        max_iter: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.regularization = regularization
        self.scale = scale
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        """Fit two views of the same rows, (n_samples, n_features) and (n_samples, n_targets).

        Returns
        -------
        self : the fitted estimator
        """
        if y is None:
            raise InputError(tr("CCA requires y to be passed, but the target y is None"))
        first, names = self._training_rows(X)
        fitted = fit_canonical(
            first,
            self._second_view(y, None),
            self.n_components,
            regularization=self.regularization,
            names=(names, column_names(y)),
        )
        return self._store(fitted, first.shape[1], names)

    def transform(self, X: Any, y: Any = None) -> Any:
        """Project rows on the canonical variates.

        Returns
        -------
        scores : (n_samples, n_components) of X; with `y`, a pair of X's and y's
        """
        scores, fitted = super().transform(X), self.fitted
        if y is None:
            return scores
        second = self._second_view(y, fitted.second_names)
        if second.shape[1] != len(self.y_weights_):
            raise InputError(
                tr(
                    "y has {n_columns} columns, and had {n_expected}",
                    n_columns=second.shape[1],
                    n_expected=len(self.y_weights_),
                )
            )
        with naming(fitted.second_names):
            second = treat(self._model.preprocessing, second, fitted.second_names or ())
            return scores, fitted.second.scores(second)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the variates of both views.

        Returns
        -------
        x_scores, y_scores : (n_samples, n_components) each
        """
        return self.fit(X, y).transform(X, y)

    def predict(self, X: Any) -> Floats:
        """Regress y on the variates of X.

        Returns
        -------
        y : (n_samples, n_targets), or (n_samples,) if it has one column
        """
        with naming(self._names):
            expected = self.fitted.predict(self._rows(X))
        expected = untreat(self._model.preprocessing, expected, self.fitted.second_names or ())
        return expected[:, 0] if expected.shape[1] == 1 else expected

    def score(self, X: Any, y: Any) -> float:
        """Measure how well `predict` gives y.

        Returns
        -------
        r2 : the R², averaged over the columns of y
        """
        return float(r2_score(self._second_view(y, self.fitted.second_names), self.predict(X)))

    @property
    def coef_(self) -> Floats:
        return (self.x_weights_ @ self.fitted.slopes[:, self.n_features_in_ :]).T

    @property
    def intercept_(self) -> Floats:
        return self.fitted.second.imputer.mean

    @property
    def n_iter_(self) -> list[int]:
        return [1] * self.n_components_

    @property
    def correlations_(self) -> Floats:
        return self.fitted.correlations

    @property
    def x_weights_(self) -> Floats:
        return self.fitted.first.weights.T

    @property
    def y_weights_(self) -> Floats:
        return self.fitted.second.weights.T

    x_rotations_ = x_weights_
    y_rotations_ = y_weights_

    @property
    def x_loadings_(self) -> Floats:
        return self.fitted.first.loadings.T

    @property
    def y_loadings_(self) -> Floats:
        return self.fitted.second.loadings.T

    @property
    def regularization_(self) -> float:
        return self.fitted.regularization

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _second_view(self, y: Any, names: tuple[str, ...] | None) -> Rows:
        if not is_frame(y := as_frame(y)) and np.asarray(y).ndim == 1:
            y = np.asarray(y)[:, None]
        return self._accepted(coerce_rows(y, Schema.of(names)) if names else as_rows(y))
