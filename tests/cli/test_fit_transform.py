"""`eigenlens fit` and `eigenlens transform`."""

import io
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA as PeerPCA

import eigenlens as el


@pytest.fixture
def iris(run):
    frame = pd.DataFrame(load_iris().data, columns=["长", "b", "c", "d"])
    frame.insert(0, "name", [f"{i:03}" for i in range(150)])
    frame.insert(3, "batch", 7.5)
    frame["species"] = np.repeat(["=setosa", "versicolor", "virginica"], 50)
    frame.to_csv("iris.csv", index=False)
    assert run("fit", "iris.csv", "-o", "m.npz").status == 0
    return frame


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("eigenlens.io.formats.text.SAMPLE_BYTES", 20_000)
    monkeypatch.setattr("eigenlens.io.formats.text._CHUNK_BYTES", 100_000)
    monkeypatch.setattr("eigenlens.io.files.SMALL_BYTES", 20_000)


def factors(n_rows):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, 8)) + rng.normal(0, 0.3, (n_rows, 8))
    return pd.DataFrame(rows.round(5), columns=list("abcdefgh"))


def test_the_summary(run, iris):
    summary = run("fit", "iris.csv", "-o", "m.npz", "--json").json
    assert_allclose(summary.pop("explained_variance_ratio"), [0.7296, 0.2285], atol=1e-4)
    assert summary.pop("reconstruction_error") == pytest.approx(0.0419, abs=1e-4)
    aside = {"name": "row counter", "batch": "constant", "species": "text"}
    assert summary == {
        "rows": 150,
        "columns": {"used": ["长", "b", "c", "d"], "set_aside": aside},
        "missing_cells": 0,
        "scaled": True,
        "n_components": 2,
        "notes": [],
    }
    assert "Set aside (constant): batch." in run("fit", "iris.csv", "-o", "m.npz").out


def test_scores_are_identical_in_any_column_order_and_after_loading(run, iris):
    iris.iloc[:, ::-1].to_csv("turned.csv", index=False, sep=";", decimal=",")
    for name in ("iris", "turned"):
        assert run("transform", "m.npz", f"{name}.csv", "-o", f"{name}.parquet").status == 0
    scores, turned = pd.read_parquet("iris.parquet"), pd.read_parquet("turned.parquet")
    assert list(scores) == ["name", "species", "PC1", "PC2"]
    pd.testing.assert_frame_equal(scores, turned[list(scores)], check_exact=True)
    assert_array_equal(scores[["PC1", "PC2"]], el.load("m.npz").transform(iris.iloc[:, ::-1]))
    rows = load_iris().data
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    assert_allclose(scores[["PC1", "PC2"]], PeerPCA(2).fit_transform(standard), atol=1e-9)


def test_the_rebuilt_table_keeps_names_units_and_the_other_columns(run, iris):
    run("fit", "iris.csv", "-o", "m.npz", "-k", "all")
    out = run("transform", "m.npz", "iris.csv", "--reconstruct").out
    rebuilt = pd.read_csv(io.StringIO(out), dtype={"name": str})
    pd.testing.assert_frame_equal(rebuilt, iris.replace("=setosa", "'=setosa"))


def test_one_row_with_a_saved_fill_value_and_one_of_nothing_but_gaps(run):
    frame = factors(200)
    frame.iloc[5, 0] = -9999
    frame.to_csv("train.csv", index=False)
    run("fit", "train.csv", "-o", "m.npz")
    Path("new.csv").write_text("a,b,c,d,e,f,g,h\n" + "NA," * 7 + "NA\n-9999" + ",1" * 7)
    outcome = run("transform", "m.npz", "new.csv")
    expected = el.load("m.npz").transform(np.array([[np.nan] * 8, [np.nan] + [1] * 7]))
    assert_allclose(pd.read_csv(io.StringIO(outcome.out), skip_blank_lines=False), expected)
    assert "1 row has no value at all" in outcome.err


@pytest.mark.parametrize("estimator", ["PCA", "KernelPCA"])
@pytest.mark.parametrize("named", [True, False])
def test_a_model_saved_from_python(run, estimator, named):
    frame = factors(50)
    data = frame if named else frame.to_numpy()
    el.save(fitted := getattr(el, estimator)(2).fit(data), "m.npz")
    frame.to_csv("t.csv", index=False)
    scores = pd.read_csv(io.StringIO(run("transform", "m.npz", "t.csv").out))
    assert_allclose(scores, fitted.transform(data), atol=1e-12)


def test_a_sparse_file(run):
    sparse.save_npz("t.npz", rows := sparse.random_array((80, 30), density=0.2, rng=0).tocsr())
    run("fit", "t.npz", "-o", "m.npz", "-k", "3", "--no-scale")
    scores = pd.read_csv(io.StringIO(run("transform", "m.npz", "t.npz").out))
    assert_allclose(scores, PeerPCA(3).fit_transform(rows.toarray()), atol=1e-6)


@pytest.mark.parametrize("gaps", [False, True])
def test_a_streamed_fit_is_the_fit_in_memory(run, small_chunks, gaps):
    frame = factors(6000)
    frame.loc[:4000, "a"] = np.nan if gaps else 1.0
    frame.assign(z=3.0).to_csv("t.csv", index=False)
    summary = run("fit", "t.csv", "-o", "m.npz", "-k", "3", "--json").json
    expected = el.PCA(3, scale=True).fit(frame).explained_variance_ratio_
    assert_allclose(summary["explained_variance_ratio"], expected, rtol=1e-6)
    assert (summary["missing_cells"], summary["columns"]["set_aside"]) == (
        4001 * gaps,
        {"z": "constant"},
    )
    assert (
        any("Mostly missing" in note and "'a' (67%)" in note for note in summary["notes"]) == gaps
    )


def test_memory_stays_flat_when_the_file_grows_tenfold(run, small_chunks):
    peaks = []
    for n_rows in (10_000, 10_000, 100_000):  # the first run also imports
        factors(n_rows).to_csv("t.csv", index=False)
        tracemalloc.start()
        assert run("fit", "t.csv", "-o", "m.npz").status == 0
        assert run("transform", "m.npz", "t.csv", "-o", "scores.csv").status == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv -o new.npz", "absent.csv"),
        ("fit iris.csv -o iris.csv", "one of the inputs"),
        ("fit *.csv -o iris.csv", "one of the inputs"),
        ("fit iris.csv -o m.npz -k 9", "between 1 and 4"),
        ("fit iris.csv -o m.npz --sep ab", "--sep"),
        ("fit iris.csv -o m.npz --encoding zip", "--encoding"),
        ("fit iris.csv -o m.npz --columns b,species", "'species' holds no numbers"),
        ("analyze iris.csv --method mixed --columns b,species", "every category that --exclude"),
        ("fit m.npz -o new.npz", "it is a model"),
        ("transform m.npz iris.csv -o m.npz", "one of the inputs"),
        ("transform iris.csv m.npz", "not an eigenlens model"),
    ],
)
def test_bad_input_leaves_every_file_as_it_was(run, iris, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(*arguments.split())
    assert outcome.status == 2
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("arguments", ["fit - -o new.npz", "transform m.npz -"])
def test_standard_input_without_the_heavy_imports(iris, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "eigenlens", *arguments.split()]
    done = subprocess.run(command, input=Path("iris.csv").read_bytes(), capture_output=True)
    assert done.returncode == 0
    assert b"species" in done.stdout
    assert b"sklearn" not in done.stderr
    assert b"scipy" not in done.stderr
