"""What the relatives of PCA share: a frozen result that scores rows, gaps and all."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.errors import InputError, naming
from eigenlens.messages import tr
from eigenlens.methods.axes import AxesEstimator
from eigenlens.methods.base import Estimator
from eigenlens.methods.scoring import output_names
from eigenlens.table.frames import as_rows

Fitted = TypeVar("Fitted")


class Relative(Estimator[Fitted]):
    """An estimator whose result has `k` and `scores(rows)`."""

    def transform(self, X: Any) -> Any:
        """Return the scores, (n_samples, n_components). A frame's columns are matched by name."""
        with naming(self._names):
            return self._result.scores(self._rows(X))

    @property
    def n_components_(self) -> int:
        return int(self._result.k)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _result(self) -> Any:
        return self.fitted

    def _output_names(self) -> list[str]:
        return output_names(self._fitted_model())

    def _fit(self, X: Any, method: Callable[[Rows], Fitted]) -> Self:
        rows, names = self._training_rows(X)
        with naming(names):
            return self._store(method(rows), rows.shape[1], names)


class Reversible(Relative[Fitted]):
    """One whose result also has `rebuild(scores)`."""

    def inverse_transform(self, X: Any) -> Any:
        """Carry scores back to the original columns and units, (n_samples, n_features)."""
        scores = as_rows(X)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                tr(
                    "the scores have {shape} columns, and the model {n_components}",
                    shape=scores.shape[1],
                    n_components=self.n_components_,
                )
            )
        return self._result.rebuild(scores)


class AxesRelative(Reversible[Fitted], AxesEstimator[Fitted]):
    """One whose result has `axes`, and so `PCA`'s fitted attributes."""

    @property
    def decomposition(self) -> Decomposition:
        axes: Decomposition = self._result.axes
        return axes


class GaussianRelative(Reversible[Fitted]):
    """One whose result's `axes` describe a Gaussian."""

    def score_samples(self, X: Any) -> Floats:
        """The log-likelihood of each row's observed cells, (n_samples,)."""
        with naming(self._names):
            return gaussian.log_likelihood(self._result.axes, self._rows(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(np.nanmean(self.score_samples(X)))

    def get_covariance(self) -> Floats:
        """The model's covariance in the data's own units, (n_features, n_features)."""
        return gaussian.covariance(self._result.axes)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`, (n_features, n_features)."""
        return gaussian.precision(self._result.axes)

    @property
    def mean_(self) -> Floats:
        mean: Floats = self._result.axes.mean
        return mean
