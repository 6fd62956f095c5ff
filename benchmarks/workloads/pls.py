"""Partial least squares, and its cross-validation."""

from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastCrossValidation
from ikpls.numpy import PLS as KernelPLS
from sklearn.cross_decomposition import PLSRegression

from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law
from eigenlens import PLS

K, FOLDS = 20, 10


def _problem(n_rows: int, n_columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rows, rng = power_law(n_rows, n_columns, seed), np.random.default_rng(seed)
    signal = rows @ rng.standard_normal(n_columns)
    return rows, signal + 0.1 * signal.std() * rng.standard_normal(n_rows)


def _relative(known: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda found: float(np.abs(np.ravel(found) - known).max() / np.abs(known).max())


def fit(n_rows: int, n_columns: int) -> Callable[[int], Trial]:
    """The error is that of the coefficients, against scikit-learn's NIPALS."""

    def prepare(seed: int) -> Trial:
        rows, y = _problem(n_rows, n_columns, seed)

        def kernel(algorithm: int) -> np.ndarray:
            model = KernelPLS(algorithm, scale_X=False, scale_Y=False)
            model.fit(rows, y, K)
            return np.asarray(model.B[-1])

        contenders = {
            OURS: lambda: PLS(K, scale=False).fit(rows, y).coef_,
            "ikpls 1": lambda: kernel(1),
            "ikpls 2": lambda: kernel(2),
        }
        known = PLSRegression(K, scale=False).fit(rows, y).coef_[0]
        return Trial(contenders, _relative(known), 1e-6)

    return prepare


def cross_validation(seed: int) -> Trial:
    """The error is that of the RMSE at every k, against ikpls's."""
    rows, y = _problem(100_000, 200, seed)
    folds = np.arange(len(y)) * FOLDS // len(y)

    def squares(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(np.sum((predicted - truth) ** 2, axis=(1, 2)))

    def theirs() -> np.ndarray:
        model = FastCrossValidation(2, scale_X=False, scale_Y=False)
        with redirect_stdout(StringIO()):
            found = model.cross_validate(rows, y, K, folds, squares, n_jobs=1, verbose=0)
        return np.asarray(np.sqrt(sum(found.values()) / len(y)))

    def ours() -> np.ndarray:
        return PLS(K, scale=False).cross_validate(rows, y, FOLDS, ordered=True)

    return Trial({OURS: ours, "ikpls": theirs}, _relative(theirs()), 1e-6)


WORKLOADS = [
    Workload("PLS, 100,000 x 200, k 20", 2, fit(100_000, 200)),
    Workload("PLS, 2,000 x 1,000, k 20", 1, fit(2000, 1000)),
    Workload("PLS, 10-fold cross-validation of every k, 100,000 x 200", 1.5, cross_validation),
]
