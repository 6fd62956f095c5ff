"""A stream's latest rows with their verdicts, and the keys under which they were sent."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.limits import KEPT_KEYS, Refusal
from eigenlens.service.store.events import with_message, without_message


@lru_cache(maxsize=64)
def record_type(n_columns: int, n_charts: int, n_scores: int) -> np.dtype[np.void]:
    """What is kept of each row. `suspect` is a column's position, or -1."""
    numbers = {
        "readings": n_columns,
        "statistics": n_charts,
        "limits": n_charts,
        "scores": n_scores,
    }
    return np.dtype(
        [
            ("time", "<M8[us]"),
            *((name, "<f8", (size,)) for name, size in numbers.items()),
            ("suspect", "<i4"),
            ("alarm", "?"),
            ("scored", "?"),
        ],
        align=True,
    )


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that were posted together, and all that was said of them."""

    first_row: int
    received: str
    records: np.ndarray
    modes: list[str] | None = None
    events: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def end_row(self) -> int:
        return self.first_row + len(self.records)

    @property
    def times(self) -> np.ndarray:
        """Each row's own time, or else the time in UTC at which it arrived."""
        own = self.records["time"]
        return np.where(np.isnat(own), np.datetime64(self.received.removesuffix("Z"), "us"), own)


@dataclass(frozen=True)
class BatchHistory:
    """The batches that hold a stream's latest `kept_rows` rows. Older ones are deleted."""

    db: sqlite3.Connection
    stream: int
    n_columns: int
    n_charts: int
    kept_rows: int

    def add(self, batch: Batch) -> None:
        events = list(map(without_message, batch.events))
        details = json.dumps({"modes": batch.modes, "events": events, "notes": batch.notes})
        n_scores, records = batch.records["scores"].shape[1], batch.records.tobytes()
        self.db.execute(
            "INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)",
            (self.stream, batch.end_row, n_scores, batch.received, details, records),
        )
        self.db.execute(
            "DELETE FROM batches WHERE stream = ? AND end_row <= ?",
            (self.stream, batch.end_row - self.kept_rows),
        )

    def since(self, row: int, most: int = -1) -> Iterator[Batch]:
        """The kept batches that hold this row or later ones, oldest first."""
        query = "SELECT * FROM batches WHERE stream = ? AND end_row > ? ORDER BY end_row LIMIT ?"
        for found in self.db.execute(query, (self.stream, row, most)):
            kind = record_type(self.n_columns, self.n_charts, found["n_scores"])
            records, details = np.frombuffer(found["records"], kind), json.loads(found["details"])
            details["events"] = list(map(with_message, details["events"]))
            yield Batch(found["end_row"] - len(records), found["received"], records, **details)

    def between(self, start: Any, end: Any) -> tuple[np.ndarray, list[str] | None]:
        """The times, readings and modes of a range of rows or of times, both ends included."""
        kind = [("time", "M8[us]"), ("readings", "f8", (self.n_columns,))]
        parts, span = [], []
        modes: list[str] = []
        for batch in self.since(-1):
            by_row = isinstance(start, int)
            places = np.arange(batch.first_row, batch.end_row) if by_row else batch.times
            span += [places.min(), places.max()]
            inside = (places >= start) & (places <= end)
            parts.append(batch.records[["time", "readings"]][inside].astype(kind))
            modes += compress(batch.modes or (), inside)
        records = np.concatenate(parts)
        if not len(records):
            raise InputError(
                tr(
                    "the stream has no rows from {start} to {end}; it keeps {first} to {last}",
                    start=start,
                    end=end,
                    first=min(span),
                    last=max(span),
                )
            )
        return records, modes or None

    def remember(self, key: str, sha256: bytes, end_row: int) -> None:
        """Note that the batch ending before `end_row` came under this key."""
        query = "SELECT coalesce(max(serial), 0) + 1 FROM keys WHERE stream = ?"
        serial = self.db.execute(query, (self.stream,)).fetchone()[0]
        entry = (self.stream, serial, key, sha256, end_row)
        self.db.execute("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", entry)
        query = "DELETE FROM keys WHERE stream = ? AND serial <= ?"
        self.db.execute(query, (self.stream, serial - KEPT_KEYS))

    def recall(self, key: str, sha256: bytes) -> Batch | None:
        """The batch that came under this key before, if any did."""
        query = "SELECT sha256, end_row FROM keys WHERE stream = ? AND key = ?"
        if (found := self.db.execute(query, (self.stream, key)).fetchone()) is None:
            return None
        if found["sha256"] != sha256:
            raise Refusal(
                409, tr("the key {key!r} was used for other rows; give each batch its own", key=key)
            )
        (batch,) = self.since(found["end_row"] - 1, most=1)
        if batch.end_row != found["end_row"]:
            raise Refusal(
                410, tr("the batch {key!r} was counted; its verdicts are no longer kept", key=key)
            )
        return batch
