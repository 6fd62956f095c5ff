"""The health index: a multivariate EWMA chart of the levels (Lowry et al., 1992).

A model with lags predicts slow wear away, as each row follows from the last. This chart sees it.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.monitor.model.autoregression import FLOOR, inverse_root
from eigenlens.monitor.model.charts import ewma, upper_limit
from eigenlens.monitor.training.folds import N_FOLDS

LEVEL_WEIGHT = 0.2
_FEW_ROWS = 200  # so few show only half of how far the averages will go
_REACH = 2.0  # times the wandering that training showed


@dataclass(frozen=True, eq=False)
class LevelChart:
    """The `covariance` of the averaged standardised rows, and the `limit` of their squared size.

    The size is the 4-norm of the whitened principal scores. Wear moves along few axes, and T²
    would dilute it among all the others.
    """

    covariance: Floats
    limit: float
    weight: float = LEVEL_WEIGHT

    @cached_property
    def whitening(self) -> Floats:
        """The principal axes, each divided by the score at which it would reach the limit."""
        return inverse_root(self.covariance * self.limit, 0.0)

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.covariance)

    def measure(self, rows: Floats, last: Floats) -> tuple[Floats, Floats]:
        """The averages, carrying on from `last`, and their health indices."""
        averages = ewma(rows, self.weight, last[None])
        squares = averages @ self.whitening
        squares *= squares
        return averages, np.sqrt(np.sqrt(np.vecdot(squares, squares)))

    def measure_row(self, row: Floats, last: Floats) -> tuple[Floats, float]:
        """`measure` for one row, in a third of the calls."""
        average = last + self.weight * (row - last)
        squares = np.square(average.dot(self.whitening))
        return average, math.sqrt(math.sqrt(squares.dot(squares)))

    def with_noise(self, variances: Floats) -> "LevelChart":
        return replace(self, covariance=self.covariance + np.diag(variances))


def calibrated_level_chart(rows: Floats, rate: float) -> LevelChart:
    """Learn from complete standardised rows in time order, with a limit from held-out blocks."""
    blocks, indices = np.array_split(rows, N_FOLDS), []
    for i, block in enumerate(blocks):
        others = np.concatenate(blocks[:i] + blocks[i + 1 :])
        chart = LevelChart(_level_covariance(others), 1.0)
        indices.append(chart.measure(block - others.mean(axis=0), np.zeros(rows.shape[1]))[1])
    limit = upper_limit(np.concatenate(indices) ** 2, rate)
    return LevelChart(_level_covariance(rows), limit * (1 + _FEW_ROWS / len(rows)) ** 2)


def _level_covariance(rows: Floats) -> Floats:
    """Averages are too few for a full covariance, so each principal axis gets a variance alone.

    An axis along which the plant wandered in training may wander further, and gets room to.
    """
    centred = rows - rows.mean(axis=0)
    variances, axes = eigenpairs(centred.T @ centred / len(rows))
    scores = centred @ axes.T
    averaged = np.square(ewma(scores, LEVEL_WEIGHT, np.zeros_like(scores[:1]))).mean(axis=0)
    independent = variances * LEVEL_WEIGHT / (2 - LEVEL_WEIGHT)
    wandering = np.var([part.mean(axis=0) for part in np.array_split(scores, 3)], axis=0, ddof=1)
    room = np.maximum(averaged, independent) + _REACH**2 * wandering + FLOOR
    return np.asarray(axes.T * room @ axes)
