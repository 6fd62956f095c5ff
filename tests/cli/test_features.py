import io

import numpy as np
import pandas as pd
import pytest

from tests.planted import low_rank


@pytest.fixture
def raw(run):
    frame = pd.DataFrame(low_rank(200, 2, 2).round(4), columns=["入口温度", "flow"])
    frame.insert(0, "time", pd.date_range("2026-03-01", periods=200, freq="s"))
    frame.to_csv("raw.csv", index=False)
    return frame


def test_features_of_smoothed_rows(run, raw):
    outcome = run("features", "raw.csv", "--smooth", 5, "-o", "out.csv")
    found = pd.read_csv("out.csv", parse_dates=["time"])
    smooth = raw["入口温度"].rolling(5, min_periods=1).median()
    assert found.shape == (3, 1 + 2 * 23)
    np.testing.assert_allclose(found["入口温度__variance"], smooth.rolling(64).var()[63::64])
    assert found["time"].tolist() == raw["time"][63::64].tolist()
    assert "3 windows of 64 rows" in outcome.err


def test_rows_are_sorted_and_no_window_spans_a_break(run, raw):
    raw.loc[50:, "time"] += pd.Timedelta(hours=1)
    raw[::-1].to_csv("raw.csv", index=False)
    outcome = run("features", "raw.csv", "--smooth", 1, "--window", 40, "--features", "mean")
    expected = [raw["flow"][start : start + 40].mean() for start in (0, 50, 90, 130)]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(outcome.out))["flow__mean"], expected)
    assert "1 break" in outcome.err


def test_fences_come_from_the_training_file_and_changes_are_told(run, raw):
    raw.assign(flow=raw["flow"] + 1000).to_csv("new.csv", index=False)
    options = ("--outliers", "iqr", "--width", 9, "--train", "raw.csv", "--window", 1)
    outcome = run("features", "new.csv", *options)
    low, high = raw["flow"].quantile([0.25, 0.75])
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(outcome.out))["flow"], high + 9 * (high - low)
    )
    assert "Moved 200 cells to the fences: flow (200)." in outcome.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--window", 500], "has only 200"),
        (["--features", "skew"], "skew"),
        (["--train", "raw.csv"], "add --outliers"),
        (["--window", 1, "--step", 3], "add --window"),
        (["-o", "raw.csv"], "one of the inputs"),
    ],
)
def test_bad_requests_are_explained(run, raw, options, words):
    outcome = run("features", "raw.csv", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_a_vibration_keeps_its_rms(run):
    wave = np.sin(np.arange(640)[:, None] * 2 * np.pi * 13 / 64 + [0, 1])
    pd.DataFrame(wave, columns=["x", "y"]).to_csv("shaft.csv", index=False)
    assert run("features", "shaft.csv", "--features", "rms", "-o", "out.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv").iloc[:, -2:], 0.5**0.5)


def test_drop_leaves_out_the_rows_with_a_cell_outside_the_fences(run):
    frame = pd.DataFrame(np.random.default_rng(0).random((50, 2)), columns=["a", "b"])
    frame.loc[7, "a"], frame.loc[30, "b"] = 40.5, -40.5
    frame.to_csv("spiky.csv", index=False)
    options = "--outliers", "iqr", "--drop", "--smooth", 1, "--window", 7, "--step", 7
    outcome = run("features", "spiky.csv", *options, "--features", "mean", "-o", "clean.csv")
    assert "Dropped 2 rows" in outcome.err
    means = [frame[start : start + 7].mean() for start in (0, 8, 15, 22, 31, 38)]
    np.testing.assert_allclose(pd.read_csv("clean.csv").iloc[:, -2:], means)
