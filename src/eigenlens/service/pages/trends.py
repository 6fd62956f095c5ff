"""The charts of a range of a stream's kept rows. They are read and drawn beside scoring."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.report.sentences import chart_title
from eigenlens.service.pages.charts import ChartAxis, Line, Plot, plot
from eigenlens.service.scorers import Projector, Watcher
from eigenlens.service.store.history import Batch, BatchHistory, joined_readings

_CHUNK_CELLS = 1 << 19
_REST = 100  # charts are drawn again only after this many times the work that they took
_KEPT_DRAWINGS = 32
_CHARTED = ("statistics", "limits", "health", "alarm", "stopped")


@dataclass(frozen=True)
class Span:
    """Rows by number; or by time, from `start` to before `end`, or the latest `seconds`.

    Of a fleet, only the rows of one `asset` are taken.
    """

    rows: range | None = None
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None
    seconds: int | None = None
    asset: str = ""


class Trends(NamedTuple):
    """`first` and `last` name the rows at the ends."""

    first: str
    last: str
    n_rows: int
    health: Plot
    charts: list[Plot]
    sensors: dict[str, Plot]


class Drawings:
    """Shares charts among viewers, and keeps their drawing to a small share of the time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, tuple[Hashable, float, Trends | None]] = {}

    def get(
        self, key: Hashable, news: Hashable, draw: Callable[[], Trends | None]
    ) -> Trends | None:
        """The charts under this key, drawn afresh if `news` has changed and they have rested."""
        with self._lock:
            drawn_for, due, trends = self._kept.pop(key, (None, 0.0, None))
            if drawn_for != news and time.monotonic() >= due:
                began, trends, drawn_for = time.thread_time(), draw(), news
                due = time.monotonic() + _REST * (time.thread_time() - began)
            self._kept[key] = drawn_for, due, trends
            if len(self._kept) > _KEPT_DRAWINGS:
                del self._kept[next(iter(self._kept))]
            return trends


def draw_trends(
    history: BatchHistory,
    scorer: Watcher | Projector,
    span: Span,
    sensors: Sequence[str],
    event: range | None,
    offset: int | None,
) -> Trends | None:
    """None if no row of the span is kept. An `event`'s rows are shaded, or else those in alarm."""
    columns = [history.form.columns.index(sensor) for sensor in sensors]
    rows = span.rows if span.rows is not None else _rows_at(history, span)
    if not (parts := [_charted(chunk, scorer, columns) for chunk in _chunks(history, rows)]):
        return None
    kept = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if span.asset:
        kept = {name: values[kept["asset"] == span.asset] for name, values in kept.items()}
    if not len(kept["row"]):
        return None
    axis, stride = ChartAxis(kept["row"], kept["time"], offset), scorer.stride
    bands = [
        Line("stopped", tr("Stopped"), kept["stopped"]),
        Line("alarm", tr("Alarm"), kept["alarm"]),
    ]
    if event is not None:
        bands[1] = Line(
            "alarm", tr("Event"), (kept["row"] >= event.start) & (kept["row"] < event.stop)
        )

    def against_limit(title: str, values: np.ndarray, limits: np.ndarray) -> Plot:
        lines = [Line("value", title, values, stride), Line("limit", tr("Limit"), limits, stride)]
        return plot(title, axis, lines, bands, _typical(limits) or _typical(values) or 1.0)

    def against_expected(j: int) -> Plot:
        expected = Line("expected", tr("Expected"), kept["expected"][:, j])
        reading = Line("value", tr("Reading"), kept["readings"][:, j])
        return plot(sensors[j], axis, [expected, reading], bands)

    health = against_limit(tr("Health index"), kept["health"], np.ones(len(axis.rows)))
    titles = map(chart_title, history.form.charts)
    charts = list(map(against_limit, titles, kept["statistics"].T, kept["limits"].T))
    by_sensor = {sensor: against_expected(j) for j, sensor in enumerate(sensors)}
    return Trends(axis.name(0), axis.name(-1), len(axis.rows), health, charts, by_sensor)


def _typical(values: np.ndarray) -> float:
    usable = values[np.isfinite(values) & (values > 0)]
    return float(np.median(usable)) if len(usable) else 0.0


def _rows_at(history: BatchHistory, span: Span) -> range:
    """The latest run of rows in a range of time, found by going back from the last batch."""
    start, found = span.start, []
    for batch in history.newest_first():
        times = batch.times
        if start is None and span.seconds:
            start = times[-1] - np.timedelta64(span.seconds, "s")
        inside = np.ones(len(times), bool) if start is None else times >= start
        if not inside.any():
            break
        if span.end is not None:
            inside &= times < span.end
        found += (batch.first_row + np.flatnonzero(inside)).tolist()
    return range(min(found), max(found) + 1) if found else range(0)


def _chunks(history: BatchHistory, rows: range) -> Iterator[list[Batch]]:
    """The batches of some rows, cut to them, in lots that take little memory."""
    chunk: list[Batch] = []
    for batch in takewhile(lambda b: rows and b.first_row < rows.stop, history.since(rows.start)):
        chunk.append(batch.within(rows))
        if (batch.end_row - chunk[0].first_row) * len(history.form.columns) > _CHUNK_CELLS:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _charted(
    batches: list[Batch], scorer: Watcher | Projector, columns: list[int]
) -> dict[str, np.ndarray]:
    kept = {name: np.concatenate([b.records[name] for b in batches]) for name in _CHARTED}
    readings = joined_readings(batches)
    expected = np.full(readings.values.shape, np.nan)
    if isinstance(scorer, Watcher) and columns:
        with suppress(InputError):  # a monitor of windows expects no single reading
            expected = scorer.monitor.expected(readings)
    expected[kept["stopped"]] = np.nan
    return kept | {
        "row": np.arange(batches[0].first_row, batches[-1].end_row),
        "asset": np.concatenate([batch.names("assets") for batch in batches]),
        "time": np.concatenate([batch.records["time"] for batch in batches]),
        "readings": readings.values[:, columns],
        "expected": expected[:, columns],
    }
