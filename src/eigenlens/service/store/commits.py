"""Transactions, and the thread that lets waiting requests share one sync to the disk."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from eigenlens.messages import tr
from eigenlens.service.limits import Refusal

Answer = TypeVar("Answer")
_GROUP_SECONDS = 0.02  # after this much work, those who are done wait for no one else
_PROBE_BYTES = 1 << 20
_log = logging.getLogger(__name__)


class Commits:
    """The one writer of a database. Whoever uses the connection holds `lock`.

    `forget` is called when a transaction is lost, as what was cached from it is then untrue.
    `failure` is why the last attempt to store something failed, until one succeeds.
    """

    def __init__(self, db: sqlite3.Connection, forget: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self.failure: sqlite3.DatabaseError | None = None
        self._db, self._forget = db, forget
        self._afterwards: list[Callable[[], object]] = []
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        # One thread parses and scores, so that only one body at a time is blown up into objects.
        self._thread = ThreadPoolExecutor(1, "scoring")

    @property
    def problem(self) -> str:
        return tr("the state cannot be stored: {error}", error=self.failure) if self.failure else ""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The block is stored whole or not at all. The outermost is on disk before it ends."""
        with self.lock, self._savepoint() if self._db.in_transaction else self._synced():
            yield

    def after_commit(self, action: Callable[[], object]) -> None:
        """Do this once the current transaction is on disk."""
        self._afterwards.append(action)

    def submit(self, work: Callable[[], Answer]) -> Future[Answer]:
        """Work on the scoring thread. Its outcome is known only when what it stored is on disk."""
        future: Future[Answer] = Future()
        self._waiting.put((partial(copy_context().run, work), future))
        self._thread.submit(copy_context().run, self._run_waiting)
        return future

    def try_again(self) -> None:
        """See if a disk that was full or failing takes a write. Damage does not pass like that."""
        with self.lock:
            if isinstance(self.failure, sqlite3.OperationalError):
                with self.transaction():
                    self._db.execute("INSERT INTO probe VALUES (zeroblob(?))", (_PROBE_BYTES,))
                with self.transaction():
                    self._db.execute("DELETE FROM probe")

    def close(self) -> None:
        self._thread.shutdown()

    def _run_waiting(self) -> None:
        if self._waiting.empty():
            return
        futures: list[Future[Any]] = []
        try:
            with self.transaction():
                deadline = time.monotonic() + _GROUP_SECONDS
                while not self._waiting.empty() and time.monotonic() < deadline:
                    work, future = self._waiting.get()
                    if future.set_running_or_notify_cancel():
                        futures.append(future)
                        self._attempt(work, future)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)

    def _attempt(self, work: Callable[[], Any], future: Future[Any]) -> None:
        """A refusal concerns its own request, and a failure of the database the whole group."""
        try:
            self.after_commit(partial(future.set_result, work()))
        except sqlite3.DatabaseError:
            raise
        except Exception as error:
            self.after_commit(partial(future.set_exception, error))

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        self._db.execute("SAVEPOINT request")
        try:
            yield
        except Exception:
            if self._db.in_transaction:
                self._db.execute("ROLLBACK TO request")
                self._db.execute("RELEASE request")
            raise
        self._db.execute("RELEASE request")

    @contextmanager
    def _synced(self) -> Iterator[None]:
        changes, self._afterwards = self._db.total_changes, []
        try:
            self._db.execute("BEGIN")
            with self._db:
                yield
        except sqlite3.DatabaseError as error:
            self._forget()
            known, self.failure = self.problem, error
            if self.problem != known:
                _log.error(tr("Refusing requests, as {problem}", problem=self.problem))
            later = tr("{problem}; send the request again later", problem=self.problem)
            raise Refusal(503, later) from error
        if self._db.total_changes > changes:
            self.failure = None
        for action in self._afterwards:
            action()
