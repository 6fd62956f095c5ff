"""Measure the monitor beside the classic method: `python -m benchmarks.monitoring [PART...]`.

The parts are tep, diagnosis, skab, asd, splits, simulated, drift, speed and wide. The first five
read the folder that EIGENLENS_DATA names. Rates are percent of rows, pooled over files, with no
point adjustment.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.plants import lagged_plant
from eigenlens import Monitor

FAULT_ROW = 160
THE_18 = [fault for fault in range(1, 22) if fault not in (3, 9, 15)]
SEEDS = 20

Figures = Iterator[tuple[str, str, float]]
"""What was measured, its target, and its value."""


def folder(name: str) -> Path:
    if "EIGENLENS_DATA" not in os.environ:
        sys.exit("Set EIGENLENS_DATA to the folder that holds data/tep, data/skab and data/asd.")
    return Path(os.environ["EIGENLENS_DATA"]) / "data" / name


@cache
def tennessee_eastman() -> tuple[np.ndarray, list[np.ndarray]]:
    """The training run, and the test runs by fault, 0 being normal."""
    runs = [np.loadtxt(folder("tep") / f"d{fault:02d}_te.dat") for fault in range(22)]
    return np.loadtxt(folder("tep") / "d00.dat").T, runs


def tep_rates(monitor: Monitor, runs: list[np.ndarray]) -> tuple[float, float, float, float]:
    """False alarms on the normal run and before the faults, detection, and the median delay."""
    alarms = [monitor.scan(run).alarm for run in runs]
    before = np.mean([alarm[:FAULT_ROW] for alarm in alarms[1:]])
    after = [alarms[fault][FAULT_ROW:] for fault in THE_18]
    delays = [np.append(a[:-2] & a[1:-1] & a[2:], True).argmax() for a in after]
    return 100 * alarms[0].mean(), 100 * before, 100 * np.mean(after), float(np.median(delays))


def tep(method: str) -> Figures:
    train, runs = tennessee_eastman()
    monitor = Monitor(method=method).fit(train)
    normal, before, detected, delay = tep_rates(monitor, runs)
    yield "Tennessee Eastman: false alarms on d00_te", "<= 1.5", normal
    yield "  false alarms before the faults", "<= 1.5", before
    yield "  detected, the 18 faults", ">= 96", detected
    yield "  median delay, rows", "<= 8", delay
    spiked, flagged = [], []
    for random in map(np.random.default_rng, range(5)):
        spiked.append(tep_rates(Monitor(method=method).fit(with_spikes(train, random)), runs)[2])
        first, *others = (with_status(rows, random) for rows in (train, *runs))
        flagged.append(tep_rates(Monitor(method=method).fit(first), others)[2])
    yield "  detected, five 10 σ cells in training (worst of 5)", ">= 92", min(spiked)
    yield "  detected, a status on in 1% of rows (worst of 5)", ">= 92", min(flagged)
    random = np.random.default_rng(0)
    normal, before, detected, _ = tep_rates(monitor, [with_gaps(run, random) for run in runs])
    yield "  5% of cells missing: false alarms on d00_te", "<= 2.5", normal
    yield "  5% of cells missing: false alarms before the faults", "<= 2.5", before
    yield "  5% of cells missing: detected", ">= 92", detected


def with_spikes(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    spiked, cells = rows.copy(), tuple(random.integers(size, size=5) for size in rows.shape)
    spiked[cells] += 10 * rows.std(axis=0)[cells[1]] * random.choice([-1, 1], 5)
    return spiked


def with_status(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add a column that is on for one row in a hundred, together or scattered."""
    status, count = np.zeros(len(rows)), len(rows) // 100
    together = random.integers(len(rows) - count) + np.arange(count)
    status[together if random.random() < 0.5 else random.choice(len(rows), count)] = 1
    return np.column_stack([rows, status])


def with_gaps(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.where(random.random(rows.shape) < 0.05, np.nan, rows)


def diagnosis(method: str) -> Figures:
    """Each sensor of the normal run fails in turn, and is diagnosed from rows 41 to 60 after."""
    train, (normal, *_) = tennessee_eastman()
    monitor, random = Monitor(method=method).fit(train), np.random.default_rng(0)
    failures: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
        "3 σ bias": lambda values, size: values + size,
        "3 σ drift": lambda values, size: values + size * np.arange(1, 61) / 60,
        "3 σ noise": lambda values, size: values + size * random.standard_normal(60),
        "frozen": lambda values, size: np.full(60, values[0]),
    }
    for name, fail in failures.items():
        named = []
        for start in range(50, 900, 100):
            for sensor, sigma in enumerate(train.std(axis=0, ddof=1)):
                rows = normal[start : start + 60].copy()
                rows[:, sensor] = fail(rows[:, sensor], 3 * sigma * random.choice([-1, 1]))
                named.append(monitor.diagnose(rows[40:]).ranking[0] == sensor)
        target = ">= 90" if name == "frozen" else ">= 97"
        yield f"Right sensor ranked first: {name}", target, 100 * np.mean(named)


@cache
def pump_files() -> list[np.ndarray]:
    """SKAB's files: eight sensors, then the label."""
    paths = sorted(folder("skab").glob("*/*.csv"))
    return [np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(1, 10)) for path in paths]


def skab_rates(method: str, n: int) -> tuple[float, float]:
    """Each file's first n rows train."""
    return pooled(method, [(a[:n, :8], a[n:, :8], a[n:, 8]) for a in pump_files()])


def skab(method: str) -> Figures:
    f1, false = skab_rates(method, 400)
    yield "SKAB: F1", ">= 0.80", f1
    yield "  false alarms", "<= 17", false


def asd(method: str) -> Figures:
    servers = []
    for path in sorted(folder("asd").glob("*.npz")):
        with np.load(path) as server:
            servers.append((server["train"], server["test"], server["test_label"]))
    f1, false = pooled(method, servers)
    yield "ASD: F1", ">= 0.31", f1
    yield "  false alarms", "<= 6", false


def splits(method: str) -> Figures:
    """The same plants, trained on other rows than the usual ones."""
    train, (normal, *faults) = tennessee_eastman()
    false, _, detected, _ = tep_rates(Monitor(method=method).fit(normal), [train, *faults])
    yield "Tennessee Eastman trained on d00_te: false alarms on d00", "", false
    yield "  detected, the 18 faults", "", detected
    for n in (300, 500):
        f1, false = skab_rates(method, n)
        yield f"SKAB trained on {n} rows: F1", "", f1
        yield "  false alarms", "", false


def pooled(method: str, cases: list[tuple[np.ndarray, ...]]) -> tuple[float, float]:
    """F1 and the false-alarm rate of cases that are each training rows, test rows and labels."""
    alarm = np.concatenate([Monitor(method=method).fit(a).scan(b).alarm for a, b, _ in cases])
    faulty = np.concatenate([labels > 0 for *_, labels in cases])
    return 2 * (alarm & faulty).sum() / (alarm.sum() + faulty.sum()), 100 * alarm[~faulty].mean()


def simulated(method: str) -> Figures:
    """Trained on 5,000 rows of 20 sensors, and scored on the next 5,000."""
    kinds = {
        "autocorrelated": {},
        "heavy-tailed cells (t, 3 d.f.)": {"tails": 3},
        "heavy-tailed rows (t, 4 d.f.)": {"tails": 4, "together": True},
    }
    for name, shape in kinds.items():
        rates = []
        for seed in range(SEEDS):
            rows = lagged_plant(10_000, 20, seed, **shape)
            rates.append(Monitor(method=method).fit(rows[:5000]).scan(rows[5000:]).alarm.mean())
        yield f"Simulated false alarms: {name}", "0.5 to 1.5", 100 * np.mean(rates)


def drift(method: str) -> Figures:
    """Each sensor drifts by up to 3 σ over 10,000 rows; then one steps by 3 σ for 1,100 rows."""
    found = []
    for seed in range(5):
        rows = lagged_plant(14_100, 20, seed)
        train, new, sigma = rows[:3000], rows[3000:], rows[:3000].std(axis=0)
        pace = np.random.default_rng(seed).uniform(-3, 3, 20) * sigma / 10_000
        new += np.arange(len(new))[:, None] * pace
        new[10_000:, seed] += 3 * sigma[seed]
        fixed, adapting = (
            Monitor(method=method, adapt=adapt).fit(train).scan(new).alarm
            for adapt in (False, True)
        )
        found.append([fixed[:10_000].mean(), adapting[:10_000].mean(), adapting[11_000:].mean()])
    fixed, adapting, later = 100 * np.mean(found, axis=0)
    yield "Simulated drift: false alarms, fixed model", "", fixed
    yield "  false alarms, adapting", "< 3", adapting
    yield "  a step fault, alarms 1,000 rows later", ">= 99", later


def speed(method: str) -> Figures:
    """Normal rows include the usual share of false alarms, and a push is the mean of many."""
    rows = lagged_plant(55_000, 128, 0)
    monitor, new = Monitor(method=method).fit(rows[:5000]), rows[5000:]
    yield "128 sensors: fit on 5,000 rows, s", "", best(lambda: monitor.fit(rows[:5000]))
    kinds = {
        "normal": new,
        "in alarm": new + 10 * np.eye(128)[0],
        "1% missing": np.where(np.random.default_rng(0).random(new.shape) < 0.01, np.nan, new),
    }
    for kind, some in kinds.items():
        scan, push = (">= 300", "<= 50") if kind == "normal" else ("", "")
        yield (
            f"  scan, {kind}, thousand rows a second",
            scan,
            50 / best(partial(monitor.scan, some)),
        )
        yield f"  push, {kind}, µs", push, 500 * best(partial(push_all, monitor, some[:2000]))
    named = [dict(zip(monitor.sensors, row, strict=True)) for row in new[:2000].tolist()]
    yield "  push, a dict, µs", "", 500 * best(lambda: push_all(monitor, named))


def wide(method: str) -> Figures:
    rows = lagged_plant(12_000, 1000, 0)
    start = time.perf_counter()
    monitor, new = Monitor(method=method).fit(rows[:10_000]), rows[10_000:]
    yield "1,000 sensors: fit on 10,000 rows, s", "", time.perf_counter() - start
    yield "  scan, thousand rows a second", "", 2 / best(lambda: monitor.scan(new))
    yield "  push, µs", "", 2000 * best(lambda: push_all(monitor, new[:500]))


def push_all(monitor: Monitor, rows: Iterable[Any]) -> None:
    live = monitor.stream()
    for row in rows:
        live.push(row)


def best(work: Callable[[], object]) -> float:
    spans = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return min(spans)


PARTS = {
    part.__name__: part
    for part in (tep, diagnosis, skab, asd, splits, simulated, drift, speed, wide)
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}; got {', '.join(unknown)}.")
    print(f"{'':58}{'target':>11}{'default':>10}{'classic':>10}")
    for name in names or PARTS:
        ours, classic = list(PARTS[name]("predictive")), list(PARTS[name]("classic"))
        for (what, target, value), (*_, other) in zip(ours, classic, strict=True):
            digits = 3 if "F1" in what else 2
            print(f"{what:58}{target:>11}{value:10.{digits}f}{other:10.{digits}f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
