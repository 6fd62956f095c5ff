"""Vector autoregression: predict a row from the rows before it, and measure the innovation.

Keeping every component of the prediction error makes this a full-rank form of dynamic PCA (Ku,
Storer and Georgakis, 1995), with no number of components to choose.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.monitor.model.conditional import Gaussian, grouped_gaps

RIDGE = 0.01
"""Added to the variances of the lagged rows in the regression, in standardised units."""
FLOOR = 1e-4
"""The least variance that any direction is credited with, in standardised units."""


class Innovations(NamedTuple):
    """One-step prediction errors.

    For each row: the squared Mahalanobis `distance` of its error, the `errors` by column, the row
    with its missing values `filled`, and the share that was `missing` (None if no row had any).
    """

    distance: Floats
    errors: Floats
    filled: Floats
    missing: Floats | None

    def take(self, rows: np.ndarray) -> "Innovations":
        missing = None if self.missing is None else self.missing[rows]
        return Innovations(self.distance[rows], self.errors[rows], self.filled[rows], missing)


@dataclass(frozen=True, eq=False)
class VectorAutoregression:
    """A Gaussian for a standardised row and the `lags` rows before it, laid out oldest first."""

    covariance: Floats
    lags: int
    ridge: float = RIDGE
    floor: float = FLOOR

    @cached_property
    def width(self) -> int:
        return len(self.covariance) // (self.lags + 1)

    @cached_property
    def no_past(self) -> Floats:
        """What comes before the first row, and before the first after a break."""
        return np.full((self.lags, self.width), np.nan)

    @cached_property
    def row(self) -> Gaussian:
        """The law of one row alone."""
        covariance = self.covariance[-self.width :, -self.width :]
        return Gaussian(floored_inverse(covariance, self.floor))

    @cached_property
    def error_deviations(self) -> Floats:
        return np.asarray(np.sqrt(self._error_covariance.diagonal().clip(0) + self.floor))

    @cached_property
    def error_precisions(self) -> Floats:
        """One over the variance of each column's error, given the other columns' errors."""
        return _squared_lengths(self._whitening)

    @cached_property
    def step_variances(self) -> Floats:
        """Of each column's change from one row to the next, for a model with lags."""
        now, before = np.arange(-self.width, 0), np.arange(-2 * self.width, -self.width)
        covariance = self.covariance
        steps = covariance[now, now] + covariance[before, before] - 2 * covariance[now, before]
        return np.asarray(steps.clip(0) + self.floor)

    @cached_property
    def precision_root(self) -> Floats:
        """R such that RᵀR is the precision of a stacked row."""
        past = np.linalg.cholesky(self._past.precision).T
        return np.vstack([np.pad(past, ((0, 0), (0, self.width))), self._to_whitened.T])

    @cached_property
    def stack(self) -> Gaussian:
        """The law of a row with its past."""
        precision, past = self._to_whitened @ self._to_whitened.T, slice(-self.width)
        precision[past, past] += self._past.precision
        return Gaussian(precision)

    def with_noise(self, variances: Floats) -> "VectorAutoregression":
        """The model of the same rows, with independent noise added to each column."""
        noise = np.diag(np.tile(variances, self.lags + 1))
        return replace(self, covariance=self.covariance + noise)

    def measure(self, history: Floats) -> Innovations:
        """Judge each row of `history` but the first `lags`, from the cells that are present."""
        absent = np.isnan(history)
        known = np.where(absent, 0.0, history) if (incomplete := absent.any()) else history
        rows, errors = known[self.lags :], self._predicted(known)
        np.subtract(rows, errors, out=errors)
        whitened = self.whitened(errors)
        found = Innovations(_squared_lengths(whitened), errors, rows, None)
        return self._with_gaps_filled(found, whitened, known, absent) if incomplete else found

    def measure_row(self, row: Floats, past: Floats) -> tuple[float, Floats]:
        """The distance and errors of one row. They are NaN if it or its past is incomplete."""
        errors = row - past.ravel().dot(self._weights)
        whitened = errors.dot(self._whitening)
        return float(whitened.dot(whitened)), errors

    def whitened(self, errors: Floats) -> Floats:
        """Errors in coordinates where the squared length is the Mahalanobis distance."""
        return errors @ self._whitening

    def error_contributions(self, errors: Floats) -> Floats:
        """How much of one row's distance would go without each column's error."""
        return np.asarray(
            np.square(self._whitening @ self.whitened(errors)) / self.error_precisions
        )

    def _predicted(self, history: Floats) -> Floats:
        """The pasts of every `lags`-th row lie end to end, so BLAS reads them without a copy."""
        lags, n_rows = self.lags, len(history) - self.lags
        predicted = np.empty((n_rows, self.width)) if lags else np.zeros((n_rows, self.width))
        for phase in range(min(lags, n_rows)):
            out = predicted[phase::lags]
            pasts = history[phase : phase + lags * len(out)].reshape(len(out), -1)
            np.matmul(pasts, self._weights, out=out)
        return predicted

    def _with_gaps_filled(
        self, found: Innovations, whitened: Floats, known: Floats, absent: np.ndarray
    ) -> Innovations:
        """Correct in place what was `found` with zeros for the missing values.

        The distance is that of a stacked row's cells present, less that of its past cells present.
        """
        distance, errors, filled, _ = found
        width, n_past = self.width, self.lags * self.width
        rows, columns = np.divmod(np.flatnonzero(self._stacks(absent)), n_past + width)
        (earlier,), (own,) = (columns < n_past).nonzero(), (columns >= n_past).nonzero()
        pasts, (pulls, means) = self._stacks(known)[:, :n_past], np.zeros((2, len(rows)))
        for gaps in grouped_gaps(rows[earlier], columns[earlier], n_past):
            pull = pulls[earlier[gaps.cells]] = gaps.picked(pasts, self._past.precision)
            distance[gaps.rows] -= np.vecdot(pull, self._past.means(gaps, pull))
        for gaps in grouped_gaps(rows, columns, width):
            pull = pulls[gaps.cells] + gaps.picked(whitened, self._to_whitened)
            values = means[gaps.cells] = self.stack.means(gaps, pull)
            distance[gaps.rows] += np.vecdot(pull, values)
            errors[gaps.rows] += gaps.times(values, self._to_errors)
        filled[rows[own], columns[own] - n_past] = means[own]
        missing = np.bincount(rows[own], minlength=len(filled)) / width
        return Innovations(np.maximum(distance, 0), errors, filled, missing)

    def _stacks(self, history: np.ndarray) -> np.ndarray:
        """Each row behind its past, as a view."""
        history = np.ascontiguousarray(history)
        shape = len(history) - self.lags, len(self.covariance)
        strides = self.width * history.itemsize, history.itemsize
        return np.ndarray(shape, history.dtype, history, strides=strides)

    @cached_property
    def _past(self) -> Gaussian:
        past = self.covariance[: -self.width, : -self.width]
        return Gaussian(np.linalg.inv(past + self.ridge * np.eye(len(past))))

    @cached_property
    def _weights(self) -> Floats:
        return self._past.precision @ self.covariance[: -self.width, -self.width :]

    @cached_property
    def _to_errors(self) -> Floats:
        return np.vstack([-self._weights, np.eye(self.width)])

    @cached_property
    def _error_covariance(self) -> Floats:
        past, now = slice(-self.width), slice(-self.width, None)
        crossed = self.covariance[now] - self._weights.T @ self.covariance[past]
        return np.asarray(crossed[:, now] - crossed[:, past] @ self._weights)

    @cached_property
    def _to_whitened(self) -> Floats:
        return np.vstack([-self._weights @ self._whitening, self._whitening])

    @cached_property
    def _whitening(self) -> Floats:
        return inverse_root(self._error_covariance, self.floor)


def stacked(history: Floats, rows: np.ndarray, lags: int) -> Floats:
    """These rows, each behind the `lags` rows before it.

    >>> stacked(np.array([[1.0], [2.0], [3.0]]), np.array([1, 2]), 1)
    array([[1., 2.],
           [2., 3.]])
    """
    return np.reshape(history[rows[:, None] + np.arange(-lags, 1)], (len(rows), -1))


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.vecdot(rows, rows))


def floored_inverse(covariance: Floats, floor: float) -> Floats:
    """The precision, which exists even where sensors duplicate each other."""
    return np.linalg.inv(covariance + floor * np.eye(len(covariance)))


def inverse_root(covariance: Floats, floor: float) -> Floats:
    """The principal axes, every one of them, each divided by its deviation."""
    values, axes = eigenpairs(covariance)
    return np.ascontiguousarray(axes.T / np.sqrt(values.clip(0) + floor))
