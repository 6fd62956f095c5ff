import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

import eigenlens as el
from eigenlens.analysis import outputs
from eigenlens.diagnostics import sample as survey
from eigenlens.io import files
from tests.planted import low_rank, with_singular_values

NAMES = ["sepal length", "sepal width", "petal length", "petal width"]


@pytest.fixture(scope="module")
def iris():
    bunch = load_iris()
    frame = pl.DataFrame(bunch.data, schema=NAMES, orient="row")
    return frame.with_columns(species=bunch.target_names[bunch.target])


def plant(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n_rows, 2)) @ rng.standard_normal((2, 8))
    return rows + 0.1 * rng.standard_normal(rows.shape) + 50


def test_iris_has_its_textbook_numbers(iris):
    result = el.analyze(iris)
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["explained_variance_ratio"] == pytest.approx([0.7296, 0.2285], abs=1e-4)
    assert found["reconstruction_error"] == pytest.approx(0.0419, abs=1e-4)
    assert found["columns"] == {"used": NAMES, "set_aside": {"species": "text"}}
    assert (found["rows"], found["missing_cells"], found["scaled"]) == (150, 0, True)
    axis = result.loadings["PC1"].to_numpy() / np.sqrt(found["explained_variance"][0])
    assert axis == pytest.approx([0.52, -0.27, 0.58, 0.56], abs=0.005)
    assert result.checklist.passed
    assert result["advice"] is not None
    for words in ("standardised", "72.96%", "k = 2", "0.0419", "petal length +0.99"):
        assert words in result.summary()


def test_scores_t2_and_spe_are_those_of_an_svd(iris):
    rows = iris[NAMES].to_numpy()
    u, s, _ = np.linalg.svd((rows - rows.mean(0)) / rows.std(0, ddof=1), full_matrices=False)
    scores = el.analyze(iris).scores
    assert scores.columns == ["species", "PC1", "PC2", "T2", "SPE", "outside"]
    np.testing.assert_allclose(abs(scores["PC1", "PC2"].to_numpy()), abs(u * s)[:, :2], atol=1e-10)
    np.testing.assert_allclose(scores["T2"], 149 * (u[:, :2] ** 2).sum(1))
    np.testing.assert_allclose(scores["SPE"], ((u * s)[:, 2:] ** 2).sum(1), atol=1e-12)


def test_a_saved_analysis_scores_rows_and_keeps_names_and_tags(iris, tmp_path):
    (tags := tmp_path / "tags.csv").write_text(
        "tag,description,unit\npetal length,花瓣长,cm\n", "utf-8"
    )
    result = el.analyze(iris, tags=tags, names={"PC1": "size"})
    assert "PC1 (size), holds 73%: 花瓣长" in result.summary()
    el.save(result, tmp_path / "model.npz")
    pca = el.load(tmp_path / "model.npz")
    np.testing.assert_allclose(pca.transform(iris[NAMES[::-1]]), result.scores["PC1", "PC2"])
    assert pca.to_model().component_names == {"PC1": "size"}
    assert pca.to_model().tags["petal length"].unit == "cm"


def test_descriptions_and_a_title_can_be_given_directly(iris, tmp_path):
    result = el.analyze(iris, tags={"petal length": "reach"}, title="Flowers")
    assert result.summary().startswith("Flowers: 150 rows")
    assert "holds 73%: reach, petal width" in result.summary()
    assert len(result.write(tmp_path)) == 4
    with pytest.raises(el.InputError, match="the tags name 'petal'"):
        el.analyze(iris, tags={"petal": "reach"})


@pytest.mark.parametrize("shape", [(15, 3), (200, 8), (50_000, 12), (60, 300)])
def test_healthy_data_raises_no_warning(shape):
    for seed in range(3):
        findings = el.analyze(low_rank(*shape, 2, 0.3, seed)).findings
        assert [found for found in findings if found.tone in ("warn", "bad")] == []


def test_a_tied_first_component_is_not_called_the_main_pattern():
    result = el.analyze(with_singular_values([3, 2.99, 0.5], 200, 6), scale=False)
    assert result.findings[1].headline.startswith("No pattern clearly leads.")


@pytest.mark.parametrize("given", ["name", "series"])
def test_a_target_stays_out_of_the_pca(iris, given):
    frame = pd.DataFrame(iris[NAMES].to_dict(as_series=False))
    target = "petal width" if given == "name" else frame["petal width"]
    result = el.analyze(frame, target=target, metric="r2")
    assert result.loadings["column"].to_list() == NAMES[:3]
    assert result.scores["petal width"].to_list() == iris["petal width"].to_list()
    assert result.choice.task.metric == "r2"


def test_classes_as_values_choose_k_and_fit_a_model(iris):
    rows, classes = iris[NAMES].to_numpy(), iris["species"].to_list()
    result = el.analyze(rows, "task", target=classes, model="linear")
    assert result.n_components == result.choice.task.k
    assert result.scores[:, 0].to_list() == classes
    assert "prediction" in result.to_dict()


def test_supplementary_columns_are_placed_but_not_fitted(iris):
    result = el.analyze(iris, supplementary="petal width", rotate="varimax")
    (placed,) = result.interpretation.supplementary
    expected = np.corrcoef(iris["petal width"], result.scores["PC1"])[0, 1]
    assert placed.correlations[0] == pytest.approx(expected)
    assert result.loadings.shape == (3, 5)
    np.testing.assert_allclose(
        np.cov(result.scores["RC1", "RC2"].to_numpy().T), np.eye(2), atol=1e-9
    )


def test_drifted_test_rows_fail_the_checklist_at_the_top_of_the_report():
    rows = plant(600)
    assert el.analyze(rows[:300], test=rows[300:]).checklist.passed
    result = el.analyze(rows[:300], test=plant(300, seed=1))
    assert "fits unseen rows worse" in next(f for f in result.findings if f.tone == "bad").headline


def test_clusters_join_the_scores_and_colour_them():
    rows, truth = make_blobs(150, 10, centers=3, random_state=0)
    result = el.analyze(rows, cluster=True)
    assert adjusted_rand_score(truth, result.scores["cluster"]) == 1
    assert result["cluster"].n_clusters == 3
    assert result.plot.scores().axes[0].get_legend().get_title().get_text() == "cluster"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "needs a column to predict"),
        ({"n_components": "task"}, "needs a column to predict"),
        ({"n_components": 0}, "at least 1"),
        ({"max_components": 0}, "at least 1"),
        ({"rotate": "sideways"}, "varimax.*oblimin"),
        ({"names": {"PC3": "x"}}, "no PC3 to name"),
        ({"names": {"first": "x"}}, "PC1=size"),
        ({"color": "petal"}, "did you mean 'petal length'"),
        ({"target": [1, 2]}, "2 values"),
        ({"cluster": "many"}, "a count"),
        ({"method": "ica"}, "one of pca"),
        ({"kernel": "rbf"}, "does not apply"),
        ({"method": "robust", "names": {"F1": "x"}}, "no F1 to name"),
        ({"delimiter": ";"}, "no reading option"),
    ],
)
def test_a_wrong_setting_says_what_is_allowed(iris, options, message):
    with pytest.raises(el.InputError, match=message):
        el.analyze(iris, **options)


def awkward():
    rng = np.random.default_rng(5)
    gappy = plant(40)
    gappy[3], gappy[rng.random(gappy.shape) < 0.1] = np.nan, np.nan
    return {
        "one column": rng.standard_normal((20, 1)),
        "two rows": rng.standard_normal((2, 3)),
        "rank one": np.outer(rng.standard_normal(12), [1.0, 2.0, 0.0]),
        "gaps and a blank row": gappy,
        "sparse": sparse.random(60, 30, 0.2, "csr", random_state=1),
    }


@pytest.mark.parametrize("kind", awkward())
def test_awkward_tables_get_a_report(kind):
    result = el.analyze(rows := awkward()[kind])
    assert result.scores.height == rows.shape[0]
    words = re.sub(r"<(script|style)>.*?</\1>|<[^>]*>", " ", result.to_html(), flags=re.DOTALL)
    assert not re.search(r"\b(nan|None(?! [a-z])|inf)\b", words + result.summary())


@pytest.fixture
def long_file(tmp_path, monkeypatch):
    """A file that counts as too large to hold, with one bad cell."""
    rows = plant(9000)
    rows[8765, 3] += 30
    pl.DataFrame(rows, schema=list("abcdefgh"), orient="row").write_csv(
        path := tmp_path / "long.csv"
    )
    whole = el.analyze(path)
    monkeypatch.setattr(files, "SMALL_BYTES", 100_000)
    monkeypatch.setattr(survey, "MAX_ROWS", 2000)
    return path, whole


def test_a_long_file_is_sampled_but_every_row_is_fitted_judged_and_scored(long_file):
    path, whole = long_file
    result = el.analyze(path)
    assert 2000 < result.view.table.n_rows <= 2100
    assert result.scores.columns == whole.scores.columns
    np.testing.assert_allclose(result.scores, whole.scores, atol=1e-7)
    ours, theirs = result.to_dict()["unusual"], whole.to_dict()["unusual"]
    assert ours["count"] == theirs["count"]
    assert [row["name"] for row in ours["worst"]] == [row["name"] for row in theirs["worst"]]
    assert (ours["worst"][0]["name"], ours["worst"][0]["causes"][0]["label"]) == ("row 8,766", "d")
    assert "sample of 2,000" in result.notes[-1]
    assert result.checklist.items[5].status == "pass"


def test_another_method_scores_every_row_of_a_long_file(long_file):
    result = el.analyze(long_file[0], 2, method="robust", cluster=2)
    assert result.scores.height == 9000
    assert result.scores["cluster"].n_unique() == 2
    assert result.to_model().schema.names() == tuple("abcdefgh")


def test_a_sampled_row_keeps_its_number_in_the_file(long_file):
    path, whole = long_file
    table = el.analyze(path).view.table
    np.testing.assert_array_equal(table.values, whole.view.table.values[table.row_numbers - 1])


def test_outputs_are_replaced_together_or_not_at_all(iris, tmp_path, monkeypatch):
    old = {path: path.read_bytes() for path in el.analyze(iris[20:40]).write(tmp_path)}

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(outputs, "dump_model", full)
    with pytest.raises(OSError, match="No space"):
        el.analyze(iris[:20]).write(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old


def test_the_count_of_unusual_rows_uses_the_limits_of_the_report(monkeypatch, tmp_path):
    monkeypatch.setattr(survey, "MAX_CELLS", 1)
    monkeypatch.setattr(survey, "_MIN_ROWS", 1000)
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((6000, 1200)) * np.linspace(0.2, 0.4, 6000)[:, None]
    rows += rng.standard_normal((6000, 2)) @ rng.standard_normal((2, 1200))
    times = np.datetime64("2020-01-01", "us") + np.arange(6000) * np.timedelta64(1, "m")
    times[-1] = np.datetime64("2021-06-01")
    result = el.analyze(pl.DataFrame(rows).with_columns(time=times), 2)
    study = result["pca"]
    assert study.fit.spectrum is None
    t2, spe = study.unusual.limits.bounds
    beyond = (result.scores["T2"] > t2) | (result.scores["SPE"] > spe)
    assert study.n_flagged == beyond.sum()
    assert "2020-01-01 to 2021-06-01" in result.summary()


def test_padded_codes_stay_distinct_classes(iris):
    frame = iris.with_columns(species=pl.Series(["010", "10", "020"]).gather(load_iris().target))
    assert len(el.analyze(frame, target="species", method="lda").embedding.names) == 2


def test_a_sensor_called_t2_colours_the_scores(iris):
    view = el.analyze(iris.rename({"petal width": "T2"}), color="t2").view
    np.testing.assert_array_equal(view.column()[1], iris["petal width"])


def test_columns_in_no_view_are_set_aside(iris):
    frame = iris.with_columns(extra=np.random.default_rng(0).random(150))
    found = el.analyze(frame, method="cca", views=["1-2", "3-4"]).to_dict()["columns"]
    assert (found["used"], found["set_aside"]["extra"]) == (NAMES, "in no view")


def test_a_spectrum_predicts_its_extract(shared):
    path = shared / "data/tables/beer_nir.csv"
    assert el.predictor(path, "Extract").beats_guessing
    assert el.choose_k(path, "Extract", scale=False).task.scores.max() > 0.9
