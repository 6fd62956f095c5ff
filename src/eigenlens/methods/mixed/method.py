"""Factor analysis of mixed data in `analyze`."""

from dataclasses import replace

from eigenlens.diagnostics.interpret.quality import variable_quality
from eigenlens.errors import naming
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.mixed.fit import fit_mixed
from eigenlens.methods.mixed.report import describe
from eigenlens.methods.mixed.result import MixedResult
from eigenlens.methods.report import standard_report
from eigenlens.table.categories import category_names, table_rows
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[MixedResult]:
    categories = [name for name in category_names(table) if name != params.target]
    used = {*table.columns, *categories}
    names = tuple(column.name for column in table.schema.columns if column.name in used)
    rows = table_rows(table, names, [j for j, name in enumerate(names) if name in categories])
    with naming([names[j] for j in rows.order]):
        fit = fit_mixed(rows, params.share_or_count, max_components=params.max_components)
    model = model_of("MixedPCA", fit, table, categorical=categories)
    model = replace(model, n_columns=len(names), columns=names)
    result = MixedResult(fit, params.labels(table, names))
    return replace(embed(result, model, table), shares=fit.axes.ratios, loadings=_loadings(result))


def _loadings(result: MixedResult) -> Loadings:
    """The correlations of the numbers, then of the levels. Of two levels, one mirrors the other."""
    fit, redundant = result.fit, []
    variables = [label for j, label in enumerate(result.labels) if j not in fit.categorical]
    for category, levels in result.levels.items():
        if len(levels) == 2:
            redundant.append(len(variables))
        variables += [f"{category} = {level or '(empty)'}" for level in levels]
    return Loadings(variable_quality(fit.axes).correlations, variables, redundant)


MIXED = Method(
    marked("Factor analysis of mixed data"), in_memory(_fit), standard_report(describe), scales=True
)
