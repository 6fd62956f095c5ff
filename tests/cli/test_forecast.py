from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.downstream import sensors
from tests.browser import chromium, visit  # noqa: F401


@pytest.fixture
def plant(tmp_path):
    frame = pd.DataFrame(sensors(400, 4, 2), columns=["温度", "<script>", "$x$", "time"])
    frame.iloc[::11, 1] = np.nan
    frame.insert(0, "stamp", pd.date_range("2024-03-01", periods=400, freq="10min"))
    frame.to_csv(tmp_path / "plant.csv", index=False)
    return frame


def test_writes_a_forecast_that_the_saved_model_repeats(run, plant):
    first = run("forecast", "plant.csv", "--time", "stamp", "-o", "out", "--json").json
    assert first["backtest"]["rmse"]["scores"] < first["backtest"]["rmse"]["last value"]
    written = pd.read_csv("out/forecast.csv")
    assert written.columns.tolist() == plant.columns.tolist()
    assert pd.Timestamp(written["stamp"][0]) == plant["stamp"].iloc[-1] + pd.Timedelta("10min")
    assert_allclose(written["温度"], first["forecast"]["温度"])

    plant.tail(30).iloc[:, ::-1].to_csv("latest.csv", index=False)
    again = run("forecast", "latest.csv", "--load", "out/model.npz", "--json").json
    assert_allclose(again["forecast"]["温度"], first["forecast"]["温度"])


def test_the_page_shows_names_as_text(run, plant, visit):  # noqa: F811
    assert "beats the last value" in run("forecast", "plant.csv", "-o", "out").out
    seen = visit(Path("out/report.html").resolve())
    assert not seen.errors
    assert "<script>" in seen.page.inner_text("body")


def test_says_when_the_last_value_is_better(run):
    rows = np.random.default_rng(0).standard_normal((300, 3))
    rows[230:] = 3 + rows[230:] / 100
    pd.DataFrame(rows, columns=list("abc")).to_csv("jump.csv", index=False)
    assert "does not beat the last value" in run("forecast", "jump.csv").out


def test_too_few_rows_write_nothing(run, plant):
    outcome = run("forecast", "plant.csv", "--horizon", 390, "-o", "out")
    assert (outcome.status, "shorten them" in outcome.err) == (2, True)
    assert not Path("out").exists()


def test_air_quality_beats_the_last_value(run, shared):
    file = shared / "data/tables/air_quality_uci.csv"
    result = run("forecast", file, "--json").json
    assert result["steps"][0].startswith("2005-04-04T15:00")
    assert result["backtest"]["rmse"]["scores"] < 0.8 * result["backtest"]["rmse"]["last value"]


def test_rows_without_a_past_are_not_praised(run):
    np.savetxt("noise.csv", np.random.default_rng(0).random((2000, 4)), delimiter=",")
    assert "no better than each sensor's mean" in run("forecast", "noise.csv").out
