"""Fitting and calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import eigenlens as el
from benchmarks.plants import lagged_plant
from eigenlens import InputError, Monitor
from eigenlens.monitor.model.autoregression import RIDGE, VectorAutoregression
from eigenlens.monitor.model.charts import ewma
from eigenlens.monitor.training.spikes import find_spikes

ROWS = lagged_plant(4000, 12, seed=1)
TRAIN, NEW = ROWS[:2000], ROWS[2000:]
SIGMA = TRAIN.std(axis=0, ddof=1)


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(TRAIN)


@pytest.mark.parametrize("n_rows", [1, 12, 13, 500])
def test_ewma_is_the_recursion(n_rows):
    frame = pd.DataFrame(ROWS[: n_rows + 1])
    expected = frame.ewm(alpha=0.3, adjust=False).mean().to_numpy()[1:]
    np.testing.assert_allclose(ewma(ROWS[1 : n_rows + 1], 0.3, ROWS[:1]), expected, rtol=1e-12)


def test_distance_with_gaps_is_the_gaussian_conditional_on_the_cells_present():
    random = np.random.default_rng(0)
    covariance = np.cov(random.normal(size=(40, 9)).T)
    history = np.where(random.random((60, 3)) < 0.3, np.nan, random.normal(size=(60, 3)))
    past = covariance[:6, :6] + RIDGE * np.eye(6)
    weights = np.linalg.solve(past, covariance[:6, 6:])
    to_errors = np.vstack([-weights, np.eye(3)])
    now = weights.T @ past @ weights + to_errors.T @ covariance @ to_errors
    joint = np.block([[past, covariance[:6, 6:]], [covariance[6:, :6], now]])

    def distance(cells):
        seen = np.flatnonzero(~np.isnan(cells))
        return cells[seen] @ np.linalg.solve(joint[np.ix_(seen, seen)], cells[seen])

    stacks = [history[i : i + 3].ravel() for i in range(58)]
    expected = [distance(stack) - distance(stack[:6]) for stack in stacks]
    found = VectorAutoregression(covariance, 2, floor=0.0).measure(history).distance
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("shape", [{}, {"tails": 3}, {"tails": 4, "together": True}])
@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_false_alarms_are_near_the_rate_asked_for(shape, rate):
    plants = [lagged_plant(10_000, 8, seed, **shape) for seed in range(6)]
    seen = np.mean([Monitor(rate).fit(p[:5000]).scan(p[5000:]).alarm.mean() for p in plants])
    assert 0.45 * rate < seen < 1.5 * rate


@pytest.mark.parametrize(("n_rows", "n_sensors"), [(100, 5), (149, 33), (170, 40), (434, 128)])
def test_the_fewest_rows_accepted_stay_calibrated(n_rows, n_sensors):
    plants = [lagged_plant(n_rows + 1500, n_sensors, seed) for seed in range(8)]
    assert np.mean([Monitor().fit(p[:n_rows]).scan(p[n_rows:]).alarm.mean() for p in plants]) < 0.03


def test_too_few_rows_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"130 normal rows .* 52 varying .* at least 206"):
        Monitor().fit(lagged_plant(130, 52, 0))


def test_the_held_out_rate_tells_steady_training_from_unsteady(monitor):
    assert 0 < monitor.held_out_rate < 0.03
    assert not monitor.notes
    restless = TRAIN.copy()
    restless[1500:] += np.random.default_rng(0).normal(size=(500, 12))
    assert "held-out rows alarmed" in Monitor().fit(restless).notes[-1]


@pytest.mark.parametrize("glitch", [30.0, 3.4e38])
@pytest.mark.parametrize("length", [1, 8])
def test_glitches_in_training_leave_the_limits_alone(monitor, glitch, length):
    spiked = TRAIN.copy()
    for start, sensor in (100, 0), (700, 0), (900, 5), (1500, 7), (1992, 11):
        spiked[start : start + length, sensor] += glitch
    fitted = Monitor().fit(spiked)
    assert fitted.limits() == pytest.approx(monitor.limits(), rel=0.05)
    assert fitted.notes[0].startswith(f"{5 * length} spikes")


def test_heavy_tails_and_coarse_readings_are_not_spikes():
    assert find_spikes(lagged_plant(5000, 12, 0, tails=3)).mean() < 3e-4
    assert not find_spikes((TRAIN / 3).round()).any()


@pytest.mark.parametrize("share", [0.05, 0.25])
def test_training_with_gaps_learns_the_same_plant(monitor, share):
    gappy = np.where(np.random.default_rng(0).random(TRAIN.shape) < share, np.nan, TRAIN)
    fitted = Monitor().fit(gappy)
    assert fitted.scan(NEW).alarm.mean() < 0.04
    assert fitted.scan(NEW + np.eye(12)[3] * 1.5 * SIGMA).alarm.mean() > 0.95


def test_a_sensor_read_once_in_ten_rows_raises_no_false_alarms():
    sparse = ROWS.copy()
    sparse[np.arange(4000) % 10 > 0, 2] = np.nan
    verdicts = Monitor().fit(sparse[:2000]).scan(sparse[2000:])
    assert verdicts.alarm.mean() < 0.03
    assert {event.kind for event in verdicts.events} <= {"fault"}


@pytest.mark.parametrize("on", [slice(300, 320), slice(None, None, 100), slice(1700, 1900)])
def test_a_status_that_is_rarely_on_does_not_blunt_the_limits(monitor, on):
    status = np.zeros(2000)
    status[on] = 1
    limits = Monitor().fit(np.column_stack([TRAIN, status])).limits()
    assert limits["sudden"] < 1.2 * monitor.limits()["sudden"]


def test_a_sensor_that_keeps_warming_is_judged_by_its_changes():
    warming = np.arange(1200) / 100 + np.random.default_rng(0).normal(0, 0.02, 1200)
    rows = np.column_stack([ROWS[:1200, :6], warming])
    fitted = Monitor().fit(rows[:600])
    assert "drift: x7" in fitted.notes[0]
    assert fitted.scan(rows[600:]).alarm.mean() < 0.05
    rows[900:, 6] += 3
    assert fitted.scan(rows[600:]).suspect[300] == 6


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(monitor, unit):
    found = Monitor().fit(TRAIN * unit).scan(NEW * unit)
    np.testing.assert_allclose(found.statistics, monitor.scan(NEW).statistics, rtol=1e-6)


def test_duplicate_and_single_sensors_work():
    twice = np.column_stack([ROWS, ROWS[:, 0]])
    assert Monitor().fit(twice[:2000]).scan(twice[2000:]).alarm.mean() < 0.03
    alone = Monitor().fit(TRAIN[:, :1])
    assert alone.scan(NEW[:, :1]).alarm.mean() < 0.03
    assert alone.scan(NEW[:, :1] + 8 * SIGMA[0]).alarm.mean() > 0.9


def test_classic_statistics_and_limits_are_the_textbooks():
    classic = Monitor(0.05, method="classic", n_components=3).fit(TRAIN)
    values, vectors = np.linalg.eigh(np.corrcoef(TRAIN.T))
    scores = (NEW - TRAIN.mean(axis=0)) / SIGMA @ vectors
    expected = (scores[:, -3:] ** 2 / values[-3:]).sum(axis=1), (scores[:, :-3] ** 2).sum(axis=1)
    np.testing.assert_allclose(classic.scan(NEW).statistics.T, expected, rtol=1e-8)
    a, b, c = ((values[:-3] ** power).sum() for power in (1, 2, 3))
    h = 1 - 2 * a * c / (3 * b * b)
    spe = a * (stats.norm.isf(0.05) * h * np.sqrt(2 * b) / a + 1 + b * h * (h - 1) / a**2) ** (
        1 / h
    )
    t2 = 3 * (2000**2 - 1) / (2000 * 1997) * stats.f.isf(0.05, 3, 1997)
    assert classic.limits() == pytest.approx({"T²": t2, "SPE": spe})


@pytest.mark.parametrize(("n_rows", "k"), [(2000, 12), (10, 9), (10, 11)])
def test_a_classic_model_without_a_residual_is_refused(n_rows, k):
    with pytest.raises(InputError, match="components"):
        Monitor(method="classic", n_components=k).fit(TRAIN[:n_rows])


def test_the_point_off_a_line_has_the_largest_residual():
    points = np.vstack([np.arange(10.0)[:, None] * [1, 2], [3, 9]])
    classic = Monitor(method="classic", n_components=1).fit(points)
    assert classic.scan(points).statistics[:, 1].argmax() == 10


def test_scoring_more_rows_changes_no_earlier_verdict_and_no_limit(monitor):
    limits, first = monitor.limits(), monitor.scan(NEW[:500])
    longer = monitor.scan(np.vstack([NEW[:500], NEW[500:] * 100]))
    np.testing.assert_allclose(longer.statistics[:500], first.statistics, rtol=1e-10)
    assert monitor.limits() == limits


def test_a_saved_monitor_gives_the_same_verdicts(tmp_path):
    fitted = Monitor(smooth=3, windows=el.WindowFeatures(8, 4, features=["mean"])).fit(TRAIN)
    el.save(fitted, tmp_path / "m.npz")
    found, expected = el.load(tmp_path / "m.npz").scan(NEW + 3), fitted.scan(NEW + 3)
    np.testing.assert_array_equal(found.statistics, expected.statistics)
    assert found.events == expected.events


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Monitor(5), "false-alarm rate"),
        (lambda: Monitor(float("nan")), "false-alarm rate"),
        (lambda: Monitor(method="pca"), "'classic'"),
        (lambda: Monitor(stale_threshold=15), "such as 0.15"),
        (lambda: Monitor(windows=8), "WindowFeatures"),
        (lambda: Monitor().scan(NEW), "call fit"),
        (lambda: Monitor().fit(np.ones((200, 3))), "varies"),
        (lambda: Monitor().fit(TRAIN[:1]), "too few"),
        (lambda: Monitor().fit(TRAIN[:0]), "rows"),
        (lambda: Monitor().fit([["a", "b"]]), "numbers"),
        (lambda: Monitor().fit(np.vstack([TRAIN, np.full(12, np.inf)])), "inf.*'x1'"),
        (lambda: Monitor().fit(TRAIN, times=["2025-01-01"]), "1 times for 2,000 rows"),
        (lambda: Monitor().fit(TRAIN, modes=np.arange(2000)), "1 to 50 operating modes"),
        (lambda: Monitor().fit(TRAIN, modes=np.arange(2000) < 30), "in mode '1', 30 normal rows"),
    ],
)
def test_bad_input_is_explained(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
