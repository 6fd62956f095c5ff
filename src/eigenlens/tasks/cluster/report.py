"""A clustering as findings, tables and a report section."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Figures, Grid, counted, number, percent
from eigenlens.report.page import Chart, Details, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.tasks.cluster.fit import SEARCH_ROWS, SILHOUETTE_ROWS, UNASSIGNED
from eigenlens.tasks.cluster.profile import Profile
from eigenlens.tasks.cluster.result import Clustering, Quality

TITLE = "Clusters"
_NAMES = {"kmeans": "k-means", "dbscan": "DBSCAN"}
_WEAK, _CLEAR = 0.25, 0.5  # the customary readings of a mean silhouette
_NOTABLE = 0.3
_MAX_CLUSTERS = 12
_MAX_VARIABLES = 40


def clustering_part(result: Clustering, n_scores: int) -> Part:
    """Present a clustering of the first `result.k` of an analysis' `n_scores` scores."""
    return Part(
        name="cluster",
        result=result,
        facts=[Fact(f"{result.n_clusters}", "cluster" if result.n_clusters == 1 else "clusters")],
        findings=[_finding(result)],
        sections=lambda: [_section(result, n_scores)],
        text="\n\n".join(map(terminal.table, [_summary(result), *_comparison(result)])),
        json={"clusters": _json(result)},
        columns=lambda _, scores: {"cluster": result.grouping.assign(scores)},
        groups="cluster",
    )


def _finding(result: Clustering) -> Finding:
    ours, rival = result.with_pca, result.without_pca
    if result.n_clusters < 2:
        found = tr("one dense region") if result.n_clusters else tr("no dense region")
        other = "smaller" if result.n_clusters else "larger"
        radius = number(result.grouping.radius, 3)
        advice = tr(
            "The radius was {radius}; try a {other} one with dbscan:RADIUS, or k-means.",
            radius=radius,
            other=other,
        )
        return Finding(
            tr("DBSCAN finds {found}, and no separate clusters.", found=found),
            advice,
            "warn",
            TITLE,
        )
    apart = ours.silhouette_in_scores
    kind = "well separated" if apart >= _CLEAR else "moderately separated"
    detail = tr("Their silhouette is {apart} in the scores", apart=_two(apart))
    if not apart >= _WEAK:
        kind, detail = "weak", tr("{detail}, so read them as slices of one cloud", detail=detail)
    gain = ours.silhouette - rival.silhouette
    if math.isnan(rival.silhouette):
        compared = tr("Without PCA the same method finds no separate clusters.")
    else:
        word = (
            "better than"
            if gain > 0.01
            else tr("less well than")
            if gain < -0.01
            else tr("as well as")
        )
        compared = tr(
            "Measured in all columns, they separate {word} clusters found without PCA "
            "({silhouette} against {silhouette2}).",
            word=word,
            silhouette=_two(ours.silhouette),
            silhouette2=_two(rival.silhouette),
        )
    headline = tr(
        "The rows fall into {n_clusters} {kind} clusters.", n_clusters=result.n_clusters, kind=kind
    )
    return Finding(headline, f"{detail}. {compared}", "warn" if kind == "weak" else "plain", TITLE)


def _section(result: Clustering, n_scores: int) -> Section:
    from eigenlens.report.plots import tasks as figures

    profile, grouping = result.profile, result.grouping
    charts = []
    if result.n_clusters > 1:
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
        charts.append(Chart(figures.reaches(grouping), "The radius", reading))
    means = (
        Details(tr("Means in the original units"), [_means(profile)]) if result.n_clusters else None
    )
    blocks = [_method(result, n_scores), _summary(result), *charts, *_comparison(result), means]
    return Section(TITLE, blocks)


def _method(result: Clustering, n_scores: int) -> str:
    grouping, text = result.grouping, f"{_NAMES[result.method]} ran on {counted(result.k, 'score')}"
    if result.k < n_scores:
        text += tr("; the other {n_scores} cannot be told from noise", n_scores=n_scores - result.k)
    if result.method == "dbscan":
        text += tr(
            ". A row is in a dense region if {neighbours} rows lie within {radius} of it",
            neighbours=grouping.neighbours,
            radius=number(grouping.radius, 3),
        )
    if len(result.labels) > SEARCH_ROWS:
        text += tr(
            ". The clusters were sought in a sample of {search_rows:,} rows",
            search_rows=SEARCH_ROWS,
        )
    strays = tr(", where -1 means none") * bool((result.labels == UNASSIGNED).any())
    return tr("{text}. Each row's cluster is in scores.csv{strays}.", text=text, strays=strays)


def _summary(result: Clustering) -> Grid:
    profile, total = result.profile, len(result.labels)
    rows: list[list[Any]] = [
        [str(i), int(size), Bar(size / total), _description(profile, i)]
        for i, size in enumerate(profile.sizes[:_MAX_CLUSTERS])
    ]
    if (rest := profile.sizes[_MAX_CLUSTERS:]).size:
        rows.append([f"{len(rest)} more", int(rest.sum()), Bar(rest.sum() / total), ""])
    if strays := int(np.count_nonzero(result.labels == UNASSIGNED)):
        why = tr("In no dense region") if result.method == "dbscan" else "No measurements"
        rows.append(["none", strays, Bar(strays / total), why])
    headers = ["Cluster", "Rows", "Share", tr("What stands out (all rows in brackets)")]
    return Grid(headers, rows, "The clusters")


def _description(profile: Profile, i: int) -> str:
    contrasts = profile.contrasts[i]
    parts = [
        f"{'high' if contrasts[j] > 0 else 'low'} {terminal.shortened(profile.columns[j], 30)} "
        f"{number(profile.means[i, j], 3)} ({number(profile.overall[j], 3)})"
        for j in np.argsort(-np.abs(contrasts), kind="stable")[:3]
        if abs(contrasts[j]) >= _NOTABLE
    ]
    parts += [
        f"{percent(t.share, 0)} have {t.column} = {t.level} ({percent(t.overall, 0)})"
        for t in profile.traits[i][: max(2, 3 - len(parts))]
    ]
    return "; ".join(parts) or tr("near the mean in every column")


def _comparison(result: Clustering) -> list[Grid]:
    if max(result.with_pca.n_clusters, result.without_pca.n_clusters) < 2:
        return []

    def row(name: str, quality: Quality) -> list[Any]:
        silhouettes = [Figures(_two(s)) for s in (quality.silhouette, quality.silhouette_in_scores)]
        return [name, quality.n_clusters, *silhouettes, Figures(percent(quality.unassigned, 0))]

    grid = Grid(
        [
            "Found",
            "Clusters",
            tr("Silhouette in all columns"),
            tr("In the scores"),
            tr("Rows in none"),
        ],
        [row("with PCA", result.with_pca), row("without PCA", result.without_pca)],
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
        ["Variable", "All rows", *(f"Cluster {i}" for i in range(len(means)))],
        [[profile.columns[j], profile.overall[j], *means[:, j]] for j in shown],
        caption=tr("The {n_shown} variables that differ most.", n_shown=len(shown))
        * (len(shown) < len(strength)),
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
        "with_pca": asdict(result.with_pca),
        "without_pca": asdict(result.without_pca),
        "agreement": result.agreement,
    }


def _two(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"
