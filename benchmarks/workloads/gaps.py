"""Fitting from the observed cells."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law
from eigenlens import PCA


def with_gaps(seed: int) -> Trial:
    """The error is the sine of the largest angle to the subspace of the table without gaps."""
    import pandas as pd
    from process_improve.multivariate.methods import PCA as PeerPCA

    rows = power_law(5000, 50, seed)
    rows -= rows.mean(axis=0)
    true = np.linalg.svd(rows, full_matrices=False)[2][:5]
    gappy = pd.DataFrame(
        np.where(np.random.default_rng(seed).random(rows.shape) < 0.1, np.nan, rows)
    )

    def error(axes: Any) -> float:
        basis = np.linalg.qr(np.asarray(axes))[0]
        return float(np.linalg.norm(basis - true.T @ (true @ basis), 2))

    contenders = {
        OURS: lambda: PCA(5).fit(gappy).components_.T,
        "process-improve": lambda: PeerPCA(n_components=5).fit(gappy).loadings,
    }
    return Trial(contenders, error, 0.05)


WORKLOADS = [Workload("Fit 5,000 x 50 with 10% gaps, k 5", 5, with_gaps)]
if not find_spec("process_improve"):
    WORKLOADS = []
