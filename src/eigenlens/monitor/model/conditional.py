"""What a full-rank Gaussian says about a row's missing cells, given those that are present."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats

_MAX_CELLS = 1 << 18  # that are gathered together
_GATHER_COST = 30  # of a gathered cell, in cells of a matrix product
_LARGE_SYSTEM = 32  # missing values in one row
_MAX_KEPT = 4


class Gaps(NamedTuple):
    """Rows that lack equally many values, those columns, and the places of those cells in a list.

    Where the rows share their columns, as while a sensor is silent, `columns` has one row for all.
    """

    rows: np.ndarray
    columns: np.ndarray
    cells: np.ndarray

    def picked(self, rows: Floats, matrix: Floats) -> Floats:
        """These cells of `rows @ matrix.T`, without the whole product while they are few."""
        own = rows if len(self.rows) == len(rows) else rows[self.rows]
        if len(self.columns) == 1:
            return np.asarray(own @ matrix[self.columns[0]].T)
        if _GATHER_COST * self.columns.shape[1] < len(matrix):
            return np.asarray(np.matvec(matrix.take(self.columns, axis=0), own))
        return np.take_along_axis(own @ matrix.T, self.columns, axis=1)

    def times(self, values: Floats, matrix: Floats) -> Floats:
        """`rows @ matrix`, for rows that hold the values in these cells and are zero elsewhere."""
        if len(self.columns) == 1:
            return np.asarray(values @ matrix[self.columns[0]])
        return np.asarray(np.vecmat(values, matrix.take(self.columns, axis=0)))


def grouped_gaps(rows: np.ndarray, columns: np.ndarray, width: int) -> Iterator[Gaps]:
    """The missing cells, which are listed row by row, in groups that can be solved together."""
    counts = np.bincount(rows)
    starts = np.cumsum(counts) - counts
    for count in set(counts.tolist()) - {0}:
        (group,) = (counts == count).nonzero()
        cells = starts[group, None] + np.arange(count)
        missing = columns[cells]
        if len(group) == 1 or (missing == missing[0]).all():
            yield Gaps(group, missing[:1], cells)
            continue
        size = max(2, _MAX_CELLS // (count * width))
        for part in (slice(start, start + size) for start in range(0, len(group), size)):
            yield Gaps(group[part], missing[part], cells[part])


def _gaps_of(absent: np.ndarray) -> Iterator[Gaps]:
    width = absent.shape[1]
    return grouped_gaps(*np.divmod(np.flatnonzero(absent), width), width)


class Gaussian:
    """A centred Gaussian, given by its precision matrix."""

    def __init__(self, precision: Floats) -> None:
        self.precision = precision
        self._kept: dict[bytes, Floats] = {}

    def completed(self, rows: Floats, noise: Floats | None = None) -> Floats:
        """The rows with each missing value at its conditional mean.

        With `noise` drawn from N(0, precision), they are draws from their conditional law.

        >>> Gaussian(np.linalg.inv([[1.0, 0.5], [0.5, 1.0]])).completed(np.array([[2.0, np.nan]]))
        array([[2., 1.]])
        """
        absent, filled = np.isnan(rows), rows.copy()
        filled[absent] = 0.0
        for gaps in _gaps_of(absent):
            cells, pull = (gaps.rows[:, None], gaps.columns), gaps.picked(filled, self.precision)
            filled[cells] = self.means(gaps, pull if noise is None else pull + noise[cells])
        return filled

    def means(self, gaps: Gaps, pull: Floats) -> Floats:
        """Of missing cells. `pull` is those cells of `rows @ precision`, with zeros in the gaps.

        A row's squared distance changes by `pull · means` when they take the zeros' place.
        """
        if len(gaps.columns) == 1:
            return np.asarray(-pull @ self._covariances(gaps.columns)[0])
        return -np.linalg.solve(self._among(gaps.columns), pull[..., None])[..., 0]

    def own_precisions(self, absent: np.ndarray) -> Floats:
        """For each cell, one over its variance given the other cells that its row has."""
        own = np.tile(self.precision.diagonal(), (len(absent), 1))
        for gaps in _gaps_of(absent):
            links = self.precision[gaps.columns]
            own[gaps.rows] -= (links * (self._covariances(gaps.columns) @ links)).sum(axis=1)
        return np.where(absent, np.inf, np.maximum(own, 1e-12))

    def _covariances(self, columns: np.ndarray) -> Floats:
        """Large shared systems are kept, as the same ones come back after every break in time."""
        if len(columns) > 1 or columns.size < _LARGE_SYSTEM:
            return np.linalg.inv(self._among(columns))
        key = columns.tobytes()
        if (covariance := self._kept.get(key)) is None:
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            covariance = self._kept[key] = np.linalg.inv(self._among(columns))
        return covariance

    def _among(self, columns: np.ndarray) -> Floats:
        cells = columns[:, :, None] * len(self.precision) + columns[:, None, :]
        return np.asarray(self.precision.take(cells))
