"""All the streams of one server. A request changes the state whole, on disk, or not at all."""

import asyncio
import logging
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.limits import MAX_STREAMS, Refusal, check_name
from eigenlens.service.notify.outbox import Destination, Outbox
from eigenlens.service.setup import Setup
from eigenlens.service.status import Feed, Refused
from eigenlens.service.store.commits import Answer, Commits
from eigenlens.service.store.database import now, read_only
from eigenlens.service.store.events import EventDict
from eigenlens.service.store.history import Batch
from eigenlens.service.stream import ServedStream
from eigenlens.table.table import Table

Listener = Callable[[str, Batch | None, list[EventDict]], None]
"""Is told a stream's name, its latest batch if one came, and its notices, once they are stored."""
_log = logging.getLogger(__name__)


class Plant:
    """The database is the truth, and the streams in memory are a cache of it.

    `by_pattern` gives the streams whose names match a model of their own.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        setup: Setup,
        destinations: Sequence[Destination] = (),
        rolling_folder: Path | None = None,
        by_pattern: Mapping[str, Setup] | None = None,
    ) -> None:
        self.setup, self.by_pattern = setup, by_pattern or {}
        self.refused: dict[str, Refused] = {}
        self.feeds: list[Feed] = []
        self.listeners: list[Listener] = []
        self._db, self._rolling_folder = db, rolling_folder
        self._path = Path(db.execute("PRAGMA database_list").fetchone()["file"])
        self._loaded: dict[str, ServedStream] = {}
        self._commits = Commits(db, self._loaded.clear)
        self._lock = self._commits.lock
        self.outbox = Outbox(db, self._lock, destinations)
        with self._commits.transaction():
            for name in self._names():
                self._queue(self._stream(name))

    @property
    def problem(self) -> str:
        """Why the last attempt to store something failed, until one succeeds."""
        return self._commits.problem

    def setup_for(self, name: str) -> Setup:
        """The model of the first pattern that the name matches, or else the default."""
        matching = (own for pattern, own in self.by_pattern.items() if fnmatchcase(name, pattern))
        return next(matching, self.setup)

    async def scoring(self, name: str, work: Callable[[], Answer]) -> Answer:
        """Do a request's work for a stream on the scoring thread, and wait until it is on disk."""
        with self.receiving(name):
            return await asyncio.wrap_future(self._commits.submit(work))

    @contextmanager
    def receiving(self, name: str) -> Iterator[None]:
        """If the block refuses a stream's data, the pages say so, and why."""
        try:
            yield
        except InputError as error:
            before = self.refused.pop(name, None)
            self.refused[name] = Refused(str(error), now(), before.n_requests + 1 if before else 1)
            for oldest in list(self.refused)[: -2 * MAX_STREAMS]:
                self.refused.pop(oldest, None)
            raise

    def post(self, name: str, table: Table, key: str | None) -> tuple[ServedStream, Batch, bool]:
        """Take a batch. Return its stream, what was said of it, and whether it had come before."""
        with self.changing(name, create=True) as stream:
            digest = stream.digest(table) if key else b""
            earlier = stream.recall(key, digest)
            return stream, earlier or stream.take(table, key, digest), earlier is not None

    @contextmanager
    def changing(self, name: str, *, create: bool = False) -> Iterator[ServedStream]:
        """Hold a stream for one transaction, which also saves it and queues its alerts."""
        with self._commits.transaction():
            try:
                stream = self._stream(name, create)
                refreshes = stream.rolling and stream.rolling.history
                yield stream
                stream.save()
                notices = self._queue(stream)
            except BaseException:
                self._loaded.pop(name, None)
                raise
            batches, stream.batches = stream.batches, []
            for listener in self.listeners if batches or notices else ():
                latest = batches[-1] if batches else None
                self._commits.after_commit(partial(listener, name, latest, notices))
            if stream.rolling and stream.rolling.ready and stream.rolling.history is not refreshes:
                self._commits.after_commit(partial(self._publish, stream))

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

    def stored(self) -> AbstractContextManager[sqlite3.Connection]:
        """What has been committed, for long reads that must not hold up scoring."""
        return read_only(self._path)

    def delete(self, name: str) -> None:
        """Forget a stream with its rows, events and versions. Its queued alerts are still sent."""
        with self._lock:
            if self.refused.pop(name, None) and name not in self._names():
                return
            with self._commits.transaction():
                self._stream(name)
                self._db.execute("DELETE FROM streams WHERE name = ?", (name,))
            del self._loaded[name]
        if self._rolling_folder is not None:
            with suppress(OSError):
                (self._rolling_folder / f"{name}.json").unlink()

    def keep_watch(self, *, expect_rows: bool = True) -> None:
        """Try a full disk again, report streams that are silent, and end shelves that are due."""
        with self._lock, suppress(Refusal, sqlite3.DatabaseError):
            self._commits.try_again()
            for name in self._names():
                stream = self._stream(name)
                if expect_rows and stream.is_overdue(time.time()):
                    with self.changing(name):
                        stream.report_silence()
                if expired := stream.log.shelves.expired:
                    with self.changing(name):
                        stream.unshelve(expired)

    def close(self) -> None:
        self._commits.close()
        self.outbox.stop()

    def _queue(self, stream: ServedStream) -> list[EventDict]:
        notices, stream.notices = stream.notices, []
        self.outbox.add(notices)
        return [notice.event for notice in notices if notice.new]

    def _names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM streams ORDER BY name")]

    def _stream(self, name: str, create: bool = False) -> ServedStream:
        if name not in self._loaded:
            check_name(name)
            if name not in self._names():
                if not create:
                    raise Refusal(
                        404, tr("there is no stream {name!r}; its first rows make one", name=name)
                    )
                self._create(name)
            self._loaded[name] = ServedStream(self._db, name, self.setup_for(name))
        return self._loaded[name]

    def _create(self, name: str) -> None:
        if len(self._names()) >= MAX_STREAMS:
            raise Refusal(
                409,
                tr(
                    "a server has at most {max_streams} streams; delete one",
                    max_streams=MAX_STREAMS,
                ),
            )
        entry = (name, secrets.token_hex(8), self.setup_for(name).sha256)
        self._db.execute("INSERT INTO streams (name, uid, model_sha256) VALUES (?, ?, ?)", entry)

    def _publish(self, stream: ServedStream) -> None:
        """The rows are stored by now, so a file that cannot be written does not fail them."""
        if self._rolling_folder is not None and stream.rolling is not None:
            try:
                stream.rolling.write(self._rolling_folder / f"{stream.name}.json")
            except (OSError, InputError) as error:
                _log.warning(tr("The rolling model's file was not written: {error}", error=error))
