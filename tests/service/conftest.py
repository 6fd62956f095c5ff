import socket
import threading
import time
from contextlib import ExitStack, closing

import httpx
import polars as pl
import pytest

import eigenlens as el
from tests.service.serving import Receiver, Server, simulated


@pytest.fixture(scope="session", autouse=True)
def _serve_extra():
    for module in ("fastapi", "msgspec", "prometheus_client", "uvicorn"):
        pytest.importorskip(module)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The file of a monitor that was fitted on simulated rows."""
    path = tmp_path_factory.mktemp("model") / "plant.npz"
    tags = {"入口温度": "<script>document.title='x'</script> inlet probe"}
    el.save(el.Monitor().fit(pl.DataFrame(simulated(1500, 1)), tags=tags), path)
    return path


@pytest.fixture(scope="session")
def server(tmp_path_factory, model):
    """One server for the tests that need no settings of their own; each uses its own streams."""
    running = Server(tmp_path_factory.mktemp("served"), model)
    try:
        yield running.start()
    finally:
        running.kill()
    assert "Traceback" not in running.log


@pytest.fixture
def serve(tmp_path):
    """`serve(model, *options, **environment)` starts a server that ends with the test."""
    with ExitStack() as stack:

        def start(*arguments, **environment):
            running = Server(tmp_path, *arguments, **environment)
            stack.callback(running.kill)
            return running.start()

        yield start


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiving:
        yield receiving


@pytest.fixture
def plant_with(model, tmp_path):
    """`plant_with(...)` gives the state without HTTP, its database, and a way to post records.

    Calling it again is a restart.
    """
    from eigenlens.io.live import table_from_records
    from eigenlens.persist.file import read_model
    from eigenlens.service.plant import Plant
    from eigenlens.service.setup import Setup
    from eigenlens.service.store.database import open_state

    with ExitStack() as running:

        def build(*destinations, kept_rows=100_000, model=model):
            running.close()
            db = running.enter_context(open_state(tmp_path / "state"))
            setup = Setup(read_model(model), kept_rows, name=model.name, sha256=model.name)
            plant = running.enter_context(closing(Plant(db, setup, destinations)))
            plant.outbox.start("http://pages.test/")

            def post(records, key=None, name="a"):
                return plant.post(name, table_from_records(records, setup.schema), key)[1]

            return plant, db, post

        yield build


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the wall clock on."""
    real, skipped = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append


@pytest.fixture
def client_of():
    """`client_of(plant)` serves a plant from a thread of this process, and gives its client."""
    import uvicorn

    from eigenlens.service.app import build_app
    from eigenlens.service.feeds.intake import FeedSettings, Intake

    with ExitStack() as stack:

        def connect(plant):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            app = build_app(Intake(plant, FeedSettings()), "plant.npz", None)
            server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))

        yield connect
