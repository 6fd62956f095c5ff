"""The control room's pages: the overview, a stream, an event and the history of events."""

import codecs
import io
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from eigenlens.errors import InputError
from eigenlens.io.write import write_frame
from eigenlens.messages import language, marked, tr, trn
from eigenlens.monitor.online.events import Suspect
from eigenlens.persist.model import Tag
from eigenlens.report.grid import number
from eigenlens.report.rolling import rolling_sentence
from eigenlens.service import wording
from eigenlens.service.pages.charts import ChartAxis, Line, Plot, plot, sparkline
from eigenlens.service.pages.standing import headline, plant_standing
from eigenlens.service.pages.trends import Drawings, Span, Trends, draw_trends
from eigenlens.service.plant import Plant
from eigenlens.service.scorers import Watcher
from eigenlens.service.status import event_state
from eigenlens.service.store.database import now
from eigenlens.service.store.events import EventFilter, search_events
from eigenlens.table.time_order import moment_after

_LATEST_ROWS, _EVENT_MARGIN = 600, 60
_PAGE_EVENTS, _LATELY_CLOSED, _MAX_TRENDS = 50, 5, 8
_RANGES = {
    "": marked("Latest"),
    "1h": marked("1 hour"),
    "8h": marked("8 hours"),
    "24h": marked("24 hours"),
    "168h": marked("7 days"),
    "all": marked("All"),
}
_STATUSES = {
    "open": marked("Still open"),
    "closed": marked("Closed"),
    "unacknowledged": marked("Not acknowledged"),
}
_EXPORTED = (
    "stream", "id", "asset", "kind", "severity", "open", "start_time", "end_time", "start", "end",
    "rows", "sensors", "acknowledged_at", "comment", "message",
)  # fmt: skip


class ChartQuery(NamedTuple):
    """A stream's charts are of a `period` up to the latest row, or else from `start` to `end`."""

    sensor: str
    asset: str
    period: str
    start: str
    end: str


class ControlRoom:
    """Each method gives a whole page, which its script asks for again every few seconds."""

    def __init__(self, plant: Plant, title: str) -> None:
        self._plant, self._title, self._drawings = plant, title, Drawings()

    def overview(self) -> str:
        with self._plant.stored() as db:
            closed = list(
                search_events(
                    db, EventFilter(severity="medium", status="closed"), limit=_LATELY_CLOSED
                )
            )
        return self._page("overview", closed=closed, couriers=self._plant.outbox.couriers)

    def stream(self, name: str, asked: ChartQuery) -> str:
        """By default, of the sensor and the machine that an open event names."""
        with self._plant.reading(name) as stream:
            scorer, rolling = stream.scorer, copy(stream.rolling)
            assets = sorted(stream.pulse.machines)
            sensors = [s.sensor for event in scorer.open_events for s in event.suspects]
            troubled = [event.asset for event in scorer.open_events]
            asked = asked._replace(
                sensor=_first_among(stream.columns, asked.sensor, *sensors),
                asset=_first_among(assets, asked.asset, *troubled),
            )
            offset = stream.setup.schema.offset
            span = _span(asked, stream.n_rows, len(assets), offset)
            facts = {
                "latest": stream.latest(asked.sensor, asked.asset),
                "shelved": stream.log.shelves.sensors,
                "actions": stream.journal.entries(),
                "setup": stream.setup,
            }
        return self._page(
            "stream",
            name=name,
            asked=asked,
            assets=assets,
            periods=_RANGES,
            trends=self._trends(name, asked, replace(span, asset=asked.asset), [asked.sensor]),
            monitor=scorer.monitor if isinstance(scorer, Watcher) else None,
            rolling=rolling and rolling_sentence(rolling),
            k_history=_k_history(rolling.history, offset) if rolling else None,
            **facts,
        )

    def event(self, name: str, number: int) -> str:
        with self._plant.reading(name) as stream:
            event, shelved = stream.event(number), dict(stream.log.shelves.until)
            sensors = [s["sensor"] for s in event["suspects"] if s["sensor"] in stream.columns]
            can_accept = isinstance(stream.scorer, Watcher) and event["kind"] != "no data"
        rows = range(event["start"], event["end"] + 1)
        margin = max(_EVENT_MARGIN * len(stream.pulse.machines), len(rows) // 2)
        span = Span(range(max(0, rows.start - margin), rows.stop + margin), asset=event["asset"])
        key = event["event_id"], event["revision"]
        trends = self._trends(name, key, span, sensors[:_MAX_TRENDS], rows)
        return self._page(
            "event", event=event, trends=trends, shelved=shelved, can_accept=can_accept
        )

    def history(self, wanted: EventFilter, page: int) -> str:
        with self._plant.stored() as db:
            skip = (page - 1) * _PAGE_EVENTS
            events = list(search_events(db, self._checked(wanted), skip, _PAGE_EVENTS + 1))
        with self._plant.reading_all() as streams:
            choices = _choices([stream.name for stream in streams])
        paging = {"page": page, "more": len(events) > _PAGE_EVENTS, "asked": asdict(wanted)}
        return self._page("history", events=events[:_PAGE_EVENTS], choices=choices, **paging)

    def history_csv(self, wanted: EventFilter) -> bytes:
        """Every event that matches, as a file that Excel opens."""
        with self._plant.stored() as db:
            rows = [
                [flat[name] for name in _EXPORTED]
                for event in search_events(db, self._checked(wanted))
                for flat in [event | {"sensors": "; ".join(s["sensor"] for s in event["suspects"])}]
            ]
        frame = pl.DataFrame(rows, _EXPORTED, orient="row", infer_schema_length=None)
        write_frame(frame, file := io.BytesIO())
        return codecs.BOM_UTF8 + file.getvalue()

    def refusal(self, error: InputError) -> str:
        return self._page("refusal", reason=str(error))

    def _checked(self, wanted: EventFilter) -> EventFilter:
        """With its times written as the stored ones are."""
        offset = self._plant.setup_for(wanted.stream).schema.offset
        start, end = _moment(wanted.start, 0, offset), _moment(wanted.end, 1, offset)
        return replace(
            wanted,
            start="" if start is None else str(start)[:19],
            end="" if end is None else str(end - np.timedelta64(1, "us")),
        )

    def _trends(
        self,
        name: str,
        key: tuple[Any, ...],
        span: Span,
        sensors: list[str],
        event: range | None = None,
    ) -> Trends | None:
        with self._plant.reading(name) as stream:
            history, scorer, n_rows = stream.history, stream.scorer, stream.n_rows
        offset = stream.setup.schema.offset

        def draw() -> Trends | None:
            with self._plant.stored() as db:
                return draw_trends(replace(history, db=db), scorer, span, sensors, event, offset)

        last_row = min(n_rows, span.rows.stop) if span.rows else n_rows
        return self._drawings.get((stream.uid, language(), *key, *sensors), last_row, draw)

    def _page(self, template: str, **context: Any) -> str:
        return (
            _templates()
            .get_template(f"{template}.html")
            .render(
                context,
                view=template,
                title=self._title,
                plant=plant_standing(self._plant),
                tag=lambda stream, sensor: self._plant.setup_for(stream).model.tags.get(
                    sensor, Tag()
                ),
                language=language(),
                now=now(),
            )
        )


def _first_among(known: Sequence[str], *preferred: str) -> str:
    return next((name for name in (*preferred, *known) if name in known), "")


def _span(asked: ChartQuery, n_rows: int, n_assets: int, offset: int | None) -> Span:
    period, start, end = asked.period, asked.start.strip(), asked.end.strip()
    if start.isdecimal() or end.isdecimal():
        if not all(text.isdecimal() and len(text) < 19 for text in (start, end) if text):
            raise InputError(tr("start and end must both be times, or both be row numbers"))
        return Span(range(int(start or 0), int(end or n_rows) + 1))
    if start or end:
        return Span(start=_moment(start, 0, offset), end=_moment(end, 1, offset))
    if period == "all":
        return Span(range(n_rows))
    if period and period in _RANGES:
        return Span(seconds=3_600 * int(period.removesuffix("h")))
    return Span(range(max(0, n_rows - _LATEST_ROWS * n_assets), n_rows))


def _choices(streams: list[str]) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """For each filter that is a list: its label, and its values with theirs."""
    named = {
        "kind": (tr("Kind"), wording.KIND_NAMES),
        "severity": (tr("Least severity"), wording.SEVERITY_NAMES),
        "status": (tr("Status"), _STATUSES),
    }
    return {"stream": (tr("Stream"), [(name, name) for name in streams])} | {
        key: (label, [(value, tr(text)) for value, text in names.items()])
        for key, (label, names) in named.items()
    }


def _moment(text: str, units: int, offset: int | None) -> np.datetime64 | None:
    """In UTC, if the plant has a zone. A time that is typed without one is in the plant's."""
    return moment_after(text, units, offset) if text else None


def _k_history(history: np.ndarray, offset: int | None) -> Plot | None:
    if len(history) < 2:
        return None
    line = Line("value", "k", history["k"].astype(float))
    return plot(
        tr("Components kept at each refresh"),
        ChartAxis(history["row"], history["time"], offset),
        [line],
    )


@cache
def _templates() -> Environment:
    jinja = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(tr=tr, trn=trn, words=wording, headline=headline, sparkline=sparkline)
    jinja.globals.update(event_state=event_state, Suspect=Suspect)
    jinja.filters.update(number=number, css=lambda state: state.replace(" ", "-"))
    return jinja
