import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

from eigenlens import PCA, InputError, analyze
from eigenlens.core.memo import remembering
from eigenlens.core.missing import em as gaps
from eigenlens.core.pca import fit_pca
from eigenlens.core.source import BatchSource
from tests.planted import by_svd, low_rank


def punched(rows, share, seed=0):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def by_leading_factors(monkeypatch):
    monkeypatch.setattr("eigenlens.core.missing.fit._HELD_CELLS", 0)
    monkeypatch.setattr(gaps, "is_affordable", lambda observed: False)


def rebuilt(pca, rows):
    return pca.inverse_transform(pca.transform(rows))


@pytest.mark.parametrize("shape", [(2000, 12), (150, 300), (120, 1700)])
@pytest.mark.parametrize("scale", [False, True])
def test_gaps_leave_the_model_close_to_that_of_the_whole_table(shape, scale):
    rows = low_rank(*shape, 3, noise=0.5) + 1e6
    values, axes = by_svd(rows, scale)
    pca = PCA(3, scale=scale).fit(punched(rows, 0.25))
    assert_allclose(pca.explained_variance_ratio_, values[:3] / values.sum(), rtol=0.03)
    assert np.linalg.svd(pca.components_ @ axes[:3].T)[1].min() > 0.995


@pytest.mark.parametrize("shape", [(60, 1500), (60, 1501), (60, 401)])
@pytest.mark.parametrize("share", [0.9, 0.99])
@pytest.mark.parametrize("held_cells", [0, 1e7], ids=["leading factors", "transposed"])
def test_a_wide_table_with_gaps_keeps_the_share_asked_for(monkeypatch, shape, share, held_cells):
    monkeypatch.setattr("eigenlens.core.missing.fit._HELD_CELLS", held_cells)
    monkeypatch.setattr(gaps, "is_affordable", lambda observed: len(observed.mean) < 100)
    rows = low_rank(*shape, 3, noise=3)
    values = by_svd(rows, scale=True)[0]
    pca = PCA(share, scale=True).fit(punched(rows, 0.1))
    kept = np.cumsum(pca.explained_variance_ratio_)
    assert kept[-2] < share <= kept[-1] <= 1 + 1e-9
    assert abs(len(kept) - 1 - np.searchsorted(np.cumsum(values) / values.sum(), share)) <= 2


def test_gaps_that_depend_on_other_columns_do_not_bias_the_moments():
    rows = np.random.default_rng(0).multivariate_normal([0, 5], [[1, 0.8], [0.8, 1]], 20_000)
    rows[rows[:, 0] > 0, 1] = np.nan  # the observed mean is 4.36
    pca = PCA().fit(rows)
    assert_allclose(pca.mean_, [0, 5], atol=0.03)
    assert_allclose(pca.get_covariance(), [[1, 0.8], [0.8, 1]], atol=0.04)


def test_noiseless_gaps_are_recovered():
    rows = low_rank(200, 15, 3, noise=0)
    gappy = punched(rows, 0.15)
    assert_allclose(PCA(3).fit(gappy).impute(gappy), rows, atol=1e-3)


def test_gaps_add_no_noise_to_a_wide_table_that_has_none():
    gappy = punched(low_rank(50, 500, 3, noise=0), 0.15)
    assert PCA(3, scale=True).fit(gappy).explained_variance_ratio_.sum() > 0.997


def test_the_metabolite_table_is_imputed_as_well_as_by_r(reference):
    gappy = reference("metabolite_missing.csv").to_numpy()
    errors = rebuilt(PCA(5).fit(gappy), gappy) - reference("metabolite_complete.csv").to_numpy()
    assert np.sqrt(np.mean(errors[np.isnan(gappy)] ** 2)) <= 0.150


@pytest.fixture(scope="module")
def real(shared):
    tables = shared / "data/tables"
    glass = pl.read_excel(tables / "ancient_glass.xlsx", sheet_id=2)[:, 1:].cast(pl.Float64)
    wafer = pd.read_csv(tables / "wafer_secom_slice.csv", index_col=0)
    return {"glass": glass.to_numpy(), "wafer": wafer.to_numpy()}


@pytest.mark.parametrize("name", ["glass", "wafer"])
@pytest.mark.parametrize("settings", [{}, {"n_components": 0.9, "scale": True}])
def test_held_out_cells_of_real_files_beat_column_means(real, name, settings):
    rows = real[name][:, np.nanstd(real[name], axis=0) > 1e-9]
    gappy = punched(rows, 0.1)
    held, deviation = np.isnan(gappy) & ~np.isnan(rows), np.nanstd(rows, axis=0)
    ours = (rebuilt(PCA(**settings).fit(gappy), gappy) - rows) / deviation
    means = (np.nanmean(gappy, axis=0) - rows) / deviation
    assert np.linalg.norm(ours[held]) < 0.95 * np.linalg.norm(means[held])


@pytest.mark.parametrize("route", ["transposed", "leading factors"])
def test_the_wafer_file_gets_no_invented_component(monkeypatch, real, route):
    if route == "leading factors":
        by_leading_factors(monkeypatch)
    assert 0.055 < PCA(3, scale=True).fit(real["wafer"]).explained_variance_ratio_[0] < 0.08


def test_an_unusual_row_does_not_confirm_its_own_guesses(monkeypatch):
    by_leading_factors(monkeypatch)
    rows = low_rank(80, 400, 3, noise=3)
    rows[0, 40:] *= 3
    gappy = rows.copy()
    gappy[0, :40] = np.nan
    variances = fit_pca(gappy, 3, scale=True).column_variances
    assert_allclose(variances[:40], 1, atol=0.15)


def test_the_wafer_files_gaps_laid_over_its_complete_columns_keep_their_first_share(real):
    wafer = real["wafer"][:, np.nanstd(real["wafer"], axis=0) > 1e-9]
    missing = np.isnan(wafer)
    whole = wafer[:, ~missing.any(axis=0)]
    worst = missing[:, np.argsort(-missing.sum(axis=0))[: whole.shape[1]]]
    found = PCA(1, scale=True).fit(np.where(worst, np.nan, whole)).explained_variance_ratio_[0]
    assert found == pytest.approx(by_svd(whole, scale=True)[0][0] / whole.shape[1], rel=0.05)


@pytest.mark.parametrize("shape", [(900, 10), (60, 1600)])
def test_batches_row_order_and_weights_change_nothing(monkeypatch, shape):
    rows = punched(low_rank(*shape, 3), 0.1)
    weights = np.arange(len(rows)) % 2
    whole = fit_pca(rows[weights > 0], 3)
    monkeypatch.setattr(gaps, "_KEPT_CELLS", 0)
    streamed = fit_pca(BatchSource(lambda: np.array_split(rows[::-2], 7), shape[1]), 3)
    for other in (streamed, PCA(3).fit(rows, sample_weight=weights).fitted):
        assert_allclose(other.variances, whole.variances, rtol=1e-6)
        assert_allclose(other.components, whole.components, atol=1e-6)


def test_a_new_row_with_a_gap_is_scored_from_its_observed_cells():
    rows = low_rank(500, 10, 2, noise=0.01)
    pca = PCA(2, scale=True).fit(rows)
    gappy = rows[:4].copy()
    gappy[0, 3], gappy[1, :6], gappy[2] = np.nan, np.nan, np.nan
    scores = pca.transform(gappy)
    assert_allclose(scores[[0, 1, 3]], pca.transform(rows[[0, 1, 3]]), atol=0.05)
    assert np.isnan(scores[2]).all()
    assert np.isnan(pca.reconstruction_error(gappy, by_row=True)).tolist() == [0, 0, 1, 0]
    assert pca.reconstruction_error(gappy) < 1e-3


@pytest.mark.parametrize("k", [2, 6])
def test_the_likelihood_of_a_row_with_gaps_is_the_marginal_one(k):
    rows = low_rank(300, 6, 2, noise=0.5)
    pca = PCA(k, scale=True).fit(rows)
    seen = [0, 2, 5]
    gappy = np.where(np.isin(np.arange(6), seen), rows[:5], np.nan)
    marginal = multivariate_normal(pca.mean_[seen], pca.get_covariance()[np.ix_(seen, seen)])
    assert_allclose(pca.score_samples(gappy), marginal.logpdf(rows[:5, seen]))


def test_a_constant_column_with_gaps_stays_constant():
    rows = low_rank(100, 5, 2)
    rows[:, 1] = 14.62
    assert PCA(2, scale=True).fit(punched(rows, 0.2)).constant_columns_ == [1]


def test_failure_to_converge_is_reported(monkeypatch):
    monkeypatch.setattr(gaps, "MAX_ROUNDS", 2)
    with pytest.warns(ConvergenceWarning, match="had not converged after 2 rounds"):
        PCA(2).fit(punched(low_rank(100, 8, 2), 0.4))


def test_what_cannot_take_gaps_says_so():
    rows = punched(low_rank(30, 3, 2), 0.2)
    with pytest.raises(InputError, match=r"partial_fit cannot take the missing values .* 'a'"):
        PCA().partial_fit(pd.DataFrame(rows, columns=list("abc")))
    with pytest.raises(InputError, match="missing values"):
        PCA().fit(sparse.csr_array(rows))


def test_a_rough_fit_finds_the_same_subspace():
    rows = low_rank(400, 20, 3, noise=0.3)
    found = fit_pca(punched(rows, 0.1), 3, rough=True).components
    assert np.linalg.svd(found @ by_svd(rows)[1][:3].T)[1].min() > 0.999


def test_constant_columns_alone_are_refused_with_gaps_too():
    with pytest.raises(InputError, match="every column is constant"):
        PCA().fit([[1.0, np.nan], [1.0, 2.0], [np.nan, 2.0]])


def test_an_analysis_runs_em_on_its_table_once(monkeypatch):
    sizes, iterate = [], gaps._iterate
    monkeypatch.setattr(
        gaps, "_iterate", lambda source, seen: sizes.append(seen.n_rows) or iterate(source, seen)
    )
    rows = punched(low_rank(80, 6, 2, noise=0.3), 0.1)
    found = analyze(rows, 2).to_dict()["explained_variance_ratio"]
    assert sizes.count(80) == 1
    assert_allclose(found, PCA(2, scale=True).fit(rows).explained_variance_ratio_)
    assert sizes.count(80) == 2


def test_other_values_are_not_mistaken_for_the_remembered_ones():
    rows = punched(low_rank(80, 6, 2, noise=0.3), 0.1)
    with remembering():
        assert_allclose(fit_pca(rows, 2).variances * 4, fit_pca(rows * 2, 2).variances)
