"""Sparse PCA in `analyze`."""

from dataclasses import replace

from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.report import standard_report
from eigenlens.methods.sparse.fit import SparseFit, fit_sparse
from eigenlens.methods.sparse.report import describe
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[SparseFit]:
    fit = fit_sparse(
        table.values,
        params.asked_components,
        alpha=params.alpha,
        n_nonzero=params.n_nonzero,
        scale=params.scale,
        max_components=params.max_components,
    )
    model = model_of(
        "SparsePCA", fit, table, alpha=params.alpha, n_nonzero=params.n_nonzero, scale=params.scale
    )
    loadings = Loadings(fit.components, params.labels(table))
    return replace(embed(fit, model, table), shares=fit.ratios, loadings=loadings)


SPARSE = Method(
    marked("Sparse principal component analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=("alpha", "n_nonzero"),
)
