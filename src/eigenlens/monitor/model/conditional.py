"""What a full-rank Gaussian says about a row's missing cells, given those that are present."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks import Floats

_MAX_CELLS = 1 << 21  # of the stacked systems that are solved together
_GATHER_COST = 30  # of a gathered cell, in cells of a matrix product
_LARGE_SYSTEM = 32  # missing values in one row
_MAX_KEPT = 4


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
        for group, missing, covariance in self._groups(absent):
            cells = group[:, None], missing
            pull = self._pull(filled if len(group) == len(rows) else filled[group], missing)
            if noise is not None:
                pull += noise[cells]
            filled[cells] = -np.matvec(covariance, pull)
        return filled

    def excess(self, filled: Floats, absent: np.ndarray) -> Floats:
        """How much further out the rows lie than with the `absent` cells at their means."""
        excess = np.zeros(len(filled))
        for group, missing, covariance in self._groups(absent):
            pull = self._pull(filled[group], missing)
            excess[group] = np.vecdot(pull, np.matvec(covariance, pull))
        return excess

    def own_precisions(self, absent: np.ndarray) -> Floats:
        """For each cell, one over its variance given the other cells that its row has."""
        own = np.tile(self.precision.diagonal(), (len(absent), 1))
        for group, missing, covariance in self._groups(absent):
            links = self.precision[missing]
            own[group] -= (links * (covariance @ links)).sum(axis=1)
        return np.where(absent, np.inf, np.maximum(own, 1e-12))

    def _pull(self, rows: Floats, missing: np.ndarray) -> Floats:
        """The missing cells of `rows @ precision`, without the whole product while they are few."""
        if len(missing) == 1:
            return np.asarray(rows @ self.precision[missing[0]].T)
        if _GATHER_COST * missing.shape[1] < len(self.precision):
            return np.asarray(np.matvec(self.precision[missing], rows))
        return np.take_along_axis(rows @ self.precision, missing, axis=1)

    def _groups(self, absent: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, Floats]]:
        """Rows that lack equally many values, those columns, and their conditional covariances.

        Where the rows share their columns, as while a sensor is silent, one system serves them all.
        """
        width, cells = absent.shape[1], np.flatnonzero(absent)
        rows, columns = np.divmod(cells, width)
        counts = np.bincount(rows)[rows]
        for count in set(counts.tolist()):
            alike = counts == count
            group, missing = rows[alike][::count], columns[alike].reshape(-1, count)
            if len(group) == 1 or (missing == missing[0]).all():
                yield group, missing[:1], self._shared_covariance(missing[:1])
                continue
            size = max(1, _MAX_CELLS // (count * width))
            for part in (slice(start, start + size) for start in range(0, len(group), size)):
                yield group[part], missing[part], self._covariances(missing[part])

    def _shared_covariance(self, missing: np.ndarray) -> Floats:
        """Large systems are kept, as the same ones come back after every break in time."""
        if missing.size < _LARGE_SYSTEM:
            return self._covariances(missing)
        key = missing.tobytes()
        if (covariance := self._kept.get(key)) is None:
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            covariance = self._kept[key] = self._covariances(missing)
        return covariance

    def _covariances(self, missing: np.ndarray) -> Floats:
        return np.linalg.inv(self.precision[missing[:, :, None], missing[:, None, :]])
