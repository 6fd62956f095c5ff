"""Whatever `analyze` fits, its model file applies: `transform` writes what scores.csv had."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsClassifier

import eigenlens as el
from tests.stored.fixtures import command

COMBINATIONS = [
    {"rotate": "promax", "cluster": 3},
    {"cluster": "dbscan", "scale": False},
    {"method": "robust", "cluster": 2},
    {"method": "probabilistic"},
    {"method": "cca", "views": ["a,b", "c,d"]},
    {"method": "mixed", "cluster": 2},
    {"method": "lda", "target": "kind", "n_components": 1, "model": "linear"},
    {"preprocess": ["log:a,b", "msc"], "target": "y", "model": "pls"},
    {"preprocess": "clr", "exclude": "y", "target": "kind", "model": "pls", "cluster": 2},
    {"target": "y", "model": "svm", "max_components": 2},
    {"method": "mixed", "preprocess": "sqrt", "target": "y", "model": "linear"},
    {"method": "kernel", "target": "kind", "model": "svm"},
    {"method": "cca", "views": ["a,b", "c,d"], "preprocess": "log:a,c"},
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=90)
    hidden = rng.normal(size=(90, 2)) + 3 * kind[:, None]
    values = 20 + hidden @ rng.normal(size=(2, 6)) + 0.2 * rng.normal(size=(90, 6))
    values[[3, 40], [1, 3]] = np.nan
    frame = pl.DataFrame(values, schema=list("abcdef"), nan_to_null=True).with_columns(
        name=pl.Series([f"item {i}" for i in range(90)]),
        kind=np.array(["low", "high"])[kind],
        y=30 + hidden @ [1.0, -2.0] + 0.1 * rng.normal(size=90),
    )
    frame.write_csv(path := tmp_path_factory.mktemp("chain") / "rows.csv")
    return path


def transformed(folder, rows):
    command("transform", folder / "model.npz", rows, "-o", folder / "again.csv")
    return pl.read_csv(folder / "again.csv")


@pytest.mark.parametrize("options", COMBINATIONS, ids=str)
def test_transform_writes_what_scores_csv_had_and_one_row_alone_the_same(file, tmp_path, options):
    analysis = el.analyze(file, **{"n_components": 2} | options)
    el.save(analysis, tmp_path / "model.npz")
    assert_frame_equal(transformed(tmp_path, file), analysis.scores, rel_tol=1e-9)
    assert_frame_equal(analysis.transform(file), analysis.scores, rel_tol=1e-9)

    loaded = el.load(tmp_path / "model.npz")
    scores = analysis.scores.select(analysis.embedding.names)
    np.testing.assert_allclose(loaded.transform(pl.read_csv(file)), scores, atol=1e-9)

    pl.read_csv(file)[40].write_csv(tmp_path / "one.csv")
    assert_frame_equal(transformed(tmp_path, tmp_path / "one.csv"), analysis.scores[40])


def test_a_row_far_from_the_training_rows_is_flagged(file):
    rows = pl.read_csv(file).head(2).with_columns(a=pl.col("a") + np.array([0, 50]))
    assert el.analyze(file, 2).transform(rows)["outside"].to_list() == [False, True]


def test_new_rows_of_a_wide_table_are_seldom_flagged():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(440, 6)) @ rng.normal(size=(6, 200)) + rng.normal(size=(440, 200))
    assert el.analyze(rows[:40], 6).transform(rows[40:])["outside"].mean() < 0.06


def test_a_saved_analysis_predicts_without_the_target_or_scikit_learn(file, tmp_path):
    analysis = el.analyze(file, 2, target="kind", model="svm", cluster=2, preprocess="savgol:3:1")
    el.save(analysis, model := tmp_path / "model.npz")
    pl.read_csv(file).drop("kind").write_csv(new := tmp_path / "new.csv")
    script = (
        "import sys, atexit; from eigenlens.cli.app import main;"
        "atexit.register(lambda: print({'sklearn', 'scipy.stats'} & set(sys.modules))); main()"
    )
    arguments = ["transform", model, new, "-o", tmp_path / "out.csv"]
    run = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert run.stdout.strip() == "set()"
    written, loaded = pl.read_csv(tmp_path / "out.csv"), el.load(model)
    assert (written["prediction"] == pl.read_csv(file)["kind"]).mean() > 0.9
    for predicted in (loaded.predict(new), analysis["predictor"].predict(new)):
        assert predicted.tolist() == written["prediction"].to_list()
    for clusters in (loaded.predict_cluster(new), analysis["cluster"].predict(new)):
        assert clusters.tolist() == written["cluster"].to_list()


def test_a_long_table_is_treated_and_predicted_batch_by_batch(file, monkeypatch):
    monkeypatch.setattr("eigenlens.diagnostics.sample.MAX_ROWS", 60)
    monkeypatch.setattr("eigenlens.diagnostics.sample._MIN_ROWS", 60)
    analysis = el.analyze(file, 2, target="y", lags=1, preprocess="log", cluster=2)
    assert analysis.rows.sampled
    assert_frame_equal(analysis.transform(file), analysis.scores)


def test_a_model_of_your_own_predicts_but_is_not_saved(file):
    analysis = el.analyze(file, 2, target="kind", model=KNeighborsClassifier(), max_components=2)
    assert "prediction" in analysis.transform(file).columns
    assert not hasattr(el.PCA.from_model(analysis.to_model()), "predict")
    assert "does not hold this predictor" in analysis.summary()


def test_rebuilt_rows_come_back_in_their_own_units(file, tmp_path):
    command("fit", file, "--preprocess", "log", "-k", "7", "-o", model := tmp_path / "model.npz")
    command("transform", model, file, "--reconstruct", "-o", tmp_path / "rebuilt.npy")
    command("transform", model, file, "-o", tmp_path / "scores.npy")
    rows = pl.read_csv(file).drop("name", "kind").to_numpy()
    np.testing.assert_allclose(np.load(tmp_path / "rebuilt.npy")[:3], rows[:3])
    rebuilt = el.load(model).inverse_transform(np.load(tmp_path / "scores.npy"))
    np.testing.assert_allclose(rebuilt[:3], rows[:3])


def test_few_new_rows_are_outside_when_some_rows_are_noisier_than_others():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2_100, 200)) * rng.uniform(0.7, 1.3, (2_100, 1))
    rows = rng.normal(size=(2_100, 3)) @ rng.normal(size=(3, 200)) + 0.3 * noise
    analysis = el.analyze(rows[:100], 8, scale=False)
    assert analysis.transform(rows[100:])["outside"].mean() < 0.03
    assert analysis.transform(rows[100:] + rng.normal(0, 0.6, (2_000, 200)))["outside"].all()


@pytest.mark.parametrize("n_fitted", [250, 2_000])
def test_heavy_tails_leave_two_percent_outside_and_outliers_do_not_hide_their_like(n_fitted):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8_000, 3)) @ rng.normal(size=(3, 12)) + rng.normal(0, 0.3, (8_000, 12))
    rows *= np.sqrt(8 / rng.chisquare(8, (8_000, 1)))  # Student's t
    assert 0.005 < el.analyze(rows[:n_fitted], 3).transform(rows[2_000:])["outside"].mean() < 0.035
    rows[::40] += rng.normal(0, 3, (200, 12))
    assert el.analyze(rows[:n_fitted], 3).transform(rows[2_000::40])["outside"].mean() > 0.95
