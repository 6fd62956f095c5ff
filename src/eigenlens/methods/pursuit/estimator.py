"""`PrincipalComponentPursuit`."""

from typing import Any, Self

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.rank.rules import NComponents
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.mixins import InverseMixin
from eigenlens.methods.pursuit.fit import PursuitFit, pursue


class PrincipalComponentPursuit(InverseMixin, Estimator[PursuitFit]):
    """Split a table into a low-rank part and a few corrupted cells.

    `transform` scores rows by least absolute deviations, so corrupted cells of new rows do no harm
    either, and `inverse_transform` of those scores repairs them.

    Parameters
    ----------
    n_components : how many axes of the low-rank part give scores: a count, a share, or None for all
    sparsity : the price of a correction, as a multiple of 1 / √(longer side); more means fewer
    scale : first centre each column on its median and divide it by its robust spread
    random_state : seeds the partial SVDs

    Attributes
    ----------
    low_rank_, sparse_ : (n_samples, n_features) which add up to X. Being the data itself, they are
        not saved in a model file.
    rank_ : the rank of the low-rank part
    components_ : (n_components, n_features) its right singular vectors
    n_iter_ : the steps taken
    """

    def __init__(
        self,
        n_components: NComponents = None,
        *,
        sparsity: float = 1.0,
        scale: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features). Missing values are filled in `low_rank_`.

        Returns
        -------
        self : the fitted estimator
        """
        return self._fit(X, self._split)

    @property
    def rank_(self) -> int:
        return self.fitted.rank

    @property
    def components_(self) -> Floats:
        return self.fitted.axes.components

    def _split(self, rows: Rows) -> PursuitFit:
        random_state = seed_of(self.random_state)
        split = pursue(
            rows,
            self.n_components,
            sparsity=self.sparsity,
            scale=self.scale,
            random_state=random_state,
        )
        self.low_rank_ = split.low_rank
        self.sparse_ = split.sparse
        self.n_iter_ = split.steps
        return split.fit
