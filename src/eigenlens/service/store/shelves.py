"""Sensors and events that people have set aside for a time, so that they raise no alert."""

from typing import Any

from eigenlens.service.store.database import now
from eigenlens.service.store.journal import Journal

Target = int | str
"""An event's id, or a sensor's name."""


class Shelves:
    """`until` holds when each target comes back, in UTC."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._db, self._stream = journal, journal.db, journal.stream
        query = "SELECT target, until FROM shelves WHERE stream = ?"
        self.until: dict[Target, str] = dict(map(tuple, self._db.execute(query, (self._stream,))))

    @property
    def sensors(self) -> dict[str, str]:
        return {target: until for target, until in self.until.items() if isinstance(target, str)}

    @property
    def expired(self) -> list[Target]:
        return [target for target, until in self.until.items() if until <= now()]

    def put(self, target: Target, minutes: float, comment: str | None) -> None:
        until = self.until[target] = now(60 * minutes)
        self._db.execute("REPLACE INTO shelves VALUES (?, ?, ?)", (self._stream, target, until))
        self._record("shelved", target, until=until, comment=comment)

    def lift(self, target: Target, comment: str | None = None) -> None:
        if self.until.pop(target, None):
            query = "DELETE FROM shelves WHERE stream = ? AND target = ?"
            self._db.execute(query, (self._stream, target))
            self._record("unshelved", target, comment=comment)

    def covering(self, event: dict[str, Any]) -> str | None:
        """Until when an event is shelved: by itself, or because all of its suspects are."""
        by_sensor = [self.until.get(suspect["sensor"], "") for suspect in event["suspects"]]
        return max(self.until.get(event["id"], ""), min(by_sensor, default="")) or None

    def _record(self, action: str, target: Target, **details: Any) -> None:
        if isinstance(target, int):
            self._journal.add(action, target, **details)
        else:
            self._journal.add(action, sensor=target, **details)
