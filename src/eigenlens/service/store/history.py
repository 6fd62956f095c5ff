"""A stream's latest rows with their verdicts, and the keys under which they were sent."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.readings import Readings
from eigenlens.service.limits import KEPT_KEYS, Refusal
from eigenlens.service.store.database import now
from eigenlens.service.store.events import with_message, without_message
from eigenlens.service.store.records import RecordFormat, format_1

CONTEXT = ("modes", "assets", "stopped", "undecided")
_NO_BATCH = 0  # the `end_row` of a key whose request completed no row


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that were posted together, and all that was said of them.

    `context` has, for each of `CONTEXT` that the monitor read, one value a row.
    """

    first_row: int
    received: str
    records: np.ndarray
    context: dict[str, list[Any]] = field(default_factory=dict)
    events: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outputs: dict[str, list[Any]] | None = None
    """What a saved analysis adds to the scores, by column."""

    @property
    def end_row(self) -> int:
        return self.first_row + len(self.records)

    @property
    def times(self) -> np.ndarray:
        """Each row's own time, or else the time in UTC at which it arrived."""
        own = self.records["time"]
        return np.where(np.isnat(own), np.datetime64(self.received.removesuffix("Z"), "us"), own)

    def take(self, rows: np.ndarray) -> "Batch":
        """The rows at some positions, of which there is one at least."""

        def taken(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
            return {name: [values[i] for i in rows.tolist()] for name, values in columns.items()}

        return replace(
            self,
            first_row=self.first_row + int(rows[0]),
            records=self.records[rows],
            context=taken(self.context),
            outputs=self.outputs and taken(self.outputs),
        )

    def names(self, kind: str) -> np.ndarray:
        """Each row's name among the "modes" or the "assets"; "" where it has none."""
        return np.array(self.context.get(kind) or [""] * len(self.records))

    def within(self, rows: range) -> "Batch":
        """The part that lies in a range of the stream's rows, which it must overlap."""
        start, stop = max(rows.start, self.first_row), min(rows.stop, self.end_row)
        whole = stop - start == len(self.records)
        return self if whole else self.take(np.arange(start, stop) - self.first_row)


def joined_readings(batches: Sequence[Batch]) -> Readings:
    """Kept rows, as the monitor was given them."""
    values, times, stopped = (
        np.concatenate([batch.records[name] for batch in batches])
        for name in ("readings", "time", "stopped")
    )
    names = {kind: np.concatenate([b.names(kind) for b in batches]) for kind in ("modes", "assets")}
    known: dict[str, Any] = {kind: column for kind, column in names.items() if (column != "").any()}
    return Readings(values, None if np.isnat(times).all() else times, stopped=stopped, **known)


@dataclass(frozen=True)
class BatchHistory:
    """The batches that hold a stream's latest `kept_rows` rows, read in the `form` of today's."""

    db: sqlite3.Connection
    stream: int
    form: RecordFormat
    kept_rows: int

    def formats(self) -> dict[int, RecordFormat]:
        """The format in which rows were written from each row on, the latest first."""
        query = "SELECT first_row, body FROM record_formats WHERE stream = ? ORDER BY 1 DESC"
        return {
            first_row: RecordFormat(tuple(columns), tuple(charts), state_format)
            for first_row, body in self.db.execute(query, (self.stream,))
            for columns, charts, state_format in [json.loads(body)]
        }

    def write_from(self, row: int) -> None:
        """Note the format of the rows from this one on, if it is a new one."""
        if not (formats := self.formats()) and (first := self._format_1()):
            self._note_format(0, first)
        if next(iter(formats.values()), None) != self.form:
            self._note_format(row, self.form)

    def add(self, batch: Batch) -> None:
        events = list(map(without_message, batch.events))
        said = {"events": events, "notes": batch.notes, "outputs": batch.outputs}
        details = json.dumps(batch.context | said)
        n_scores, records = batch.records["scores"].shape[1], batch.records.tobytes()
        self.db.execute(
            "INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)",
            (self.stream, batch.end_row, n_scores, batch.received, details, records),
        )
        self.db.execute(
            "DELETE FROM batches WHERE stream = ? AND end_row <= ?",
            (self.stream, batch.end_row - self.kept_rows),
        )

    def empty(self, row: int) -> Batch:
        """A batch without rows, at this place in the stream."""
        return Batch(row, now(), self.form.blank(0, 0))

    def since(self, row: int) -> Iterator[Batch]:
        """The kept batches that hold this row or later ones, oldest first."""
        return self._batches("end_row > ? ORDER BY end_row", row)

    def newest_first(self) -> Iterator[Batch]:
        return self._batches("1 ORDER BY end_row DESC")

    def arrivals(self, most: int) -> list[str]:
        """When the latest batches came, oldest first."""
        query = "SELECT received FROM batches WHERE stream = ? ORDER BY end_row DESC LIMIT ?"
        return [received for (received,) in self.db.execute(query, (self.stream, most))][::-1]

    def between(self, start: Any, end: Any) -> Readings:
        """A range of rows or of times, both ends included."""
        parts, span = [], []
        for batch in self.since(-1):
            by_row = isinstance(start, int)
            places = np.arange(batch.first_row, batch.end_row) if by_row else batch.times
            span += [places.min(), places.max()]
            if len(inside := np.flatnonzero((places >= start) & (places <= end))):
                parts.append(batch.take(inside))
        if not span:
            raise InputError(tr("the stream keeps no rows yet"))
        if not parts:
            raise InputError(
                tr(
                    "the stream has no rows from {start} to {end}; it keeps {first} to {last}",
                    start=start,
                    end=end,
                    first=min(span),
                    last=max(span),
                )
            )
        return joined_readings(parts)

    def remember(self, key: str, sha256: bytes, batch: Batch) -> None:
        """Note that a batch came under this key."""
        query = "SELECT coalesce(max(serial), 0) + 1 FROM keys WHERE stream = ?"
        serial = self.db.execute(query, (self.stream,)).fetchone()[0]
        end_row = batch.end_row if len(batch.records) else _NO_BATCH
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
        if found["end_row"] == _NO_BATCH:
            return self.empty(0)
        if not (kept := list(self._batches("end_row = ?", found["end_row"]))):
            raise Refusal(
                410, tr("the batch {key!r} was counted; its verdicts are no longer kept", key=key)
            )
        return kept[0]

    def _batches(self, condition: str, *values: int) -> Iterator[Batch]:
        formats = self.formats().items()
        query = f"SELECT * FROM batches WHERE stream = ? AND {condition}"
        for found in self.db.execute(query, (self.stream, *values)):
            end_row = found["end_row"]
            if written := next((form for first, form in formats if first < end_row), None):
                records = self.form.read(found["records"], found["n_scores"], written)
                details = json.loads(found["details"])
                details["events"] = list(map(with_message, details["events"]))
                context = {name: part for name in CONTEXT if (part := details.pop(name, None))}
                yield Batch(end_row - len(records), found["received"], records, context, **details)

    def _format_1(self) -> RecordFormat | None:
        last = self.db.execute(
            "SELECT length(records), n_scores, end_row - lag(end_row) OVER (ORDER BY end_row)"
            " FROM batches WHERE stream = ? ORDER BY end_row DESC LIMIT 1",
            (self.stream,),
        ).fetchone()
        return format_1(self.form.columns, *last) if last else None

    def _note_format(self, row: int, form: RecordFormat) -> None:
        entry = (self.stream, row, json.dumps(astuple(form)))
        self.db.execute("REPLACE INTO record_formats VALUES (?, ?, ?)", entry)
