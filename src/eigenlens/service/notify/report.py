"""The words of an alert, an all-clear, a backlog's summary and a test."""

from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.messages import tr, trn
from eigenlens.monitor.online.events import SEVERITIES
from eigenlens.service.store.events import EventDict, with_message
from eigenlens.service.wording import event_link, event_place, kind_name, severity_name

_LISTED = 8  # WeCom takes 2,048 bytes


class Message(NamedTuple):
    """`kind` is Apprise's, and gives the colour."""

    title: str
    body: str
    kind: str


def alert_message(event: EventDict, base: str) -> Message:
    """An alert, or the all-clear of a closed event."""
    start, end, link = event_place(event, "start"), event_place(event, "end"), event_link(event)
    if event["open"]:
        lines = [with_message(event)["message"], tr("Since {start}.", start=start), base + link]
        kind = "failure" if event["severity"] == "high" else "warning"
        return Message(_title(event), "\n".join(lines), kind)
    lines = [tr("It lasted from {start} to {end}.", start=start, end=end), base + link]
    return Message(_title(event), "\n".join(lines), "success")


def summary_message(alerts: Sequence[EventDict], base: str) -> Message:
    """Each event of a backlog as it last stood: those still open first, and the worst of them."""
    events = list({alert["event_id"]: alert for alert in alerts}.values())
    events.sort(key=lambda event: (not event["open"], -SEVERITIES.index(event["severity"])))
    n_open = sum(event["open"] for event in events)
    title = trn(
        "Summary of {n:,} event: {n_open:,} still open",
        "Summary of {n:,} events: {n_open:,} still open",
        len(events),
        n_open=n_open,
    )
    lines = [
        tr("{event}, from {start}", event=_title(event), start=event_place(event, "start"))
        + (f"\n{base}{event_link(event)}" if event["open"] else "")
        for event in events[:_LISTED]
    ]
    lines.append(tr("Every event is listed at {address}", address=f"{base}history"))
    return Message(title, "\n".join(lines), "failure" if n_open else "success")


def trial_message(base: str) -> Message:
    """Shows that an address works, and where its links lead."""
    body = tr("Alerts will arrive like this. Nothing is wrong.")
    return Message(tr("Test from eigenlens"), f"{body}\n{base}", "info")


def _title(event: EventDict) -> str:
    fields = {"stream": event["stream"], "id": event["id"], "kind": kind_name(event["kind"])}
    if event["open"]:
        severity = severity_name(event["severity"])
        return tr("[{severity}] {stream} #{id}: {kind}", severity=severity, **fields)
    return tr("[All clear] {stream} #{id}: {kind}", **fields)
