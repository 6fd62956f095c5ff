"""Kernels, under scikit-learn's names and formulas, and a default width for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, unit_rows
from eigenlens.core.threads import even_slices, in_threads, thread_count
from eigenlens.errors import ColumnError, check_choice
from eigenlens.messages import tr

KERNELS = (
    "rbf",
    "linear",
    "poly",
    "polynomial",
    "sigmoid",
    "cosine",
    "laplacian",
    "chi2",
    "additive_chi2",
    "precomputed",
)
TILE = 400
"""The side of a piece of kernel matrix that stays in the processor's cache."""
_WIDTH_ROWS = 400
_NEAR = 0.15
_THIN = 128


@dataclass(frozen=True)
class Kernel:
    """A similarity of two rows: one of `KERNELS`, or a function of two rows."""

    name: str | Callable[..., Any] = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.name):
            check_choice("kernel", self.name, KERNELS)

    @property
    def ignores_shift(self) -> bool:
        """Whether moving all rows together leaves the centred kernel matrix as it is."""
        return self.name in ("rbf", "linear", "laplacian")

    @property
    def needs_counts(self) -> bool:
        return self.name in ("chi2", "additive_chi2")

    @property
    def has_width(self) -> bool:
        return self.name in ("rbf", "laplacian", "chi2", "poly", "polynomial", "sigmoid")

    @property
    def definite(self) -> bool:
        """Whether the centred kernel matrix is sure to have no negative eigenvalue."""
        if self.name in ("poly", "polynomial"):
            return self.coef0 >= 0
        return not (callable(self.name) or self.name in ("sigmoid", "precomputed"))

    def is_quick(self, n_columns: int) -> bool:
        """Whether its values come from one thin matrix product."""
        return self.name in ("rbf", "linear", "cosine") and n_columns <= _THIN

    def __call__(self, rows: Floats, anchors: Floats) -> Floats:
        """Rows by anchors. Precomputed, the rows are the values and the anchors positions."""
        match self.name:
            case "precomputed":
                return rows[:, anchors[:, 0].astype(int)]
            case "linear":
                return rows @ anchors.T
            case "cosine":
                return unit_rows(rows) @ unit_rows(anchors).T
            case "poly" | "polynomial":
                return (self.gamma * rows @ anchors.T + self.coef0) ** self.degree
            case "sigmoid":
                return np.tanh(self.gamma * rows @ anchors.T + self.coef0)
            case "additive_chi2":
                return self._distances(rows, anchors, -1.0)
            case "rbf" | "laplacian" | "chi2":
                values = self._distances(rows, anchors, -self.gamma)
                return np.exp(values, out=values)
        return _pairwise(rows, anchors, self.name)

    def times(self, rows: Floats, anchors: Floats, weights: Floats) -> Floats:
        """`kernel(rows, anchors) @ weights`, a tile at a time."""
        product = np.zeros((len(rows), weights.shape[1]))

        def multiply(part: slice) -> None:
            for start in range(part.start, part.stop, TILE):
                down = slice(start, min(start + TILE, part.stop))
                for across in (slice(i, i + 4 * TILE) for i in range(0, len(anchors), 4 * TILE)):
                    product[down] += self(rows[down], anchors[across]) @ weights[across]

        in_threads(multiply, even_slices(len(rows), thread_count(len(rows) * len(anchors))))
        return product

    def default_gamma(self, rows: Floats) -> float:
        """The gamma at which a row's similarity to the nearest 15% of the others is over 1 / e.

        The usual median distance is too wide to see curvature in few dimensions. In many, distances
        are all alike and the two rules agree.
        """
        sample = rows[:: 1 + len(rows) // _WIDTH_ROWS]
        if self.name not in ("rbf", "laplacian", "chi2"):
            return 1 / (float(np.mean(np.sum(sample**2, axis=1))) or 1.0)
        distances = self._distances(sample, sample, 1.0)
        apart = distances[distances > 1e-12 * np.abs(distances).max()]
        return 1 / float(np.quantile(apart, _NEAR)) if len(apart) else 1.0

    def _distances(self, rows: Floats, anchors: Floats, factor: float) -> Floats:
        if self.name == "rbf":
            return squared_distances(rows, anchors, factor)
        if self.name == "laplacian":
            return factor * _pairwise(rows, anchors, "cityblock")
        if (negative := (rows < 0).any(axis=0)).any():
            message = tr(
                "the {kernel} kernel compares counts, and there are negative values in "
                "{{columns}}; use another kernel",
                kernel=self.name,
            )
            raise ColumnError(message, np.flatnonzero(negative))
        total = np.zeros((len(rows), len(anchors)))
        for ours, theirs in zip(rows.T[:, :, None], anchors.T, strict=True):
            total += (ours - theirs) ** 2 / np.maximum(ours + theirs, np.finfo(np.float64).tiny)
        return factor * total


def squared_distances(rows: Floats, anchors: Floats, factor: float = 1.0) -> Floats:
    """`factor` times the squared distances; the rows should be centred."""
    ours = factor * np.vecdot(rows, rows)
    theirs = factor * np.vecdot(anchors, anchors)
    if 4 * rows.shape[1] < len(rows):  # copying thin rows costs less than passes over the result
        left = np.column_stack([-2 * factor * rows, ours, np.ones(len(rows))])
        return np.asarray(left @ np.column_stack([anchors, np.ones(len(anchors)), theirs]).T)
    squares: Floats = rows @ anchors.T
    squares *= -2 * factor
    squares += ours[:, None]
    squares += theirs
    return squares


def _pairwise(rows: Floats, anchors: Floats, metric: Any) -> Floats:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(rows, anchors, metric))
