"""`SparsePCA`."""

from functools import partial
from typing import Any, Self

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.rules import USUAL_SHARE, NComponents
from eigenlens.methods.base import Estimator
from eigenlens.methods.mixins import InverseMixin
from eigenlens.methods.sparse.fit import SparseFit, fit_sparse
from eigenlens.methods.sparse.solver import MAX_STEPS, TOLERANCE


class SparsePCA(InverseMixin, Estimator[SparseFit]):
    """Components that each use a few variables, so that they can be named.

    A score is the weighted sum of its component's variables. `inverse_transform` is the least
    squares estimate of the rows from their scores.

    Parameters
    ----------
    n_components : a count, or a share or rule as for plain PCA
    alpha : the penalty on the weights' sizes, with scikit-learn's objective
    n_nonzero : instead of a penalty, the number of variables in each component. With neither,
        the components share out the variables, and take 10 each at most.
    scale : standardise the columns first
    max_iter, tol : the search ends after so many steps, or at a smaller relative gain than this
    random_state : without effect, since the search draws no random numbers

    Attributes
    ----------
    components_ : (n_components, n_features) unit rows that are mostly zero
    explained_variance_, explained_variance_ratio_ : (n_components,) what each score adds to those
        before it, which never counts the variance that correlated scores share twice
    mean_, scale_ : (n_features,) as for `PCA`
    objective_, n_iter_ : the value that the search reached, and its number of steps

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SparsePCA(2, n_nonzero=3, scale=True).fit(load_iris().data).components_[0] != 0
    array([ True, False,  True,  True])
    """

    def __init__(
        self,
        n_components: NComponents = USUAL_SHARE,
        *,
        alpha: float | None = None,
        n_nonzero: int | None = None,
        scale: bool = False,
        max_iter: int = MAX_STEPS,
        tol: float = TOLERANCE,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.n_nonzero = n_nonzero
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        method = partial(
            fit_sparse,
            n_components=self.n_components,
            alpha=self.alpha,
            n_nonzero=self.n_nonzero,
            scale=self.scale,
            max_iter=self.max_iter,
            tolerance=self.tol,
        )
        return self._fit(X, method)

    @property
    def components_(self) -> Floats:
        return self.fitted.components

    @property
    def explained_variance_(self) -> Floats:
        return self.fitted.variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.fitted.ratios

    @property
    def mean_(self) -> Floats:
        return self.fitted.principal.mean

    @property
    def scale_(self) -> Floats | None:
        return self.fitted.principal.scale

    @property
    def objective_(self) -> float:
        return self.fitted.objective

    @property
    def n_iter_(self) -> int:
        return self.fitted.n_iter
