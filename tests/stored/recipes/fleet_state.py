"""A fleet's stream in the middle of a fault, beside the monitor that it belongs to."""

from dataclasses import replace

import polars as pl

import eigenlens as el
from eigenlens.persist.file import read_model, write_model
from tests.monitor.histories import machine, shifted


def _pumps(n_rows, names):
    parts = [machine(n_rows, i).with_columns(pump=pl.lit(name)) for i, name in enumerate(names)]
    return pl.concat(parts).select("time", "pump", pl.col("speed", "load", "t0", "t1").round(2))


def rows():
    return shifted(_pumps(100, "AZ"), "t1", slice(50, 100), 9).filter(pl.int_range(200) % 100 >= 70)


def write(path):
    monitor = el.Monitor().fit(_pumps(400, "AB"), running="speed > 5", inputs="load", asset="pump")
    live, model = monitor.stream(), monitor.to_model()
    live.push_many(
        shifted(_pumps(100, "AZ"), "t1", slice(50, 100), 9).filter(pl.int_range(200) % 100 < 70)
    )
    write_model(replace(model, kind="Stream", fitted=(model.fitted, live.state)), path)


def results(path, rows):
    model = read_model(path)
    learned, state = model.fitted
    verdicts = el.Monitor.from_model(replace(model, fitted=learned)).stream(state).push_many(rows)
    return {"alarm": verdicts.alarm, "statistics": verdicts.statistics}
