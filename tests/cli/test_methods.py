"""`eigenlens analyze --method`, and `eigenlens transform` of the models that it saves."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import eigenlens as el
from eigenlens.methods.neighbour_map import fit as neighbour_maps
from eigenlens.methods.registry import METHODS
from tests.planted import low_rank

COLUMNS = ["heat_in", "heat_out", "heat_<b>", "流量1", "流量2", "流量3"]
SAVING = [name for name in METHODS if name not in ("pca", "tsne", "umap")]


@pytest.fixture
def plant(run):
    """A small, untidy table: gaps, a blank row, an outlier, an identifier and two labels."""
    rows = low_rank(90, 6, 2, noise=0.3) + 20
    frame = pd.DataFrame(rows.round(4), columns=COLUMNS)
    frame.iloc[5, 1] += 30
    frame["grade"] = np.where(rows[:, 0] > 20, "high", "low")
    frame["line"] = np.array(["1", "2", "3+"])[np.arange(90) % 3]
    frame.insert(0, "batch", [f"B{i:03}" for i in range(90)])
    frame.to_csv("whole.csv", index=False)
    frame.loc[[3, 40], "流量2"] = np.nan
    frame.loc[60, COLUMNS] = np.nan
    frame.to_csv("plant.csv", index=False)
    return frame


@pytest.mark.parametrize("method", SAVING)
def test_a_method_reports_and_its_model_scores_new_rows(run, plant, method):
    path = "whole.csv" if method == "svd" else "plant.csv"
    target = ["--target", "grade"] if method == "lda" else []
    outcome = run("analyze", path, "--method", method, *target, "-o", "out", "--json")
    assert outcome.status == 0, outcome.err
    assert method in outcome.json
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Other methods" in page
    assert "heat_<b>" not in page
    picked = [3, 4, 7]  # one has a gap, and in these rows `line` looks like numbers
    new = pd.read_csv(path).iloc[picked, ::-1]
    new.to_csv("new.csv", index=False)
    assert run("transform", "out/model.npz", "new.csv", "-o", "scores.csv").status == 0
    model = el.load("out/model.npz")
    names = list(model.get_feature_names_out())
    expected = pd.read_csv("out/scores.csv").iloc[picked][names]
    np.testing.assert_allclose(pd.read_csv("scores.csv")[names], expected, atol=1e-6)
    np.testing.assert_allclose(model.transform(new), expected, atol=1e-6)
    rebuilt = run("transform", "out/model.npz", "new.csv", "-o", "back.csv", "--reconstruct")
    if method in ("mixed", "lda"):
        assert (rebuilt.status, "no way back" in rebuilt.err) == (2, True)
    else:
        used = list(model.feature_names_in_)
        errors = pd.read_csv("back.csv")[used].to_numpy() - new[used].to_numpy()
        assert np.nanmean(np.abs(errors)) < 1


def test_transform_needs_no_scikit_learn(run, plant):
    el.save(el.KernelPCA().fit(plant[COLUMNS]), "model.npz")
    command = [sys.executable, "-X", "importtime", "-m", "eigenlens", "transform"]
    done = subprocess.run([*command, "model.npz", "plant.csv", "-o", "s.csv"], capture_output=True)
    assert done.returncode == 0
    assert b"eigenlens.methods.kernel" in done.stderr or b"methods.kernel.kernels" in done.stderr
    assert b"sklearn" not in done.stderr


def test_the_robust_methods_name_the_outlier(plant):
    assert "B005" in el.analyze(plant, 2, method="robust").findings[0].detail
    assert "heat_out in B005" in el.analyze(plant, method="pursuit").findings[0].detail


def test_cca_scores_rows_that_have_only_the_first_view(run, plant):
    outcome = run(
        "analyze", "plant.csv", "--method", "cca", "--view", "流量*", "-o", "out", "--json"
    )
    assert outcome.json["cca"]["correlations"][0] > 0.9
    plant[COLUMNS[3:]].to_csv("new.csv", index=False)
    assert run("transform", "out/model.npz", "new.csv", "-o", "scores.csv").status == 0


def test_tsne_says_that_it_cannot_place_new_rows(run, plant, monkeypatch):
    monkeypatch.setitem(neighbour_maps.MAX_MAPPED_ROWS, "tsne", 60)
    outcome = run("analyze", "plant.csv", "--method", "tsne", "-o", "out")
    assert "t-SNE cannot place new rows." in outcome.out
    assert "Only 60 of 90 rows were placed." in outcome.out
    assert not Path("out/model.npz").exists()
    assert pd.read_csv("out/scores.csv")["TSNE2"].count() == 60


@pytest.mark.parametrize("method", ["tsne", "umap"])
def test_a_map_keeps_the_neighbours_that_pca_loses(method):
    if method == "umap" and not find_spec("umap"):
        pytest.skip("the umap extra is not installed")
    turn = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    knot = np.column_stack([f(i * turn) for i in (1, 5, 7) for f in (np.sin, np.cos)])
    found = el.analyze(knot * [0.9, 0.9, 1, 1, 0.3, 0.3], method=method, scale=False)[method]
    assert found.kept > found.kept_linear + 0.2


def test_a_sparse_file_goes_through_truncated_svd(run):
    counts = sparse.random_array((80, 200), density=0.05, format="csr", rng=0)
    sparse.save_npz("words.npz", counts)
    found = run("analyze", "words.npz", "--method", "svd", "-k", "3", "--json").json
    expected = np.linalg.svd(counts.toarray(), compute_uv=False)[:3]
    np.testing.assert_allclose(found["svd"]["singular_values"], expected)
    assert (found["scaled"], found["advice"]["method"]) == (False, "svd")


def test_the_mixed_method_uses_the_labels_but_not_the_target(run, plant):
    found = run("analyze", "plant.csv", "--method", "mixed", "--target", "grade", "--json").json
    assert found["mixed"]["levels"] == {"line": ["1", "2", "3+"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method ica", "must be one of pca, robust"),
        ("--method lda", "--target"),
        ("--method lda --target heat_in", "is a quantity"),
        ("--method robust --gamma 2", "does not apply"),
        ("--method cca --view heat_in,nope", "names 'nope', which is no column"),
        ("--method multiview --columns heat_in,heat_out", "--view"),
        ("--method tsne -k 5", "1, 2 or 3 dimensions"),
        ("--method kernel -k mle", "kernel PCA keeps a share"),
        ("--method svd", "missing values (NaN) in columns 'heat_in'"),
    ],
)
def test_a_wrong_request_gets_one_message(run, plant, arguments, message):
    outcome = run("analyze", "plant.csv", *arguments.split())
    assert outcome.status == 2
    assert message in " ".join(outcome.err.split())
