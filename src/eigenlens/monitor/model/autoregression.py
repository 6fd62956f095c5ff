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
from eigenlens.monitor.model.conditional import Gaussian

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
        errors = self._whitening.T @ self._to_errors.T
        return np.vstack([np.hstack([past, np.zeros((len(past), self.width))]), errors])

    @cached_property
    def stack(self) -> Gaussian:
        """The law of a row with its past."""
        return Gaussian(self.precision_root.T @ self.precision_root)

    def with_noise(self, variances: Floats) -> "VectorAutoregression":
        """The model of the same rows, with independent noise added to each column."""
        noise = np.diag(np.tile(variances, self.lags + 1))
        return replace(self, covariance=self.covariance + noise)

    def measure(self, history: Floats) -> Innovations:
        """Judge each row of `history` but the first `lags`, from the cells that are present."""
        rows, errors = history[self.lags :], self._predicted(history)
        np.subtract(rows, errors, out=errors)
        distance = _squared_lengths(self.whitened(errors))
        incomplete = np.isnan(distance).nonzero()[0]
        if not len(incomplete):
            return Innovations(distance, errors, rows, None)
        stack = stacked(history, incomplete + self.lags, self.lags)
        filled, missing = rows.copy(), np.zeros(len(rows))
        distance[incomplete], errors[incomplete], filled[incomplete] = self._measure_incomplete(
            stack
        )
        missing[incomplete] = np.isnan(stack[:, -self.width :]).mean(axis=1)
        return Innovations(distance, errors, filled, missing)

    def measure_row(self, row: Floats, past: Floats) -> tuple[float, Floats]:
        """The distance and errors of one row. They are NaN if it or its past is incomplete."""
        errors = row - past.ravel().dot(self._weights)
        whitened = errors.dot(self._whitening)
        return float(whitened.dot(whitened)), errors

    def whitened(self, errors: Floats) -> Floats:
        """Errors in coordinates where the squared length is the Mahalanobis distance."""
        return errors @ self._whitening

    def _predicted(self, history: Floats) -> Floats:
        """The pasts of every `lags`-th row lie end to end, so BLAS reads them without a copy."""
        lags, n_rows = self.lags, len(history) - self.lags
        predicted = np.empty((n_rows, self.width)) if lags else np.zeros((n_rows, self.width))
        for phase in range(min(lags, n_rows)):
            out = predicted[phase::lags]
            pasts = history[phase : phase + lags * len(out)].reshape(len(out), -1)
            np.matmul(pasts, self._weights, out=out)
        return predicted

    def _measure_incomplete(self, stack: Floats) -> tuple[Floats, Floats, Floats]:
        """The distance is that of the cells present, given the past cells present."""
        width, filled = self.width, self.stack.completed(stack)
        errors = filled[:, -width:] - filled[:, :-width] @ self._weights
        distance = _squared_lengths(self.whitened(errors))
        # The row moves the past's missing values from their means, which adds to the distance.
        if self.lags:
            distance += self._past.excess(filled[:, :-width], np.isnan(stack[:, :-width]))
        return distance, errors, filled[:, -width:]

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
        return self._to_errors.T @ self.covariance @ self._to_errors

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
