"""The service never looks healthy when it cannot see."""

import html
import re

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from tests.service.serving import SENSORS, simulated

NORMAL = simulated(200, 2)


def text_of(answer):
    assert answer.status_code == 200, answer.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", answer.text)).split())


def state_of(client, name="a"):
    return re.search(rf'id="stream-{name}" class="card stream ([\w-]+)', client.get("/").text)[1]


def changed(rows, **readings):
    """The rows with some sensors' readings replaced: by a value, or by a function of the old."""
    return [
        row | {name: new(row[name]) if callable(new) else new for name, new in readings.items()}
        for row in rows
    ]


@pytest.mark.parametrize(
    ("interval", "burst", "allowed"), [(1, 1, 60), (30, 1, 300), (600, 9, 6000)]
)
def test_a_feed_that_stops_is_an_event(plant_with, client_of, wait, interval, burst, allowed):
    plant, _, post = plant_with()
    client, told = client_of(plant), []
    plant.listeners.append(lambda name, batch, notices: told.extend(notices))
    for i in range(4 * burst):
        wait(0 if i % burst else interval)
        post(NORMAL[i : i + 1])
    wait(0.9 * allowed)
    plant.keep_watch()
    assert (client.get("/health").json(), state_of(client), told) == (
        {"status": "ok"},
        "normal",
        [],
    )
    wait(0.2 * allowed)
    plant.keep_watch()
    plant.keep_watch()
    health = client.get("/health")
    assert (health.status_code, health.json()["no_data"], state_of(client)) == (
        200,
        ["a"],
        "no-data",
    )
    assert [(event["kind"], event["alert"]) for event in told] == [("no data", True)]
    assert "No rows have arrived for" in text_of(client.get("/?stream=a&event=1"))
    plant, _, post = plant_with()
    plant.keep_watch()
    (closed,) = post(NORMAL[4 * burst :][:1]).events
    assert (closed["id"], closed["status"], closed["end_time"]) == (
        1,
        "closed",
        NORMAL[4 * burst]["time"],
    )
    assert state_of(client_of(plant)) == "normal"


def test_refused_rows_are_shown_with_the_reason(plant_with, client_of):
    plant, _, post = plant_with()
    post(NORMAL[:3])
    client = client_of(plant)
    renamed = [{key.replace("valve", "Valve2"): value for key, value in NORMAL[3].items()}]
    for name in ("a", "new"):
        assert client.post(f"/streams/{name}/rows", json=renamed).status_code == 422
        assert state_of(client, name) == "no-data"
    assert re.search("being refused: .*'valve'", text_of(client.get("/?stream=a")))
    client.post("/streams/a/rows", json=NORMAL[3:5]).raise_for_status()
    assert state_of(client) == "normal"


def test_rows_that_cannot_be_scored_are_no_data(plant_with, client_of, tmp_path):
    el.save(el.PCA(2).fit(pl.DataFrame(NORMAL).drop("time")), tmp_path / "pca.npz")
    plant, _, post = plant_with(model=tmp_path / "pca.npz")
    client = client_of(plant)
    post(NORMAL[:20])
    assert (state_of(client), "Raises no alarms" in text_of(client.get("/"))) == ("no-alarms", True)
    post(changed(NORMAL[20:40], **dict.fromkeys(SENSORS)))
    assert state_of(client) == "no-data"


def test_a_suspect_is_shown_with_its_latest_reading(plant_with, client_of):
    plant, _, post = plant_with()
    ramp = iter(np.linspace(54, 100, 100))
    post(NORMAL[:100] + changed(NORMAL[100:], level=lambda _: next(ramp)))
    overview = text_of(client_of(plant).get("/"))
    assert "level 100.00 at 2026-03-01 03:19:00" in overview
    assert "reads" not in overview


@pytest.mark.parametrize(("kind", "reading"), [("silent", None), ("frozen", 50.0)])
def test_of_sensors_that_failed_together_only_the_last_is_named(plant_with, kind, reading):
    plant, _, post = plant_with()
    post(NORMAL[:50] + changed(NORMAL[50:100], **dict.fromkeys(SENSORS, reading)))
    post(changed(NORMAL[100:], load=reading))
    with plant.reading("a") as stream:
        (event,) = [event for event in stream.events(is_open=True) if event["kind"] == kind]
    assert [suspect["sensor"] for suspect in event["suspects"]] == ["load"]


def test_an_acknowledged_blip_that_grows_is_unacknowledged_again(plant_with, client_of):
    plant, _, post = plant_with()
    client = client_of(plant)
    blip = post(NORMAL[:50] + changed(NORMAL[50:51], level=lambda x: x + 2)).events[-1]
    path = f"/streams/a/events/{blip['id']}"
    for comment in ("one-row blip, ignore", "checked twice"):
        assert client.post(f"{path}/acknowledge", json={"comment": comment}).json()["acknowledged"]
    post(changed(NORMAL[51:], load=lambda x: x + 8))
    event = client.get(path).json()
    assert (event["acknowledged"], event["comment"], state_of(client)) == (False, None, "alarm")
    comments = [entry["comment"] for entry in event["history"] if "comment" in entry]
    assert comments == ["one-row blip, ignore", "checked twice"]
    assert "ignore" not in text_of(client.get("/"))


def test_every_open_event_is_listed_and_the_worst_first(plant_with, client_of, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1200, 3)) @ rng.standard_normal((3, 30))
    frame = pl.DataFrame(rows + 0.3 * rng.standard_normal(rows.shape), orient="row")
    el.save(el.Monitor().fit(frame[:1000]), tmp_path / "wide.npz")
    plant, _, post = plant_with(model=tmp_path / "wide.npz")
    live = frame[1000:].to_numpy().copy()
    live[5:, 0] = live[5, 0]
    for j in range(1, 25):
        live[30 + j :, j] = np.nan
    post(pl.DataFrame(live, frame.columns, orient="row", nan_to_null=True).to_dicts())
    listed = re.findall(r"(\w+) a #\d+ · (\w+) sensor Since", text_of(client_of(plant).get("/")))
    assert listed == [("High", "Frozen")] + [("Medium", "Silent")] * 24


def test_the_history_is_by_time_across_streams_in_pages_and_as_a_file(plant_with, client_of):
    plant, _, post = plant_with()
    for name, shift in (("b", 0), ("a", 30)):
        post(simulated(2400, 3, np.arange(2400) % 60 == 10, shift), name=name)
    client = client_of(plant)
    client.post("/streams/a/events/1/acknowledge", json={"comment": "=1+1"})
    table = pl.read_csv(client.get("/history.csv").content)
    assert table.height > 50
    assert table["start_time"].is_sorted(descending=True)
    assert table["comment"].drop_nulls().to_list() == ["'=1+1"]
    pages = "".join(text_of(client.get(f"/history?page={page}")) for page in (1, 2, 3))
    assert re.findall(r"(\w) #(\d+)", pages) == [(r[0], str(r[1])) for r in table.rows()]
    wanted = {"stream": "b", "sensor": "入口", "start": "2026-03-02", "end": "2026-03-02 05:10"}
    assert pl.read_csv(client.get("/history.csv", params=wanted).content).equals(
        table.filter(
            pl.col("stream") == "b",
            pl.col("sensors").str.contains("入口"),
            pl.col("start_time").is_between(pl.lit("2026-03-02"), pl.lit("2026-03-02T05:10:59")),
        )
    )
    assert client.get("/history.csv?kind=none").text.count("\n") == 1
    assert client.get("/history?start=noon").status_code == 422


def test_lines_break_at_missing_readings_and_missing_rows(plant_with, client_of):
    from eigenlens.monitor.report.figures import sensor_trace

    plant, _, post = plant_with()
    rows = NORMAL[:50] + changed(NORMAL[50:55], level=None) + NORMAL[55:100] + NORMAL[150:]
    post(rows)
    page = client_of(plant).get("/?stream=a&sensor=level").text.partition('id="sensor"')[2]
    assert re.search(r'class="value" d="([^"]*)', page)[1].count("M") == 3
    times = np.array([row["time"] for row in rows], "datetime64[us]")
    readings = np.array([row["level"] for row in rows], float)
    (line,) = sensor_trace(times, readings, None, np.zeros(len(rows), bool)).axes[0].lines
    assert np.isnan(line.get_ydata()).sum() == 2


def test_a_row_dated_9999_gets_a_note(plant_with, client_of, model, run):
    plant, _, post = plant_with()
    rows = [*NORMAL[:99], NORMAL[99] | {"time": "9999-12-31T00:00:00"}, *NORMAL[100:]]
    assert "dated 9999-12-31" in post(rows).notes[0]
    for query in ("", "?stream=a", "?stream=a&period=1h", "?stream=a&period=all"):
        assert "dated 9999-12-31" in text_of(client_of(plant).get(f"/{query}"))
    pl.DataFrame(rows).write_csv("far.csv")
    for command in (("monitor", "run", model), ("analyze",)):
        outcome = run(*command, "far.csv", "-o", command[0])
        assert (outcome.status, "9999-12-31" in outcome.out + outcome.err) == (0, True)


def test_a_row_sent_twelve_times_is_a_note_and_no_frozen_sensor(plant_with):
    _, _, post = plant_with()
    post(NORMAL[:50])
    batches = [post(NORMAL[50:51]) for _ in range(12)]
    assert [event for batch in batches for event in batch.events if event["kind"] == "frozen"] == []
    assert batches[-1].notes


def test_health_recovers_when_the_disk_has_room_again(plant_with, client_of):
    plant, db, _ = plant_with()
    client = client_of(plant)
    db.execute("PRAGMA max_page_count = 1")
    assert client.post("/streams/a/rows", json=NORMAL).status_code == 503
    plant.keep_watch()
    assert client.get("/health").status_code == 503
    assert "disk is full" in text_of(client.get("/"))
    db.execute("PRAGMA max_page_count = 100000")
    plant.keep_watch()
    assert client.get("/health").status_code == 200


def test_pages_keep_the_plants_time_zone(plant_with, client_of, tmp_path):
    def zoned(rows):
        return changed(rows, time=lambda time: f"{time}+08:00")

    el.save(el.Monitor().fit(pl.DataFrame(zoned(simulated(1500, 1)))), tmp_path / "east.npz")
    plant, _, post = plant_with(model=tmp_path / "east.npz")
    post(zoned(simulated(200, 2, slice(150, None))))
    client = client_of(plant)
    assert "Since 2026-03-01 02:30:00+08:00" in text_of(client.get("/"))
    page = client.get("/?stream=a&start=2026-03-01 01:00&end=2026-03-01 02:00").text
    ends = ["2026-03-01 01:00:00+08:00", "2026-03-01 02:00:00+08:00"]
    assert re.findall(r'placeholder="(2026[^"]*)', page) == ends
    for start, end in ("2026-03-01 01:00", "2026-03-01 02:00"), ends:
        accepted = client.post("/streams/a/accept", json={"start": start, "end": end}).json()
        assert accepted["versions"][-1]["rows"] == 61


def test_a_stop_is_shown_as_one_and_an_unknown_speed_is_not(plant_with, client_of, tmp_path):
    monitor = el.Monitor().fit(pl.DataFrame(simulated(1500, 1)), running="speed > 5")
    el.save(monitor, tmp_path / "running.npz")
    plant, _, post = plant_with(model=tmp_path / "running.npz")
    client = client_of(plant)
    post(NORMAL[:120] + changed(NORMAL[120:150], speed=0.0))
    assert (state_of(client), "band stopped" in client.get("/?stream=a").text) == ("stopped", True)
    client.post("/streams/a/accept", json={"start": 0, "end": 149}).raise_for_status()
    assert np.mean(post(simulated(50, 5, start=150)).records["alarm"]) < 0.2
    post(changed(simulated(30, 5, start=200), speed=None))
    assert client.get("/health").json()["no_data"] == ["a"]


def test_a_fleets_pages_keep_its_machines_apart(plant_with, client_of, tmp_path):
    def fleet(n_rows, seed, fault=slice(0)):
        first = changed(simulated(n_rows, seed, fault), unit="one")
        second = changed(simulated(n_rows, seed + 1), unit="two", 入口温度=lambda x: x + 20)
        return [row for pair in zip(first, second, strict=True) for row in pair]

    el.save(el.Monitor().fit(pl.DataFrame(fleet(800, 1)), asset="unit"), tmp_path / "fleet.npz")
    plant, _, post = plant_with(model=tmp_path / "fleet.npz")
    rows, client = fleet(120, 5, slice(100, None)), client_of(plant)
    number = [event["id"] for event in post(rows).events if event["alert"]][-1]
    event = client.get(f"/streams/a/events/{number}").json()
    assert (event["asset"], event["latest"][0]["reading"]) == ("one", rows[-2]["入口温度"])
    for query, level in ((f"event={number}", 50), ("asset=two&sensor=入口温度", 70)):
        shown = re.findall(r"(?:Reading|Expected) ([\d.]+)", client.get(f"/?stream=a&{query}").text)
        assert len(shown) > 100
        assert np.abs(np.array(shown, float) - level).max() < 9
    client.post("/streams/a/accept", json={"start": 0, "end": 199}).raise_for_status()
