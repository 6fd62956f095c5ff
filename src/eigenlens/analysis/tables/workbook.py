"""results.xlsx: a list of contents, and then a sheet for each table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from eigenlens.analysis.tables import layout
from eigenlens.diagnostics.interpret.report import suitability_sentences
from eigenlens.io import workbook as excel
from eigenlens.messages import tr
from eigenlens.report.tabulation import Field, Tabulation, matrix_fields
from eigenlens.report.wording import result_heading
from eigenlens.table.schema import TRAVELLING
from eigenlens.tasks.rank.report import ranking_table, row_names, weight_tables
from eigenlens.tasks.rank.result import Ranking

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis
    from eigenlens.tasks.cluster.profile import Profile


def write_workbook(analysis: "Analysis", scores: Iterable[pl.DataFrame], path: Path) -> None:
    """Write the tables, and then the frames of scores.csv."""
    tables = [_within_limits(table) for table in _tables(analysis)]
    with excel.workbook(path) as book:
        for table in [_contents(analysis, tables), *tables]:
            book.add(table.title, [table.frame()], table.headers, table.formats)
        _add_scores(book, iter(scores), analysis)


def _tables(analysis: "Analysis") -> Iterator[Tabulation]:
    tables, embedding = analysis.tables, analysis.embedding
    if analysis.ranking:
        yield ranking_table(analysis.ranking, _identity(analysis.ranking), None)
        yield from weight_tables(analysis.ranking)
    if tables.columns:
        yield layout.descriptive_table(tables)
        yield from layout.correlation_tables(tables)
    if solution := tables.solution:
        yield from layout.solution_tables(tables, solution)
        yield layout.sorted_loadings(tables, solution)
        yield from layout.reliability_tables(tables, solution)
    else:
        if embedding.shares is not None:
            shares = Field(tr("Share"), embedding.shares, "percent")
            yield Tabulation(tr("Shares"), [Field(tr("Axis"), embedding.names), shares])
        if loadings := embedding.loadings:
            fields = matrix_fields(embedding.names, loadings.values)
            yield Tabulation(tr("Loadings"), [Field(tr("Variable"), loadings.variables), *fields])
    if analysis.clustering:
        yield _clusters(replace(analysis.clustering.profile, columns=tuple(analysis.labels)))


def _identity(ranking: Ranking) -> list[Field]:
    """The table's own identifiers, times and labels, or else the rows' numbers."""
    table = ranking.table
    own = set(table.schema.names(*TRAVELLING))
    fields = [Field(cells.name, cells) for cells in table.aside if cells.name in own]
    return fields if table.row_names else [Field(tr("Row"), row_names(ranking)), *fields]


def _clusters(profile: "Profile") -> Tabulation:
    fields = [
        Field(tr("Cluster"), np.arange(len(profile.sizes))),
        Field(tr("Rows"), profile.sizes),
        *matrix_fields(profile.columns, profile.means.T, "quantity"),
    ]
    return Tabulation(tr("Clusters"), fields, tr("Each cluster's size and means."))


def _within_limits(table: Tabulation) -> Tabulation:
    """Too many rows go on in the next sheet, but too many columns are cut."""
    if len(table.fields) <= excel.MAX_COLUMNS:
        return table
    caption = tr("Excel holds only the first columns; `analyze` in Python has the rest.")
    return replace(table, fields=table.fields[: excel.MAX_COLUMNS], caption=caption)


def _contents(analysis: "Analysis", tables: list[Tabulation]) -> Tabulation:
    origin, suitability = analysis.origin, analysis.tables.suitability
    scores = _overflow(analysis) or tr("A row for each row of the table, as in scores.csv.")
    remarks = list(origin.notes)
    if suitability and suitability.obstacle:
        remarks.append(suitability_sentences(suitability)[0])
    if len(analysis.tables.columns) > layout.MAX_CORRELATED:
        remarks.append(
            tr("There are no correlations for over {n:,} columns.", n=layout.MAX_CORRELATED)
        )
    remarks += [str(finding) for finding in analysis.findings if finding.tone in ("warn", "bad")]
    lines = [
        (origin.name, origin.line),
        *((table.title, table.caption) for table in tables),
        (tr("Scores"), scores),
        *((tr("Note"), remark) for remark in remarks),
    ]
    names, texts = zip(*lines, strict=True)
    return Tabulation(tr("Contents"), [Field(tr("Sheet"), names), Field(tr("Description"), texts)])


def _overflow(analysis: "Analysis") -> str:
    """Where the scores are that a sheet cannot hold; empty if it holds them all."""
    if analysis.origin.n_rows <= excel.MAX_ROWS:
        return ""
    return tr(
        "Excel holds the first {max_rows:,} rows only. All are in scores.csv, which is written "
        "when the output is a folder.",
        max_rows=excel.MAX_ROWS,
    )


def _add_scores(book: excel.Workbook, frames: Iterator[pl.DataFrame], analysis: "Analysis") -> None:
    first, footnote = next(frames), _overflow(analysis)
    if first.width > excel.MAX_COLUMNS:
        footnote = tr("Excel holds only the last columns. All are in scores.csv.")
    kept = first.columns[-excel.MAX_COLUMNS :]
    headings = {"composite": tr("Composite"), "rank": tr("Rank")} if analysis.ranking else {}
    headings |= {"cluster": tr("Cluster")} if analysis.clustering else {}
    own = set(analysis.rows.sample.aside.columns)
    headings |= {name: result_heading(name) for name in kept if name not in {*own, *headings}}
    book.add(
        tr("Scores"),
        (frame[:, kept] for frame in _head(chain([first], frames), excel.MAX_ROWS)),
        [headings.get(name, name) for name in kept],
        ["0.000" if first[name].dtype.is_float() and name not in own else "" for name in kept],
        footnote,
    )


def _head(frames: Iterable[pl.DataFrame], n_rows: int) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame.head(n_rows)
        n_rows -= frame.height
        if n_rows <= 0:
            return
