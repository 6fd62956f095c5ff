"""One k: the rule "auto", wherever it is asked."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

import eigenlens as el
from eigenlens.core.pca import fit_pca, fit_whole
from eigenlens.core.rank.recommend import estimate_rank
from eigenlens.core.rank.relation_search import find_relations
from eigenlens.core.solvers.problem import Request
from eigenlens.core.source import ArraySource, BatchSource
from tests.planted import low_rank, with_singular_values


def test_every_way_in_keeps_the_recommended_number(run):
    rows = low_rank(300, 30, 4, 2.0)
    pl.DataFrame(rows).write_csv("t.csv")
    streamed = el.PCA("auto", scale=True).partial_fit(rows[:100]).partial_fit(rows[100:])
    counts = [
        el.choose_k(rows).k,
        el.analyze(rows).n_components,
        el.PCA("auto", scale=True).fit(rows).n_components_,
        streamed.n_components_,
        run("fit", "t.csv", "-k", "auto", "-o", "m.npz", "--json").json["n_components"],
    ]
    assert counts == [4] * 5
    assert "in 4 components" in run("check", "t.csv").out
    assert run("fit", "t.csv", "-o", "m.npz", "--json").json["n_components"] > 10


@pytest.mark.parametrize("method", ["robust", "probabilistic", "factor", "pursuit"])
def test_other_methods_recommend_the_planted_rank_whatever_they_keep(method):
    rows = low_rank(200, 30, 3, 0.3)
    assert el.analyze(rows, method=method).n_components == 3
    fewer = el.analyze(rows, 2, method=method)
    assert (fewer.n_components, fewer.choice.k) == (2, 3)


@pytest.mark.parametrize(("name", "k"), [("bfi.csv", 5), ("cement_firms.csv", 3)])
def test_the_textbook_answers(shared, name, k):
    assert el.analyze(shared / "reference" / name).n_components == k


def test_one_component_that_holds_99_percent_is_enough():
    singular = np.sqrt([99, 0.4, 0.25, 0.15, 0.1, 0.08, *[0.001] * 13])
    assert el.choose_k(with_singular_values(singular, 200, 19), scale=False).k == 1


@given(st.integers(0, 50), st.integers(0, 16), st.sampled_from(["sum", "mean"]))
def test_a_derived_column_is_named_and_does_not_decide(seed, place, kind):
    parts = (low_rank(200, 16, 3, 0.5, seed) + 20).round(2)
    derived = parts.sum(axis=1) if kind == "sum" else parts.mean(axis=1).round(3)
    choice = el.choose_k(np.insert(parts, place, derived, axis=1))
    assert choice.k == 3
    assert f"x{place + 1} is the {kind} of" in str(choice)


def test_rounded_shares_and_copies_are_named():
    parts = np.exp(low_rank(150, 9, 2, 0.5) / 6)
    shares = (100 * parts / parts.sum(axis=1, keepdims=True)).round(2)
    assert "add up to about 100 in every row" in el.analyze(shares).summary()
    copied = el.choose_k(np.column_stack([parts, 1.8 * parts[:, 2] + 32]))
    assert "x10 repeats x3." in copied.notes


DERIVED = {
    "is the sum of x1, ": lambda parts: np.c_[parts, parts.sum(axis=1).round(1)],
    "x1 is the mean of": lambda parts: np.c_[parts.mean(axis=1).round(3), parts],
    "x8 is the sum of x5, x6 and x7.": lambda parts: np.insert(parts, 7, parts[:, 4:7].sum(1), 1),
    "add up to about 100": lambda parts: (100 * parts / parts.sum(axis=1)[:, None]).round(3),
    "x4 repeats x3.": lambda parts: np.insert(parts, 3, (1.8 * parts[:, 2] + 32).round(2), 1),
    "repeats x2.": lambda parts: np.c_[parts, parts[:, 1]],
}


@pytest.mark.parametrize("told", DERIVED)
@pytest.mark.parametrize(("shape", "missing"), [((30, 80), 0), ((200, 16), 0.1)])
def test_relations_are_found_in_wide_tables_and_beside_missing_values(shape, missing, told):
    rows = DERIVED[told]((low_rank(*shape, 3, 0.5) + 30).round(2))
    rows[np.random.default_rng(0).random(rows.shape) < missing] = np.nan
    choice = el.choose_k(rows)
    assert (choice.k, len(choice.relations)) == (3, 1)
    assert told in str(choice).replace("'", "")
    streamed = BatchSource(lambda: np.array_split(rows, 3), rows.shape[1])
    assert fit_pca(streamed, "auto", scale=True).k == fit_pca(rows, "auto", scale=True).k == 3


def test_the_balances_of_a_wide_plant_table_are_named(shared):
    table = el.read_table(shared / "data/tables/refinery_szorb.xlsx").values
    found = {r.kind: r for r in find_relations(fit_pca(table, scale=True))}
    total, shares = found["sum"], found["constant sum"]
    np.testing.assert_allclose(table[:, total.column], table[:, total.others].sum(axis=1))
    np.testing.assert_allclose(table[:, [shares.column, *shares.others]].sum(axis=1), 100, atol=1)


def test_noise_of_any_kind_gets_its_verdict():
    rng, right = np.random.default_rng(0), 0
    for shape in [(14, 6), (30, 4), (40, 12), (200, 40), (30, 100)] * 3:
        normal = rng.standard_normal(shape)
        gappy = np.where(rng.random(shape) < 0.1, np.nan, rng.standard_normal(shape))
        for rows in (normal, gappy, rng.lognormal(size=shape), rng.integers(1, 6, shape) * 1.0):
            whole = fit_whole(ArraySource(rows), Request(scale=True))[0]
            right += estimate_rank(whole, rows=rows).basis == "only noise"
    assert right >= 54  # of 60; in small tables the test is at the 5% level


def test_three_pairs_are_found_in_fourteen_rows():
    rng = np.random.default_rng(0)
    pairs = rng.standard_normal((20, 14, 3)).repeat(2, axis=2) + rng.normal(0, 0.3, (20, 14, 6))
    assert sum(fit_pca(rows, "auto", scale=True).k == 3 for rows in pairs) >= 16


def test_large_unrelated_columns_are_components_unless_they_are_scaled():
    rows = np.random.default_rng(0).standard_normal((300, 12)) * [9, 6, 4, *[1] * 9]
    assert (el.choose_k(rows, scale=False).k, el.choose_k(rows).only_noise) == (3, True)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_low_rank_is_no_list_of_relations(noise):
    choice = el.choose_k(low_rank(200, 12, 8, noise))
    assert (choice.k, choice.relations) == (8, ())


def test_pure_noise_keeps_one_component_and_gets_no_approval():
    result = el.analyze(np.random.default_rng(0).standard_normal((300, 20)))
    assert (result.n_components, result.choice.only_noise) == (1, True)
    assert "suits plain PCA" not in result.summary()
    assert "main pattern" not in result.summary()


def test_clusters_along_unrelated_columns_keep_their_components():
    rng = np.random.default_rng(0)
    corners = np.repeat([[0, 0], [0, 9], [9, 0], [9, 9]], 50, axis=0)
    result = el.analyze(corners + rng.standard_normal((200, 2)), cluster=True)
    assert (result.n_components, result.choice.k, result["cluster"].n_clusters) == (2, 2, 4)


def test_mixed_tables_are_judged_against_shuffled_columns(shared):
    choice = el.analyze(shared / "data/tables/telco_customers.csv", method="mixed").choice
    assert (choice.k, choice["parallel"], choice["kaiser"]) == (6, 6, 8)


def test_unrelated_categories_are_noise():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(list("abcd"), 300) for name in "pqrst"})
    assert el.MixedPCA("parallel").fit(table).n_components_ == 1
    with pytest.raises(el.InputError, match="mixed table"):
        el.MixedPCA("cv").fit(table)


def test_the_recall_of_neighbours_is_that_of_a_search_on_the_scores():
    rows = with_singular_values(np.arange(1, 97) ** -0.4, 400, 96)
    choice = el.choose_k(rows, scale=False, purpose="search")

    def nearest(points):
        return NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)

    def recall(k):
        pairs = zip(nearest(rows), nearest(el.PCA(k).fit_transform(rows)), strict=True)
        return np.mean([len(set(true) & set(found)) / 10 for true, found in pairs])

    assert choice.recall.at(16) == pytest.approx(recall(16))
    assert recall(choice.k) >= 0.8 > recall(choice.k // 2)
    assert "A search for similar rows" in el.analyze(rows, 4, scale=False).summary()
    assert "A search for similar rows" not in el.analyze(rows[:, :40], 4, scale=False).summary()


def test_embeddings_are_told_what_a_search_keeps_and_how_to_keep_more():
    rows = with_singular_values(np.arange(1, 97) ** -0.6, 300, 96)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    result = el.analyze(rows, 32)
    told = re.search(r"with \d+ \(n_components=(\d+)\)", " ".join(result.summary().split()))
    assert result.choice.recall.at(int(told[1])) >= 0.9 > result.choice.recall.at(32) > 0.6


def test_a_wide_mixed_table_with_missing_values():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((20, 2)) @ rng.standard_normal((2, 40))
    rows += 0.3 * rng.standard_normal(rows.shape)
    rows[rng.random(rows.shape) < 0.05] = np.nan
    assert el.analyze(rows, method="mixed").choice["parallel"] == 2
