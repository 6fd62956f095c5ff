"""What all estimators share: input, column names, output names and the model file."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from eigenlens.core.blocks import Rows, is_sparse
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.persist.model import Model, score_names
from eigenlens.table.frames import as_rows, column_names, sentinels_to_nan

Fitted = TypeVar("Fitted")


class Estimator(TransformerMixin, BaseEstimator, Generic[Fitted]):  # type: ignore[misc]
    """A scikit-learn transformer whose fitted state is one frozen `Model`.

    `fit` takes `_training_rows(X)`, computes a frozen result and hands it to `_store`. Other
    methods take `_rows(X)` and read `fitted`. Fitted attributes are properties on that result.
    """

    _model: Model
    _on_devices = False  # whether the numerics take `DeviceRows`

    @property
    def fitted(self) -> Fitted:
        """The frozen result of the fit."""
        return self._fitted_model().fitted  # type: ignore[no-any-return]

    @property
    def n_features_in_(self) -> int:
        return self._fitted_model().n_columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array(self._names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output columns."""
        if input_features is not None:
            if self._names is not None and tuple(map(str, input_features)) != self._names:
                raise InputError(tr("input_features is not equal to feature_names_in_"))
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    tr(
                        "input_features should have length equal to the number of features "
                        "({n_features_in}), got {n_input_features}",
                        n_features_in=self.n_features_in_,
                        n_input_features=len(input_features),
                    )
                )
        return np.array(self._output_names(), dtype=object)

    def to_model(self) -> Model:
        """The fitted state as `eigenlens.save` stores it."""
        params = self.get_params(deep=False)
        if isinstance(params.get("random_state"), np.random.RandomState | np.random.Generator):
            params["random_state"] = None
        return replace(self._fitted_model(), params=params, fitted=self.fitted)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The estimator that a model describes."""
        estimator = cls(**model.params)
        estimator._model = model
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    @property
    def _names(self) -> tuple[str, ...] | None:
        return self._fitted_model().columns

    def _output_names(self) -> list[str]:
        return score_names(self.n_components_)

    def _fitted_model(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    def _training_rows(self, X: Any) -> tuple[Rows, tuple[str, ...] | None]:
        rows = self._accepted(as_rows(X, device=self._on_devices))
        if 0 in rows.shape:
            what = "sample(s)" if rows.shape[0] == 0 else "feature(s)"
            raise InputError(
                tr(
                    "the table has no {value}: found 0 {what} (shape={shape}) while a minimum of "
                    "1 is required.",
                    value="rows" if rows.shape[0] == 0 else "columns",
                    what=what,
                    shape=rows.shape,
                )
            )
        return rows, column_names(X)

    def _store(
        self, fitted: Any, n_columns: int, names: tuple[str, ...] | None, **more: Any
    ) -> Self:
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("eigenlens."))
        self._model = Model(kind.__name__, {}, fitted, n_columns, names, **more)
        return self

    def _rows(self, X: Any) -> Rows:
        """New rows, with a frame's columns matched by name."""
        model = self._fitted_model()
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f"
        rows = (
            X if plain else self._accepted(as_rows(X, model.columns or (), device=self._on_devices))
        )
        self._check_width(rows.shape[1])
        return rows if model.schema is None else sentinels_to_nan(self._fills, rows)

    @property
    def _fills(self) -> tuple[float, ...]:
        """The numbers that stood for gaps in the file that the model was fitted on."""
        return self._model.schema.fill_values if self._model.schema else ()

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self._model.n_columns:
            raise InputError(
                tr(
                    "X has {n_columns} features, but {kind} is expecting {n_columns2} features as "
                    "input",
                    n_columns=n_columns,
                    kind=type(self).__name__,
                    n_columns2=self._model.n_columns,
                )
            )

    def _accepted(self, rows: Rows) -> Rows:
        if is_sparse(rows) and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError(
                tr("{kind} does not take sparse data; pass X.toarray()", kind=type(self).__name__)
            )
        return rows


def seed_of(random_state: Any) -> int:
    """An integer seed from any `random_state`. None means 0: results never vary by themselves."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))
