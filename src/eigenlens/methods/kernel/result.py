"""A kernel PCA, with what it shows that no straight projection can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURHOOD_ROWS, Neighbourhoods, neighbours_kept
from eigenlens.methods.kernel.fit import KernelFit
from eigenlens.methods.preparation import blank
from eigenlens.table.target import Target

_BETWEEN = 0.87  # of a score's variance; halving one even spread gives 0.75, and an arc 0.81
_MIN_GROUP = 0.1
_MIN_GAIN = 0.15
_ROWS_A_SCORE = 10


@dataclass(frozen=True)
class Parting:
    """The shares of rows that a straight cut puts in their group, in the scores and the columns.

    The groups are those of the column `label`, or else ones that the rows form by themselves.
    """

    label: str | None
    in_scores: float
    in_columns: float


@brief
@dataclass(frozen=True, eq=False)
class KernelResult:
    """The shares of near neighbours that a fit keeps, and that as many plain components keep."""

    fit: KernelFit
    kept: float
    kept_linear: float
    parting: Parting | None = None


def compare_with_pca(fit: KernelFit, rows: Rows, labels: Sequence[Target] = ()) -> KernelResult:
    """Count the neighbours kept in a sample of the rows, and seek groups that only it parts."""
    placed = np.flatnonzero(~blank(rows))
    sample = placed[sample_rows(len(placed), NEIGHBOURHOOD_ROWS)]
    standard, scores = fit.standardise(rows[sample]), fit.scores(rows[sample])
    linear = fit_pca(standard, min(fit.k, *standard.shape)).scores(standard)
    kept, kept_linear = neighbours_kept(standard, scores, linear)
    parting = _parting(standard, scores, [label.take(sample) for label in labels])
    return KernelResult(fit, kept, kept_linear, parting)


def _parting(standard: Floats, scores: Floats, labels: Sequence[Target]) -> Parting | None:
    groupings: list[tuple[str | None, Floats]] = [(c.name, c.values) for c in labels if c.classes]
    groupings += [(None, groups) for groups in (_islands(standard), *map(_halves, scores.T))]
    for label, groups in groupings:
        known = ~np.isnan(groups)
        if known.sum() >= _ROWS_A_SCORE * (scores.shape[1] + len(np.unique(groups[known]))):
            ours, theirs = (
                _accuracy(points[known], groups[known]) for points in (scores, standard)
            )
            if ours - theirs >= _MIN_GAIN:
                return Parting(label, ours, theirs)
    return None


def _islands(standard: Floats) -> Floats:
    """Each row's set of rows that chains of near neighbours link; NaN in a small set."""
    nearest = Neighbourhoods(standard).nearest
    links = np.repeat(np.arange(len(nearest)), nearest.shape[1]), nearest.ravel()
    graph = coo_array((np.ones(nearest.size), links), shape=(len(nearest), len(nearest)))
    islands = connected_components(graph, directed=False)[1]
    return np.where(np.bincount(islands)[islands] >= _MIN_GROUP * len(islands), islands, np.nan)


def _halves(score: Floats) -> Floats:
    """Each row's side of the best cut (Otsu, 1979); NaN unless that leaves two tight groups."""
    ordered, n = np.sort(score - score.mean()), len(score)
    sizes = np.arange(1, n)
    between = np.cumsum(ordered)[:-1] ** 2 * n / (sizes * (n - sizes))
    cut = int(between.argmax())
    tight = between[cut] > _BETWEEN * (ordered @ ordered)
    if not tight or not _MIN_GROUP * n <= cut < (1 - _MIN_GROUP) * n:
        return np.full(n, np.nan)
    return np.asarray(score - score.mean() > ordered[cut], np.float64)


def _accuracy(points: Floats, groups: Floats) -> float:
    """Of least squares on the groups' indicators, in which every group weighs the same."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    design, root = np.column_stack([points, np.ones(len(points))]), sizes[codes, None] ** -0.5
    weights = np.linalg.lstsq(design * root, np.eye(len(sizes))[codes] * root)[0]
    return float(np.average((design @ weights).argmax(axis=1) == codes, weights=root[:, 0] ** 2))
