"""What interrupts a person, and when."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.plants import lagged_plant
from eigenlens import InputError, Monitor
from eigenlens.monitor.readings import Readings
from eigenlens.preprocess.signals.windows import Windows

ROWS = lagged_plant(9000, 12, seed=5)
TRAIN, NEW = ROWS[:3000], ROWS[3000:]
MINUTE = np.timedelta64(1, "m")
TIMES = np.datetime64("2025-01-01T00:00", "us") + np.arange(9000) * MINUTE


@cache
def fitted(**settings):
    return Monitor(**settings).fit(TRAIN, TIMES[:3000])


def faulty(*faults, n_rows=800):
    rows = NEW[:n_rows].copy()
    for start, stop, sensor, size in faults:
        rows[start:stop, sensor] += size
    return rows


def told(verdicts):
    return [(alert.event.kind, alert.row) for alert in verdicts.alerts]


def test_normal_rows_alarm_now_and_then_and_hardly_ever_alert():
    verdicts = fitted().scan(NEW)
    assert len(verdicts.events) > 10
    assert len(verdicts.alerts) <= 1
    assert np.mean(verdicts.health > 1) < 0.01
    assert 0 < fitted().false_alerts_a_week < 6


@pytest.mark.parametrize("size", [1.5, 3, 30])
def test_one_fault_is_one_event_and_one_alert(size):
    verdicts = fitted().scan(faulty((100, 600, 3, size)), TIMES[:800])
    (alert,) = verdicts.alerts
    (event,) = (event for event in verdicts.events if event.serious and event.kind == "fault")
    assert 100 <= alert.row < 115
    assert alert.time == str(TIMES[alert.row])[:19]
    assert (alert.event.id, alert.event.alert, event.alerts) == (event.id, True, 1)


@pytest.mark.parametrize(("sensor", "size"), [(3, 5), (8, 12), (8, 4)])
def test_a_fault_that_gets_worse_or_is_joined_alerts_again(sensor, size):
    first, second = fitted().scan(faulty((100, 800, 3, 4), (400, 800, sensor, size))).alerts
    assert 400 <= second.row < 445
    assert second.event.id == first.event.id
    assert f"x{sensor + 1}" in [suspect.sensor for suspect in second.event.suspects]


def test_the_same_fault_after_a_repair_is_a_new_alert():
    alerts = fitted().scan(faulty((100, 200, 3, 4), (400, 500, 3, 4))).alerts
    assert [alert.event.start for alert in alerts] == [100, 400]


@pytest.mark.parametrize("delay", [40, "40", "40min"])
def test_an_on_delay_holds_back_a_brief_fault_however_strong(delay):
    verdicts = fitted(on_delay=delay).scan(faulty((100, 105, 3, 30), (400, 500, 3, 30)))
    assert told(verdicts) == [("fault", 439)]


def test_an_off_delay_joins_a_fault_that_comes_and_goes():
    rows = faulty(*((start, start + 20, 3, 4) for start in range(100, 700, 120)))
    assert len(fitted().scan(rows).alerts) == 5
    assert len(fitted(off_delay="2h").scan(rows).alerts) == 1


def test_the_least_severity_decides_what_alerts():
    rows = faulty((100, 102, 3, 4), (400, 500, 3, 6))
    (alert,) = fitted(alert_severity="high").scan(rows).alerts
    assert (alert.row, alert.event.severity) == (409, "high")
    assert len(fitted().scan(rows).alerts) == 2
    assert all(event.alerts for event in fitted(alert_severity="low").scan(rows).events)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"on_delay": "soon"}, "such as 30s"),
        ({"off_delay": -3}, "number of rows"),
        ({"alert_severity": "urgent"}, "'medium'"),
        ({"on_delay": "5min"}, "no times"),
    ],
)
def test_bad_alert_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        Monitor(**settings).fit(TRAIN)


def test_slow_wear_is_one_trend_with_its_rates_and_the_time_left():
    wear = np.linalg.svd(TRAIN - TRAIN.mean(axis=0), full_matrices=False)[2][0] / 20
    rows = NEW[:3000] + np.maximum(np.arange(3000) - 500, 0)[:, None] * wear
    verdicts = fitted().scan(rows, TIMES[:3000])
    (alert,) = (alert for alert in verdicts.alerts if alert.event.kind == "trend")
    suspect = alert.event.suspects[0]
    assert suspect.rate == pytest.approx(wear[fitted().sensors.index(suspect.sensor)], rel=0.5)
    assert verdicts.alarm[alert.row : alert.row + 100].mean() < 0.3
    lasting = np.argmax(np.convolve(verdicts.alarm, np.ones(50) / 50, "same") > 0.5)
    assert alert.event.rows_left == pytest.approx(lasting - alert.row, rel=0.6)
    assert "a day. At this rate, alarms begin in about" in alert.event.message
    live = fitted().stream()
    pushed = [sent.row for row in rows[: alert.row + 1] for sent in live.push(row).alerts]
    assert pushed[-1] == alert.row


def test_the_health_index_has_no_ceiling():
    small, large = (fitted().scan(faulty((0, 100, 3, size))).health[99] for size in (10, 1000))
    assert large / small == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("batch", [1, 7, 100])
def test_frozen_and_silent_events_start_when_the_sensor_failed(batch):
    rows, live = NEW[:100].copy(), fitted().stream()
    rows[20:, 2], rows[30:, 7] = rows[20, 2], np.nan
    for start in range(0, 100, batch):
        if batch == 1:
            live.push(rows[start], TIMES[start])
        else:
            live.push_many(rows[start : start + batch], TIMES[start : min(100, start + batch)])
    found = [(e.kind, e.start, e.start_time) for e in live.open_events if e.kind != "fault"]
    assert found == [("frozen", 20, "2025-01-01T00:20:00"), ("silent", 30, "2025-01-01T00:30:00")]


def test_an_outage_lists_the_sensors_that_are_still_silent():
    rows, live = NEW[:100].copy(), fitted().stream()
    rows[20:60], rows[60:, 4] = np.nan, np.nan
    notices = [event for event in live.push_many(rows).events if event.kind == "silent"]
    assert [(len(e.suspects), e.alert) for e in notices] == [(12, True), (1, False)]
    assert [suspect.sensor for suspect in live.open_events[0].suspects] == ["x5"]


def test_held_values_and_resent_rows_are_not_frozen():
    rows = NEW[:1].repeat(30, axis=0)
    assert "frozen" in {event.kind for event in fitted().scan(rows, TIMES[:30]).events}
    held = fitted().stream().score(Readings(rows, held=np.ones(rows.shape, bool)))
    resent = fitted().stream().push_many(rows, TIMES[:1].repeat(30))
    assert "frozen" not in {event.kind for event in (*held.events, *resent.events)}
    assert resent.notes[0].startswith("29 rows repeat")


def test_windows_that_never_fill_are_an_alert():
    live = Monitor(windows=Windows(8, 4, ("mean",))).fit(TRAIN, TIMES[:3000]).stream()
    assert told(live.push_many(NEW[:100], TIMES[:300:3])) == [("unscored", 10)]
    assert not live.push_many(NEW[100:120], TIMES[300:320]).events[0].open


def with_a_pump(rows, running):
    noise = np.random.default_rng(0).normal(size=(len(rows), 2))
    return np.column_stack([rows, running[:, None] * ([30, 12] + 0.3 * noise)])


def test_switching_that_training_showed_wakes_nobody_and_hides_no_fault():
    rows = with_a_pump(ROWS, np.arange(9000) // 410 % 2)
    monitor, new = Monitor().fit(rows[:3000]), rows[3000:6000].copy()
    verdicts = monitor.scan(new)
    assert verdicts.alarm[280::410].all()
    assert not verdicts.alerts
    new[285:290, 3] += 8
    new[1000:1005, 12] += 30  # one of the pump's two sensors, without the other
    assert told(monitor.scan(new)) == [("fault", 285), ("fault", 1000)]


def test_a_burst_alerts_however_often_training_showed_it():
    rows = ROWS.copy()
    rows[np.arange(9000) % 900 == 450, 3] += 8
    rows[np.arange(9000) % 900 == 650, 3] += 8
    assert ("fault", 150) in told(Monitor().fit(rows[:3000]).scan(rows[3000:3200]))


@pytest.mark.parametrize("seed", range(6))
def test_a_drifting_probe_is_named_by_its_trend_and_a_noisy_one_alerts_by_no_trend(seed):
    random = np.random.default_rng(seed)
    causes = lfilter([0.3], [1, -0.95], random.normal(size=(5000, 3)), axis=0)
    rows = causes @ random.normal(size=(3, 10)) + random.normal(0, 0.15, (5000, 10))
    monitor, drifting, noisy = Monitor().fit(rows[:4000]), rows[4000:].copy(), rows[4000:].copy()
    drifting[:, 2] += np.linspace(0, 2, 1000)
    noisy[:, 2] += random.normal(0, 0.8, 1000)
    trend = next(event for event in monitor.scan(drifting).events if event.kind == "trend")
    assert {suspect.sensor: suspect.rate for suspect in trend.suspects}["x3"] > 0
    assert {kind for kind, _ in told(monitor.scan(noisy))} == {"fault"}


def test_sensors_that_fell_silent_together_alert_once():
    train, new = TRAIN.copy(), NEW[:300].copy()
    train[500:520, 1] = new[100:, :2] = np.nan
    verdicts = Monitor().fit(train).scan(new)
    assert [event.start for event in verdicts.events if event.kind == "silent"] == [100, 100]
    assert told(verdicts) == [("silent", 109)]


@pytest.mark.parametrize("memory", [0, 0.999])
def test_where_training_had_glitches_only_a_jump_that_lasts_alerts(memory):
    noise = np.random.default_rng(0).normal(0, 0.1, 4000)
    rows = np.column_stack([ROWS[:4000], lfilter([1], [1, -memory], noise)])
    rows[np.arange(100, 3600, 250), np.arange(14) % 12] += 40
    rows[3800:, 12] += 3
    monitor = Monitor().fit(rows[:3000])
    scanned, live = monitor.scan(rows[3000:]), monitor.stream()
    assert scanned.alarm[[100, 350]].all()
    assert [(a.row, a.event.suspects[0].sensor) for a in scanned.alerts] == [(801, "x13")]
    pushed = [live.push(row) for row in rows[3000:]]
    assert [verdict.alarm for verdict in pushed] == scanned.alarm.tolist()
    assert [alert.row for verdict in pushed for alert in verdict.alerts] == [801]


def test_a_glitch_is_not_confirmed_by_the_level_of_the_next_mode():
    modes = np.where(np.arange(4000) // 500 % 2, "high", "low")
    rows = ROWS[:4000] + 100 * (modes == "high")[:, None]
    rows[np.arange(50, 3000, 100), np.arange(30) % 12] += 40
    rows[3499, 0] += 40
    monitor = Monitor().fit(rows[:3000], modes=modes[:3000])
    assert all(monitor.baseline(mode).glitchy for mode in monitor.modes)
    scanned = monitor.scan(rows[3000:], modes=modes[3000:])
    assert scanned.alarm[499:501].tolist() == [True, False]
    assert not any(499 <= alert.row < 520 for alert in scanned.alerts)
