"""Probabilistic PCA in `analyze`."""

from dataclasses import replace

from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.probabilistic.fit import fit_latent
from eigenlens.methods.probabilistic.report import describe
from eigenlens.methods.probabilistic.result import LatentResult, assess
from eigenlens.methods.probabilistic.steps import Uncertainty
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[LatentResult]:
    fit = fit_latent(
        table.values,
        params.asked_components,
        scale=params.scale,
        max_components=params.max_components,
    )
    model = model_of("ProbabilisticPCA", fit, table, scale=params.scale)
    return replace(
        embed(assess(fit, table.values), model, table),
        shares=fit.axes.ratios,
        loadings=Loadings(fit.factors, params.labels(table)),
        steps=(Uncertainty(),),
    )


PROBABILISTIC = Method(
    marked("Probabilistic principal component analysis"), in_memory(_fit), standard_report(describe)
)
