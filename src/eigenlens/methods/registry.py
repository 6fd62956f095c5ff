"""The methods of `analyze --method`, by name: from a table to scores, a model and a report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks import dense, is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError, naming
from eigenlens.messages import tr
from eigenlens.methods import fitting
from eigenlens.methods.fitting import Outcome, Wishes
from eigenlens.methods.report import Shown, method_part
from eigenlens.methods.scoring import output_names, score_table
from eigenlens.persist.model import Tag
from eigenlens.report.part import Embedding
from eigenlens.report.wording import column_labels
from eigenlens.table.table import Table


@dataclass(frozen=True)
class Method:
    """How to fit, the options that this method alone takes, and whether it works on sparse rows.

    `scales` is None where the user decides, and else whether the method standardises.
    """

    fit: Callable[[Table, Wishes], Outcome]
    options: tuple[str, ...] = ()
    sparse: bool = False
    scales: bool | None = None


METHODS = {
    "robust": Method(fitting.robust),
    "pursuit": Method(fitting.pursuit),
    "kernel": Method(fitting.kernel, ("kernel", "gamma")),
    "probabilistic": Method(fitting.probabilistic),
    "svd": Method(fitting.svd, sparse=True, scales=False),
    "factor": Method(fitting.factor, ("rotate",), scales=True),
    "cca": Method(fitting.cca, ("views",), scales=True),
    "multiview": Method(fitting.multiview, ("views",)),
    "mixed": Method(fitting.mixed, scales=True),
    "lda": Method(fitting.lda, scales=True),
    "tsne": Method(partial(fitting.neighbour_map, "tsne"), sparse=True),
    "umap": Method(partial(fitting.neighbour_map, "umap"), sparse=True),
}


def checked_method(name: str, options: Mapping[str, Any]) -> Method:
    """The method of this name. An option that it would ignore is refused."""
    if name not in METHODS:
        raise InputError(
            tr(
                "the method must be one of pca, {methods}; got {name!r}",
                methods=", ".join(METHODS),
                name=name,
            )
        )
    for option, value in options.items():
        if value is not None and option not in METHODS[name].options:
            raise InputError(
                tr(
                    "the {option} option does not apply to the method {name!r}",
                    option=option,
                    name=name,
                )
            )
    return METHODS[name]


def embed(
    name: str,
    table: Table,
    *,
    n_components: NComponents = None,
    scale: bool = True,
    max_components: int | None = None,
    target: tuple[str, np.ndarray] | None = None,
    colour: tuple[str, np.ndarray] | None = None,
    tags: Mapping[str, Tag] | None = None,
    **options: Any,
) -> Embedding:
    """Fit a method. Without `n_components` it takes its own usual number of axes."""
    method = checked_method(name, options)
    if is_sparse(table.values) and not method.sparse:
        cells = table.n_rows * len(table.columns)
        require_memory(
            32 * cells,
            tr("the method {name!r}, on a dense copy,", name=name),
            tr("use the method 'svd'"),
        )
        table = replace(table, values=dense(table.values))
    with naming(table.columns):
        outcome = method.fit(table, Wishes(n_components, scale, max_components, target, **options))
    model = outcome.model and replace(outcome.model, tags=dict(tags or {}))
    if model is None:
        scores = outcome.result.points
        names = [f"{name.upper()}{i + 1}" for i in range(scores.shape[1])]
    else:
        scores, names = score_table(model, table), output_names(model)
    labels = column_labels(outcome.columns or table.columns, tags)
    shown = Shown(table, labels, scores, names, colour)
    story = outcome.tell(shown)
    loadings = story.loadings
    return Embedding(
        story.title,
        names,
        scores,
        method_part(name, outcome.result, story, shown),
        partial(score_table, model) if model else None,
        model,
        loadings.values if loadings else None,
        loadings.variables if loadings else (),
        tuple(name for name in outcome.columns or table.columns if name not in outcome.unused),
    )
