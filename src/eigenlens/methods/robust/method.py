"""Robust PCA in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.report import standard_report
from eigenlens.methods.robust.fit import RobustFit, fit_robust
from eigenlens.methods.robust.report import describe
from eigenlens.methods.robust.steps import RobustDistances
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[RobustFit]:
    fit = fit_robust(
        table.values,
        params.asked_components,
        scale=params.scale,
        max_components=params.max_components,
    )
    axes = fit.axes
    return replace(
        embed(fit, model_of("RobustPCA", fit, table, scale=params.scale), table),
        shares=axes.ratios,
        spectrum=None if axes.spectrum is None else axes.spectrum / axes.total_variance,
        loadings=Loadings(axes.loadings, params.labels(table)),
        steps=(RobustDistances(),),
        grounds=[Statement("regular rows")],
    )


ROBUST = Method(
    marked("Robust principal component analysis"), in_memory(_fit), standard_report(describe)
)
