"""A decomposition read as a Gaussian: probabilistic PCA (Tipping and Bishop, 1999).

The covariance has the kept eigenvalues along the components and the noise variance elsewhere.
Where it is singular, the precision is its pseudo-inverse and the density is that on its support.
"""

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing.conditional import Conditional, reciprocal
from eigenlens.core.projection import by_blocks
from eigenlens.errors import InputError
from eigenlens.messages import tr


def covariance(model: Decomposition) -> Floats:
    """The model's covariance, in the data's own units."""
    matrix = _with_spectrum(model, model.variances, model.noise_variance)
    return matrix * model.divisor * model.divisor[:, None]


def precision(model: Decomposition) -> Floats:
    """The inverse of `covariance`."""
    inverse = reciprocal(np.append(model.variances, model.noise_variance))
    return _with_spectrum(model, inverse[:-1], inverse[-1]) / model.divisor / model.divisor[:, None]


def log_likelihood(model: Decomposition, rows: Rows) -> Floats:
    """The log density of each row's observed cells; -inf off a singular model's support."""
    n_columns = len(model.mean)
    variances = np.append(model.variances, np.full(n_columns - model.k, model.noise_variance))
    constant = np.log(2 * np.pi * variances[variances > 0]).sum() + 2 * np.log(model.divisor).sum()
    axes = model.components[model.variances > 0]

    def measure(block: Rows) -> Floats:
        block = dense(block).astype(np.float64)
        excess = _marginalise(model, block)
        scores = model.scores(block)[:, : len(axes)]
        distance = scores**2 @ (1 / model.variances[: len(axes)]) - excess
        residual = ((model.standardise(block) - scores @ axes) ** 2).sum(axis=1)
        if model.noise_variance > 0:
            return np.asarray(distance + residual / model.noise_variance)
        return np.where(residual > 1e-9 * model.total_variance, np.inf, distance)

    return -(by_blocks(measure, rows) + float(constant)) / 2


def likelihood_sums(model: Decomposition, rows: Rows) -> Floats:
    """The total log-likelihood of the rows that have one, and their number."""
    each = log_likelihood(model, rows)
    return np.array([np.nansum(each), np.count_nonzero(~np.isnan(each))])


def _with_spectrum(model: Decomposition, along: Floats, elsewhere: float) -> Floats:
    matrix = (model.components.T * (along - elsewhere)) @ model.components
    return np.asarray(matrix + elsewhere * np.eye(len(matrix)))


def conditional(model: Decomposition) -> Conditional:
    """The same Gaussian, ready to be conditioned on a row's observed cells."""
    noise = model.variances[-1] if model.k == len(model.mean) else model.noise_variance
    if noise <= 0:
        raise InputError(
            tr("a model without noise gives incomplete rows no density; keep fewer components")
        )
    signal = np.maximum(model.variances / noise - 1, 0.0)
    unit = np.sqrt(noise) * model.divisor
    return Conditional.of_eigenpairs(model.mean, unit, signal, model.components)


def _marginalise(model: Decomposition, rows: Floats) -> Floats:
    """Impute in place; return what the imputed cells add to -2 log density."""
    excess = np.zeros(len(rows))
    if (is_missing := np.isnan(rows)).any():
        given = conditional(model)
        for group, columns, spread in given.fill_with_spread(rows):
            units = np.log(2 * np.pi * given.unit[columns] ** 2).sum(axis=1)
            excess[group] = np.linalg.slogdet(spread)[1] + units
    return np.where(is_missing.all(axis=1), np.nan, excess)
