from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el
from benchmarks.downstream import sensors

SMALL = {"window": 8, "horizon": 3}


def timed(rows, times=None):
    times = times or [datetime(2024, 1, 1) + timedelta(hours=i) for i in range(len(rows))]
    frame = pl.DataFrame(rows, schema=[f"温度{j}" for j in range(rows.shape[1])], orient="row")
    return frame.with_columns(when=pl.Series(times))


@pytest.fixture(params=["ridge", "lstm"])
def model(request):
    if request.param == "lstm":
        pytest.importorskip("torch")
    return request.param


def test_beats_the_last_value_on_128_sensors(model):
    forecaster = el.Forecaster(16, model=model, window=8, horizon=6, max_epochs=15)
    errors = forecaster.backtest(sensors(1500)).rmse
    assert errors["scores"] < 0.85 * errors["last value"]


def test_continues_waves_in_each_sensors_units():
    waves = np.sin(np.arange(505)[:, None] / 7 + np.arange(6)) * [1, 2, 3, 1e3, 1e-3, 6] + 101_325
    forecast = el.Forecaster(2, horizon=5).fit(waves[:500]).predict(waves[:500])
    assert_allclose((forecast - waves[500:]) / waves.std(axis=0), 0, atol=1e-3)


def test_backtest_agrees_with_forecasts_made_by_hand():
    rows = sensors(200, 6, 2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    forecaster = el.Forecaster(2, **SMALL)
    result = forecaster.backtest(rows)
    forecaster.fit(rows[:160])
    future = np.vstack([rows, np.full((3, 6), np.nan)])
    latest = pl.DataFrame(rows, nan_to_null=True).fill_null(strategy="forward").to_numpy()
    for name, forecast in (
        ("scores", lambda end: forecaster.predict(rows[:end])),
        ("last value", lambda end: latest[end - 1]),
    ):
        errors = np.array([forecast(end) - future[end : end + 3] for end in range(160, 200)])
        assert_allclose(result.rmse_by_sensor[name], np.sqrt(np.nanmean(errors**2, axis=(0, 1))))


def test_later_rows_change_no_earlier_forecast(model):
    rows = sensors(200, 6, 2)
    changed = rows.copy()
    changed[-3:] += 1e4
    forecaster = el.Forecaster(2, model=model, max_epochs=2, **SMALL)
    assert_array_equal(forecaster.backtest(rows).forecast, forecaster.backtest(changed).forecast)


def test_a_sensor_that_wanders_alone_is_not_lost_to_the_reduction():
    rows = sensors(1500, 12, 2)
    rows[:, 0] = np.random.default_rng(1).standard_normal(1500).cumsum()
    errors = el.Forecaster(1, **SMALL).backtest(rows[:, [0, 1, 1, 1, 1]]).rmse_by_sensor
    assert errors["scores"][0] < 1.3 * errors["last value"][0]


def test_saves_and_loads_without_pickle(model, tmp_path):
    frame = timed(sensors(200, 6, 2))
    forecaster = el.Forecaster(2, model=model, max_epochs=2, **SMALL).fit(frame)
    el.save(forecaster, tmp_path / "f.npz")
    with np.load(tmp_path / "f.npz", allow_pickle=False) as file:
        assert all(not file[name].dtype.hasobject for name in file)
    reordered = frame[frame.columns[::-1]]
    assert_allclose(
        el.load(tmp_path / "f.npz").predict(reordered), forecaster.predict(frame), 1e-14
    )


def test_lstm_follows_its_seed_stops_early_and_leaves_torchs_own_seed():
    torch = pytest.importorskip("torch")
    noise = np.random.default_rng(0).standard_normal((150, 3))
    state = torch.get_rng_state()
    fits = [
        el.Forecaster(2, model="lstm", random_state=seed, **SMALL).fit(noise) for seed in (0, 0, 1)
    ]
    assert_array_equal(fits[0].predict(noise), fits[1].predict(noise))
    assert not np.array_equal(fits[0].predict(noise), fits[2].predict(noise))
    assert len(fits[0].fitted.learner.losses) < 100
    assert torch.equal(state, torch.get_rng_state())


def test_lstm_learns_what_no_linear_model_can():
    pytest.importorskip("torch")
    chaos = [0.3]
    for _ in range(1500):
        chaos.append(4 * chaos[-1] * (1 - chaos[-1]))
    rows = np.outer(chaos, [1, -2, 3])
    ridge, lstm = (
        el.Forecaster(1, model=model, window=2, horizon=1, hidden=16, max_epochs=20).backtest(rows)
        for model in ("ridge", "lstm")
    )
    assert lstm.rmse["scores"] < 0.3 < 0.9 < ridge.rmse["scores"]


def test_rows_are_put_in_time_order_and_missing_ones_are_gaps():
    rows = sensors(200, 6, 2)
    holed = rows.copy()
    holed[100:110] = np.nan
    frame = timed(rows)
    untidy = pl.concat([frame[:100], frame[110:]]).reverse()
    forecast = el.Forecaster(2, **SMALL).fit(untidy).predict_frame(untidy)
    assert_allclose(forecast[:, 1:], el.Forecaster(2, **SMALL).fit(holed).predict(holed))
    assert forecast["when"][0] == datetime(2024, 1, 1) + timedelta(hours=200)


@pytest.mark.parametrize(("back", "day"), [(0, 1), (1, 31)])
def test_monthly_rows_lead_to_calendar_months(back, day):
    months = [datetime(2000 + i // 12, i % 12 + 1, 1) - timedelta(back) for i in range(96)]
    frame = timed(sensors(96, 4, 2), months)
    times = el.Forecaster(2, **SMALL).fit(frame).predict_frame(frame)["when"]
    assert times.to_list() == [datetime(2008, month, 1) - timedelta(back) for month in (1, 2, 3)]
    assert times[0].day == day


def test_a_counter_that_runs_backwards_is_turned_round():
    rows = sensors(100, 4, 2)
    frame = pl.DataFrame(rows, schema=list("abcd"), orient="row").with_row_index("cycle")
    table = el.read_table(frame.reverse(), time="cycle")
    expected = el.Forecaster(2, **SMALL).fit(rows).predict(rows)
    assert_allclose(el.Forecaster(2, **SMALL).fit(table).predict(table), expected)


def test_a_sensor_that_starts_late_is_left_out_of_the_backtest():
    rows = sensors(200, 6, 2)
    rows[:170, 2] = np.nan
    errors = el.Forecaster(2, **SMALL).backtest(rows).rmse_by_sensor["scores"]
    assert np.isnan(errors).tolist() == [False, False, True, False, False, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "arima"}, "one of ridge, lstm"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"window": 95}, "need at least 114 consecutive rows"),
    ],
)
def test_refuses_bad_settings(settings, message):
    with pytest.raises(el.InputError, match=message):
        el.Forecaster(**settings).fit(sensors(100, 4, 2))


def test_refuses_stacked_series_and_a_short_history():
    frame = timed(sensors(100, 4, 2))
    with pytest.raises(el.InputError, match="one series at a time"):
        el.Forecaster().fit(pl.concat([frame, frame]))
    with pytest.raises(el.InputError, match="needs the last 8 rows, and got 5"):
        el.Forecaster(**SMALL).fit(frame).predict(frame[:5])


def test_a_sensor_that_falls_through_zero_is_forecast_below_it():
    fall = np.arange(200.0, 0, -1)[:, None] + np.random.default_rng(0).normal(0, 0.05, (200, 2))
    rows = fall - [0, 50]
    forecaster = el.Forecaster(1, horizon=8).fit(rows)
    assert_allclose(forecaster.predict(rows)[-1], [-7, -57], atol=0.5)
    assert forecaster.predict(rows - 20)[-1, 0] == pytest.approx(-27, abs=0.5)


def test_a_table_too_wide_for_a_model_of_all_channels_is_still_back_tested(run):
    np.save("wide.npy", sensors(400, 900, 3))
    done = run("forecast", "wide.npy", "-k", "3", "-o", "out")
    assert done.status == 0
    assert "beats the last value" in done.out
    assert "PCA makes this model feasible" in done.out


def sunny(days):
    """Hourly output of three solar arrays under passing clouds, and a drifting tank level."""
    random = np.random.default_rng(0)
    sun = np.maximum(np.sin((np.arange(24 * days) % 24 - 6) * np.pi / 12), 0).round(9)
    clouds = np.repeat(random.uniform(0.6, 1, 4 * days), 6)
    level = np.cumsum(random.normal(size=24 * days))
    return np.column_stack([np.outer(sun * clouds, [900, 1000, 1100]), level])


def test_a_daily_cycle_is_modelled_and_measured_against_yesterday():
    rows = sunny(30)[:-12]
    frame = timed(rows)
    forecaster = el.Forecaster(2, horizon=30, window=4).fit(frame)
    forecast = forecaster.predict_frame(frame)
    hours = forecast["when"].dt.hour().to_numpy()
    power = forecast[:, 1].to_numpy()
    assert (power[(hours < 6) | (hours > 18)] == 0).all()
    assert 540 < power[hours == 12].min() <= power.max() < 900
    test = forecaster.backtest(frame)
    assert test.rmse["scores"] < test.rmse["same time yesterday"] < test.rmse["last value"]
    one_ahead = (rows[-test.n_test :] - rows[-test.n_test - 24 : -24]) ** 2
    assert_allclose(test.squares["same time yesterday"][0], one_ahead.sum(axis=0))


def test_the_time_of_day_survives_a_long_break():
    frame = timed(sunny(60))
    broken = pl.concat([frame[: 24 * 15 + 5], frame[24 * 45 + 11 : -6]])
    forecaster = el.Forecaster(2, horizon=12, window=4).fit(broken)
    assert (forecaster.predict(broken)[1:, :3] == 0).all()
    test = forecaster.backtest(broken)
    assert test.n_training + test.n_test == len(broken)


def test_rows_without_a_daily_cycle_get_none():
    walks = np.random.default_rng(0).normal(size=(24 * 20, 30)).cumsum(axis=0)
    assert el.Forecaster(2).fit(timed(walks)).fitted.cycle is None


@pytest.mark.parametrize("channels", [2, 40])
def test_the_autoregression_is_a_ridge_regression(channels):
    from sklearn.linear_model import Ridge

    from eigenlens.tasks.forecast.autoregression import LagWindows, fit_autoregression

    series = sensors(80, channels, 2)
    windows = LagWindows(series, np.arange(2, 70), 3, 1)
    new = LagWindows(series, np.arange(70, 79), 3, 1).past
    found = fit_autoregression(windows).predict(new)[:, 0, 0]
    inputs, outputs = windows.past.reshape(68, -1), windows.future[:, 0, 0]
    candidates = [
        Ridge(68 * penalty).fit(inputs, outputs).predict(new.reshape(9, -1))
        for penalty in np.logspace(-5, 2, 8)
    ]
    assert any(np.allclose(found, candidate) for candidate in candidates)


def test_times_with_a_zone_go_on_by_the_same_clock():
    hours = [datetime(2024, 1, 1) + timedelta(hours=i) for i in range(201)]
    frame = timed(sensors(200, 6, 2), [f"{hour.isoformat()}+08:00" for hour in hours[:-1]])
    assert el.Forecaster(2, **SMALL).fit(frame).predict_frame(frame)["when"][0] == hours[-1]
