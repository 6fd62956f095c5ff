"""The report of robust PCA: which rows are outliers, and the axes of the rest."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.outliers.report import beyond_chance, blame, outlier_kind
from eigenlens.diagnostics.outliers.unusual import RowLimits, UnusualRow, find_unusual
from eigenlens.messages import marked, tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import RESULT, MethodReport
from eigenlens.methods.robust.fit import ALPHA, RobustFit
from eigenlens.report.grid import Cell, Grid, counted
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences

_FAR = 3  # times a cut-off


def describe(embedding: Embedding[RobustFit], view: View) -> MethodReport:
    """Count the outliers, and list and draw the furthest."""
    fit = embedding.result
    points = np.column_stack([fit.score_distances, fit.orthogonal_distances])
    limits = fit.score_cutoff, fit.orthogonal_cutoff
    excess, count = np.nan_to_num(points / limits), int(fit.outliers.sum())
    tags = embedding.model.tags if embedding.model else None
    squared = RowLimits(limits[0] ** 2, limits[1] ** 2, "", "")
    furthest = find_unusual(view.table, fit.axes, tags, limits=squared).rows
    worst = [row.position for row in furthest]
    listed: list[list[Cell]] = [
        [row.name, *points[row.position].tolist(), outlier_kind(row), blame(row, 2)]
        for row in furthest
    ]
    headers = [
        tr("Row"),
        tr("Score distance"),
        tr("Orthogonal distance"),
        tr("Kind"),
        tr("Columns responsible"),
    ]
    caption = tr(
        "The cut-offs are {score:.3g} and {orthogonal:.3g}.", score=limits[0], orthogonal=limits[1]
    )

    def charts() -> list[Block]:
        from eigenlens.report.plots.cloud import Cloud
        from eigenlens.report.plots.residuals import outlier_map

        figure = outlier_map(Cloud(points, view.names, headers[1:3], worst), limits)
        reading = tr("Rows to the right are extreme; those at the top break the pattern.")
        return [Chart(figure, tr("Outliers"), reading)]

    return MethodReport(
        about=tr(
            "ROBPCA fitted the axes to the regular rows, leaving out those that lie well "
            "beyond the cut-offs. Every row is then scored, and judged by its distances within "
            "the axes and from them.",
        ),
        findings=[_outliers(fit, excess, furthest[0] if furthest else None)],
        facts=[Fact(f"{count:,}", tr("flagged of {rows}", rows=counted(len(points), "row")))],
        grids=[Grid(headers, listed, tr("The furthest rows"), caption)] if count else [],
        charts=charts,
        json={
            "reconstruction_error": fit.axes.unexplained,
            "robust": {
                "outliers": count,
                "score_cutoff": limits[0],
                "orthogonal_cutoff": limits[1],
            },
        },
        loadings_caption=tr("Loadings, among the regular rows."),
        share_label=marked("of the regular rows' variance"),
        share_caption=marked("Shares are of the regular rows' variance."),
    )


def _outliers(fit: RobustFit, excess: Floats, furthest: UnusualRow | None) -> Finding:
    count, n_rows = int(fit.outliers.sum()), len(excess)
    chance = (2 * ALPHA if fit.axes.unexplained > 1e-12 else ALPHA) * n_rows
    details = [tr("Chance alone would flag about {chance:,.0f}.", chance=chance)]
    if n_far := int(np.count_nonzero(excess.max(axis=1) > _FAR)):
        details.append(
            trn(
                "{n:,} lies beyond {times} times a cut-off, which chance does not explain.",
                "{n:,} lie beyond {times} times a cut-off, which chance does not explain.",
                n_far,
                times=_FAR,
            )
        )
    if furthest:
        details.append(
            tr("The furthest out is {row}: {cause}.", row=furthest.name, cause=blame(furthest, 1))
        )
    if count > 0.2 * n_rows + 3:
        details.append(tr("So many usually mean skewed columns or groups, and not errors."))
    striking = beyond_chance(count, n_rows, chance / n_rows) or n_far > 0
    headline = trn(
        "{n:,} of {n_rows:,} rows is an outlier.",
        "{n:,} of {n_rows:,} rows are outliers.",
        count,
        n_rows=n_rows,
    )
    return Finding(headline, sentences(*details), "warn" if striking else "plain", RESULT)
