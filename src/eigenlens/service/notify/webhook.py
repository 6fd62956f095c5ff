"""Alerts wait in the database until the user's receiver has taken them."""

import base64
import json
import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.store.events import EventDict

TIMEOUT_SECONDS = 5
_CONNECTIONS: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}
_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 15)
_REJECTIONS = (400, 409, 413, 422)  # these blame one alert, which must not hold up the others
_REJECTED_SECONDS = 300
_log = logging.getLogger(__name__)


class Webhook:
    """A receiver's address. It may hold secrets, so no message shows more than its host."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            self._connection = _CONNECTIONS[parts.scheme]
            self.host = (parts.hostname or "").encode("idna").decode()
            self._port = parts.port or self._connection.default_port
            if not self.host or " " in self.host:
                raise ValueError
        except (KeyError, ValueError):
            raise InputError(tr("the webhook must be an http:// or https:// address")) from None
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self._target = quote(target, safe="%/?:@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", "User-Agent": "eigenlens"}
        if parts.username:
            pair = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"

    def post(self, key: str, body: str) -> int:
        """Send one alert straight to the address, and return the status. No redirect is taken."""
        with closing(self._connection(self.host, self._port, timeout=TIMEOUT_SECONDS)) as line:
            line.request(
                "POST", self._target, body.encode(), {**self._headers, "Idempotency-Key": key}
            )
            with line.getresponse() as response:
                return response.status


class Outbox:
    """Delivers alerts in order, at least once, from a thread that scoring never waits for."""

    def __init__(
        self, db: sqlite3.Connection, lock: AbstractContextManager[Any], webhook: Webhook | None
    ) -> None:
        self._db, self._lock, self._webhook = db, lock, webhook
        self._waiting, self._stopped = threading.Event(), threading.Event()
        self.delivered = self.failures = 0
        self.problem = ""
        if webhook is not None:
            threading.Thread(target=self._run, args=(webhook,), daemon=True).start()

    def add(self, notices: Sequence[EventDict]) -> None:
        """Queue an alert for each notice, within the transaction that stores its rows."""
        if self._webhook is not None and notices:
            keyed = [{"alert_id": f"{n['event_id']}-{n['revision']}", **n} for n in notices]
            alerts = [(alert["alert_id"], json.dumps(alert)) for alert in keyed]
            self._db.executemany("INSERT INTO alerts (id, body) VALUES (?, ?)", alerts)
            self._waiting.set()

    def count_pending(self) -> int:
        with self._lock:
            return int(self._db.execute("SELECT count(*) FROM alerts").fetchone()[0])

    def stop(self) -> None:
        """An alert that is on its way stays queued, and goes again after the next start."""
        self._stopped.set()
        self._waiting.set()

    def _run(self, webhook: Webhook) -> None:
        failed = 0
        while not self._stopped.is_set():
            try:
                problem = self._deliver_next(webhook)
            except (OSError, HTTPException, sqlite3.Error) as error:
                problem = getattr(error, "strerror", None) or type(error).__name__
            if problem and problem != self.problem and not self._stopped.is_set():
                _log.warning(
                    tr(
                        "Alerts for {host} are waiting: {problem}",
                        host=webhook.host,
                        problem=problem,
                    )
                )
            self.problem = problem
            failed = failed + 1 if problem else 0
            if problem:
                self.failures += 1
                self._stopped.wait(_PAUSES[min(failed, len(_PAUSES)) - 1])

    def _deliver_next(self, webhook: Webhook) -> str:
        """Return what went wrong, if anything did."""
        with self._lock:
            self._waiting.clear()
            query = "SELECT * FROM alerts WHERE retry_at <= ? ORDER BY serial LIMIT 1"
            alert = self._db.execute(query, (time.time(),)).fetchone()
        if alert is None:
            self._waiting.wait(_PAUSES[-1])
            return ""
        status = webhook.post(alert["id"], alert["body"])
        with self._lock:
            if 200 <= status < 300:
                self._db.execute("DELETE FROM alerts WHERE serial = ?", (alert["serial"],))
                self.delivered += 1
                return ""
            if status in _REJECTIONS:
                later = (time.time() + _REJECTED_SECONDS, alert["serial"])
                self._db.execute("UPDATE alerts SET retry_at = ? WHERE serial = ?", later)
        return tr("the receiver answered with status {status}", status=status)
