"""Choosing rows gives what cutting the file by hand gives."""

import json
import operator

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.io.stream import SheetStream
from eigenlens.persist.file import read_model
from eigenlens.report.wording import row_labels
from eigenlens.table.conditions import parse_condition
from tests.stored.fixtures import command


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    times = np.datetime64("2025-01-01T00", "us") + np.arange(240) * np.timedelta64(1, "h")
    columns = {name: random.normal(size=240) for name in ("a", "流量 (t/h)", "c")}
    state = random.choice(["run", "idle"], 240)
    return pl.DataFrame({"time": times, **columns, "pump": np.arange(240) // 120, "state": state})


@pytest.mark.parametrize("seed", range(20))
def test_a_condition_means_what_python_means(seed):
    random = np.random.default_rng(seed)
    cells = {name: random.integers(0, 4, 50).astype(float) for name in "abc"}
    signs = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
    picks = [(name, random.choice(list(signs)), int(random.integers(4))) for name in "abc"]
    a, b, c = (signs[sign](cells[name], value) for name, sign, value in picks)
    texts = [f"{name} {sign} {value}" for name, sign, value in picks]
    shapes = {
        "{} or {} and {}": a | b & c,
        "({} or {}) and {}": (a | b) & c,
        "{} and ({} or ({}))": a & (b | c),
    }
    for shape, expected in shapes.items():
        condition = parse_condition(shape.format(*texts))
        assert (condition.met(cells) == expected).all()
        assert parse_condition(str(condition)) == condition


def test_a_row_that_lacks_a_value_does_not_meet_it():
    cells = {"a": np.array([np.nan, 1, 1]), "s": np.array(["x", None, "x"], object)}
    assert parse_condition("a != 0 or s != y").met(cells).tolist() == [False, False, True]


@pytest.mark.parametrize(
    "text", ["", "a", "a >", "> 5", "1 < a < 5", "(a > 1", "a > 1)", "a > 1 and", "a > 1 && b > 2"]
)
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(InputError, match="a condition compares"):
        parse_condition(text)


@pytest.mark.parametrize(
    ("chosen", "rows"),
    [
        ({"during": "2025-01-02..2025-01-03"}, range(24, 72)),
        ({"during": ("2025/1/2", "2025-01-02 05:00")}, range(24, 30)),
        ({"during": ["..2025-01-01", "2025-01-10.."]}, [*range(24), *range(216, 240)]),
        ({"during": "2025-01", "excluding": "2025-01-02.."}, range(24)),
        ({"where": "time >= 2025-01-10 and time <= 2025-01-10"}, range(216, 240)),
        ({"exclude_rows": ["1-230", "row 231,2025-01-10 23:00"]}, range(231, 239)),
    ],
)
def test_ranges_hold_both_ends_and_whole_days(frame, chosen, rows):
    assert el.read_table(frame, **chosen).places.tolist() == list(rows)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_fit_equals_that_of_the_file_cut_by_hand(frame, tmp_path, capsys, monkeypatch, streamed):
    monkeypatch.setattr(SheetStream, "small", not streamed)
    frame.write_csv(whole := tmp_path / "whole.csv")
    kept = (pl.col("pump") == 1) & (pl.col("流量 (t/h)") > -1) & (pl.col("state") == "run")
    frame[:216].filter(kept).write_csv(cut := tmp_path / "cut.csv")
    where = "pump = 1 and 流量 (t/h) > -1 and state = 'run'"
    command(
        "fit", whole, "-o", tmp_path / "a", "--where", where, "--except", "2025-01-10", "--json"
    )
    command("fit", cut, "-o", tmp_path / "b", "--json")
    chosen, by_hand = map(json.loads, capsys.readouterr().out.splitlines())
    assert chosen["columns"]["used"] == by_hand["columns"]["used"] == ["a", "流量 (t/h)", "c"]
    assert chosen["explained_variance_ratio"] == pytest.approx(by_hand["explained_variance_ratio"])
    record = read_model(tmp_path / "a").schema.selection
    assert (record.n_read, record.n_chosen) == (240, by_hand["rows"])


def test_rows_keep_their_numbers_and_their_targets(frame):
    table = el.read_table(frame.select("a", "c"), exclude_rows=[2, 3])
    assert list(row_labels(table))[:2] == ["row 1", "row 4"]
    assert np.flatnonzero(table.cuts).tolist() == [1]
    assert table.of_chosen(np.arange(240))[:2].tolist() == [0, 3]


def test_numbered_rows_go_by_their_identifiers(frame):
    rows = frame.select("a", "c", id=pl.int_range(101, 341))
    assert el.read_table(rows, exclude_rows="102,#103,row 4").places[:2].tolist() == [0, 4]


def test_a_column_of_one_word_can_be_compared(frame):
    assert el.read_table(frame.with_columns(site=pl.lit("A")), where="site = A").n_rows == 240


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"where": "pmup = 1"}, "did you mean 'pump'"),
        ({"where": "a > 99"}, "none of the 240 rows"),
        ({"where": "a > fast"}, "with a number"),
        ({"during": "2024-01-01..2024-02-01"}, "runs from 2025-01-01"),
        ({"during": "2025-01-05..2025-01-02"}, "from an earlier to a later"),
        ({"during": "March..May"}, "written like"),
        ({"exclude_rows": "Paris"}, "which no row is called"),
    ],
)
def test_mistakes_are_named(frame, chosen, message):
    with pytest.raises(InputError, match=message):
        el.read_table(frame, **chosen)


def test_a_forecast_and_windows_stop_at_a_cut(frame, tmp_path):
    from eigenlens.tasks.forecast.timeline import timeline

    rows = timeline(el.read_table(frame.select("a", "c"), excluding="11..15")).rows
    assert np.flatnonzero(np.isnan(rows).all(axis=1)).tolist() == [10, 11, 12, 13, 14]
    frame.write_csv(path := tmp_path / "rows.csv")
    options = "--smooth", 1, "--window", 10, "--features", "mean", "--exclude-rows", 6
    command("features", path, "-o", tmp_path / "out.csv", *options)
    assert pl.read_csv(tmp_path / "out.csv")["a__mean"][0] == pytest.approx(frame["a"][6:16].mean())


@pytest.mark.parametrize("moment", ["10:00", "10:00+08:00", "02:00Z"])
def test_a_condition_on_times_with_a_zone(moment):
    times = [f"2025-01-01 {hour:02}:00+08:00" for hour in range(20)]
    frame = pl.DataFrame({"time": times, "a": np.sin(np.arange(20))})
    assert el.read_table(frame, where=f"time >= 2025-01-01 {moment}").row_names == times[10:]


def test_a_word_in_a_condition_is_compared_in_either_case():
    table = {"a": [1.5, 2.5, 4.0, 3.0], "state": ["Running", "Stopped", "RUNNING", "Running"]}
    for where in ("state != stopped", "state = 'running'"):
        assert el.read_table(table, where=where).column("a").tolist() == [1.5, 4.0, 3.0]
