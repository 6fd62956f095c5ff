"""Find groups among scores with scikit-learn's k-means or DBSCAN, and choose their settings."""

import warnings

import numpy as np
from sklearn.cluster import DBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.tasks.cluster.grouping import UNASSIGNED, Grouping

SEARCH_ROWS = 5000
"""Counts and radii are chosen, and DBSCAN's dense regions found, on at most this many rows."""
SILHOUETTE_ROWS = 2000
_USUAL_COUNTS = 10
_MAX_COUNTS = 40
_LARGEST_SHARE = 0.95
_CLOUDS, _CLOUD_ROWS = 3, 500
_WIDENINGS = (1.5, 1.25)


class Silhouette:
    """Judges any labelling of some points, from the distances within one seeded sample."""

    def __init__(self, points: Floats, random_state: int) -> None:
        self._rows = sample_rows(len(points), SILHOUETTE_ROWS, random_state=random_state)
        self._distances = pairwise_distances(points[self._rows])

    def __call__(self, labels: np.ndarray) -> float:
        """The mean silhouette of the rows that are in a group; NaN without two groups."""
        labels = labels[self._rows]
        kept = labels != UNASSIGNED
        groups, own, sizes = np.unique(labels[kept], return_inverse=True, return_counts=True)
        if not 1 < len(groups) < len(own):
            return float("nan")
        # One matrix product gives what scikit-learn's silhouette_score adds up a row at a time.
        sums = (self._distances @ (labels[:, None] == groups).astype(float))[kept]
        mine = own[:, None] == np.arange(len(groups))
        inside = sums[mine] / np.maximum(sizes[own] - 1, 1)
        outside = np.where(mine, np.inf, sums / sizes).min(axis=1)
        widths = safe_divide(outside - inside, np.maximum(inside, outside))
        return float(np.mean(widths * (sizes[own] > 1)))


def k_means(points: Floats, count: int | None, random_state: int) -> Grouping:
    """Find `count` groups, or as many as give the best silhouette."""
    sample = points[
        sample_rows(len(points), max(SEARCH_ROWS, 20 * (count or 0)), random_state=random_state)
    ]
    distinct = distinct_rows(sample)
    if count and count > distinct:
        raise InputError(
            tr(
                "{n_clusters:,} clusters are more than the {n_distinct:,} different rows",
                n_clusters=count,
                n_distinct=distinct,
            )
        )
    silhouettes: dict[int, float] = {}
    if count is None:
        count, silhouettes = _best_count(sample, min(distinct, len(sample) - 1), random_state)
    fitted = _fitted(sample, count, n_init=10, random_state=random_state)
    if len(sample) < len(points):
        fitted = _fitted(points, count, init=fitted.cluster_centers_, n_init=1, max_iter=50)
    ranks = _ranks_by_size(fitted.labels_, count)
    return Grouping(fitted.cluster_centers_, ranks, silhouettes=silhouettes)


def dbscan(points: Floats, radius: float | None, neighbours: int, random_state: int) -> Grouping:
    """Find dense regions. Without a radius, start from the bend of the neighbour distances."""
    sample = points[sample_rows(len(points), SEARCH_ROWS, random_state=random_state)]
    distances = NearestNeighbors(n_neighbors=neighbours).fit(sample).kneighbors(sample)[0]
    reaches = np.sort(distances[:, -1])
    if radius is None:
        bend = reaches[np.argmax(np.linspace(reaches[0], reaches[-1], len(reaches)) - reaches)]
        fitted = _widened(sample, max(float(bend), 1e-6 * float(sample.std())), neighbours)
    else:
        fitted = DBSCAN(radius, min_samples=neighbours).fit(sample)
    found = fitted.labels_[fitted.labels_ != UNASSIGNED]
    ranks = _ranks_by_size(found, 0)[fitted.labels_[fitted.core_sample_indices_]]
    return Grouping(fitted.components_, ranks, float(fitted.eps), neighbours, reaches=reaches)


def cloud_silhouette(points: Floats, count: int, random_state: int) -> float:
    """The silhouette that k-means reaches by merely slicing one Gaussian cloud of this shape.

    A long, thin cloud reaches 0.55, which passes for well separated.
    """
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    n_rows = min(len(points), max(_CLOUD_ROWS, 2 * count))
    clouds = np.random.default_rng(random_state).standard_normal((_CLOUDS, n_rows, len(spreads)))
    return max(
        Silhouette(cloud, random_state)(
            _fitted(cloud, count, n_init=1, random_state=random_state).labels_
        )
        for cloud in clouds * spreads
    )


def distinct_rows(points: Floats) -> int:
    """How many different rows there are."""
    return len({row.tobytes() for row in points + 0.0})  # adding zero turns -0.0 into 0.0


def _best_count(points: Floats, most: int, random_state: int) -> tuple[int, dict[int, float]]:
    """A count that only splits off a few stray rows scores well and helps nobody: it comes last."""
    silhouette, silhouettes = Silhouette(points, random_state), {}
    best, merit = 2, -np.inf
    for count in range(2, min(most, _MAX_COUNTS) + 1):
        labels = _fitted(points, count, n_init=3, random_state=random_state).labels_
        silhouettes[count] = silhouette(labels)
        lopsided = np.bincount(labels).max() > _LARGEST_SHARE * len(labels)
        if (own := silhouettes[count] - 2 * lopsided) > merit:
            best, merit = count, own
        if count >= max(_USUAL_COUNTS, best + 2):
            break
    return best, silhouettes


def _fitted(points: Floats, count: int, **settings: object) -> KMeans:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # rows that differ only by rounding
        return KMeans(count, **settings).fit(points)


def _widened(points: Floats, radius: float, neighbours: int) -> DBSCAN:
    """The bend leaves each group's fringe out; take it in, as far as the groups stay apart."""

    def sizeable(fitted: DBSCAN) -> int:
        sizes = np.bincount(fitted.labels_ + 1)[1:]
        return int(np.count_nonzero(sizes >= max(2 * neighbours, len(points) // 100)))

    first = DBSCAN(radius, min_samples=neighbours).fit(points)
    wider = (DBSCAN(radius * gain, min_samples=neighbours).fit(points) for gain in _WIDENINGS)
    return next((f for f in wider if sizeable(f) >= max(sizeable(first), 2)), first)


def _ranks_by_size(labels: np.ndarray, count: int) -> np.ndarray:
    """Number the groups from the largest down, so that the numbers do not depend on the seed."""
    return np.argsort(np.argsort(-np.bincount(labels, minlength=count), kind="stable"))
