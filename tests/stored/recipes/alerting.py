"""A monitor with alert settings, a calculated tag and a level chart, scored on rounded rows."""

import polars as pl

import eigenlens as el
from tests.stored.fixtures import training_rows

DOUBLED = (2 * pl.col("level")).alias("doubled")


def write(path):
    el.save(el.Monitor(on_delay=3, off_delay=5).fit(training_rows().with_columns(DOUBLED)), path)


def results(path, rows):
    verdicts = el.load(path).scan(rows.with_columns(DOUBLED.round(1)))
    return {name: getattr(verdicts, name) for name in ("alarm", "statistics", "health")}
