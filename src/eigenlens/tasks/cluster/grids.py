"""The tables of a clustering's report."""

import math
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from eigenlens.messages import marked, tr
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Figures, Grid, number, percent
from eigenlens.tasks.cluster.fit import SILHOUETTE_ROWS
from eigenlens.tasks.cluster.grouping import UNASSIGNED
from eigenlens.tasks.cluster.profile import Breakdown, Profile
from eigenlens.tasks.cluster.result import Clustering, Quality

_NOTABLE = 0.3
_MAX_CLUSTERS = 12
_MAX_VARIABLES = 40


def summary_grid(result: Clustering) -> Grid:
    """Each cluster's size, and what stands out in it."""
    profile, total = result.profile, len(result.labels)
    rows: list[list[Any]] = [
        [str(i), int(size), Bar(size / total), _description(profile, i)]
        for i, size in enumerate(profile.sizes[:_MAX_CLUSTERS])
    ]
    if (rest := profile.sizes[_MAX_CLUSTERS:]).size:
        rows.append(
            [tr("{n_more} more", n_more=len(rest)), int(rest.sum()), Bar(rest.sum() / total), ""]
        )
    if strays := int(np.count_nonzero(result.labels == UNASSIGNED)):
        why = tr("In no dense region") if result.method == "dbscan" else tr("No values")
        rows.append([tr("none"), strays, Bar(strays / total), why])
    headers = [tr("Cluster"), tr("Rows"), tr("Share"), tr("What stands out (all rows in brackets)")]
    return Grid(headers, rows, tr("The clusters"))


def by_cluster_grids(result: Clustering, *, brief: bool = False) -> list[Grid]:
    """The target and each category by cluster; if `brief`, a category by its most uneven level."""
    lines, caption = result.profile.labels, ""
    if not lines or result.n_clusters < 2:
        return []
    if brief:
        columns = groupby(lines, attrgetter("column"))
        lines = tuple(most_uneven(levels) for _, levels in columns)[:_MAX_VARIABLES]
        caption = tr("Of each column, the level that differs most; the report has them all.")
    numbers = range(min(result.n_clusters, _MAX_CLUSTERS))
    headers = [tr("Column"), tr("All rows"), *(tr("Cluster {number}", number=i) for i in numbers)]
    rows: list[list[Any]] = [
        [
            line_heading(line),
            *(Figures(line_value(line, v)) for v in (line.overall, *line.by_cluster[numbers])),
        ]
        for line in lines
    ]
    return [Grid(headers, rows, tr("The other columns, by cluster"), caption)]


def most_uneven(levels: Iterable[Breakdown]) -> Breakdown:
    """The level whose share differs most between clusters; of two that mirror, the rarer."""

    def spread(line: Breakdown) -> float:
        return round(float(np.fmax.reduce(line.by_cluster) - np.fmin.reduce(line.by_cluster)), 9)

    return max(levels, key=lambda line: (spread(line), -line.overall))


def line_heading(line: Breakdown) -> str:
    if line.level is None:
        return tr("mean {column}", column=line.column)
    return f"{line.column} = {line.level}"


def line_value(line: Breakdown, value: float) -> str:
    if math.isnan(value):
        return "–"
    return number(value, 3) if line.level is None else percent(value, 0)


def _description(profile: Profile, i: int) -> str:
    contrasts = profile.contrasts[i]
    names = terminal.told_apart(profile.columns, 30)
    parts = [
        _contrast(profile, i, j, names[j])
        for j in np.argsort(-np.abs(contrasts), kind="stable")[:3]
        if abs(contrasts[j]) >= _NOTABLE
    ]
    parts += [
        tr(
            "{share} have {column} = {category} ({overall_share})",
            share=percent(t.share, 0),
            column=t.column,
            category=t.level,
            overall_share=percent(t.overall, 0),
        )
        for t in profile.traits[i][: max(2, 3 - len(parts))]
    ]
    return tr("; ").join(parts) or tr("near the mean in every column")


def _contrast(profile: Profile, i: int, j: int, name: str) -> str:
    high = marked("high {variable} {mean} ({overall_mean})")
    low = marked("low {variable} {mean} ({overall_mean})")
    return tr(
        high if profile.means[i, j] > profile.overall[j] else low,
        variable=name,
        mean=number(profile.means[i, j], 3),
        overall_mean=number(profile.overall[j], 3),
    )


def comparison_grids(result: Clustering) -> list[Grid]:
    """The clusters found with PCA against those found without."""
    if max(result.with_pca.n_clusters, result.without_pca.n_clusters) < 2:
        return []

    def row(name: str, quality: Quality) -> list[Any]:
        silhouettes = [
            Figures(two_decimals(s)) for s in (quality.silhouette, quality.silhouette_in_scores)
        ]
        return [name, quality.n_clusters, *silhouettes, Figures(percent(quality.unassigned, 0))]

    grid = Grid(
        [
            tr("Found"),
            tr("Number of clusters"),
            tr("Silhouette in all columns"),
            tr("In the scores"),
            tr("Rows in none"),
        ],
        [row(tr("with PCA"), result.with_pca), row(tr("without PCA"), result.without_pca)],
        tr("Did PCA help?"),
        tr(
            "Compare down a column: both labellings are judged in the same space, on "
            "{n_compared:,} rows. They agree with an adjusted Rand index of {agreement}.",
            n_compared=min(result.n_compared, SILHOUETTE_ROWS),
            agreement=two_decimals(result.agreement),
        ),
    )
    return [grid]


def means_grid(profile: Profile) -> Grid:
    """Each cluster's means, of the variables that differ most."""
    means = profile.means[:_MAX_CLUSTERS]
    strength = np.abs(profile.contrasts).max(axis=0)
    shown = np.sort(np.argsort(-strength, kind="stable")[:_MAX_VARIABLES])
    return Grid(
        [
            tr("Variable"),
            tr("All rows"),
            *(tr("Cluster {number}", number=i) for i in range(len(means))),
        ],
        [[profile.columns[j], profile.overall[j], *means[:, j]] for j in shown],
        caption=tr("The {n_shown} variables that differ most.", n_shown=len(shown))
        if len(shown) < len(strength)
        else "",
    )


def two_decimals(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"
