"""A stream's events, each as it last stood, and who has seen to them."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from eigenlens.messages import tr
from eigenlens.monitor.online.events import SEVERITIES, Event, Severity, at_least, event_from_dict
from eigenlens.service.limits import KEPT_EVENTS, Refusal
from eigenlens.service.store.database import now
from eigenlens.service.store.journal import Journal
from eigenlens.service.store.shelves import Shelves

EventDict = dict[str, Any]


class Notice(NamedTuple):
    """News of an event. `urgency` is the severity of an alert, or of the one that this clears.

    An event that was alerted at the severity `told`, and has grown graver, is news to those who
    did not get that alert. Programs get the notices that are `new`; one off a shelf is not.
    """

    event: EventDict
    urgency: Severity | None
    told: Severity | None = None
    new: bool = True


class EventStore:
    """The latest events of one stream. An open one is kept however old it is.

    They are numbered here, since they come from successive models and from the service itself.
    """

    def __init__(self, journal: Journal, name: str, uid: str, offset: int | None) -> None:
        self._db, self._stream, self._journal = journal.db, journal.stream, journal
        self._name, self._uid = name, uid
        self._zone = {} if offset is None else {"utc_offset_minutes": offset}
        self.shelves = Shelves(journal)
        self._open_ids = {row["source"]: row["id"] for row in self._rows("open")}
        query = "SELECT coalesce(max(id), 0) FROM events WHERE stream = ?"
        self._last_id: int = self._db.execute(query, (self._stream,)).fetchone()[0]

    @property
    def n_open(self) -> int:
        return len(self._open_ids)

    def described(self, event: Event) -> EventDict:
        """An open event under the stream's own ids, with the plant's time zone if it has one."""
        number = self._open_ids.get(event.id, 0)
        names = {"event_id": f"{self._uid}-{number}", "stream": self._name}
        return names | event.to_dict() | {"id": number} | self._zone

    def standing(self) -> dict[int, Event]:
        """The open events as of their last notices, by their source's ids."""
        return {
            row["source"]: event_from_dict(json.loads(row["body"]) | {"id": row["source"]})
            for row in self._rows("open")
        }

    def record(self, event: Event) -> Notice:
        """Take in an event that has opened, changed or closed."""
        if event.id not in self._open_ids:
            self._begin(event)
        notice = self.described(event)
        number = notice["id"]
        (before,) = self._rows("id = ?", number)
        sensors = [suspect.sensor for suspect in event.suspects]
        self._journal.add(event.status, number, severity=event.severity, sensors=sensors)
        if _worse(notice, json.loads(before["body"])):
            self._raise_again(before)
        told = before["alerted"]
        due = event.alert or bool(event.open and told and not at_least(told, event.severity))
        sent = due and not self.shelves.covering(notice)
        notice["alert"] &= sent
        self._update(
            number,
            open=event.open,
            body=json.dumps(without_message(notice)),
            alerted=event.severity if sent else told,
            withheld=not sent and (due or before["withheld"]),
        )
        if event.open:
            return Notice(notice, event.severity if sent else None, None if event.alert else told)
        del self._open_ids[event.id]
        self.shelves.lift(number)
        return Notice(notice, told)

    def release(self) -> Iterator[Notice]:
        """The alerts of open events that were held back by a shelf which is gone now."""
        for row in self._rows("open AND withheld"):
            if not self.shelves.covering(event := with_message(json.loads(row["body"]))):
                self._update(row["id"], withheld=False, alerted=event["severity"])
                yield Notice(event, event["severity"], new=False)

    def find(
        self,
        *,
        is_open: bool | None = None,
        acknowledged: bool | None = None,
        before: int | None = None,
        limit: int = KEPT_EVENTS,
    ) -> list[EventDict]:
        """The latest `limit` events that match, oldest first."""
        status = {None: "1", True: "open", False: "NOT open"}[is_open]
        found = self._db.execute(
            f"SELECT * FROM events WHERE stream = ? AND {status}"
            " AND coalesce((acknowledged IS NOT NULL) = ?, 1) AND coalesce(id < ?, 1)"
            " ORDER BY id DESC LIMIT ?",
            (self._stream, acknowledged, before, limit),
        )
        return [self._with_actions(row) for row in found][::-1]

    def get(self, number: int) -> EventDict:
        if not (found := self._rows("id = ?", number)):
            raise Refusal(
                404, tr("the stream has no event {event}, or no longer keeps it", event=number)
            )
        return self._with_actions(found[0])

    def acknowledge(self, number: int, comment: str | None) -> None:
        """Mark an event as seen. Doing so again keeps the first time, and adds the comment."""
        event = self.get(number)
        if comment or not event["acknowledged"]:
            first = event["acknowledged_at"] or now()
            self._update(number, acknowledged=first, comment=comment or event["comment"])
            action = "commented" if event["acknowledged"] else "acknowledged"
            self._journal.add(action, number, comment=comment)

    def count_unacknowledged(self) -> int:
        query = "SELECT count(*) FROM events WHERE stream = ? AND acknowledged IS NULL"
        return int(self._db.execute(query, (self._stream,)).fetchone()[0])

    def _begin(self, event: Event) -> None:
        self._open_ids[event.id] = self._last_id = self._last_id + 1
        self._db.execute(
            "INSERT INTO events (stream, id, source, time, open, body) VALUES (?, ?, ?, ?, 1, "
            "'{}')",
            (self._stream, self._last_id, event.id, event.start_time or now()),
        )
        old = self._db.execute(
            "DELETE FROM events WHERE stream = ? AND id <= ? AND NOT open RETURNING stream, id",
            (self._stream, self._last_id - KEPT_EVENTS),
        ).fetchall()
        self._db.executemany("DELETE FROM journal WHERE stream = ? AND event = ?", old)

    def _raise_again(self, row: sqlite3.Row) -> None:
        """What people said and did was about a lesser event."""
        self.shelves.lift(row["id"])
        if row["acknowledged"]:
            self._update(row["id"], acknowledged=None, comment=None)
            self._journal.add("unacknowledged", row["id"])

    def _with_actions(self, row: sqlite3.Row) -> EventDict:
        event = _described(row)
        shelved = self.shelves.covering(event) if row["open"] else None
        return event | {"shelved_until": shelved, "history": self._journal.entries(row["id"])}

    def _rows(self, condition: str, *values: Any) -> list[sqlite3.Row]:
        query = f"SELECT * FROM events WHERE stream = ? AND {condition}"
        return self._db.execute(query, (self._stream, *values)).fetchall()

    def _update(self, number: int, **values: Any) -> None:
        columns = ", ".join(f"{name} = ?" for name in values)
        query = f"UPDATE events SET {columns} WHERE stream = ? AND id = ?"
        self._db.execute(query, (*values.values(), self._stream, number))


@dataclass(frozen=True)
class EventFilter:
    """Which events of all streams to list. An empty field asks for nothing.

    `severity` is the least, `sensor` any part of a suspect's name, and `start` and `end` are ISO
    dates or times, both included.
    """

    stream: str = ""
    kind: str = ""
    severity: Severity | Literal[""] = ""
    status: str = ""
    sensor: str = ""
    start: str = ""
    end: str = ""


_FILTERED = """
SELECT events.* FROM events JOIN streams ON streams.id = stream
WHERE :stream IN ('', name) AND (:kind = '' OR :kind = json_extract(body, '$.kind'))
AND (:severity = '' OR instr(:severities, json_extract(body, '$.severity')))
AND CASE :status WHEN 'open' THEN open WHEN 'closed' THEN NOT open
    WHEN 'unacknowledged' THEN acknowledged IS NULL ELSE 1 END
AND (:sensor = '' OR EXISTS (SELECT 1 FROM json_each(body, '$.suspects')
    WHERE instr(lower(json_extract(value, '$.sensor')), lower(:sensor))))
AND time >= :start AND substr(time, 1, length(:end)) <= :end
ORDER BY time DESC, events.rowid DESC LIMIT :limit OFFSET :skip
"""


def search_events(
    db: sqlite3.Connection, wanted: EventFilter, skip: int = 0, limit: int = -1
) -> Iterator[EventDict]:
    """The events of all streams that match, newest first."""
    severities = " ".join(s for s in SEVERITIES if at_least(s, wanted.severity or SEVERITIES[0]))
    values = asdict(wanted) | {"severities": severities, "skip": skip, "limit": limit}
    return map(_described, db.execute(_FILTERED, values))


def without_message(event: EventDict) -> EventDict:
    """An event as it is stored: codes and numbers, in no language."""
    return {key: value for key, value in event.items() if key != "message"}


def with_message(stored: EventDict) -> EventDict:
    """A stored event with its sentence, in the reader's language, and any newer field."""
    return stored | event_from_dict(stored).to_dict()


def _worse(event: EventDict, before: EventDict) -> bool:
    """Whether it alerts anew, has grown more severe, or names another sensor while open."""
    if not before:
        return False
    named, known = ({suspect["sensor"] for suspect in e["suspects"]} for e in (event, before))
    return not at_least(before["severity"], event["severity"]) or (
        event["open"] and (event["alert"] or not named <= known)
    )


def _described(row: sqlite3.Row) -> EventDict:
    return {
        **with_message(json.loads(row["body"])),
        "acknowledged": row["acknowledged"] is not None,
        "acknowledged_at": row["acknowledged"],
        "comment": row["comment"],
    }
