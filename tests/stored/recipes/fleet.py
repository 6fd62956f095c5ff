"""A fleet's monitor with a running condition, an input, found modes and reduced features."""

import numpy as np
import polars as pl

import eigenlens as el
from tests.monitor.histories import machine


def _fleet(n_rows, seed):
    load = np.where(np.arange(n_rows) % 800 < 400, 50.0, 90.0)
    parts = [
        machine(n_rows, seed + i, load, [slice(20, 24)]).with_columns(pump=pl.lit(name))
        for i, name in enumerate("AB")
    ]
    return pl.concat(parts).select(
        "time", "pump", pl.col("speed", "load", "t0", "t1", "t2").round(2)
    )


def rows():
    return _fleet(60, 5)


def write(path):
    windows = el.WindowFeatures(
        8, features=("mean", "variance", "rms", "kurtosis", "fft"), amplitudes=4
    )
    operated = {"running": "speed > 5", "inputs": "load", "asset": "pump", "modes": "auto"}
    el.save(el.Monitor(windows=windows).fit(_fleet(1150, 1), **operated), path)
