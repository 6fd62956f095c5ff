import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eigenlens as el
from benchmarks.downstream import groups
from eigenlens.core.rank.folds import split_rows
from tests.planted import low_rank


def regression(n_rows=90, n_columns=8):
    rows = low_rank(n_rows, n_columns, 3, noise=0.3) * np.arange(1, n_columns + 1) + 100
    return rows, rows[:, 0] - rows[:, 1] + np.random.default_rng(1).normal(0, 0.5, n_rows)


@pytest.mark.parametrize("model", ["linear", "svm"])
def test_shuffled_labels_score_at_chance(model):
    rows, labels = groups(120, 200, 2, seed=0)
    results = [
        el.predictor(
            rows, np.random.default_rng(seed).permutation(labels), model, n_components=[2, 16]
        )
        for seed in range(3)
    ]
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.07)
    assert not any(result.beats_guessing for result in results)


def test_changing_held_out_rows_changes_nothing_fitted():
    rows, y = regression()
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    before = el.predictor(rows, y, n_components=[1, 3])
    held_out = before.with_pca.trials[0].test
    rows[held_out], y[held_out] = rows[held_out] * -50 + 1e4, y[held_out] + 1e3
    after = el.predictor(rows, y, n_components=[1, 3])
    for side in ("with_pca", "without_pca"):
        old, new = getattr(before, side).trials[0], getattr(after, side).trials[0]
        assert (old.tuned.k, old.tuned.settings) == (new.tuned.k, new.tuned.settings)
        assert old.tuned.curve == new.tuned.curve
        for name in ("mean", "scale", "components"):
            assert_array_equal(getattr(old.axes, name), getattr(new.axes, name))
        assert_array_equal(old.estimator.coef_, new.estimator.coef_)
        assert old.score != new.score


def test_matches_nested_grid_search_in_scikit_learn():
    rows, labels = groups(90, 10, 3, seed=0, apart=3)
    grid = {"n_neighbors": [1, 7]}
    ours = el.predictor(rows, labels, KNeighborsClassifier(), grid=grid, n_components=[1, 2, 6])
    for trial, (train, test) in zip(
        ours.with_pca.trials, split_rows(90, classes=labels), strict=True
    ):
        theirs = GridSearchCV(
            make_pipeline(StandardScaler(), PCA(), KNeighborsClassifier()),
            {"pca__n_components": [1, 2, 6], "kneighborsclassifier__n_neighbors": [1, 7]},
            cv=split_rows(len(train), 3, classes=labels[train]),
        ).fit(rows[train], labels[train])
        assert max(trial.tuned.curve.values()) == pytest.approx(theirs.best_score_)
        chosen = theirs.estimator.set_params(
            pca__n_components=trial.tuned.k,
            kneighborsclassifier__n_neighbors=trial.tuned.settings["n_neighbors"],
        ).fit(rows[train], labels[train])
        assert trial.score == pytest.approx(chosen.score(rows[test], labels[test]))


def test_the_score_without_pca_is_the_plain_pipelines():
    rows, y = regression()
    plain = make_pipeline(SimpleImputer(), StandardScaler(), Ridge(1e-9))
    ours = el.predictor(rows, y, Ridge(1e-9), n_components=1)
    predicted = cross_val_predict(plain, rows, y, cv=split_rows(90))
    assert ours.without_pca.score == pytest.approx(r2_score(y, predicted))
    assert ours.verdict == "worse"


def test_coefficients_reproduce_the_pipeline_in_original_units():
    rows, y = regression()
    fitted = el.predictor(rows, y, n_components=3)
    mapped = fitted.coefficients
    assert_allclose(rows @ mapped.values[0] + mapped.intercept, fitted.pipeline.predict(rows))
    assert_allclose(mapped.standardised, mapped.values * rows.std(axis=0, ddof=1))

    classes = np.array([10, 2, 33])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    fitted = el.predictor(rows, classes, n_components=3)
    mapped = fitted.coefficients
    assert mapped.outputs == ("2", "10", "33")
    decisions = fitted.pipeline.decision_function(rows)
    assert_allclose(rows @ mapped.values.T + mapped.intercept, decisions)


@pytest.mark.parametrize("model", ["linear", "svm"])
def test_units_of_columns_and_target_do_not_matter(model):
    rows, y = regression()
    usual = el.predictor(rows, y, model, n_components=3, scale=False)
    tiny = el.predictor(rows * 1e-4, y * 1e5, model, n_components=3, scale=False)
    assert tiny.score == pytest.approx(usual.score, abs=1e-3)
    assert usual.score > 0.85


def test_takes_a_frame_with_gaps_and_predicts_its_own_labels():
    rows, labels = groups(90, 5, 2, seed=0)
    frame = pd.DataFrame(rows, columns=list("abcde")).assign(等级=np.where(labels, "优", "差"))
    frame.loc[3, "等级"], frame.loc[4, "a"], frame.loc[5, list("abcde")] = None, np.nan, np.nan
    fitted = el.predictor(frame, "等级", n_components=[1, 2])
    assert (fitted.n_rows, fitted.coefficients.columns) == (88, tuple("abcde"))
    new = frame[list("edcba")]
    assert fitted.predict(new)[5] is None
    assert_array_equal(fitted.predict(new)[6:], frame["等级"][6:])
    assert_array_equal(fitted.pipeline.predict(new[6:]), frame["等级"][6:])


def test_neighbours_in_time_do_not_vouch_for_each_other():
    walks = np.random.default_rng(0).standard_normal((300, 31)).cumsum(axis=0)
    frame = pd.DataFrame(walks).add_prefix("x")
    frame["when"] = pd.date_range("2024-01-01", periods=300, freq="h")
    frame = frame.sample(frac=1, random_state=0)
    assert el.predictor(frame, "x0", n_components=16, ordered=False).score > 0.7
    assert el.predictor(frame, "x0", n_components=16).score < 0.2


def test_a_rare_class_is_not_hidden_by_accuracy():
    rows = np.random.default_rng(0).standard_normal((300, 4))
    fitted = el.predictor(rows, rows[:, 0] > 1.5, n_components=4)
    assert (fitted.metric, fitted.baseline) == ("balanced_accuracy", 0.5)
    assert fitted.score > 0.85


def test_an_svm_states_its_sample():
    rows, labels = groups(6000, 4, 2, seed=0)
    fitted = el.predictor(rows, labels, "svm", n_components=2)
    assert (fitted.n_rows, fitted.n_fitted, len(fitted.target.values)) == (6000, 4000, 4000)
    assert fitted.coefficients is None


def test_takes_sparse_rows():
    rows, labels = groups(90, 20, 2, seed=0)
    fitted = el.predictor(sparse.csr_array(np.maximum(rows, 0)), labels, n_components=2)
    assert min(fitted.score, fitted.without_pca.score) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "forest"}, "'pls', 'svm', or from Python"),
        ({"model": StandardScaler()}, "classifier or regressor"),
        ({"grid": {"depth": [1]}}, "grid cannot be used"),
        ({"n_components": 0.9}, "whole number"),
        ({"y": np.arange(5.5)}, "6 values, and the table 90 rows"),
        ({"y": np.arange(90) == 4}, "at least 5 rows each"),
        ({"metric": "acuracy"}, "accuracy"),
    ],
)
def test_refuses_bad_settings(change, message):
    rows, y = regression()
    with pytest.raises(el.InputError, match=message):
        el.predictor(rows, **{"y": y, **change})


def test_names_the_column_that_made_a_held_out_block_extrapolate():
    rows, y = regression()
    assert el.predictor(rows, y, n_components=3, ordered=True).stray is None
    rows[-10:, 0] += 1e4
    frame = pd.DataFrame(rows, columns=list("abcdefgh"))
    stray = el.predictor(frame, y, n_components=3, ordered=True).stray
    assert stray.column == "a"
    known = rows[:72, 0]
    assert stray.distance == pytest.approx((rows[:, 0].max() - known.mean()) / known.std(ddof=1))
