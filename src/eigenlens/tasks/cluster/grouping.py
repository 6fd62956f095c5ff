"""Fitted clusters, and the cluster that any row belongs to."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.methods.chain import Columns, ScoredRows

UNASSIGNED = -1
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """A row joins the group of its nearest anchor, if that is within `radius`.

    The anchors are k-means' centres or DBSCAN's core rows. `silhouettes` holds the counts that
    were tried, and `reaches` each row's distance to its `neighbours`-th neighbour, ascending.
    """

    gives: ClassVar[str] = "cluster"

    anchors: Floats
    groups: np.ndarray
    radius: float = np.inf
    neighbours: int = 0
    silhouettes: dict[int, float] = field(default_factory=dict)
    reaches: Floats | None = None

    @property
    def count(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    def assign(self, points: Floats) -> np.ndarray:
        """Each row's group; -1 for a row with no score, or in no dense region."""
        labels = np.full(len(points), UNASSIGNED)
        scored = ~np.isnan(points[:, 0])
        if self.count and scored.any():
            known = points[scored, : self.anchors.shape[1]].astype(np.float64, copy=False)
            nearest, distance = self._nearest(known)
            labels[scored] = np.where(distance <= self.radius, self.groups[nearest], UNASSIGNED)
        return labels

    def columns(self, rows: ScoredRows) -> Columns:
        return {self.gives: self.assign(rows.scores)}

    def _nearest(self, points: Floats) -> tuple[np.ndarray, Floats]:
        """Each point's nearest anchor, and its distance from that."""
        origin = self.anchors.mean(axis=0)
        anchors = self.anchors - origin
        half_squares = 0.5 * np.vecdot(anchors, anchors)
        blocks = np.array_split(points - origin, 1 + len(points) * len(anchors) // _BLOCK_CELLS)
        nearest = np.concatenate([(half_squares - b @ anchors.T).argmin(axis=1) for b in blocks])
        return nearest, np.linalg.norm(points - self.anchors[nearest], axis=1)
