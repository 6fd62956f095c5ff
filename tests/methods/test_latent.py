"""Probabilistic PCA and factor analysis."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn import decomposition

from eigenlens import FactorAnalysis, InputError, ProbabilisticPCA
from tests.planted import aligned, low_rank


def with_gaps(rows, share, seed=1):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def two_factors(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    loadings = np.kron(np.eye(2), [0.9, 0.8, 0.7, 0.6])
    factors = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n_rows)
    unique = 1 - (loadings**2).sum(axis=0)
    return factors @ loadings + np.sqrt(unique) * rng.standard_normal((n_rows, 8)), unique


@pytest.mark.parametrize("scale", [False, True])
def test_the_posterior_is_that_of_a_joint_gaussian(scale):
    rows = low_rank(200, 6, 2, noise=0.5) * np.arange(1, 7) + 10
    model = ProbabilisticPCA(2, scale=scale).fit(rows)
    factors = model.inverse_transform(np.eye(2)) - model.mean_
    covariance, new = model.get_covariance(), with_gaps(rows[:12], 0.3)
    means, spreads = model.posterior(new)
    filled, deviations = model.impute(new, return_std=True)
    for i, row in enumerate(new):
        seen = ~np.isnan(row)
        inner, centred = covariance[np.ix_(seen, seen)], (row - model.mean_)[seen]
        latent, cells = (
            np.linalg.solve(inner, part[:, seen].T).T for part in (factors, covariance)
        )
        np.testing.assert_allclose(means[i], latent @ centred)
        np.testing.assert_allclose(spreads[i], np.eye(2) - latent @ factors[:, seen].T, atol=1e-10)
        np.testing.assert_allclose(filled[i], model.mean_ + cells @ centred)
        left = np.diag(covariance - cells @ covariance[seen])
        np.testing.assert_allclose(deviations[i] ** 2, left, atol=1e-9)
        density = multivariate_normal(cov=inner).logpdf(centred)
        assert model.score_samples(new)[i] == pytest.approx(density)


def test_imputation_intervals_hold_their_share_of_the_truth():
    truth = low_rank(2000, 12, 3, noise=0.4)
    rows = with_gaps(truth, 0.15)
    filled, deviations = ProbabilisticPCA(3).fit(rows).impute(rows, return_std=True)
    inside = (np.abs(filled - truth) < 1.96 * deviations)[np.isnan(rows)]
    assert inside.mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("k", [3, 5])
def test_imputes_the_metabolites_as_well_as_r(reference, k):
    rows, truth = (reference(f"metabolite_{n}.csv").to_numpy() for n in ("missing", "complete"))
    errors = (ProbabilisticPCA(k).fit(rows).impute(rows) - truth)[np.isnan(rows)]
    theirs = reference("pcamethods_metabolite.json")["results"][f"ppca_k{k}"]["rmse"]
    assert np.sqrt(np.mean(errors**2)) < 1.02 * theirs


def test_samples_have_the_models_covariance():
    model = ProbabilisticPCA(2, scale=True).fit(low_rank(100, 5, 2, noise=0.5) + 3)
    drawn = model.sample(100_000)
    np.testing.assert_allclose(drawn.mean(axis=0), model.mean_, atol=0.05)
    np.testing.assert_allclose(np.cov(drawn.T), model.get_covariance(), atol=0.02 * drawn.var())
    assert not np.array_equal(model.sample(2, random_state=1), model.sample(2))


def test_the_noise_of_a_wide_table_is_not_inflated():
    model = ProbabilisticPCA(2).fit(low_rank(40, 500, 2, noise=0.5))
    assert model.noise_variance_ == pytest.approx(0.25, rel=0.1)


def test_a_direction_is_left_for_the_noise():
    rows = low_rank(30, 3, 3)
    assert ProbabilisticPCA(0.9999).fit(rows).n_components_ == 2
    with pytest.raises(InputError, match="at most 2 components; got 3"):
        ProbabilisticPCA(3).fit(rows)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_factor_analysis_matches_factanal(reference, k, rotation):
    cars = reference("mtcars.csv")
    theirs = reference("factanal_mtcars.json")[f"k{k}_{rotation or 'none'}"]
    model = FactorAnalysis(k, rotation=rotation).fit(cars)
    close = 1e-2 if rotation else 1e-5  # R's varimax stops early
    np.testing.assert_allclose(model.uniquenesses_, theirs["uniquenesses"], atol=2e-6)
    for ours, key in ((model.loadings_.T, "loadings"), (model.transform(cars), "scores")):
        np.testing.assert_allclose(aligned(ours, theirs[key]), theirs[key], atol=close)
    assert (model.chi2_, model.dof_) == (pytest.approx(theirs["chisq"]), theirs["df"])
    assert model.p_value_ == pytest.approx(theirs["p"])


def test_factors_are_at_least_as_likely_as_scikit_learns():
    rows = low_rank(500, 30, 4) + np.random.default_rng(1).normal(
        0, np.linspace(0.1, 3, 30), (500, 30)
    )
    peer = decomposition.FactorAnalysis(4, svd_method="lapack").fit(rows)
    model = FactorAnalysis(4).fit(rows)
    assert model.score(rows) > peer.score(rows) - 1e-4  # its variances divide by n
    np.testing.assert_allclose(model.noise_variance_, peer.noise_variance_, atol=0.01, rtol=0.02)
    covariance = model.components_.T @ model.components_ + np.diag(model.noise_variance_)
    np.testing.assert_allclose(model.get_covariance(), covariance, atol=1e-10)


def test_promax_recovers_correlated_factors_through_gaps_and_units():
    rows, unique = two_factors(5000)
    model = FactorAnalysis(rotation="promax").fit(with_gaps(rows, 0.2) * np.logspace(-4, 4, 8))
    np.testing.assert_allclose(model.uniquenesses_, unique, atol=0.04)
    assert model.factor_correlation_[0, 1] == pytest.approx(0.4, abs=0.05)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1 - unique.mean(), abs=0.02)
    assert model.notes_ == ()


def test_doubtful_factor_models_say_so():
    rows = two_factors(200)[0]
    assert "cannot determine 5" in FactorAnalysis(5).fit(rows).notes_[0]
    doubled = FactorAnalysis(2).fit(np.column_stack([rows, rows[:, 0]]))
    assert "Heywood" in doubled.notes_[0]
    assert doubled.p_value_ is None


@pytest.mark.parametrize("shape", [(300, 12), (900, 320), (40, 600)], ids=str)
def test_factors_of_any_shape_report_the_likelihood_that_scikit_learn_reaches(shape):
    rows = low_rank(*shape, 3, noise=1.0) * np.linspace(1, 4, shape[1]) + 100
    peer = decomposition.FactorAnalysis(3, tol=1e-6, svd_method="lapack").fit(rows)
    model = FactorAnalysis(3, max_iter=1000, random_state=0).fit(rows)
    assert model.loglike_[-1] == pytest.approx(peer.loglike_[-1], abs=1e-2)
    unbiased = shape[0] / (shape[0] - 1)
    np.testing.assert_allclose(model.noise_variance_, peer.noise_variance_ * unbiased, rtol=1e-2)


def test_a_wide_factor_analysis_forms_no_square_matrix():
    rows = low_rank(30, 6000, 2, noise=1.0)
    FactorAnalysis(1).fit(rows[:, :5])  # the imports
    tracemalloc.start()
    FactorAnalysis(2).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # an eighth of that matrix


@pytest.mark.parametrize("extraction", ["ml", "paf"])
def test_a_wide_table_with_gaps_has_the_uniquenesses_that_were_planted(extraction):
    rng = np.random.default_rng(0)
    loadings = rng.standard_normal((3, 500))
    rows = rng.standard_normal((60, 3)) @ loadings + rng.standard_normal((60, 500))
    found = FactorAnalysis(3, extraction=extraction).fit(with_gaps(rows, 0.25)).fitted
    planted = 1 / (1 + np.sum(loadings**2, axis=0))
    assert found.uniquenesses.mean() == pytest.approx(planted.mean(), rel=0.1)
    assert np.corrcoef(found.uniquenesses, planted)[0, 1] > 0.9
