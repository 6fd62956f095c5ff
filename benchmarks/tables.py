"""Simulated tables for the benchmarks, and their true eigenvalues."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh


def power_law(
    n_rows: int, n_columns: int, seed: int, dtype: str = "f8", decay: float = 1.0
) -> np.ndarray:
    """Up to 100 factors whose deviations fall as 1 / rank^decay, plus noise of deviation 0.1."""
    rng = np.random.default_rng(seed)
    rank = min(100, n_columns, n_rows)
    mixing = rng.standard_normal((rank, n_columns)) * np.arange(1.0, rank + 1)[:, None] ** -decay
    rows = rng.standard_normal((n_rows, n_columns), dtype=dtype)
    rows *= 0.1
    rows += rng.standard_normal((n_rows, rank), dtype=dtype) @ mixing.astype(dtype)
    return rows


def documents(n_rows: int, n_columns: int, entries: int, seed: int) -> Any:
    """Sparse word counts: half the words from one of 100 topics, all with Zipf frequencies."""
    rng = np.random.default_rng(seed)

    def zipf(choices: int, size: int, flatten: int) -> np.ndarray:
        shares = 1 / (flatten + np.arange(choices))
        return rng.choice(choices, size, p=shares / shares.sum())

    row = rng.integers(n_rows, size=entries)
    start = rng.integers(n_columns, size=100)[zipf(100, n_rows, 1)][row]
    column = (zipf(n_columns, entries, 20) + start * (rng.random(entries) < 0.5)) % n_columns
    return sparse.csr_matrix((np.ones(entries), (row, column)), (n_rows, n_columns))


def true_eigenvalues(rows: Any, k: int, scale: bool = False) -> np.ndarray:
    """By a float64 SVD of the centred data; for huge tables, by ARPACK run to rounding."""
    n_rows, n_columns = rows.shape
    if sparse.issparse(rows):
        mean = np.asarray(rows.mean(axis=0)).ravel()
    else:
        rows = np.array(rows, np.float64)
        rows -= rows.mean(axis=0)
        rows /= rows.std(axis=0, ddof=1) if scale else 1
        if min(rows.shape) <= 2000:
            tall = rows if n_rows > n_columns else rows.T
            return np.linalg.svd(tall, compute_uv=False)[:k] ** 2 / (n_rows - 1)
        mean = np.zeros(n_columns)

    def times(vector: np.ndarray) -> np.ndarray:
        return rows.T @ (rows @ vector - mean @ vector) / (n_rows - 1)

    return np.sort(eigsh(LinearOperator((n_columns,) * 2, times, dtype=float), k)[0])[::-1]
