"""`MultiViewPCA`."""

from dataclasses import replace
from typing import Any, Self

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixins import AxesMixin, InverseMixin
from eigenlens.methods.multiview.fit import MultiViewFit, Views, find_views, fit_multiview
from eigenlens.persist.model import Model
from eigenlens.table.frames import column_names


class MultiViewPCA(AxesMixin, InverseMixin, Estimator[MultiViewFit]):
    """Multiple factor analysis: a PCA in which each block of columns has the same weight.

    Parameters
    ----------
    n_components : a count, a share of the variance, a rule's name, or None for all
    views : a list, or a dict by name, with an entry for each view: a list of its columns' names,
        patterns such as "temp_*" or positions, or else how many consecutive columns it has. None
        makes all columns one view.
    scale : standardise the columns within each view
    random_state : seeds the iterative solver

    Attributes
    ----------
    views_ : each view's column positions, by its name
    view_weights_ : (n_views,) one over each view's own first eigenvalue
    view_contributions_ : (n_components, n_views) each view's share of each component

    The other attributes are those of `PCA`; `scale_` includes the weights.
    """

    def __init__(
        self,
        n_components: NComponents = None,
        *,
        views: Any = None,
        scale: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.views = views
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), with the views side by side.

        Returns
        -------
        self : the fitted estimator
        """

        def method(rows: Rows) -> MultiViewFit:
            spec = [rows.shape[1]] if self.views is None else self.views
            views = find_views(spec, column_names(X), rows.shape[1])
            random_state = seed_of(self.random_state)
            return fit_multiview(
                rows, views, self.n_components, scale=self.scale, random_state=random_state
            )

        return self._fit(X, method)

    def partial_scores(self, X: Any) -> Floats:
        """Find where each view alone would put each row.

        Returns
        -------
        scores : (n_views, n_samples, n_components)
        """
        with naming(self._names):
            return self.fitted.partial_scores(self._rows(X))

    def to_model(self) -> Model:
        """Describe the fitted state, with the views as positions: a `range` cannot be stored.

        Returns
        -------
        model : what `eigenlens.save` stores
        """
        model = super().to_model()
        return replace(model, params=model.params | {"views": self.views_})

    @property
    def views_(self) -> Views:
        return self.fitted.views

    @property
    def view_weights_(self) -> Floats:
        return self.fitted.weights

    @property
    def view_contributions_(self) -> Floats:
        return self.fitted.contributions
