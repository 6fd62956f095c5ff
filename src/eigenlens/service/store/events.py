"""A stream's events, each as it last stood, and who has seen to them."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eigenlens.messages import tr
from eigenlens.monitor.online.events import event_from_dict
from eigenlens.service.limits import KEPT_EVENTS, Refusal
from eigenlens.service.store.database import now

EventDict = dict[str, Any]


@dataclass(frozen=True)
class EventStore:
    """The latest events of one stream. An open one is kept however old it is."""

    db: sqlite3.Connection
    stream: int

    def record(self, notices: Sequence[EventDict]) -> None:
        """Take in events that have opened, changed or closed."""
        if not notices:
            return
        self.db.executemany(
            "INSERT INTO events (stream, id, open, body) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (stream, id) DO UPDATE SET open = excluded.open, body = excluded.body",
            [
                (self.stream, event["id"], event["open"], json.dumps(without_message(event)))
                for event in notices
            ],
        )
        self.db.execute(
            "DELETE FROM events WHERE stream = ? AND id <= ? AND NOT open",
            (self.stream, max(event["id"] for event in notices) - KEPT_EVENTS),
        )

    def find(
        self,
        *,
        is_open: bool | None = None,
        acknowledged: bool | None = None,
        before: int | None = None,
        limit: int,
    ) -> list[EventDict]:
        """The latest `limit` events that match, oldest first."""
        found = self.db.execute(
            "SELECT * FROM events WHERE stream = ? AND coalesce(open = ?, 1)"
            " AND coalesce((acknowledged IS NOT NULL) = ?, 1) AND coalesce(id < ?, 1)"
            " ORDER BY id DESC LIMIT ?",
            (self.stream, is_open, acknowledged, before, limit),
        )
        return [_described(row) for row in found][::-1]

    def acknowledge(self, event: int, comment: str | None) -> None:
        """Mark an event as seen. Doing so again keeps the first time."""
        updated = self.db.execute(
            "UPDATE events SET acknowledged = coalesce(acknowledged, ?),"
            " comment = coalesce(?, comment) WHERE stream = ? AND id = ?",
            (now(), comment, self.stream, event),
        )
        if not updated.rowcount:
            raise Refusal(
                404, tr("the stream has no event {event}, or no longer keeps it", event=event)
            )

    def count_unacknowledged(self) -> int:
        query = "SELECT count(*) FROM events WHERE stream = ? AND acknowledged IS NULL"
        return int(self.db.execute(query, (self.stream,)).fetchone()[0])


def without_message(event: EventDict) -> EventDict:
    """An event as it is stored: codes and numbers, in no language."""
    return {key: value for key, value in event.items() if key != "message"}


def with_message(stored: EventDict) -> EventDict:
    """A stored event with its sentence, in the reader's language."""
    return stored | {"message": event_from_dict(stored).message}


def _described(row: sqlite3.Row) -> EventDict:
    return {
        **with_message(json.loads(row["body"])),
        "acknowledged": row["acknowledged"] is not None,
        "acknowledged_at": row["acknowledged"],
        "comment": row["comment"],
    }
