"""What an operator is told, and the log that numbers events as they open, change and close."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from eigenlens.monitor.report.sentences import event_message, suspect_text, suspect_values

Kind: TypeAlias = Literal[
    "fault", "trend", "frozen", "silent", "moved", "stale", "drifted", "unknown mode"
]
Severity: TypeAlias = Literal["low", "medium", "high"]
TimeOfRow: TypeAlias = Callable[[int], str | None]
"""The time of a stream's row, for the rows of this batch and the one before them."""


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
    and `alerts` counts the event's notices that did. A clear trend has `rows_left` until its limit.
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


def event_from_dict(plain: dict[str, Any]) -> Event:
    """The inverse of `Event.to_dict`. Keys that are no attributes are passed over."""
    attributes = {each.name: plain[each.name] for each in fields(Event) if each.name in plain}
    attributes["suspects"] = tuple(Suspect(**suspect) for suspect in plain["suspects"])
    return Event(**attributes)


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


@dataclass
class EventLog:
    """The open events by id, the sensors that each still waits for, and the ids used so far."""

    events: dict[int, Event] = field(default_factory=dict)
    waiting: dict[int, list[str]] = field(default_factory=dict)
    count: int = 0

    def record(self, changes: list[Change], clock: TimeOfRow) -> list[tuple[int, Event]]:
        """Apply changes. Return notices with their rows, in an order that no batching alters."""
        notices = []
        for change in sorted(changes, key=lambda change: (change.row, change.kind)):
            if change.event is None:
                issued = self._end(change, clock)
            elif change.kind == "fault" and (known := self.of_kind("fault")):
                issued = [self._revise(known[0], change.event, clock)]
            else:
                issued = [self._begin(change.event, clock)]
            notices += ((change.row, notice) for notice in issued)
        return notices

    def of_kind(self, kind: Kind) -> list[Event]:
        return [event for event in self.events.values() if event.kind == kind]

    def standing(self, row: int, fault: Event | None, clock: TimeOfRow) -> tuple[Event, ...]:
        """The open events as they stand at `row`, the latest. No notice is issued."""
        return tuple(
            _continued(event, fault if fault and event.kind == "fault" else _to(event, row), clock)
            for event in self.events.values()
        )

    def _begin(self, event: Event, clock: TimeOfRow) -> Event:
        self.count += 1
        time = clock(event.start)
        self.events[self.count] = replace(
            event, id=self.count, start_time=time, end_time=time, alerts=int(event.alert)
        )
        self.waiting[self.count] = [suspect.sensor for suspect in event.suspects]
        return self.events[self.count]

    def _revise(self, known: Event, event: Event, clock: TimeOfRow) -> Event:
        revised = replace(_continued(known, event, clock), revision=known.revision + 1)
        self.events[known.id] = revised
        if not revised.open:
            del self.events[known.id], self.waiting[known.id]
        return revised

    def _end(self, change: Change, clock: TimeOfRow) -> list[Event]:
        """Sensors that failed together share an event, which ends with the last of them."""
        closed = []
        for event in self.of_kind(change.kind):
            waiting = [name for name in self.waiting[event.id] if name not in change.sensors]
            self.waiting[event.id] = waiting
            if not (waiting and change.sensors):
                ended = replace(_to(event, change.row - 1), open=False)
                closed.append(self._revise(event, ended, clock))
        return closed


def _to(event: Event, row: int) -> Event:
    return replace(event, end=row, rows=row - event.start + 1, end_time=None, alert=False)


def _continued(known: Event, event: Event, clock: TimeOfRow) -> Event:
    end_time = event.end_time or clock(event.end)
    return replace(
        event,
        id=known.id,
        revision=known.revision,
        start_time=known.start_time,
        end_time=end_time,
        alerts=known.alerts + event.alert,
    )
