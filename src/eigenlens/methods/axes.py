"""The face of any method whose result is a set of principal axes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.devices import DeviceRows
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.io.distributed.engine import ClusterTable, cluster_table
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator
from eigenlens.table.frames import as_rows, column_names, sentinels_to_nan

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
        return self._map(
            partial(self.decomposition.scores, whiten=self.whiten), X, self._output_names
        )

    def inverse_transform(self, X: Any) -> Any:
        """Carry scores back to the original columns and units, (n_samples, n_features)."""
        rebuild = partial(self.decomposition.rebuild, whiten=self.whiten)
        if table := cluster_table(X, self._output_names()):
            return table.map(rebuild, self._input_names())
        if np.ndim(X) == 1:
            return self.inverse_transform(X[None, ...] if hasattr(X, "__dlpack__") else [X])[0, ...]
        named = set(self._output_names()) <= set(column_names(X) or ())
        scores = as_rows(X, self._output_names() if named else None, device=True)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                tr(
                    "the scores have {shape} columns, and the model {n_components}",
                    shape=scores.shape[1],
                    n_components=self.n_components_,
                )
            )
        return scores.result(rebuild(scores)) if isinstance(scores, DeviceRows) else rebuild(scores)

    def impute(self, X: Any) -> Any:
        """The rows with each gap filled from its row's observed cells, (n_samples, n_features)."""
        return self._map(self.decomposition.impute, X, self._input_names)

    def reconstruction_error(self, X: Any, *, by_row: bool = False) -> Any:
        """The squared residual over the squared size of the centred, scaled rows.

        With `by_row`, each row's squared residual (its SPE) instead, (n_samples,).
        """
        if by_row:
            return self._map_to_column(self.decomposition.spe, X, "SPE")
        residual, size = self._total(self.decomposition.error_sums, X)
        return float(residual / (size or 1.0))

    def _input_names(self) -> list[str]:
        return list(self._names or (f"x{j}" for j in range(self.n_features_in_)))

    def _map(
        self, function: Callable[[Rows], Floats], X: Any, outputs: Callable[[], list[str]]
    ) -> Any:
        """Apply a function of rows where X lives: here, on its device, or lazily on its cluster."""
        try:
            if type(X) is not np.ndarray and (table := self._on_cluster(X)):
                return table.map(_after(self._fills, function), outputs())
            rows = self._rows(X)
            return rows.result(function(rows)) if isinstance(rows, DeviceRows) else function(rows)
        except ColumnError:
            with naming(self._names):  # entered only now, to keep a single row's path short
                raise

    def _map_to_column(self, function: Callable[[Rows], Floats], X: Any, name: str) -> Any:
        column = self._map(lambda rows: function(rows)[:, None], X, lambda: [name])
        return column if hasattr(column, "columns") else column[:, 0]

    def _total(self, function: Callable[[Rows], Floats], X: Any) -> Floats:
        """Add up a function of rows over X."""
        with naming(self._names):
            if table := self._on_cluster(X):
                step = _after(self._fills, function)
                return table.reduce(lambda rows, _: step(rows), np.add)
            return function(self._rows(X))

    def _on_cluster(self, X: Any) -> ClusterTable | None:
        if table := cluster_table(X, self._names):
            self._check_width(table.n_columns)
        return table

    @property
    def components_(self) -> Floats:
        return _read_only(self.decomposition.components)

    @property
    def loadings_(self) -> Floats:
        return self.decomposition.loadings

    @property
    def explained_variance_(self) -> Floats:
        return _read_only(self.decomposition.variances)

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.decomposition.ratios

    @property
    def singular_values_(self) -> Floats:
        axes = self.decomposition
        return np.asarray(np.sqrt(axes.variances * axes.dof))

    @property
    def mean_(self) -> Floats:
        return _read_only(self.decomposition.mean)

    @property
    def scale_(self) -> Floats | None:
        scale = self.decomposition.scale
        return None if scale is None else _read_only(scale)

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


def _after(
    fills: tuple[float, ...], function: Callable[[Rows], Floats]
) -> Callable[[Rows], Floats]:
    return lambda rows: function(sentinels_to_nan(fills, rows))


def _read_only(array: Floats) -> Floats:
    """`transform` works from matrices derived at its first call, and would miss a change."""
    view = array.view()
    view.flags.writeable = False
    return view
