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


def level_drift_variances(history: StandardisedRows, law: Gaussian) -> Floats:
    """The variance to add to each standardised column's level; zero for a settled column.

    A level drifts if what the others leave unexplained of it differs more between held-out
    stretches than within them. Training then says little about where its level will be next, so
    it is judged mostly by its changes. A trend that sensors share explains itself and adds nothing.
    """
    rows = history.rows[history.usable]
    stretches = [Moments.of(law.completed(s)) for s in np.array_split(rows, _STRETCHES)]
    between, within = np.zeros((2, _STRETCHES, rows.shape[1]))
    for i, stretch in enumerate(stretches):
        others = reduce(Moments.merge, stretches[:i] + stretches[i + 1 :])
        unexplained = floored_inverse(others.covariance, FLOOR)
        unexplained /= unexplained.diagonal().copy()
        between[i] = ((stretch.mean - others.mean) @ unexplained) ** 2
        within[i] = np.sum(unexplained * (stretch.covariance @ unexplained), axis=0)
    level = between.mean(axis=0)
    return np.where(level > within.mean(axis=0), _REACH**2 * level, 0.0)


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
