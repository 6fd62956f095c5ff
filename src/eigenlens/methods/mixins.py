"""What only some estimators do. A mixin's annotations list what it uses of `Estimator`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.devices import DeviceRows
from eigenlens.errors import InputError
from eigenlens.io.distributed.engine import cluster_table
from eigenlens.messages import tr
from eigenlens.methods.base import RowFunction
from eigenlens.persist.model import Model
from eigenlens.preprocess.treatments import untreat
from eigenlens.table.frames import as_rows, column_names
from eigenlens.table.schema import positions


class InverseMixin:
    """For an estimator whose result has `rebuild(scores)`."""

    _in_place: bool
    _fitted_model: Callable[[], Model]
    _input_names: Callable[[], list[str]]
    _output_names: Callable[[], list[str]]

    def inverse_transform(self, X: Any) -> Any:
        """Carry scores back to the original columns and units.

        Returns
        -------
        rows : (n_samples, n_features), or (n_features,) for the 1-D scores of one row
        """
        rebuild = _in_own_units(self._fitted_model(), self._reconstruction())
        names = self._output_names()
        if self._in_place and (table := cluster_table(X, names)):
            return table.map(rebuild, self._input_names())
        if np.ndim(X) == 1:
            one_row = X[None, ...] if hasattr(X, "__dlpack__") else [X]
            return self.inverse_transform(one_row)[0, ...]
        present = column_names(X) or ()
        places = positions(names, present) if set(names) <= set(present) else None
        scores = as_rows(X, places, device=self._in_place)
        if scores.shape[1] != len(names):
            raise InputError(
                tr(
                    "the scores have {n_columns} columns, and the model {n_components}",
                    n_columns=scores.shape[1],
                    n_components=len(names),
                )
            )
        return scores.result(rebuild(scores)) if isinstance(scores, DeviceRows) else rebuild(scores)

    def _reconstruction(self) -> RowFunction:
        rebuild: RowFunction = self._fitted_model().fitted.rebuild
        return rebuild


class GaussianMixin:
    """For an estimator whose axes describe a Gaussian distribution."""

    _fitted_model: Callable[[], Model]
    _map_to_column: Callable[[RowFunction, Any, str], Any]
    _total: Callable[[RowFunction, Any], Floats]

    def score_samples(self, X: Any) -> Any:
        """How likely the model finds each row's observed cells.

        Returns
        -------
        log_likelihood : (n_samples,)
        """
        likelihood = partial(gaussian.log_likelihood, self._gaussian())
        return self._map_to_column(likelihood, X, "log_likelihood")

    def score(self, X: Any, y: Any = None) -> float:
        """How likely the model finds the rows.

        Returns
        -------
        log_likelihood : the mean over the rows
        """
        total, count = self._total(partial(gaussian.likelihood_sums, self._gaussian()), X)
        return float(total / count)

    def get_covariance(self) -> Floats:
        """The model's covariance matrix, in the data's own units.

        Returns
        -------
        covariance : (n_features, n_features)
        """
        return gaussian.covariance(self._gaussian())

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`.

        Returns
        -------
        precision : (n_features, n_features)
        """
        return gaussian.precision(self._gaussian())

    def _gaussian(self) -> Decomposition:
        axes: Decomposition = self._fitted_model().fitted.axes
        return axes


class AxesMixin:
    """For an estimator whose result has principal `axes`, and so the fitted attributes of `PCA`."""

    _fitted_model: Callable[[], Model]
    _input_names: Callable[[], list[str]]
    _map: Callable[[RowFunction, Any, Callable[[], list[str]]], Any]
    _map_to_column: Callable[[RowFunction, Any, str], Any]
    _total: Callable[[RowFunction, Any], Floats]

    @property
    def decomposition(self) -> Decomposition:
        """The principal axes."""
        axes: Decomposition = self._fitted_model().fitted.axes
        return axes

    def impute(self, X: Any) -> Any:
        """Fill each missing value from the observed cells of its row.

        Returns
        -------
        rows : (n_samples, n_features)
        """
        impute = _in_own_units(self._fitted_model(), self.decomposition.impute)
        return self._map(impute, X, self._input_names)

    def reconstruction_error(self, X: Any, *, by_row: bool = False) -> Any:
        """Measure what the components leave out of the centred, scaled rows.

        Returns
        -------
        error : the squared residual over the rows' squared size. With `by_row`, each row's
            squared residual (its SPE) instead, (n_samples,).
        """
        if by_row:
            return self._map_to_column(self.decomposition.spe, X, "SPE")
        residual, size = self._total(self.decomposition.error_sums, X)
        return float(residual / (size or 1.0))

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
        names = self._fitted_model().columns
        return [names[j] for j in found] if names else found


def _in_own_units(model: Model, function: RowFunction) -> RowFunction:
    """Undo any preprocessing of the rows that a function gives."""
    if not model.preprocessing:
        return function
    treatments, names = model.preprocessing, model.inputs.measurements
    return lambda rows: untreat(treatments, function(rows), names)


def _read_only(array: Floats) -> Floats:
    """`transform` works from matrices derived at its first call, and would miss a change."""
    view = array.view()
    view.flags.writeable = False
    return view
