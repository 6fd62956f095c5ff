"""Freeze a new format of the service's state: `python -m tests.stored.write_state`."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

import eigenlens as el
from eigenlens.service.store.database import FORMAT_VERSION
from tests.service.serving import Receiver, Server, simulated
from tests.stored.fixtures import HERE, TAGS

STATE_OPTIONS = ("--rolling-rows", 20, "--rolling-refresh", 10)


def write_state():
    (folder := HERE / f"state_{FORMAT_VERSION}").mkdir()
    monitor = el.Monitor(smooth=3, adapt=True).fit(pl.DataFrame(simulated(600, 1)), tags=TAGS)
    el.save(monitor, folder / "model.npz")
    rows = simulated(330, 2, fault=slice(310, None))
    with tempfile.TemporaryDirectory() as name, closing(Receiver()) as dead:
        options = ("--rolling", name, *STATE_OPTIONS, "--webhook", f"http://{dead.host}")
        server = Server(Path(name), folder / "model.npz", *options, "--keep-rows", 20).start()
        server.post("line", rows[:300])
        accept = server.client.post("/streams/line/accept", json={"start": 0, "end": 299})
        accept.raise_for_status()
        server.post("line", rows[300:322])
        server.post("line", rows[322:325], key="last")
        (event,) = server.get("/streams/line/events", open=True)["events"]
        path = f"/streams/line/events/{event['id']}/acknowledge"
        server.client.post(path, json={"comment": "seen"}).raise_for_status()
        server.kill()
        with closing(sqlite3.connect(Path(name, "state"))) as db:
            pragmas = [
                f"PRAGMA {key} = {db.execute(f'PRAGMA {key}').fetchone()[0]};"
                for key in ("application_id", "user_version")
            ]
            (folder / "state.sql").write_text("\n".join([*pragmas, *db.iterdump(), ""]), "utf-8")
            (alerts,) = db.execute("SELECT count(*) FROM alerts").fetchone()
        known = {"last": rows[322:325], "next": rows[325:], "alerts": alerts}
        known["rows"] = server.start().post("line", rows[325:])["rows"]
        known["history"] = server.get("/streams/line/rolling")["history"]
        server.kill()
    (folder / "next.json").write_text(json.dumps(known, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    write_state()
