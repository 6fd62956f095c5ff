"""Allow for sensors whose level never settled in training, such as a casing that warms up."""

from dataclasses import replace
from functools import reduce

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.moments import Moments
from eigenlens.monitor.model.autoregression import FLOOR, VectorAutoregression, floored_inverse
from eigenlens.monitor.model.conditional import Gaussian
from eigenlens.monitor.training.folds import StandardisedRows

_STRETCHES = 10
_REACH = 3.0  # times the level drift that training showed
_SMOOTH = 0.835  # von Neumann's ratio, which 1% of ten independent levels come under
_MIN_STRETCH_ROWS = 100  # shorter stretches follow each other even in a settled plant
_NEGLIGIBLE = 0.02  # of the variance within stretches


def level_drift_variances(history: StandardisedRows, law: Gaussian) -> Floats:
    """The variance to add to each standardised column's level; zero for a settled column.

    A level drifts if what the others leave unexplained of it differs more between held-out
    stretches than within them, or if each stretch carries on from the last, as a random walk does.
    Training then says little about where its level will be next, so it is judged mostly by its
    changes. A trend that sensors share explains itself and adds nothing.
    """
    rows = history.rows[history.usable]
    stretches = [Moments.of(law.completed(s)) for s in np.array_split(rows, _STRETCHES)]
    levels, variances = np.zeros((2, _STRETCHES, rows.shape[1]))
    for i, stretch in enumerate(stretches):
        others = reduce(Moments.merge, stretches[:i] + stretches[i + 1 :])
        unexplained = floored_inverse(others.covariance, FLOOR)
        unexplained /= unexplained.diagonal().copy()
        levels[i] = (stretch.mean - others.mean) @ unexplained
        variances[i] = np.sum(unexplained * (stretch.covariance @ unexplained), axis=0)
    between, within = np.square(levels).mean(axis=0), variances.mean(axis=0)
    walking = np.square(np.diff(levels, axis=0)).mean(axis=0) < _SMOOTH * between
    walking &= (between > _NEGLIGIBLE * within) & (len(rows) >= _STRETCHES * _MIN_STRETCH_ROWS)
    return np.where(walking | (between > within), _REACH**2 * between, 0.0)


def response_error_covariance(history: StandardisedRows, law: Gaussian) -> Floats:
    """How the levels of residuals from a regression on inputs differ between stretches.

    That is the regression's own error, of which the next stretch will have as much again. It lies
    along few axes, and a level that leaves those is a fault.
    """
    stretches = np.array_split(law.completed(history.rows[history.usable]), _STRETCHES)
    return np.atleast_2d(np.cov([stretch.mean(axis=0) for stretch in stretches], rowvar=False))


def with_level_drift(predictor: VectorAutoregression, covariance: Floats) -> VectorAutoregression:
    """The predictor with the columns' levels unknown by so much, and the same at every lag."""
    every_lag = np.ones((predictor.lags + 1, predictor.lags + 1))
    allowance = np.kron(every_lag, covariance)
    return replace(predictor, covariance=predictor.covariance + allowance)
