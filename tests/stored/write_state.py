"""Freeze a new format of the service's state: `python -m tests.stored.write_state`."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

import eigenlens as el
from eigenlens.service.store.database import FORMAT_VERSION
from tests.service.serving import SENSORS, Receiver, Server, simulated
from tests.stored.fixtures import HERE, TAGS

STATE_OPTIONS = ("--rolling-rows", 20, "--rolling-refresh", 10)


def fleet_rows(n_rows, seed):
    """Two machines, whose rows take turns."""
    machines = (
        [row | {"unit": u} for row in simulated(n_rows, seed + i)] for i, u in enumerate("AB")
    )
    return [row for pair in zip(*machines, strict=True) for row in pair]


def tag_readings(rows):
    return [{"tag": s, "time": row["time"], "value": row[s]} for row in rows for s in SENSORS]


def state_options(folder):
    """The options that a frozen state is served with. Format 1 had one model."""
    fleet = folder / "fleet.npz"
    return (*STATE_OPTIONS, *(("--stream-model", f"fleet={fleet}") if fleet.exists() else ()))


def write_state():
    (folder := HERE / f"state_{FORMAT_VERSION}").mkdir()
    monitor = el.Monitor(smooth=3, adapt=True).fit(pl.DataFrame(simulated(600, 1)), tags=TAGS)
    el.save(monitor, folder / "model.npz")
    fleet = el.Monitor().fit(pl.DataFrame(fleet_rows(400, 3)), asset="unit", running="speed > 5")
    el.save(fleet, folder / "fleet.npz")
    rows = simulated(330, 2, fault=slice(310, None))
    with tempfile.TemporaryDirectory() as name, closing(Receiver()) as dead:
        options = ("--rolling", name, *state_options(folder), "--webhook", f"http://{dead.host}")
        server = Server(Path(name), folder / "model.npz", *options, "--keep-rows", 20).start()
        server.post("fleet", fleet_rows(15, 5)[:24])
        server.client.post("/streams/tags/readings", json=tag_readings(rows[:8])).raise_for_status()
        server.post("line", rows[:300])
        accept = server.client.post("/streams/line/accept", json={"start": 0, "end": 299})
        accept.raise_for_status()
        server.post("line", rows[300:322])
        server.post("line", rows[322:325], key="last")
        event = server.get("/streams/line/events", open=True)["events"][0]
        shelf = {"sensor": "level", "minutes": 60}
        server.client.post("/streams/line/shelve", json=shelf).raise_for_status()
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
        others = {"fleet/rows": fleet_rows(15, 5)[24:], "tags/readings": tag_readings(rows[8:12])}
        known["others"] = [
            (path, body, server.client.post(f"/streams/{path}", json=body).json()["rows"])
            for path, body in others.items()
        ]
        known["history"] = server.get("/streams/line/rolling")["history"]
        server.kill()
    (folder / "next.json").write_text(json.dumps(known, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    write_state()
