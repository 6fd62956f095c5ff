"""The plant demo: simulate 128 temperature sensors, then learn, watch and name the faulty one."""

from pathlib import Path

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.io.atomic import replacing
from eigenlens.io.read import load_table
from eigenlens.io.write import write_frame
from eigenlens.messages import marked, tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.model.charts import ewma
from eigenlens.monitor.report.text import fit_lines, gravest
from eigenlens.monitor.review.demo import demo_history
from eigenlens.monitor.watch import Watch, open_monitor
from eigenlens.persist.storage import save
from eigenlens.report.terminal import paragraph

AREAS = (
    marked("preheater"), marked("reactor"), marked("jacket"), marked("cooling"),
    marked("condenser"), marked("tower"), marked("reboiler"), marked("product cooler"),
)  # fmt: skip
_PROBES = 16
_NORMAL_ROWS, _NEW_ROWS, DRIFT_START = 4_320, 1_440, 720
_DRIFT = 4.0  # °C by the last row
_COOLING_INLET = AREAS.index("cooling") * _PROBES


def demo_plant(folder: Path, random_state: int = 0) -> str:
    """Write the simulated files, run the whole chain on them, and return what there is to say."""
    names = ("normal.csv", "today.csv", "tags.csv")
    for name, frame in zip(names, simulated_plant(random_state), strict=True):
        with replacing(folder / name) as draft:
            write_frame(frame, draft)
    normal, today, tags = (str(folder / name) for name in names)
    save(Monitor().fit(normal, tags=tags), folder / "monitor.npz")
    monitor = open_monitor(folder / "monitor.npz")
    watch = Watch.of(monitor, load_table(today, schema=monitor.layout.schema))
    watch.write(folder, tr("Simulated plant"))
    opening = tr(
        "Simulated {n_sensors} temperature sensors, a row a minute, with missing values and "
        "spikes: three "
        "normal days, then a day on which one probe starts to drift at noon.",
        n_sensors=len(monitor.sensors),
    )
    learned = map(paragraph, [*fit_lines(monitor), *monitor.notes])
    faults = [event for event in watch.verdicts.events if event.kind == "fault"]
    suspect = gravest(faults, 1)[0].suspects[0]
    return "\n\n".join(
        [
            demo_history(folder, random_state),
            paragraph(opening),
            "\n".join(learned),
            watch.summary(),
            tr(
                "Wrote {report}, with the data and the model beside it.",
                report=folder / "report.html",
            ),
            tr("Sensor to check: {sensor}.", sensor=suspect.label),
        ]
    )


def simulated_plant(random_state: int) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Three normal days, a day with a drifting cooling-inlet probe, and the tag list."""
    random, tags = np.random.default_rng(random_state), _tags()
    rows = _temperatures(random, _NORMAL_ROWS + _NEW_ROWS)
    drifting = _NEW_ROWS - DRIFT_START
    rows[-drifting:, _COOLING_INLET] += np.linspace(0, _DRIFT, drifting)
    spiked = np.arange(60, len(rows), 450)
    rows[spiked, random.integers(rows.shape[1], size=len(spiked))] += 25
    rows[random.random(rows.shape) < 0.002] = np.nan
    frame = pl.DataFrame(rows.round(2), tags["column"].to_list(), orient="row")
    minutes = np.datetime64("2025-03-01T00:00") + np.arange(len(rows))
    times = np.char.replace(minutes.astype(str), "T", " ")
    frame.insert_column(0, pl.Series("time", times))
    return frame[:_NORMAL_ROWS], frame[_NORMAL_ROWS:], tags


def _temperatures(random: np.random.Generator, n_rows: int) -> Floats:
    """Each probe follows the daily cycle, the plant's load and its own area, plus noise."""
    area = np.arange(len(AREAS)).repeat(_PROBES)
    shocks = random.normal(0, 6, (n_rows, 1 + len(AREAS)))
    causes = ewma(shocks, 0.05, np.zeros((1, shocks.shape[1])))
    day = np.sin(2 * np.pi * np.arange(n_rows) / 1_440)[:, None]
    by_day, by_load, by_area = random.uniform(0.5, 1.5, (3, len(area)))
    levels = np.array([120, 310, 240, 24, 65, 140, 175, 42])[area] + np.tile(
        0.6 * np.arange(_PROBES), len(AREAS)
    )
    rows = levels + day * by_day + causes[:, :1] * by_load + causes[:, 1 + area] * by_area
    return np.asarray(rows + random.normal(0, 0.15, rows.shape))


def _tags() -> pl.DataFrame:
    places = [tr("inlet"), *(tr("point {n}", n=i) for i in range(2, _PROBES)), tr("outlet")]
    rows = [
        (f"TT{100 * i + j}", tr("{area} {place} probe", area=tr(area), place=place), "°C")
        for i, area in enumerate(AREAS, 1)
        for j, place in enumerate(places, 1)
    ]
    return pl.DataFrame(rows, ["column", "description", "unit"], orient="row")
