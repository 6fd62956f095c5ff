"""A stream whose last row held a jump that waits for the next, beside its monitor."""

from dataclasses import replace

import polars as pl

import eigenlens as el
from benchmarks.plants import lagged_plant
from eigenlens.persist.file import write_model
from tests.monitor.histories import shifted
from tests.stored.recipes.fleet_state import results

__all__ = ["results", "rows", "write"]

READINGS = pl.DataFrame(lagged_plant(660, 4, 0).round(2), ["t0", "t1", "t2", "t3"])
NEW = shifted(READINGS[600:], "t1", slice(29, 60), 20)


def rows():
    return NEW[30:]


def write(path):
    training = READINGS[:600]
    for i, row in enumerate(range(50, 600, 100)):
        training = shifted(training, f"t{i % 4}", slice(row, row + 1), 200)
    monitor = el.Monitor().fit(training)
    live, model = monitor.stream(), monitor.to_model()
    live.push_many(NEW[:30])
    assert live.state.glitches.waiting
    write_model(replace(model, kind="Stream", fitted=(model.fitted, live.state)), path)
