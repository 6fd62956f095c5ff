"""Columns that others determine, such as a duplicate or a calculated difference.

They tell a model nothing new, and they tie its hands: no one sensor of an exact relation can take
the blame for a fault. So they leave the model, and only the relation itself is checked.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import sample_rows
from eigenlens.monitor.model.autoregression import FLOOR
from eigenlens.monitor.model.scaling import Scaling

_EXACT = 1e-6  # of a column's variance
_MAX_ROUNDING = 1e-3  # likewise
_SPARE_ROWS, _SAMPLE_ROWS = 20, 20_000
_MIN_WEIGHT = 0.02  # of the largest, for a term to be named


@dataclass(frozen=True, eq=False)
class Relations:
    """Standardised rows times `weights` are zero: one relation for each `calculated` column.

    `tolerances` are the errors that count as one deviation.
    """

    scaling: Scaling
    weights: Floats
    calculated: np.ndarray
    tolerances: Floats

    def squared_errors(self, rows: Floats) -> Floats:
        """Rows by relations; zero where a term is missing."""
        standard = self.scaling.standardise(rows)
        missing = np.isnan(standard)
        errors = np.where(missing, 0.0, standard) @ self.weights / self.tolerances
        return np.asarray(np.square(errors) * (missing @ self._terms == 0))

    def contributions(self, rows: Floats) -> Floats:
        """All terms are suspect alike, and the model's own contributions break the tie.

        The calculated column has none there, so it gets half of what its error would have earned.
        """
        errors, found = self.squared_errors(rows), np.zeros(rows.shape)
        found[:, self.scaling.columns] = errors @ self._terms.T
        found[:, self.calculated] += np.minimum(errors, 1) + errors * self.tolerances**2 / 2
        return found

    def with_noise(self, variances: Floats) -> "Relations":
        """Allow for noise of these variances, one for each column of a row, in its own unit."""
        noise = variances[self.scaling.columns] / self.scaling.scale / self.scaling.scale
        return replace(self, tolerances=np.sqrt(self.tolerances**2 + noise @ self.weights**2))

    @cached_property
    def _terms(self) -> Floats:
        return np.asarray(self.weights != 0, float)


def find_relations(rows: Floats, scaling: Scaling, steps: Floats) -> Relations | None:
    """Find the columns that earlier ones determine, to within their rounding `steps`."""
    standard = scaling.standardise(rows)
    chosen, complete = _complete_part(np.isnan(standard))
    moments = Moments.of(standard[np.ix_(complete, chosen)])
    rounding = (steps[scaling.columns] / scaling.scale)[chosen] ** 2
    shares = _EXACT + np.minimum(rounding, _MAX_ROUNDING)
    covariance = moments.covariance
    determined = _determined(covariance, shares)
    if not determined.any():
        return None
    free = ~determined
    weights = np.eye(len(free))[:, determined]
    weights[free] = -np.linalg.solve(covariance[free][:, free], covariance[free][:, determined])
    weights[np.abs(weights) < _EXACT**0.5] = 0
    part = scaling.of_columns(chosen)
    part = replace(part, centre=part.centre + part.scale * moments.mean)
    terms = np.any(weights, axis=1)
    tolerances = np.sqrt(FLOOR * np.vecdot(weights.T, weights.T) + 4 * shares[determined])
    return Relations(part.of_columns(terms), weights[terms], part.columns[determined], tolerances)


def calculated_columns(values: Floats, columns: list[int]) -> dict[int, list[int]]:
    """Those of the columns that earlier ones determine, each with what it is calculated from."""
    rows = values[sample_rows(len(values), _SAMPLE_ROWS)][:, columns]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) <= 3 * len(columns):
        return {}
    centred = rows - rows.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > 0, lengths, 1)
    correlation = unit.T @ unit
    determined = _determined(correlation, np.full(len(columns), _EXACT))
    found = {}
    for j in np.flatnonzero(determined & (lengths > 0)).tolist():
        free = np.flatnonzero(~determined[:j])
        weights = abs(np.linalg.solve(correlation[np.ix_(free, free)], correlation[free, j]))
        found[columns[j]] = [columns[i] for i in free[weights > _MIN_WEIGHT * weights.max()]]
    return found


def _complete_part(missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most columns that share enough complete rows to show a relation, and those rows."""
    order = np.argsort(missing.sum(axis=0), kind="stable")
    complete = ~np.logical_or.accumulate(missing[:, order], axis=1)
    needed = np.maximum(2 * np.arange(len(order)) + _SPARE_ROWS, len(missing) // 20)
    count = max(1, int(np.count_nonzero(complete.sum(axis=0) >= needed)))
    return np.isin(np.arange(len(order)), order[:count]), complete[:, count - 1]


def _determined(covariance: Floats, shares: Floats) -> np.ndarray:
    """A Cholesky factorisation that passes over each column with no more than its share left."""
    factor, determined = np.zeros_like(covariance), np.zeros(len(covariance), bool)
    for j, variance in enumerate(covariance.diagonal()):
        left = covariance[j:, j] - factor[j:, :j] @ factor[j, :j]
        determined[j] = left[0] <= shares[j] * variance
        if not determined[j]:
            factor[j:, j] = left / np.sqrt(left[0])
    return determined
