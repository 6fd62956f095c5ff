import asyncio
import json
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.service.limits import Refusal
from eigenlens.service.store import events, history
from eigenlens.service.store.database import open_state
from tests.service.serving import eventually, simulated
from tests.stored.write_state import STATE_OPTIONS

FAULTY = simulated(900, 2, fault=np.r_[100:160, 400:650])
BATCHES = [FAULTY[start : start + 15] for start in range(0, 900, 15)]
VERSION_1 = Path(__file__).parent.with_name("stored") / "state_1"


def notices(answers):
    return [event | {"event_id": "", "stream": ""} for a in answers for event in a["events"]]


def test_after_kill_9_the_verdicts_are_those_of_an_uninterrupted_run(serve, tmp_path):
    monitor = el.Monitor(smooth=3, adapt=True).fit(pl.DataFrame(simulated(1500, 1)))
    el.save(monitor, tmp_path / "m.npz")
    server, answers = serve(tmp_path / "m.npz", "--rolling", tmp_path, "--rolling-rows", 200), []

    def feed():
        with server.connect() as client, suppress(httpx.TransportError):
            for i in range(len(answers), len(BATCHES)):
                key = {"Idempotency-Key": str(i)}
                answers.append(
                    client.post("/streams/cut/rows", json=BATCHES[i], headers=key).json()
                )
                if i in (8, 30):
                    threading.Timer(0.004, server.process.kill).start()

    whole = [server.post("whole", batch) for batch in BATCHES]
    for _ in range(2):
        feed()
        server.kill()
        assert server.start().get("/streams/cut")["rows"] >= 15 * len(answers)
    feed()
    assert [answer["rows"] for answer in answers] == [answer["rows"] for answer in whole]
    assert notices(answers) == notices(whole) != []
    assert server.post("cut", BATCHES[0], key="0")["duplicate"]
    rolling = json.loads((tmp_path / "cut.json").read_text())
    assert rolling == server.get("/streams/whole/rolling")
    assert rolling["history"][-1]["time"] == FAULTY[840]["time"]


def test_acknowledgements_and_versions_survive_kill_9(serve, model):
    server = serve(model)
    event = server.post("a", FAULTY[:600])["events"][-1]["id"]
    server.client.post(f"/streams/a/events/{event}/acknowledge").raise_for_status()
    server.client.post("/streams/a/accept", json={"start": 400, "end": 599}).raise_for_status()
    server.kill()
    server.start()
    assert [e["id"] for e in server.get("/streams/a/events", acknowledged=True)["events"]] == [
        event
    ]
    assert sum(row["alarm"] for row in server.post("a", FAULTY[600:650])["rows"]) < 5
    assert server.get("/streams/a/versions")["version"] == 2


def test_a_full_disk_refuses_the_batch_and_changes_nothing(plant_with):
    plant, db, post = plant_with()
    post(FAULTY[:100])
    db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(Refusal, match="disk is full") as refused:
        post(FAULTY[100:])
    assert (refused.value.status, bool(plant.problem)) == (503, True)
    db.execute("PRAGMA max_page_count = 100000")
    post(FAULTY[:100], name="b")
    assert post(FAULTY[100:]).records.tobytes() == post(FAULTY[100:], name="b").records.tobytes()
    assert not plant.problem


def test_retention_bounds_the_database(plant_with, monkeypatch):
    monkeypatch.setattr(history, "KEPT_KEYS", 20)
    monkeypatch.setattr(events, "KEPT_EVENTS", 5)
    _, db, post = plant_with(kept_rows=500)
    batches = [simulated(100, i, slice(10, 30), 100 * i) for i in range(60)]
    pages = []
    for i, batch in enumerate(batches):
        post(batch, str(i))
        pages.append(db.execute("PRAGMA page_count").fetchone()[0])
    assert pages[-1] <= pages[20] + 3
    count = (
        "SELECT (SELECT count(*) FROM batches), (SELECT count(*) FROM keys), count(*) FROM events"
    )
    assert tuple(db.execute(count).fetchone()) == (5, 20, 5)
    with pytest.raises(Refusal, match="was counted"):
        post(batches[45], "45")


def test_the_number_of_streams_is_limited(plant_with):
    _, _, post = plant_with()
    for i in range(100):
        post(FAULTY[:1], name=f"s{i}")
    with pytest.raises(Refusal, match="at most 100 streams"):
        post(FAULTY[:1], name="more")


def changed(path, statement):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: changed(path, "PRAGMA user_version = 3"), "from a newer eigenlens"),
        (lambda path: changed(path, "PRAGMA application_id = 0"), "another program's database"),
        (lambda path: path.write_text("time,flow\n" * 99), "not an eigenlens state file"),
        (lambda path: path.write_text("x"), "not an eigenlens state file"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
    ],
)
def test_a_state_that_is_not_ours_is_refused_and_left_alone(tmp_path, spoil, words):
    with open_state(path := tmp_path / "state"):
        pass
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(el.InputError, match=words), open_state(path):
        pass
    assert path.read_bytes() == before


def test_a_second_server_on_the_same_state_is_refused(serve, model, tmp_path):
    serve(model)
    with (
        pytest.raises(el.InputError, match="in use by another server"),
        open_state(tmp_path / "state"),
    ):
        pass


def test_a_version_1_state_carries_on(serve, receiver, tmp_path):
    """The files hold simulated rows, and the answer that version 1 gave to the next of them."""
    changed(tmp_path / "state", (VERSION_1 / "state.sql").read_text(encoding="utf-8"))
    known = json.loads((VERSION_1 / "next.json").read_text(encoding="utf-8"))
    receiver.listen()
    options = ("--rolling", tmp_path, *STATE_OPTIONS, "--webhook", f"http://{receiver.host}")
    server = serve(VERSION_1 / "model.npz", *options)
    assert server.post("line", known["last"], key="last")["duplicate"]
    assert [e["comment"] for e in server.get("/streams/line/events", open=True)["events"]] == [
        "seen"
    ]
    eventually(lambda: len(receiver.alerts) == known["alerts"])
    for ours, theirs in zip(server.post("line", known["next"])["rows"], known["rows"], strict=True):
        assert (ours["row"], ours["alarm"]) == (theirs["row"], theirs["alarm"])
        assert ours["statistics"] == pytest.approx(theirs["statistics"])
    assert server.get("/streams/line/rolling")["history"] == known["history"]
    assert server.get("/streams/line/versions")["version"] == 2


def test_waiting_requests_share_a_sync_and_a_refused_one_spoils_none(plant_with):
    plant, db, post = plant_with()
    statements, held = [], threading.Event()
    db.set_trace_callback(statements.append)

    def refused():
        with plant.changing("a") as stream:
            stream.n_rows = 999
            stream.save()
            stream.restore(7)

    async def together():
        works = [lambda: post(FAULTY[:1]), refused, lambda: post(FAULTY[1:2])]
        first = asyncio.ensure_future(plant.scoring("a", held.wait))
        rest = asyncio.gather(*(plant.scoring("a", w) for w in works), return_exceptions=True)
        await asyncio.sleep(0)
        held.set()
        return await first and await rest

    with patch("eigenlens.service.store.commits._GROUP_SECONDS", 60):
        one, error, two = asyncio.run(together())
    assert (one.first_row, type(error), two.first_row) == (0, el.InputError, 1)
    assert statements.count("COMMIT") == 1
    with plant.stored() as stored:
        assert stored.execute("SELECT n_rows FROM streams").fetchone()[0] == 2
