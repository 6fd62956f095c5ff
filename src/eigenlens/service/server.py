"""Start the service, having refused whatever is wrong with its settings, and run it."""

import gc
import hashlib
import logging
import socket
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import uvicorn

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.persist.file import read_model
from eigenlens.service.app import build_app
from eigenlens.service.guard import check_exposure
from eigenlens.service.limits import MAX_CONNECTIONS
from eigenlens.service.notify.webhook import Webhook
from eigenlens.service.plant import Plant
from eigenlens.service.store.database import open_state
from eigenlens.service.stream import Setup


@dataclass(frozen=True, repr=False)
class Options:
    """The command's options. They have no `repr`, since two of them are secrets."""

    model: Path
    state: Path
    host: str
    port: int
    token: str | None
    webhook: str | None
    kept_rows: int
    rolling_folder: Path | None
    rolling: Callable[[], RollingPCA]


def serve(options: Options, announce: Callable[[str], None]) -> None:
    """Run until a signal stops the server. `announce` is told the address once it listens."""
    check_exposure(options.host, options.token)
    logging.basicConfig(format="%(message)s")
    with closing(_open_plant(options)) as plant, _listen(options.host, options.port) as listener:
        config = uvicorn.Config(
            build_app(plant, options.model.name, options.token),
            lifespan="off",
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
        gc.freeze()  # or every full collection walks all that was imported, in some request's time
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        uvicorn.Server(config).run([listener])


def _open_plant(options: Options) -> Plant:
    model = read_model(options.model, "Monitor", "PCA")
    with options.model.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    webhook = Webhook(options.webhook) if options.webhook else None
    if options.rolling_folder is not None:
        options.rolling().update(np.empty((0, model.n_columns)))  # refuses bad settings now
        options.rolling_folder.mkdir(parents=True, exist_ok=True)
    setup = Setup(model, options.kept_rows, options.rolling if options.rolling_folder else None)
    return Plant(open_state(options.state, sha256), setup, webhook, options.rolling_folder)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1_024)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(
            tr(
                "cannot listen on {host} port {port}: {reason}; give another --host or --port",
                host=host,
                port=port,
                reason=reason,
            )
        ) from error
    # Connections inherit this. Without it, a short answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
