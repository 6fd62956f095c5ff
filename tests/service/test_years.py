"""New models on an old state, and backups."""

import shutil

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.service.store.database import open_state
from tests.service.serving import simulated

FAULTY = simulated(400, 2, fault=slice(200, 300))


def fitted(path, frame):
    el.save(el.Monitor().fit(frame), path)
    return path


def test_a_refitted_model_takes_over_and_keeps_the_history(plant_with, client_of, tmp_path):
    plant, _, post = plant_with()
    post(FAULTY[:100])
    client_of(plant).post("/streams/a/accept", json={"start": 0, "end": 99}).raise_for_status()
    fault = post(FAULTY[100:250], "key").events[-1]
    narrower = pl.DataFrame(simulated(900, 7)).drop("valve")[:, ::-1]
    plant, _, post = plant_with(model=fitted(tmp_path / "new.npz", narrower))
    client = client_of(plant)
    assert not client.get(f"/streams/a/events/{fault['id']}").json()["open"]
    batch = post(FAULTY[250:])
    assert (batch.first_row, batch.events[0]["id"], batch.events[0]["start"]) == (
        250,
        fault["id"] + 1,
        250,
    )
    with plant.reading("a") as stream:
        kept = stream.history.between(0, 399).values
    np.testing.assert_array_equal(kept, pl.DataFrame(FAULTY)[narrower.columns[:-1]].to_numpy())
    assert "The model file new.npz took over" in client.get("/?stream=a&period=all").text
    plant, _, _ = plant_with()
    assert client_of(plant).get("/streams/a/versions").json()["version"] == 2


def test_another_plants_model_is_refused(plant_with, tmp_path):
    plant_with()[2](FAULTY)
    other = pl.DataFrame(simulated(900, 7)).rename(str.upper).drop("入口温度")
    with pytest.raises(el.InputError, match="none of the sensors"):
        plant_with(model=fitted(tmp_path / "other.npz", other))
    assert plant_with()[2](FAULTY[:1]).first_row == 400


def test_streams_can_have_models_of_their_own(serve, model, tmp_path):
    pump = pl.DataFrame(simulated(900, 7)).rename(str.upper)
    server = serve(model, "--stream-model", f"pump*={fitted(tmp_path / 'pump.npz', pump)}")
    assert server.post("pump2", pump[:5].to_dicts())["rows"][0]["scored"]
    assert server.post("line", FAULTY[:5])["rows"][0]["scored"]
    assert "pump*" in server.client.get("/docs").text


def test_a_backup_is_whole_while_serving_and_after_a_hard_stop(serve, model, tmp_path, run):
    server, state = serve(model), tmp_path / "state"
    server.post("a", FAULTY[:250])
    assert run("monitor", "backup", state, "live.backup").status == 0
    expected = server.post("a", FAULTY[250:])
    assert "in use by another server" in run("monitor", "recover", "live.backup", state).err
    server.kill()
    assert "1 stream" in run("monitor", "backup", state, "late.backup").err
    with open_state(tmp_path / "late.backup") as db:
        assert db.execute("SELECT n_rows FROM streams").fetchone()[0] == 400

    for precious in (state, model):
        assert "is no backup" in run("monitor", "backup", "live.backup", precious).err
    shutil.copy("live.backup", state)
    with pytest.raises(el.InputError, match="monitor recover"), open_state(state):
        pass
    assert run("monitor", "recover", model, state).status == 2
    assert run("monitor", "recover", "live.backup", state).status == 0
    assert server.start().post("a", FAULTY[250:]) == expected


def test_a_plain_copy_beside_a_stale_log_is_refused(serve, model, tmp_path):
    with open_state(tmp_path / "state"):
        pass
    shutil.copy(tmp_path / "state", tmp_path / "copy")
    server = serve(model)
    for _ in range(22):  # enough for the log to have been folded into the file, and begun again
        server.post("a", simulated(5000, 1))
    server.kill()
    shutil.copy(tmp_path / "copy", tmp_path / "state")
    with pytest.raises(el.InputError, match="damaged"), open_state(tmp_path / "state"):
        pass
    assert (tmp_path / "state").read_bytes() == (tmp_path / "copy").read_bytes()
