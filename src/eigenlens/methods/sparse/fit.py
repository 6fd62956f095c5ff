"""Sparse PCA: components that each use a few variables."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows, unit_rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import NComponents
from eigenlens.core.rotation import varimax
from eigenlens.core.solvers.finish import signs
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.methods.preparation import in_range, spanned
from eigenlens.methods.probabilistic.fit import LatentModel
from eigenlens.methods.sparse.solver import (
    MAX_STEPS,
    TOLERANCE,
    Sparsity,
    principal_start,
    sparse_weights,
)

_ROUGH = 1e-4  # the second start is followed to the end only if it is ahead by then
_MAX_USUAL_VARIABLES = 10  # more names than this cannot be read as one meaning


@brief
@dataclass(frozen=True, eq=False)
class SparseFit:
    """`components` are unit rows in the units of `principal`, the plain PCA of as many axes.

    Sparse scores are correlated, so `variances` holds what each adds to those before it (Zou,
    Hastie and Tibshirani, 2006). `regression` predicts the centred, scaled rows from the scores.
    """

    score_prefix: ClassVar[str] = "SPC"

    principal: Decomposition
    components: Floats
    variances: Floats
    regression: Floats
    objective: float
    n_iter: int

    @property
    def k(self) -> int:
        return len(self.components)

    @property
    def ratios(self) -> Floats:
        """Each component's adjusted share of the variance."""
        return self.variances / self.principal.total_variance

    @property
    def loadings(self) -> Floats:
        """Each component times the root of the variance that it adds."""
        return self.components * np.sqrt(self.variances)[:, None]

    @cached_property
    def span(self) -> Decomposition:
        """The principal axes of the space in which rebuilt rows lie."""
        axes = self.principal
        noise = axes.noise_variance * ~axes.constant
        return spanned(axes, self.regression, LatentModel(axes).factors, noise)

    def scores(self, rows: Rows) -> Floats:
        """Weighted sums of each component's own variables, with missing values imputed by PCA."""
        return self._projection(rows, self.principal.impute)

    def rebuild(self, scores: Floats) -> Floats:
        return np.asarray(scores @ (self.regression * self.principal.divisor) + self.principal.mean)

    @cached_property
    def _projection(self) -> Projection:
        axes = self.principal
        matrix = np.ascontiguousarray((self.components / axes.divisor).T)
        return Projection(axes.mean, np.sqrt(axes.column_variances) * axes.divisor, matrix)


def fit_sparse(
    rows: Rows,
    n_components: NComponents,
    *,
    alpha: float | None = None,
    n_nonzero: int | None = None,
    scale: bool = False,
    max_components: int | None = None,
    max_iter: int = MAX_STEPS,
    tolerance: float = TOLERANCE,
) -> SparseFit:
    """Fit from plain PCA's axes and from their varimax rotation, and keep the better result."""
    principal = fit_pca(rows, n_components, scale=scale, max_components=max_components)
    sparsity = _sparsity(alpha, n_nonzero, principal)
    max_iter = int(in_range("max_iter", max_iter, 1))
    root = scatter_root(fit_pca(rows, scale=scale))
    leading = root[: principal.k]
    turn = varimax(leading, normalize=False).matrix.T
    rotated = turn @ np.eye(len(leading), len(root)), turn @ leading
    with single_threaded_blas():  # thousands of small products
        search = partial(sparse_weights, root, sparsity=sparsity, max_iter=max_iter)
        weights, objectives = search(*principal_start(root, len(leading)), tolerance=tolerance)
        if search(*rotated, tolerance=max(tolerance, _ROUGH))[1][-1] < objectives[-1]:
            weights, objectives = search(*rotated, tolerance=tolerance)
    if not weights.any():
        raise InputError(
            tr(
                "{alpha} leaves no variable in any component; lower it",
                alpha=setting("alpha", alpha),
            )
        )
    components = unit_rows(weights) * signs(weights)[:, None]
    order, squares = _adjusted_squares(root @ components.T)
    components = components[order] + 0.0  # no negative zeros
    regression = np.linalg.lstsq(root @ components.T, root)[0]
    variances = squares / principal.dof
    return SparseFit(principal, components, variances, regression, objectives[-1], len(objectives))


def scatter_root(whole: Decomposition) -> Floats:
    """A matrix with the cross-products of the centred rows: all the components, at full length."""
    return np.asarray(whole.loadings[whole.variances > 0] * np.sqrt(whole.dof))


def _sparsity(alpha: float | None, n_nonzero: int | None, principal: Decomposition) -> Sparsity:
    if alpha is not None and n_nonzero is not None:
        raise InputError(
            tr(
                "give {alpha} or {n_nonzero}, and not both",
                alpha=setting("alpha"),
                n_nonzero=setting("n_nonzero"),
            )
        )
    if alpha is not None:
        return Sparsity(in_range(setting("alpha"), alpha, 0))
    n_columns = len(principal.mean)
    if n_nonzero is None:
        n_nonzero = min(-(-n_columns // max(principal.k, 2)), _MAX_USUAL_VARIABLES)
    return Sparsity(n_nonzero=int(in_range(setting("n_nonzero"), n_nonzero, 1, n_columns)))


def _adjusted_squares(scores: Floats) -> tuple[np.ndarray, Floats]:
    """The order in which each score adds the most to those before it, and those sums of squares."""
    from scipy.linalg import qr

    triangle, order = qr(scores, mode="r", pivoting=True)
    return order, triangle.diagonal() ** 2
