"""The principal axes by which a model of any method is checked."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import observed_columns
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.persist.model import Model
from eigenlens.table.categories import table_rows
from eigenlens.table.table import Table

_ALL = range(1, 8)
_OWN_AXES: dict[str, Collection[int]] = {
    "PCA": _ALL,
    "ProbabilisticPCA": _ALL,
    "TruncatedSVD": (5, 6),
    "RobustPCA": (1, 2, 3, 5, 6),
    "PrincipalComponentPursuit": (2, 5, 6),
    "MultiViewPCA": _ALL,
    "MixedPCA": (1, 2, 3, 4, 5, 6),
}
"""The items that apply to each kind of model whose scores are a PCA's."""
_ROBUST = ("RobustPCA", "PrincipalComponentPursuit")
_WEIGHTED = ("MultiViewPCA", "MixedPCA")


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """A PCA, and how to `code` a table for it. Unless it is the model's `own`, it is the table's.

    `items` are the numbers of the checks that say something about the model.
    """

    model: Decomposition
    items: Collection[int]
    scaled: bool
    own: bool = True
    robust: bool = False
    code: Callable[[Table], Table] = lambda table: table


def own_axes(saved: Model) -> Decomposition | None:
    """The PCA that gives a model's scores, if one does."""
    parts = [saved.fitted, *getattr(saved.fitted, "__dict__", {}).values()]
    found = (part for part in parts if isinstance(part, Decomposition))
    return next(found, None) if saved.kind in _OWN_AXES else None


def require_scores(saved: Model) -> None:
    """Refuse a model that the checklist has nothing to say about."""
    if not hasattr(saved.fitted, "scores"):
        raise InputError(
            tr(
                "the checklist is for a model that gives scores, and this is a {kind} model; check "
                "the table alone, or a model from `eigenlens fit` or `analyze`",
                kind=saved.kind,
            )
        )


def principal_axes(saved: Model, table: Table) -> PrincipalAxes:
    """A model's own axes, or else those of as many components of the table."""
    axes, scaled = own_axes(saved), bool(saved.params.get("scale", True))
    if axes is None:
        seen = table.values[:, observed_columns(table.values)]
        axes = fit_pca(seen, scale=scaled, max_components=saved.fitted.k)
        # Factors span nearly the same space as components, so what troubles one troubles both.
        linear = saved.kind == "FactorAnalysis" and seen.shape == table.values.shape
        return PrincipalAxes(axes, (2, 4, 6, 7) if linear else (2, 6), scaled, own=False)
    items = _OWN_AXES[saved.kind]
    if saved.kind not in _WEIGHTED:
        return PrincipalAxes(axes, items, axes.scale is not None, robust=saved.kind in _ROBUST)
    weighted = replace(axes, mean=np.zeros(len(axes.mean)), scale=None)
    return PrincipalAxes(weighted, items, scaled, code=partial(_weighted, saved, axes))


def _weighted(saved: Model, axes: Decomposition, table: Table) -> Table:
    """The table with the method's weights applied, and with an indicator for each level."""
    if saved.kind != "MixedPCA":
        return replace(table, values=axes.standardise(table.values))
    fit, names = saved.fitted, saved.columns or table.columns
    values = fit.standardise(table_rows(table, names, fit.categorical))
    return replace(table, values=values, columns=tuple(fit.coded_names(names)))
