"""`analyze` as a whole process, beside merely importing its peers, and on a busy machine."""

import compileall
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import eigenlens
from benchmarks.harness import OURS, Trial, Workload
from benchmarks.tables import power_law, true_eigenvalues
from benchmarks.workloads.files import Run, python

_WAFER = Path(os.environ.get("EIGENLENS_DATA", ""), "data/tables/wafer_secom_slice.csv")
_IMPORTS = partial(python, "-c", "import pandas, sklearn.decomposition, matplotlib.pyplot")
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def analyzing(table: Path | np.ndarray) -> Callable[..., Run]:
    """A function that runs the command on a file, or on rows that it saves as one."""
    compileall.compile_dir(eigenlens.__path__[0], quiet=1)  # as pip has done for the peers
    folder = TemporaryDirectory()
    path = table if isinstance(table, Path) else Path(folder.name, "table.csv")
    if not isinstance(table, Path):
        pl.DataFrame(table, [f"sensor_{j}" for j in range(table.shape[1])]).write_csv(path)

    def run(**environment: str) -> Run:  # holds on to the folder, which lasts as long as the trial
        report = Path(folder.name, "report")
        return python("-m", "eigenlens", "analyze", path, "-o", report, "--json", **environment)

    return run


def trial(contenders: dict[str, Callable[[], Run]], first_share: float | None = None) -> Trial:
    """The error is that of the first share. Imports have none, nor has a table with gaps."""

    def error(run: Run) -> float:
        if first_share is None or not run.output:
            return np.nan
        return float(abs(json.loads(run.output)["explained_variance_ratio"][0] / first_share - 1))

    return Trial(contenders, error, 1e-6, peak_bytes=lambda run: run.peak_bytes)


def simulated(n_rows: int, n_columns: int, seed: int) -> Trial:
    rows = power_law(n_rows, n_columns, seed)
    share = true_eigenvalues(rows, 1, scale=True)[0] / n_columns
    return trial({OURS: analyzing(rows), "importing the peers": _IMPORTS}, share)


def wafer(seed: int) -> Trial:
    return trial({OURS: analyzing(_WAFER), "importing the peers": _IMPORTS})


@contextmanager
def busy_cores() -> Iterator[None]:
    """Keep a process spinning on every core."""
    command = [sys.executable, "-S", "-c", "while True: pass"]
    spinners = [subprocess.Popen(command) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def wafer_when_busy(seed: int) -> Trial:
    run = busy_cores()(analyzing(_WAFER))
    return trial({OURS: run, "itself on one thread": partial(run, **ONE_THREAD)})


WORKLOADS = [
    Workload("analyze 40 x 11, whole process", None, partial(simulated, 40, 11)),
    Workload("analyze 570 x 30, whole process", None, partial(simulated, 570, 30)),
]
if _WAFER.exists():
    WORKLOADS += [
        Workload("analyze the wafer file, whole process", None, wafer),
        Workload("analyze the wafer file while every core is busy", None, wafer_when_busy),
    ]
