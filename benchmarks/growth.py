"""`python -m benchmarks.growth [WORD...]`: how each job's cost grows with its table.

A cell is CPU seconds with one thread, and peak MB, both beyond the imports. In brackets is the
time over the usual table's, which ten times the cells should not multiply by much more than ten.
"""

import argparse
import math
import multiprocessing
import os
import pkgutil
import re
import resource
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial
from importlib import import_module
from io import StringIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import eigenlens as el
from benchmarks.tables import power_law
from benchmarks.workloads.commands import ONE_THREAD
from eigenlens.cli.app import main as eigenlens
from eigenlens.methods.registry import METHODS

SHAPES = ("2000x40", "30x6", "20000x40", "2000x400", "100x4000")
"""The usual table comes first; then a tiny one, ten times its rows, its columns, and a wide one."""
_ROWS_A_PART = 100
_NOT_LOADED = re.compile("service|distributed|lstm|__main__")
Job = Callable[[], Any]


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    gaps: float

    def rows(self) -> np.ndarray:
        """Positive readings, of which the share `gaps` is missing."""
        levels = np.linspace(20, 40, self.n_columns)
        rows = (power_law(self.n_rows, self.n_columns, seed=0) + levels).round(5)
        rows[np.random.default_rng(0).random(rows.shape) < self.gaps] = np.nan
        return rows


@cache
def written(name: str, shape: Shape, folder: Path) -> Path:
    """The file that a command names. Its stem says what it holds, and its suffix the format."""
    path = folder / "-".join(map(str, (*shape, name)))
    frame = pl.DataFrame(shape.rows(), [f"x{j}" for j in range(shape.n_columns)], nan_to_null=True)
    noise = np.random.default_rng(1).standard_normal(shape.n_rows)
    y = pl.mean_horizontal(pl.nth(0, 1, 2)).fill_null(20) + 0.3 * pl.Series(noise)
    timed = frame.with_columns(time=pl.from_epoch(1_700_000_000 + 60 * pl.int_range(pl.len())))
    grade = pl.format("grade {}", (y.rank("ordinal") - 1) * 5 // pl.len())
    answers = frame.select((pl.all() - pl.all().mean() + 3).round().clip(1, 5).cast(int))
    if name == "parts.csv":
        for i, part in enumerate(frame.iter_slices(_ROWS_A_PART)):
            part.write_csv(f"{path}{i}.csv")
        return Path(f"{path}*.csv")
    frame = {
        "table": lambda: frame,
        "quantity": lambda: frame.with_columns(y=y),
        "classes": lambda: frame.with_columns(y=grade),
        "answers": lambda: answers,
        "categories": lambda: answers.select(pl.all().replace_strict(dict(enumerate("VWXYZ", 1)))),
        "totals": lambda: frame.with_columns(total=pl.sum_horizontal(pl.nth(0, 1, 2))),
        "timed": lambda: timed,
        "long": lambda: timed.unpivot(index="time", variable_name="tag").drop_nulls(),
    }[path.stem.rpartition("-")[2]]()
    formats = {".xlsx": "excel", ".jsonl": "ndjson"}
    getattr(frame, f"write_{formats.get(path.suffix, path.suffix[1:])}")(path)
    return path


COMMANDS = [
    *(f"fit {name} -o model.npz" for name in (
        "table.csv", "table.parquet", "table.jsonl", "table.xlsx", "long.csv", "parts.csv"
    )),
    *(f"fit table.csv -o model.npz {options}" for options in (
        "-k auto", "-k loo", "--preprocess log", "--preprocess msc", "--preprocess savgol:5:2:1",
        "--where x0>20", "--transpose",
    )),
    "fit timed.csv -o model.npz --except 2023-11-15T00:00..2023-11-15T01:00",
    "fit totals.csv -o model.npz -k auto",
    "check table.csv",
    "analyze table.csv",
    "analyze parts.csv",
    "analyze categories.csv --method mixed",
    *(f"analyze table.csv {options}" for options in (
        "--xlsx", "--rank", "--cluster", "--cluster dbscan", "--rotate oblimin"
    )),
    *(f"analyze table.csv --method {name}" for name in METHODS if name not in (
        "pca", "cca", "multiview", "lda", "tsne", "umap"
    )),
    *(f"analyze table.csv --method {name} --view x0,x1,x2 --view x3,x4,x5" for name in (
        "cca", "multiview"
    )),
    "analyze classes.csv --method lda --target y",
    "analyze answers.csv --method factor --correlation polychoric",
    *(f"analyze {name} --target y --model {model}" for name in ("quantity.csv", "classes.csv")
      for model in ("linear", "pls", "svm")),
    "analyze quantity.csv --target y --lags 4",
    "analyze quantity.csv --target y --model linear --cluster 3 --rotate varimax -o chain"
    " ; transform chain/model.npz quantity.csv -o scores.csv",
    "analyze quantity.csv --target y --model pls -o chain ; export chain/model.npz -o model.onnx",
    "forecast timed.csv -o forecast",
    "features timed.csv --window 16 -o features.csv",
    "compress table.csv -o packed.npz",
]  # fmt: skip
"""Of commands that a semicolon joins, the last is timed; the peak memory is that of all."""


def command(line: str, shape: Shape, folder: Path) -> Callable[[], Job]:
    """Write the files that the line reads, and return what prepares its last command."""
    words = line.split()
    reads = [
        Path(word).suffix in (".csv", ".parquet", ".jsonl", ".xlsx") and before != "-o"
        for before, word in zip(["", *words], words, strict=False)
    ]
    paths = [str(written(w, shape, folder)) if r else w for w, r in zip(words, reads, strict=True)]
    return partial(_last_command, paths)


def _last_command(words: list[str]) -> Job:
    if ";" not in words:
        return partial(_run, words)
    _run(words[: words.index(";")])
    return _last_command(words[words.index(";") + 1 :])


def _run(words: list[str]) -> None:
    try:
        eigenlens(words)
    except SystemExit as leaving:
        if leaving.code == 2:
            raise el.InputError from None


def _in_notebook(shape: Shape) -> Job:
    import pandas as pd

    frame = pd.DataFrame(shape.rows()).add_prefix("x")

    def cells() -> Any:
        result = el.analyze(frame)
        return result._repr_html_(), result.frames.scores, result.frames.contributions

    return cells


def _denoising(shape: Shape) -> Job:
    return partial(el.denoise, shape.rows())


def _estimator(module: str, name: str, shape: Shape) -> Job:
    options = {"kernel": "rbf"} if name == "KernelPCA" else {}
    return partial(getattr(import_module(module), name)(5, **options).fit_transform, shape.rows())


CALLS: dict[str, Callable[[Shape], Job]] = {
    "analyze and frames, in a notebook": _in_notebook,
    "denoise": _denoising,
    **{
        f"{module}.{name}": partial(_estimator, module, name)
        for name in import_module("eigenlens.decomposition").__all__
        for module in ("eigenlens.decomposition", "sklearn.decomposition")
    },
}


def cost(prepare: Callable[[], Job], limit: int) -> tuple[float, float, bool]:
    """In a process of its own: CPU seconds, peak bytes, and whether the input was refused."""
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(quiet := StringIO()),
        redirect_stderr(quiet),
    ):
        before, job, refused = _peak_bytes(), prepare(), False
        start = time.process_time()
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(start) + limit,) * 2)
        try:
            job()
        except ValueError:
            refused = True
        return time.process_time() - start, _peak_bytes() - before, refused


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def cells(preparations: Iterable[Callable[[], Job]], limit: int) -> Iterator[str]:
    """Measure one job on each of its tables."""
    usual = None
    for prepare in preparations:
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
                seconds, peak, refused = process.submit(cost, prepare, limit).result()
        except BrokenProcessPool:
            yield f"over {limit} s"
            continue
        growth = f" ({seconds / usual:.1f}x)" if usual else ""
        usual = usual or seconds
        yield (
            f"refused in {seconds:.2f} s"
            if refused
            else f"{seconds:.2f} s, {peak / 1e6:,.0f} MB{growth}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="part of a job's name")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help="such as 2000x40")
    parser.add_argument("--gaps", nargs="+", type=float, default=(0.0, 0.05), help="shares missing")
    parser.add_argument("--limit", type=int, default=60, help="the CPU seconds that a job may take")
    options = parser.parse_args()
    os.environ |= ONE_THREAD
    packages = pkgutil.walk_packages(el.__path__, "eigenlens.")
    ours = [package.name for package in packages if not _NOT_LOADED.search(package.name)]
    multiprocessing.set_forkserver_preload(["pandas", *ours])
    sizes = [tuple(map(int, shape.split("x"))) for shape in options.shapes]
    print(f"| Job | Missing | {' | '.join(options.shapes)} |\n|---|--:|{'--:|' * len(sizes)}")
    with TemporaryDirectory() as folder:
        for name, gaps in product([*COMMANDS, *CALLS], options.gaps):
            if options.words and not any(word in name for word in options.words):
                continue
            shapes = (Shape(n_rows, n_columns, gaps) for n_rows, n_columns in sizes)
            preparations = (
                partial(CALLS[name], shape) if name in CALLS else command(name, shape, Path(folder))
                for shape in shapes
            )
            print(
                f"| `{name}` | {gaps:.0%} | {' | '.join(cells(preparations, options.limit))} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
