"""`SparsePCA`."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition

from eigenlens.core.blocks import unit_rows
from eigenlens.core.solvers.finish import signs
from eigenlens.core.threads import single_threaded_blas
from eigenlens.decomposition.base import checked_rows
from eigenlens.decomposition.pca import exact_axes
from eigenlens.methods.sparse.fit import scatter_root
from eigenlens.methods.sparse.solver import Sparsity, principal_start, sparse_weights


class SparsePCA(decomposition.SparsePCA):  # type: ignore[misc]
    """`sklearn.decomposition.SparsePCA`, from the same start, but working on the covariance.

    `method`, `n_jobs`, `verbose` and `random_state` have no effect.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), and return the estimator."""
        rows = checked_rows(self, X, reset=True, accept_sparse=False)
        whole = exact_axes(rows.astype(np.float64, copy=False), None)
        self.n_components_ = self.n_components or rows.shape[1]
        if self.U_init is None or self.V_init is None:
            root = scatter_root(whole)
            start = principal_start(root, self.n_components_)
        else:
            root = rows - whole.mean
            start = self.U_init.T[: self.n_components_], self.V_init[: self.n_components_]
        with single_threaded_blas():
            weights, self.error_ = sparse_weights(
                root, *start, Sparsity(self.alpha), self.max_iter, self.tol
            )
        self.components_ = (unit_rows(weights) * signs(weights)[:, None]).astype(rows.dtype)
        self.mean_ = whole.mean.astype(rows.dtype)
        self.n_iter_ = len(self.error_)
        return self
