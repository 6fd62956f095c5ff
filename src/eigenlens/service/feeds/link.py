"""A connection to the plant that keeps itself up, and its address, which shows no secret."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NamedTuple
from urllib.parse import unquote, urlsplit

from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.service.feeds.intake import Intake
from eigenlens.service.status import FeedStatus
from eigenlens.service.threads import start_thread

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0  # seconds
_MAX_LOGGED = 20
_log = logging.getLogger(__name__)


class Certificates(NamedTuple):
    """The files of the certificate to trust, and of this client's own with its key."""

    trusted: Path | None = None
    own: Path | None = None
    key: Path | None = None


@dataclass(frozen=True)
class Address:
    """A URL taken apart, and what is needed to log in there."""

    scheme: str
    host: str
    port: int
    path: str
    user: str | None
    password: str | None = field(repr=False)
    certificates: Certificates

    @staticmethod
    def of(
        url: str, ports: Mapping[str, int], password: str | None, certificates: Certificates
    ) -> "Address":
        """`ports` has the usual port of each scheme that is allowed."""
        try:
            parts = urlsplit(url, allow_fragments=False)
            port = parts.port or ports[parts.scheme]
        except (ValueError, KeyError):
            parts = None
        if parts is None or parts.scheme not in ports or not parts.hostname:
            examples = listing(f"{scheme}://user@host:{port}" for scheme, port in ports.items())
            raise InputError(tr("a feed's address is written like {examples}", examples=examples))
        user, written = (part and unquote(part) for part in (parts.username, parts.password))
        return Address(
            parts.scheme, parts.hostname, port, parts.path, user, password or written, certificates
        )

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


class Link(ABC):
    """Runs one session after another on a thread of its own, until it is stopped."""

    kind: ClassVar[str]

    def __init__(self, intake: Intake, peer: str) -> None:
        self.intake, self._peer = intake, peer
        self.stopping = threading.Event()
        self.problem = ""
        self._connected, self._pause = False, _FIRST_PAUSE
        self._logged: set[str] = set()
        self._thread: threading.Thread | None = None

    @abstractmethod
    def session(self) -> None:
        """Connect, and take readings until `stopping` is set or something fails."""

    def start(self) -> None:
        self.intake.plant.feeds.append(self)
        self._thread = start_thread(self._keep_up)

    def stop(self) -> None:
        self.stopping.set()
        if self._thread is not None:
            self._thread.join(10)

    def status(self) -> FeedStatus:
        counted = self.intake.status(self.kind)
        return replace(counted, address=self._peer, connected=self._connected, problem=self.problem)

    def connected(self) -> None:
        self._connected, self._pause, self.problem = True, _FIRST_PAUSE, ""
        self._logged.clear()
        _log.warning(tr("Connected to {address}.", address=self._peer))

    def report(self, problem: str) -> None:
        """Show a problem, and log the first few of a session, each once."""
        if problem not in self._logged and len(self._logged) < _MAX_LOGGED:
            self._logged.add(problem)
            _log.warning(tr("{address}: {problem}", address=self._peer, problem=problem))
        self.problem = problem

    def _keep_up(self) -> None:
        while not self.stopping.is_set():
            try:
                self.session()
            except Exception as error:  # whatever a peer does, the feed must go on
                reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
                self.report(tr("not connected, and trying again: {reason}", reason=reason))
            self._connected = False
            self.stopping.wait(self._pause)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
