"""Kernel PCA, factor analysis and robust PCA."""

import logging
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles
from scipy.sparse.linalg import eigsh
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law
from eigenlens import PCA, FactorAnalysis, KernelPCA, RobustPCA, SparsePCA


def kernel(k: int) -> Callable[[int], Trial]:
    """The error is the worst relative error of an eigenvalue, against ARPACK run to rounding."""

    def prepare(seed: int) -> Trial:
        rows, gamma = power_law(8000, 30, seed), 1 / 30
        matrix = KernelCenterer().fit_transform(rbf_kernel(rows, gamma=gamma))
        true = np.sort(eigsh(matrix, k, which="LA")[0])[::-1]
        contenders = {OURS: partial(KernelPCA(k, gamma=gamma).fit, rows)}
        # From 10 components on, scikit-learn's default reduces the whole matrix.
        peer = decomposition.KernelPCA(k, kernel="rbf", gamma=gamma, random_state=0)
        contenders["scikit-learn"] = partial(peer.fit, rows)
        return Trial(contenders, lambda fit: float(np.abs(fit.eigenvalues_ / true - 1).max()), 1e-6)

    return prepare


def factor(seed: int) -> Trial:
    """The error is the log-likelihood a row by which a fit falls short of a long, exact one."""
    rows = power_law(20_000, 200, seed)
    covariance = np.cov(rows.T, ddof=0)

    def misfit(fitted: Any) -> float:
        model = fitted.get_covariance()
        return (np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, covariance))) / 2

    # Rows with the same covariance have the same fit, and 400 of them make it quick.
    root = np.linalg.cholesky(covariance).T * np.sqrt(200)
    exact = decomposition.FactorAnalysis(10, tol=1e-9, max_iter=5000, svd_method="lapack")
    least = misfit(exact.fit(np.vstack([root, -root])))
    contenders = {
        OURS: partial(FactorAnalysis(10).fit, rows),
        "scikit-learn": partial(decomposition.FactorAnalysis(10).fit, rows),
    }
    return Trial(contenders, lambda fitted: abs(misfit(fitted) - least), 1e-2)


def robust(n_rows: int, n_columns: int) -> Callable[[int], Trial]:
    """A tenth of the rows are outliers. The error is the angle, in degrees, to the others' axes."""

    def prepare(seed: int) -> Trial:
        from robpy.pca import ROBPCA

        rows, spoiled = power_law(n_rows, n_columns, seed), n_rows // 10
        sides = np.random.default_rng(seed).choice([-5, 5], (spoiled, n_columns))
        rows[:spoiled] = sides * rows.std(axis=0)
        true = PCA(5).fit(rows[spoiled:]).components_.T

        def error(fitted: Any) -> float:
            axes = fitted.components_
            return float(np.degrees(subspace_angles(axes.T if len(axes) == 5 else axes, true)[0]))

        # robpy's last step, an MCD, only adds to its time, and fails on scikit-learn 1.9.
        peer = ROBPCA(n_components=5, final_MCD_step=False, random_seed=0, verbosity=logging.ERROR)
        contenders = {OURS: partial(RobustPCA(5).fit, rows), "robpy": partial(peer.fit, rows)}
        return Trial(contenders, error, 5.0)

    return prepare


def sparse(seed: int) -> Trial:
    """The error is the share by which the objective lies above scikit-learn's."""
    rows = power_law(2000, 200, seed)
    peer = decomposition.SparsePCA(10, alpha=5, random_state=0)
    objective = peer.fit(rows).error_[-1]

    def excess(fitted: Any) -> float:
        return max(getattr(fitted, "objective_", objective) / objective - 1, 0.0)

    contenders = {
        OURS: partial(SparsePCA(10, alpha=5).fit, rows),
        "scikit-learn": partial(peer.fit, rows),
    }
    # Tracing its allocations would keep the peer busy for many minutes.
    return Trial(contenders, excess, 1e-6, peak_bytes=lambda _: np.nan)


WORKLOADS = [
    Workload("Sparse PCA, 2,000 x 200, k 10, alpha 5", 30, sparse),
    Workload("RBF kernel PCA, 8,000 x 30, k 20", 10, kernel(20)),
    Workload("RBF kernel PCA, 8,000 x 30, k 5", 2, kernel(5)),
    Workload("Factor analysis, 20,000 x 200, k 10", 5, factor),
]
if find_spec("robpy"):
    WORKLOADS += [
        Workload("Robust PCA, 2,000 x 50, k 5", 2, robust(2000, 50)),
        Workload("Robust PCA, 20,000 x 100, k 5", None, robust(20_000, 100)),
    ]
