"""Factor analysis of mixed data in `analyze`."""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.mixed_rows import MixedRows
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.relation_search import find_relations
from eigenlens.core.rank.relations import Relation
from eigenlens.diagnostics.interpret.quality import variable_quality
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError, naming
from eigenlens.messages import marked, tr
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.mixed.fit import MixedFit, fit_mixed
from eigenlens.methods.mixed.rank import RULES, mixed_count
from eigenlens.methods.mixed.report import describe
from eigenlens.methods.mixed.result import MixedResult
from eigenlens.methods.report import standard_report
from eigenlens.table.categories import category_names, table_rows
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[MixedResult]:
    categories = [name for name in category_names(table) if name != params.target]
    if not (categories or table.columns):
        raise InputError(tr("the table has no column of numbers or of categories that vary"))
    used = {*table.columns, *categories}
    names = tuple(column.name for column in table.schema.columns if column.name in used)
    rows = table_rows(table, names, [j for j, name in enumerate(names) if name in categories])
    with naming([names[j] for j in rows.order]):
        fit = fit_mixed(rows, params.asked_components, max_components=params.max_components)
    model = model_of("MixedPCA", fit, table, categorical=categories)
    model = replace(model, n_columns=len(names), columns=names)
    result = MixedResult(fit, params.labels(table, names))
    counts = _rule_counts(fit, rows) if params.automatic else {}
    return replace(
        embed(result, model, table),
        shares=fit.axes.ratios,
        spectrum=None if fit.axes.spectrum is None else fit.axes.spectrum / fit.axes.total_variance,
        loadings=_loadings(result),
        grounds=[Statement("only noise" if counts.get("parallel") == 0 else "shuffled")],
        rule_counts=counts,
        relations=_relations(rows.numbers) if params.automatic else (),
    )


def _relations(numbers: Floats) -> tuple[Relation, ...]:
    if np.count_nonzero(np.fmax.reduce(numbers) > np.fmin.reduce(numbers)) < 2:
        return ()
    incomplete = numbers if np.isnan(numbers).any() else None
    return find_relations(fit_pca(numbers, scale=True), incomplete)


def _rule_counts(fit: MixedFit, rows: MixedRows) -> dict[str, int]:
    coded = fit.standardise(rows)
    whole = fit_pca(coded)
    return {rule: mixed_count(rule, whole, coded, fit.spans) for rule in RULES if rule != "auto"}


def _loadings(result: MixedResult) -> Loadings:
    """The correlations of the numbers, then of the levels. Of two levels, one mirrors the other."""
    fit = result.fit
    redundant = [span.start for span in fit.spans if span.stop - span.start == 2]
    return Loadings(
        variable_quality(fit.axes).correlations, fit.coded_names(result.labels), redundant
    )


MIXED = Method(
    marked("Factor analysis of mixed data"),
    in_memory(_fit),
    standard_report(describe),
    scales=True,
    needs_numbers=False,
)
