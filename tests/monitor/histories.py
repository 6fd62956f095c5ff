"""A simulated machine whose temperatures follow its load with a lag."""

import numpy as np
import polars as pl
from scipy.signal import lfilter


def lagged(signal, rows):
    return lfilter([1 / rows], [1, 1 / rows - 1], signal - signal[0]) + signal[0]


def machine(n_rows, seed, load=None, stops=()):
    """Ten-minute rows of `speed`, `load`, `ambient` and t0 to t5. A seed changes only noise."""
    random, plant = np.random.default_rng(seed), np.random.default_rng(0)
    if load is None:
        load = random.uniform(50, 90, n_rows // 80 + 1).repeat(80)[:n_rows]
    load, speed = load + random.normal(0, 1, n_rows), random.normal(1500, 3, n_rows)
    for stop in stops:
        load[stop], speed[stop] = 0, 0
    ambient = 15 + 4 * np.sin(2 * np.pi * np.arange(n_rows) / 144) + random.normal(0, 0.2, n_rows)
    columns = {"speed": speed, "load": load, "ambient": ambient}
    for j in range(6):
        heat = lagged(
            plant.uniform(0.3, 0.6) * load + plant.uniform(0.5, 1) * ambient, plant.uniform(3, 8)
        )
        columns[f"t{j}"] = 20 + heat + random.normal(0, 0.2, n_rows)
    times = np.datetime64("2025-01-01", "us") + np.arange(n_rows) * np.timedelta64(10, "m")
    return pl.DataFrame({"time": times, **columns})


def shifted(frame, name, rows, by):
    values = frame[name].to_numpy().copy()
    values[rows] += by
    return frame.with_columns(pl.Series(name, values))
