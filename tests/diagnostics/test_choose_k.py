import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris

import eigenlens as el
from tests.planted import low_rank


def test_every_rule_gives_the_k_that_it_gives_as_n_components():
    rows = low_rank(200, 12, 3, 1.0)
    choice = el.choose_k(rows)
    for vote in choice.votes:
        keep = float(vote.rule[:-1]) / 100 if vote.rule.endswith("%") else vote.rule
        model = el.PCA(keep, scale=True).fit(rows)
        assert vote.k == model.n_components_
        assert vote.share == pytest.approx(model.explained_variance_ratio_.sum())
    assert json.loads(json.dumps(choice.to_dict()))["k"] == choice.k


def test_agreeing_rules_decide_and_the_budget_caps_them():
    rows = low_rank(300, 30, 4, 0.5)
    choice = el.choose_k(rows)
    assert (choice.k, "agree" in choice.reason, choice.reason in str(choice)) == (4, True, True)
    capped = el.choose_k(rows, max_components=2)
    assert (capped.k, capped["cv"], "budget" in capped.reason) == (2, 4, True)


@pytest.mark.parametrize(
    ("purpose", "k", "share"),
    [
        (None, 1, "80%"),
        ("regression", 2, "85%"),
        ("anomaly", 2, "85%"),
        ("classification", 3, "90%"),
    ],
)
def test_custom_decides_otherwise(purpose, k, share):
    rows = np.random.default_rng(0).standard_normal((5000, 4)) * np.sqrt([82, 6.5, 6, 5.5])
    choice = el.choose_k(rows, scale=False, purpose=purpose)
    assert (choice.k, share in choice.reason) == (k, True)


def test_mle_is_distrusted_under_two_rows_a_column():
    def mle(n_rows):
        return next(v for v in el.choose_k(low_rank(n_rows, 30, 3)).votes if v.rule == "mle")

    assert (mle(60).trusted, mle(59).trusted, mle(30).k) == (True, False, None)


def test_noise_is_called_noise():
    choice = el.choose_k(np.random.default_rng(1).standard_normal((300, 20)))
    assert (choice.k, "None stands out" in choice.reason) == (1, True)


def test_the_target_decides_and_never_enters_the_pca(tmp_path):
    frame = load_iris(as_frame=True).frame
    frame.to_csv(tmp_path / "iris.csv", index=False)
    alone = el.choose_k(load_iris().data)
    for choice in (el.choose_k(tmp_path / "iris.csv", "target"), el.choose_k(frame, frame.target)):
        assert choice.ratios == pytest.approx(alone.ratios)
        assert (choice.k, choice.purpose) == (3, "classification")


def test_a_copy_of_the_target_is_pointed_out():
    frame = pd.DataFrame(low_rank(100, 6, 3, 1.0), columns=list("abcdef"))
    choice = el.choose_k(frame.assign(copy=frame.a * 2), "a")
    assert "copy reproduces a" in str(choice)


def test_sparse_wide_and_long_tables():
    rows = np.maximum(low_rank(150, 40, 3), 0)
    assert el.choose_k(sparse.csr_array(rows)).k == el.choose_k(rows).k
    assert el.choose_k(low_rank(60, 926, 4, 1.0)).k == 4
    long = el.choose_k(low_rank(200_000, 8, 2, 0.3), scale=False)
    assert (long.k, "sample of 10,000 rows" in str(long)) == (2, True)


@given(st.integers(2, 16), st.integers(1, 20), st.booleans(), st.booleans())
def test_any_small_table_gets_a_choice_and_a_checklist(n, p, scale, gaps):
    rows = low_rank(n, p, 2, seed=p)
    if gaps and n > 4:
        rows[1, 0], rows[3] = np.nan, np.nan
    choice, checklist = el.choose_k(rows, scale=scale), el.check(rows, scale=scale)
    assert 1 <= choice.k <= min(n - 1, p)
    assert "nan" not in f"{choice} {checklist}"


@pytest.mark.parametrize(
    "settings", [{"purpose": "fun"}, {"max_components": 0}, {"metric": "r2"}, {"target": "y"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(el.InputError):
        el.choose_k(low_rank(30, 4, 2), **settings)


def test_rows_in_time_order_are_held_out_in_blocks_however_the_file_is_sorted():
    rng = np.random.default_rng(0)
    walks = rng.standard_normal((600, 21)).cumsum(axis=0)
    frame = pd.DataFrame(walks, columns=[*(f"s{j}" for j in range(20)), "y"])
    assert el.choose_k(frame, "y", ordered=False).task.scores.max() > 0.8  # neighbours give it away
    frame["when"] = pd.date_range("2024-01-01", periods=600, freq="h")
    assert not el.choose_k(frame.sample(frac=1, random_state=0), "y").task.learned
