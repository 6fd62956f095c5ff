"""Fitting a file, timed as a whole process. Run as a module, it measures memory as files grow."""

import compileall
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

import eigenlens
from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law, true_eigenvalues

N_COLUMNS, K = 64, 16
_BYTES_A_ROW = 608
_PEER = """
import json, sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
rows = StandardScaler().fit_transform(pd.read_csv(sys.argv[1], engine=sys.argv[2]))
ratios = PCA(int(sys.argv[3])).fit(rows).explained_variance_ratio_
print(json.dumps({"explained_variance_ratio": ratios.tolist()}))
"""
# A child inherits its parent's peak, so a small process in between starts it and reads the peak.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


class Run(NamedTuple):
    output: str
    peak_bytes: int


def python(*arguments: object, **environment: str) -> Run:
    """Run Python in a new process, with these variables added to its environment."""
    command = [sys.executable, "-S", "-c", _WATCH, sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, check=True, capture_output=True, text=True, env=os.environ | environment
    )
    lines = done.stdout.splitlines()
    return Run("\n".join(lines[:-1]), int(lines[-1]))


def write_csv(path: Path, megabytes: float, seed: int, gaps: float = 0.0) -> np.ndarray:
    """Write simulated readings with six decimals, and return them."""
    rows = power_law(int(megabytes * 1e6 / _BYTES_A_ROW), N_COLUMNS, seed).round(6)
    if gaps:
        rows[np.random.default_rng(seed).random(rows.shape) < gaps] = np.nan
    names = [f"sensor_{j}" for j in range(N_COLUMNS)]
    pl.DataFrame(rows, names, nan_to_null=True).write_csv(path, float_precision=6)
    return rows


def fit_csv(megabytes: float, seed: int) -> Trial:
    compileall.compile_dir(eigenlens.__path__[0], quiet=1)  # as pip has done for the peers
    folder = TemporaryDirectory()
    path = Path(folder.name, "table.csv")
    true = true_eigenvalues(write_csv(path, megabytes, seed), K, scale=True) / N_COLUMNS

    def ours() -> Run:  # holds on to the folder, which lasts as long as the trial
        model = Path(folder.name, "model.npz")
        return python("-m", "eigenlens", "fit", path, "-o", model, "-k", K, "--json")

    def error(run: Run) -> float:
        return float(np.abs(json.loads(run.output)["explained_variance_ratio"] / true - 1).max())

    contenders = {
        OURS: ours,
        "pandas + scikit-learn": partial(python, "-c", _PEER, path, "c", K),
        "pandas (pyarrow) + scikit-learn": partial(python, "-c", _PEER, path, "pyarrow", K),
    }
    return Trial(contenders, error, 1e-6, peak_bytes=lambda run: run.peak_bytes)


WORKLOADS = [
    Workload("Fit a 512 MB CSV of 64 columns, whole process", 3, partial(fit_csv, 512)),
    Workload("Fit a 1 MB CSV of 64 columns, whole process", None, partial(fit_csv, 1)),
]


def main() -> None:
    with TemporaryDirectory() as folder:
        table, model, scores = (Path(folder, name) for name in ("t.csv", "m.npz", "s.csv"))
        for megabytes in map(float, sys.argv[1:] or ["64", "640"]):
            for gaps in (0.0, 0.01):
                write_csv(table, megabytes, 0, gaps)
                jobs = (
                    ("fit", table, "-o", model, "-k", K),
                    ("transform", model, table, "-o", scores),
                )
                for job in jobs:
                    start = time.perf_counter()
                    peak = python("-m", "eigenlens", *job).peak_bytes
                    print(
                        f"{job[0]:9} {table.stat().st_size / 1e6:6,.0f} MB, {gaps:.0%} gaps: "
                        f"{time.perf_counter() - start:5.1f} s, peak {peak / 1e6:,.0f} MB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
