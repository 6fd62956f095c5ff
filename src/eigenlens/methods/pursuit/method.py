"""Principal component pursuit in `analyze`."""

from dataclasses import replace

import polars as pl

from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import marked
from eigenlens.methods.in_memory import embed, in_memory, model_of
from eigenlens.methods.interface import Embedding, Loadings, Method, MethodParams
from eigenlens.methods.pursuit.fit import pursue
from eigenlens.methods.pursuit.report import CORRUPTED_CELLS, describe
from eigenlens.methods.pursuit.result import PursuitResult, find_corruption
from eigenlens.methods.report import standard_report
from eigenlens.table.table import Table


def _fit(table: Table, params: MethodParams) -> Embedding[PursuitResult]:
    split = pursue(
        table.values, params.n_components, scale=params.scale, max_components=params.max_components
    )
    model = model_of("PrincipalComponentPursuit", split.fit, table, scale=params.scale)
    result = find_corruption(split)
    return replace(
        embed(result, model, table),
        shares=split.fit.axes.ratios,
        grounds=[Statement("rank found")],
        loadings=Loadings(split.fit.axes.loadings, params.labels(table)),
        tables={CORRUPTED_CELLS: _cells(result, table)},
    )


def _cells(result: PursuitResult, table: Table) -> pl.DataFrame:
    """A line for each corrupted cell, the worst first. Rows count from 1."""
    rows, columns = result.corrupted.T
    names = {} if table.row_names is None else {"name": pl.Series(table.row_names).gather(rows)}
    cells = {
        "column": pl.Series(table.columns).gather(columns),
        "recorded": table.values[rows, columns],
        "repaired": result.split.low_rank[rows, columns],
    }
    return pl.DataFrame({"row": table.row_numbers[rows], **names, **cells})


PURSUIT = Method(marked("Principal component pursuit"), in_memory(_fit), standard_report(describe))
