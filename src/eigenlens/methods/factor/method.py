"""Factor analysis in `analyze`."""

from dataclasses import replace

from eigenlens.messages import marked
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.factor.report import describe
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[FactorResult]:
    rotation = params.rotate or "varimax"
    fit = fit_factors(
        table.values, params.share_or_count, rotation=rotation, max_components=params.max_components
    )
    model = model_of("FactorAnalysis", fit, table, rotation=rotation)
    return replace(
        embed(FactorResult(fit, rotation), model, table),
        shares=fit.ratios,
        loadings=Loadings(fit.rotation.loadings, params.labels(table)),
    )


FACTOR = Method(
    marked("Factor analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=("rotate",),
    scales=True,
)
