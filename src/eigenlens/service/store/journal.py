"""What happened to a stream and its events, and what people did about it, each with its time."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from eigenlens.service.store.database import now

Entry = dict[str, Any]
_LISTED = 200


@dataclass(frozen=True)
class Journal:
    """An entry has a `time`, an `action` and that action's details."""

    db: sqlite3.Connection
    stream: int

    def add(self, action: str, event: int | None = None, **details: Any) -> None:
        self.db.execute(
            "INSERT INTO journal (stream, event, time, action, details) VALUES (?, ?, ?, ?, ?)",
            (self.stream, event, now(), action, json.dumps(details)),
        )

    def entries(self, event: int | None = None) -> list[Entry]:
        """The latest entries about an event, or else about the stream itself, oldest first."""
        query = "SELECT * FROM journal WHERE stream = ? AND event IS ? ORDER BY serial DESC LIMIT ?"
        return [
            {"time": row["time"], "action": row["action"], **json.loads(row["details"])}
            for row in self.db.execute(query, (self.stream, event, _LISTED))
        ][::-1]
