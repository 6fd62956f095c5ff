"""Each row's nearest neighbours: how many a map keeps, and how many dimensions they span."""

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows
from eigenlens.methods.kernel.kernels import squared_distances

NEIGHBOURS = 10
NEIGHBOURHOOD_ROWS = 1000
"""Neighbours are sought within a sample of this many rows."""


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
