"""Each row's nearest neighbours: how many a map keeps, and how many dimensions they span."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import sample_rows
from eigenlens.methods.kernel.kernels import squared_distances

NEIGHBOURS = 10
NEIGHBOURHOOD_ROWS = 1000
"""Neighbours are sought within a sample of this many rows."""
_MIN_COLUMNS, _MIN_ROWS = 32, 100  # smaller tables are not compressed for a search
_MAX_CELLS = 4_000_000
_GOOD_RECALL = 0.8


@dataclass(frozen=True, eq=False)
class RecallCurve:
    """The share of each row's nearest neighbours, among `n_rows`, that each k keeps.

    `unit_rows` says that every row has length 1, as embeddings that are made to be searched do.
    """

    counts: np.ndarray
    recalls: Floats
    n_rows: int
    n_columns: int
    unit_rows: bool

    @property
    def k(self) -> int:
        """The fewest that keep four neighbours in five."""
        return self.reaching(_GOOD_RECALL)

    def reaching(self, recall: float) -> int:
        """The fewest with this recall, or else the most that were tried."""
        good = self.recalls >= recall
        return int(self.counts[good.argmax() if good.any() else -1])

    def at(self, k: int) -> float:
        """The recall of the largest count up to k."""
        return float(self.recalls[np.searchsorted(self.counts, k, side="right") - 1])

    def to_dict(self) -> dict[str, object]:
        """The curve as plain values."""
        return {"k": self.counts.tolist(), "recall": self.recalls.tolist(), "rows": self.n_rows}


class Neighbourhoods:
    """The nearest others of each of some complete rows, of which there must be at least two."""

    def __init__(self, rows: Floats) -> None:
        centred = np.asarray(rows, np.float64) - rows.mean(axis=0)
        squares = squared_distances(centred, centred)
        np.fill_diagonal(squares, np.inf)
        count = max(1, min(NEIGHBOURS, len(rows) // 3))
        self.nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        self._squares = np.sort(np.take_along_axis(squares, self.nearest, axis=1), axis=1)

    @property
    def dimension(self) -> float:
        """The intrinsic dimension, by how fast distances grow (Levina and Bickel, 2004)."""
        logs = np.log(np.maximum(self._squares, 1e-12 * self._squares.max() or 1.0)) / 2
        return 1 / max(float(np.mean(logs[:, -1:] - logs[:, :-1])), 1e-3)

    @property
    def consecutive(self) -> float:
        """The share of rows that have the next row among their neighbours."""
        return float((self.nearest == np.arange(1, len(self.nearest) + 1)[:, None]).any(1).mean())

    def kept_by(self, points: Floats) -> float:
        """The share of neighbours that are still neighbours among these points for the rows."""
        there = Neighbourhoods(points).nearest
        return float((self.nearest[:, :, None] == there[:, None, :]).any(axis=2).mean())


def neighbours_kept(rows: Floats, *maps: Floats) -> list[float]:
    """For each map of complete rows, the share of their neighbours that it keeps, on a sample."""
    placed = np.flatnonzero(np.isfinite(np.hstack(maps)).all(axis=1))
    sample = placed[sample_rows(len(placed), NEIGHBOURHOOD_ROWS)]
    original = Neighbourhoods(rows[sample])
    return [original.kept_by(points[sample]) for points in maps]


def recall_curve(
    whole: Decomposition, rows: Rows, include: Iterable[int], *, needed: bool = False
) -> RecallCurve | None:
    """The recall at 1, 2, 3, 4, 6, 8, 12, ... components, and at those in `include`.

    None for a table of few columns or rows, unless the curve is `needed`.
    """
    n_rows, n_columns = rows.shape
    n_sampled = min(NEIGHBOURHOOD_ROWS, _MAX_CELLS // n_columns)
    if not needed and (n_columns < _MIN_COLUMNS or min(n_rows, n_sampled) < _MIN_ROWS):
        return None
    sample = whole.impute(dense(rows[sample_rows(n_rows, max(n_sampled, _MIN_ROWS))]))
    standard = whole.standardise(sample[~np.isnan(sample[:, 0])])
    original, scores = Neighbourhoods(standard), standard @ whole.components.T
    ladder = [step << power for power in range(whole.k.bit_length()) for step in (1, 3)]
    counts = np.unique(np.minimum([*ladder, *include], whole.k))
    recalls = np.array([original.kept_by(scores[:, :k]) for k in counts])
    unit_rows = np.allclose(np.linalg.norm(sample, axis=1), 1, atol=0.01)
    return RecallCurve(counts, recalls, len(standard), n_columns, unit_rows)
