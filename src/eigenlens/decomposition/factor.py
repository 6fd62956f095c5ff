"""`FactorAnalysis`."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.rotation import quartimax, varimax
from eigenlens.core.solvers.finish import signs
from eigenlens.decomposition.base import checked_rows
from eigenlens.decomposition.pca import exact_axes
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.truncated.fit import leading_singular_pairs

_MIN_NOISE = 1e-12
_ROTATIONS = {"varimax": varimax, "quartimax": quartimax}


class FactorAnalysis(decomposition.FactorAnalysis):  # type: ignore[misc]
    """`sklearn.decomposition.FactorAnalysis`, run to the maximum of the likelihood.

    `svd_method`, `iterated_power`, `copy` and `random_state` have no effect. Nor have `tol` and
    `noise_variance_init`, unless there are more factors than the columns can determine. Many
    models then fit equally well, and those two settle which one it is, as in scikit-learn.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), and return the estimator."""
        rows = checked_rows(self, X, reset=True, accept_sparse=False, dtype=np.float64)
        n_rows, n_columns = rows.shape
        whole = exact_axes(rows, None)
        root = whole.loadings * np.sqrt(whole.dof / n_rows)
        k = min(n_columns if self.n_components is None else self.n_components, *rows.shape)
        noise, self.loglike_ = self._start(n_columns), []
        varying = np.count_nonzero(whole.column_variances)
        if 0 < k < min(varying, n_rows - 1) and (varying - k) ** 2 >= varying + k:
            fit = fit_factors(rows, k, max_iter=self.max_iter)
            noise = np.maximum(fit.uniquenesses * np.vecdot(root.T, root.T), _MIN_NOISE)
            self.loglike_ = fit.likelihoods[:-1].tolist()
            loadings = self._step(root, noise, k, n_rows)
        else:
            loadings, noise = self._alternate(root, noise, k, n_rows)
        self.n_iter_ = len(self.loglike_)
        if self.n_iter_ >= self.max_iter:
            message = tr("The likelihood was still rising when the search reached its last step.")
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.mean_, self.noise_variance_ = whole.mean, noise
        self.components_ = self._oriented(loadings, rows)
        return self

    def _start(self, n_columns: int) -> Floats:
        given = self.noise_variance_init
        noise = np.ones(n_columns) if given is None else np.array(given, np.float64)
        if noise.shape != (n_columns,):
            raise InputError(
                tr(
                    "noise_variance_init has {n_values} values, and X {n_columns} columns",
                    n_values=noise.size,
                    n_columns=n_columns,
                )
            )
        return noise

    def _step(self, root: Floats, noise: Floats, k: int, n_rows: int) -> Floats:
        """Return the best loadings for this noise, and record scikit-learn's log-likelihood."""
        scaled = root / np.sqrt(noise)
        values, vectors = leading_singular_pairs(scaled, lambda _: max(k, 1), k, 0)
        values, vectors = np.maximum(values[:k], _MIN_NOISE), np.nan_to_num(vectors[:k])
        residual = scaled - scaled @ vectors.T @ vectors
        misfit = np.vdot(residual, residual) + np.sum(np.log(values) + 1)
        self.loglike_.append(float(-n_rows / 2 * (misfit + np.log(2 * np.pi * noise).sum())))
        return np.asarray(vectors * np.sqrt(np.outer(np.maximum(values - 1, 0), noise)))

    def _alternate(self, root: Floats, noise: Floats, k: int, n_rows: int) -> tuple[Floats, Floats]:
        """Give the noise what the loadings leave, in turn."""
        variances = np.vecdot(root.T, root.T)
        for step in range(self.max_iter):
            loadings = self._step(root, noise, k, n_rows)
            if step and self.loglike_[-1] - self.loglike_[-2] < self.tol:
                break
            noise = np.maximum(variances - np.sum(loadings**2, axis=0), _MIN_NOISE)
        return loadings, noise

    def _oriented(self, loadings: Floats, rows: Rows) -> Floats:
        """With scikit-learn's signs, by which a factor's largest score is positive, and rotated."""
        loadings *= signs(loadings / self.noise_variance_ @ (rows - self.mean_).T)[:, None]
        if self.rotation is None or not len(loadings):
            return loadings
        return _ROTATIONS[self.rotation](loadings, normalize=False).loadings
