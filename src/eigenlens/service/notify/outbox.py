"""Alerts wait in the database until each destination has taken them."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

from eigenlens.messages import tr
from eigenlens.service.store.events import EventDict, Notice, without_message
from eigenlens.service.threads import start_thread

_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 15)
_REJECTED_SECONDS = 300
_ONE_BY_ONE = 5  # people get a summary of more waiting alerts than this
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """Why a delivery failed, in words that `reason` gives in the reader's language.

    With `rejected`, the receiver is up and blames this alert. `pause` is what it asked for.
    """

    reason: Callable[[], str]
    rejected: bool = False
    pause: float = 0.0


class Destination(Protocol):
    """`key` marks its alerts in the state, and `label` names it. Neither holds a secret.

    One that is `for_people` gets a backlog as one summary.
    """

    key: str
    label: str
    for_people: bool

    def wants(self, notice: Notice) -> bool: ...

    def send(self, alerts: Sequence[EventDict], base: str) -> Failure | None:
        """Deliver one alert, or a summary of several. `base` is the address of the pages."""


@runtime_checkable
class Testable(Protocol):
    def try_out(self, base: str) -> Failure | None:
        """Deliver a message that says it is a test."""


@dataclass(eq=False)
class Courier:
    """Delivers one destination's alerts in order, at least once. Scoring never waits for it."""

    destination: Destination
    db: sqlite3.Connection
    lock: AbstractContextManager[Any]
    stopped: threading.Event
    waiting: threading.Event
    failure: Failure | None = None
    delivered: int = 0
    failures: int = 0

    def queue(self, notice: Notice) -> None:
        """People's alerts that still wait are brought up to date by news that is no alert."""
        event, destination = notice.event, self.destination
        key = f"{event['event_id']}-{event['revision']}"
        body = json.dumps({"alert_id": key, **without_message(event)})
        if destination.wants(notice):
            query = "INSERT INTO alerts (body, destination, id) VALUES (?, ?, ?)"
            self.db.execute(query, (body, destination.key, key))
            self.waiting.set()
        elif destination.for_people and event["open"]:
            query = "UPDATE alerts SET body = ? WHERE destination = ? AND id GLOB ?"
            self.db.execute(query, (body, destination.key, f"{event['event_id']}-*"))

    def count_pending(self) -> int:
        query = "SELECT count(*) FROM alerts WHERE destination = ?"
        return int(self._execute(query, self.destination.key)[0][0])

    def run(self, base: str) -> None:
        streak, backlog = 0, True
        while not self.stopped.is_set():
            try:
                alerts = self._due(backlog)
                failure = self._deliver(alerts, base) if alerts else None
            except sqlite3.Error as error:
                alerts, failure = [], Failure(partial(str, error))
            backlog = failure is not None and not failure.rejected
            streak = streak + 1 if backlog else 0
            if failure:
                self._report(failure)
                self.stopped.wait(max(failure.pause, _pause(streak, alerts)))
            elif not alerts:
                self.waiting.wait(_PAUSES[-1])

    def _due(self, backlog: bool) -> list[sqlite3.Row]:
        """New alerts go before those that were rejected, so that those never hold them up."""
        self.waiting.clear()
        due = self._execute(
            "SELECT * FROM alerts WHERE destination = ? AND retry_at <= ?"
            " ORDER BY retry_at, serial LIMIT ?",
            self.destination.key,
            time.time(),
            -1 if self.destination.for_people else 1,
        )
        return due if backlog or len(due) > _ONE_BY_ONE else due[:1]

    def _deliver(self, alerts: list[sqlite3.Row], base: str) -> Failure | None:
        failure = self.destination.send([json.loads(alert["body"]) for alert in alerts], base)
        these = "destination = ? AND serial BETWEEN ? AND ?"
        span = (self.destination.key, alerts[0]["serial"], alerts[-1]["serial"])
        if failure is None:
            self._execute(f"DELETE FROM alerts WHERE {these}", *span)
            self.delivered += len(alerts)
            rejected = "SELECT 1 FROM alerts WHERE destination = ? AND retry_at > 0 LIMIT 1"
            if not self._execute(rejected, self.destination.key):
                self.failure = None
        elif failure.rejected:
            later = time.time() + _REJECTED_SECONDS
            self._execute(f"UPDATE alerts SET retry_at = ? WHERE {these}", later, *span)
        return failure

    def _report(self, failure: Failure) -> None:
        reason, known = failure.reason(), self.failure and self.failure.reason()
        self.failure, self.failures = failure, self.failures + 1
        if reason != known and not self.stopped.is_set():
            label = self.destination.label
            _log.warning(tr("Alerts for {host} are waiting: {problem}", host=label, problem=reason))

    def _execute(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self.lock:
            return [] if self.stopped.is_set() else self.db.execute(query, values).fetchall()


class Outbox:
    """One queue a destination, each with a thread of its own."""

    def __init__(
        self,
        db: sqlite3.Connection,
        lock: AbstractContextManager[Any],
        destinations: Sequence[Destination],
    ) -> None:
        self._lock, self._stopped = lock, threading.Event()
        self._base = ""
        self.couriers = [
            Courier(destination, db, lock, self._stopped, threading.Event())
            for destination in destinations
        ]

    def start(self, base: str) -> None:
        """Begin to deliver, with links to the pages at this address."""
        self._base = base
        for courier in self.couriers:
            start_thread(partial(courier.run, base))

    def add(self, notices: Sequence[Notice]) -> None:
        """Queue each notice for those who want it, within the transaction that stores it."""
        for courier in self.couriers:
            for notice in notices:
                courier.queue(notice)

    def try_out(self) -> dict[str, Failure | None]:
        """Send a test past the queues, and say how it went for each destination that takes one."""
        destinations = [courier.destination for courier in self.couriers]
        return {d.label: d.try_out(self._base) for d in destinations if isinstance(d, Testable)}

    def count_pending(self) -> int:
        return sum(courier.count_pending() for courier in self.couriers)

    def stop(self) -> None:
        """An alert that is on its way stays queued, and goes again after the next start."""
        with self._lock:
            self._stopped.set()
        for courier in self.couriers:
            courier.waiting.set()


def _pause(streak: int, alerts: list[sqlite3.Row]) -> float:
    """Pauses grow during an outage. After a rejection there is one only if it was not the first."""
    if streak:
        return _PAUSES[min(streak, len(_PAUSES)) - 1]
    return _PAUSES[0] if alerts[0]["retry_at"] else 0.0
