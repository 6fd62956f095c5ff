"""Time `eigenlens analyze`, report included, as a whole process on simulated CSV files."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import psutil

from benchmarks.tables import power_law

SHAPES = {"small": (10_000, 50), "large": (1_000_000, 64)}


def measure(table: Path, output: Path) -> tuple[float, int]:
    """The seconds that the command takes, and its peak resident bytes."""
    command = [sys.executable, "-m", "eigenlens", "analyze", str(table), "-o", str(output)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def main(sizes: list[str]) -> None:
    for size in sizes:
        n_rows, n_columns = SHAPES[size]
        with TemporaryDirectory() as folder:
            table, names = Path(folder, "table.csv"), [f"sensor {j}" for j in range(n_columns)]
            rows = power_law(n_rows, n_columns, seed=time.time_ns()) + 100
            pl.DataFrame(rows, schema=names, orient="row").write_csv(table, float_precision=4)
            seconds, peak = measure(table, Path(folder))
            page = Path(folder, "report.html").stat().st_size
            print(
                f"{n_rows:,} x {n_columns} ({table.stat().st_size / 1e6:.0f} MB): {seconds:.1f} s, "
                f"peak {peak / 1e6:.0f} MB, report {page / 1e6:.2f} MB"
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(SHAPES))
