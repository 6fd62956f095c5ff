"""The default monitor on eleven plants: `python -m benchmarks.plant_table [PLANT...]`.

The data is in the folder that EIGENLENS_DATA names. docs/monitoring.md defines the measures.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.monitoring import FAULT_ROW, THE_18, folder, pump_files, tennessee_eastman
from eigenlens import Monitor

GRACE_ROWS = 10
UNLABELLED = ["fault", "unit", "cycle"]


class Case(NamedTuple):
    """Training rows, and test runs that are each rows and labels: 1 faulty, 0 normal, or NaN."""

    training: Any
    runs: list[tuple[Any, np.ndarray]]


class Scores(NamedTuple):
    f1: float
    false_rows: float
    alerted: float
    false_alerts: float


def tep() -> Iterator[Case]:
    training, runs = tennessee_eastman()
    faulty = (np.arange(960) >= FAULT_ROW).astype(float)
    yield Case(training, [(runs[0], np.zeros(960)), *((runs[i], faulty) for i in THE_18)])


def skab() -> Iterator[Case]:
    for rows in pump_files():
        yield Case(rows[:400, :8], [(rows[400:, :8], rows[400:, 8])])


def asd() -> Iterator[Case]:
    for path in sorted(folder("asd").glob("*.npz")):
        with np.load(path) as server:
            yield Case(server["train"], [(server["test"], server["test_label"].astype(float))])


def exported(pattern: str) -> Iterator[Case]:
    """Folders of CSV files, in which each `unit` is a run of its own."""
    read = partial(pl.read_csv, infer_schema_length=None)
    for plant in sorted(folder("plants").glob(pattern)):
        runs = [
            (run.drop(UNLABELLED, strict=False), run["fault"].cast(pl.Float64).to_numpy())
            for frame in map(read, sorted(plant.glob("test*")))
            for run in (frame.partition_by("unit") if "unit" in frame else [frame])
        ]
        yield Case(read(plant / "train.csv.gz").drop(UNLABELLED, strict=False), runs)


PLANTS: dict[str, Callable[[], Iterator[Case]]] = {
    "tep": tep,
    "skab": skab,
    "asd": asd,
    "cracker": partial(exported, "cracker"),
    "flow-rig": partial(exported, "flow-rig"),
    "petrochemical": partial(exported, "petrochemical"),
    "servers": partial(exported, "server-*"),
    "turbine": partial(exported, "turbine"),
    "turbofan": partial(exported, "turbofan"),
    "turbofan-modes": partial(exported, "turbofan-modes"),
    "water-network": partial(exported, "water-network"),
}


def fault_periods(labels: np.ndarray) -> list[range]:
    """Each reaches back over the unlabelled rows before it, and a little past its end."""
    starts, stops = np.flatnonzero(np.diff(labels == 1, prepend=0, append=0)).reshape(-1, 2).T
    labelled = np.flatnonzero(~np.isnan(labels))
    firsts = np.append(0, labelled + 1)[np.searchsorted(labelled, starts)]
    return [range(first, stop + GRACE_ROWS) for first, stop in zip(firsts, stops, strict=True)]


def scores(runs: Iterable[tuple[np.ndarray, list[int], np.ndarray]]) -> Scores:
    """Pool runs that are each the rows' alarms, the rows of the alerts, and the labels."""
    alarms, labels, alerted, false_alerts = [], [], [], 0
    for alarm, alerts, label in runs:
        periods = fault_periods(label)
        alerted += [any(row in period for row in alerts) for period in periods]
        false_alerts += sum(not any(row in period for period in periods) for row in alerts)
        alarms.append(alarm)
        labels.append(label)
    alarm, label = np.concatenate(alarms), np.concatenate(labels)
    false, true = alarm[label == 0], alarm[label == 1]
    f1 = 2 * true.sum() / (true.sum() + false.sum() + len(true))
    return Scores(f1, 100 * false.mean(), 100 * np.mean(alerted), 1000 * false_alerts / len(false))


def scanned(cases: Iterable[Case]) -> Iterator[tuple[np.ndarray, list[int], np.ndarray]]:
    for training, runs in cases:
        monitor = Monitor().fit(training)
        for rows, labels in runs:
            verdicts = monitor.scan(rows)
            yield verdicts.alarm, [alert.row for alert in verdicts.alerts], labels


def plant_scores(name: str) -> Scores:
    """The petrochemical plant's fault was labelled for one tag, so only its normal rows count."""
    found = scores(scanned(PLANTS[name]()))
    return found._replace(f1=np.nan, alerted=np.nan) if name == "petrochemical" else found


def warning_cycles() -> list[int]:
    """For each turbofan engine that was alerted: the cycles from its first alert to its failure."""
    runs = scanned(PLANTS["turbofan"]())
    return [len(alarm) - 1 - alerts[0] for alarm, alerts, _ in runs if alerts]


def table_row(name: str, found: Iterable[float]) -> str:
    digits = 2, 1, 0, 2
    cells = ("-" if np.isnan(x) else f"{x:.{d}f}" for x, d in zip(found, digits, strict=True))
    return f"| {name} | {' | '.join(cells)} |"


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PLANTS):
        sys.exit(f"The plants are {', '.join(PLANTS)}; got {', '.join(unknown)}.")
    print("| Plant | F1 | False rows, % | Alerted, % | False alerts |\n|---|--:|--:|--:|--:|")
    table = []
    for name in names or PLANTS:
        table.append(plant_scores(name))
        print(table_row(name, table[-1]), flush=True)
    print(table_row("Mean", np.nanmean(table, axis=0)))
    print(table_row("Target", Scores(0.72, 4, 90, 0.7)))
    if "turbofan" in (names or PLANTS):
        cycles = warning_cycles()
        print(
            f"{len(cycles)} engines were alerted, a median of {np.median(cycles):g} cycles ahead."
        )


if __name__ == "__main__":
    main(sys.argv[1:])
