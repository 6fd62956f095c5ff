"""The plant demo's first part: from a compressor's raw history to a back-tested monitor."""

from pathlib import Path

import numpy as np
import polars as pl

from eigenlens.io.atomic import replacing
from eigenlens.io.options import command_line
from eigenlens.io.write import write_frame
from eigenlens.messages import marked, tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.model.charts import ewma
from eigenlens.monitor.report.text import fit_lines
from eigenlens.monitor.review.api import review
from eigenlens.report.terminal import paragraph

_DAY, _DAYS = 144, 90
_INPUTS = "speed,load,ambient"
_FAULTS = {
    "start": ["2025-01-24", "2025-03-22"],
    "end": ["2025-02-04", "2025-03-25"],
    "description": [marked("bearing replaced"), marked("oil cooler fouled")],
}


def demo_history(folder: Path, random_state: int) -> str:
    """Write the history and its log of faults, walk through them, and say what came out."""
    history, log = folder / "history.csv", folder / "faults.csv"
    faults = pl.DataFrame(_FAULTS | {"description": list(map(tr, _FAULTS["description"]))})
    for path, frame in (history, simulated_history(random_state)), (log, faults):
        with replacing(path) as draft:
            write_frame(frame, draft)
    found = review(history, inputs=_INPUTS)
    page = found.write(folder / "review")
    monitor = Monitor().fit(history, **found.proposal)
    opening = tr(
        "Simulated a compressor's raw history: 90 days with stops, changes of load and two faults."
    )
    return "\n\n".join(
        [
            paragraph(opening),
            "  " + command_line(["monitor", "review"], [str(history)], {"inputs": _INPUTS}),
            found.summary(),
            "\n".join(map(paragraph, fit_lines(monitor))),
            "  " + command_line(["monitor", "run"], ["monitor.npz", str(history)], {"faults": log}),
            str(monitor.backtest(history, log)),
            tr("Open {report} for the timeline.", report=page),
        ]
    )


def simulated_history(random_state: int) -> pl.DataFrame:
    """Temperatures that follow the load and the weather with a lag, a row every ten minutes."""
    random, n_rows = np.random.default_rng(random_state), _DAY * _DAYS
    days = np.arange(n_rows) / _DAY
    running = days % 13 < 12.4
    load = (random.uniform(55, 95, n_rows // 48).repeat(48) + random.normal(0, 1, n_rows)) * running
    ambient = (
        8 + 5 * np.sin(2 * np.pi * days) + 3 * np.sin(days / 3) + random.normal(0, 0.2, n_rows)
    )
    columns = {"speed": random.normal(2980, 4, n_rows) * running, "load": load, "ambient": ambient}
    answers = {"bearing": (0.35, 9), "winding": (0.6, 14), "oil": (0.25, 20), "discharge": (0.9, 3)}
    for name, (gain, lag) in answers.items():
        heat = 25 + gain * load + 0.8 * ambient
        columns[name] = ewma(heat, 1 / lag, heat[:1]) + random.normal(0, 0.25, n_rows)
    columns["bearing"] += 4 * ((days - 20) / 2).clip(0, 1) * (days < 35)
    columns["oil"] += 2.5 * ((days >= 80.3) & (days < 84))
    minutes = np.datetime64("2025-01-01T00:00") + 10 * np.arange(n_rows)
    readings = {name: values.round(2) for name, values in columns.items()}
    return pl.DataFrame({"time": np.char.replace(minutes.astype(str), "T", " "), **readings})
