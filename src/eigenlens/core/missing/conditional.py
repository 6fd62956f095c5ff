"""What a row's observed cells say about its missing ones, under a low-rank Gaussian."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import singular_pairs

_WORKING_CELLS = 1 << 20
_SQUARE_COLUMNS = 2000  # up to here the precision matrix is formed whole


def ridge_for(values: Floats, n_rows: float) -> float:
    """How much noise to add to a correlation matrix with these eigenvalues before predicting.

    Sampling error moves eigenvalues in proportion to the noise level, read off as their median,
    and to columns over rows. So clean or plentiful data is barely shrunk, and wide data strongly.
    """
    n_columns = len(values)
    median = np.median(values[: max(1, min(int(n_rows) - 1, n_columns))])
    return max(float(median) * n_columns / max(n_rows, n_columns), 1e-9)


@dataclass(frozen=True, eq=False)
class Conditional:
    """A Gaussian under which `(rows - mean) / unit` has the precision matrix `I - axes.T @ axes`.

    `unit` is each column's noise deviation, and zero for a constant column.
    """

    mean: Floats
    unit: Floats
    axes: Floats

    @staticmethod
    def of_factors(mean: Floats, factors: Floats, noise: Floats) -> "Conditional":
        """From the covariance `factors.T @ factors + diag(noise**2)`."""
        singular, vectors = singular_pairs(factors * reciprocal(noise))
        return Conditional.of_eigenpairs(mean, noise, singular**2, vectors)

    @staticmethod
    def of_eigenpairs(
        mean: Floats, noise: Floats, values: Floats, vectors: Floats
    ) -> "Conditional":
        """From the eigenpairs of the signal's covariance, in units of the noise."""
        return Conditional(mean, noise, vectors * np.sqrt(values / (1 + values))[:, None])

    def fill(self, rows: Floats) -> Floats:
        """A copy of the rows with each NaN replaced by its expected value."""
        filled = np.array(rows, np.float64)
        for _ in self._filling(filled, spread=False):
            pass
        return filled

    def fill_with_spread(self, filled: Floats) -> Iterator[tuple[np.ndarray, np.ndarray, Floats]]:
        """Fill the missing values in place, a group of rows with equally many at a time.

        Yields the group's row numbers (g), their missing values' columns (g, m), and the covariance
        of those cells given the others (g, m, m), in units of the noise.
        """
        return self._filling(filled, spread=True)

    def _filling(
        self, filled: Floats, spread: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Floats]]:
        is_missing = np.isnan(filled)
        counts = is_missing.sum(axis=1)
        for m in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == m)
            widest = m if spread or m <= len(self.axes) else len(self.axes)
            height = max(
                1, _WORKING_CELLS // max(m * max(widest, len(self.axes) // 8), len(self.mean))
            )
            for start in range(0, len(alike), height):
                group = alike[start : start + height]
                columns = np.nonzero(is_missing[group])[1].reshape(-1, m)
                known = (filled[group] - self.mean) * self._gain
                np.put_along_axis(known, columns, 0.0, axis=1)
                pull = np.take_along_axis(self._pull(known), columns, axis=1)
                expected, covariance = self._solve(columns, pull[..., None], spread)
                filled[group[:, None], columns] = self.mean[columns] + self.unit[columns] * expected
                yield group, columns, covariance

    def _pull(self, known: Floats) -> Floats:
        """What the other cells predict for each cell that is zero, by the fewest products."""
        if len(self.mean) <= min(2 * len(self.axes), _SQUARE_COLUMNS):
            return np.asarray(-(known @ self._precision))
        return np.asarray(known @ self.axes.T @ self.axes)

    def _solve(self, columns: np.ndarray, pull: Floats, spread: bool) -> tuple[Floats, Floats]:
        """Solve with the missing cells' block of the precision, or Woodbury's smaller system."""
        m, rank = columns.shape[1], len(self.axes)
        if m > rank and not spread:
            tall = self.axes.T[columns]
            inner = np.eye(rank) - tall.mT @ tall
            return (pull + tall @ np.linalg.solve(inner, tall.mT @ pull))[..., 0], np.empty(0)
        if len(self.mean) <= _SQUARE_COLUMNS:
            block = self._precision[columns[:, :, None], columns[:, None, :]]
        else:
            tall = self.axes.T[columns]
            block = np.eye(m) - tall @ tall.mT
        if not spread:
            return np.linalg.solve(block, pull)[..., 0], np.empty(0)
        covariance = np.linalg.inv(block)
        return (covariance @ pull)[..., 0], covariance

    @cached_property
    def _gain(self) -> Floats:
        return reciprocal(self.unit)

    @cached_property
    def _precision(self) -> Floats:
        return np.eye(len(self.mean)) - self.axes.T @ self.axes


def reciprocal(values: Floats) -> Floats:
    """One over each value, and zero for a zero."""
    return np.asarray(np.divide(1, values, np.zeros(len(values)), where=values > 0))
