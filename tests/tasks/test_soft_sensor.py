"""Predictors of rows that depend on each other: series, repeats and groups."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.svm import SVC, SVR

import eigenlens as el
from eigenlens.tasks.predict.heads import KernelHead, head_of
from eigenlens.tasks.predict.logistic import WhitenedLogistic


def plant(n_rows=300, seed=0):
    """The target is what the first sensor read three rows before."""
    sensors = np.random.default_rng(seed).normal(size=(n_rows + 3, 3))
    times = np.datetime64("2026-01-01", "us") + np.arange(n_rows) * np.timedelta64(1, "m")
    return pl.DataFrame(sensors[3:], schema=list("abc")).with_columns(time=times, y=sensors[:-3, 0])


@pytest.mark.parametrize("model", ["pls", "linear"])
def test_lags_find_a_dead_time_in_any_order_of_rows_and_stop_at_a_break(model):
    fitted, new = el.predictor(plant(), "y", model, lags=4), plant(40, seed=1)
    assert fitted.coefficients.columns[fitted.coefficients.values.argmax()] == "a[t-3]"
    predicted = fitted.predict(new.drop("y"))
    assert_allclose(predicted, np.where(np.arange(40) < 4, np.nan, new["y"]), atol=0.02)
    assert_allclose(fitted.predict(new[::-1]), predicted[::-1])
    broken = fitted.predict(pl.concat([new[:10], new[20:]]))
    assert np.flatnonzero(np.isnan(broken)).tolist() == [0, 1, 2, 3, 10, 11, 12, 13]


def test_lags_stay_within_a_group():
    units = [plant(60, seed).with_columns(unit=pl.lit(f"u{seed}")) for seed in range(4)]
    mixed = pl.concat(units).sort("time", maintain_order=True)
    fitted = el.predictor(mixed, "y", lags=3, group="unit")
    assert fitted.score > 0.99
    assert np.isnan(fitted.predict(mixed)).sum() == 4 * 3


def test_a_rare_lab_value_is_used_once_it_has_arrived_and_no_sooner():
    frame = plant(600)
    level = frame["b"] + np.random.default_rng(1).normal(0, 0.2, 600).cumsum()
    frame = frame.with_columns(y=pl.Series(np.where(np.arange(600) % 6, np.nan, level)))
    fitted = el.predictor(frame, "y", "pls", target_delay=4, lags=0)
    before = fitted.predict(frame)
    frame[300, "y"] += 5
    assert np.flatnonzero(np.abs(fitted.predict(frame) - before) > 1e-9)[0] == 304
    assert np.flatnonzero(np.isnan(before)).tolist() == [0, 1, 2, 3]
    with pytest.raises(el.InputError, match="last known 'y'"):
        fitted.predict(frame.drop("y"))


@pytest.mark.parametrize("model", ["pls", "linear"])
@pytest.mark.parametrize(("options", "least"), [({"lags": 35}, 0.5), ({"target_delay": 8}, 0.9)])
def test_the_debutanizers_second_half(shared, model, options, least):
    frame = pl.read_csv(shared / "data/quality/debutanizer.csv.gz")
    half = len(frame) // 2
    predicted = el.predictor(frame[:half], "C4", model, **options).predict(frame)
    assert r2_score(frame["C4"][half:], predicted[half:]) > least


def test_repeated_rows_and_groups_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    item = rng.permutation(np.repeat(np.arange(60), 4))
    rows, labels = rng.normal(size=(60, 30))[item], rng.integers(2, size=60)[item]
    alike, options = rows + rng.normal(0, 0.4, rows.shape), {"n_components": 24}
    assert el.predictor(alike, labels, "svm", **options).score > 0.9
    assert el.predictor(alike, labels, "svm", group=item, **options).score < 0.65
    replicates = rows + rng.normal(0, 0.05, rows.shape)
    gappy = np.where(rng.random(rows.shape) < 0.05, np.nan, rows)
    for copies in (rows, replicates, gappy):
        result = el.predictor(copies, labels, "svm", **options)
        assert (result.score < 0.65, result.holdout.n_repeated) == (True, 180)


def test_small_tight_classes_are_no_replicates():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(6), 10))
    rows = rng.normal(size=(6, 12))[labels] + rng.normal(0, 0.05, (60, 12))
    assert el.predictor(rows, labels.astype(str), "linear", n_components=5).score == 1


def test_a_series_without_times_is_held_out_in_blocks_and_a_sorted_table_is_not():
    rng = np.random.default_rng(0)
    series = lfilter([1], [1, -0.98], rng.normal(size=(300, 9)), axis=0)
    assert el.predictor(series[:, 1:], series[:, 0], "svm", n_components=8).score < 0.3
    rows = rng.normal(size=(200, 1)) + 0.5 * rng.normal(size=(200, 5))
    for key in (0, 1):
        ranked = rows[np.argsort(rows[:, key])]
        assert not el.predictor(ranked[:, 1:], ranked[:, 0], n_components=2).ordered
    assert not el.predictor(*load_iris(return_X_y=True), n_components=3).ordered


def test_the_mixed_method_predicts_from_categories_too():
    rng = np.random.default_rng(0)
    kind = rng.choice(["x", "y", "z"], 150)
    frame = pl.DataFrame(rng.normal(size=(150, 2)), schema=["a", "b"]).with_columns(
        kind=kind, t=(kind == "x") + rng.normal(0, 0.05, 150)
    )
    fitted = el.analyze(frame, 4, method="mixed", target="t", model="linear")["predictor"]
    numbers_only = el.analyze(frame, 2, target="t", model="linear")["predictor"]
    assert min(fitted.score, fitted.without_pca.score) > 0.9 > 0.1 > numbers_only.score


def test_a_supervised_method_is_fitted_again_in_every_fold():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(100, 30)), rng.integers(2, size=100)
    assert el.analyze(rows, method="lda", target=labels, model="linear")["predictor"].score < 0.63


@pytest.mark.parametrize("n_classes", [2, 4])
def test_arrays_and_the_quick_solver_stand_for_scikit_learns_models(n_classes):
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(2, 200, 3))
    labels = np.digitize(rows[:, 0] + rng.normal(size=200), [0.5, 1, 2][: n_classes - 1])
    svm, regressor = SVC(gamma=0.5).fit(rows, labels), SVR(gamma=0.5).fit(rows, labels)
    for model in (svm, regressor):
        head = head_of(model, rows)
        assert isinstance(head, KernelHead)
        assert_allclose(head.predict(new), model.predict(new))
    quick, usual = (
        kind(C=0.05, class_weight="balanced").fit(rows, labels).predict_proba(new)
        for kind in (WhitenedLogistic, LogisticRegression)
    )
    assert_allclose(quick, usual, atol=5e-3)
