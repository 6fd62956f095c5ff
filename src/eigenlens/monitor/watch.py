"""Run a monitor over a table, and write what it found."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike, replacing_all
from eigenlens.io.write import beside, write_frame
from eigenlens.messages import tr
from eigenlens.monitor.backtest.report import record_section
from eigenlens.monitor.backtest.score import AlertRecord, compare_alerts
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.verdicts import Verdicts, at_offset
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.report.text import scan_text
from eigenlens.persist.file import read_model
from eigenlens.report.page import Section
from eigenlens.report.wording import interval
from eigenlens.table.ordering import in_time_order
from eigenlens.table.table import Table
from eigenlens.table.time_order import time_range, time_text

OUTPUTS = ("report.html", "statistics.csv", "events.json")


def open_monitor(path: PathLike) -> Monitor:
    """The monitor in a model file; any other kind of model is refused."""
    return Monitor.from_model(read_model(path, "Monitor"))


def on_own_clock(event: Event, table: Table, first_row: int = 0) -> Event:
    """An event with the table's times of day, if it has no dates. Rows count from `first_row`."""

    def shown(time: str | None, row: int) -> str | None:
        if time is not None:
            return time
        names = [name for name in table.schema.names("time") if name in table.aside.columns]
        if not names or not 0 <= row - first_row < table.n_rows:
            return None
        spelled = table.aside[names[0]][row - first_row]
        return str(spelled) if table.times is None and ":" in str(spelled) else None

    start, end = shown(event.start_time, event.start), shown(event.end_time, event.end)
    return replace(event, start_time=start, end_time=end)


@dataclass(frozen=True, eq=False)
class Watch:
    """A monitor's verdicts on a table whose rows are in time order."""

    monitor: Monitor
    table: Table
    readings: Readings
    verdicts: Verdicts
    notes: tuple[str, ...]
    backtest: AlertRecord | None = None

    @staticmethod
    def of(monitor: Monitor, table: Table, faults: Any = None) -> "Watch":
        ordered, notes = in_time_order(table)
        readings = monitor.layout.read(ordered)
        verdicts, record = monitor._scan(readings), None
        if faults is not None:
            record = compare_alerts(
                faults, ordered, readings, verdicts, monitor.operation.asset_column
            )
        verdicts = at_offset(verdicts, readings.offset)
        verdicts.events = tuple(on_own_clock(event, ordered) for event in verdicts.events)
        notes = (*table.notes, *table.time_notes, *notes, *verdicts.notes)
        return Watch(monitor, ordered, readings, verdicts, notes, record)

    def summary(self) -> str:
        """The counts, the events and the sensors to check, for the terminal."""
        scanned = scan_text(self.verdicts, self.monitor, self.readings.undecided)
        return scanned if self.backtest is None else f"{scanned}\n\n{self.backtest}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": len(self.verdicts),
            "scored_rows": int(self.verdicts.scored.sum()),
            "alarm_rows": int(self.verdicts.alarm.sum()),
            "events": [event.to_dict() for event in self.verdicts.events],
            "alerts": [alert.to_dict() for alert in self.verdicts.alerts],
            "stopped_rows": int(self.verdicts.stopped.sum()),
            "notes": list(self.notes),
        } | ({} if self.backtest is None else {"backtest": self.backtest.to_dict()})

    def write(
        self,
        folder: Path,
        title: str,
        inputs: Iterable[PathLike] = (),
        sections: Sequence[Section] = (),
    ) -> None:
        """Write the three `OUTPUTS`, all or none."""
        from eigenlens.monitor.report.page import monitor_page

        sections = [*([record_section(self.backtest)] if self.backtest else []), *sections]
        page = monitor_page(
            title,
            self.monitor,
            self.readings,
            self.verdicts,
            self.notes,
            sections,
            self.table.schema.offset,
        )
        with replacing_all([folder / name for name in OUTPUTS], inputs) as (html, rows, events):
            html.write_text(page.html(), encoding="utf-8")
            write_frame(statistics_frame(self.monitor, self.table, self.verdicts), rows)
            listed = json.dumps(self.to_dict()["events"], ensure_ascii=False, indent=1)
            events.write_text(listed, encoding="utf-8")


def statistics_frame(monitor: Monitor, table: Table, verdicts: Verdicts) -> pl.DataFrame:
    """A row for each of the table's: what was set aside, the alarm, the suspect and each chart."""
    charts = [name.replace(" ", "_").replace("²", "2") for name in verdicts.charts]
    names = ["row", "alarm", "suspect", *charts, *(f"{chart}_limit" for chart in charts)]
    names.append("health_index")
    rows = verdicts.first_row + 1 + np.arange(len(verdicts))
    parts = [rows, verdicts.alarm, verdicts.suspect, verdicts.statistics, verdicts.limits]
    parts.append(verdicts.health)
    operated = {"stopped": verdicts.stopped.astype(np.int8)} if monitor.operation.running else {}
    if monitor.operation.found_modes is not None:
        operated["found_mode"] = monitor.modes_of(table)
    return beside(table.aside, np.column_stack(parts), names).with_columns(
        pl.col("row").cast(pl.Int64),
        pl.col("alarm").cast(pl.Int8),
        pl.Series("suspect", [*monitor.sensors, None], pl.String).gather(verdicts.suspect),
        *(pl.Series(name, cells) for name, cells in operated.items()),
    )


def rows_between(table: Table, first: str | None, last: str | None) -> Table:
    """The rows from one time to another, both included; without times, by number from 1.

    A bound covers all of the span that it names, so a last day counts up to its midnight.
    """
    if first is None and last is None:
        return table
    times, offset = table.times, table.schema.offset
    if times is None:
        numbers = table.row_numbers
        n_rows = int(numbers.max(initial=0))
        chosen = (numbers >= _row(first, 1)) & (numbers <= _row(last, n_rows))
        extent = tr("rows 1 to {n_rows:,}", n_rows=n_rows)
    else:
        start, end = time_range(first or "", last or "", offset)
        chosen = (times >= start) & (times < end)
        earliest, latest = np.fmin.reduce(times), np.fmax.reduce(times)
        extent = interval(str(time_text(earliest, offset)), str(time_text(latest, offset)))
    if not chosen.any():
        raise InputError(tr("no row lies in that range; the data covers {extent}", extent=extent))
    return table.take(chosen)


def _row(text: str | None, otherwise: int) -> int:
    if text is not None and not text.strip().isdecimal():
        raise InputError(
            tr("the data has no times, so give row numbers from 1; got {text!r}", text=text)
        )
    return otherwise if text is None else int(text)
