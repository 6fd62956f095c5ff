"""`TruncatedSVD`."""

from functools import partial
from typing import Any, Self

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import NComponents
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixins import AxesMixin, InverseMixin
from eigenlens.methods.truncated.fit import TruncatedFit, fit_truncated


class TruncatedSVD(AxesMixin, InverseMixin, Estimator[TruncatedFit]):
    """The leading singular vectors of TF-IDF weights or counts: not centred, never made dense.

    Parameters
    ----------
    n_components : a count, or a share of the sum of squares
    algorithm, n_iter : scikit-learn's, without effect: the one solver runs until it has converged
    random_state : seeds the iterative solver

    Attributes
    ----------
    components_ : (n_components, n_features)
    singular_values_ : (n_components,)
    explained_variance_, explained_variance_ratio_ : (n_components,) of the scores about their
        means, as in scikit-learn. The first is often small: it follows the average row.
    """

    def __init__(
        self,
        n_components: NComponents = 2,
        *,
        algorithm: str = "auto",
        n_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), dense or sparse.

        Returns
        -------
        self : the fitted estimator
        """
        random_state = seed_of(self.random_state)
        return self._fit(
            X, partial(fit_truncated, n_components=self.n_components, random_state=random_state)
        )

    @property
    def explained_variance_(self) -> Floats:
        return self.fitted.score_variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.score_variances / (self.fitted.total_variance or 1.0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
