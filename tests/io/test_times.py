"""Zones, times without a date, and orders that must not be guessed."""

import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from eigenlens import read_table
from eigenlens.io.read import load_table
from eigenlens.table.time_order import time_order, time_text


@pytest.fixture
def read(file):
    return lambda *times: read_table(
        file("when,a,b", *(f"{t},{i}.5,{i % 2}.5" for i, t in enumerate(times)))
    )


@pytest.mark.parametrize(
    ("spelled", "utc", "zone"),
    [
        ("2031-07-01 08:00+08:00", "00:00", "+08:00"),
        ("2031-07-01 08:00:00 EDT", "12:00", "-04:00"),
        ("2031-07-01 08:00 CEST", "06:00", "+02:00"),
        ("2031-07-01 08:00 GMT+8", "00:00", "+08:00"),
        ("2031-07-01 8:00 AM PDT", "15:00", "-07:00"),
        ("Tue Jul 01 08:00:00 AEST 2031", "-02:00", "+10:00"),
        ("2031-07-01T08:00:00Z", "08:00", "+00:00"),
        ("2031-07-01 08:00 CST", "08:00", ""),
        ("2031/07/01 08", "08:00", ""),
    ],
)
def test_zones(read, spelled, utc, zone):
    table = read(spelled, spelled)
    assert table.times[0] == np.datetime64("2031-07-01") + np.timedelta64(int(utc[:-3]), "h")
    assert time_text(table.times[0], table.schema.offset) == f"2031-07-01T08:00:00{zone}"


def test_compact_months_and_bare_hours(read):
    assert read(203111, 203112, 203201).times[-1] == np.datetime64("2032-01")
    assert read("06/01/14 00", "13/01/14 23").times[-1] == np.datetime64("2014-01-13T23")


@pytest.mark.parametrize(
    "times",
    [
        ["23:58:00", "23:59:00", "00:00:00", "00:01:00"],
        ["2031-11-02 01:30 EDT", "2031-11-02 01:00 EST", "2031-11-02 01:30 EST"],
        ["2031-10-26 02:30", "2031-10-26 02:45", "2031-10-26 02:00", "2031-10-26 02:15"],
        ["01/02/2031", "03/01/2031", "02/02/2031", "01/03/2031"],
    ],
)
def test_rows_keep_their_order(read, times):
    table = read(*times)
    assert table.row_names == times
    assert time_order(table.times)[0] is None
    assert table.times is None or table.times.min() > np.datetime64("2031")


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_a_workbooks_merged_dates_and_elapsed_times(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch, sheet = epoch, book.active
    sheet.append(["Date", "Time", "Running", "a"])
    for i in range(8):
        day = dt.date(2031, 3, 1 + i // 4)
        sheet.append([day, dt.time(6 * i % 24), dt.timedelta(hours=6 * i), i % 3 + 0.5])
    sheet.merge_cells("A2:A5")
    sheet.merge_cells("A6:A9")
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.times == np.datetime64("2031-03-01T00") + 6 * np.arange(8)).all()
    assert table.aside["Running"].to_list()[3:6] == ["18:00:00", "24:00:00", "30:00:00"]


@pytest.mark.parametrize("zone", ["+05:30", "Asia/Kolkata"])
def test_typed_durations_and_zones(tmp_path, zone):
    frame = pd.DataFrame({"a": [1.5, 2.5, 0.5]}, index=pd.to_timedelta([0, 24, 25], "h"))
    assert read_table(frame).row_names == ["00:00:00", "24:00:00", "25:00:00"]
    frame["t"] = pd.date_range("2031-03-01 08:00", periods=3, freq="h", tz=zone)
    frame.to_parquet(tmp_path / "t.parquet")
    for table in map(read_table, (frame, tmp_path / "t.parquet")):
        assert table.columns == ("a",)
        assert time_text(table.times[0], table.schema.offset) == "2031-03-01T08:00:00+05:30"
        assert table.times[0] == np.datetime64("2031-03-01T02:30")


@pytest.mark.parametrize(
    ("spelling", "start"),
    [("%Y-%m-%d %H:%M+08:00", "2031-03-01T23:50:00+08:00"), ("%H:%M:%S", "23:50:00")],
)
def test_a_fault_over_midnight_is_one_event_on_the_datas_clock(run, spelling, start):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 3)), columns=["a", "b", "c"])
    rows.index = pd.date_range("2031-03-01 13:00", periods=800, freq="min").strftime(spelling)
    rows.iloc[650:670, 0] += 30
    rows[:600].to_csv("normal.csv")
    rows[600:].to_csv("night.csv")
    assert run("monitor", "fit", "normal.csv", "-o", "m.npz").status == 0
    events = run("monitor", "run", "m.npz", "night.csv", "-o", "out", "--json").json["events"]
    assert [(e["start_time"], e["open"]) for e in events if e["rows"] > 10] == [(start, False)]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert start.replace("T", " ") in page
    assert "1970-01" not in page


@pytest.mark.parametrize(
    "spelling", ["%y-%m-%d %H:%M", "%y/%m/%d %H:%M", "%y年%m月%d日 %H:%M", "%d/%m/%y %H:%M"]
)
@pytest.mark.parametrize("step", ["7h", "1min"])  # by the minute, the first rows are all of one day
def test_years_of_two_digits(file, spelling, step, monkeypatch):
    monkeypatch.setattr("eigenlens.io.infer.times._SAMPLE", 50)
    times = pd.date_range("2025-01-28 22:00", periods=200, freq=step)
    lines = [f"{time:{spelling}},{i % 7}.5" for i, time in enumerate(times)]
    table = read_table(file("when,a", *lines))
    assert table.times.tolist() == times.tolist()
    assert load_table(file("when,a", lines[-1]), schema=table.schema).times[0] == times[-1]


def test_the_ends_of_financial_years_have_the_day_first(read):
    assert read("31/03/19", "31/03/20", "31/03/21").times[-1] == np.datetime64("2021-03-31")
