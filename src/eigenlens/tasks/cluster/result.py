"""Cluster a table's scores, and judge the outcome beside the same job without PCA."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import observed_columns, sample_rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.apply import chain_column
from eigenlens.persist.model import Model
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.report.language import KeepsLanguage
from eigenlens.table.table import Table
from eigenlens.tasks.cluster.fit import (
    SEARCH_ROWS,
    Silhouette,
    cloud_silhouette,
    dbscan,
    distinct_rows,
    k_means,
)
from eigenlens.tasks.cluster.grouping import UNASSIGNED, Grouping
from eigenlens.tasks.cluster.profile import Profile, profile
from eigenlens.tasks.frames import ClusteringFrames

METHODS = ("kmeans", "dbscan")
_FEW_COMPONENTS = 10
_SAMPLE_CELLS = 4_000_000
_MIN_SAMPLE = 300
_MIN_ROWS = 4


@dataclass(frozen=True)
class ClusterParams:
    """How to cluster. None leaves the count of k-means, or the radius of DBSCAN, to be chosen."""

    method: str = "kmeans"
    count: int | None = None
    radius: Any = None
    random_state: int = 0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(
                tr("method must be 'kmeans' or 'dbscan'; got {method!r}", method=self.method)
            )
        if self.count is not None:
            if self.method != "kmeans":
                raise InputError(tr("DBSCAN finds the number of clusters itself; give it a radius"))
            check_count(tr("the number of clusters"), self.count, 2, 1000)
        if self.radius is not None:
            if self.method != "dbscan":
                raise InputError(tr("a radius is a setting of method='dbscan', and not of k-means"))
            if not (isinstance(self.radius, int | float | np.number) and 0 < self.radius < np.inf):
                raise InputError(
                    tr("the radius must be a number above 0; got {radius!r}", radius=self.radius)
                )


@dataclass(frozen=True)
class Quality:
    """A labelling's mean silhouette in all the columns and in the scores, and what it found."""

    silhouette: float
    silhouette_in_scores: float
    n_clusters: int
    unassigned: float


@dataclass(frozen=True, eq=False)
class Clustering(KeepsLanguage):
    """`labels` has a cluster for each row, from 0 for the largest; -1 is a row in none.

    The two qualities are measured on the same `n_compared` rows, and `agreement` is the adjusted
    Rand index between the two labellings there. `by_chance` is the silhouette in the scores that
    k-means would reach in one cloud without any clusters.
    """

    labels: np.ndarray
    method: str
    k: int
    grouping: Grouping
    profile: Profile
    with_pca: Quality
    without_pca: Quality
    agreement: float
    n_compared: int
    by_chance: float
    model: Model | None = None
    index: object = None  # that of a pandas frame that the rows came from

    @property
    def frames(self) -> ClusteringFrames:
        """The tables as pandas frames."""
        return ClusteringFrames(self)

    @property
    def n_clusters(self) -> int:
        return self.grouping.count

    def predict(self, X: Any) -> np.ndarray:
        """Assign the rows of an array, frame or file.

        Returns
        -------
        A cluster for each row; -1 for a row in none.
        """
        return chain_column(self.to_model(), X, "cluster")

    def to_model(self) -> Model:
        """The fitted chain.

        Returns
        -------
        What `save` writes. `load` opens it as an estimator that has `predict_cluster`.
        """
        if self.model is None:
            raise InputError(tr("these clusters lie on a map, which cannot place new rows"))
        return self.model

    def __repr__(self) -> str:
        return (
            f"<Clustering: {self.n_clusters} clusters by {self.method} on {self.k} scores; "
            f"silhouette {self.with_pca.silhouette:.3f}, "
            f"without PCA {self.without_pca.silhouette:.3f}>"
        )


def above_noise(rows: Rows, k: int, *, scale: bool) -> int:
    """How many of k components to cluster on: many scores of mere noise blur every distance."""
    if k <= _FEW_COMPONENTS:
        return k
    sample = rows[_comparable(*rows.shape)]
    signal = fit_pca(sample[:, observed_columns(sample)], "gavish-donoho", scale=scale).k
    return min(k, max(2, signal))


def cluster_scores(
    table: Table,
    scores: Floats,
    params: ClusterParams,
    *,
    scale: bool,
    coded: Callable[[Table], Floats] | None = None,
) -> Clustering:
    """Cluster the rows that have scores, and profile the clusters.

    `coded` gives all that the scores were made from, where that is more than the variables.
    """
    scored = np.flatnonzero(~np.isnan(scores[:, 0]))
    if len(scored) < _MIN_ROWS:
        raise InputError(
            tr(
                "clustering needs at least {min_rows} rows, and got {n_scored}",
                min_rows=_MIN_ROWS,
                n_scored=len(scored),
            )
        )
    neighbours = int(min(np.clip(2 * scores.shape[1], 5, 20), max(2, len(scored) // 4)))
    grouping = _group(scores[scored].astype(np.float64, copy=False), params, neighbours)
    labels = grouping.assign(scores)
    summary = profile(table, labels, grouping.count)

    sample = scored[_comparable(len(scored), len(table.columns), params.random_state)]
    units = np.where(scale & (summary.deviations > 0), summary.deviations, 1)
    rows = table.take(sample)
    full = np.nan_to_num(coded(rows) if coded else (dense(rows.values) - summary.overall) / units)
    count = min(grouping.count, max(2, distinct_rows(full))) if params.method == "kmeans" else None
    rival = _group(full, replace(params, count=count, radius=None), neighbours).assign(full)
    silhouettes = (
        Silhouette(full, params.random_state),
        Silhouette(scores[sample], params.random_state),
    )

    def quality(found: np.ndarray) -> Quality:
        strays = found == UNASSIGNED
        n_clusters = len(np.unique(found[~strays]))
        return Quality(
            silhouettes[0](found), silhouettes[1](found), n_clusters, float(strays.mean())
        )

    return Clustering(
        labels,
        params.method,
        scores.shape[1],
        grouping,
        summary,
        quality(labels[sample]),
        quality(rival),
        float(adjusted_rand_score(labels[sample], rival)),
        len(sample),
        cloud_silhouette(scores[sample], count, params.random_state) if count else 0.0,
    )


def _group(points: Floats, params: ClusterParams, neighbours: int) -> Grouping:
    if params.method == "kmeans":
        return k_means(points, params.count, params.random_state)
    return dbscan(points, params.radius, neighbours, params.random_state)


def _comparable(n_rows: int, n_columns: int, random_state: int = 0) -> np.ndarray:
    """The positions of as many rows as are quick to work on with all their columns."""
    most = int(np.clip(_SAMPLE_CELLS // max(n_columns, 1), _MIN_SAMPLE, SEARCH_ROWS))
    return sample_rows(n_rows, most, random_state=random_state)
