"""Verdicts, events and upkeep, however the rows arrive."""

import json
import pickle
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plants import lagged_plant
from eigenlens import InputError, Monitor
from eigenlens.persist.codec import decode, encode
from eigenlens.preprocess.signals.windows import Windows

ROWS = np.column_stack([lagged_plant(8000, 12, seed=2), np.full(8000, 50.0)])
TRAIN, NEW = ROWS[:2000], ROWS[2000:]
SIGMA = TRAIN.std(axis=0)
TIMES = np.datetime64("2025-01-01T00:00", "us") + np.arange(8000) * np.timedelta64(1, "m")
NAMES = [f"温度{j}" for j in range(13)]
SETTINGS = {
    "default": {},
    "adapting": {"adapt": True, "adapt_rows": 50},
    "classic": {"method": "classic"},
    "windows": {"smooth": 3, "windows": Windows(4, 3, ("mean", "variance"))},
}


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(TRAIN, TIMES[:2000], tags={"x4": "cooling inlet"})


def serious(verdicts, kind="fault"):
    return [e for e in verdicts.events if e.kind == kind and e.severity != "low"]


@cache
def two_modes(name):
    fitted = Monitor(stale_rows=10, stale_batches=2, **SETTINGS[name])
    return fitted.fit(ROWS[:3000], TIMES[:3000], np.arange(3000) // 500 % 2)


def eventful(seed):
    """Rows with every kind of trouble, at random places."""
    random = np.random.default_rng(seed)
    rows, times, modes = NEW[1000:1400].copy(), TIMES[:400].copy(), np.zeros(400, int)
    fault, frozen, silent, blank, moved, late, other, odd = (
        slice(start, start + random.integers(1, 45)) for start in random.integers(350, size=8)
    )
    rows[fault, 3] += 6
    rows[frozen, 5] = rows[frozen.start, 5]
    rows[silent, 6:8] = rows[blank.start : blank.start + 3] = np.nan
    rows[moved, 12] += 1
    rows[random.random(rows.shape) < 0.002] = np.nan
    rows[:, 0] += np.arange(400) / 200
    times[late] += np.timedelta64(1, "h")
    modes[other], modes[odd.start : odd.start + 4] = 1, 7
    return rows, times, modes


def outline(event):
    """Without the numbers whose last bits depend on BLAS's blocking."""
    named = tuple((s.sensor, s.feature) for s in event.suspects)
    return replace(event, peak=None, suspects=named, contributions={})


def stored(state):
    arrays = {}
    return decode(json.loads(json.dumps(encode(state, arrays))), arrays)


@pytest.mark.parametrize("name", SETTINGS)
@settings(max_examples=6)
@given(seed=st.integers(0, 1000), cuts=st.sets(st.integers(1, 399), max_size=20))
def test_any_batching_and_any_restart_give_the_same_verdicts_and_notices(name, seed, cuts):
    fitted, data = two_modes(name), eventful(seed)
    whole, single, batched = fitted.stream(), fitted.stream(), fitted.stream()
    expected = whole.push_many(*data)
    rows, batches = [single.push(*row) for row in zip(*data, strict=True)], []
    for start, stop in pairwise([0, *sorted(cuts), 400]):
        batched = fitted.stream(stored(batched.state))
        batches.append(batched.push_many(*(part[start:stop] for part in data)))
    for parts, live in (rows, single), (batches, batched):
        statistics = np.vstack([part.statistics for part in parts])
        np.testing.assert_allclose(statistics, expected.statistics, rtol=1e-6)
        for field in "alarm", "scored", "suspect":
            found = np.hstack([getattr(part, field) for part in parts])
            np.testing.assert_array_equal(found, getattr(expected, field))
        notices = [outline(event) for part in parts for event in part.events]
        np.testing.assert_allclose(np.hstack([p.health for p in parts]), expected.health, rtol=1e-6)
        alerts = [(a.row, a.time, a.event.id) for part in parts for a in part.alerts]
        assert alerts == [(a.row, a.time, a.event.id) for a in expected.alerts]
        assert notices == list(map(outline, expected.events))
        assert list(map(outline, live.open_events)) == list(map(outline, whole.open_events))
    assert len({(e.id, e.revision) for e in expected.events}) == len(expected.events) > 1


def test_scan_is_a_fresh_stream_and_a_stream_keeps_constant_memory(monitor):
    live = monitor.stream()
    alarms = [live.push(row).alarm for row in NEW[:200]]
    size = len(pickle.dumps(live.state))
    alarms += live.push_many(NEW[200:]).alarm.tolist()
    np.testing.assert_array_equal(alarms, monitor.scan(NEW).alarm)
    assert len(pickle.dumps(live.state)) < size + 3000


def test_a_caller_may_reuse_its_buffer(monitor):
    live, buffer, found = monitor.stream(), np.empty(13), []
    for row in NEW[:60]:
        buffer[:] = row
        found.append(live.push(buffer).statistics)
    np.testing.assert_allclose(found, monitor.scan(NEW[:60]).statistics)


def test_a_fault_is_one_event_that_names_the_sensor_and_what_it_should_read(monitor):
    rows = NEW[:400].copy()
    rows[100:200, 3] += 4 * SIGMA[3]
    (event,) = serious(monitor.scan(rows, TIMES[:400]))
    suspect = event.suspects[0]
    assert (event.start, event.start_time) == (100, "2025-01-01T01:40:00")
    assert (event.severity, event.open) == ("high", False)
    assert 199 <= event.end < 230
    assert (suspect.sensor, suspect.description) == ("x4", "cooling inlet")
    (row,) = np.flatnonzero(rows[:, 3] == suspect.reading)
    others = [j for j in range(12) if j != 3]
    fit = np.linalg.lstsq(TRAIN[:, [*others, 12]], TRAIN[:, 3])[0]
    assert suspect.expected == pytest.approx(rows[row, [*others, 12]] @ fit, abs=0.02)


def test_a_second_failure_is_named_while_the_first_still_alarms(monitor):
    rows = NEW[:400].copy()
    rows[50:, 3] += 3 * SIGMA[3]
    rows[200:, 8] += 12 * SIGMA[8]
    assert [s.sensor for s in serious(monitor.scan(rows))[0].suspects] == ["x4", "x9"]


@pytest.mark.parametrize("absurd", [3.4e38, -1.7e308, np.inf])
def test_one_absurd_cell_alarms_and_soon_passes(monitor, absurd):
    rows = NEW[:200].copy()
    rows[50, 2] = absurd
    verdicts = monitor.scan(rows)
    assert verdicts.suspect[50] == 2
    assert verdicts.alarm[50:90].sum() < 20
    assert np.isfinite(verdicts.statistics).all()
    json.dumps([event.to_dict() for event in verdicts.events], allow_nan=False)


def test_rows_with_gaps_are_scored_and_an_empty_row_is_flagged(monitor):
    rows = np.where(np.random.default_rng(0).random(NEW.shape) < 0.2, np.nan, NEW)
    rows[7] = np.nan
    verdicts = monitor.scan(rows)
    assert np.flatnonzero(~verdicts.scored).tolist() == [7]
    assert verdicts.alarm.mean() < 0.02
    rows[:, 3] += 3 * SIGMA[3]
    assert monitor.scan(rows).alarm.mean() > 0.9
    assert monitor.diagnose(rows[:20]).ranking[0] == 3


@pytest.mark.parametrize(
    ("kind", "sensor", "value", "delay", "alarms"),
    [
        ("frozen", 5, NEW[100, 5], 9, True),
        ("silent", 5, np.nan, 9, False),
        ("moved", 12, 50.01, 0, False),
    ],
)
def test_sensor_trouble_is_an_event_of_its_own(monitor, kind, sensor, value, delay, alarms):
    rows = NEW[:400].copy()
    rows[100:300, sensor] = value
    verdicts = monitor.scan(rows)
    (event,) = serious(verdicts, kind)
    assert (event.start, event.end, event.open) == (100, 299, False)
    notice = next(e for e in monitor.stream().push_many(rows).events if e.kind == kind)
    assert (notice.end, notice.alert) == (100 + delay, kind != "moved")
    assert [s.sensor for s in event.suspects] == [f"x{sensor + 1}"]
    assert verdicts.alarm[110:300].mean() == pytest.approx(float(alarms), abs=0.06)
    if kind != "silent":
        assert monitor.diagnose(rows[140:160]).ranking[0] == sensor


def test_an_outage_is_one_event(monitor):
    rows = NEW[:100].copy()
    rows[20:60] = np.nan
    (event,) = serious(monitor.scan(rows), "silent")
    assert len(event.suspects) == 13


def test_sensors_that_normally_hold_still_are_not_frozen():
    rows = ROWS.copy()
    rows[:, 0] = rows[::20, 0].repeat(20)
    rows[:, 1] = (rows[:, 1] / 4).round()
    assert not serious(Monitor().fit(rows[:2000]).scan(rows[2000:]), "frozen")


def test_after_a_break_in_time_the_lags_start_afresh(monitor):
    kept = np.arange(6000) % 300 < 100
    sudden = monitor.scan(NEW[kept], TIMES[:6000][kept]).statistics[100::100, 0]
    fresh = [monitor.scan(row[None]).statistics[0, 0] for row in NEW[300::300]]
    np.testing.assert_allclose(sudden, fresh)
    assert monitor.scan(NEW[kept]).statistics[100::100, 0].mean() > 2 * sudden.mean()


@pytest.mark.parametrize(
    "order", [np.arange(2000)[::-1], np.random.default_rng(0).permutation(2000)]
)
def test_rows_out_of_order_are_sorted_and_reported(monitor, order):
    frame = pd.DataFrame(TRAIN, TIMES[:2000], NAMES).iloc[order]
    fitted = Monitor().fit(frame)
    assert fitted.limits() == pytest.approx(monitor.limits())
    verdicts = fitted.scan(frame[NAMES[::-1]])
    np.testing.assert_allclose(verdicts.statistics, monitor.scan(TRAIN).statistics[order])
    assert "time" in verdicts.notes[0]
    assert "were sorted" in fitted.notes[0]
    assert "backwards" in fitted.stream().push_many(frame).notes[0]


def test_a_bad_row_changes_nothing(monitor):
    live = monitor.stream()
    live.push(NEW[0])
    for bad in NEW[1, :5], NEW[1:3], {"x1": 1.0}, ["a"] * 13:
        with pytest.raises(InputError):
            live.push(bad)
    by_name = dict(reversed(list(zip(monitor.sensors, NEW[1], strict=True))))
    assert live.push(by_name).statistics == pytest.approx(monitor.scan(NEW[:2]).statistics[1])


@pytest.mark.parametrize(("batches", "threshold"), [(5, None), (2, 0.15)])
def test_the_model_is_stale_after_so_many_bad_batches_in_a_row(batches, threshold):
    fitted = Monitor(stale_batches=batches, stale_threshold=threshold, n_components=3).fit(TRAIN)
    assert not serious(fitted.scan(NEW), "stale")
    rows = NEW[:1500].copy()
    for start, count in (100, batches - 1), (600, 8):
        rows[start : start + 50 * count, :12] += 3 * SIGMA[:12] * np.resize([1, -1], 12)
    (event,) = serious(fitted.scan(rows), "stale")
    assert (event.start, event.end) == (600 + 50 * batches - 1, 1048)


def test_adaptation_follows_drift_says_so_and_never_learns_a_fault():
    rows = NEW + np.arange(6000)[:, None] * SIGMA * np.resize([1, -1, 0], 13) / 3000
    rows[4800:, 4] += 3 * SIGMA[4]
    verdicts = Monitor(adapt=True).fit(TRAIN).scan(rows)
    assert Monitor().fit(TRAIN).scan(rows).alarm[:4800].mean() > 0.5
    assert verdicts.alarm[:4800].mean() < 0.03
    assert verdicts.alarm[4805:].all()
    assert len(serious(verdicts, "drifted")) == 1
    assert not serious(Monitor(adapt=True).fit(TRAIN).scan(NEW), "drifted")


def test_window_features_point_to_their_sensor():
    fitted = Monitor(windows=Windows(8, 8, ("mean", "variance"))).fit(ROWS[:6000])
    rows = ROWS[6000:].copy()
    rows[1000:, 7] += 3 * np.resize([1, -1], 1000)
    verdicts = fitted.scan(rows)
    assert np.flatnonzero(verdicts.scored).tolist() == list(range(7, 2000, 8))
    suspect = serious(verdicts)[-1].suspects[0]
    assert (suspect.sensor, suspect.feature) == ("x8", "variance")
    assert fitted.diagnose(rows[1000:1080]).ranking[0] == 7


def test_each_mode_has_a_model_and_an_unknown_mode_is_an_event():
    cold = np.arange(8000) // 400 % 2 == 1
    frame = pd.DataFrame(ROWS + 20 * cold[:, None], columns=NAMES)
    frame["工况"] = np.where(cold, "cold", "steady")
    fitted, new = Monitor().fit(frame[:4000], modes="工况"), frame[4000:].copy()
    assert fitted.modes == ("cold", "steady")
    assert fitted.scan(new).alarm.mean() < 0.02
    assert fitted.scan(new.assign(工况="cold")).alarm[~cold[4000:]].all()
    new.loc[4100:4149, "工况"] = "flush"
    (event,) = serious(fitted.scan(new), "unknown mode")
    assert (event.start, event.end) == (100, 149)
    with pytest.raises(InputError, match="工况"):
        fitted.scan(new[NAMES])


@pytest.mark.parametrize(("n_rows", "centre_only"), [(60, True), (2000, False)])
def test_a_new_normal_is_accepted_and_the_old_one_restored(monitor, n_rows, centre_only):
    swapped = NEW + np.eye(13)[3] * 5 + np.eye(13)[12]
    accepted = monitor.accept(swapped[:n_rows])
    assert any("Only the centre" in note for note in accepted.notes) == centre_only
    verdicts = accepted.scan(swapped[n_rows:])
    assert verdicts.alarm.mean() < 0.04
    assert not serious(verdicts, "moved")
    restored = accepted.restore(1)
    assert (monitor.version, accepted.version, len(restored.versions)) == (1, 2, 2)
    assert restored.scan(swapped).events == monitor.scan(swapped).events
    with pytest.raises(InputError, match="at least 20"):
        monitor.accept(swapped[:5])


def test_a_stream_carried_to_a_new_version_closes_its_events_and_keeps_counting(monitor):
    swapped, live = NEW + np.eye(13)[3] * 9, monitor.stream()
    live.push_many(swapped[:400], TIMES[:400])
    before = live.open_events
    carried = monitor.accept(swapped[:400]).stream(stored(live.state))
    verdicts = carried.push_many(swapped[400:405], TIMES[400:405])
    assert {(e.id, e.end_time, e.open) for e in verdicts.events} == {
        (e.id, "2025-01-01T06:39:00", False) for e in before
    }
    assert verdicts.first_row == 400
    assert carried.push(NEW[405]).events[0].id == len(before) + 1
