"""Run eigenlens and its peers in turn on the same input, and measure time, memory and error."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

OURS = "eigenlens"


@dataclass(frozen=True)
class Trial:
    """Contenders on prepared data. One whose `error(result)` passes `tolerance` is not right."""

    contenders: dict[str, Callable[[], Any]]
    error: Callable[[Any], float]
    tolerance: float
    calls: int = 1
    peak_bytes: Callable[[Any], float] | None = None
    """For work done in another process: read its peak memory off the result."""


@dataclass(frozen=True)
class Workload:
    """`prepare(seed)` builds the trial. Those with a target make up the geometric mean."""

    name: str
    target: float | None
    prepare: Callable[[int], Trial]


@dataclass
class Measured:
    error: float
    peak_bytes: float
    seconds: float = float("inf")


def measure(trial: Trial, rounds: int) -> dict[str, Measured]:
    """A warm-up that also gives error and memory, then the best of alternating timed rounds."""
    results = {name: _warm_up(run, trial) for name, run in trial.contenders.items()}
    spent = dict.fromkeys(results, 0.0)
    for turn in range(3 * rounds):
        for name, run in trial.contenders.items():
            if turn and spent[name] > (8 if turn < rounds else 1):
                continue
            gc.collect()
            time.sleep(0.15)  # lets the last contender's BLAS threads stop spinning
            start = time.perf_counter()
            for _ in range(trial.calls):
                run()
            seconds = time.perf_counter() - start
            spent[name] += seconds
            results[name].seconds = min(results[name].seconds, seconds / trial.calls)
    return results


def fastest_peer(results: dict[str, Measured], tolerance: float) -> str:
    """The fastest peer that is right, or the fastest of all where none is."""
    peers = [name for name in results if name != OURS]
    right = [name for name in peers if results[name].error <= tolerance]
    return min(right or peers, key=lambda name: results[name].seconds)


def _warm_up(run: Callable[[], Any], trial: Trial) -> Measured:
    if trial.peak_bytes:
        result = run()
        return Measured(trial.error(result), trial.peak_bytes(result))
    tracemalloc.start()
    result = run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Measured(trial.error(result), peak)
