"""`KernelPCA`."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise_kernels

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.solvers.finish import signs
from eigenlens.decomposition.base import checked_rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.kernel.kernels import Kernel
from eigenlens.methods.kernel.solvers import (
    negative_share,
    solve_tiled,
    solve_whole,
    whole_is_faster,
)

# scikit-learn's thresholds, as shares of the largest eigenvalue, by the bytes in a number.
_ZERO = {8: 1e-12, 4: 2e-7}
_NEGATIVE = {8: 1e-5, 4: 5e-3}


class KernelPCA(decomposition.KernelPCA):  # type: ignore[misc]
    """`sklearn.decomposition.KernelPCA`, exact whichever solver is named.

    `eigen_solver`, `tol`, `max_iter`, `iterated_power`, `copy_X` and `random_state` have no effect.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X, (n_samples, n_features), and return the estimator."""
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise InputError(tr("a precomputed kernel has no rows to carry its scores back to"))
        self.X_fit_ = checked_rows(self, X, reset=True, ensure_all_finite=True, copy=True)
        n_rows, n_columns = self.X_fit_.shape
        if self.kernel == "precomputed" and n_rows != n_columns:
            raise InputError(
                tr("a precomputed kernel is square; got shape {shape}", shape=self.X_fit_.shape)
            )
        self.gamma_ = 1 / n_columns if self.gamma is None else self.gamma
        values, vectors = self._eigenpairs(min(self.n_components or n_rows, n_rows))
        kept = values > 0 if self.remove_zero_eig or not self.n_components else slice(None)
        self.eigenvalues_ = values[kept].astype(self.X_fit_.dtype)
        self.eigenvectors_ = vectors[:, kept].astype(self.X_fit_.dtype)
        if self.fit_inverse_transform:
            self.X_transformed_fit_ = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
            self._fit_preimages()
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit X, and return its scores."""
        return self.fit(X).eigenvectors_ * np.sqrt(self.eigenvalues_)

    def transform(self, X: Any) -> Floats:
        """Return the scores of X, (n_samples, n_components)."""
        rows = checked_rows(self, X, reset=False, ensure_all_finite=True)
        kernel, left, anchors = self._operands(rows)
        weights = self.eigenvectors_ * reciprocal(np.sqrt(self.eigenvalues_, dtype=np.float64))
        weights -= weights.mean(axis=0)
        scores = kernel.times(left, anchors, weights) - self._centre @ weights
        return np.asarray(scores, np.result_type(rows.dtype, self.X_fit_.dtype))

    def _eigenpairs(self, k: int) -> tuple[Floats, Floats]:
        kernel, rows, anchors = self._operands(self.X_fit_)
        if whole_is_faster(len(rows), k):
            found = solve_whole(kernel, rows, anchors, lambda *_: k)
        else:
            found = solve_tiled(kernel, rows, anchors, lambda *_: k, 0)
        self._centre = found.centre
        size = self.X_fit_.dtype.itemsize
        values = np.pad(found.eigenvalues, (0, k - len(found.eigenvalues)))
        values[values < _ZERO[size] * values[0]] = 0.0
        in_doubt = not kernel.definite and np.count_nonzero(values) < k - 1
        if in_doubt and negative_share(kernel, rows, anchors) > _NEGATIVE[size]:
            raise InputError(
                tr(
                    "this kernel has negative eigenvalues, and only {n_positive} positive ones; "
                    "keep fewer components or use another kernel",
                    n_positive=np.count_nonzero(values),
                )
            )
        vectors = np.pad(found.weights, ((0, 0), (0, k - found.weights.shape[1]))) * np.sqrt(values)
        return values, vectors * signs(vectors.T)

    def _operands(self, rows: Rows) -> tuple[Kernel, Floats, Floats]:
        """A kernel, and the two tables whose comparison gives that of the rows with `X_fit_`."""
        named = not callable(self.kernel) and self.kernel != "precomputed"
        if named and not is_sparse(rows) and not is_sparse(self.X_fit_):
            kernel = Kernel(self.kernel, self.gamma_, self.degree, self.coef0)
            shift = self.X_fit_.mean(axis=0, dtype=np.float64) * kernel.ignores_shift
            return kernel, rows - shift, self.X_fit_ - shift
        settings = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        settings = settings if named else self.kernel_params or {}
        matrix = pairwise_kernels(
            rows, self.X_fit_, self.kernel, filter_params=True, n_jobs=self.n_jobs, **settings
        )
        positions = np.arange(self.X_fit_.shape[0], dtype=np.float64)[:, None]
        return Kernel("precomputed"), np.asarray(matrix, np.float64), positions

    def _fit_preimages(self) -> None:
        if is_sparse(self.X_fit_):
            raise NotImplementedError(tr("pre-images need dense data; pass X.toarray()"))
        shared = ("alpha", "kernel", "degree", "coef0", "kernel_params")
        ridge = KernelRidge(gamma=self.gamma_, **{name: getattr(self, name) for name in shared})
        self.dual_coef_ = ridge.fit(self.X_transformed_fit_, self.X_fit_).dual_coef_
