"""Rotations, extraction, polychoric correlations and scales, on answers to questionnaires."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal, norm, zscore
from sklearn import decomposition

import eigenlens as el
from eigenlens.core.rotation import rotate
from eigenlens.methods.factor.polychoric import polychoric
from tests.planted import answers


def aligned(found, known):
    """The order and signs that make the columns of `found` those of `known`."""
    products = known.T @ found
    order = np.abs(products).argmax(axis=1)
    return order, np.sign(products[np.arange(len(order)), order])


def test_the_big_five_match_psych(reference):
    known, items = reference("psych_bfi.json"), reference("bfi.csv").dropna()
    found = el.analyze(items, 5, rotate="oblimin").to_dict()
    pattern, phi = (
        np.array(found["tables"][k]) for k in ("rotated_loadings", "factor_correlations")
    )
    order, signs = aligned(pattern, known["oblimin_pattern"])
    np.testing.assert_allclose(pattern[:, order] * signs, known["oblimin_pattern"], atol=1e-4)
    phi = phi[np.ix_(order, order)] * np.outer(signs, signs)
    np.testing.assert_allclose(phi, known["oblimin_phi"], atol=1e-4)
    assert found["tables"]["eigenvalues"] == pytest.approx(known["eigenvalues"])
    assert found["suitability"]["kmo"] == pytest.approx(known["kmo"])
    assert {s["items"][0][0]: s["alpha"] for s in found["scales"]} == pytest.approx(known["alpha"])
    assert sorted(item for s in found["scales"] for item in s["reversed"]) == known["reversed"]
    ordinal = polychoric(items.to_numpy(float)[:, :5])
    np.testing.assert_allclose(ordinal, known["polychoric_A"], atol=1e-4)


def test_quartimax_matches_scikit_learn():
    rows = answers().to_numpy()
    plain, turned = (
        decomposition.FactorAnalysis(2, rotation=name).fit(rows).components_
        for name in (None, "quartimax")
    )
    # It does not normalise, which makes no difference to loadings of equal length.
    lengths = np.linalg.norm(plain, axis=0)
    known = decomposition._factor_analysis._ortho_rotation((plain / lengths).T, "quartimax", 1e-14)
    found = rotate(turned, "quartimax").loadings.T
    order, signs = aligned(found, known.T)
    np.testing.assert_allclose(found[:, order] * signs, (known * lengths).T, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_principal_axes_are_where_the_textbooks_iteration_ends(seed):
    rows = answers(seed=seed).to_numpy()
    correlations = np.corrcoef(rows.T)
    reduced = correlations - np.diag(1 / np.linalg.inv(correlations).diagonal())
    for _ in range(500):
        values, vectors = np.linalg.eigh(reduced)
        loadings = (vectors[:, -2:] * np.sqrt(values[-2:]))[:, ::-1]
        np.fill_diagonal(reduced, np.sum(loadings**2, axis=1))
    model = el.FactorAnalysis(2, extraction="paf").fit(rows)
    np.testing.assert_allclose(np.abs(model.loadings_.T), np.abs(loadings), atol=1e-5)
    regression = zscore(rows, ddof=1) @ np.linalg.solve(correlations, model.loadings_.T)
    np.testing.assert_allclose(model.transform(rows), regression, atol=1e-8)


@pytest.mark.parametrize("rho", [-0.6, 0.2, 0.95])
def test_a_polychoric_correlation_is_the_most_likely_one(rho):
    hidden = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 500)
    first, second = np.digitize(hidden[:, 0], [-1, 0.3]), np.digitize(hidden[:, 1], [0, 0.5, 1.2])
    counts = pd.crosstab(first, second).to_numpy()
    h, k = (np.clip(norm.ppf(np.r_[0, counts.sum(a).cumsum()] / 500), -9, 9) for a in (1, 0))

    def surprise(r):
        corners = multivariate_normal(cov=[[1, r], [r, 1]]).cdf([[[a, b] for b in k] for a in h])
        return -np.sum(counts * np.log(np.maximum(np.diff(np.diff(corners, axis=0)), 1e-300)))

    best = minimize_scalar(surprise, bounds=(-0.99, 0.99), method="bounded").x
    rows = np.vstack([np.column_stack([first, second, np.ones(500)]), np.full(3, np.nan)])
    assert polychoric(rows)[0] == pytest.approx([1, best, 0], abs=1e-3)


def test_polychoric_factors_undo_the_coarseness_of_yes_or_no():
    rows = answers(4000).to_numpy() > 3
    found = el.FactorAnalysis(2, rotation="oblimin", correlation="polychoric").fit(rows)
    assert np.abs(found.loadings_).max(axis=0) == pytest.approx(0.8, abs=0.06)
    assert abs(found.factor_correlation_[0, 1]) == pytest.approx(0.3, abs=0.06)
    with pytest.raises(el.InputError, match="ordered answers"):
        el.FactorAnalysis(correlation="polychoric").fit(np.random.default_rng(0).random((50, 4)))


def test_a_scale_is_measured_with_its_reversed_item_turned():
    def alpha(items):
        n = items.shape[1]
        return n / (n - 1) * (1 - items.var().sum() / items.sum(axis=1).var())

    frame = answers().to_pandas().astype(float)
    frame.iloc[:9, 0] = np.nan
    found = el.analyze(frame, method="factor", rotate="none", n_components=2).to_dict()
    assert found["factor"]["rotation"] == "none"
    found = el.analyze(frame, method="factor").to_dict()
    (scale,) = (scale for scale in found["scales"] if "a1" in scale["items"])
    items = frame.assign(a4=6 - frame["a4"])[scale["items"]].dropna()
    assert (sorted(items), scale["reversed"]) == (["a1", "a2", "a3", "a4"], ["a4"])
    assert scale["alpha"] == pytest.approx(alpha(items))
    assert scale["alpha_if_deleted"] == pytest.approx([alpha(items.drop(columns=c)) for c in items])
    rest = [items[c].corr(items.drop(columns=c).sum(axis=1)) for c in items]
    assert scale["item_total"] == pytest.approx(rest)
    assert any("KMO" in finding for finding in found["findings"])


def test_a_wide_table_takes_the_factors_above_the_noise_or_is_refused():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 5000)) + rng.normal(size=(60, 5000))
    assert len(el.FactorAnalysis().fit(rows).loadings_) == 3
    with pytest.raises(el.InputError, match="at most 44 factors"):
        el.FactorAnalysis(50).fit(rows)


def test_a_code_among_ratings_is_missing_and_elsewhere_a_reading():
    frame = answers().to_pandas().assign(age=[99, *range(20, 70), *[40] * 249])
    coded = frame.copy()
    coded.loc[::17, "a1"], coded.loc[3, "b2"] = 99, -9
    table = el.read_table(coded)
    assert table.missing_counts.tolist() == [18, 0, 0, 0, 0, 1, 0, 0, 0]
    assert "(-9, 99)" in table.notes[0]
    assert el.read_table(coded[["a1", "age"]]).missing_cells == 0


def test_a_table_of_categories_gets_correspondence_analysis(run):
    colours = np.array(["red", "blue", "green", "tan", "pink"])[answers().to_numpy() - 1]
    frame = pd.DataFrame(colours, columns=answers().columns)
    frame.to_csv("t.csv", index=False)
    found = run("analyze", "t.csv", "--method", "mixed", "-k", "3", "-o", "out", "--json").json
    shares = pd.get_dummies(frame).to_numpy() / frame.size
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    inertias = np.linalg.svd((shares - expected) / np.sqrt(expected), compute_uv=False) ** 2
    assert found["explained_variance_ratio"] == pytest.approx(inertias[:3] / inertias.sum())
    assert run("transform", "out/model.npz", "t.csv", "-o", "again.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("out/scores.csv"))


@pytest.mark.parametrize("rotation", [None, "varimax", "oblimin"])
def test_a_factor_points_the_way_of_most_items_though_its_strongest_is_reversed(rotation):
    rng = np.random.default_rng(0)
    planted = np.array([0.6, 0.6, 0.55, -0.9, -0.5])
    trait = rng.standard_normal(1000)
    answers = np.outer(trait, planted) + rng.standard_normal((1000, 5)) * np.sqrt(1 - planted**2)
    scores = el.FactorAnalysis(1, rotation=rotation).fit_transform(answers)
    assert np.corrcoef(scores[:, 0], trait)[0, 1] > 0.85
