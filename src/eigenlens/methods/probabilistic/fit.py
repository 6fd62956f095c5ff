"""Probabilistic PCA (Tipping and Bishop, 1999): a row is `mean + W z + noise`, z ~ N(0, I)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.preparation import finite_or_missing, unit_projection

_MIN_NOISE = 1e-10  # of the total variance: rows without noise still need a density


@dataclass(frozen=True, eq=False)
class LatentModel:
    """The Gaussian with the variances of `axes` along them, and their noise variance elsewhere."""

    axes: Decomposition

    @property
    def k(self) -> int:
        return self.axes.k

    @property
    def factors(self) -> Floats:
        """W transposed, k by columns, in the model's units."""
        signal = np.maximum(self.axes.variances - self.axes.noise_variance, 0.0)
        return np.asarray(self.axes.components * np.sqrt(signal)[:, None])

    def scores(self, rows: Rows) -> Floats:
        """The posterior mean of z given each row's observed cells; NaN for a row without any."""
        return self._projection(rows, self.impute)

    def covariances(self, rows: Rows) -> Floats:
        """The posterior covariance of z, rows by k by k: wider for an incomplete row."""
        values = finite_or_missing(rows).copy()
        given = gaussian.conditional(self.axes)
        complete = np.diag(self.axes.noise_variance / self.axes.variances)
        covariances = np.tile(complete, (len(values), 1, 1))
        reach = self.to_latent * given.unit[:, None]
        for group, columns, spread in given.fill_with_spread(values):
            covariances[group] += reach[columns].mT @ spread @ reach[columns]
        return covariances

    def impute(self, rows: Rows) -> Floats:
        """A copy of the rows with each NaN replaced by its expected value."""
        return gaussian.conditional(self.axes).fill(finite_or_missing(rows))

    def uncertainty(self, rows: Rows) -> Floats:
        """The standard deviation of each cell that `impute` fills, and zero for the others."""
        values = finite_or_missing(rows).copy()
        given = gaussian.conditional(self.axes)
        deviations = np.zeros(values.shape)
        for group, columns, spread in given.fill_with_spread(values):
            deviations[group[:, None], columns] = np.sqrt(spread.diagonal(axis1=1, axis2=2))
        return np.asarray(deviations * given.unit * ~self.axes.constant)

    def rebuild(self, scores: Floats) -> Floats:
        """The expected rows given z."""
        return np.asarray(scores @ (self.factors * self.axes.divisor) + self.axes.mean)

    def sample(self, n_rows: int, random_state: int) -> Floats:
        """Draw rows from the model."""
        rng = np.random.default_rng(random_state)
        axes = self.axes
        noise = rng.standard_normal((n_rows, len(axes.mean))) * np.sqrt(axes.noise_variance)
        signal = self.rebuild(rng.standard_normal((n_rows, self.k)))
        return np.asarray(signal + noise * axes.divisor * ~axes.constant)

    @cached_property
    def _projection(self) -> Projection:
        return unit_projection(self.axes, self.to_latent.T)

    @property
    def to_latent(self) -> Floats:
        """From centred, complete rows to the posterior mean of z: columns by k."""
        return np.asarray((self.factors / self.axes.divisor).T / self.axes.variances)


def fit_latent(
    rows: Rows,
    n_components: NComponents = None,
    *,
    scale: bool = False,
    max_components: int | None = None,
    random_state: int = 0,
) -> LatentModel:
    """Fit rows, which may have missing values. At least one direction is left for the noise."""
    n_components, (n_rows, n_columns) = checked_n_components(n_components), rows.shape
    max_count = min(n_rows - 2, n_columns - 1)
    if max_count < (n_components if isinstance(n_components, int) else 1):
        raise InputError(
            tr(
                "probabilistic PCA leaves a direction for the noise, so n_samples = {n_rows:,} by "
                "n_features = {n_columns:,} give at most {maximum:,} components; got "
                "{n_components!r}",
                n_rows=n_rows,
                n_columns=n_columns,
                maximum=max(max_count, 0),
                n_components=n_components,
            )
        )
    cap = min(max_count, max_components or max_count)
    axes = fit_pca(rows, n_components, scale=scale, max_components=cap, random_state=random_state)
    # The likelihood spreads what is left over all other columns, even beyond the number of rows.
    others = max(int(np.sum(~axes.constant)) - axes.k, 1)
    noise = max(axes.unexplained / others, _MIN_NOISE) * axes.total_variance
    variances = np.maximum(axes.variances, noise)
    return LatentModel(replace(axes, variances=variances, noise_variance=noise))
