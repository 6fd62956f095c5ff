"""The one base of the estimators: input, scores, column names and the model file."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.devices import DeviceRows
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.io.distributed.engine import ClusterTable, cluster_table
from eigenlens.messages import tr
from eigenlens.methods.chain import gives
from eigenlens.methods.scoring import output_names
from eigenlens.persist.model import Model
from eigenlens.persist.pickling import PickleMixin
from eigenlens.preprocess.treatments import treat
from eigenlens.table.coerce import coerce_rows, is_table
from eigenlens.table.frames import as_rows, column_names, is_frame

if TYPE_CHECKING:
    import polars as pl

    from eigenlens.methods.estimator_plots import EstimatorPlots

Fitted = TypeVar("Fitted")
RowFunction = Callable[[Rows], Floats]


def _gives(column: str) -> Callable[[Any], bool]:
    return lambda estimator: estimator.__sklearn_is_fitted__() and gives(estimator._model, column)


class Estimator(PickleMixin, TransformerMixin, BaseEstimator, Generic[Fitted]):  # type: ignore[misc]
    """A scikit-learn transformer whose fitted state is one frozen `Model`.

    `fit` hands `_fit` a function from rows to a frozen result, which has `k` and `scores(rows)`.
    Other methods take `_rows(X)` and read `fitted`, and fitted attributes are properties on it.
    What only some estimators do is in `methods.mixins`.
    """

    _model: Model
    _in_place = False  # whether the numerics run where the data lives, on a device or a cluster

    def transform(self, X: Any) -> Any:
        """Project rows on the components. A frame's columns are matched by name.

        Returns
        -------
        scores : (n_samples, n_components)
        """
        return self._map(self._projection(), X, self._output_names)

    def apply(self, X: Any) -> "pl.DataFrame":
        """Put an array, frame or file through every step that the model holds.

        Returns
        -------
        frame : what `eigenlens transform` writes
        """
        from eigenlens.methods.apply import transform_table

        return transform_table(self.to_model(), X)

    @available_if(_gives("prediction"))  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of a saved analysis or predictor.

        Returns
        -------
        predicted : (n_samples,) a class or a quantity; None or NaN for a row that has none
        """
        from eigenlens.methods.apply import chain_column

        return chain_column(self._model, X, "prediction")

    @available_if(_gives("cluster"))  # type: ignore[untyped-decorator]
    def predict_cluster(self, X: Any) -> np.ndarray:
        """Assign rows to the clusters of a saved analysis or clustering.

        Returns
        -------
        clusters : (n_samples,) from 0; -1 for a row in none
        """
        from eigenlens.methods.apply import chain_column

        return chain_column(self._model, X, "cluster")

    @property
    def n_components_(self) -> int:
        result: Any = self.fitted
        return int(result.k)

    @property
    def fitted(self) -> Fitted:
        """The frozen result of the fit."""
        return self._fitted_model().fitted  # type: ignore[no-any-return]

    @property
    def plot(self) -> "EstimatorPlots":
        """The pictures: `plot.scree()`, `plot.loadings()`, `plot.scores(X)`, `plot.biplot(X)`."""
        self._fitted_model()
        from eigenlens.methods.estimator_plots import EstimatorPlots

        return EstimatorPlots(self)

    @property
    def n_features_in_(self) -> int:
        return self._fitted_model().n_columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array(self._names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns.

        Returns
        -------
        names : (n_components,) such as "PC1"
        """
        self._check_input_features(input_features)
        return np.array(self._output_names(), dtype=object)

    def to_model(self) -> Model:
        """Describe the fitted state.

        Returns
        -------
        model : what `eigenlens.save` stores
        """
        params = self.get_params(deep=False)
        if isinstance(params.get("random_state"), np.random.RandomState | np.random.Generator):
            params["random_state"] = None
        return replace(self._fitted_model(), params=params, fitted=self.fitted)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Undo `to_model`.

        Returns
        -------
        estimator : fitted, with the model's settings
        """
        estimator = cls(**model.params)
        estimator._model = model
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _names(self) -> tuple[str, ...] | None:
        return self._fitted_model().columns or None

    def _output_names(self) -> list[str]:
        return output_names(replace(self._fitted_model(), fitted=self.fitted))

    def _input_names(self) -> list[str]:
        return list(self._names or (f"x{j}" for j in range(self.n_features_in_)))

    def _projection(self) -> RowFunction:
        """The function from rows to scores. It may be sent to a cluster, so it holds no `self`."""
        scores: RowFunction = self._fitted_model().fitted.scores
        return scores

    def _fitted_model(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(
                tr("this {estimator} is not fitted; call fit", estimator=type(self).__name__)
            ) from None

    def _training_rows(self, X: Any) -> tuple[Rows, tuple[str, ...] | None]:
        plain = _is_float_matrix(X)
        rows = X if plain else self._accepted(as_rows(X, device=self._in_place))
        if rows.shape[0] == 0:
            raise InputError(
                tr(
                    "the table has no rows: found 0 sample(s) (shape={shape}) while a minimum of "
                    "1 is required.",
                    shape=rows.shape,
                )
            )
        if rows.shape[1] == 0:
            raise InputError(
                tr(
                    "the table has no columns: found 0 feature(s) (shape={shape}) while a minimum "
                    "of 1 is required.",
                    shape=rows.shape,
                )
            )
        if plain:
            return rows, None
        if is_table(X):
            return rows, None if X.schema.positional else X.columns
        return rows, column_names(X) or (() if is_frame(X) else None)

    def _fit(self, X: Any, method: Callable[[Rows], Fitted]) -> Self:
        rows, names = self._training_rows(X)
        with naming(names):
            return self._store(method(rows), rows.shape[1], names)

    def _store(
        self, fitted: Any, n_columns: int, names: tuple[str, ...] | None, **more: Any
    ) -> Self:
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("eigenlens."))
        self._model = Model(kind.__name__, {}, fitted, n_columns, names, **more)
        return self

    def _rows(self, X: Any) -> Rows:
        """New rows: named columns matched to the model's, NaN for its sentinels, and treated."""
        model = self._fitted_model()
        if _is_float_matrix(X):
            rows = X if model.schema is None else model.schema.without_sentinels(X)
        else:
            rows = self._accepted(coerce_rows(X, model.inputs, device=self._in_place))
        self._check_width(rows.shape[1])
        return _treated(model, rows)

    def _map(self, function: RowFunction, X: Any, outputs: Callable[[], list[str]]) -> Any:
        """Apply a function of rows where X lives: here, on its device, or lazily on its cluster."""
        try:
            if type(X) is not np.ndarray and (table := self._on_cluster(X)):
                return table.map(_on_raw_rows(self._model, function), outputs())
            rows = self._rows(X)
            return rows.result(function(rows)) if isinstance(rows, DeviceRows) else function(rows)
        except ColumnError:
            with naming(self._names):  # entered only now, to keep a single row's path short
                raise

    def _map_to_column(self, function: RowFunction, X: Any, name: str) -> Any:
        column = self._map(lambda rows: function(rows)[:, None], X, lambda: [name])
        return column if hasattr(column, "columns") else column[:, 0]

    def _total(self, function: RowFunction, X: Any) -> Floats:
        """Add up a function of rows over X."""
        with naming(self._names):
            if table := self._on_cluster(X):
                step = _on_raw_rows(self._model, function)
                return table.reduce(lambda rows, _: step(rows), np.add)
            return function(self._rows(X))

    def _on_cluster(self, X: Any) -> ClusterTable | None:
        table = cluster_table(X, self._names) if self._in_place else None
        if table:
            self._check_width(table.n_columns)
        return table

    def _check_input_features(self, input_features: Any) -> None:
        if input_features is None:
            return
        if self._names is not None and tuple(map(str, input_features)) != self._names:
            raise InputError(tr("input_features is not equal to feature_names_in_"))
        if len(input_features) != self.n_features_in_:
            raise InputError(
                tr(
                    "input_features should have length equal to the number of features "
                    "({n_expected}), got {n_names}",
                    n_expected=self.n_features_in_,
                    n_names=len(input_features),
                )
            )

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self._model.n_columns:
            raise InputError(
                tr(
                    "X has {n_columns} features, but {estimator} is expecting {n_expected} "
                    "features as input",
                    n_columns=n_columns,
                    estimator=type(self).__name__,
                    n_expected=self._model.n_columns,
                )
            )

    def _accepted(self, rows: Rows) -> Rows:
        if is_sparse(rows) and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError(
                tr(
                    "{estimator} does not take sparse data; pass X.toarray()",
                    estimator=type(self).__name__,
                )
            )
        return rows


def _is_float_matrix(X: Any) -> bool:
    """Whether X needs no conversion, so that a small job can skip the questions about it."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f"


def _treated(model: Model, rows: Rows) -> Rows:
    return (
        treat(model.preprocessing, rows, model.inputs.measurements) if model.preprocessing else rows
    )


def _on_raw_rows(model: Model, function: RowFunction) -> RowFunction:
    schema, treatments = model.inputs, model.preprocessing
    return lambda rows: function(
        treat(treatments, schema.without_sentinels(rows), schema.measurements)
    )


def seed_of(random_state: Any) -> int:
    """An integer seed from any `random_state`. None means 0: results never vary by themselves."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))
