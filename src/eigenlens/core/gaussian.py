"""A decomposition read as a Gaussian: probabilistic PCA (Tipping and Bishop, 1999).

The covariance has the kept eigenvalues along the components and the noise variance elsewhere.
Where it is singular, the precision is its pseudo-inverse and the density is that on its support.
"""

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.projection import by_blocks


def covariance(model: Decomposition) -> Floats:
    """The model's covariance, in the data's own units."""
    matrix = _with_spectrum(model, model.variances, model.noise_variance)
    return matrix * model.divisor * model.divisor[:, None]


def precision(model: Decomposition) -> Floats:
    """The inverse of `covariance`."""
    inverse = _inverted(np.append(model.variances, model.noise_variance))
    return _with_spectrum(model, inverse[:-1], inverse[-1]) / model.divisor / model.divisor[:, None]


def log_likelihood(model: Decomposition, rows: Rows) -> Floats:
    """Each row's log density, in the data's own units; -inf off a singular model's support."""
    n_columns = len(model.mean)
    variances = np.append(model.variances, np.full(n_columns - model.k, model.noise_variance))
    constant = np.log(2 * np.pi * variances[variances > 0]).sum() + 2 * np.log(model.divisor).sum()
    axes = model.components[model.variances > 0]

    def measure(block: Rows) -> Floats:
        scores = model.scores(dense(block).astype(np.float64))[:, : len(axes)]
        distance = scores**2 @ (1 / model.variances[: len(axes)])
        residual = ((model.standardise(block) - scores @ axes) ** 2).sum(axis=1)
        if model.noise_variance > 0:
            return np.asarray(distance + residual / model.noise_variance)
        return np.where(residual > 1e-9 * model.total_variance, np.inf, distance)

    return -(by_blocks(measure, rows) + constant) / 2


def _with_spectrum(model: Decomposition, along: Floats, elsewhere: float) -> Floats:
    matrix = (model.components.T * (along - elsewhere)) @ model.components
    return np.asarray(matrix + elsewhere * np.eye(len(matrix)))


def _inverted(values: Floats) -> Floats:
    return np.asarray(np.divide(1, values, np.zeros(len(values)), where=values > 0))
