"""All the streams of one server. A request changes the state whole, on disk, or not at all."""

import logging
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.limits import MAX_STREAMS, Refusal, check_name
from eigenlens.service.notify.webhook import Outbox, Webhook
from eigenlens.service.store.database import transaction
from eigenlens.service.store.history import Batch
from eigenlens.service.stream import ServedStream, Setup
from eigenlens.table.table import Table

_log = logging.getLogger(__name__)


class Plant:
    """The database is the truth, and the streams in memory are a cache of it.

    `problem` says why the last attempt to store something failed, until one succeeds.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        setup: Setup,
        webhook: Webhook | None = None,
        rolling_folder: Path | None = None,
    ) -> None:
        self.setup, self.problem = setup, ""
        self._db, self._rolling_folder = db, rolling_folder
        self._lock = threading.RLock()
        self._loaded: dict[str, ServedStream] = {}
        self.outbox = Outbox(db, self._lock, webhook)

    def post(self, name: str, table: Table, key: str | None) -> tuple[ServedStream, Batch, bool]:
        """Take a batch. Return its stream, what was said of it, and whether it had come before."""
        with self._lock:
            with self.changing(name, create=True) as stream:
                before = stream.rolling and stream.rolling.history
                batch, duplicate = stream.take(table, key)
                self.outbox.add(() if duplicate else batch.events)
            if stream.rolling and stream.rolling.ready and stream.rolling.history is not before:
                self._publish(stream)
        return stream, batch, duplicate

    @contextmanager
    def changing(self, name: str, *, create: bool = False) -> Iterator[ServedStream]:
        """Hold a stream for one transaction."""
        with self._lock:
            try:
                with transaction(self._db):
                    yield self._stream(name, create)
            except BaseException as error:
                self._loaded.pop(name, None)
                if not isinstance(error, sqlite3.DatabaseError):
                    raise
                self.problem = tr("the state cannot be stored: {error}", error=error)
                _log.error(
                    tr("Refused a request, as the state cannot be stored: {error}", error=error)
                )
                raise Refusal(
                    503,
                    tr(
                        "the state cannot be stored: {error}; send the request again later",
                        error=error,
                    ),
                ) from error
            self.problem = ""

    @contextmanager
    def reading(self, name: str) -> Iterator[ServedStream]:
        """Hold a stream still."""
        with self._lock:
            yield self._stream(name)

    @contextmanager
    def reading_all(self) -> Iterator[list[ServedStream]]:
        """Hold every stream still, in the order of their names."""
        with self._lock:
            yield [self._stream(name) for name in self._names()]

    def delete(self, name: str) -> None:
        """Forget a stream with its rows, events and versions. Its queued alerts are still sent."""
        with self.changing(name):
            self._db.execute("DELETE FROM streams WHERE name = ?", (name,))
            del self._loaded[name]
        if self._rolling_folder is not None:
            with suppress(OSError):
                (self._rolling_folder / f"{name}.json").unlink()

    def close(self) -> None:
        self.outbox.stop()
        with self._lock:
            self._db.close()

    def _names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM streams ORDER BY name")]

    def _stream(self, name: str, create: bool = False) -> ServedStream:
        if name not in self._loaded:
            check_name(name)
            if name not in (names := self._names()):
                if not create:
                    raise Refusal(
                        404, tr("there is no stream {name!r}; its first rows make one", name=name)
                    )
                if len(names) >= MAX_STREAMS:
                    raise Refusal(
                        409,
                        tr(
                            "a server has at most {max_streams} streams; delete one",
                            max_streams=MAX_STREAMS,
                        ),
                    )
                query = "INSERT INTO streams (name, uid) VALUES (?, ?)"
                self._db.execute(query, (name, secrets.token_hex(8)))
            self._loaded[name] = ServedStream(self._db, name, self.setup)
        return self._loaded[name]

    def _publish(self, stream: ServedStream) -> None:
        """The rows are stored by now, so a file that cannot be written does not fail them."""
        if self._rolling_folder is not None and stream.rolling is not None:
            try:
                stream.rolling.write(self._rolling_folder / f"{stream.name}.json")
            except (OSError, InputError) as error:
                _log.warning(tr("The rolling model's file was not written: {error}", error=error))
