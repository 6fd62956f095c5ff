"""A forecaster of sensors that follow the time of day."""

import numpy as np
import polars as pl

import eigenlens as el


def rows():
    hours = np.arange(0, 24 * 8, 2)
    noise = np.random.default_rng(0).normal(0, 0.2, (len(hours), 3))
    values = np.sin(hours[:, None] * np.pi / 12 + [0, 1, 2]) + noise
    times = np.datetime64("2026-01-01", "us") + hours * np.timedelta64(1, "h")
    return pl.DataFrame(values, schema=["a", "b", "c"]).with_columns(time=pl.Series(times))


def write(path):
    el.save(el.Forecaster(2, horizon=3, window=2).fit(rows()), path)


def results(path, rows):
    return el.load(path).predict(rows)
