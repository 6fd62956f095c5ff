"""A clustering as findings, tables and a report section."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from eigenlens.messages import marked, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import counted, number
from eigenlens.report.page import Chart, Details, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import sentences
from eigenlens.tasks.cluster.fit import SEARCH_ROWS
from eigenlens.tasks.cluster.grids import (
    by_cluster_grids,
    comparison_grids,
    line_heading,
    line_value,
    means_grid,
    most_uneven,
    summary_grid,
    two_decimals,
)
from eigenlens.tasks.cluster.grouping import UNASSIGNED
from eigenlens.tasks.cluster.result import Clustering

_CLEAR_GAIN = 0.03  # in silhouette; another sample or start moves it by about as much
_SECTION = "clusters"
_NAMES = {"kmeans": "k-means", "dbscan": "DBSCAN"}
_WEAK, _CLEAR = 0.25, 0.5  # the customary readings of a mean silhouette


def clustering_part(result: Clustering, n_scores: int, labels: Sequence[str]) -> Part:
    """Present a clustering of the first `result.k` of an analysis' `n_scores` scores.

    People read the variables' `labels`, and the JSON keeps their names.
    """
    values = _json(result)
    result = replace(result, profile=replace(result.profile, columns=tuple(labels)))
    return Part(
        facts=[
            Fact(f"{result.n_clusters}", trn("cluster found", "clusters found", result.n_clusters))
        ],
        findings=[_finding(result), *_target_finding(result)],
        sections=lambda: [_section(result, n_scores)],
        text="\n\n".join(
            map(
                terminal.table,
                [
                    summary_grid(result),
                    *by_cluster_grids(result, brief=True),
                    *comparison_grids(result),
                ],
            )
        ),
        json={"clusters": values},
    )


def _finding(result: Clustering) -> Finding:
    n_clusters, apart = result.n_clusters, result.with_pca.silhouette_in_scores
    if n_clusters < 2:
        return _no_clusters(result)
    weak = not apart >= max(_WEAK, result.by_chance + _CLEAR_GAIN)
    detail = tr("Their silhouette is {silhouette} in the scores.", silhouette=two_decimals(apart))
    if weak:
        headline = tr("The rows fall into {n_clusters} weak clusters.", n_clusters=n_clusters)
        detail = tr(
            "Their silhouette is {silhouette} in the scores, so read them as slices of one cloud.",
            silhouette=two_decimals(apart),
        )
        if apart >= _WEAK:
            chance = tr(
                "A cloud of this shape without any clusters gives {silhouette}.",
                silhouette=two_decimals(result.by_chance),
            )
            detail = sentences(detail, chance)
    elif apart >= _CLEAR:
        headline = tr(
            "The rows fall into {n_clusters} well separated clusters.", n_clusters=n_clusters
        )
    else:
        headline = tr(
            "The rows fall into {n_clusters} moderately separated clusters.", n_clusters=n_clusters
        )
    detail = sentences(detail, _against_no_pca(result))
    return Finding(headline, detail, "warn" if weak else "plain", _SECTION)


def _no_clusters(result: Clustering) -> Finding:
    radius = number(result.grouping.radius, 3)
    if result.n_clusters:
        headline = tr("DBSCAN finds one dense region, and no separate clusters.")
        advice = tr(
            "The radius was {radius}; try a smaller one with dbscan:RADIUS, or k-means.",
            radius=radius,
        )
    else:
        headline = tr("DBSCAN finds no dense region, and no separate clusters.")
        advice = tr(
            "The radius was {radius}; try a larger one with dbscan:RADIUS, or k-means.",
            radius=radius,
        )
    return Finding(headline, advice, "warn", _SECTION)


def _against_no_pca(result: Clustering) -> str:
    ours, rival = result.with_pca.silhouette, result.without_pca.silhouette
    if math.isnan(rival):
        return tr("Without PCA the same method finds no separate clusters.")
    if ours - rival > _CLEAR_GAIN:
        message = marked(
            "Measured in all columns, they separate better than clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    elif ours - rival < -_CLEAR_GAIN:
        message = marked(
            "Measured in all columns, they separate less well than clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    else:
        message = marked(
            "Measured in all columns, they separate as well as clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    return tr(message, with_pca=two_decimals(ours), without_pca=two_decimals(rival))


def _section(result: Clustering, n_scores: int) -> Section:
    from eigenlens.tasks import plots as figures

    profile, grouping = result.profile, result.grouping
    charts, n_means = [], result.n_clusters if profile.columns else 0
    if n_means > 1:
        reading = tr("Each cluster's mean, in standard deviations from the mean of all rows.")
        charts.append(
            Chart(figures.profile_map(profile), tr("What sets each cluster apart"), reading)
        )
    if len(grouping.silhouettes) > 1:
        reading = tr(
            "Higher is better. A count that only splits off a few stray rows is passed over."
        )
        charts.append(Chart(figures.silhouettes(grouping), tr("How many clusters"), reading))
    if grouping.reaches is not None:
        reading = tr("Rows under the radius lie in dense regions. Past the bend they are strays.")
        charts.append(Chart(figures.reaches(grouping), tr("The radius"), reading))
    means = Details(tr("Means in the original units"), [means_grid(profile)]) if n_means else None
    blocks = [
        _method(result, n_scores),
        summary_grid(result),
        *by_cluster_grids(result),
        *charts,
        *comparison_grids(result),
        means,
    ]
    return Section(tr("Clusters"), blocks, id=_SECTION)


def _method(result: Clustering, n_scores: int) -> str:
    grouping = result.grouping
    told = [
        tr(
            "{method} ran on {scores}.",
            method=_NAMES[result.method],
            scores=counted(result.k, "score"),
        )
    ]
    if result.k < n_scores:
        told.append(
            tr("The other {n_noisy} cannot be told from noise.", n_noisy=n_scores - result.k)
        )
    if result.method == "dbscan":
        told.append(
            tr(
                "A row is in a dense region if {n_neighbours} rows lie within {radius} of it.",
                n_neighbours=grouping.neighbours,
                radius=number(grouping.radius, 3),
            )
        )
    if len(result.labels) > SEARCH_ROWS:
        told.append(
            tr("The clusters were sought in a sample of {n_rows:,} rows.", n_rows=SEARCH_ROWS)
        )
    if (result.labels == UNASSIGNED).any():
        return sentences(*told, tr("Each row's cluster is in scores.csv, where -1 means none."))
    return sentences(*told, tr("Each row's cluster is in scores.csv."))


def _target_finding(result: Clustering) -> list[Finding]:
    """The target's range over the clusters: of its mean, or of its most uneven class."""
    lines = [line for line in result.profile.labels if line.is_target]
    lines = [line for line in lines if np.isfinite(line.by_cluster).sum() > 1]
    if not lines:
        return []
    line = most_uneven(lines)
    high, low = int(np.nanargmax(line.by_cluster)), int(np.nanargmin(line.by_cluster))
    headline = tr(
        "By cluster, {heading} ranges from {least} in cluster {low} to {most} in cluster {high}.",
        heading=line_heading(line),
        least=line_value(line, line.by_cluster[low]),
        low=low,
        most=line_value(line, line.by_cluster[high]),
        high=high,
    )
    return [Finding(headline, section=_SECTION)]


def _json(result: Clustering) -> dict[str, Any]:
    profile = result.profile
    return {
        "method": result.method,
        "n_clusters": result.n_clusters,
        "n_components": result.k,
        "radius": result.grouping.radius,
        "sizes": profile.sizes,
        "means": dict(zip(profile.columns, profile.means.T, strict=True)),
        "labels": [asdict(line) for line in profile.labels],
        "with_pca": asdict(result.with_pca),
        "without_pca": asdict(result.without_pca),
        "agreement": result.agreement,
    }
