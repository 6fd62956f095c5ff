import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.plants import lagged_plant
from eigenlens.monitor.demo import demo_plant
from tests.browser import PHONE, chromium, visit  # noqa: F401

NAMES = ["入口温度", "=flow", "<img src=x>", "$p$", "level", "speed"]


@pytest.fixture
def new(run):
    """A fitted model, and new rows in which the first sensor is off from the 201st."""
    frame = pd.DataFrame(lagged_plant(1600, 6, 3), columns=NAMES)
    frame.insert(0, "time", pd.date_range("2025-01-01", periods=1600, freq="min"))
    frame.loc[1200:, NAMES[0]] += 6
    frame[:1000].to_csv("normal.csv", index=False)
    frame[1000:].to_csv("new.csv", index=False)
    Path("tags.csv").write_text(f"tag,description,unit\n{NAMES[0]},inlet,°C\n", encoding="utf-8")
    fitted = run("monitor", "fit", "normal.csv", "--tags", "tags.csv", "-o", "m.npz", "--json").json
    assert fitted["columns"]["used"] == NAMES
    assert 0 <= fitted["held_out_false_alarm_rate"] < 0.05
    return frame[1000:]


def test_run_prints_events_and_writes_statistics_and_a_report(run, new, visit):  # noqa: F811
    new[::-1].to_csv("reversed.csv", index=False)
    outcome = run("monitor", "run", "m.npz", "reversed.csv", "-o", "out")
    assert f"Check {NAMES[0]} (inlet)" in outcome.out
    assert "reversed" in outcome.err
    rows = pd.read_csv("out/statistics.csv")
    assert rows["time"].tolist() == new["time"].astype(str).tolist()
    assert rows["alarm"][200:].all()
    assert rows["suspect"][200:].eq(NAMES[0]).all()
    assert rows["sudden"][200] > rows["sudden_limit"][200]
    events = json.loads(Path("out/events.json").read_text(encoding="utf-8"))
    assert "2025-01-01T20:00:00" in [event["start_time"] for event in events]
    seen = visit(Path("out/report.html").resolve(), size=PHONE)
    assert not any([seen.errors, seen.requests, seen.overflows, seen.page.locator("img").count()])
    for words in "Control charts", "Contributions as the event began", f"{NAMES[0]} (inlet)":
        assert words in seen.page.inner_text("body")


@pytest.mark.parametrize("rows", [slice(1), slice(None)])
@pytest.mark.parametrize("options", [["--window", 4], ["--smooth", 5, "--adapt"]])
def test_other_models_and_tiny_files_get_a_report(run, new, options, rows):
    assert run("monitor", "fit", "normal.csv", "-o", "m.npz", *options).status == 0
    new[rows].to_csv("some.csv", index=False)
    assert run("monitor", "run", "m.npz", "some.csv", "--json").json["rows"] == len(new[rows])


def test_a_classic_report_lets_a_user_check_the_limit_by_hand(run, new):
    run("monitor", "fit", "normal.csv", "-o", "m.npz", "--method", "classic", "-k", 2)
    run("monitor", "run", "m.npz", "new.csv", "-o", "out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "F(1 − α; k, n − k), with n = 1,000, k = 2 and α = 0.01" in page


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_pipe_hears_of_an_event_before_the_input_ends(run, new, form):
    expected = run("monitor", "run", "m.npz", "new.csv", "--json").json["events"]
    head = new[:201].astype({"time": str})
    text = head.to_csv(index=False) if form == "csv" else head.to_json(orient="records", lines=True)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "eigenlens",
        "monitor",
        "run",
        "m.npz",
        "-",
    ]
    pipe = subprocess.PIPE
    with (
        Path("log").open("wb") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as process,
    ):
        process.stdin.write(text.encode())
        process.stdin.flush()
        event = next(e for e in map(json.loads, process.stdout) if e["start"] == 200)
    assert process.returncode == 0
    assert (event["status"], event["suspects"][0]["sensor"]) == ("opened", NAMES[0])
    assert expected[event["id"] - 1]["start_time"] == event["start_time"]
    imported = Path("log").read_text(encoding="utf-8")
    assert not any(name in imported for name in ("sklearn", "scipy.stats", "matplotlib"))


def test_a_review_does_not_replace_the_report_of_a_scan(run, new):
    run("monitor", "run", "m.npz", "new.csv", "-o", "out")
    report = Path("out/report.html").read_bytes()
    assert "monitor run" in run("monitor", "review", "new.csv", "-o", "out").err
    assert Path("out/report.html").read_bytes() == report


def test_accept_and_restore(run, new):
    def alarms():
        run("monitor", "run", "m.npz", "new.csv", "-o", "out")
        return pd.read_csv("out/statistics.csv")["alarm"].to_numpy()

    before = alarms()
    span = "--from", "2025-01-01 20:00", "--to", "2025-01-01", "--note", "probe swapped"
    assert "240 rows" in run("monitor", "accept", "m.npz", "new.csv", *span).out
    assert alarms()[440:].mean() < 0.1
    assert "probe swapped" in run("monitor", "restore", "m.npz", 1).out
    np.testing.assert_array_equal(alarms(), before)


def test_accept_takes_its_range_as_other_commands_do_and_records_it(run, new):
    during = "--during", "2025-01-01 20:00..2025-01-01"
    assert "240 rows" in run("monitor", "accept", "m.npz", "new.csv", *during).out
    assert "2025-01-01 20:00 to 2025-01-01" in run("monitor", "restore", "m.npz").out


def test_accept_counts_rows_as_the_file_does_when_some_are_left_out(run, new):
    new.drop(columns="time").to_csv("untimed.csv", index=False)
    span = "--exclude-rows", "1-100", "--from", "401"
    assert "200 rows" in run("monitor", "accept", "m.npz", "untimed.csv", *span).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["accept", "m.npz", "new.csv", "--from", "2030-01-01"], "covers 2025-01-01T16:40:00"),
        (["accept", "m.npz", "new.csv", "--from", "noon"], "written like"),
        (["restore", "m.npz", 2], "versions are 1 to 1"),
        (["run", "m.npz", "tags.csv"], "入口温度"),
        (["run", "new.csv", "new.csv"], "not an eigenlens model"),
        (["fit", "normal.csv", "-o", "normal.csv"], "one of the inputs"),
        (["fit", "normal.csv", "-o", "m.npz", "--mode", "phase"], "phase"),
    ],
)
def test_a_refusal_says_why_and_leaves_the_model(run, new, arguments, message):
    model = Path("m.npz").read_bytes()
    outcome = run("monitor", *arguments)
    assert (outcome.status, Path("m.npz").read_bytes()) == (2, model)
    assert message in outcome.err


def test_the_plant_demo_ends_by_naming_the_drifting_probe(run, tmp_path):
    named = "Sensor to check: TT401 (cooling inlet probe)."
    assert run("demo", "plant", "-o", "plant").out.splitlines()[-1] == named
    assert demo_plant(tmp_path / "other", random_state=1).endswith(named)
