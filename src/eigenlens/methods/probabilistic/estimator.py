"""`ProbabilisticPCA`."""

from functools import partial
from typing import Any, Self

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import naming
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixins import AxesMixin, GaussianMixin, InverseMixin
from eigenlens.methods.preparation import in_range
from eigenlens.methods.probabilistic.fit import LatentModel, fit_latent


class ProbabilisticPCA(AxesMixin, GaussianMixin, InverseMixin, Estimator[LatentModel]):
    """PCA as a Gaussian model, which says how sure it is of each score and imputed value.

    `transform` gives the posterior means of latent variables whose prior variance is 1. The
    attributes are those of `PCA`.

    Parameters
    ----------
    n_components : a count under the number of columns, a share, a rule's name, or None for the most
    scale : divide each column by its standard deviation
    random_state : seeds the iterative solver, and `sample`
    """

    def __init__(
        self, n_components: NComponents = 0.9, *, scale: bool = False, random_state: Any = 0
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the observed cells of X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        random_state = seed_of(self.random_state)
        return self._fit(
            X,
            partial(
                fit_latent,
                n_components=self.n_components,
                scale=self.scale,
                random_state=random_state,
            ),
        )

    def posterior(self, X: Any) -> tuple[Floats, Floats]:
        """Find the distribution of each row's latent variables.

        Returns
        -------
        means : (n_samples, n_components)
        covariances : (n_samples, n_components, n_components)
        """
        with naming(self._names):
            rows = self._rows(X)
            return self.fitted.scores(rows), self.fitted.covariances(rows)

    def impute(self, X: Any, *, return_std: bool = False) -> Any:
        """Replace each missing value by its expected value.

        Returns
        -------
        rows : (n_samples, n_features)
        std : (n_samples, n_features) each cell's standard deviation, only with `return_std`
        """
        with naming(self._names):
            rows = self._rows(X)
            filled = self.fitted.impute(rows)
            return (filled, self.fitted.uncertainty(rows)) if return_std else filled

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Floats:
        """Draw rows from the model.

        Returns
        -------
        rows : (n_samples, n_features)
        """
        random_state = seed_of(self.random_state if random_state is None else random_state)
        return self.fitted.sample(int(in_range("n_samples", n_samples, 0)), random_state)
