"""Fitting and scoring plain PCA in memory."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import OURS, Trial, Workload
from benchmarks.sweep import RandomTable
from benchmarks.tables import documents, power_law, true_eigenvalues
from eigenlens import PCA


def judged(contenders: dict[str, Callable[[], Any]], rows: Any, scale: bool = False) -> Trial:
    """The error is the worst relative error of a kept eigenvalue."""
    true = true_eigenvalues(rows, contenders[OURS]().n_components_, scale)
    real = true > 1e-16 * true[0]  # centring leaves a wide table one that is zero

    def error(fitted: Any) -> float:
        found = fitted.explained_variance_
        return float(np.abs(found / true - 1)[real].max()) if len(found) == len(true) else np.inf

    single = getattr(rows, "dtype", None) == np.float32
    calls = 100 if np.prod(rows.shape) < 20_000 else 1
    return Trial(contenders, error, 1e-4 if single else 1e-6, calls)


def fitting(rows: Any, keep: Any, solvers: tuple[str, ...] = ("auto",)) -> Trial:
    contenders = {OURS: lambda: PCA(keep).fit(rows)}
    for solver in solvers:
        peer = decomposition.PCA(keep, svd_solver=solver, random_state=0)
        name = "scikit-learn" if solver == "auto" else f"scikit-learn {solver}"
        contenders[name] = partial(peer.fit, rows)
    if find_spec("sklearnex") and isinstance(rows, np.ndarray) and rows.shape[1] <= 2000:
        from sklearnex.decomposition import PCA as IntelPCA

        if keep != "mle":
            contenders["intelex"] = partial(IntelPCA(keep).fit, rows)
    return judged(contenders, rows)


def fit(
    n_rows: int,
    n_columns: int,
    keep: Any,
    dtype: str = "f8",
    solvers: tuple[str, ...] = ("auto",),
    decay: float = 1.0,
    form: Callable[[np.ndarray], Any] = np.asarray,
) -> Callable[[int], Trial]:
    return lambda seed: fitting(
        form(power_law(n_rows, n_columns, seed, dtype, decay)), keep, solvers
    )


def standardise(seed: int) -> Trial:
    rows = power_law(500_000, 128, seed) + 50
    pipeline = make_pipeline(StandardScaler(), decomposition.PCA(16))
    contenders = {
        OURS: lambda: PCA(16, scale=True).fit(rows),
        "scikit-learn": lambda: pipeline.fit(rows)[-1],
    }
    return judged(contenders, rows, scale=True)


def sparse_counts(seed: int) -> Trial:
    return fitting(documents(100_000, 30_000, 3_770_000, seed), 50, ("arpack",))


def scoring(rows: Any, k: int) -> Trial:
    """`fit_transform`, against scikit-learn's default solver."""

    def run(pca: Any) -> Any:
        pca.fit_transform(rows)
        return pca

    peer = decomposition.PCA(k, random_state=0)
    return judged({OURS: partial(run, PCA(k)), "scikit-learn": partial(run, peer)}, rows)


def single_cell(seed: int) -> Trial:
    """Logged counts of 40,000 cells in 2,000 genes, of which about 5% are not zero."""
    rng = np.random.default_rng(seed)
    kinds = rng.gamma(0.3, 0.2, (30, 2000))
    parts = [csr_matrix(rng.poisson(kinds[rng.integers(30, size=4000)])) for _ in range(10)]
    return scoring(vstack(parts, format="csr").astype(np.float32).log1p(), 50)


def embeddings(seed: int) -> Trial:
    """Unit vectors around a common direction, whose variances fall as 1 / rank."""
    rows = RandomTable(100_000, 768, "gentle", 0.05, "f4", "C", 128, seed).rows()
    return scoring(rows / np.linalg.norm(rows, axis=1, keepdims=True), 128)


def batches(seed: int) -> Trial:
    rows = power_law(200_000, 128, seed)

    def feed(pca: Any) -> Any:
        for batch in np.split(rows, 200):
            pca.partial_fit(batch)
        assert pca.components_.shape == (16, 128)  # reading them has the eigenproblem solved
        return pca

    peer = decomposition.IncrementalPCA
    return judged({OURS: lambda: feed(PCA(16)), "IncrementalPCA": lambda: feed(peer(16))}, rows)


def transform(n_rows: int, seed: int) -> Trial:
    rows = power_law(max(n_rows, 2000), 128, seed)
    new = rows[:n_rows]
    axes = np.linalg.svd(rows[:2000] - rows[:2000].mean(axis=0), full_matrices=False)[2][:16]
    true = np.abs((new - rows[:2000].mean(axis=0)) @ axes.T)
    contenders = {
        name: partial(kind(16).fit(rows[:2000]).transform, new)
        for name, kind in ((OURS, PCA), ("scikit-learn", decomposition.PCA))
    }
    calls = 2000 if n_rows == 1 else 1
    return Trial(contenders, lambda scores: np.abs(np.abs(scores) - true).max(), 1e-6, calls)


def frame(library: str) -> Callable[[np.ndarray], Any]:
    return lambda rows: __import__(library).DataFrame({f"x{j}": c for j, c in enumerate(rows.T)})


EXACT = ("auto", "covariance_eigh")
ITERATIVE = ("auto", "arpack")
WORKLOADS = [
    Workload("Fit 1,000,000 x 32, k 5", 1.8, fit(1_000_000, 32, 5)),
    Workload("Fit 500,000 x 128 float32, k 16", 1.5, fit(500_000, 128, 16, "f4")),
    Workload("Fit 70,000 x 784 float32, k 50", 1.1, fit(70_000, 784, 50, "f4")),
    Workload("Standardise and fit 500,000 x 128, k 16", 4, standardise),
    Workload("Fit 20,000 x 2,000, k 50", 3, fit(20_000, 2000, 50, solvers=EXACT)),
    Workload("Fit 10,000 x 10,000 float32, k 20", 3, fit(10_000, 10_000, 20, "f4", ITERATIVE)),
    Workload("Fit 500 x 50,000, k 20", 5, fit(500, 50_000, 20, solvers=ITERATIVE)),
    Workload("Keep 90% of 5,000 x 1,500", 3, fit(5000, 1500, 0.9, solvers=EXACT)),
    Workload("Minka's MLE on 5,000 x 300", 50, fit(5000, 300, "mle")),
    Workload("Sparse 100,000 x 30,000, k 50", 5, sparse_counts),
    Workload("200 batches of 1,000 x 128, k 16", 15, batches),
    Workload("Transform one row of 128", 10, partial(transform, 1)),
    Workload("Other: 150 x 4, k 2", None, fit(150, 4, 2)),
    Workload("Other: 2,000 x 60, all", None, fit(2000, 60, None)),
    Workload("Other: 700,000 x 45 Fortran, k 7", None, fit(700_000, 45, 7, form=np.asfortranarray)),
    Workload("Other: 300,000 x 90 pandas, k 9", None, fit(300_000, 90, 9, form=frame("pandas"))),
    Workload("Other: 300,000 x 90 polars, k 9", None, fit(300_000, 90, 9, form=frame("polars"))),
    Workload("Other: 6,000 x 3,000 flat, k 30", None, fit(6000, 3000, 30, "f8", ITERATIVE, 0.0)),
    Workload("Other: 8,000 x 1,800 noise, k 10", None, fit(8000, 1800, 10, "f8", EXACT, 9.0)),
    Workload("Other: 300 x 12,000, all", None, fit(300, 12_000, None)),
    Workload("Other: transform 400,000 x 128", None, partial(transform, 400_000)),
    Workload("Fit and score sparse 40,000 x 2,000 float32, 5% full, k 50", 2, single_cell),
    Workload("Fit and score embeddings, 100,000 x 768 float32, k 128", 1.3, embeddings),
]
