"""One named stream: its model, its running state and its records in the database."""

import hashlib
import io
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.messages import tr
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.readings import mode_names
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model, schema_of
from eigenlens.service.limits import MAX_VERSIONS, Refusal
from eigenlens.service.scorers import Projector, Watcher
from eigenlens.service.store.database import now
from eigenlens.service.store.events import EventDict, EventStore
from eigenlens.service.store.history import Batch, BatchHistory
from eigenlens.service.store.snapshots import Snapshots
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table


@dataclass(frozen=True)
class Setup:
    """What all streams share. `rolling` makes a stream's rolling model, if they are to have one."""

    model: Model
    kept_rows: int
    rolling: Callable[[], RollingPCA] | None = None

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.model)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.model.columns or self.schema.names("measurement")


class ServedStream:
    """Methods that change it need a transaction, and if that fails it must be loaded afresh."""

    def __init__(self, db: sqlite3.Connection, name: str, setup: Setup) -> None:
        found = db.execute(
            "SELECT * FROM streams LEFT JOIN models ON id = stream WHERE name = ?", (name,)
        ).fetchone()
        self.name, self.columns = name, setup.columns
        self.n_rows, self.n_alarms = found["n_rows"], found["n_alarms"]
        self.received = found["received"]
        self._db, self._id, self._uid = db, found["id"], found["uid"]
        self._snapshots = Snapshots(db, self._id)
        saved = self._snapshots.load() or {"monitor": None, "rolling": None}
        model = read_model(io.BytesIO(found["npz"])) if found["npz"] else setup.model
        self.scorer: Watcher | Projector = Projector(model)
        if model.kind == "Monitor":
            self.scorer = Watcher(Monitor.from_model(model), saved["monitor"])
        self.rolling = (
            None if setup.rolling is None else _resumed(setup.rolling(), saved["rolling"])
        )
        self.history = BatchHistory(
            db, self._id, len(self.columns), len(self.scorer.charts), setup.kept_rows
        )
        self.log = EventStore(db, self._id)

    @property
    def monitor(self) -> Monitor:
        if not isinstance(self.scorer, Watcher):
            raise Refusal(409, tr("a plain PCA model has no versions; `eigenlens monitor fit` has"))
        return self.scorer.monitor

    def take(self, table: Table, key: str | None) -> tuple[Batch, bool]:
        """Score and record rows, or recall them. Also say whether they had come before."""
        mode = self.monitor.mode_column if isinstance(self.scorer, Watcher) else None
        digest = _digest(table, mode) if key else b""
        if key and (earlier := self.history.recall(key, digest)):
            return earlier, True
        scored = self.scorer.score(table)
        if self.rolling is not None:
            self.rolling.update(table)
        events = list(map(self._described, scored.events))
        notes = [*table.notes, *scored.notes]
        batch = Batch(self.n_rows, now(), scored.records, scored.modes, events, notes)
        self.n_rows, self.received = batch.end_row, batch.received
        self.n_alarms += int(batch.records["alarm"].sum())
        self.history.add(batch)
        self.log.record(events)
        if key:
            self.history.remember(key, digest, batch.end_row)
        self._save()
        return batch, False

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
        records, modes = self.history.between(start, end)
        times = None if np.isnat(records["time"]).all() else records["time"]
        note = note or tr("accepted {start} to {end}", start=start, end=end)
        self._switch(monitor.accept(np.array(records["readings"]), times, modes, note))

    def restore(self, version: int) -> None:
        """Go back, or forward again, to another version of the model."""
        self._switch(self.monitor.restore(version))

    def model_file(self) -> bytes:
        """The stream's monitor with all its versions, as a model file."""
        file = io.BytesIO()
        dump_model(self.monitor.to_model(), file)
        return file.getvalue()

    def events(self, **filters: Any) -> list[EventDict]:
        """The log's events, with those that are open brought up to the latest row."""
        current = {event.id: self._described(event) for event in self.scorer.open_events}
        return [event | current.get(event["id"], {}) for event in self.log.find(**filters)]

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": self.n_rows,
            "alarms": self.n_alarms,
            "received": self.received,
            "open_events": len(self.scorer.open_events),
            "unacknowledged_events": self.log.count_unacknowledged(),
            "version": self.monitor.version if isinstance(self.scorer, Watcher) else None,
            "k": self.rolling.n_components_ if self.rolling and self.rolling.ready else None,
        }

    def _described(self, event: Event) -> EventDict:
        return {"event_id": f"{self._uid}-{event.id}", "stream": self.name, **event.to_dict()}

    def _switch(self, monitor: Monitor) -> None:
        self.scorer = Watcher(monitor, self.scorer.state)
        self._db.execute("REPLACE INTO models VALUES (?, ?)", (self._id, self.model_file()))
        self._save()

    def _save(self) -> None:
        rolling = self.rolling.to_model() if self.rolling and self.rolling.state else None
        self._snapshots.save({"monitor": self.scorer.state, "rolling": rolling})
        self._db.execute(
            "UPDATE streams SET n_rows = ?, n_alarms = ?, received = ? WHERE id = ?",
            (self.n_rows, self.n_alarms, self.received, self._id),
        )


def _resumed(fresh: RollingPCA, saved: Model | None) -> RollingPCA:
    """The saved window carries on only under the settings that it was gathered with."""
    return RollingPCA.from_model(saved) if saved and saved.params == fresh.params else fresh


def _digest(table: Table, mode: str | None) -> bytes:
    """Of what the rows say, however they were spelled."""
    digest = hashlib.sha256(np.where(np.isnan(table.values), np.inf, table.values).tobytes())
    if table.times is not None:
        digest.update(table.times.astype("<M8[us]").tobytes())
    if mode is not None and mode in table.aside.columns:
        digest.update(ascii(mode_names(table.column(mode), table.n_rows).tolist()).encode())
    return digest.digest()
