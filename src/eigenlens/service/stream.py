"""One named stream: its model, its running state and its records in the database."""

import hashlib
import io
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.readings import mode_names
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.service.limits import MAX_VERSIONS, Refusal
from eigenlens.service.pulse import Pulse
from eigenlens.service.scorers import Projector, Watcher
from eigenlens.service.setup import Setup
from eigenlens.service.store.database import now
from eigenlens.service.store.events import EventDict, EventStore, Notice
from eigenlens.service.store.history import Batch, BatchHistory
from eigenlens.service.store.journal import Journal
from eigenlens.service.store.shelves import Target
from eigenlens.service.store.snapshots import Snapshots
from eigenlens.table.table import Table
from eigenlens.table.time_order import time_text

_NO_DATA = 0  # the source's id of a `no data` event; a monitor counts its own from 1
_REPLAYED_ROWS = 64


class ServedStream:
    """Loading or changing it needs a transaction, and if that fails it must be loaded afresh.

    `extras` is for a feed's own state, which is saved with the stream's. `batches` and `notices`
    gather what the transaction has added, until the plant takes them.

    A snapshot costs more than scoring a row. So a monitor's may lag by a few kept rows that raised
    no event, and loading scores those again.
    """

    def __init__(self, db: sqlite3.Connection, name: str, setup: Setup) -> None:
        found = db.execute("SELECT * FROM streams WHERE name = ?", (name,)).fetchone()
        self.name, self.setup, self.columns = name, setup, setup.columns
        self.n_rows, self.n_alarms = found["n_rows"], found["n_alarms"]
        self.received: str | None = found["received"]
        self.batches: list[Batch] = []
        self.notices: list[Notice] = []
        self._snapshot_due = 0  # the row count from which a save takes a snapshot
        self._db, self._id, self.uid = db, found["id"], found["uid"]
        self._snapshots, self.journal = Snapshots(db, self._id), Journal(db, self._id)
        self.log = EventStore(self.journal, name, self.uid, setup.schema.offset)
        same_model, saved = found["model_sha256"] == setup.sha256, self._snapshots.load() or {}
        self.extras: dict[str, Any] = saved.get("extras", {}) if same_model else {}
        self.scorer = self._scorer(saved.get("monitor") if same_model else None)
        self.rolling = _resumed(setup, saved.get("rolling"))
        self.history = BatchHistory(db, self._id, self.scorer.form, setup.kept_rows)
        if not same_model:
            self._take_over()
        self.history.write_from(self.n_rows)
        self.pulse = Pulse(self.history, self.n_rows)
        self._no_data = self.log.standing().get(_NO_DATA)
        if same_model and saved and isinstance(self.scorer, Watcher):
            self._catch_up(self.scorer)

    @property
    def monitor(self) -> Monitor:
        return self._watcher.monitor

    @property
    def _watcher(self) -> Watcher:
        if not isinstance(self.scorer, Watcher):
            raise Refusal(409, tr("a plain PCA model has no versions; `eigenlens monitor fit` has"))
        return self.scorer

    def digest(self, table: Table) -> bytes:
        """Of what the rows say, however they were spelled."""
        extra = self.monitor.layout.extra_columns if isinstance(self.scorer, Watcher) else ()
        digest = hashlib.sha256(np.where(np.isnan(table.values), np.inf, table.values).tobytes())
        if table.times is not None:
            digest.update(table.times.astype("<M8[us]").tobytes())
        for name in extra:
            if name in table.aside.columns:
                digest.update(ascii(mode_names(table.column(name), table.n_rows).tolist()).encode())
        return digest.digest()

    def recall(self, key: str | None, digest: bytes) -> Batch | None:
        """The batch that came under this key before, if any did."""
        return self.history.recall(key, digest) if key else None

    def take(self, table: Table | None, key: str | None = None, digest: bytes = b"") -> Batch:
        """Score and record rows, if there are any, and remember the key of their request."""
        batch = self._score(table) if table and table.n_rows else self.history.empty(self.n_rows)
        if key:
            self.history.remember(key, digest, batch)
        return batch

    def is_overdue(self, clock: float) -> bool:
        """Whether rows have stopped coming, and no event says so yet."""
        return self._no_data is None and self.pulse.is_silent(clock)

    def report_silence(self) -> None:
        """Open a `no data` event, which the next rows close."""
        row, time = self.n_rows - 1, time_text(self.pulse.time)
        self._no_data = Event(
            "no data", "high", row, row, 0, start_time=time, end_time=time, alert=True, alerts=1
        )
        self._announce([self._no_data])

    def shelve(self, target: Target, minutes: float, comment: str | None) -> None:
        """Hold back the alerts of an event or a sensor for a time; 0 minutes ends that."""
        if isinstance(target, int) and not self.log.get(target)["open"]:
            raise Refusal(409, tr("event {event} has closed, and needs no shelf", event=target))
        if isinstance(target, str) and target not in (*self.columns, *self.log.shelves.sensors):
            raise InputError(
                tr(
                    "there is no sensor {sensor!r}; the sensors are {sensors}",
                    sensor=target[:60],
                    sensors=listing(self.columns),
                )
            )
        if minutes:
            self.log.shelves.put(target, minutes, comment)
        else:
            self.unshelve([target], comment)

    def unshelve(self, targets: Iterable[Target], comment: str | None = None) -> None:
        for target in targets:
            self.log.shelves.lift(target, comment)
        self.notices += self.log.release()

    def accept(self, start: int | np.datetime64, end: int | np.datetime64, note: str) -> None:
        """Make the kept rows of a range, both ends included, the new normal."""
        monitor = self.monitor
        if len(monitor.versions) >= MAX_VERSIONS:
            raise Refusal(
                409,
                tr(
                    "a stream keeps {max_versions} versions; fit a new model file",
                    max_versions=MAX_VERSIONS,
                ),
            )
        rows = self.history.between(start, end)
        offset = self.setup.schema.offset
        first, last = (e if isinstance(e, int) else time_text(e, offset) for e in (start, end))
        label = note or tr("accepted {start} to {end}", start=first, end=last)
        self._switch(monitor.accept(rows, note=label))
        version = self.monitor.version
        self.journal.add("accepted", version=version, start=first, end=last, comment=note or None)

    def restore(self, version: int) -> None:
        """Go back, or forward again, to another version of the model."""
        self._switch(self.monitor.restore(version))
        self.journal.add("restored", version=version)

    def model_file(self) -> bytes:
        """The stream's monitor with all its versions, as a model file."""
        file = io.BytesIO()
        dump_model(self.monitor.to_model(), file)
        return file.getvalue()

    def events(self, **filters: Any) -> list[EventDict]:
        """The log's events, with those that are open brought up to the latest row."""
        return self._brought_up(self.log.find(**filters))

    def event(self, number: int) -> EventDict:
        return self._brought_up([self.log.get(number)])[0]

    def latest(self, sensor: str, asset: str = "") -> dict[str, Any]:
        """A sensor's latest reading, on one machine of a fleet, and its time; None without one."""
        machine = self.pulse.machines.get(asset)
        j = self.columns.index(sensor) if sensor in self.columns else None
        if machine is None or j is None or np.isnan(reading := float(machine.readings[j])):
            return {"sensor": sensor, "reading": None, "time": None}
        time = time_text(machine.read_at[j], self.setup.schema.offset)
        return {"sensor": sensor, "reading": reading, "time": time}

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": self.n_rows,
            "alarms": self.n_alarms,
            "received": self.received,
            "open_events": self.log.n_open,
            "unacknowledged_events": self.log.count_unacknowledged(),
            "version": self.monitor.version if isinstance(self.scorer, Watcher) else None,
            "k": self.rolling.n_components_ if self.rolling and self.rolling.ready else None,
        }

    def save(self) -> None:
        """Store the running state, within the transaction that changed it."""
        replayable = isinstance(self.scorer, Watcher) and not (self.rolling or self.extras)
        if self.notices or self.n_rows >= self._snapshot_due or not replayable:
            rolling = self.rolling.to_model() if self.rolling and self.rolling.state else None
            state = {"monitor": self.scorer.state, "rolling": rolling, "extras": self.extras}
            self._snapshots.save(state, constant="rolling")
            self._snapshot_due = self.n_rows + min(_REPLAYED_ROWS, self.setup.kept_rows)
        self._db.execute(
            "UPDATE streams SET n_rows = ?, n_alarms = ?, received = ?, model_sha256 = ?"
            " WHERE id = ?",
            (self.n_rows, self.n_alarms, self.received, self.setup.sha256, self._id),
        )

    def _catch_up(self, watcher: Watcher) -> None:
        """Only another release can find events in these rows, and it tells of them."""
        for batch in self.history.since(watcher.state.rows):
            self._announce(watcher.replay(batch))
        if self.notices:
            self.save()

    def _score(self, table: Table) -> Batch:
        scored = self.scorer.score(table)
        if table.held is not None:  # which cells were held is not kept
            self._snapshot_due = 0
        if self.rolling is not None:
            self.rolling.update(table)
        news = list(scored.events)
        if self._no_data is not None:
            resumed = time_text(scored.records["time"][0])
            news.insert(0, _closed(self._no_data, end=self.n_rows, end_time=resumed))
            self._no_data = None
        events, notes = self._announce(news), [*table.notes, *table.time_notes, *scored.notes]
        batch = Batch(
            self.n_rows, now(), scored.records, scored.context, events, notes, scored.outputs
        )
        self.n_rows, self.received = batch.end_row, batch.received
        self.n_alarms += int(batch.records["alarm"].sum())
        self.history.add(batch)
        self.pulse.follow(batch)
        self.batches.append(batch)
        return batch

    def _announce(self, events: Iterable[Event]) -> list[EventDict]:
        notices = list(map(self.log.record, events))
        self.notices += notices
        return [notice.event for notice in notices]

    def _brought_up(self, events: list[EventDict]) -> list[EventDict]:
        current = {e["id"]: e for e in map(self.log.described, self.scorer.open_events)}
        for event in events:
            event |= current.get(event["id"], {})
            event["latest"] = [self.latest(s["sensor"], event["asset"]) for s in event["suspects"]]
        return events

    def _scorer(self, state: Any) -> Watcher | Projector:
        """Versions are kept by model file, so that going back to a file brings them back."""
        if self.setup.model.kind != "Monitor":
            return Projector(self.setup.model, self.columns, state)
        query = "SELECT npz FROM versions WHERE stream = ? AND model_sha256 = ?"
        found = self._db.execute(query, (self._id, self.setup.sha256)).fetchone()
        monitor = Monitor.from_model(
            read_model(io.BytesIO(found[0])) if found else self.setup.model
        )
        return Watcher(monitor, state or replace(monitor.stream().state, rows=self.n_rows))

    def _take_over(self) -> None:
        """Another model file goes on from here. The former one's events close."""
        former = next(iter(self.history.formats().values()), self.history.form)
        if not set(former.columns) & set(self.columns):
            raise InputError(
                tr(
                    "the stream {name!r} has none of the sensors of {model}; serve its own model "
                    "with --stream-model {name}=FILE, or give another --state",
                    name=self.name,
                    model=self.setup.name,
                )
            )
        standing = self.log.standing()
        self._announce(_closed(event) for source, event in standing.items() if source != _NO_DATA)
        self.journal.add("model changed", model=self.setup.name)
        self.save()

    def _switch(self, monitor: Monitor) -> None:
        self.scorer, self._snapshot_due = Watcher(monitor, self._watcher.state), 0
        entry = (self._id, self.setup.sha256, self.model_file())
        self._db.execute("REPLACE INTO versions VALUES (?, ?, ?)", entry)


def _closed(event: Event, **ending: Any) -> Event:
    return replace(event, open=False, alert=False, revision=event.revision + 1, **ending)


def _resumed(setup: Setup, saved: Model | None) -> RollingPCA | None:
    """The saved window carries on only with the settings and columns that it was gathered with."""
    if setup.rolling is None:
        return None
    fresh = setup.rolling()
    if saved and saved.params == fresh.params and saved.columns == setup.columns:
        return RollingPCA.from_model(saved)
    return fresh
