"""The status page: what is open, which sensors to check, and the latest rows' charts."""

import threading
import time
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.messages import tr
from eigenlens.monitor.online.events import Suspect
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.report.grid import Badge, Cell, Grid, Tone, counted
from eigenlens.report.page import Block, Chart, Fact, Finding, Page, Section
from eigenlens.report.rolling import rolling_section
from eigenlens.service.plant import Plant
from eigenlens.service.store.database import now
from eigenlens.service.store.events import EventDict
from eigenlens.service.stream import ServedStream

_REFRESH_SECONDS = 5
_REUSED_SECONDS = 3
_CHARTED_ROWS, _LISTED_EVENTS = 600, 20
_TONES: dict[str, Tone] = {"high": "bad", "medium": "warn", "low": "plain"}


@dataclass(frozen=True, eq=False)
class _Recent:
    """A copy of a stream's latest rows, to be drawn while the stream moves on."""

    name: str
    charts: tuple[str, ...]
    first_row: int
    columns: dict[str, np.ndarray]
    rolling: RollingPCA | None


class StatusPages:
    """Drawing takes time from scoring, so viewers share a page briefly unless an event changes."""

    def __init__(self, plant: Plant, title: str) -> None:
        self._plant, self._title = plant, title
        self._drawing = threading.Lock()
        self._about: object = None
        self._html, self._expires = "", 0.0

    def html(self, chosen: str | None) -> str:
        """The page, with the charts of the chosen stream or else of one with an open event."""
        with self._drawing:
            with self._plant.reading_all() as streams:
                summaries = [stream.summary() for stream in streams]
                events = [event for stream in streams for event in _listed_events(stream)]
                news = [(e["event_id"], e["revision"], e["acknowledged"]) for e in events]
                about = chosen, news, [(s["name"], s["version"]) for s in summaries]
                if about == self._about and time.monotonic() < self._expires:
                    return self._html
                charted = self._charted(streams, chosen)
                recent = None if charted is None else _recent(charted)
            self._html, self._about = self._page(summaries, events, recent).html(), about
            self._expires = time.monotonic() + _REUSED_SECONDS
            return self._html

    def _charted(self, streams: list[ServedStream], chosen: str | None) -> ServedStream | None:
        if chosen is not None:
            with self._plant.reading(chosen) as stream:
                return stream
        return max(streams, key=lambda s: (bool(s.scorer.open_events), s.n_rows), default=None)

    def _page(
        self, summaries: list[dict[str, Any]], events: list[EventDict], recent: _Recent | None
    ) -> Page:
        standing = [event for event in events if event["open"]]
        standing.sort(key=lambda event: list(_TONES).index(event["severity"]))
        closed = [event for event in events if not event["open"]][::-1][:_LISTED_EVENTS]
        unseen = sum(summary["unacknowledged_events"] for summary in summaries)
        facts = [
            Fact(f"{len(standing):,}", "open now", "bad" if standing else "good"),
            Fact(f"{unseen:,}", "not acknowledged", "warn" if unseen else "plain"),
            Fact(f"{len(summaries):,}", "stream" if len(summaries) == 1 else "streams"),
            Fact(f"{sum(summary['rows'] for summary in summaries):,}", "rows taken"),
        ]
        sections = [
            Section(
                "Open events",
                [_event_grid(standing), _suspect_grid(standing)] * bool(standing),
                id="open-events",
            ),
            *(_chart_sections(recent) if recent else ()),
            Section("Streams", [_stream_grid(summaries)] if summaries else []),
            Section(tr("Latest closed events"), [_event_grid(closed)] if closed else []),
        ]
        findings = [*self._troubles(), *_headlines(standing, bool(summaries))]
        shown = [section for section in sections if section.blocks]
        subtitle = tr("As of {value} UTC", value=_short(now()))
        return Page(self._title, subtitle, facts, findings, shown, "Live status", _REFRESH_SECONDS)

    def _troubles(self) -> list[Finding]:
        outbox, found = self._plant.outbox, []
        if self._plant.problem:
            found.append(
                Finding(tr("Rows are being refused."), f"Cause: {self._plant.problem}.", "bad")
            )
        if pending := outbox.count_pending():
            cause = " ".join(c.failure.reason() for c in outbox.couriers if c.failure)
            found.append(
                Finding(
                    tr("{alerts} not yet delivered.", alerts=counted(pending, "alert")),
                    cause,
                    "warn",
                )
            )
        return found


def _listed_events(stream: ServedStream) -> list[EventDict]:
    closed = stream.events(is_open=False, limit=_LISTED_EVENTS)
    return [*closed, *stream.events(is_open=True, limit=_LISTED_EVENTS)]


def _recent(stream: ServedStream) -> _Recent:
    batches = [batch.records for batch in stream.history.since(stream.n_rows - _CHARTED_ROWS)]
    columns = {
        name: np.concatenate([records[name] for records in batches])[-_CHARTED_ROWS:]
        for name in ("time", "statistics", "limits", "alarm")
    }
    first_row = stream.n_rows - len(columns["time"])
    return _Recent(stream.name, stream.scorer.form.charts, first_row, columns, copy(stream.rolling))


def _headlines(standing: list[EventDict], any_rows: bool) -> list[Finding]:
    if not any_rows:
        return [
            Finding(
                tr("No rows have arrived yet."), tr("Post them to /streams/NAME/rows; see /docs.")
            )
        ]
    if not standing:
        return [Finding(tr("No event is open."), tone="good")]
    return [
        Finding(f"{event['stream']}:", event["message"], _TONES[event["severity"]], "open-events")
        for event in standing[:5]
    ]


def _event_grid(events: list[EventDict]) -> Grid:
    rows: list[list[Cell]] = [
        [
            f"{event['stream']} #{event['id']}",
            event["kind"],
            Badge(event["severity"], _TONES[event["severity"]]),
            _short(event["start_time"]) if event["start_time"] else f"row {event['start']:,}",
            event["rows"],
            ", ".join(suspect["sensor"] for suspect in event["suspects"][:3]),
            event["comment"] or ("yes" if event["acknowledged"] else "no"),
        ]
        for event in events
    ]
    return Grid(["Event", "Kind", "Severity", "Start", "Rows", "Sensors", "Acknowledged"], rows)


def _suspect_grid(events: list[EventDict]) -> Grid | None:
    rows: list[list[Cell]] = [
        [f"{event['stream']} #{event['id']}", suspect.label, suspect.values]
        for event in events
        for suspect in (Suspect(**fields) for fields in event["suspects"][:5])
    ]
    caption = tr(
        "Most suspect first. These are sensors to check, and not a claim of the root cause."
    )
    return (
        Grid(["Event", "Sensor", "Reading"], rows, tr("Sensors to check"), caption)
        if rows
        else None
    )


def _stream_grid(summaries: list[dict[str, Any]]) -> Grid:
    keys = ("name", "rows", "alarms", "open_events", "version")
    rows = [[*(summary[key] for key in keys), _short(summary["received"])] for summary in summaries]
    headers = ["Stream", "Rows", "In alarm", "Open events", "Model version", tr("Last rows (UTC)")]
    return Grid(
        headers, rows, caption=tr("Add ?stream=NAME to this page's address for its charts.")
    )


def _chart_sections(recent: _Recent) -> list[Section]:
    from eigenlens.monitor.report.figures import control_charts

    times, statistics, limits, alarm = recent.columns.values()
    timed = bool((np.diff(times) >= np.timedelta64(0)).all() and times[-1] > times[0])
    places = times if timed else recent.first_row + np.arange(len(times))
    figure = control_charts(recent.charts, statistics, limits, alarm, places)
    blocks: list[Block] = [Chart(figure, f"The latest {counted(len(times), 'row')}")]
    sections = [Section(f"Charts of {recent.name}", blocks)]
    if recent.rolling is not None:
        title = tr("Rolling model of {name}", name=recent.name)
        sections.append(replace(rolling_section(recent.rolling), title=title))
    return sections


def _short(iso: str) -> str:
    return iso[:19].replace("T", " ")
