"""LDA in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.messages import marked, setting, tr
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.lda.fit import fit_discriminants, held_out_recalls
from eigenlens.methods.lda.report import describe
from eigenlens.methods.lda.result import DiscriminantResult
from eigenlens.methods.report import standard_report
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[DiscriminantResult]:
    target = params.target_of(table)
    if target is None:
        raise InputError(
            tr("LDA needs a column of classes; name it with {target}", target=setting("target"))
        )
    fit = fit_discriminants(table.values, target, params.n_components, params.max_components)
    rows, in_time, ordered = in_order(table, params.ordered, params.held_out(target, table))
    held_out = replace(in_time or target, ordered=ordered or params.ordered)
    result = DiscriminantResult(fit, target.name, held_out_recalls(rows, held_out, fit))
    return replace(
        embed(result, model_of("LDA", fit, table), table),
        shares=fit.ratios,
        grounds=[Statement("classes")],
        loadings=Loadings(fit.variates.loadings, params.labels(table)),
    )


LDA = Method(
    marked("Linear discriminant analysis"), in_memory(_fit), standard_report(describe), scales=True
)
