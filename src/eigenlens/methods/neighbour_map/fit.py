"""t-SNE, from scikit-learn, and UMAP, from the `umap` extra, each after a PCA step."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.neighbourhoods import neighbours_kept
from eigenlens.errors import InputError, import_extra
from eigenlens.messages import tr

MAX_MAPPED_ROWS = {"tsne": 10_000, "umap": 100_000}
"""Of a longer table a random sample is placed, which takes about a minute."""
_PRINCIPAL = 50  # further components are mostly noise, and slow the search for neighbours
_MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class NeighbourMap:
    """`points` is NaN for rows that were not placed.

    `kept` is the share of near neighbours that the map keeps, and `kept_linear` that which as many
    principal components keep. The map was made from `n_principal` components.
    """

    points: Floats
    kept: float
    kept_linear: float
    n_principal: int

    @property
    def n_placed(self) -> int:
        return int(np.isfinite(self.points[:, 0]).sum())


def map_neighbours(
    method: Literal["tsne", "umap"], rows: Rows, k: object = 2, *, scale: bool
) -> NeighbourMap:
    """Place rows in k dimensions so that neighbours stay together."""
    if not (isinstance(k, int) and 1 <= k <= min(3, rows.shape[1])):
        raise InputError(
            tr("a map has 1, 2 or 3 dimensions, and no more than the table; got {k!r}", k=k)
        )
    place = _tsne if method == "tsne" else _umap
    axes = fit_pca(rows, min(*rows.shape, _PRINCIPAL), scale=scale and not is_sparse(rows))
    scores = axes.scores(rows).astype(np.float64) / np.sqrt(axes.variances[0])
    known = np.flatnonzero(np.isfinite(scores[:, 0]))
    if len(known) < _MIN_ROWS:
        raise InputError(
            tr(
                "a map of neighbours needs {min_rows} rows, and got {n_rows}",
                min_rows=_MIN_ROWS,
                n_rows=len(known),
            )
        )
    chosen = known[sample_rows(len(known), MAX_MAPPED_ROWS[method])]
    points = np.full((len(scores), k), np.nan)
    placed = place(scores[chosen], k)
    points[chosen] = placed - placed.mean(axis=0)  # plots show the origin
    kept, kept_linear = neighbours_kept(scores, points, scores[:, :k])
    return NeighbourMap(points, kept, kept_linear, axes.k)


def _tsne(scores: Floats, k: int) -> Floats:
    from sklearn.manifold import TSNE

    perplexity = min(30.0, (len(scores) - 1) / 3)
    return np.asarray(TSNE(k, perplexity=perplexity, random_state=0).fit_transform(scores))


def _umap(scores: Floats, k: int) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ImportWarning)  # about TensorFlow, which is not needed
        umap = import_extra("umap", "umap")
        # Each version's own default layout will do, and newer ones warn that it is to change.
        warnings.filterwarnings("ignore", "compatibility_layout", FutureWarning)
        neighbours = min(15, len(scores) - 1)
        model = umap.UMAP(neighbours, n_components=k, init="pca", random_state=0, n_jobs=1)
        return np.asarray(model.fit_transform(scores))
