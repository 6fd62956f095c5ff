import asyncio
import json
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import ANY, patch

import httpx
import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.service.limits import Refusal
from eigenlens.service.store import events, history
from eigenlens.service.store.database import open_state
from tests.service.serving import eventually, simulated
from tests.stored.write_state import state_options

FAULTY = simulated(900, 2, fault=np.r_[100:160, 400:650])
BATCHES = [FAULTY[start : start + 15] for start in range(0, 900, 15)]
STORED = Path(__file__).parent.with_name("stored")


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


@pytest.mark.parametrize("kept_rows", [5, 1000])
@pytest.mark.parametrize("operation", [{}, {"running": "on > 0", "startup": 4, "asset": "unit"}])
def test_restarts_between_single_rows_change_no_verdict(plant_with, tmp_path, operation, kept_rows):
    def operated(rows):
        return [r | {"on": int(i % 90 < 80), "unit": "AB"[i % 2]} for i, r in enumerate(rows)]

    path, rows = tmp_path / "m.npz", operated(FAULTY[:200])
    training = pl.DataFrame(operated(simulated(1500, 1)))
    monitor = el.Monitor().fit(training if operation else training.drop("on", "unit"), **operation)
    el.save(monitor, path)
    post = plant_with(model=path, kept_rows=kept_rows)[2]
    whole, cut = [post([row], name="whole") for row in rows], []
    for i, row in enumerate(rows):
        if i % 17 == 1:
            post = plant_with(model=path, kept_rows=kept_rows)[2]
        cut.append(post([row], name="cut"))
    assert [b.records.tobytes() for b in cut] == [b.records.tobytes() for b in whole]
    assert notices(map(vars, cut)) == notices(map(vars, whole)) != []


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


def thawed(folder, tmp_path):
    """The files hold simulated rows, and the answer that their release gave to the next of them."""
    changed(tmp_path / "state", (folder / "state.sql").read_text(encoding="utf-8"))
    return json.loads((folder / "next.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("folder", sorted(STORED.glob("state_*")), ids=lambda path: path.name)
def test_a_stored_state_carries_on(serve, receiver, tmp_path, folder):
    known = thawed(folder, tmp_path)
    receiver.listen()
    options = (
        "--rolling",
        tmp_path,
        *state_options(folder),
        "--webhook",
        f"http://{receiver.host}",
    )
    server = serve(folder / "model.npz", *options)
    assert server.post("line", known["last"], key="last")["duplicate"]
    (event,) = server.get("/streams/line/events", open=True, acknowledged=True)["events"]
    assert event["comment"] == "seen"
    assert {"time": ANY, "action": "acknowledged", "comment": "seen"} in event["history"]
    assert event["latest"][0]["reading"] == known["last"][-1]["入口温度"]
    for page in ("/", "/?stream=line", f"/?stream=line&event={event['id']}", "/history"):
        assert "seen" in server.client.get(page).raise_for_status().text
    eventually(lambda: len(receiver.alerts) == known["alerts"])
    for path, body, rows in [("line/rows", known["next"], known["rows"]), *known.get("others", ())]:
        answer = server.client.post(f"/streams/{path}", json=body).json()
        assert len(answer["rows"]) == len(rows) > 0
        for ours, theirs in zip(answer["rows"], rows, strict=True):
            assert (ours["row"], ours["alarm"]) == (theirs["row"], theirs["alarm"])
            assert ours["statistics"] == pytest.approx(theirs["statistics"])
    assert server.get(f"/streams/line/events/{event['id']}")["end"] == 329
    assert server.get("/streams/line/rolling")["history"] == known["history"]
    assert server.get("/streams/line/versions")["version"] == 2


def test_a_refitted_model_takes_over_a_format_1_state(plant_with, tmp_path):
    known = thawed(STORED / "state_1", tmp_path)
    plant, _, post = plant_with()
    assert post(known["next"], name="line").events[0]["id"] == 4
    with plant.reading("line") as stream:
        assert [event["id"] for event in stream.events(is_open=False)] == [1, 2, 3]
        kept = stream.history.between(322, 324).values
    np.testing.assert_array_equal(kept, pl.DataFrame(known["last"]).drop("time").to_numpy())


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
