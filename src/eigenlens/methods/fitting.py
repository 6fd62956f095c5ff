"""Fit each method to a table as `analyze` does, and choose the story that tells of it."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.core.rank.rules import USUAL_SHARE, NComponents
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURHOOD_ROWS, neighbours_kept
from eigenlens.errors import InputError, naming
from eigenlens.io.options import pick_columns
from eigenlens.messages import tr
from eigenlens.methods import report_curved as methods_curved
from eigenlens.methods import report_latent as methods_latent
from eigenlens.methods import report_robust as methods_robust
from eigenlens.methods import report_views as methods_views
from eigenlens.methods.cca.fit import fit_canonical, held_out_correlations
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.kernel.fit import fit_kernel
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.mixed.fit import fit_mixed
from eigenlens.methods.multiview.fit import Views, find_views, fit_multiview
from eigenlens.methods.neighbour_map.fit import map_neighbours
from eigenlens.methods.preparation import blank, filled
from eigenlens.methods.probabilistic.fit import fit_latent
from eigenlens.methods.pursuit.fit import pursue
from eigenlens.methods.report import Shown, Story
from eigenlens.methods.robust.fit import fit_robust
from eigenlens.methods.truncated.fit import fit_truncated
from eigenlens.persist.model import Model
from eigenlens.table.categories import category_names, table_rows
from eigenlens.table.schema import Column
from eigenlens.table.table import Table
from eigenlens.table.target import as_target

_KERNEL_COMPONENTS, _SVD_COMPONENTS, _CANONICAL_PAIRS = 3, 20, 10


@dataclass(frozen=True)
class Wishes:
    """The settings of `analyze` that methods read."""

    n_components: NComponents
    scale: bool
    max_components: int | None
    target: tuple[str, np.ndarray] | None
    rotate: str | None = None
    views: Any = None
    kernel: str | None = None
    gamma: Any = None

    def count(self, usual: int) -> Any:
        """`n_components`, or else the method's usual count, within `max_components`."""
        n_components = self.n_components or usual
        return (
            min(n_components, self.max_components or n_components)
            if isinstance(n_components, int)
            else n_components
        )

    @property
    def usual(self) -> dict[str, Any]:
        """The arguments of a method that, like PCA, keeps a share of the variance."""
        return {
            "n_components": self.n_components or USUAL_SHARE,
            "max_components": self.max_components,
        }


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, its model if it can score new rows, and its story.

    `columns` names what it used, where that is more than the table's measurements, and `unused`
    the measurements that are in none of its views.
    """

    result: Any
    model: Model | None
    tell: Callable[[Shown], Story]
    columns: tuple[str, ...] = ()
    unused: frozenset[str] = frozenset()


def robust(table: Table, wishes: Wishes) -> Outcome:
    fit = fit_robust(table.values, scale=wishes.scale, **wishes.usual)
    model = _model("RobustPCA", fit, table, scale=wishes.scale)
    return Outcome(fit, model, partial(methods_robust.robust_story, fit))


def pursuit(table: Table, wishes: Wishes) -> Outcome:
    split = pursue(
        table.values, wishes.n_components, scale=wishes.scale, max_components=wishes.max_components
    )
    model = _model("PrincipalComponentPursuit", split.fit, table, scale=wishes.scale)
    return Outcome(split, model, partial(methods_robust.pursuit_story, split))


def kernel(table: Table, wishes: Wishes) -> Outcome:
    target = wishes.target if wishes.gamma == "cv" else None
    fit = fit_kernel(
        table.values,
        wishes.count(min(_KERNEL_COMPONENTS, table.n_rows - 1)),
        kernel=Kernel(wishes.kernel or "rbf"),
        gamma=wishes.gamma,
        scale=wishes.scale,
        max_components=wishes.max_components,
        target=target and as_target(target[1], target[0]),
    )
    rows = table.values[~blank(table.values)]
    rows = rows[sample_rows(len(rows), NEIGHBOURHOOD_ROWS)]
    standard = fit.standardise(rows)
    linear = fit_pca(standard, min(fit.k, *standard.shape)).scores(standard)
    kept, kept_linear = neighbours_kept(standard, fit.scores(rows), linear)
    settings = {"kernel": fit.kernel.name, "gamma": fit.kernel.gamma, "scale": wishes.scale}
    tell = partial(methods_curved.kernel_story, fit, kept=kept, kept_linear=kept_linear)
    return Outcome(fit, _model("KernelPCA", fit, table, **settings), tell)


def neighbour_map(method: Literal["tsne", "umap"], table: Table, wishes: Wishes) -> Outcome:
    found = map_neighbours(method, table.values, wishes.count(2), scale=wishes.scale)
    return Outcome(found, None, partial(methods_curved.map_story, method, found))


def probabilistic(table: Table, wishes: Wishes) -> Outcome:
    fit = fit_latent(table.values, scale=wishes.scale, **wishes.usual)
    model = _model("ProbabilisticPCA", fit, table, scale=wishes.scale)
    return Outcome(fit, model, partial(methods_latent.probabilistic_story, fit))


def svd(table: Table, wishes: Wishes) -> Outcome:
    n_components = wishes.count(min(_SVD_COMPONENTS, (min(table.values.shape) + 1) // 2))
    fit = fit_truncated(table.values, n_components, max_components=wishes.max_components)
    tell = partial(methods_latent.truncated_story, fit)
    return Outcome(fit, _model("TruncatedSVD", fit, table), tell)


def factor(table: Table, wishes: Wishes) -> Outcome:
    rotation, most = wishes.rotate or "varimax", wishes.max_components
    fit = fit_factors(table.values, wishes.n_components, rotation=rotation, max_components=most)
    model = _model("FactorAnalysis", fit, table, rotation=rotation)
    return Outcome(fit, model, partial(methods_latent.factor_story, fit, rotation=rotation))


def cca(table: Table, wishes: Wishes) -> Outcome:
    views = _views(table, wishes, most_given=2)
    if len(views) != 2:
        raise InputError(
            tr(
                "CCA relates two views, and there are {n_views}; name them with --view",
                n_views=len(views),
            )
        )
    first, second = (table.values[:, list(view)] for view in views.values())
    ours, theirs = (tuple(table.columns[j] for j in view) for view in views.values())
    most = wishes.max_components or (None if wishes.n_components else _CANONICAL_PAIRS)
    fit = fit_canonical(
        first, second, wishes.n_components, max_components=most, names=(ours, theirs)
    )
    both = ~(blank(first) | blank(second))
    complete = filled(first[both], fit.first.filler), filled(second[both], fit.second.filler)
    held_out = held_out_correlations(*complete, fit.k, np.array([fit.regularization]))[0]
    # New rows need only the first view, so the model counts the other measurements as labels.
    roles = tuple(
        column
        if column.name in ours or column.name not in table.columns
        else Column(column.name, "label", "second view")
        for column in table.schema.columns
    )
    model = replace(
        _model("CCA", fit, table, regularization=fit.regularization),
        n_columns=len(ours),
        columns=ours,
        schema=replace(table.schema, columns=roles),
    )
    tell = partial(methods_views.canonical_story, fit, views=views, held_out=held_out)
    return Outcome(fit, model, tell, unused=frozenset(table.columns) - {*ours, *theirs})


def multiview(table: Table, wishes: Wishes) -> Outcome:
    views = _views(table, wishes, most_given=len(table.columns))
    fit = fit_multiview(table.values, views, scale=wishes.scale, **wishes.usual)
    model = _model("MultiViewPCA", fit, table, views=views, scale=wishes.scale)
    return Outcome(fit, model, partial(methods_views.multiview_story, fit))


def mixed(table: Table, wishes: Wishes) -> Outcome:
    labels = [
        name for name in category_names(table) if not wishes.target or name != wishes.target[0]
    ]
    used = {*table.columns, *labels}
    names = tuple(column.name for column in table.schema.columns if column.name in used)
    rows = table_rows(table, names, [j for j, name in enumerate(names) if name in labels])
    with naming([names[j] for j in rows.order]):
        fit = fit_mixed(rows, **wishes.usual)
    model = _model("MixedPCA", fit, table, categorical=labels)
    model = replace(model, n_columns=len(names), columns=names)
    return Outcome(fit, model, partial(methods_views.mixed_story, fit), names)


def lda(table: Table, wishes: Wishes) -> Outcome:
    from eigenlens.methods.lda.estimator import fit_discriminants, held_out_recalls

    if wishes.target is None:
        raise InputError(tr("LDA needs a column of classes; name it with --target"))
    target = as_target(wishes.target[1], wishes.target[0])
    fit = fit_discriminants(table.values, target, wishes.n_components, wishes.max_components)
    recalls = held_out_recalls(table.values, target, fit)
    tell = partial(methods_views.discriminant_story, fit, target=target.name, recalls=recalls)
    return Outcome(fit, _model("LDA", fit, table), tell)


def _model(kind: str, fit: Any, table: Table, **settings: Any) -> Model:
    params = {"n_components": fit.k, **settings}
    return Model(kind, params, fit, len(table.columns), table.columns, table.schema)


def _views(table: Table, wishes: Wishes, most_given: int) -> Views:
    """The views that were given and the other columns as one more, or else groups by prefix."""
    spec, names = wishes.views, table.columns
    if not spec:
        return _views_by_prefix(names)
    spec = [spec] if isinstance(spec, str) else spec
    if not isinstance(spec, dict):
        spec = dict(_titled(view, i, table) for i, view in enumerate(spec, 1))
    views = find_views(spec, names, len(names))
    rest = tuple(sorted(set(range(len(names))).difference(*views.values())))
    return views | {tr("the other columns"): rest} if rest and len(views) < most_given else views


def _titled(view: Any, number: int, table: Table) -> tuple[str, Any]:
    """A view's title and members. One written as a short text is called by it."""
    if not isinstance(view, str):
        return f"view {number}", view
    named = pick_columns([view], table.schema.names(), "--view", table.schema.descriptions)
    members = [name for name in named if name in table.columns] or named
    return view if len(view) <= 24 else f"view {number}", members


def _views_by_prefix(names: tuple[str, ...]) -> Views:
    groups = defaultdict(list)
    for j, name in enumerate(names):
        groups[re.split(r"[\W_\d]", name.strip())[0]].append(j)
    if len(groups) < 2 or min(map(len, groups.values())) < 2:
        raise InputError(
            tr(
                "this method needs groups of columns, and their names show none; give each with "
                "--view A,B,C or a pattern such as --view '{names}*' (in Python, views=)",
                names=names[0][:3],
            )
        )
    return {prefix or "unnamed": tuple(members) for prefix, members in groups.items()}
