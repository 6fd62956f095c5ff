"""The reports of robust PCA and of principal component pursuit."""

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.messages import tr
from eigenlens.methods.preparation import robust_centre_and_spread
from eigenlens.methods.pursuit.fit import Split
from eigenlens.methods.report import RESULT, Loadings, Shown, Story
from eigenlens.methods.robust.fit import ALPHA, RobustFit, distances
from eigenlens.report.grid import Cell, Grid, counted, percent
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.table.table import Table

_MAX_LISTED = 10
_GROSS = 5.0  # robust deviations of the corrections, most of which only take up noise
_KINDS = {
    (True, False): "extreme, but fits the pattern",
    (False, True): "breaks the pattern",
    (True, True): "extreme, and breaks the pattern",
}


def robust_story(fit: RobustFit, shown: Shown) -> Story:
    """Which rows are outliers, and the axes of the rest."""
    points = np.column_stack([fit.score_distances, fit.orthogonal_distances])
    limits = fit.score_cutoff, fit.orthogonal_cutoff
    excess, count = np.nan_to_num(points / limits), int(fit.outliers.sum())
    worst = np.argsort(-excess.max(axis=1), kind="stable")[: min(count, _MAX_LISTED)]
    headline = (
        f"{count:,} of {len(points):,} rows {'is an outlier' if count == 1 else 'are outliers'}."
    )
    chance = (2 * ALPHA if fit.axes.unexplained > 1e-12 else ALPHA) * len(points)
    detail = tr("Chance alone would flag about {chance:,.0f}.", chance=chance)
    detail += tr(" The furthest out is {worst}.", worst=shown.row_name(worst[0])) if count else ""
    if count > 0.2 * len(points) + 3:
        detail += tr(" So many usually mean skewed columns or groups, and not errors.")
    many = count > chance + 3 * np.sqrt(chance) or excess.max() > 3
    listed: list[list[Cell]] = [
        [shown.row_name(i), *points[i].tolist(), _KINDS[tuple(excess[i] > 1)]] for i in worst
    ]
    headers = ["Row", "Score distance", "Orthogonal distance", "Kind"]
    caption = tr(
        "The cut-offs are {limits:.3g} and {limits2:.3g}.", limits=limits[0], limits2=limits[1]
    )

    def charts() -> list[Block]:
        from eigenlens.report.plots.residuals import outlier_map
        from eigenlens.report.plots.variance import scree

        axes, reading = (
            fit.axes,
            tr("Rows to the right are extreme; those at the top break the pattern."),
        )
        shares = axes.ratios if axes.spectrum is None else axes.spectrum / axes.total_variance
        return [
            Chart(
                outlier_map(shown.cloud(points, headers[1:3], worst), limits), "Outliers", reading
            ),
            Chart(scree(shares, fit.k), tr("Variance of the regular rows")),
        ]

    def columns(table: Table, _: Floats) -> dict[str, np.ndarray]:
        within, off = distances(fit.axes, table.values)
        flags = fit.beyond(within, off)
        return {"score_distance": within, "orthogonal_distance": off, "outlier": flags}

    return Story(
        tr("Robust principal component analysis"),
        tr(
            "ROBPCA fitted the axes to {n_rows:,} regular rows, leaving out those that lie well "
            "beyond the cut-offs. Every row is then scored, and judged by its distances within "
            "the axes and from them.",
            n_rows=fit.axes.n_rows,
        ),
        [Finding(headline, detail, "warn" if many else "plain", RESULT)],
        [Fact(f"{count:,}", f"flagged of {counted(len(points), 'row')}")],
        fit.axes.ratios,
        tr("regular rows' variance"),
        Loadings(fit.axes.loadings, shown.labels, tr("Loadings, among the regular rows.")),
        [Grid(headers, listed, tr("The furthest rows"), caption)] if count else [],
        charts,
        json={
            "reconstruction_error": fit.axes.unexplained,
            "robust": {
                "outliers": count,
                "score_cutoff": limits[0],
                "orthogonal_cutoff": limits[1],
            },
        },
        columns=columns,
    )


def pursuit_story(split: Split, shown: Shown) -> Story:
    """Which cells are corrupted, and the axes of the repaired table."""
    axes, values = split.fit.axes, dense(shown.table.values)
    spread = robust_centre_and_spread(split.low_rank)[1]
    # In a noisy table nearly every cell gets a small correction; only gross ones are corruption.
    noise = 1.48 * np.quantile(np.abs(split.sparse), 0.8, axis=0)
    size = np.abs(split.sparse) / np.maximum(_GROSS * noise, 0.01 * spread)
    gross = size > 1
    count, share = int(gross.sum()), float(gross.mean())
    order = np.argsort(-(np.abs(split.sparse) / spread)[gross], kind="stable")[:_MAX_LISTED]
    listed: list[list[Cell]] = [
        [shown.row_name(i), shown.labels[j], float(values[i, j]), float(split.low_rank[i, j])]
        for i, j in np.argwhere(gross)[order]
    ]
    headline = tr(
        "Corruption shows in {cells}, {share} of the table.",
        cells=counted(count, "cell"),
        share=percent(share),
    )
    headline = headline if count else tr("No cell stands out as corrupted.")
    detail = tr("The rest of the table has rank {rank}.", rank=split.fit.rank)
    detail += (
        tr(" The worst is {listed} in {listed2}.", listed=listed[0][1], listed2=listed[0][0])
        if count
        else ""
    )
    crowded = split.fit.rank > min(values.shape) / 3
    note = tr(
        "Rank {rank} is not low for this table. Pursuit then takes real variation for corruption "
        "too; for noisy data or few columns, prefer robust PCA.",
        rank=split.fit.rank,
    )

    def charts() -> list[Block]:
        from eigenlens.report.plots.residuals import share_bars

        shares = gross.mean(axis=0)
        bars = share_bars(
            shown.labels, shares, "Corrupted cells", most=min(12, int(np.sum(shares > 0)))
        )
        return [Chart(bars, tr("Where the corruption is"))]

    return Story(
        tr("Principal component pursuit"),
        tr(
            "The table is split into a low-rank part and a few corrupted cells. Scores are fitted "
            "by least absolute deviations, so such cells do not move them."
        ),
        [Finding(headline, detail, "warn" if count else "good", RESULT)],
        [
            Fact(f"{count:,}", "corrupted cells"),
            Fact(f"{split.fit.rank:,}", tr("rank of the rest")),
        ],
        axes.ratios,
        "low-rank part",
        Loadings(axes.loadings, shown.labels, tr("Loadings of the low-rank part.")),
        [Grid(["Row", "Column", "Recorded", "Repaired"], listed, tr("The worst cells"))]
        if count
        else [],
        charts if count else tuple,
        json={"pursuit": {"rank": split.fit.rank, "corrupted_cells": count}},
        notes=[note] if crowded else [],
    )
