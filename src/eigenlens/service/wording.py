"""What the pages and the alerts call a state, a kind of event, a time and an action."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from eigenlens.errors import listing
from eigenlens.messages import marked, tr, trn
from eigenlens.table.time_order import zone_text

STATE_NAMES = {
    "alarm": marked("Alarm"),
    "warning": marked("Warning"),
    "no data": marked("No data"),
    "no alarms": marked("Raises no alarms"),
    "stopped": marked("Stopped"),
    "normal": marked("Normal"),
}
KIND_NAMES = {
    "fault": marked("Fault"),
    "trend": marked("Trend"),
    "frozen": marked("Frozen sensor"),
    "silent": marked("Silent sensor"),
    "moved": marked("Moved sensor"),
    "stale": marked("Stale model"),
    "drifted": marked("Drifted model"),
    "unknown mode": marked("Unknown mode"),
    "no running flag": marked("No running flag"),
    "no data": marked("No data"),
    "input range": marked("Input out of range"),
    "unscored": marked("Rows not scored"),
}
SEVERITY_NAMES = {"low": marked("Low"), "medium": marked("Medium"), "high": marked("High")}
_ACTIONS = {
    "opened": marked("Opened: {severity}"),
    "changed": marked("Changed: {severity}"),
    "closed": marked("Closed"),
    "acknowledged": marked("Acknowledged"),
    "commented": marked("Comment"),
    "unacknowledged": marked("Unacknowledged again, as it got worse or spread"),
    "shelved": marked("Shelved until {until}"),
    "unshelved": marked("Taken off the shelf"),
    "accepted": marked("Accepted {start} to {end} as the new normal, in version {version}"),
    "restored": marked("Restored version {version}"),
    "model changed": marked("The model file {model} took over"),
}


def kind_name(kind: str) -> str:
    return tr(KIND_NAMES.get(kind, kind))


def severity_name(severity: str) -> str:
    return tr(SEVERITY_NAMES[severity])


def state_name(state: str) -> str:
    return tr(STATE_NAMES[state])


def link(**query: object) -> str:
    """The address of a stream's page or an event's, relative to the overview."""
    return "?" + urlencode({key: value for key, value in query.items() if value})


def event_link(event: Mapping[str, Any]) -> str:
    return link(stream=event["stream"], event=event["id"])


def event_place(event: Mapping[str, Any], end: str) -> str:
    """When an event had its `start` or its `end`: a time, or else a row."""
    time = event[f"{end}_time"]
    if time is None:
        return tr("row {number:,}", number=event[end])
    return data_time(time, event.get("utc_offset_minutes"))


def data_time(iso: str, offset: int | None = None) -> str:
    """A time of the data's own clock, to the second. With an `offset`, one without a zone is UTC.

    >>> data_time("2026-03-01T20:00:00.25"), data_time("2026-03-01T20:00:00", 480)
    ('2026-03-01 20:00:00', '2026-03-02 04:00:00+08:00')
    """
    moment = datetime.fromisoformat(iso)
    if offset is not None and moment.tzinfo is None:
        return (moment + timedelta(minutes=offset)).isoformat(" ", "seconds") + zone_text(offset)
    return moment.isoformat(" ", "seconds")


def server_time(iso: str) -> str:
    """A time that the server noted, in its own time zone."""
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are two or more.

    >>> duration(61), duration(7300)
    ('61 s', '2 h')
    """
    if seconds < 120:
        return tr("{n} s", n=int(max(seconds, 0)))
    if seconds < 7_200:
        return tr("{n} min", n=int(seconds / 60))
    if seconds < 172_800:
        return tr("{n} h", n=int(seconds / 3_600))
    return trn("{n:,} day", "{n:,} days", int(seconds / 86_400))


def action_text(entry: Mapping[str, Any]) -> str:
    """An entry of the journal, without its time and its comment."""
    spelling = {"severity": severity_name, "until": server_time, "start": _end, "end": _end}
    fields = {key: spelling.get(key, str)(value) for key, value in entry.items()}
    text = tr(_ACTIONS[entry["action"]], **fields)
    if sensors := entry.get("sensors") or ([entry["sensor"]] if "sensor" in entry else []):
        return tr("{action} ({sensors})", action=text, sensors=listing(sensors))
    return text


def _end(place: Any) -> str:
    return tr("row {number:,}", number=place) if isinstance(place, int) else data_time(place)
