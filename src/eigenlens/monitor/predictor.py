"""Predict a row from the rows before it, and measure how surprising the error is."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.monitor.conditional import completed

RIDGE = 0.01
FLOOR = 1e-6
"""The least variance that any direction is credited with, in standardised units."""


class Surprise(NamedTuple):
    """For each row: the squared Mahalanobis length of its prediction error, that error by column,
    the row with its gaps filled, and the share of it that was missing (None if no row had gaps)."""

    distance: Floats
    errors: Floats
    filled: Floats
    missing: Floats | None

    def take(self, rows: np.ndarray) -> "Surprise":
        missing = None if self.missing is None else self.missing[rows]
        return Surprise(self.distance[rows], self.errors[rows], self.filled[rows], missing)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A Gaussian for a standardised row and the `lags` rows before it, laid out oldest first."""

    covariance: Floats
    lags: int

    @cached_property
    def width(self) -> int:
        return len(self.covariance) // (self.lags + 1)

    @cached_property
    def row_precision(self) -> Floats:
        """The inverse covariance of one row alone."""
        return floored_inverse(self.covariance[-self.width :, -self.width :])

    @cached_property
    def error_deviations(self) -> Floats:
        return np.asarray(np.sqrt(self._error_covariance.diagonal().clip(0) + FLOOR))

    @cached_property
    def precision_root(self) -> Floats:
        """R such that RᵀR is the precision of a stacked row."""
        past = np.linalg.cholesky(self._past_precision).T
        errors = self._whitening.T @ self._to_errors.T
        return np.vstack([np.hstack([past, np.zeros((len(past), self.width))]), errors])

    @cached_property
    def precision(self) -> Floats:
        return self.precision_root.T @ self.precision_root

    def measure(self, history: Floats) -> Surprise:
        """Judge each row of `history` but the first `lags`, from the cells that are present."""
        if np.isnan(np.vdot(history, history)):
            return self._measure_with_gaps(history)
        rows = history[self.lags :]
        errors = rows
        for lag, weights in enumerate(self._weights_by_lag):
            errors = errors - history[lag : lag + len(rows)] @ weights
        whitened = errors @ self._whitening
        return Surprise(np.vecdot(whitened, whitened), errors, rows, None)

    def _measure_with_gaps(self, history: Floats) -> Surprise:
        """The distance is that of the cells present, given the past cells present."""
        width, stack = self.width, stacked(history, self.lags)
        filled = completed(stack, self.precision)
        errors = filled[:, -width:] - filled[:, :-width] @ self._weights
        whitened = errors @ self._whitening
        distance = np.vecdot(whitened, whitened)
        # The row pulls the past's gaps from where the past alone puts them, and pays for that.
        past = stack[:, :-width]
        if len(unsure := np.flatnonzero(np.isnan(past).any(axis=1))):
            pulled = filled[unsure, :-width] - completed(past[unsure], self._past_precision)
            distance[unsure] += np.vecdot(pulled @ self._past_precision, pulled)
        missing = np.isnan(stack[:, -width:]).mean(axis=1)
        return Surprise(distance, errors, filled[:, -width:], missing)

    @cached_property
    def _past_precision(self) -> Floats:
        past = self.covariance[: -self.width, : -self.width]
        return np.linalg.inv(past + RIDGE * np.eye(len(past)))

    @cached_property
    def _weights(self) -> Floats:
        return self._past_precision @ self.covariance[: -self.width, -self.width :]

    @cached_property
    def _weights_by_lag(self) -> list[Floats]:
        return list(self._weights.reshape(self.lags, self.width, self.width))

    @cached_property
    def _to_errors(self) -> Floats:
        return np.vstack([-self._weights, np.eye(self.width)])

    @cached_property
    def _error_covariance(self) -> Floats:
        return self._to_errors.T @ self.covariance @ self._to_errors

    @cached_property
    def _whitening(self) -> Floats:
        return _inverse_root(self._error_covariance)


def stacked(history: Floats, lags: int) -> Floats:
    """Each row but the first `lags`, beside the rows before it.

    >>> stacked(np.array([[1.0], [2.0], [3.0]]), 1)
    array([[1., 2.],
           [2., 3.]])
    """
    return np.hstack([history[lag : len(history) - lags + lag] for lag in range(lags + 1)])


def floored_inverse(covariance: Floats) -> Floats:
    """The precision, which exists even where sensors duplicate each other."""
    root = _inverse_root(covariance)
    return root @ root.T


def _inverse_root(covariance: Floats) -> Floats:
    """The principal axes, every one of them, each divided by its deviation."""
    values, axes = eigenpairs(covariance)
    return np.ascontiguousarray(axes.T / np.sqrt(values.clip(0) + FLOOR))
