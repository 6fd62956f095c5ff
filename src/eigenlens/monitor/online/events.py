"""What an operator is told: events, their suspects, and alerts."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from eigenlens.monitor.report.sentences import event_message, suspect_text, suspect_values
from eigenlens.table.time_order import time_text

Kind: TypeAlias = Literal[
    "fault",
    "trend",
    "frozen",
    "silent",
    "moved",
    "stale",
    "drifted",
    "unknown mode",
    "no running flag",
    "unscored",
    "no data",
    "input range",
]
Severity: TypeAlias = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
TimeOfRow: TypeAlias = Callable[[int], str | None]
"""The time of a stream's row, for this batch, the row before it, and where runs began."""


@dataclass(frozen=True)
class Suspect:
    """A sensor to check, which need not be the root cause.

    `reading` is its most telling value and `expected` what the other sensors implied then, both of
    the window `feature` if there is one. `share` is its part of all sensors' contributions as
    the fault began, and None for a sensor that was named later. In a trend, `rate` is its change
    a row, in its own unit.
    """

    sensor: str
    description: str = ""
    unit: str = ""
    location: str = ""
    feature: str = ""
    reading: float | None = None
    expected: float | None = None
    share: float | None = None
    rate: float | None = None

    def __str__(self) -> str:
        return suspect_text(self)

    @property
    def label(self) -> str:
        """The name, with what the tags say."""
        about = ", ".join(filter(None, (self.description, self.location)))
        return f"{self.sensor} ({about})" if about else self.sensor

    @property
    def values(self) -> str:
        """The reading beside the expected value, with enough digits to tell them apart.

        >>> Suspect("T1", unit="°C", reading=120.41377, expected=120.39112).values
        'reads 120.414 °C, expected 120.391'
        """
        return suspect_values(self)


@dataclass(frozen=True)
class Event:
    """Something that began at the stream's row `start`, counted from 0, and was last seen at `end`.

    `rows` counts the rows flagged, and `peak` is the largest statistic over its limit. A fault's
    `contributions` are the largest sensors' shares over its first alarmed rows. `id` is the same in
    every notice of an event, and `revision` counts those notices from 0. `mode` names the mode
    of an unknown-mode event's first row. `alert` marks a notice that should interrupt a person,
    and `alerts` counts the event's notices that did. A clear trend has `rows_left` until rows
    alarm, and `step_seconds` is the usual time between rows. `asset` names a fleet's machine.
    """

    kind: Kind
    severity: Severity
    start: int
    end: int
    rows: int = 1
    peak: float | None = None
    suspects: tuple[Suspect, ...] = ()
    contributions: dict[str, float] = field(default_factory=dict, hash=False)
    open: bool = True
    id: int = 0
    revision: int = 0
    start_time: str | None = None
    end_time: str | None = None
    mode: str = ""
    alert: bool = False
    alerts: int = 0
    rows_left: int | None = None
    step_seconds: float | None = None
    asset: str = ""

    @property
    def status(self) -> str:
        return "closed" if not self.open else "changed" if self.revision else "opened"

    @property
    def serious(self) -> bool:
        """Whether it is more than the brief, weak alarm that normal rows raise now and then."""
        return self.severity != "low"

    @property
    def message(self) -> str:
        """One sentence for a person."""
        return event_message(self)

    def to_dict(self) -> dict[str, Any]:
        """The event as plain values, ready for JSON.

        Returns
        -------
        dict
            Every attribute, with `status` and `message`.
        """
        plain = asdict(self) | {"status": self.status, "message": self.message}
        return {"id": self.id} | plain | {"suspects": list(plain["suspects"])}


def at_least(severity: Severity, least: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(least)


def event_from_dict(plain: dict[str, Any]) -> Event:
    """The inverse of `Event.to_dict`. Keys that are no attributes are passed over."""
    attributes = {each.name: plain[each.name] for each in fields(Event) if each.name in plain}
    attributes["suspects"] = tuple(Suspect(**suspect) for suspect in plain["suspects"])
    return Event(**attributes)


def event_at_offset(event: Event, offset: int | None) -> Event:
    """A stream's event, whose times are in UTC, on a clock that is so many minutes east of it."""
    start, end = (_text_at_offset(time, offset) for time in (event.start_time, event.end_time))
    return replace(event, start_time=start, end_time=end)


def alert_at_offset(alert: "Alert", offset: int | None) -> "Alert":
    """The same for an alert."""
    return Alert(
        event_at_offset(alert.event, offset), alert.row, _text_at_offset(alert.time, offset)
    )


def _text_at_offset(time: str | None, offset: int | None) -> str | None:
    return None if time is None else time_text(np.datetime64(time, "us"), offset)


class Alert(NamedTuple):
    """A notice that should interrupt a person: the `event` as it stood at the stream's `row`."""

    event: Event
    row: int
    time: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The alert as plain values, ready for JSON.

        Returns
        -------
        dict
            `row`, `time` and `event`.
        """
        return {"row": self.row, "time": self.time, "event": self.event.to_dict()}


class Change(NamedTuple):
    """At `row`, an event begins or changes; or, without one, a condition ends for some sensors."""

    row: int
    kind: Kind
    event: Event | None
    sensors: frozenset[str] = frozenset()
