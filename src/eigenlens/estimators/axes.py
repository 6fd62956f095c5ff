"""The face of any method whose result is a set of principal axes."""

from typing import Any, TypeVar

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.data.frames import as_rows
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.estimators.base import Estimator

Fitted = TypeVar("Fitted")


class AxesEstimator(Estimator[Fitted]):
    """Scores, reconstruction and scikit-learn's fitted attributes, read off a `Decomposition`.

    Attributes
    ----------
    components_ : (n_components, n_features) unit axes; each one's largest entry is positive
    loadings_ : (n_components, n_features) each component times the root of its eigenvalue
    explained_variance_, explained_variance_ratio_, singular_values_ : (n_components,)
    mean_ : (n_features,)
    scale_ : (n_features,) what each column was divided by, or None if unscaled
    noise_variance_ : the mean of the discarded variances
    constant_columns_ : the names, or positions, of columns that never varied
    solver_ : the route that gave the result
    """

    whiten: bool = False

    @property
    def decomposition(self) -> Decomposition:
        """The axes. Override this where the fitted result holds more than them."""
        return self.fitted  # type: ignore[return-value]

    def transform(self, X: Any) -> Any:
        """Return the scores, (n_samples, n_components). A frame's columns are matched by name."""
        try:
            return self.decomposition.scores(self._rows(X), whiten=self.whiten)
        except ColumnError:
            with naming(self._names):  # entered only now, to keep a single row's path short
                raise

    def inverse_transform(self, X: Any) -> Any:
        """Carry scores back to the original columns and units, (n_samples, n_features)."""
        axes = self.decomposition
        single = np.ndim(X) == 1
        scores = as_rows([X] if single else X)
        if scores.shape[1] != axes.k:
            raise InputError(f"the scores have {scores.shape[1]} columns, and the model {axes.k}")
        rows = axes.rebuild(scores, whiten=self.whiten)
        rows = rows.astype(np.float32) if scores.dtype == np.float32 else rows
        return rows[0] if single else rows

    def impute(self, X: Any) -> Floats:
        """The rows with each gap filled from its row's observed cells, (n_samples, n_features)."""
        return self.decomposition.impute(self._rows(X))

    def reconstruction_error(self, X: Any, *, by_row: bool = False) -> Any:
        """The squared residual over the squared size of the centred, scaled rows.

        With `by_row`, each row's squared residual (its SPE) instead, (n_samples,).
        """
        with naming(self._names):
            residual, size = self.decomposition.squared_errors(self._rows(X))
        return residual if by_row else float(np.nansum(residual) / (np.nansum(size) or 1.0))

    @property
    def components_(self) -> Floats:
        return self.decomposition.components

    @property
    def loadings_(self) -> Floats:
        return self.decomposition.loadings

    @property
    def explained_variance_(self) -> Floats:
        return self.decomposition.variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.decomposition.ratios

    @property
    def singular_values_(self) -> Floats:
        return np.sqrt(self.decomposition.variances * self.decomposition.dof)

    @property
    def mean_(self) -> Floats:
        return self.decomposition.mean

    @property
    def scale_(self) -> Floats | None:
        return self.decomposition.scale

    @property
    def noise_variance_(self) -> float:
        return self.decomposition.noise_variance

    @property
    def n_components_(self) -> int:
        return self.decomposition.k

    @property
    def n_samples_(self) -> int:
        return self.decomposition.n_rows

    @property
    def solver_(self) -> str:
        return self.decomposition.solver

    @property
    def constant_columns_(self) -> list[str] | list[int]:
        found: list[int] = np.flatnonzero(self.decomposition.constant).tolist()
        return found if self._names is None else [self._names[j] for j in found]
