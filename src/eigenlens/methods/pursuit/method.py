"""Principal component pursuit in `analyze`."""

from dataclasses import replace

from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.pursuit.fit import pursue
from eigenlens.methods.pursuit.report import describe
from eigenlens.methods.pursuit.result import PursuitResult, find_corruption
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[PursuitResult]:
    split = pursue(
        table.values, params.n_components, scale=params.scale, max_components=params.max_components
    )
    model = model_of("PrincipalComponentPursuit", split.fit, table, scale=params.scale)
    return replace(
        embed(find_corruption(split), model, table),
        shares=split.fit.axes.ratios,
        loadings=Loadings(split.fit.axes.loadings, params.labels(table)),
    )


PURSUIT = Method(marked("Principal component pursuit"), in_memory(_fit), standard_report(describe))
