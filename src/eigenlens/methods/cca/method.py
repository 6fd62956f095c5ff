"""CCA in `analyze`."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.messages import marked, setting, tr
from eigenlens.methods.cca.fit import CanonicalFit, fit_canonical
from eigenlens.methods.cca.report import describe
from eigenlens.methods.cca.result import CanonicalResult, cross_validate
from eigenlens.methods.cca.steps import SecondVariates
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.multiview.views import table_views
from eigenlens.methods.report import standard_report
from eigenlens.persist.model import Model
from eigenlens.table.ordering import in_order
from eigenlens.table.schema import Column
from eigenlens.table.table import Table

_DEFAULT_PAIRS = 10


def _fit(table: Table, params: MethodParams) -> Embedding[CanonicalResult]:
    views = table_views(table, params.views, max_views=2)
    if len(views) != 2:
        raise InputError(
            tr(
                "CCA relates two views, and there are {n_views}; name them with {views}",
                n_views=len(views),
                views=setting("views"),
            )
        )
    ours, theirs = map(list, views.values())
    first, second = table.values[:, ours], table.values[:, theirs]
    names = tuple(table.columns[j] for j in ours), tuple(table.columns[j] for j in theirs)
    pairs = partial(fit_canonical, first, second, names=names)
    asked = params.n_components if isinstance(params.n_components, int) else 0
    wide = pairs(max_components=max(asked, params.max_components or _DEFAULT_PAIRS))
    rows, _, ordered = in_order(table, params.ordered)
    result = cross_validate(wide, views, rows[:, ours], rows[:, theirs], ordered=ordered)
    k = max(result.n_real, 1) if params.automatic else params.n_components
    fit = pairs(k, max_components=params.max_components, regularization=wide.regularization)
    embedding = embed(replace(result, fit=fit), _model(fit, table, names[0]), table)
    labels, used = params.labels(table), [*ours, *theirs]
    return replace(
        embedding,
        columns=tuple(table.columns[j] for j in sorted(set(used))),
        loadings=Loadings(
            np.hstack([fit.first.loadings, fit.second.loadings]), [labels[j] for j in used]
        ),
        steps=(SecondVariates(),),
        grounds=[Statement("real pairs" if result.n_real else "no real pair")],
    )


def _model(fit: CanonicalFit, table: Table, first_view: tuple[str, ...]) -> Model:
    """New rows need only the first view, so the model counts the other variables as labels."""
    others = set(table.columns) - set(first_view)
    roles = tuple(
        Column(column.name, "label", "second view") if column.name in others else column
        for column in table.schema.columns
    )
    return replace(
        model_of("CCA", fit, table, regularization=fit.regularization),
        n_columns=len(first_view),
        columns=first_view,
        schema=replace(table.schema, columns=roles),
    )


CCA = Method(
    marked("Canonical correlation analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=("views",),
    scales=True,
)
