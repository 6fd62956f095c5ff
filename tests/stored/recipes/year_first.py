"""A monitor whose dates have the year first, which its new rows are too few to tell."""

import numpy as np
import polars as pl

import eigenlens as el
from tests.stored.fixtures import new_rows, training_rows


def _spelled(frame, start):
    times = np.datetime64(start, "us") + np.arange(len(frame)) * np.timedelta64(10, "m")
    return frame.drop("mode").with_columns(time=pl.Series(times).dt.to_string("%y-%m-%d %H:%M"))


def rows():
    return _spelled(new_rows(), "2026-03-09T08:00")


def write(path):
    el.save(el.Monitor().fit(_spelled(training_rows(), "2026-03-01")), path)


def results(path, rows):
    verdicts = el.load(path).scan(rows)
    return {"alarm": verdicts.alarm, "starts": [event.start_time for event in verdicts.events]}
