"""`MixedPCA`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats, is_sparse
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixed.fit import MixedFit, fit_mixed
from eigenlens.methods.multiview.fit import matching_columns
from eigenlens.preprocess.treatments import treat
from eigenlens.table.categories import frame_rows, text_columns
from eigenlens.table.coerce import frame_positions
from eigenlens.table.frames import as_frame, as_rows, column_names, is_frame
from eigenlens.table.schema import Column, Schema


class MixedPCA(Estimator[MixedFit]):
    """Factor analysis of mixed data (FAMD): one PCA of numeric and categorical columns.

    Levels are fixed at fit, so a row has the same scores alone as in any batch. A level that the
    fit never saw counts as average. An empty cell of a categorical column is a level of its own.

    Parameters
    ----------
    n_components : a count, a share of the variance, a rule's name, or None for all
    categorical : names or positions of columns whose numbers are codes; text is always categorical
    random_state : seeds the iterative solver

    Attributes
    ----------
    explained_variance_, explained_variance_ratio_ : (n_components,)
    categories_ : the levels of each categorical column, by its name or position
    associations_ : (n_components, n_features) each column's squared correlation with each
        component, or for a category its correlation ratio
    """

    def __init__(
        self,
        n_components: NComponents = None,
        *,
        categorical: Sequence[str | int] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a frame or an array, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        data, names = self._table(X), column_names(X)
        n_columns = data.shape[1]
        if 0 in data.shape:
            self._training_rows(np.empty(data.shape))
        coded = matching_columns(self.categorical or (), names, n_columns)
        rows = frame_rows(data, None, sorted({*coded, *text_columns(data)}))
        with naming([names[j] if names else str(j) for j in rows.order]):
            fitted = fit_mixed(rows, self.n_components, random_state=seed_of(self.random_state))
        roles = (
            Column(name, "label", "category") if j in rows.labels else Column(name)
            for j, name in enumerate(names or ())
        )
        return self._store(fitted, n_columns, names, schema=Schema(tuple(roles)) if names else None)

    def transform(self, X: Any) -> Any:
        """Project rows on the components. A frame's columns are matched by name.

        Returns
        -------
        scores : (n_samples, n_components)
        """
        data, names, inputs = self._table(X), self._names, self._fitted_model().inputs
        order = frame_positions(data, inputs) if is_frame(data) else None
        if order is None:
            self._check_width(data.shape[1])
        rows = frame_rows(data, order, self.fitted.categorical)
        numbers = inputs.without_sentinels(rows.numbers)
        variables = [inputs.measurements[j] for j in rows.order[: numbers.shape[1]]]
        numbers = treat(self._model.preprocessing, numbers, variables)
        with naming(names and [names[j] for j in rows.order]):
            return self.fitted.scores(replace(rows, numbers=numbers))

    @property
    def explained_variance_(self) -> Floats:
        return self.fitted.axes.variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.axes.ratios

    @property
    def categories_(self) -> dict[str | int, tuple[str, ...]]:
        pairs = zip(self.fitted.categorical, self.fitted.levels, strict=True)
        return {self._names[j] if self._names else j: levels for j, levels in pairs}

    @property
    def associations_(self) -> Floats:
        return self.fitted.associations

    def _table(self, X: Any) -> Any:
        """A frame or an array of objects as it is, and anything else as checked rows."""
        if is_frame(X := as_frame(X)):
            return X
        cells = X if is_sparse(X) else np.asarray(X)
        if cells.ndim == 2 and cells.dtype.kind in "OUS":
            return np.asarray(X, object)
        return self._accepted(as_rows(X))
