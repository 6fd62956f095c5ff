"""The report of robust PCA: which rows are outliers, and the axes of the rest."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.messages import marked, tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.report import MAX_LISTED, RESULT, MethodReport
from eigenlens.methods.robust.fit import ALPHA, RobustFit
from eigenlens.report.grid import Cell, Grid, counted
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences

_KINDS = {
    (True, False): marked("extreme, but fits the pattern"),
    (False, True): marked("breaks the pattern"),
    (True, True): marked("extreme, and breaks the pattern"),
}


def describe(embedding: Embedding[RobustFit], view: View) -> MethodReport:
    """Count the outliers, and list and draw the furthest."""
    fit = embedding.result
    points = np.column_stack([fit.score_distances, fit.orthogonal_distances])
    limits = fit.score_cutoff, fit.orthogonal_cutoff
    excess, count = np.nan_to_num(points / limits), int(fit.outliers.sum())
    worst = np.argsort(-excess.max(axis=1), kind="stable")[: min(count, MAX_LISTED)].tolist()
    listed: list[list[Cell]] = [
        [view.name(i), *points[i].tolist(), tr(_KINDS[tuple(excess[i] > 1)])] for i in worst
    ]
    headers = [tr("Row"), tr("Score distance"), tr("Orthogonal distance"), tr("Kind")]
    caption = tr(
        "The cut-offs are {score:.3g} and {orthogonal:.3g}.", score=limits[0], orthogonal=limits[1]
    )

    def charts() -> list[Block]:
        from eigenlens.methods.plots import Plots
        from eigenlens.report.plots.cloud import Cloud
        from eigenlens.report.plots.residuals import outlier_map

        figure = outlier_map(Cloud(points, view.names, headers[1:3], worst), limits)
        reading = tr("Rows to the right are extreme; those at the top break the pattern.")
        return [
            Chart(figure, tr("Outliers"), reading),
            Chart(Plots(view, embedding).scree(), tr("Variance of the regular rows")),
        ]

    return MethodReport(
        about=tr(
            "ROBPCA fitted the axes to {n_rows:,} regular rows, leaving out those that lie well "
            "beyond the cut-offs. Every row is then scored, and judged by its distances within "
            "the axes and from them.",
            n_rows=fit.axes.n_rows,
        ),
        findings=[_outliers(fit, excess, view.name(worst[0]) if worst else None)],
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


def _outliers(fit: RobustFit, excess: Floats, furthest: str | None) -> Finding:
    count, n_rows = int(fit.outliers.sum()), len(excess)
    chance = (2 * ALPHA if fit.axes.unexplained > 1e-12 else ALPHA) * n_rows
    details = [tr("Chance alone would flag about {chance:,.0f}.", chance=chance)]
    if furthest:
        details.append(tr("The furthest out is {row}.", row=furthest))
    if count > 0.2 * n_rows + 3:
        details.append(tr("So many usually mean skewed columns or groups, and not errors."))
    beyond_chance = count > chance + 3 * np.sqrt(chance) or excess.max() > 3
    headline = trn(
        "{n:,} of {n_rows:,} rows is an outlier.",
        "{n:,} of {n_rows:,} rows are outliers.",
        count,
        n_rows=n_rows,
    )
    return Finding(headline, sentences(*details), "warn" if beyond_chance else "plain", RESULT)
