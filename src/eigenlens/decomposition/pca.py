"""`PCA` and `TruncatedSVD`."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.rules import checked_n_components
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import Request
from eigenlens.core.solvers.select import solve
from eigenlens.core.source import ArraySource
from eigenlens.decomposition.base import (
    checked_rows,
    principal_attributes,
    principal_scores,
    too_many_components,
)
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.truncated.fit import fit_truncated


def exact_axes(rows: Rows, n_components: Any) -> Decomposition:
    """PCA of complete rows by the cheapest route. It may keep no component at all."""
    if n_components == 0:
        return exact_axes(rows, 1).truncated(0)
    request = Request(checked_n_components(n_components), leading_only=True)
    return finish(solve(ArraySource(rows), request))


class PCA(decomposition.PCA):  # type: ignore[misc]
    """`sklearn.decomposition.PCA`, exact whichever solver is named.

    `copy`, `tol`, `iterated_power`, `n_oversamples`, `power_iteration_normalizer` and
    `random_state` have no effect.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), and return the estimator."""
        self._fit_rows(checked_rows(self, X, reset=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit X, and return its scores."""
        rows = checked_rows(self, X, reset=True)
        self._fit_rows(rows)
        return principal_scores(self, rows)

    def transform(self, X: Any) -> Floats:
        """Return the scores of X, (n_samples, n_components)."""
        return principal_scores(self, checked_rows(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def _fit_rows(self, rows: Rows) -> None:
        n_components = self.n_components
        arpack = self.svd_solver == "arpack" or (self.svd_solver == "auto" and is_sparse(rows))
        if n_components is None and arpack:
            n_components = min(rows.shape) - 1  # all that ARPACK can find, and so the default
        if n_components == "mle" and rows.shape[0] < rows.shape[1]:
            raise InputError(tr("Minka's rule needs at least as many rows as columns"))
        self.__dict__.update(principal_attributes(exact_axes(rows, n_components), rows.dtype))
        self.n_samples_ = rows.shape[0]


class TruncatedSVD(decomposition.TruncatedSVD):  # type: ignore[misc]
    """`sklearn.decomposition.TruncatedSVD`, run until it has converged.

    `algorithm`, `n_iter`, `n_oversamples`, `power_iteration_normalizer`, `tol` and `random_state`
    have no effect.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), and return the estimator."""
        rows = checked_rows(self, X, reset=True, ensure_min_features=2)
        most = min(rows.shape) - (self.algorithm == "arpack")
        # scikit-learn's randomized solver settles for as many components as there are rows.
        lenient = self.algorithm == "randomized" and self.n_components <= rows.shape[1]
        if self.n_components > most and not lenient:
            raise too_many_components(self.n_components, rows)
        fit = fit_truncated(rows, min(self.n_components, most))
        self.components_ = fit.axes.components.astype(rows.dtype)
        self.singular_values_ = np.sqrt(fit.axes.variances * fit.axes.dof).astype(rows.dtype)
        self.explained_variance_ = fit.score_variances.astype(rows.dtype)
        self.explained_variance_ratio_ = self.explained_variance_ / (fit.total_variance or 1.0)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit X, and return its scores."""
        return self.fit(X).transform(X)
