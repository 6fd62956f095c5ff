"""The log that numbers events as they open, change and close."""

from dataclasses import dataclass, field, replace

from eigenlens.monitor.online.events import Change, Event, Kind, Severity, TimeOfRow, at_least

_FLAPPING_ROWS = 100
_TOGETHER_ROWS = 10


@dataclass
class EventLog:
    """The open events by id, the sensors that each still waits for, and the ids used so far.

    `ended` holds the row at which each kind of event last ended for each of its sensors.
    """

    events: dict[int, Event] = field(default_factory=dict)
    waiting: dict[int, list[str]] = field(default_factory=dict)
    count: int = 0
    ended: dict[str, int] = field(default_factory=dict)

    def record(
        self, changes: list[Change], clock: TimeOfRow, least: Severity
    ) -> list[tuple[int, Event]]:
        """Apply changes. Return notices with their rows, in an order that no batching alters."""
        notices: list[tuple[int, Event]] = []
        for change in sorted(changes, key=lambda change: (change.row, change.kind)):
            if change.event is None:
                issued = self._end(change, clock)
            elif change.kind == "fault" and (known := self.of_kind("fault")):
                issued = [self._revise(known[0], change.event, clock)]
            else:
                issued = [self._begin(self._alerting(change.event, least), clock)]
            notices += ((change.row, notice) for notice in issued)
        return notices

    def mirror(self, notice: Event) -> None:
        """Keep track of a notice that another log issued."""
        self.events[notice.id], self.waiting[notice.id] = notice, []
        if not notice.open:
            del self.events[notice.id], self.waiting[notice.id]

    def of_kind(self, kind: Kind) -> list[Event]:
        return [event for event in self.events.values() if event.kind == kind]

    def standing(self, row: int, fault: Event | None, clock: TimeOfRow) -> tuple[Event, ...]:
        """The open events as they stand at `row`, the latest. No notice is issued."""
        return tuple(
            _continued(
                event, fault if fault and event.kind == "fault" else self._now(event, row), clock
            )
            for event in self.events.values()
        )

    def _alerting(self, event: Event, least: Severity) -> Event:
        """What keeps coming and going alerts once. A fault has decided for itself."""
        if event.kind == "fault":
            return event
        ends = [self.ended.get(key) for key in _subjects(event)]
        new = any(end is None or event.start - end > _FLAPPING_ROWS for end in ends)
        wanted = least == "low" or (event.alert and at_least(event.severity, least))
        return replace(event, alert=new and wanted and not self._is_told(event))

    def _is_told(self, event: Event) -> bool:
        """A trend under a fault is part of it, and sensors that failed together are one failure."""
        if event.kind == "trend":
            return any(fault.alerts for fault in self.of_kind("fault"))
        return event.kind in ("frozen", "silent") and any(
            known.alerts and abs(event.start - known.start) <= _TOGETHER_ROWS
            for known in self.of_kind(event.kind)
        )

    def _now(self, event: Event, row: int) -> Event:
        """An event up to this row, with the sensors that have not recovered."""
        waiting = self.waiting[event.id]
        suspects = tuple(suspect for suspect in event.suspects if suspect.sensor in waiting)
        return replace(_to(event, row), suspects=suspects)

    def _begin(self, event: Event, clock: TimeOfRow) -> Event:
        self.count += 1
        end_time = clock(event.end)
        self.events[self.count] = replace(
            event,
            id=self.count,
            start_time=clock(event.start) or end_time,
            end_time=end_time,
            alerts=int(event.alert),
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
        """Sensors that failed together share an event, which ends with the last of them.

        Its closing notice names them all again.
        """
        notices = []
        for event in self.of_kind(change.kind):
            before = self.waiting[event.id]
            self.waiting[event.id] = waiting = [n for n in before if n not in change.sensors]
            if not (waiting and change.sensors):
                ended = replace(_to(event, change.row - 1), open=False)
                notices.append(self._revise(event, ended, clock))
                self.ended |= dict.fromkeys(_subjects(event), change.row)
            elif waiting != before:
                revised = self._revise(event, _to(event, change.row), clock)
                notices.append(replace(revised, suspects=self._now(event, change.row).suspects))
        return notices


def _subjects(event: Event) -> list[str]:
    return [f"{event.kind} {suspect.sensor}" for suspect in event.suspects] or [event.kind]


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
