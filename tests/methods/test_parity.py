"""Every method gets what PCA has, or says why it cannot."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles

import eigenlens as el
from eigenlens.methods.registry import METHODS

NUMBERS = [f"{view}_{j}" for view in ("feed", "product") for j in range(5)]
ERROR_PLOTS = {"outliers", "errors", "error_histogram", "error_by_column"}
PLOTS = ERROR_PLOTS | {
    *("scree", "eigenvalues", "against_k", "contributions", "loadings", "radar", "arrows"),
    *("biplot", "scores", "trend", "target"),
}
UNCHECKED = {"robust": [4], "pursuit": [4], "svd": [1], "tsne": [1, 3, 4, 5, 7]}
UNDRAWN = {
    "kernel": ERROR_PLOTS,
    "lda": ERROR_PLOTS | {"target"},
    "cca": ERROR_PLOTS | {"against_k"},
    "tsne": PLOTS - {"scores", "trend", "target", "arrows", "biplot"},
}
# UMAP takes the same path as t-SNE, and half a minute to compile.
each_method = pytest.mark.parametrize("method", [name for name in METHODS if name != "umap"])


def plant(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((n_rows, 2))
    mixing = np.array([[3, 3, 3, 0, 0] * 2, [0, 0, 0, 2, 2] * 2])
    frame = pl.DataFrame(hidden @ mixing + rng.standard_normal((n_rows, 10)), NUMBERS, orient="row")
    return frame.with_columns(
        time=np.datetime64("2024-01-01", "ms") + np.arange(n_rows) * np.timedelta64(1, "h"),
        grade=np.array(["a", "b", "c"])[
            (hidden[:, 0] > 0.5) + 2 * (hidden[:, 0] <= 0.5) * (hidden[:, 1] > 0)
        ],
        purity=hidden.sum(axis=1) + 0.5 * rng.standard_normal(n_rows),
        cost=hidden[:, 0] + 0.1 * rng.standard_normal(n_rows),
    )


def statuses(checklist):
    return {item.number: item.status for item in checklist.items}


def refused(draw):
    try:
        draw()
    except el.InputError:
        return True
    return False


@each_method
def test_the_matrix_has_no_empty_cell(method, tmp_path):
    frame, target = plant(), "grade" if method == "lda" else "purity"
    options = {"method": method, "target": target, "supplementary": "cost"}
    frame = frame.drop({"lda": ["purity"], "mixed": []}.get(method, ["grade"]))
    result = el.analyze(frame, **options)
    assert result.choice.k == result.n_components
    assert result.choice.grounds
    checked = statuses(result.checklist)
    assert [n for n in checked if checked[n] == "not checked"] == UNCHECKED.get(method, [])
    assert result.checklist.passed == (method != "tsne")
    assert {name for name in PLOTS if refused(getattr(result.plot, name))} == UNDRAWN.get(
        method, set()
    )

    full = el.analyze(frame, model="linear", cluster=3, **options)
    assert full.predictor.beats_guessing
    plain = (
        result
        if method == "lda"
        else el.analyze(frame.drop(target), method=method, supplementary="cost")
    )
    assert plain.choice.grounds
    assert "cost" in " ".join(map(str, plain.findings))
    if method == "tsne":
        with pytest.raises(el.InputError, match="cannot place new rows"):
            full.transform(frame)
        return
    el.save(full, path := tmp_path / "model.npz")
    again = el.load(path).apply(frame[:20])
    for name in ("cluster", "prediction", full.embedding.names[0]):
        assert again[name].to_list() == pytest.approx(full.scores[name][:20].to_list())
    assert statuses(el.check(frame, result, target=target)) == checked
    assert statuses(el.check(plant(seed=1), result, target=target))[4] == checked[4]


@pytest.mark.parametrize("method", ["sparse", "factor", "svd", "kernel", "cca", "lda"])
def test_item_4_fails_on_rows_that_break_the_pattern(method):
    frame, rng = plant(300).drop("time", "purity", "cost"), np.random.default_rng(0)
    broken = frame.with_columns(pl.Series(name, rng.permutation(frame[name])) for name in NUMBERS)
    options = {"method": method, "target": "grade" if method == "lda" else None}
    assert statuses(el.analyze(frame, **options).checklist)[4] == "pass"
    assert statuses(el.analyze(frame, test=broken, **options).checklist)[4] == "fail"


@pytest.mark.parametrize("method", ["lda", "cca"])
@pytest.mark.parametrize("seed", range(3))
def test_a_fit_to_noise_does_not_hold_on_unseen_rows(method, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.standard_normal((80, 10)), NUMBERS, orient="row")
    target = rng.choice(["a", "b"], 80) if method == "lda" else None
    result = el.analyze(frame, method=method, target=target)
    assert statuses(result.checklist)[4] == "fail"
    assert result.n_components == 1


@pytest.mark.parametrize("method", ["sparse", "factor", "cca", "mixed", "robust"])
def test_item_7_names_the_rows_that_turn_the_method(method):
    frame = plant(200).select(*NUMBERS, "grade")
    wild = frame.with_columns(
        pl.Series(name, frame[name].to_numpy() + 60 * sign * (np.arange(200) < 3))
        for name, sign in zip(NUMBERS, [1, -1, 0, 1, 0] * 2, strict=True)
    )
    found = el.analyze(wild, 2, method=method).checklist.items[6]
    if method == "robust":
        assert found.status == "pass"
        return
    assert found.status == "fail"
    assert sorted(found.action.split("'")[1].split(",")) == ["1", "2", "3"]
    assert statuses(el.analyze(wild, 2, method=method, exclude_rows="1-3").checklist)[7] != "fail"


def test_a_target_chooses_the_kernels_k_where_no_straight_axis_predicts_it():
    rings, ring = make_circles(200, factor=0.3, noise=0.05, random_state=0)
    result = el.analyze(rings, method="kernel", target=ring)
    assert result.choice.task.learned
    assert not el.analyze(rings, target=ring).choice.task.learned


@pytest.mark.parametrize("seed", range(5))
def test_cca_keeps_the_pairs_that_were_planted(seed):
    assert el.analyze(plant(300, seed).select(NUMBERS), method="cca").n_components == 2


def test_a_table_of_categories_alone_predicts_its_target():
    rng = np.random.default_rng(0)
    answers = {f"q{j}": rng.choice(["yes", "no", "maybe"], 300) for j in range(4)}
    leaves = np.where((answers["q0"] == "no") ^ (rng.random(300) < 0.05), "left", "stayed")
    frame = pl.DataFrame(answers | {"leaves": leaves})
    result = el.analyze(frame, method="mixed", target="leaves", model="linear")
    assert result.predictor.without_pca.score > 0.9
    assert (result.transform(frame.drop("leaves"))["prediction"].to_numpy() == leaves).mean() > 0.9


@pytest.mark.parametrize("estimator", [el.SparsePCA(2, scale=True), el.FactorAnalysis(2)])
def test_the_span_of_a_model_leaves_what_its_rebuilt_rows_cannot_reach(estimator):
    rows = plant(500).select(NUMBERS).to_numpy()
    span = estimator.fit(rows).fitted.span
    rebuilt = estimator.inverse_transform(estimator.transform(rows))
    np.testing.assert_allclose(span.residuals(rebuilt), 0, atol=1e-9)
    np.testing.assert_allclose(span.variances, span.scores(rows).var(axis=0, ddof=1), rtol=0.01)


def test_lda_holds_repeated_rows_out_together():
    rng = np.random.default_rng(0)
    rows, labels = rng.standard_normal((60, 40)), rng.choice(["a", "b"], 60)
    order = rng.permutation(np.arange(240) % 60)
    result = el.analyze(rows[order], method="lda", target=labels[order])
    assert result.to_dict()["lda"]["balanced_accuracy"] < 0.7


def test_cca_holds_out_blocks_of_time_and_finds_no_pair_between_random_walks():
    walks = np.random.default_rng(1).standard_normal((600, 10)).cumsum(axis=0)
    frame = plant(600).select("time").hstack(pl.DataFrame(walks, NUMBERS, orient="row"))
    result = el.analyze(frame, method="cca")
    assert result["cca"].correlations[0] > 0.9
    assert not result.checklist.passed


def test_a_column_in_no_view_stays_out_of_the_explorer():
    frame = plant().select(*NUMBERS, "cost")
    page = el.analyze(frame, method="cca", views=["feed_*", "product_*"]).to_html()
    assert '"name":"feed_0"' in page
    assert '"name":"cost"' not in page


@pytest.mark.parametrize("seed", range(3))
def test_few_rows_fail_kernel_pca_only_if_its_kernel_is_too_narrow(seed):
    rows = plant(60, seed).select(NUMBERS)
    assert el.analyze(rows, method="kernel").checklist.passed
    assert statuses(el.analyze(rows, method="kernel", gamma=3.0).checklist)[4] == "fail"
