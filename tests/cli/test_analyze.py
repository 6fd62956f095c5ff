import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

OUTPUTS = {"report.html", "scores.csv", "loadings.csv", "model.npz"}


@pytest.fixture
def table(run):
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=["=a", "宽", "c", "d"])
    frame.insert(0, "batch", [f"B{i:03}" for i in range(150)])
    frame.insert(1, "when", pd.date_range("2024-03-01", periods=150, freq="h"))
    frame.assign(grade=iris.target_names[iris.target]).to_csv("t.csv", index=False)
    return "t.csv"


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_the_demo_analyses_iris(run):
    done = run("demo")
    assert (done.status, done.err) == (0, "")
    assert all(words in done.out for words in ("72.96%", "22.85%", "95.81%", "0.0419"))
    assert names_in("eigenlens-output/demo-iris") == OUTPUTS


def test_names_times_and_labels_travel_with_scores_that_the_model_reproduces(run, table):
    options = "--target grade --name pc1=size --rotate varimax --color c -k all --max-components 3"
    found = run("analyze", table, "--json", *options.split()).json
    assert found["columns"]["used"] == ["=a", "宽", "c", "d"]
    assert (found["n_components"], found["components"][0]["name"]) == (3, "size")
    out = Path("eigenlens-output/t")
    assert names_in(out) == {*OUTPUTS, ".source"}
    scores, source = pd.read_csv(out / "scores.csv"), pd.read_csv(table)
    assert scores[["batch", "when", "grade"]].equals(source[["batch", "when", "grade"]])
    assert pd.read_csv(out / "loadings.csv")["column"].tolist() == ["'=a", "宽", "c", "d"]
    assert run("transform", out / "model.npz", table, "-o", "again.csv").status == 0
    kept = ["PC1", "PC2", "PC3"]
    np.testing.assert_allclose(pd.read_csv("again.csv")[kept], scores[kept], atol=1e-12)


def test_ldpe_loses_its_row_counter(run, shared):
    folder = shared / "data" / "tables"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))["ldpe.csv"]
    found = run("analyze", folder / "ldpe.csv", "--json").json
    assert len(found["columns"]["used"]) == expected["numeric_columns"]
    assert found["explained_variance_ratio"][:3] == pytest.approx(expected["top3_ratio"], abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "count"), [("--cluster t.csv", 2), ("t.csv --cluster 4 --method kernel", 4)]
)
def test_the_value_of_cluster_is_optional(run, table, arguments, count):
    assert run("analyze", *arguments.split(), "-o", "out").status == 0
    assert pd.read_csv("out/scores.csv")["cluster"].nunique() == count


def test_an_input_is_never_written_over(run, table):
    before = Path(table).rename("scores.csv").read_bytes()
    done = run("analyze", "scores.csv", "-o", ".")
    assert (done.status, "is one of the inputs" in done.err) == (2, True)
    assert names_in(".") == {"scores.csv"}
    assert Path("scores.csv").read_bytes() == before


def test_a_map_is_not_left_beside_another_analysis_model(run, table):
    Path("model.npz").write_text("old")
    done = run("analyze", table, "--method", "tsne", "-o", ".")
    assert (done.status, "model.npz is from another analysis" in done.err) == (2, True)
    assert names_in(".") == {table, "model.npz"}


@pytest.mark.parametrize(
    "arguments",
    ["missing.csv", "t.csv -k some", "t.csv --name size", "t.csv --target e", "t.csv -o t.csv"],
)
def test_bad_input_gives_one_message_and_no_files(run, table, arguments):
    done = run("analyze", *arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert names_in(".") == {table}


def test_standard_input_is_analysed_without_loading_scikit_learn(table):
    command = [sys.executable, "-X", "importtime", "-m", "eigenlens", "analyze", "-", "--json"]
    done = subprocess.run(command, input=Path(table).read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["rows"] == 150
    assert b"sklearn" not in done.stderr
    assert b"scipy.stats" not in done.stderr


def test_another_table_of_the_same_name_gets_its_own_folder(run, table):
    Path("other").mkdir()
    pd.read_csv(table)[:100].to_csv("other/t.csv", index=False)
    paths = table, "other/t.csv", table
    folders = [Path(run("analyze", path, "--json").json["files"][0]).parent.name for path in paths]
    assert folders == ["t", "t-2", "t"]
    assert len(pd.read_csv("eigenlens-output/t-2/scores.csv")) == 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o report.html", "takes a folder"),
        ("--exclude grad", "did you mean 'grade'"),
        ("-k 90", "a share is written 0.9"),
        ("--method robust --nonzero 2", "--nonzero does not apply"),
        ("--method factor --no-scale", "--no-scale does not apply"),
    ],
)
def test_a_slip_is_named(run, table, options, cause):
    done = run("analyze", table, *options.split())
    assert done.status == 2
    assert cause in " ".join(done.err.split())


def test_a_closed_pipe_is_status_141(run, table):
    assert run("fit", table, "-o", "m.npz").status == 0
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [sys.executable, "-m", "eigenlens", "transform", "m.npz", table]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_transform_refuses_a_model_without_scores(run, table):
    assert run("monitor", "fit", table, "-o", "m.npz", "--false-alarm-rate", "2%").status == 0
    done = run("transform", "m.npz", table)
    assert done.status == 2
    assert "monitor run" in " ".join(done.err.split())


@pytest.mark.filterwarnings("always:.*from an earlier run")
def test_an_earlier_workbook_is_mentioned_once(run, table):
    run("analyze", table, "-o", "out", "--xlsx")
    assert "".join(run("analyze", table, "-o", "out")[1:]).count("results.xlsx") == 1
