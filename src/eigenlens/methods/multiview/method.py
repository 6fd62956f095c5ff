"""Multiple factor analysis in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.interpret.quality import variable_quality
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.multiview.fit import MultiViewFit, fit_multiview
from eigenlens.methods.multiview.report import describe
from eigenlens.methods.multiview.views import table_views
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[MultiViewFit]:
    views = table_views(table, params.views, max_views=len(table.columns))
    fit = fit_multiview(
        table.values,
        views,
        params.asked_components,
        scale=params.scale,
        max_components=params.max_components,
    )
    model = model_of("MultiViewPCA", fit, table, views=views, scale=params.scale)
    return replace(
        embed(fit, model, table),
        shares=fit.axes.ratios,
        loadings=Loadings(variable_quality(fit.axes).correlations, params.labels(table)),
    )


MULTIVIEW = Method(
    marked("Multiple factor analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=("views",),
)
