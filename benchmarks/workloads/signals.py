"""Cleaning time-ordered rows."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import OURS, Trial, Workload
from eigenlens import Cleaner


def median(
    n_rows: int, n_columns: int, window: int, order: Any = "C", gaps: float = 0.0
) -> Callable[[int], Trial]:
    def prepare(seed: int) -> Trial:
        rng = np.random.default_rng(seed)
        rows = np.asarray(rng.standard_normal((n_rows, n_columns)), order=order)
        rows[rng.random(rows.shape) < gaps] = np.nan
        contenders = {OURS: lambda: Cleaner(window).fit_transform(rows)}
        if find_spec("bottleneck"):
            from bottleneck import move_median

            contenders["bottleneck"] = lambda: move_median(rows, window, min_count=1, axis=0)
        else:
            contenders["pandas"] = lambda: by_pandas(rows, window)
        true = np.where(np.isnan(rows[:, :4]), np.nan, by_pandas(rows[:, :4], window))
        calls = 20 if rows.size < 100_000 else 1
        return Trial(contenders, lambda found: np.nanmax(abs(found[:, :4] - true)), 1e-12, calls)

    return prepare


def by_pandas(rows: np.ndarray, window: int) -> np.ndarray:
    return pd.DataFrame(rows).rolling(window, min_periods=1).median().to_numpy()


WORKLOADS = [
    Workload("Rolling median of 5, 200,000 x 128", 2, median(200_000, 128, 5)),
    Workload("Other: median of 5, 300,000 x 40 Fortran", None, median(300_000, 40, 5, "F")),
    Workload("Other: median of 5, 100,000 x 90, 5% gaps", None, median(100_000, 90, 5, gaps=0.05)),
    Workload("Other: median of 5, 960 x 52", None, median(960, 52, 5)),
    Workload("Other: median of 3, 100,000 x 60", None, median(100_000, 60, 3)),
    Workload("Other: median of 10, 100,000 x 60", None, median(100_000, 60, 10)),
    Workload("Other: median of 30, 100,000 x 60", None, median(100_000, 60, 30)),
    Workload("Other: median of 61, 100,000 x 60", None, median(100_000, 60, 61)),
]
