"""Verdicts hardly change with how a plant's readings were exported, or with flaws in training."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.plants import lagged_plant
from eigenlens import InputError, Monitor
from eigenlens.monitor.model.autoregression import VectorAutoregression
from eigenlens.monitor.training import calibration

SEEDS = range(3)
FAULT = slice(700, 1000)


@cache
def plant(seed):
    """Training rows, new rows in which x4 reads high at the end, and their plain verdicts."""
    rows = lagged_plant(4000, 10, seed)
    train, new = rows[:3000], rows[3000:]
    new[FAULT, 3] += 3
    return train, new, Monitor().fit(train).scan(new)


def assert_alike(found, expected, suspect=3):
    assert (found.alarm != expected.alarm).mean() < 0.02
    assert found.alarm[FAULT].mean() > 0.95
    (alert,) = (alert for alert in found.alerts if alert.row >= FAULT.start)
    assert alert.row < FAULT.start + 10
    assert alert.event.suspects[0].sensor == f"x{suspect + 1}"


def with_difference(rows):
    return np.column_stack([rows, rows[:, 3] - rows[:, 5]])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "export",
    [
        lambda rows: np.column_stack([rows, rows[:, 3]]),
        with_difference,
        lambda rows: with_difference(rows).round(2),
        lambda rows: rows * np.geomspace(1e-3, 1e3, 10) + 273.15,
        lambda rows: rows.round(1),
    ],
    ids=["duplicate", "calculated", "calculated and rounded", "units", "rounded"],
)
def test_the_form_of_an_export_does_not_matter(seed, export):
    train, new, expected = plant(seed)
    assert_alike(Monitor().fit(export(train)).scan(export(new)), expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sensor", [3, 10])
def test_an_outage_in_training_does_not_matter(seed, sensor):
    train, new, expected = plant(seed)
    train = with_difference(train)
    train[1200:1300, sensor] = np.nan
    monitor = Monitor().fit(train)
    assert monitor.scan(train).alarm.mean() < 0.02
    assert_alike(monitor.scan(with_difference(new)), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_shutdown_in_training_is_left_out_and_named(seed):
    train, new, expected = plant(seed)
    train = train.copy()
    cooling = np.exp(-np.outer(np.arange(1, 61), np.linspace(0.03, 0.2, 10)))
    train[1500:1560] = 20 + (train[1499] - 20) * cooling
    monitor = Monitor().fit(train)
    (note,) = (note for note in monitor.versions[0].findings if note.span)
    first, last = map(int, note.span)
    assert 1475 < first <= 1502
    assert 1560 <= last < 1570
    assert f"Rows {first} to {last}" in " ".join(monitor.notes)
    assert_alike(monitor.scan(new), expected)


def test_a_long_shutdown_is_the_engineers_decision():
    train = plant(0)[0].copy()
    train[1500:1750] -= 30
    assert not any(note.span for note in Monitor().fit(train).versions[0].findings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_rows_rounded_more_than_in_training_raise_no_alarm(seed, precision):
    train, new, _ = plant(seed)
    train, new = (np.column_stack([rows / 200, np.full(len(rows), 2.975)]) for rows in (train, new))
    new[FAULT, 3] += 0.05
    monitor, rounded = Monitor().fit(train), new.round(2).astype(precision)
    verdicts = monitor.scan(rounded)
    assert verdicts.alarm[: FAULT.start].mean() < 0.01
    assert verdicts.alarm[FAULT].mean() > 0.95
    assert {event.kind for event in verdicts.events} <= {"fault", "stale"}
    live = monitor.stream()
    pushed = [live.push(row).statistics for row in rounded[:60]]
    np.testing.assert_allclose(pushed, verdicts.statistics[:60], rtol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sensors", [slice(None), slice(2, 6)])
def test_rounding_that_begins_later_is_allowed_for_whatever_the_batches(seed, sensors):
    train, new, _ = plant(seed)
    monitor, rounded = Monitor().fit(train / 200), new / 200
    rounded[FAULT, 3] += 0.05
    rounded[123:, sensors] = rounded[123:, sensors].round(2)
    verdicts = monitor.scan(rounded)
    assert verdicts.alarm[130:190].mean() > 0.2
    assert verdicts.alarm[260 : FAULT.start].mean() < 0.05
    assert verdicts.alarm[FAULT].mean() > 0.95
    live = monitor.stream()
    pushed = [live.push(row).statistics for row in rounded[:170]]
    pushed += [
        row for part in np.split(rounded[170:400], 10) for row in live.push_many(part).statistics
    ]
    np.testing.assert_allclose(pushed, verdicts.statistics[:400], rtol=1e-6)


def test_a_sensor_stuck_on_a_round_value_is_not_taken_for_rounding():
    train, new, _ = plant(0)
    stuck = new[:100].copy()
    stuck[:, 2] = 50.0
    assert "frozen" in {event.kind for event in Monitor().fit(train).scan(stuck).events}


def test_a_calculated_tag_that_stops_following_is_named():
    train, new, _ = plant(0)
    new = with_difference(new[:300])
    new[200:, 10] += 2 * new[:, 10].std()
    (alert,) = Monitor().fit(with_difference(train)).scan(new).alerts
    assert (alert.row, alert.event.suspects[0].sensor) == (200, "x11")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("hold", [4, 15, 40])
def test_a_tag_that_the_historian_starts_to_compress_is_told_once(seed, hold):
    train, new, _ = plant(seed)
    new = new[: FAULT.start].copy()
    new[:, 2] = new[::hold, 2].repeat(hold)[: len(new)]
    verdicts = Monitor().fit(train).scan(new)
    assert sum(event.kind == "frozen" for event in verdicts.events) <= 1
    assert len(verdicts.alerts) <= 1
    assert verdicts.alarm.mean() < 0.07


@pytest.mark.parametrize("seed", [0, 2])
def test_sensors_that_drift_at_random_under_their_noise_raise_no_flood(seed):
    rows = lagged_plant(9000, 12, seed)
    rows[:, :3] += (
        np.random.default_rng(100 + seed).normal(0, 0.01, rows.shape).cumsum(axis=0)[:, :3]
    )
    rows[8700:, 7] += 3
    alarm = Monitor().fit(rows[:3000]).scan(rows[3000:]).alarm
    assert alarm[:5700].mean() < 0.02
    assert alarm[5700:].mean() > 0.95


def test_a_daily_peak_of_a_quiet_sensor_is_normal():
    train, new, _ = plant(0)
    train, new = (
        np.column_stack([rows, np.resize(np.append(np.zeros(286), [40, 41]), len(rows))])
        for rows in (train, new)
    )
    train[5, -1] = 1
    assert "moved" not in {event.kind for event in Monitor().fit(train).scan(new).events}


def test_the_charts_carry_on_through_changes_of_mode():
    rows = lagged_plant(6600, 8, 0)
    modes = np.random.default_rng(0).integers(3, size=len(rows))
    rows += 10 * modes[:, None]
    rows[6300:, 2] += 1.2
    verdicts = Monitor().fit(rows[:6000], modes=modes[:6000]).scan(rows[6000:], modes=modes[6000:])
    sudden = verdicts.statistics[300:, 0] > verdicts.limits[300:, 0]
    assert verdicts.alarm[:300].mean() < 0.1
    assert verdicts.alarm[300:].mean() > 0.9 > sudden.mean()


def test_the_classic_default_leaves_a_residual():
    rows = np.random.default_rng(0).normal(size=(500, 4))
    assert Monitor(method="classic").fit(rows).baseline().charts.pca.k == 3


def test_a_model_that_floods_its_own_rows_is_refused(monkeypatch):
    def too_tight(covariance, *settings):
        return VectorAutoregression(covariance / 4, *settings)

    monkeypatch.setattr(calibration, "VectorAutoregression", too_tight)
    with pytest.raises(InputError, match="of its own training rows"):
        Monitor().fit(plant(0)[0])


def test_the_cracked_bearing_is_too_hot_with_calculated_tags_and_with_adaptation(shared):
    train, cracked = (
        pl.read_csv(shared / "data/plants/turbine" / name).drop("fault", strict=False)
        for name in ("train.csv.gz", "test_1.csv.gz")
    )
    assert Monitor().fit(train.drop_nulls()).scan(cracked).alarm.mean() > 0.75
    events = Monitor(adapt=True).fit(train).scan(cracked).events
    blamed = [event.suspects[0] for event in events if event.kind == "fault" and event.rows > 40]
    assert blamed
    assert all(s.sensor == "b_temp" and s.reading > s.expected for s in blamed)
