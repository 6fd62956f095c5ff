"""`POST /streams/{name}/readings`, on a real server."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.service.feeds.plants import as_readings, assert_as_its_wide_file, metric, totals
from tests.service.serving import SENSORS, simulated
from tests.stored.fixtures import HERE


def send(server, stream, readings, key=None, status=200):
    headers = {} if key is None else {"Idempotency-Key": key}
    answer = server.client.post(f"/streams/{stream}/readings", json=readings, headers=headers)
    assert answer.status_code == status, answer.text
    return answer.json()


def statistics(answers):
    rows = [row for answer in answers for row in answer["rows"]]
    return np.array([list(row["statistics"].values()) for row in rows], float)


def test_a_replay_gives_the_verdicts_of_its_wide_file_through_a_kill(serve, model):
    rows, server, answers = simulated(60, 2, slice(30, 45)), serve(model), []
    readings = as_readings(rows)
    for start in range(0, len(readings), 7):
        batch = readings[start : start + 7]
        answers.append(send(server, "line", batch, str(start)))
        if start == 203:  # in the middle of a step
            server.kill()
            again = send(server.start(), "line", batch, str(start))
            assert (again["duplicate"], again["rows"]) == (True, answers[-1]["rows"])
    assert_allclose(statistics(answers), el.load(model).scan(pl.DataFrame(rows)).statistics)
    assert_as_its_wide_file(server, "line", model, rows)
    send(server, "line", readings[:3], "0", status=409)


@pytest.mark.parametrize("quality", ["Bad", "Uncertain", 0, 64])
def test_a_bad_reading_is_missing_and_no_fault(server, model, quality):
    rows = simulated(20, 3)
    readings = [each | {"quality": 192} for each in as_readings(rows)]
    readings[60] |= {"value": 0, "quality": quality}
    rows[10][readings[60]["tag"]] = None
    answer = send(server, f"bad{quality}", readings)
    assert_allclose(statistics([answer]), el.load(model).scan(pl.DataFrame(rows)).statistics)
    assert (answer["totals"]["bad"], answer["rows"][10]["alarm"]) == (1, False)


def test_late_and_unknown_readings_are_counted_and_shown(server):
    readings = as_readings(simulated(10, 3))
    send(server, "tally", readings[1:])
    stray = readings[0] | {"tag": "TT<9>"}
    assert send(server, "tally", [readings[0], readings[-1], stray])["rows"] == []
    counts = {"readings": 59, "late": 1, "repeated": 1, "unknown": 1, "unknown_tags": ["TT<9>"]}
    assert totals(server, "tally") == counts | {"bad": 0, "unreadable": 0}
    assert metric(server, "eigenlens_feed_unknown_total", "http") >= 1


def test_a_held_value_is_not_frozen_and_a_repeated_one_is(serve, model):
    server, rows = serve(model, "--hold", "2h"), simulated(80, 4)
    stuck = [row | {"level": rows[0]["level"]} for row in rows]
    send(server, "stuck", as_readings(stuck))
    send(
        server, "held", [r for i, r in enumerate(as_readings(rows)) if i < 6 or r["tag"] != "level"]
    )
    for stream, frozen in ("stuck", True), ("held", False):
        kinds = {event["kind"] for event in server.get(f"/streams/{stream}/events")["events"]}
        assert ("frozen" in kinds, "silent" in kinds) == (frozen, False)


def test_a_value_times_out(server):
    readings = as_readings(simulated(40, 4))
    answer = send(
        server, "gone", [r for i, r in enumerate(readings) if i < 6 or r["tag"] != "level"]
    )
    (silent,) = (event for event in answer["events"] if event["kind"] == "silent")
    assert [suspect["sensor"] for suspect in silent["suspects"]] == ["level"]


def test_every_spelling_gives_the_same_rows(server):
    readings = as_readings(simulated(8, 5))
    expected, frame = send(server, "json", readings)["rows"], pl.DataFrame(readings)
    milliseconds = frame.with_columns(pl.col("time").str.to_datetime().dt.epoch("ms"))
    bodies = {
        "text/csv": milliseconds.sort("tag").write_csv(),
        "application/x-ndjson": milliseconds.write_ndjson(),
        "application/json": json.dumps(readings)
        .replace("T00:", "T08:")
        .replace(':00"', ':00+08:00"'),
    }
    for number, (kind, body) in enumerate(bodies.items()):
        path = f"/streams/spelled{number}/readings"
        answer = server.client.post(path, content=body, headers={"Content-Type": kind})
        assert answer.json()["rows"] == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([{"tag": "level", "value": 1}], "needs a tag, a time and a value"),
        ([{"tag": "level", "time": "soon", "value": 1}], "reading 1 needs a time"),
        ([{"tag": "level", "time": 5, "value": 1}], "reading 1 needs a time"),
        ([], "no readings"),
    ],
)
def test_a_bad_request_changes_nothing(server, body, message):
    assert message in send(server, "refused", body, status=422)["detail"]
    assert server.client.get("/streams/refused").status_code == 404


def test_a_model_without_times_needs_a_step(serve, tmp_path):
    el.save(el.Monitor().fit(pl.DataFrame(simulated(300, 1)).drop("time")), tmp_path / "m.npz")
    readings, server = as_readings(simulated(6, 2)), serve(tmp_path / "m.npz")
    assert "--every" in send(server, "line", readings, status=422)["detail"]
    server.kill()
    assert len(send(serve(tmp_path / "m.npz", "--every", "1min"), "line", readings)["rows"]) == 6


def test_a_mode_is_a_tag_that_stays_until_it_changes(serve, tmp_path):
    def in_modes(rows):
        full = pl.int_range(pl.len()) >= len(rows) // 2
        frame = pl.DataFrame(rows).with_columns(pl.col(SENSORS) + 20 * full)
        return frame.with_columns(state=pl.when(full).then(pl.lit("满")).otherwise(pl.lit("idle")))

    monitor, new = (
        el.Monitor().fit(in_modes(simulated(600, 1)), modes="state"),
        in_modes(simulated(40, 2)),
    )
    el.save(monitor, tmp_path / "m.npz")
    changes = [{"tag": "state", "time": new["time"][i], "value": new["state"][i]} for i in (0, 20)]
    answer = send(serve(tmp_path / "m.npz"), "line", changes + as_readings(new.to_dicts()))
    assert_allclose(statistics([answer]), monitor.scan(new).statistics[:37])


@pytest.mark.parametrize("level", [0.0, "0"])
def test_a_whole_row_of_bad_quality_is_no_fault(server, level):
    rows = [row | {"quality": "Good"} for row in simulated(3, 2)]
    rows[1] |= {"level": level, "quality": "Bad"}
    said = server.post(f"badrow{level}", rows)["rows"]
    assert [(row["scored"], row["alarm"]) for row in said] == [
        (True, False),
        (False, False),
        (True, False),
    ]
    misdirected = server.client.post("/streams/badrow/rows", json=as_readings(rows))
    assert "/readings" in misdirected.json()["detail"]


def test_a_model_of_an_export_sees_the_same_rows_live(serve, tmp_path):
    def export(rows, name, slow):
        """One tag is slow, and a code of 1 is good."""
        readings = [
            each
            | {
                "time": each["time"][:-2] + f"{i % 7:02}",
                "quality": int(i % 97 != 50 or each["tag"] == "level"),
            }
            for i, each in enumerate(as_readings(rows))
            if each["tag"] != "level" or i // 6 % slow == 0
        ]
        pl.DataFrame(readings).write_csv(tmp_path / name)
        return readings

    export(simulated(900, 1), "normal.csv", slow=8)
    readings = export(simulated(120, 2), "new.csv", slow=24)
    el.save(monitor := el.Monitor().fit(tmp_path / "normal.csv"), tmp_path / "m.npz")
    verdicts, server = monitor.scan(tmp_path / "new.csv"), serve(tmp_path / "m.npz")
    answers = [send(server, "line", readings[i : i + 50]) for i in range(0, len(readings), 50)]
    assert_allclose(statistics(answers), verdicts.statistics[:117])
    events = [event["kind"] for answer in answers for event in answer["events"]]
    assert not {"frozen", "silent"} & {*events, *(event.kind for event in verdicts.events)}
    assert answers[-1]["totals"]["bad"] == sum(each["quality"] == 0 for each in readings) > 0


def test_a_model_of_format_1_takes_readings(serve):
    server = serve(HERE / "model_1" / "monitor.npz")
    modes = [{"tag": "mode", "time": "2026-03-01T00:00:00", "value": "idle"}]
    assert len(send(server, "line", modes + as_readings(simulated(9, 2)))["rows"]) >= 6


def test_a_running_state_is_a_tag_too(serve, tmp_path):
    normal = pl.DataFrame(simulated(400, 1)).with_columns(state=pl.lit("run"))
    normal[100, "state"] = "stop"
    el.save(el.Monitor().fit(normal, running="state = 'run'"), tmp_path / "m.npz")
    rows = simulated(30, 2, slice(15, None))
    changes = [
        {"tag": "state", "time": rows[i]["time"], "value": v} for i, v in ((0, "run"), (15, "stop"))
    ]
    said = send(serve(tmp_path / "m.npz"), "line", changes + as_readings(rows))["rows"]
    assert [row["scored"] for row in said[12:]] == [True] * 3 + [False] * 12


def test_a_csv_of_readings_may_have_a_historians_headings():
    from eigenlens.service.feeds.payloads import Reading, request_readings

    body = b"Eng Units,Tag Name,Timestamp,Value,Status\nbar,PT1,2026-03-01 08:00,0,Bad\n"
    assert request_readings(body, "text/csv") == [Reading("PT1", "2026-03-01 08:00", "0", "Bad")]
    with pytest.raises(el.InputError, match="first line has the headings Historian export"):
        request_readings(b"Historian export\n" + body, "text/csv")
