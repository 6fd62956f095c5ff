import shlex

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs, make_swiss_roll
from sklearn.feature_extraction.text import TfidfTransformer

import eigenlens as el
from benchmarks.tables import documents
from eigenlens.diagnostics.advice import recommend as advice_module
from eigenlens.diagnostics.advice.evidence import select_columns
from eigenlens.diagnostics.neighbourhoods import Neighbourhoods
from tests.planted import low_rank

each_seed = pytest.mark.parametrize("seed", range(5))


def gaussian(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n_rows, n_columns)) @ rng.standard_normal((n_columns, n_columns))


def spoiled(rows, seed):
    rows, rng = rows.copy(), np.random.default_rng(seed)
    sides = rng.choice([-5, 5], (len(rows) // 10, rows.shape[1]))
    rows[: len(sides)] = rows.mean(axis=0) + sides * rows.std(axis=0)
    return rows


@each_seed
@pytest.mark.parametrize(("n_rows", "noise"), [(500, 0.0), (3000, 0.3)])
def test_a_swiss_roll_calls_for_a_nonlinear_method(seed, n_rows, noise):
    advice = el.advise(make_swiss_roll(n_rows, noise=noise, random_state=seed)[0])
    assert advice.method in ("kernel", "tsne")
    assert "non-linear" in str(advice)
    assert "nearest neighbours" in str(advice)
    assert "intrinsic dimension is about" in str(advice.evidence)


@each_seed
@pytest.mark.parametrize("kind", ["scattered", "clustered", "clustered, on a round cloud"])
def test_scattered_outliers_call_for_robust_pca_and_a_group_for_clustering(seed, kind):
    rng = np.random.default_rng(seed + 100)
    rows = rng.standard_normal((500, 8)) if "round" in kind else gaussian(500, 8, seed)
    if kind == "scattered":
        rows = spoiled(rows, seed)
    else:
        rows[:40] += 6 * rows.std(axis=0) * rng.choice([-1, 1], 8)
    advice = el.advise(rows)
    if kind == "scattered":
        assert (advice.method, advice.command) == ("robust", "el.analyze(data, method='robust')")
    else:
        assert (advice.method, advice.command) == ("cluster", "el.analyze(data, cluster=True)")
        assert "40 rows form a group" in str(advice)
        assert "robust" not in str(advice)


@each_seed
def test_tf_idf_calls_for_truncated_svd(seed):
    weights = TfidfTransformer().fit_transform(documents(300, 800, 6000, seed))
    assert el.advise(weights).method == el.advise(weights.toarray()).method == "svd"


def test_customer_profiles_call_for_the_mixed_method(shared):
    path = shared / "data/tables/telco_customers.csv"
    assert el.advise(path).command == shlex.join(
        ["eigenlens", "analyze", str(path), "--method", "mixed"]
    )


@each_seed
def test_plain_pca_is_right_for_iris_and_clean_data(seed):
    iris = load_iris(as_frame=True)
    flowers = iris.data.assign(species=iris.target_names[iris.target])
    rng = np.random.default_rng(seed)
    for data in (
        flowers.sample(frac=1 - seed / 25, random_state=seed),
        load_wine().data,
        gaussian(500, 3, seed),
        gaussian(800, 10, seed),
        low_rank(60, 300, 3, noise=1.0, seed=seed),
        rng.standard_normal((400, 6)),
        rng.random((600, 5)),
        make_blobs(600, 10, random_state=seed)[0],
    ):
        assert el.advise(data).method == "pca"


def test_many_gaps_call_for_probabilistic_pca():
    rows = low_rank(200, 6, 2, noise=0.5)
    rows[np.random.default_rng(0).random(rows.shape) < 0.2] = np.nan
    assert el.advise(rows).method == "probabilistic"


def test_classes_along_a_discarded_direction_call_for_lda():
    rng = np.random.default_rng(0)
    grade, common = rng.integers(2, size=400), 5 * rng.standard_normal(400)
    rows = common[:, None] + 0.1 * rng.standard_normal((400, 4)) + np.outer(grade, [1, -1, 0, 0])
    frame = pl.DataFrame(rows).with_columns(grade=np.array(["good", "bad"])[grade])
    for advice in (el.advise(frame), el.advise(frame, "grade")):
        assert advice.command == "el.analyze(data, method='lda', target='grade')"
        assert "the discarded PC2" in advice.recommendations[0].evidence


def test_redundant_sensors_suggest_keeping_a_few():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.standard_normal((300, 3)), 4, axis=1) + 0.03 * rng.normal(size=(300, 12))
    assert [one.method for one in el.advise(rows).recommendations] == ["pca", "select"]
    chosen, share = select_columns(rows, 3)
    centred = rows - rows.mean(axis=0)
    left = np.linalg.lstsq(centred[:, chosen], centred)[1].sum()
    assert [j // 4 for j in chosen] == [0, 1, 2]
    assert share == pytest.approx(1 - left / np.sum(centred**2))


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_intrinsic_dimension_of_a_flat_cloud(dimension):
    rows = low_rank(1000, 9, dimension, noise=0)
    assert Neighbourhoods(rows).dimension == pytest.approx(dimension, rel=0.1)


def test_a_file_too_large_for_memory_calls_for_streaming(tmp_path, monkeypatch, run):
    pl.DataFrame(gaussian(50, 4, 0)).write_csv("big.csv")
    monkeypatch.setattr(advice_module, "fits_in_memory", lambda _: False)
    command = el.advise("big.csv").command
    assert command == "eigenlens fit big.csv -o model.npz"
    assert run(*shlex.split(command)[1:]).status == 0


@pytest.mark.parametrize("name", ["-rf.csv", "it's $(date); a 表.csv"])
def test_the_command_runs_as_given_whatever_the_names(run, name):
    frame = pl.DataFrame(spoiled(gaussian(200, 5, 0), 0), schema=["a", "b", "c", "d", "-e f"])
    frame.write_csv(name, separator=";")
    words = shlex.split(el.advise(name, sep=";", exclude="-e f", scale=False).command)
    outcome = run(*words[1:], "--json")
    assert outcome.json["columns"]["used"] == ["a", "b", "c", "d"]
    assert not outcome.json["scaled"]
    assert outcome.json["robust"]["outliers"] >= 20


@pytest.mark.parametrize(
    "rows",
    [
        [[1.5], [2.5], [4.1]],
        [[1.5, 2.1], [3.2, 5.5]],
        np.tile([[0.5, 1.5, 2.5], [1.5, 0.5, 3.1]], (100, 1)),
        np.vstack([np.full((190, 3), 0.5), gaussian(10, 3, 0)]),
    ],
)
def test_degenerate_tables_get_an_answer(rows):
    assert el.advise(np.array(rows)).method == "pca"
