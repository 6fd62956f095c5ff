from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import eigenlens as el
from eigenlens.core.rank.folds import split_rows
from eigenlens.diagnostics.choose_k.task import task_curve
from eigenlens.table.target import as_target
from tests.planted import by_svd, with_singular_values


def signal_in(component, n_rows=400):
    rows = with_singular_values(
        np.geomspace(10, 5, 20) / np.where(np.arange(20) < component, 1, 8), n_rows, 20
    )
    score = rows @ by_svd(rows)[1][component - 1]
    return rows, score / score.std() + 0.2 * np.random.default_rng(1).standard_normal(n_rows)


def test_scores_are_those_of_a_pipeline_refitted_for_each_k():
    rows, y = load_wine(return_X_y=True)
    model = SVC(kernel="linear")
    curve = task_curve(rows, as_target(y), scale=True, estimator=model, metric="f1_macro")
    for k in (1, 2, 5):
        pipeline = make_pipeline(StandardScaler(), PCA(k), model)
        folds = cross_val_score(
            pipeline, rows, y, cv=split_rows(178, classes=y), scoring="f1_macro"
        )
        assert curve.scores[k - 1] == pytest.approx(folds.mean())
        assert curve.errors[k - 1] == pytest.approx(folds.std(ddof=1) / np.sqrt(5))


@pytest.mark.parametrize("component", [3, 12, 17])
@pytest.mark.parametrize("metric", [None, "neg_mean_absolute_error"])
def test_the_smallest_sufficient_k_is_found(component, metric):
    rows, y = signal_in(component, 4000)
    curve = task_curve(rows, as_target(y), scale=False, metric=metric)
    assert (curve.k, curve.learned) == (component, True)


def test_task_is_a_value_of_n_components_and_obeys_the_budget():
    rows, y = signal_in(4, 2000)
    assert el.PCA("task").fit(rows, np.where(y > 0, "good", "bad")).n_components_ == 4
    assert el.PCA("task", max_components=2).fit(rows, y).n_components_ <= 2
    with pytest.raises(el.InputError, match="fit\\(X, y\\)"):
        el.PCA("task").fit(rows)


def test_blocks_of_time_show_that_a_wandering_target_cannot_be_learned():
    walks = np.random.default_rng(0).standard_normal((500, 21)).cumsum(axis=0)
    rows, target = walks[:, 1:], as_target(walks[:, 0])
    assert task_curve(rows, replace(target, ordered=False), scale=True).scores.max() > 0.8
    assert not task_curve(rows, target, scale=True, ordered=True).learned


def test_a_drifting_target_that_the_columns_do_give_is_learned_in_blocks():
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(5.0), 100)
    rows = level[:, None] + 0.2 * rng.standard_normal((500, 6))
    curve = task_curve(rows, as_target(level + 0.02 * rng.random(500)), scale=True, ordered=True)
    assert (curve.k, curve.learned) == (1, True)


def test_counts_that_are_only_to_be_shown_do_not_move_the_choice():
    rows, y = signal_in(17)
    plain, shown = (task_curve(rows, as_target(y), scale=False, include=k) for k in ([], [12, 19]))
    assert (shown.k, {12, 19} <= set(shown.counts)) == (plain.k, True)


def test_unknown_targets_gaps_and_a_rare_class():
    rows, y = load_iris(return_X_y=True)
    rows[::7, 1], rows[5] = np.nan, np.nan
    labels = np.array([None, "rare", *map(str, y[2:])], dtype=object)
    curve = task_curve(rows, as_target(labels), scale=True, metric="accuracy")
    assert curve.n_rows == 149
    assert curve.scores.max() > 0.9


@pytest.mark.parametrize(
    ("values", "metric", "classes"),
    [
        ([0, 1, 1, 0], None, ("0", "1")),
        ([0, 1, 1, 0], "r2", None),
        ([True, False, True, True], None, ("False", "True")),
        (pd.Series(["好", None, "差", "好"], dtype="string"), None, ("好", "差")),
        (pd.Series([1.5, None, 2.5], dtype="Float64"), None, None),
        (list(range(20)) * 3, None, None),
        (list(range(12)) * 3, "accuracy", tuple(map(str, range(12)))),
    ],
)
def test_a_target_is_classes_or_a_quantity(values, metric, classes):
    assert as_target(values, metric=metric).classes == classes


@pytest.mark.parametrize(
    ("values", "metric", "message"),
    [
        ([1] * 40, None, "fewer than two"),
        ([f"id{i}" for i in range(40)], None, "too many to learn"),
        (["a", "b"] * 20, "r2", "needs numbers"),
        ([0.5, np.inf] * 20, None, "infinite in row 2"),
        ([0, 1] * 20, "acuracy", "try accuracy"),
        ([0, 1, 2, 3] * 10, "f1", "choose a metric that suits"),
        ([0, 1] * 10, None, "20 values"),
    ],
)
def test_bad_targets_and_metrics_are_explained(values, metric, message):
    rows = signal_in(1, 40)[0]
    with pytest.raises(el.InputError, match=message):
        task_curve(rows, as_target(values, metric=metric), scale=True, metric=metric)
