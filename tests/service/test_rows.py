import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from tests.planted import aligned, by_svd
from tests.service.serving import SENSORS, simulated

JSON, CSV = {"Content-Type": "application/json"}, {"Content-Type": "text/csv"}
FAULTY = simulated(300, 2, fault=slice(100, 160))


def statistics(rows):
    return np.array([list(row["statistics"].values()) for row in rows], float)


def test_json_csv_and_single_rows_give_the_verdicts_of_scan(server, model):
    expected, frame = el.load(model).scan(pl.DataFrame(FAULTY)), pl.DataFrame(FAULTY)
    bodies = {
        "text/csv": frame[:, ::-1].write_csv(),
        "application/x-ndjson": frame.write_ndjson(),
        "application/json; charset=utf-8": frame.with_columns(shift=pl.lit("day")).write_json(),
    }
    answers = [
        server.client.post(f"/streams/form{i}/rows", content=body, headers={"Content-Type": kind})
        for i, (kind, body) in enumerate(bodies.items())
    ]
    single = [server.post("单行", record)["rows"][0] for record in FAULTY[:130]]
    for rows in [single, *(answer.json()["rows"] for answer in answers)]:
        assert [row["alarm"] for row in rows] == expected.alarm[: len(rows)].tolist()
        assert [row["row"] for row in rows] == list(range(len(rows)))
        np.testing.assert_allclose(statistics(rows), expected.statistics[: len(rows)], rtol=1e-9)
        assert (rows[120]["alarm"], rows[120]["suspect"]) == (True, "入口温度")


def test_gaps_are_scored_and_an_empty_row_is_not(server):
    gappy = [FAULTY[0] | {"level": None}, FAULTY[1] | dict.fromkeys(SENSORS)]
    some, none = server.post("gaps", gappy)["rows"]
    assert some["scored"]
    assert (none["scored"], none["alarm"], set(none["statistics"].values())) == (
        False,
        False,
        {None},
    )


@pytest.mark.parametrize("cell", ["hot", True, [1], {"a": 1}, float("inf")])
def test_a_bad_cell_rejects_the_whole_batch(server, cell):
    body = json.dumps([*FAULTY[:2], FAULTY[2] | {"level": cell}])
    answer = server.client.post("/streams/never/rows", content=body, headers=JSON)
    assert answer.status_code == 422
    assert "row 3" in answer.json()["detail"]
    assert "'level'" in answer.json()["detail"]
    assert server.client.get("/streams/never").status_code == 404


def test_bad_batches_change_nothing(server):
    lines = pl.DataFrame(FAULTY[50:60]).write_csv().splitlines()
    lacking = [{k: v for k, v in record.items() if k != "valve"} for record in FAULTY[50:52]]
    bad = [
        (JSON, json.dumps(lacking), 422, "'valve'"),
        (JSON, json.dumps([FAULTY[50], FAULTY[51] | {"time": "noon"}]), 422, "'time'"),
        (JSON, json.dumps(FAULTY[50:52])[:-9], 422, "not JSON"),
        (JSON, "[" * 5000, 422, "not JSON"),
        (JSON, "[]", 422, "no rows"),
        (JSON, "[1, 2]", 422, ""),
        (JSON, b"\xff\x00", 422, "not JSON"),
        (JSON, json.dumps([{}] * 10_001), 413, "10,000 rows"),
        (CSV, "\n".join([*lines[:5], lines[5][:30]]), 422, "line 6"),
        (CSV, "\n".join([*lines[:5], lines[5] + "x"]), 422, "'load'"),
        (CSV, lines[0], 422, "no rows"),
        (CSV, "", 422, "no rows"),
        (CSV, "\n".join([lines[0], *[lines[1]] * 10_001]), 413, "10,000 rows"),
        ({"Content-Type": "text/plain"}, json.dumps(FAULTY[50]), 415, "Content-Type"),
    ]
    server.post("troubled", FAULTY[:50])
    for headers, body, status, words in bad:
        answer = server.client.post("/streams/troubled/rows", content=body, headers=headers)
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    server.post("calm", FAULTY[:50])
    assert server.post("troubled", FAULTY[50:])["rows"] == server.post("calm", FAULTY[50:])["rows"]


def test_a_batch_sent_again_is_answered_and_not_counted(server):
    first = server.post("keys", FAULTY[:150], key="a")
    server.post("keys", FAULTY[150:], key="b")
    assert server.post("keys", FAULTY[:150], key="a") == first | {"duplicate": True}
    reused = server.client.post(
        "/streams/keys/rows", json=FAULTY[:9], headers={"Idempotency-Key": "a"}
    )
    assert reused.status_code == 409
    assert server.get("/streams/keys")["rows"] == 300


def test_concurrent_clients_lose_and_repeat_nothing(server, model):
    def feed(number):
        own, shared = [], []
        with server.connect() as client:
            for start in range(0, 300, 30):
                batch, key = FAULTY[start : start + 30], {"Idempotency-Key": str(start)}
                own += client.post(f"/streams/own{number}/rows", json=batch).json()["rows"]
                shared += client.post("/streams/shared/rows", json=batch).json()["rows"]
                client.post("/streams/once/rows", json=batch, headers=key).raise_for_status()
                client.get("/metrics").raise_for_status()
        return own, shared

    with ThreadPoolExecutor(6) as pool:
        owns, shareds = zip(*pool.map(feed, range(6)), strict=True)
    expected = el.load(model).scan(pl.DataFrame(FAULTY))
    for rows in owns:
        np.testing.assert_allclose(statistics(rows), expected.statistics, rtol=1e-9)
    assert sorted(row["row"] for rows in shareds for row in rows) == list(range(1800))
    assert server.get("/streams/once")["rows"] == 300


def test_events_are_listed_and_acknowledged(server):
    server.post("seen", FAULTY[:140])
    (event,) = server.get("/streams/seen/events", open=True)["events"]
    assert (event["start"], event["end"], event["start_time"]) == (100, 139, FAULTY[100]["time"])
    assert event["suspects"][0]["sensor"] == "入口温度"
    path = f"/streams/seen/events/{event['id']}/acknowledge"
    when = server.client.post(path, json={"comment": "已检查"}).json()["acknowledged_at"]
    server.post("seen", FAULTY[140:])
    again = server.client.post(path).json()
    assert (again["acknowledged_at"], again["comment"], again["open"]) == (when, "已检查", False)
    assert server.get("/streams/seen/events", acknowledged=True)["events"] == [again]
    assert server.client.post("/streams/seen/events/99/acknowledge").status_code == 404


def test_a_new_normal_is_accepted_and_undone_for_one_stream(server, tmp_path):
    moved = simulated(700, 3, fault=slice(None))

    def share_in_alarm(stream, records):
        return np.mean([row["alarm"] for row in server.post(stream, records)["rows"]])

    assert share_in_alarm("swapped", moved[:300]) > 0.95
    span = {"start": moved[100]["time"], "end": moved[299]["time"] + "Z", "note": "new probe"}
    accepted = server.client.post("/streams/swapped/accept", json=span).json()
    assert accepted["versions"][1] == {"version": 2, "note": "new probe", "rows": 200}
    assert share_in_alarm("swapped", moved[300:500]) < 0.1
    assert share_in_alarm("unswapped", moved[300:500]) > 0.95
    assert el.load(io.BytesIO(server.client.get("/streams/swapped/model").content)).version == 2
    server.client.post("/streams/swapped/restore", json={"version": 1}).raise_for_status()
    assert share_in_alarm("swapped", moved[500:]) > 0.95
    for path, body, words in [
        ("accept", {"start": 5000, "end": 6000}, "it keeps 0 to 699"),
        ("accept", {"start": 0, "end": 3}, "at least 20"),
        ("accept", {"start": "noon", "end": "later"}, "is no time"),
        ("accept", {"start": 0}, "end"),
        ("restore", {"version": 7}, "1 to 2"),
    ]:
        answer = server.client.post(f"/streams/swapped/{path}", json=body)
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text


def test_a_deleted_stream_starts_afresh_with_new_event_ids(server):
    first = server.post("deleted", FAULTY, key="a")
    server.client.delete("/streams/deleted").raise_for_status()
    second = server.post("deleted", FAULTY, key="a")
    assert not second["duplicate"]
    for field in ("row", "alarm"):
        assert [row[field] for row in second["rows"]] == [row[field] for row in first["rows"]]
    np.testing.assert_allclose(statistics(second["rows"]), statistics(first["rows"]), rtol=1e-9)
    assert second["events"][0]["event_id"] != first["events"][0]["event_id"]


def test_health_metrics_and_openapi(server):
    from prometheus_client.parser import text_string_to_metric_families

    alarms = sum(row["alarm"] for row in server.post("计数", FAULTY)["rows"])
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    found = {
        s.name: s.value for f in families for s in f.samples if s.labels.get("stream") == "计数"
    }
    assert (found["eigenlens_rows_total"], found["eigenlens_alarm_rows_total"]) == (300, alarms)
    assert server.get("/health")["status"] == "ok"
    assert "post" in server.get("/openapi.json")["paths"]["/streams/{name}/rows"]


def test_answers_are_as_openapi_describes_them(server):
    from eigenlens.service.answers import VerdictsBody

    answer = server.post("typed", FAULTY)
    assert VerdictsBody.model_validate(answer, strict=True).model_dump() == answer


def test_a_plain_pca_model_gives_scores(serve, tmp_path):
    frame = pl.DataFrame(FAULTY).drop("time")
    el.save(el.PCA(2).fit(frame), tmp_path / "pca.npz")
    server = serve(tmp_path / "pca.npz")
    scores = np.array([row["scores"] for row in server.post("a", FAULTY)["rows"]])
    expected = (frame.to_numpy() - frame.to_numpy().mean(axis=0)) @ by_svd(frame.to_numpy())[1][
        :2
    ].T
    np.testing.assert_allclose(aligned(scores, expected), expected, atol=1e-9)
    assert "<svg" in server.client.get("/?stream=a").text
    assert server.client.get("/streams/a/versions").status_code == 409


def test_rows_carry_their_operating_mode(serve, tmp_path):
    cold = [record | {"mode": "cold"} for record in simulated(600, 4)]
    hot = [record | {"mode": "hot"} for record in simulated(800, 5, slice(None), 600)]
    el.save(el.Monitor().fit(pl.DataFrame(cold + hot[:600]), modes="mode"), tmp_path / "m.npz")
    server = serve(tmp_path / "m.npz")
    assert sum(row["alarm"] for row in server.post("a", hot[600:700])["rows"]) < 10
    assert "load, mode" in server.client.get("/docs").text
    mislabelled = [record | {"mode": "cold"} for record in hot[700:]]
    assert sum(row["alarm"] for row in server.post("a", mislabelled)["rows"]) > 90
    server.client.post("/streams/a/accept", json={"start": 100, "end": 199}).raise_for_status()
    assert sum(row["alarm"] for row in server.post("a", mislabelled)["rows"]) < 10


def test_tennessee_eastman_fault_4_gives_the_events_of_monitor_run(run, serve, shared):
    for name, rows in (("d00", np.transpose), ("d04_te", np.asarray)):
        values = rows(np.loadtxt(shared / "data" / "tep" / f"{name}.dat"))
        frame = pl.DataFrame(values, [f"V{j + 1}" for j in range(52)], orient="row")
        frame.write_csv(f"{name}.csv")
    assert run("monitor", "fit", "d00.csv", "-o", "tep.npz").status == 0
    expected = run("monitor", "run", "tep.npz", "d04_te.csv", "--json").json["events"]
    server = serve("tep.npz")
    for batch in frame.iter_slices(37):
        server.post("tep", batch.to_dicts())
    found = server.get("/streams/tep/events")["events"]
    assert any(event["start"] == 160 and event["rows"] == 800 for event in found)
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["suspects"] == [pytest.approx(suspect) for suspect in theirs.pop("suspects")]
        for key, value in theirs.items():
            assert ours[key] == pytest.approx(value), key


def test_a_key_tells_modes_apart(serve, tmp_path):
    rows = [r | {"mode": "cold" if i < 400 else "hot"} for i, r in enumerate(simulated(800, 4))]
    el.save(el.Monitor().fit(pl.DataFrame(rows), modes="mode"), tmp_path / "m.npz")
    server = serve(tmp_path / "m.npz")
    server.post("a", rows[:1], key="1")
    other, key = [rows[0] | {"mode": "hot"}], {"Idempotency-Key": "1"}
    assert server.client.post("/streams/a/rows", json=other, headers=key).status_code == 409


def test_accept_reads_dates_as_the_rows_were_read(serve, tmp_path):
    hours = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 4, 30), "1h", eager=True)
    frame = pl.DataFrame(simulated(len(hours), 4)).with_columns(
        time=hours.dt.strftime("%d/%m/%Y %H:%M")
    )
    frame.write_csv(tmp_path / "a.csv")
    el.save(el.Monitor().fit(tmp_path / "a.csv"), tmp_path / "m.npz")
    server = serve(tmp_path / "m.npz", "--rolling", tmp_path / "rolled")
    server.post("a", frame.to_dicts())
    span = {"start": "01/02/2025 00:00", "end": "04/02/2025 23:00"}
    assert server.client.post("/streams/a/accept", json=span).json()["versions"][-1]["rows"] == 96
    assert (tmp_path / "rolled/a.json").exists()
    server.client.delete("/streams/a").raise_for_status()
    assert not (tmp_path / "rolled/a.json").exists()


@pytest.mark.parametrize("tagged", [False, True])
def test_keys_are_never_matched_by_their_order(serve, tmp_path, tagged):
    (tags := tmp_path / "tags.csv").write_text(
        "\n".join(["tag,unit", *(f"{s},m" for s in SENSORS)]), "utf-8"
    )
    rows = pl.DataFrame(simulated(1500, 1)).drop("time").to_numpy()
    el.save(el.Monitor().fit(rows, tags=tags if tagged else None), tmp_path / "m.npz")
    backwards = [{name: row[name] for name in SENSORS[::-1]} for row in FAULTY[:100]]
    answer = serve(tmp_path / "m.npz").client.post("/streams/a/rows", json=backwards)
    if tagged:
        assert sum(row["alarm"] for row in answer.json()["rows"]) < 10
    else:
        assert answer.status_code == 422
        assert "x1, x2" in answer.text
