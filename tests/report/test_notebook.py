import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from tests.planted import by_svd, low_rank

ROWS = low_rank(150, 12, 3)
INDEXES = {
    "names": pd.Index([f"lot {i}" for i in range(150)]),
    "shuffled": pd.Index(np.random.default_rng(0).permutation(150) + 1000),
    "times": pd.date_range("2026-01-01", periods=150, tz="Asia/Shanghai", name="when")[::-1],
    "levels": pd.MultiIndex.from_product([list("abc"), range(50)], names=["line", "batch"]),
}


def frame_with(index):
    return pd.DataFrame(ROWS, index=index).add_prefix("v")


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_tables_of_rows_join_back_to_the_input(index):
    frame = frame_with(index)
    result = el.analyze(frame, 3, scale=False, cluster=2)
    expected = (ROWS - ROWS.mean(axis=0)) @ by_svd(ROWS)[1][0]
    assert_allclose(frame.join(result.frames.scores)["PC1"], expected, atol=1e-9)
    assert result["cluster"].frames.labels.index.equals(index)
    assert el.cluster(frame, 2).frames.labels.index.equals(index)
    assert el.Monitor().fit(frame).scan(frame).frames.rows.index.equals(index)


def test_chosen_rows_keep_their_labels():
    frame = frame_with(INDEXES["names"])
    scores = el.analyze(frame, 2, where="v0 > 0").frames.scores
    assert scores.index.equals(frame.index[frame["v0"] > 0])


def test_the_other_tables():
    frame = frame_with(INDEXES["names"]).assign(y=ROWS[:, 0] + ROWS[:, 1])
    result = el.analyze(frame, 3, target="y", model="linear", cluster=2)
    frames, values = result.frames, by_svd(ROWS, scale=True)[0]
    assert_allclose(frames.variance["cumulative"], values[:3].cumsum() / 12)
    assert_allclose((frames.loadings**2).sum(), values[:3])
    assert_allclose(frames.cos2, frames.loadings**2)
    assert_allclose(frames.contributions.sum(), 1)
    assert frames.rules.loc["kaiser", "k"] == (values > 1).sum()
    assert frames.checklist["status"].tolist() == [item.status for item in result.checklist.items]
    assert result["cluster"].frames.profile.shape == (12, 3)
    predictor = result["predictor"]
    assert predictor.frames.coefficients.index.tolist() == frame.columns[:12].tolist()
    assert predictor.frames.folds["with_pca"].mean() == pytest.approx(predictor.score)
    assert "scores, loadings" in repr(frames)


@pytest.mark.parametrize("method", ["pca", "robust", "pursuit", "kernel", "factor", "sparse"])
def test_a_result_and_its_parts_print_briefly(method):
    result = el.analyze(frame_with(None), 3, method=method)
    parts = [result, result.embedding, result[method]]
    if method == "pca":
        found = result.interpretation
        parts += [found, *filter(dataclasses.is_dataclass, vars(found).values())]
    assert [type(part).__name__ for part in parts if len(repr(part)) > 1000] == []


@pytest.mark.parametrize("estimator", [el.PCA(3), el.FactorAnalysis(2), el.SparsePCA(2)], ids=repr)
def test_an_estimator_draws_its_own_numbers(estimator):
    frame = frame_with(None)
    assert not hasattr(estimator, "plot")
    plot = estimator.fit(frame).plot
    bars = plot.scree().axes[0].patches[:2]
    assert_allclose([bar.get_height() for bar in bars], estimator.explained_variance_ratio_[:2])
    drawn = plot.scores(frame, color="v0").axes[0].collections
    points = np.vstack([dots.get_offsets() for dots in drawn])
    assert_allclose(np.sort(points[:, 1]), np.sort(estimator.transform(frame)[:, 1]))
    assert len(plot.biplot(frame).axes[0].patches) >= 3  # the arrows
    assert plot.loadings().axes
