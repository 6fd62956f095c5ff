"""`estimator.plot`: the pictures that need only a fitted model, and perhaps some rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.plot_data import Pair, axis_positions
from eigenlens.report.grid import percent
from eigenlens.report.plots import loadings, scores, variance
from eigenlens.report.plots.cloud import Cloud, Colouring
from eigenlens.report.plots.view import given_colours

if TYPE_CHECKING:
    from eigenlens.methods.base import Estimator


class EstimatorPlots:
    """Each method returns a matplotlib figure, and draws on `ax` if it is given one.

    `color` is one value a row, or the name of a column of X. `components` count from 1.
    """

    def __init__(self, estimator: "Estimator[Any]") -> None:
        self._estimator = estimator
        self._names: list[str] = estimator.get_feature_names_out().tolist()
        self._shares: Floats | None = getattr(estimator, "explained_variance_ratio_", None)

    def __repr__(self) -> str:
        return "<plot: scree(), loadings(), scores(X), biplot(X)>"

    def scree(self, *, ax: Axes | None = None) -> Figure:
        """Each kept component's share of the variance, and the cumulative share."""
        if self._shares is None:
            raise InputError(tr("this method's components have no shares of variance to draw"))
        return variance.scree(self._shares, len(self._shares), ax=ax)

    def loadings(self, most: int = 5, *, ax: Axes | None = None) -> Figure:
        """A heat map of the first components' leading columns, or curves for a spectrum."""
        values, variables = self._loadings()
        return loadings.loading_map(values[:most], variables, self._names, ax=ax)

    def scores(
        self, X: Any, color: Any = None, *, components: Pair = (1, 2), ax: Axes | None = None
    ) -> Figure:
        """The rows of X on two components."""
        return scores.score_map(self._rows(X, components), _colouring(X, color), ax=ax)

    def biplot(
        self, X: Any, color: Any = None, *, components: Pair = (1, 2), ax: Axes | None = None
    ) -> Figure:
        """The rows of X, under the arrows of the leading columns."""
        values, variables = self._loadings()
        arrows = Cloud(values[axis_positions(components, len(values))].T, variables)
        return loadings.biplot(self._rows(X, components), arrows, _colouring(X, color), ax=ax)

    def _loadings(self) -> tuple[Floats, list[str]]:
        estimator = self._estimator
        values = getattr(estimator, "loadings_", getattr(estimator, "components_", None))
        if values is None or values.shape != (len(self._names), estimator.n_features_in_):
            raise InputError(tr("this method has no loadings to draw"))
        return values, estimator._input_names()

    def _rows(self, X: Any, components: Pair) -> Cloud:
        chosen = axis_positions(components, len(self._names))
        labels = [self._names[i] for i in chosen]
        if self._shares is not None:
            labels = [f"{self._names[i]} ({percent(self._shares[i])})" for i in chosen]
        return Cloud(dense(self._estimator.transform(X))[:, chosen], None, labels)


def _colouring(X: Any, color: Any) -> Colouring | None:
    if color is None:
        return None
    if isinstance(color, str):
        if color not in list(getattr(X, "columns", ())):
            raise InputError(tr("X has no column {name!r} to colour by", name=color))
        color = X[color]
    return Colouring(*given_colours(color, np.shape(X)[0]))
