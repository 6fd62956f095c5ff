"""Composite rankings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import rankdata, zscore

import eigenlens as el
from eigenlens.diagnostics import sample
from tests.planted import indicators


@pytest.mark.parametrize(("name", "k"), [("provinces_spending", 2), ("cement_firms", 3)])
def test_the_rotated_composite_matches_r(shared, reference, name, k):
    known = reference("composite_scores.json")[name]
    analysis = el.analyze(shared / "reference" / f"{name}.csv", k, rank=True, rotate="varimax")
    found, composite = analysis.to_dict(), list(known["composite"].values())
    assert analysis.scores["composite"].to_list() == pytest.approx(composite, abs=1e-6)
    assert analysis.scores["rank"].to_list() == rankdata(np.negative(composite)).tolist()
    for key in ("rotated_loadings", "score_coefficients"):
        np.testing.assert_allclose(found["tables"][key], known[key], atol=1e-6)
    assert found["suitability"]["kmo"] == pytest.approx(known["kmo"])
    assert found["suitability"]["bartlett"]["chi2"] == pytest.approx(known["bartlett"]["chi2"])


@pytest.mark.parametrize("seed", range(3))
def test_the_plain_composite_is_the_textbooks(seed):
    frame = indicators(seed=seed)
    standard = zscore(frame.drop("region").to_numpy(), ddof=1) * [1, 1, 1, 1, 1, -1]
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(np.cov(standard.T)))
    k = np.searchsorted(values.cumsum() / 6, 0.85) + 1
    weights = (vectors * np.sign(vectors.sum(axis=0)))[:, :k] @ values[:k] / values[:k].sum()
    analysis = el.analyze(frame, rank=True, reverse="debt")
    assert analysis.n_components == k
    np.testing.assert_allclose(analysis.scores["composite"], standard @ weights, atol=1e-10)
    np.testing.assert_allclose(analysis.ranking.indicator_weights[:5], weights[:5], atol=1e-10)
    assert (analysis.ranking.weights > 0).all()


@pytest.mark.parametrize("options", [{"rotate": "oblimin"}, {"method": "factor"}, {"scale": False}])
def test_reversing_is_negating(options):
    frame = indicators()
    turned = el.analyze(frame, 2, rank=True, reverse=["debt"], **options)
    negated = el.analyze(frame.with_columns(-pl.col("debt")), 2, rank=True, **options)
    np.testing.assert_allclose(turned.scores["composite"], negated.scores["composite"], atol=1e-5)


def test_a_forgotten_reversal_and_an_arbitrary_direction_are_named():
    forgotten = el.analyze(indicators(), 1, rank=True)
    assert "A better value of debt lowers the composite." in forgotten.summary()
    assert el.analyze(indicators(), 2, rank=True, reverse="debt").ranking.arbitrary == [1]
    rotated = el.analyze(indicators(), 2, rank=True, reverse="debt", rotate="varimax").ranking
    assert rotated.arbitrary == rotated.contrary == []


def test_ranks_move_less_with_more_agreement_between_indicators():
    def spread(noise):
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(30, 1)) + noise * rng.normal(size=(30, 5))
        intervals = el.analyze(rows, 1, rank=True).ranking.intervals
        return np.mean(intervals.worst - intervals.best)

    assert spread(0.01) < 0.2 < 3 < spread(3)


def test_the_saved_model_ranks_new_rows_among_themselves(run):
    frame = indicators()
    pl.concat([frame, frame[:1].with_columns(region=pl.lit("twin"))]).write_csv("all.csv")
    assert run("analyze", "all.csv", "--rank", "--reverse", "debt", "-o", "out").status == 0
    scores = pd.read_csv("out/scores.csv")
    assert scores["rank"].tolist() == rankdata(-scores["composite"].round(9), "min").tolist()
    best = frame[:1].with_columns(pl.col("output", "income") + 1e6)
    unknown = pl.DataFrame({"region": ["unknown"]})
    pl.concat([frame[3:6], unknown, best], how="diagonal").write_csv("new.csv")
    ranks = pl.read_csv(run("transform", "out/model.npz", "new.csv").out.encode())["rank"]
    assert ranks.to_list() == [*(1 + rankdata(scores["rank"][3:6])), None, 1]


def test_a_table_too_long_to_hold_is_ranked_whole(monkeypatch):
    frame = indicators(2600)
    monkeypatch.setattr(sample, "MAX_ROWS", 2000)
    analysis = el.analyze(frame, 2, rank=True, reverse="debt")
    scores = analysis.scores
    assert analysis.rows.sampled
    assert scores["rank"].to_list() == rankdata(-scores["composite"]).tolist()
    assert analysis.to_dict()["ranking"]["rows"][0]["row"] == scores.sort("rank")["region"][0]
    assert analysis.tables.descriptives.mean == pytest.approx(frame.drop("region").mean().row(0))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reverse": "debt"}, "is for a ranking"),
        ({"rank": True, "reverse": "dept"}, "did you mean 'debt'"),
        ({"rank": True, "reverse": "region"}, "not among the indicators"),
        ({"rank": True, "method": "kernel"}, "does not apply"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(el.InputError, match=words):
        el.analyze(indicators(), **options)
