"""A clustering as findings, tables and a report section."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from eigenlens.messages import marked, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Figures, Grid, counted, number, percent
from eigenlens.report.page import Chart, Details, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import sentences
from eigenlens.tasks.cluster.fit import SEARCH_ROWS, SILHOUETTE_ROWS
from eigenlens.tasks.cluster.grouping import UNASSIGNED
from eigenlens.tasks.cluster.profile import Breakdown, Profile
from eigenlens.tasks.cluster.result import Clustering, Quality

_SECTION = "clusters"
_NAMES = {"kmeans": "k-means", "dbscan": "DBSCAN"}
_WEAK, _CLEAR = 0.25, 0.5  # the customary readings of a mean silhouette
_NOTABLE = 0.3
_MAX_CLUSTERS = 12
_MAX_VARIABLES = 40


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
                [_summary(result), *_by_cluster(result, brief=True), *_comparison(result)],
            )
        ),
        json={"clusters": values},
    )


def _finding(result: Clustering) -> Finding:
    n_clusters, apart = result.n_clusters, result.with_pca.silhouette_in_scores
    if n_clusters < 2:
        return _no_clusters(result)
    weak = not apart >= _WEAK
    detail = tr("Their silhouette is {silhouette} in the scores.", silhouette=_two(apart))
    if weak:
        headline = tr("The rows fall into {n_clusters} weak clusters.", n_clusters=n_clusters)
        detail = tr(
            "Their silhouette is {silhouette} in the scores, so read them as slices of one cloud.",
            silhouette=_two(apart),
        )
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
    if ours - rival > 0.01:
        message = marked(
            "Measured in all columns, they separate better than clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    elif ours - rival < -0.01:
        message = marked(
            "Measured in all columns, they separate less well than clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    else:
        message = marked(
            "Measured in all columns, they separate as well as clusters found without PCA "
            "({with_pca} against {without_pca})."
        )
    return tr(message, with_pca=_two(ours), without_pca=_two(rival))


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
    means = Details(tr("Means in the original units"), [_means(profile)]) if n_means else None
    blocks = [
        _method(result, n_scores),
        _summary(result),
        *_by_cluster(result),
        *charts,
        *_comparison(result),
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


def _summary(result: Clustering) -> Grid:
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


def _by_cluster(result: Clustering, *, brief: bool = False) -> list[Grid]:
    """The target and each category by cluster; if `brief`, a category by its most uneven level."""
    lines, caption = result.profile.labels, ""
    if not lines or result.n_clusters < 2:
        return []
    if brief:
        columns = groupby(lines, attrgetter("column"))
        lines = tuple(_most_uneven(levels) for _, levels in columns)[:_MAX_VARIABLES]
        caption = tr("Of each column, the level that differs most; the report has them all.")
    numbers = range(min(result.n_clusters, _MAX_CLUSTERS))
    headers = [tr("Column"), tr("All rows"), *(tr("Cluster {number}", number=i) for i in numbers)]
    rows: list[list[Any]] = [
        [
            _heading(line),
            *(Figures(_value(line, v)) for v in (line.overall, *line.by_cluster[numbers])),
        ]
        for line in lines
    ]
    return [Grid(headers, rows, tr("The other columns, by cluster"), caption)]


def _target_finding(result: Clustering) -> list[Finding]:
    """The target's range over the clusters: of its mean, or of its most uneven class."""
    lines = [line for line in result.profile.labels if line.is_target]
    lines = [line for line in lines if np.isfinite(line.by_cluster).sum() > 1]
    if not lines:
        return []
    line = _most_uneven(lines)
    high, low = int(np.nanargmax(line.by_cluster)), int(np.nanargmin(line.by_cluster))
    headline = tr(
        "By cluster, {heading} ranges from {least} in cluster {low} to {most} in cluster {high}.",
        heading=_heading(line),
        least=_value(line, line.by_cluster[low]),
        low=low,
        most=_value(line, line.by_cluster[high]),
        high=high,
    )
    return [Finding(headline, section=_SECTION)]


def _most_uneven(levels: Iterable[Breakdown]) -> Breakdown:
    """The level whose share differs most between clusters; of two that mirror, the rarer."""

    def spread(line: Breakdown) -> float:
        return round(float(np.fmax.reduce(line.by_cluster) - np.fmin.reduce(line.by_cluster)), 9)

    return max(levels, key=lambda line: (spread(line), -line.overall))


def _heading(line: Breakdown) -> str:
    if line.level is None:
        return tr("mean {column}", column=line.column)
    return f"{line.column} = {line.level}"


def _value(line: Breakdown, value: float) -> str:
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


def _comparison(result: Clustering) -> list[Grid]:
    if max(result.with_pca.n_clusters, result.without_pca.n_clusters) < 2:
        return []

    def row(name: str, quality: Quality) -> list[Any]:
        silhouettes = [Figures(_two(s)) for s in (quality.silhouette, quality.silhouette_in_scores)]
        return [name, quality.n_clusters, *silhouettes, Figures(percent(quality.unassigned, 0))]

    grid = Grid(
        [
            tr("Found"),
            tr("Clusters"),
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
            agreement=_two(result.agreement),
        ),
    )
    return [grid]


def _means(profile: Profile) -> Grid:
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


def _two(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"
