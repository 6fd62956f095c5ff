"""CCA, multiple factor analysis, FAMD, truncated SVD and LDA."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import decomposition
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

import eigenlens as el
from eigenlens import CCA, LDA, InputError, MixedPCA, MultiViewPCA, TruncatedSVD
from tests.planted import aligned, by_svd, low_rank


def test_cca_matches_cancor(reference):
    table, theirs = reference("lifecyclesavings.csv"), reference("cancor_lifecyclesavings.json")
    first, second = table[["pop15", "pop75"]], table[["sr", "dpi", "ddpi"]]
    model = CCA().fit(first, second)
    np.testing.assert_allclose(model.correlations_, theirs["cor"], rtol=1e-10)
    for ours, key in ((model.x_weights_, "xcoef"), (model.y_weights_, "ycoef")):
        expected = np.array(theirs[key]["values"])[:, :2] * np.sqrt(len(table) - 1)
        np.testing.assert_allclose(aligned(ours, expected), expected, rtol=1e-8)
    variates = np.hstack(model.transform(first, second[["ddpi", "sr", "dpi"]]))
    between = np.kron([[0, 1], [1, 0]], np.diag(theirs["cor"]))
    np.testing.assert_allclose(np.cov(variates.T), np.eye(4) + between, atol=1e-10)
    np.testing.assert_allclose(model.x_loadings_, np.corrcoef(first.T, variates.T)[:2, 2:4])


def test_regularised_cca_solves_its_eigenproblem():
    rows = low_rank(50, 7, 3, noise=1.0)
    matrix = np.corrcoef(rows.T)
    xx, yy = (0.7 * m + 0.3 * np.eye(len(m)) for m in (matrix[:4, :4], matrix[4:, 4:]))
    xy = matrix[:4, 4:]
    values, vectors = np.linalg.eig(np.linalg.solve(xx, xy) @ np.linalg.solve(yy, xy.T))
    weights = CCA(1, regularization=0.3).fit(rows[:, :4], rows[:, 4:]).x_weights_[:, 0]
    weights *= rows[:, :4].std(axis=0)
    assert abs(weights @ vectors[:, values.argmax()]) == pytest.approx(np.linalg.norm(weights))


def test_views_with_few_rows_a_column_are_regularised_by_default():
    rows = low_rank(540, 70, 1, noise=2.0)

    def held_out(model):
        model.fit(rows[:40, :35], rows[:40, 35:])
        return np.corrcoef(*(v[:, 0] for v in model.transform(rows[40:, :35], rows[40:, 35:])))[
            0, 1
        ]

    assert held_out(CCA(1)) > 0.9
    assert held_out(CCA(1, regularization=0)) < 0.7


def test_multiview_weights_each_view_by_its_first_eigenvalue():
    big, small = low_rank(80, 20, 1), low_rank(80, 3, 1, seed=1)
    parts = [(v - v.mean(axis=0)) / v.std(axis=0, ddof=1) for v in (big, small)]
    values, axes = by_svd(np.hstack([part / np.sqrt(by_svd(part)[0][0]) for part in parts]))
    rows = np.hstack([big, small])
    model = MultiViewPCA(2, views=[20, 3]).fit(rows)
    np.testing.assert_allclose(model.explained_variance_, values[:2])
    np.testing.assert_allclose(model.components_, axes[:2], atol=1e-9)
    np.testing.assert_allclose(model.view_contributions_.sum(axis=0), [1, 1], atol=0.01)
    np.testing.assert_allclose(model.partial_scores(rows).mean(axis=0), model.transform(rows))


def test_views_are_given_by_name_pattern_or_position(tmp_path):
    frame = pd.DataFrame(low_rank(30, 4, 2), columns=["t[1]", "flow", "t2", "压力"])
    model = MultiViewPCA(views={"heat": ["t[1]", "t?"], "rest": range(1, 4, 2)}).fit(frame)
    el.save(model, tmp_path / "model.npz")
    assert el.load(tmp_path / "model.npz").views_ == {"heat": (0, 2), "rest": (1, 3)}
    for views, message in [
        ([["t*"], ["flow"]], "no view holds column '压力'"),
        ([["t*", "flow"], ["flow", "压力"]], "more than one view holds column 'flow'"),
        ([["t*"], ["flw"]], "no column matches 'flw'"),
    ]:
        with pytest.raises(InputError, match=message):
            MultiViewPCA(views=views).fit(frame)


def test_famd_matches_factominer(reference):
    wine, theirs = reference("wine_mixed.csv"), reference("factominer_famd_wine.json")
    model = MixedPCA().fit(wine)
    np.testing.assert_allclose(model.explained_variance_, theirs["eig"][:, 0], rtol=1e-9)
    np.testing.assert_allclose(model.explained_variance_ratio_, theirs["eig"][:, 1] / 100)
    to_theirs = np.sqrt(21 / 20)  # FactoMineR's variances divide by n
    for ours, part in ((model.transform(wine), "ind"), (model.fitted.level_centres, "quali.var")):
        expected = theirs[part]["coord"]
        np.testing.assert_allclose(aligned(ours * to_theirs, expected), expected, atol=1e-8)
    numeric_first = [*range(2, 8), 0, 1]
    np.testing.assert_allclose(model.associations_.T[numeric_first], theirs["var"]["coord"], 1e-6)


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    plan = rng.integers(3, size=90)
    frame = pd.DataFrame(
        {
            "spend": plan + rng.normal(size=90),
            "plan": np.array(["基础", "plus", "max"])[plan],
            "region": rng.integers(1, 4, size=90),
            "age": rng.normal(40, 9, size=90),
            "paper": np.where(rng.random(90) < 0.1, None, rng.choice(["yes", "no"], 90)),
        }
    )
    return frame.assign(age=frame["age"].mask(frame.index % 17 == 3))


def test_a_row_scores_the_same_alone_and_among_rows_that_lack_a_level(customers, tmp_path):
    el.save(MixedPCA(4, categorical=["region"]).fit(customers), tmp_path / "model.npz")
    model = el.load(tmp_path / "model.npz")
    scores, lacking = model.transform(customers), customers["plan"] != "max"
    assert model.categories_["region"] == ("1", "2", "3")
    np.testing.assert_allclose(model.transform(customers[lacking]), scores[lacking])
    for i in range(8):
        np.testing.assert_allclose(model.transform(customers.iloc[[i]])[0], scores[i])
    retyped = customers.astype({"region": float, "plan": "category"}).iloc[:, ::-1]
    for other in (retyped, pl.from_pandas(retyped), pl.from_pandas(customers).to_arrow()):
        np.testing.assert_allclose(model.transform(other), scores)
    np.testing.assert_allclose(model.transform(customers.to_numpy()), scores)


def test_an_unseen_level_counts_as_average(customers):
    model = MixedPCA(3).fit(customers)
    shares, row = customers["plan"].value_counts(normalize=True), customers.iloc[[0]]
    average = sum(share * model.transform(row.assign(plan=plan)) for plan, share in shares.items())
    np.testing.assert_allclose(model.transform(row.assign(plan="new")), average)


def test_an_identifier_is_no_category(customers):
    with pytest.raises(InputError, match="over 45 levels in column 'id'"):
        MixedPCA().fit(customers.assign(id=[f"c{i}" for i in range(90)]))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, np.asarray])
@pytest.mark.parametrize("shape", [(200, 60), (8, 300)])
def test_truncated_svd_matches_an_uncentred_svd(form, shape):
    counts = np.random.default_rng(0).poisson(0.2, shape)
    _, singular, axes = np.linalg.svd(counts, full_matrices=False)
    model = TruncatedSVD(8).fit(form(counts))
    np.testing.assert_allclose(model.singular_values_, singular[:8])
    scores = counts @ axes[:8].T
    np.testing.assert_allclose(aligned(model.transform(form(counts)), scores), scores, atol=1e-5)
    peer = decomposition.TruncatedSVD(5, algorithm="arpack").fit(counts.astype(float))
    np.testing.assert_allclose(
        model.explained_variance_ratio_[:5], peer.explained_variance_ratio_, 1e-5
    )


def test_truncated_svd_never_makes_the_table_dense():
    counts = sparse.random_array((6000, 5000), density=1e-3, format="csr", rng=0)
    tracemalloc.start()
    TruncatedSVD(3).fit_transform(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000 * 5000 / 8


def test_lda_is_scikit_learns():
    rows, classes = load_wine(return_X_y=True)
    peer = LinearDiscriminantAnalysis().fit(rows, classes)
    model, expected = LDA().fit(rows, classes), peer.transform(rows)
    found = aligned(model.transform(rows), expected)
    factor = found.std() / expected.std()  # its versions divide by n, or by n less the classes
    assert min(abs(factor - 1), abs(factor**2 - 178 / 175)) < 1e-8
    np.testing.assert_allclose(found, factor * expected, atol=1e-8)
    np.testing.assert_allclose(model.explained_variance_ratio_, peer.explained_variance_ratio_)


def test_lda_of_a_wide_table_holds_on_new_rows():
    classes = np.arange(460) % 2
    rows = low_rank(460, 55, 3, noise=1.0) + np.outer(classes, np.ones(55))
    model = LDA().fit(rows[:60], classes[:60])
    assert np.mean(model.fitted.nearest_class(rows[60:]) == classes[60:]) > 0.95


def test_famd_takes_a_table_of_nothing_but_categories(customers):
    model = MixedPCA().fit(customers[["plan", "paper"]])
    assert model.explained_variance_.sum() == pytest.approx(2 + 2)  # each has three levels
    assert model.n_components_ == 4


def test_cca_with_every_pair_predicts_as_least_squares_does():
    rows = low_rank(200, 8, 3, noise=1.0) * np.arange(1, 9) + 1000
    first, second = rows[:, :5], rows[:, 5:]
    model, peer = CCA(3, max_iter=500).fit(first, second), LinearRegression().fit(first, second)
    np.testing.assert_allclose(model.predict(first), peer.predict(first))
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-10)
    assert model.score(first, second) == pytest.approx(peer.score(first, second))


def test_regularised_cca_regresses_both_views_on_its_variates():
    rows = low_rank(60, 8, 3, noise=1.0) * np.arange(1, 9) + 1000
    model = CCA(2, regularization=0.5).fit(rows[:, :5], rows[:, 5:])
    scores = model.transform(rows[:, :5])
    ours = np.hstack([model.inverse_transform(scores), model.predict(rows[:, :5])])
    np.testing.assert_allclose(ours, LinearRegression().fit(scores, rows).predict(scores))


def test_lda_finds_a_column_that_parts_the_classes_exactly():
    classes = np.arange(90) % 2
    model = LDA().fit(np.column_stack([low_rank(90, 4, 2), classes]), classes)
    assert model.loadings_[0, 4] == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_famd_ignores_the_units_of_numbers(unit):
    rows = low_rank(50, 4, 2)
    np.testing.assert_allclose(
        MixedPCA(2).fit_transform(rows * unit), MixedPCA(2).fit_transform(rows), atol=1e-9
    )
