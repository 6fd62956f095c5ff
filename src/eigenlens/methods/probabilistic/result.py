"""A probabilistic PCA, with how well it fits the rows and fills their missing values."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.brief import brief
from eigenlens.core.rank.folds import sample_rows
from eigenlens.methods.probabilistic.fit import LatentModel


@brief
@dataclass(frozen=True, eq=False)
class LatentResult:
    """A fit, and from a sample of its rows: their mean log-likelihood, each column's share of
    missing values, and the mean standard deviation of the values that fill them."""

    fit: LatentModel
    log_likelihood: float
    missing_shares: Floats
    filled_deviations: Floats


def assess(fit: LatentModel, rows: Rows) -> LatentResult:
    """Measure a fit on a sample of the rows."""
    sample = dense(rows[sample_rows(rows.shape[0])])
    likelihood = float(np.nanmean(gaussian.log_likelihood(fit.axes, sample)))
    missing = np.isnan(sample).sum(axis=0)
    deviations = fit.uncertainty(sample).sum(axis=0) / np.maximum(missing, 1)
    return LatentResult(fit, likelihood, missing / len(sample), deviations)
