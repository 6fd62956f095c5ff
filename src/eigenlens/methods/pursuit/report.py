"""The report of principal component pursuit."""

import numpy as np

from eigenlens.messages import marked, tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.pursuit.result import PursuitResult
from eigenlens.methods.report import MAX_LISTED, RESULT, MethodReport, variable_labels
from eigenlens.report.grid import Cell, Grid, percent
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import quotes_values, sentences

CORRUPTED_CELLS = "corrupted_cells.csv"
_MAX_BARS = 12


def describe(embedding: Embedding[PursuitResult], view: View) -> MethodReport:
    """Which cells are corrupted, and the axes of the repaired table."""
    split, cells = embedding.result.split, embedding.result.corrupted
    labels, values, rank = variable_labels(embedding), view.table.values, split.fit.rank
    listed: list[list[Cell]] = [
        [view.name(i), labels[j], float(values[i, j]), float(split.low_rank[i, j])]
        for i, j in cells[:MAX_LISTED]
    ]
    headers = [tr("Row"), tr("Column"), tr("Recorded"), tr("Repaired")]
    if not quotes_values():
        headers, listed = headers[:2], [row[:2] for row in listed]

    def charts() -> list[Block]:
        from eigenlens.report.plots.residuals import share_bars

        shares = np.bincount(cells[:, 1], minlength=len(labels)) / view.table.n_rows
        n_bars = min(_MAX_BARS, int(np.count_nonzero(shares)))
        bars = share_bars(labels, shares, tr("Corrupted cells"), most=n_bars)
        return [Chart(bars, tr("Where the corruption is"))]

    return MethodReport(
        about=tr(
            "The table is split into a low-rank part and a few corrupted cells. Scores are fitted "
            "by least absolute deviations, so such cells do not move them."
        ),
        findings=[_corruption(embedding, view), *_high_rank(rank, min(values.shape))],
        facts=[
            Fact(f"{len(cells):,}", tr("corrupted cells")),
            Fact(f"{rank:,}", tr("rank of the rest")),
        ],
        grids=[Grid(headers, listed, tr("The worst cells"))] if listed else [],
        charts=charts if listed else tuple,
        json={"pursuit": {"rank": rank, "corrupted_cells": len(cells)}},
        loadings_caption=tr("Loadings of the low-rank part."),
        share_label=marked("of the low-rank part"),
        share_caption=marked("Shares are of the low-rank part."),
    )


def _corruption(embedding: Embedding[PursuitResult], view: View) -> Finding:
    split, cells = embedding.result.split, embedding.result.corrupted
    rank = tr("The rest of the table has rank {rank}.", rank=split.fit.rank)
    if not len(cells):
        return Finding(tr("No cell stands out as corrupted."), rank, "good", RESULT)
    headline = trn(
        "Corruption shows in {n:,} cell, {share} of the table.",
        "Corruption shows in {n:,} cells, {share} of the table.",
        len(cells),
        share=percent(len(cells) / split.sparse.size),
    )
    row, column = cells[0]
    worst = tr(
        "The worst is {column} in {row}.",
        column=variable_labels(embedding)[column],
        row=view.name(row),
    )
    return Finding(
        headline,
        sentences(rank, worst, tr("{file} lists them all.", file=CORRUPTED_CELLS)),
        "warn",
        RESULT,
    )


def _high_rank(rank: int, full_rank: int) -> list[Finding]:
    if rank <= full_rank / 3:
        return []
    detail = tr(
        "Pursuit may then take real variation for corruption too; for noisy data or few columns, "
        "prefer robust PCA."
    )
    return [Finding(tr("Rank {rank} is not low for this table.", rank=rank), detail, "warn")]
