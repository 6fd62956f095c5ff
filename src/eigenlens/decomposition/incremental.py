"""`IncrementalPCA`."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose
from eigenlens.decomposition.base import (
    checked_rows,
    principal_attributes,
    principal_scores,
    too_many_components,
)
from eigenlens.decomposition.pca import exact_axes
from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_EXACT_COLUMNS = 4096
"""The covariance of so many columns takes 128 MB, and this class is chosen to save memory."""
_SOLVED = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
)


class IncrementalPCA(decomposition.IncrementalPCA):  # type: ignore[misc]
    """`sklearn.decomposition.IncrementalPCA`, with the result of one PCA of all the batches.

    `batch_size` and `copy` have no effect. Past 4,096 columns `fit` is still exact, and
    `partial_fit` is scikit-learn's approximation.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), afresh, and return the estimator."""
        rows = checked_rows(self, X, reset=True)
        self.batch_size_ = self.batch_size or 5 * rows.shape[1]
        self.n_components_ = self._first_count(rows)
        if rows.shape[1] <= MAX_EXACT_COLUMNS:
            self._summarise(Moments.of(rows))
            self._solve()
        else:
            axes = exact_axes(rows, self.n_components_)
            self.__dict__.update(principal_attributes(axes, np.dtype(float)), _moments=None)
            self.var_ = axes.column_variances * axes.dof / axes.n_rows
            self.n_samples_seen_ = axes.n_rows
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add a batch, and return the estimator. The axes are found when they are next used."""
        first = "n_samples_seen_" not in vars(self)
        rows = checked_rows(self, X, reset=first)
        if rows.shape[1] > MAX_EXACT_COLUMNS:
            super().partial_fit(X, y, check_input)
        elif first:
            self.n_components_ = self._first_count(rows)
            self._summarise(Moments.of(rows))
        elif self.n_components in (None, self.n_components_):
            self._summarise(Moments(**self._moments).merge(Moments.of(rows)))
        else:
            raise InputError(
                tr(
                    "n_components changed from {before} to {after} between batches; call fit to "
                    "start afresh",
                    before=self.n_components_,
                    after=self.n_components,
                )
            )
        return self

    def transform(self, X: Any) -> Floats:
        """Return the scores of X, (n_samples, n_components)."""
        return principal_scores(self, checked_rows(self, X, reset=False))

    def __getattr__(self, name: str) -> Any:
        if name not in _SOLVED or not vars(self).get("_moments"):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute {name!r}")
        self._solve()
        return vars(self)[name]

    def _solve(self) -> None:
        axes = decompose(Moments(**self._moments), self.n_components_)
        for name, value in principal_attributes(axes, np.dtype(float)).items():
            self.__dict__.setdefault(name, value)

    def _first_count(self, rows: Rows) -> int:
        if (count := self.n_components or min(rows.shape)) > min(rows.shape):
            raise too_many_components(count, rows)
        return int(count)

    def _summarise(self, moments: Moments) -> None:
        for name in _SOLVED:
            self.__dict__.pop(name, None)
        self._moments = vars(moments)  # plain arrays, so that a pickle names no inner class
        self.mean_ = moments.mean
        self.var_ = moments.squares / moments.count
        self.n_samples_seen_ = moments.count
