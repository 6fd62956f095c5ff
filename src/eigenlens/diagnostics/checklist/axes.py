"""The principal axes by which a model of any method is checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import observed_columns
from eigenlens.diagnostics.interpret.describe import Component, describe_components
from eigenlens.diagnostics.interpret.quality import score_correlations
from eigenlens.diagnostics.interpret.suitability import dense_sample
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.scoring import coded_table
from eigenlens.persist.model import Model
from eigenlens.table.table import Table


@dataclass(frozen=True)
class Traits:
    """How a kind of model stands to a PCA.

    Attributes
    ----------
    axes : from its fit, a PCA with the centre and the deviations of the fitted rows, if it has one
    loadings : its own, in the units of those axes, where it is not their scores that it gives
    rebuilds : whether those axes leave of a row what the model leaves
    follows_target : whether a target decides its k
    refitted : the items that fit the method again, as a PCA of its coded rows cannot stand for it
    """

    axes: Callable[[Any], Decomposition] | None = attrgetter("axes")
    loadings: Callable[[Any], Floats | None] | None = None
    rebuilds: bool = True
    follows_target: bool = False
    refitted: tuple[int, ...] = (3, 4, 7)
    robust: bool = False
    centres: bool = True


def _kernel_rows(fit: Any) -> Decomposition:
    rows = fit.expansion.anchors * fit.divisor + fit.shift
    return fit_pca(rows, 1, scale=bool((fit.divisor != 1).any()))


def _variates(name: str) -> Traits:
    return Traits(attrgetter(f"{name}.imputer"), attrgetter(f"{name}.loadings"), rebuilds=False)


PLAIN = Traits(follows_target=True, refitted=())
UNKNOWN = Traits(None, lambda _: None, rebuilds=False)
TRAITS = {
    "ProbabilisticPCA": PLAIN,
    "MultiViewPCA": PLAIN,
    "MixedPCA": replace(PLAIN, refitted=(7,)),
    "RobustPCA": Traits(follows_target=True, robust=True),
    "PrincipalComponentPursuit": Traits(robust=True),
    "TruncatedSVD": Traits(follows_target=True, centres=False),
    "SparsePCA": Traits(attrgetter("span"), attrgetter("loadings")),
    "FactorAnalysis": Traits(attrgetter("span"), attrgetter("rotation.loadings")),
    "KernelPCA": Traits(_kernel_rows, lambda _: None, rebuilds=False, follows_target=True),
    "LDA": _variates("variates"),
    "CCA": _variates("first"),
}
_CORRELATED_ROWS = 1000
_WEIGHTED = ("MultiViewPCA", "MixedPCA")


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """A model's PCA as its `traits` give it, and how to `code` a table for that."""

    model: Decomposition
    traits: Traits
    scaled: bool
    code: Callable[[Table], Table] = lambda table: table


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


def traits_of(saved: Model | None) -> Traits:
    """Those of a model's kind, or of a map, which has no model."""
    if saved is None or (saved.kind == "KernelPCA" and saved.fitted.kernel.name == "precomputed"):
        return UNKNOWN
    if isinstance(saved.fitted, Decomposition):
        return replace(PLAIN, axes=lambda fit: fit)
    traits = TRAITS.get(saved.kind, UNKNOWN)
    uncentred = saved.kind == "PrincipalComponentPursuit" and saved.fitted.axes.scale is None
    return replace(traits, centres=False) if uncentred else traits


def table_axes(table: Table, *, scale: bool) -> Decomposition:
    """The centre and the deviations of a table's columns, in a PCA of one component."""
    return fit_pca(table.values[:, observed_columns(table.values)], 1, scale=scale)


def principal_axes(saved: Model, table: Table) -> PrincipalAxes:
    """A model's own axes, or else the table's."""
    traits, scaled = traits_of(saved), bool(saved.params.get("scale", True))
    axes = traits.axes(saved.fitted) if traits.axes else table_axes(table, scale=scaled)
    if saved.kind in _WEIGHTED:
        weighted = replace(axes, mean=np.zeros(len(axes.mean)), scale=None)
        return PrincipalAxes(weighted, traits, scaled, partial(_weighted, saved, axes))
    found = PrincipalAxes(axes, traits, axes.scale is not None)
    return replace(found, code=partial(_views, saved)) if saved.kind == "CCA" else found


def components_of(
    saved: Model, axes: PrincipalAxes, coded: Table, labels: Sequence[str]
) -> tuple[Component, ...]:
    """A model's components in words: by its loadings, or else by the columns that follow them."""
    model, own = axes.model, axes.traits.loadings
    loadings = own(saved.fitted) if own else None
    if own and loadings is None:
        rows = dense(coded.values[dense_sample(coded.n_rows, len(coded.columns), _CORRELATED_ROWS)])
        correlations = score_correlations(rows, saved.fitted.scores(rows))
        loadings = correlations * np.sqrt(model.column_variances)
    prefix = getattr(saved.fitted, "score_prefix", "PC")
    return describe_components(
        model, labels[: len(model.mean)], saved.component_names, loadings=loadings, prefix=prefix
    )


def _weighted(saved: Model, axes: Decomposition, table: Table) -> Table:
    """The table with the method's weights applied, and with an indicator for each level."""
    if saved.kind == "MixedPCA":
        return coded_table(saved, table)
    return replace(table, values=axes.standardise(table.values))


def _views(saved: Model, table: Table) -> Table:
    """The first view and then, if the table has it, the second."""
    names, second = saved.columns or table.columns, saved.fitted.second_names or ()
    if set(second) <= {*table.columns, *table.aside.columns}:
        names = (*names, *second)
    return replace(table, values=np.column_stack(list(map(table.numbers, names))), columns=names)
