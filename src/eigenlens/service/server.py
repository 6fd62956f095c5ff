"""Start the service, having refused whatever is wrong with its settings, and run it."""

import errno
import gc
import hashlib
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import uvicorn

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.persist.file import read_model
from eigenlens.service.app import build_app
from eigenlens.service.feeds.running import FeedOptions, feeding
from eigenlens.service.guard import check_exposure
from eigenlens.service.limits import MAX_CONNECTIONS
from eigenlens.service.notify.outbox import Destination
from eigenlens.service.notify.webhook import Webhook
from eigenlens.service.plant import Plant
from eigenlens.service.pulse import MIN_SILENCE_SECONDS
from eigenlens.service.setup import Setup
from eigenlens.service.store.database import open_state
from eigenlens.service.threads import start_thread

_WATCH_SECONDS = 1


class AddressUnavailable(InputError):
    """The port is taken or the network is not up yet, so a later start may succeed."""


@dataclass(frozen=True, repr=False)
class Options:
    """The command's options. They have no `repr`, since some of them are secrets."""

    model: Path
    state: Path
    host: str
    port: int
    token: str | None
    webhook: str | None
    kept_rows: int
    rolling_folder: Path | None
    rolling: Callable[[], RollingPCA]
    stream_models: Sequence[str] = ()
    notify: Sequence[str] = ()
    public_url: str | None = None
    feeds: FeedOptions = field(default_factory=FeedOptions)


def serve(options: Options, announce: Callable[[str], None]) -> None:
    """Run until a signal stops the server. `announce` is told the address once it listens."""
    check_exposure(options.host, options.token)
    logging.basicConfig(format="%(message)s")
    setup, by_pattern = _setup(options.model, options), _setups_by_pattern(options)
    destinations = _destinations(options)
    with (
        _listen(options.host, options.port) as listener,
        open_state(options.state) as db,
        closing(Plant(db, setup, destinations, options.rolling_folder, by_pattern)) as plant,
        _watched(plant),
        feeding(plant, options.feeds, options.state) as (intake, links),
    ):
        config = uvicorn.Config(
            build_app(intake, options.model.name, options.token),
            lifespan="off",
            http="h11",  # httptools is quicker, but would take headers of any size
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS + 1,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        host, port = listener.getsockname()[:2]
        everywhere = host in ("0.0.0.0", "::")
        pages = options.public_url or _address(socket.gethostname() if everywhere else host, port)
        plant.outbox.start(pages.rstrip("/") + "/")
        gc.freeze()  # or every full collection walks all that was imported, in some request's time
        gc.set_threshold(2000)  # a service wants short pauses, where a command wants few
        announce(_address(host, port))
        for link in links:
            link.start()
        uvicorn.Server(config).run([listener])


def _setup(path: Path, options: Options) -> Setup:
    model = read_model(path)
    if not hasattr(model.fitted, "scores"):
        model = read_model(path, "Monitor", "PCA")
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if options.rolling_folder is not None:
        options.rolling().update(np.empty((0, model.n_columns)))  # refuses bad settings now
        options.rolling_folder.mkdir(parents=True, exist_ok=True)
    rolling = options.rolling if options.rolling_folder else None
    return Setup(model, options.kept_rows, rolling, path.name, sha256)


def _setups_by_pattern(options: Options) -> dict[str, Setup]:
    setups = {}
    for given in options.stream_models:
        pattern, _, path = given.partition("=")
        if not (pattern and path):
            raise InputError(
                tr(
                    '--stream-model takes NAME=FILE, as in "pump*=pump.npz"; got {given!r}',
                    given=given,
                )
            )
        setups[pattern] = _setup(Path(path), options)
    return setups


def _destinations(options: Options) -> list[Destination]:
    if options.public_url and not options.public_url.startswith(("http://", "https://")):
        raise InputError(tr("--public-url must be an http:// or https:// address"))
    destinations: list[Destination] = [Webhook(options.webhook)] if options.webhook else []
    if options.notify:
        from eigenlens.service.notify.people import people_at

        destinations += people_at(options.notify)
    return destinations


@contextmanager
def _watched(plant: Plant) -> Iterator[None]:
    """After a start, feeds have a minute to come back before their silence is an event."""
    ended, started = threading.Event(), time.monotonic()

    def watch() -> None:
        while not ended.wait(_WATCH_SECONDS):
            plant.keep_watch(expect_rows=time.monotonic() - started > MIN_SILENCE_SECONDS)

    watcher = start_thread(watch)
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _address(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1_024)
    except OSError as error:
        passing = error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL)
        raise (AddressUnavailable if passing else InputError)(
            tr(
                "cannot listen on {host} port {port}: {reason}; give another --host or --port",
                host=host,
                port=port,
                reason=(error.strerror or str(error)).partition(" (while")[0],
            )
        ) from error
    # Connections inherit this. Without it, a short answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
