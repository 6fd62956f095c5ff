"""What someone new to the commands does first, the usual mistakes included."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from sklearn import decomposition
from sklearn.metrics import adjusted_rand_score

import eigenlens as el


def amounts(n_rows=120):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(n_rows, 2)).repeat(3, axis=1) + 0.3 * rng.normal(size=(n_rows, 6))
    return pl.DataFrame(np.exp(logs + np.arange(6)), list("uvwxyz"))


@pytest.mark.parametrize("option", ["--group", "--supplementary"])
def test_a_mistyped_column_is_reported_under_its_own_option(run, option):
    amounts().write_csv("a.csv")
    outcome = run("analyze", "a.csv", "--target", "u", "--model", "linear", option, "lot")
    assert f"{option} names 'lot'" in outcome.err


def test_pls_as_a_method_leads_to_the_option_for_it():
    with pytest.raises(el.InputError, match=r"model=.pls"):
        el.analyze(amounts(), method="pls")


def test_clusters_of_logarithms_are_described_in_the_original_units():
    frame = amounts()
    for found in (
        el.cluster(frame, 2, preprocess="log"),
        el.analyze(frame, cluster=2, preprocess="log").clustering,
    ):
        means = [frame.to_numpy()[found.labels == i].mean(axis=0) for i in range(2)]
        np.testing.assert_allclose(found.profile.means, means)


def test_check_preprocesses_as_analyze_does(run):
    amounts().write_csv("a.csv")
    amounts().select(pl.all().log()).write_csv("logs.csv")
    treated = run("check", "a.csv", "--preprocess", "log").out
    assert treated == run("check", "logs.csv").out != run("check", "a.csv").out


def test_indicators_in_units_of_their_own_get_no_alpha():
    assert el.analyze(amounts(), rank=True, rotate="varimax").tables.scales == []


def test_next_years_rows_get_each_rank_once():
    ranks = el.analyze(amounts(40), rank=True).transform(amounts(30) * 3)["rank"]
    assert sorted(ranks) == list(range(1, 31))


@pytest.mark.parametrize("memory", [0.9, 0.95, 0.99])
def test_slow_independent_signals_are_no_curved_shape(memory):
    signals = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(1100, 5)), axis=0)
    assert not {"kernel", "tsne"} & {found.method for found in el.advise(signals).recommendations}


def test_an_import_of_several_decompositions_needs_one_word_changed():
    from eigenlens.decomposition import NMF, PCA

    assert NMF is decomposition.NMF
    assert PCA is not decomposition.PCA


def test_replicates_of_a_named_sample_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(40, 6)).repeat(3, axis=0) + rng.normal(0, 0.02, (120, 6))
    frame = pl.DataFrame(spectra, list("uvwxyz")).with_columns(
        vial=np.char.add("S", np.arange(40).repeat(3).astype(str)),
        fat=rng.normal(size=40).repeat(3),
    )
    found = el.predictor(frame[rng.permutation(120)], "fat", "svm")
    assert found.holdout.n_groups == 40
    assert found.score < 0.2


def test_a_table_of_categories_leads_to_a_method_that_can_cluster_it(run):
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, (150, 1))
    codes = np.where(rng.random((150, 6)) < 0.95, kinds, rng.integers(0, 3, (150, 6)))
    pl.DataFrame(np.array(["red", "green", "blue"])[codes], list("uvwxyz")).write_csv("a.csv")
    assert "--method mixed" in run("analyze", "a.csv").err
    outcome = run("analyze", "a.csv", "--method", "mixed", "--cluster", "3", "--xlsx", "-o", "out")
    assert outcome.status == 0
    assert adjusted_rand_score(kinds[:, 0], pl.read_csv("out/scores.csv")["cluster"]) > 0.9


def test_where_accuracy_hides_a_rarer_class_the_metric_that_is_advised_finds_it():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 3))
    churn = np.where(rng.random(400) < np.where(rows[:, 0] > 0, 0.45, 0.05), "yes", "no")
    assert "balanced_accuracy'" in el.analyze(rows, target=churn, model="linear").summary()
    assert el.predictor(rows, churn, metric="balanced_accuracy").beats_guessing


@pytest.mark.parametrize(
    ("asked", "section"),
    [({"cluster": 2}, "clusters"), ({"target": "u", "model": "pls"}, "prediction")],
)
def test_the_answer_that_was_asked_for_comes_first(asked, section):
    assert el.analyze(amounts(), **asked).findings[0].section == section
