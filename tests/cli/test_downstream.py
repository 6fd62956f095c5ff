"""`analyze --cluster` and `analyze --model`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.downstream import groups
from tests.browser import chromium, visit  # noqa: F401


@pytest.fixture
def truth(tmp_path):
    rows, labels = groups(240, 60, 3, seed=0)
    frame = pd.DataFrame(rows).add_prefix("测点").rename(columns={"测点0": "<script>"})
    frame.iloc[::9, 4] = np.nan
    frame["grade"] = np.array(["<b>", "$x$", "优"])[labels]
    frame.to_csv(tmp_path / "lots.csv", index=False)
    return labels


@pytest.mark.parametrize("spec", ["auto", "3", "dbscan"])
def test_clusters_reach_the_scores_file(run, truth, spec):
    found = run("analyze", "lots.csv", "--cluster", spec, "-o", "out", "--json").json["clusters"]
    labels = pd.read_csv("out/scores.csv")["cluster"]
    assert adjusted_rand_score(truth, labels) > 0.95
    assert found["sizes"] == labels[labels >= 0].value_counts().sort_index().tolist()
    means = pd.read_csv("lots.csv")["测点4"].groupby(labels).mean().loc[0:]
    assert found["means"]["测点4"] == pytest.approx(means.tolist())


def test_the_report_has_both_sections(run, truth, visit):  # noqa: F811
    options = ("--cluster", "3", "--target", "grade", "--model", "linear", "--max-components", "3")
    outcome = run("analyze", "lots.csv", *options, "-o", "out")
    assert "grade is predicted with accuracy" in outcome.out
    seen = visit(Path("out/report.html").resolve())
    text = seen.page.inner_text("body")
    assert not seen.errors
    assert all(words in text for words in ("Did PCA help?", "Coefficients in the", "as <b>"))


def test_beer_extract_is_read_off_its_spectrum(run, shared):
    options = ("--no-scale", "--target", "Extract", "--model", "linear", "--json")
    found = run("analyze", shared / "data/tables/beer_nir.csv", *options).json["prediction"]
    assert found["with_pca"]["score"] > 0.85 > 0 > found["baseline"]
    assert len(found["coefficients"]["values"]) == 926
