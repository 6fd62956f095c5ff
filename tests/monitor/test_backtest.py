"""A back-test counts what was planted."""

import json

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.monitor.backtest.known import known_faults
from tests.monitor.histories import machine, shifted
from tests.stored.fixtures import command


@pytest.fixture(scope="module")
def monitor():
    return el.Monitor().fit(machine(3000, 1), inputs="load,ambient")


@pytest.fixture(scope="module")
def rows():
    """Faults on 3 January from noon, and on 11 January, which nobody listed."""
    return shifted(shifted(machine(2016, 2), "t1", slice(360, 500), 3), "t4", slice(1440, 1500), 3)


@pytest.mark.parametrize(
    "spelled",
    [
        ("2025-01-03 18:00", "2025-01-04", "2025-01-08"),
        ("03.01.2025 18:00", "04.01.2025 23:50", "08.01.2025 00:00"),
    ],
)
def test_a_list_gives_caught_missed_lead_and_false_alerts(monitor, rows, tmp_path, capsys, spelled):
    start, end, other = spelled
    (log := tmp_path / "faults.csv").write_text(
        f"what,start,end\nbearing,{start},{end}\nleak,{other},{other}\n"
    )
    el.save(monitor, tmp_path / "m.npz")
    rows.write_csv(tmp_path / "rows.csv")
    command(
        "monitor",
        "run",
        tmp_path / "m.npz",
        tmp_path / "rows.csv",
        "--faults",
        log,
        "-o",
        tmp_path / "out",
        "--json",
    )
    found = json.loads(capsys.readouterr().out)["backtest"]
    bearing, leak = found["faults"]
    assert (bearing["name"], bearing["caught"], bearing["sensors"][0], leak["caught"]) == (
        "bearing",
        True,
        "t1",
        False,
    )
    assert 4 * 3600 <= bearing["lead"] <= 6 * 3600
    assert found["false_alerts"] == 1
    assert 0.5 < found["false_alerts_a_week"] < 0.65
    assert "Back-test" in (tmp_path / "out/report.html").read_text()


def test_a_column_of_labels(monitor, rows):
    labels = np.zeros(2016)
    labels[360:500], labels[1400:1460], labels[1460:1500] = 1, np.nan, 1
    record = monitor.backtest(rows.with_columns(fault=pl.Series(labels)), "fault")
    assert (record.caught, record.missed, record.false_alerts) == (2, 0, ())
    assert -6000 <= record.faults[0].lead <= 0 < record.faults[1].lead
    assert "2 of 2" in str(record)


def test_a_failure_date_looks_back_and_old_faults_are_not_missed(monitor, rows):
    record = monitor.backtest(rows, {"date": ["2025-01-04 06:00", "2019-05-01"]})
    assert (record.caught, record.missed, record.outside) == (1, 0, 1)


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ("fualt", "neither a file"),
        ("t1", "holds 1, 0 or nothing"),
        ({"what": ["x"]}, "needs a column `start`"),
    ],
)
def test_mistakes_are_named(monitor, rows, faults, message):
    with pytest.raises(InputError, match=message):
        monitor.backtest(rows, faults)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("13.01.2025 08:00", "14.01.2025 00:00", range(8, 25)),
        ("13.01.2025", "14.01.2025", range(48)),
        ("13.01.2025 08:00+08:00", "13.01.2025 10:00+08:00", range(8, 11)),
    ],
)
def test_a_fault_that_is_listed_day_first_covers_its_own_hours(start, end, expected):
    hours = np.datetime64("2025-01-13T00:00") + 60 * np.arange(72)
    frame = pl.DataFrame(np.random.default_rng(0).random((72, 2)))
    table = el.read_table(frame.with_columns(time=pl.Series([f"{hour}+08:00" for hour in hours])))
    listed = pl.DataFrame({"start": [start], "end": [end]})
    (fault,), _ = known_faults(listed, table, np.full(72, ""), None)
    assert fault.rows.tolist() == list(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Fault log by date\n\nstart,end,what\n2025-01-13 06:00,2025-01-13 12:00,leak\n",
        "Export date:,2025-02-01\nstart,end,what\n2025-01-13 06:00,2025-01-13 12:00,leak\n",
        "No.,Downtime,Start,Repair action,End\n1,6,2025-01-13 06:00,leak,2025-01-13 12:00\n",
        "Recommended action,StartTime,EndTime\nleak,2025-01-13 06:00,2025-01-13 12:00\n",
        "Start date,Start time,End date,End time,what\n13.01.2025,06:00,13.01.2025,12:00,leak\n",
        "start,end,what\n45670.25,45670.5,leak\n",
    ],
)
def test_a_log_as_people_keep_it(tmp_path, text):
    hours = (np.datetime64("2025-01-13T00:00") + 60 * np.arange(72)).astype("M8[us]")
    table = el.read_table(pl.DataFrame({"time": hours, "a": np.sin(np.arange(72))}))
    (path := tmp_path / "faults.csv").write_text(text)
    (fault,), _ = known_faults(path, table, np.full(72, ""), None)
    assert (fault.name, fault.rows.tolist()) == ("leak", list(range(6, 13)))
