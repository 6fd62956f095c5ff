"""The report of factor analysis of mixed data."""

from collections.abc import Sequence
from functools import partial

from eigenlens.messages import tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.mixed.result import MixedResult
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.report.grid import percent
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components


def describe(embedding: Embedding[MixedResult], view: View) -> MethodReport:
    """Which columns, and which levels, each component follows."""
    result = embedding.result
    fit, n_categorical = result.fit, len(result.fit.levels)
    n_numeric = len(result.labels) - n_categorical
    source = tr("Every column is a category, so this is multiple correspondence analysis (MCA).")
    if n_numeric:
        source = tr(
            "The analysis draws on {numeric_columns} and {categorical_columns}.",
            numeric_columns=trn("{n:,} numeric column", "{n:,} numeric columns", n_numeric),
            categorical_columns=trn(
                "{n:,} categorical one", "{n:,} categorical ones", n_categorical
            ),
        )
    variance = Finding(
        tr(
            "{share} of the variance lies in {components}.",
            share=percent(1 - fit.axes.unexplained),
            components=components(fit.k),
        ),
        source,
        section=RESULT,
    )
    return MethodReport(
        about=tr(
            "Numbers are standardised and categories are coded so that every column has the same "
            "say. The levels are fixed: one that is new to the model counts as average."
        ),
        findings=[variance],
        facts=[Fact(f"{sum(map(len, fit.levels)):,}", tr("levels"))],
        charts=partial(_charts, result, embedding.names[:2]),
        json={"reconstruction_error": fit.axes.unexplained, "mixed": {"levels": result.levels}},
        loadings_caption=tr(
            "Correlations of numbers, and of having a level. Of two levels, one is shown."
        ),
    )


def _charts(result: MixedResult, names: Sequence[str]) -> list[Block]:
    from eigenlens.report.plots.residuals import share_bars

    caption = tr("The squared correlation of a number, or the correlation ratio of a category.")
    blocks: list[Block] = []
    for name, shares in zip(names, result.fit.associations, strict=False):
        bars = share_bars(
            result.labels, shares, tr("Share of {component} explained", component=name)
        )
        blocks.append(Chart(bars, tr("What {component} follows", component=name), caption))
    return blocks
