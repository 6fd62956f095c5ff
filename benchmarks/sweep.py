"""`fit_transform` on random tables, beside scikit-learn's default solver, right or not.

`python -m benchmarks.sweep` draws new tables each time, and prints the seed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median

import numpy as np
from sklearn import decomposition

from eigenlens import PCA

_MAX_CELLS = 30_000_000
_DECAYS = {"flat": 0.0, "gentle": 0.5, "steep": 1.5}


@dataclass(frozen=True)
class RandomTable:
    """Component i has a deviation of 1 / i^decay, along random axes."""

    n_rows: int
    n_columns: int
    spectrum: str
    offset: float
    dtype: str
    order: str
    k: int
    seed: int

    def __str__(self) -> str:
        layout = f"{np.dtype(self.dtype).name}{', Fortran' if self.order == 'F' else ''}"
        shape = f"{self.n_rows:,} x {self.n_columns:,}"
        return f"{shape}, {self.spectrum}, offset {self.offset:g}, {layout}, k {self.k}"

    def rows(self) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        rank = min(self.n_rows, self.n_columns)
        rows = rng.standard_normal(
            (self.n_rows, rank if _DECAYS[self.spectrum] else self.n_columns)
        )
        if decay := _DECAYS[self.spectrum]:
            axes = np.linalg.qr(rng.standard_normal((self.n_columns, rank)))[0].T
            rows = rows @ (axes * np.arange(1.0, rank + 1)[:, None] ** -decay)
        return np.asarray(rows + self.offset, self.dtype, self.order)


def random_tables(count: int, seed: int) -> Iterator[RandomTable]:
    """Columns and rows are both log-uniform; a third are float32, and a third in Fortran order."""
    rng = np.random.default_rng(seed)

    def log_uniform(low: float, high: float) -> int:
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    for _ in range(count):
        n_columns = log_uniform(4, 2500)
        n_rows = log_uniform(100, _MAX_CELLS / n_columns)
        yield RandomTable(
            n_rows,
            n_columns,
            str(rng.choice(list(_DECAYS))),
            float(rng.choice([0, 5, 300])),
            str(rng.choice(["f4", "f8", "f8"])),
            str(rng.choice(["F", "C", "C"])),
            min(int(rng.choice([2, 5, 10, 30, 100])), n_columns, n_rows - 1),
            int(rng.integers(2**31)),
        )


def best_times(runs: list[Callable[[], object]], rounds: int = 3) -> list[float]:
    """Each one's best time over alternating turns, of which a quick one fills 20 ms."""
    best = [np.inf] * len(runs)
    for _ in range(rounds):
        for i, run in enumerate(runs):
            time.sleep(0.15)  # lets the last contender's BLAS threads stop spinning
            end = time.perf_counter() + 0.02
            while (start := time.perf_counter()) < end:
                run()
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def contenders(table: RandomTable) -> list[Callable[[], object]]:
    rows = table.rows()
    return [
        lambda: PCA(table.k).fit_transform(rows),
        lambda: decomposition.PCA(table.k).fit_transform(rows),
    ]


def sweep(count: int = 60, seed: int | None = None, shown: int = 5) -> None:
    """Print the summary, and the tables with the lowest ratios."""
    seed = time.time_ns() % 10**6 if seed is None else seed
    times = {table: best_times(contenders(table)) for table in random_tables(count, seed)}
    ratios = {table: theirs / ours for table, (ours, theirs) in times.items()}
    print(
        f"fit_transform of {count} random tables, seed {seed}: geometric mean "
        f"{geometric_mean(ratios.values()):.2f}x, median {median(ratios.values()):.2f}x, "
        f"{sum(ratio < 1 for ratio in ratios.values())} under 1x\n"
    )
    print("| Lowest ratios | Time | scikit-learn | Ratio |\n|---|--:|--:|--:|")
    for table in sorted(ratios, key=ratios.__getitem__)[:shown]:
        ours, theirs = times[table]
        print(f"| {table} | {ours * 1e3:.3g} ms | {theirs * 1e3:.3g} ms | {ratios[table]:.2f}x |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--shown", type=int, default=5)
    sweep(**vars(parser.parse_args()))
