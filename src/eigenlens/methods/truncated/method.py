"""Truncated SVD in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.report import standard_report
from eigenlens.methods.truncated.fit import TruncatedFit, fit_truncated
from eigenlens.methods.truncated.report import describe
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[TruncatedFit]:
    fit = fit_truncated(table.values, params.asked_components, max_components=params.max_components)
    return replace(
        embed(fit, model_of("TruncatedSVD", fit, table), table),
        shares=fit.axes.ratios,
        grounds=[Statement("bend after first")],
        spectrum=fit.spectrum,
        loadings=Loadings(fit.axes.components, params.labels(table)),
    )


SVD = Method(
    marked("Truncated singular value decomposition"),
    in_memory(_fit, sparse=True),
    standard_report(describe),
    scales=False,
)
