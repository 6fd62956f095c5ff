"""Factor analysis in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.interpret.suitability import assess_suitability
from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.factor.report import describe
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[FactorResult]:
    options, labels = params.factor_options, params.labels(table)
    fit = fit_factors(
        table.values,
        params.asked_components,
        directions=params.directions(table.columns) if params.rank else None,
        max_components=params.max_components,
        **options,
    )
    model = model_of("FactorAnalysis", fit, table, **options)
    suitability = assess_suitability(fit.axes, table.values, labels)
    result = FactorResult(fit, options["rotation"], options["extraction"], suitability)
    embedding = replace(
        embed(result, model, table),
        shares=fit.ratios,
        loadings=Loadings(fit.rotation.loadings, labels),
    )
    if fit.polychoric is None or fit.eigenvalues is None:
        return embedding
    spectrum = fit.eigenvalues / fit.eigenvalues.sum()
    return replace(embedding, spectrum=spectrum, grounds=[Statement("polychoric")])


FACTOR = Method(
    marked("Factor analysis"),
    in_memory(_fit),
    standard_report(describe),
    options=(
        "rotate",
        "extraction",
        "correlation",
        "rank",
        "cutoff",
    ),
    scales=True,
)
