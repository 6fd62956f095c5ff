"""The accuracy promise, for every solver, against a float64 SVD."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from eigenlens import PCA
from eigenlens.core.solvers.krylov import Operator, leading_eigenpairs
from tests.planted import by_svd, low_rank, with_singular_values

SOLVERS = ["auto", "covariance_eigh", "gram", "full", "randomized"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def assert_promise(found, rows, scale=False):
    accuracy, tolerance = (1e-4, 1e-10) if rows.dtype == np.float32 else (1e-6, 1e-16)
    true = by_svd(rows.toarray() if sparse.issparse(rows) else rows, scale)[0][: len(found)]
    zeroed = (found == 0) & (true <= tolerance * true[0])
    assert_allclose(found[~zeroed], true[~zeroed], rtol=accuracy, atol=0)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("f4", 0), ("f4", 1000), ("f4", 101_325), ("f8", 1.7e9)]
)
@pytest.mark.parametrize("solver", ["auto", "full", "randomized"])
def test_an_offset_does_not_swallow_the_variance(dtype, offset, solver):
    rows = np.random.default_rng(0).standard_normal((200_000, 8)) * [3, 2, 1, 1, 1, 1, 1, 1]
    rows = (rows + offset).astype(dtype)
    found = PCA(3, svd_solver=solver).fit(rows).explained_variance_
    assert_allclose(found, [9, 4, 1], rtol=0.02)
    assert_promise(found, rows)


@every_solver
@pytest.mark.parametrize("shape", [(400, 21), (22, 300)])
def test_singular_values_down_to_1e_minus_10_are_right_or_zero(solver, shape):
    rows = with_singular_values(np.logspace(0, -10, 21), *shape)
    pca = PCA(21, svd_solver=solver, whiten=True).fit(rows)
    assert_promise(pca.explained_variance_, rows)
    expected = (pca.explained_variance_ > 0).astype(float)
    assert 16 <= expected.sum() <= 17
    assert_allclose(pca.transform(rows).var(axis=0, ddof=1), expected, atol=1e-5)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(21), atol=1e-8)


@given(
    n_rows=st.integers(3, 150),
    n_columns=st.integers(1, 150),
    decades=st.floats(0, 12),
    share_kept=st.floats(0, 1),
    dtype=st.sampled_from(["f4", "f8"]),
    offset=st.sampled_from([0.0, 0.01, 3.0]),
    scale=st.booleans(),
    seed=st.integers(0, 1000),
)
@every_solver
def test_the_promise_holds_on_any_shape_and_spectrum(
    solver, n_rows, n_columns, decades, share_kept, dtype, offset, scale, seed
):
    rank = min(n_rows - 1, n_columns)
    rows = with_singular_values(np.logspace(0, -decades, rank), n_rows, n_columns, seed)
    rows = (rows + offset).astype(dtype)
    k = max(1, int(share_kept * rank))
    pca = PCA(k, scale=scale, svd_solver=solver).fit(rows)
    assert_promise(pca.explained_variance_, rows, scale)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(k), atol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("decades", [0.02, 3, 60, 300])
def test_iteration_on_a_large_table_reaches_its_tolerance(dtype, decades):
    singular = np.maximum(np.logspace(0, -decades, 600), 1e-14)
    rows = with_singular_values(singular, 1200, 600).astype(dtype)
    pca = PCA(40, svd_solver="randomized").fit(rows)
    assert pca.solver_ == "randomized"
    assert_promise(pca.explained_variance_, rows)


def test_an_eigenvalue_repeated_more_often_than_the_block_is_wide():
    levels = np.concatenate([np.repeat(np.arange(60), 50), 60 + np.arange(3000) % 900])
    one_hot = sparse.csr_array((np.ones(6000), (np.arange(6000), levels)))
    found = PCA(40, svd_solver="randomized").fit(one_hot).explained_variance_
    assert_allclose(found, 50 / 5999, rtol=1e-6)


@every_solver
def test_a_sparse_table_with_a_timestamp_column(solver):
    rng = np.random.default_rng(0)
    rows = rng.random((300, 60)) * (rng.random((300, 60)) < 0.1)
    rows[:, 0] = 1.7e9 + 1e5 * rng.standard_normal(300)
    rows[:, 1] = 101_325 + rng.standard_normal(300)
    pca = PCA(8, svd_solver=solver).fit(sparse.csr_array(rows))
    assert_promise(pca.explained_variance_, rows)
    assert_allclose(pca.transform(sparse.csr_array(rows)), pca.transform(rows), atol=1e-6)


def test_tennessee_eastman_in_float32_keeps_its_small_eigenvalues(shared):
    rows = np.loadtxt(shared / "data/tep/d00_te.dat", dtype=np.float32)
    found = PCA(scale=True).fit(rows).explained_variance_
    assert found[-1] > 0
    assert_promise(found, rows, scale=True)


STORAGES = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1],
    "big-endian": lambda rows: rows.astype(">f8"),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}


@every_solver
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("scale", [False, True])
def test_solver_and_storage_change_nothing(solver, storage, scale):
    rows = low_rank(120, 40, 6) + np.arange(40)
    values, axes = by_svd(rows, scale)
    pca = PCA(5, scale=scale, svd_solver=solver).fit(STORAGES[storage](rows))
    assert_allclose(pca.explained_variance_, values[:5], rtol=1e-10)
    assert_allclose(pca.components_, axes[:5], atol=1e-7)
    assert_allclose(pca.noise_variance_, values[5:].mean(), rtol=1e-9)


@every_solver
@pytest.mark.parametrize("storage", ["c", "csr"])
def test_a_share_works_with_every_solver(solver, storage):
    rows = with_singular_values(np.arange(1, 81) ** -0.5, 200, 80)
    ratios = np.cumsum(by_svd(rows)[0]) / by_svd(rows)[0].sum()
    for share, k in [(0.5, np.searchsorted(ratios, 0.5) + 1), (ratios[29], 30), (1.0, 80)]:
        assert PCA(share, svd_solver=solver).fit(STORAGES[storage](rows)).n_components_ == k


@pytest.mark.parametrize("shape", [(60_000, 24), (100, 9000), (1500, 700)])
def test_the_thread_count_changes_nothing(shape):
    rows = low_rank(*shape, 6) + 100
    with threadpool_limits(1):
        alone = PCA(5).fit(rows)
    together = PCA(5).fit(rows)
    assert_promise(together.explained_variance_, rows)
    assert_allclose(together.components_, alone.components_, atol=1e-7)


@every_solver
def test_noise_fitted_twice_gives_the_same_components(solver):
    rows = np.random.default_rng(0).standard_normal((600, 120))
    first, second = PCA(3, svd_solver=solver), PCA(3, svd_solver=solver).fit(rows)
    assert_array_equal(first.fit_transform(rows), second.transform(rows))
    assert_array_equal(first.components_, second.components_)
    assert_promise(first.explained_variance_, rows)


@every_solver
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_tied_entries_keep_their_signs_when_rows_are_shuffled(solver, dtype):
    rng = np.random.default_rng(0)
    rows = (rng.standard_normal((200, 2)) @ [[2, -1], [0, 1]]).astype(dtype)
    for _ in range(10):
        found = PCA(scale=True, svd_solver=solver).fit(rng.permutation(rows)).components_
        assert_allclose(found, np.array([[1, -1], [1, 1]]) / np.sqrt(2), atol=1e-5)


@every_solver
@pytest.mark.parametrize(
    ("dtype", "unit"),
    [("f8", 1e-250), ("f8", 1e-155), ("f8", 1e-20), ("f8", 1e250), ("f4", 1e-30), ("f4", 1e30)],
)
def test_a_scaled_model_does_not_depend_on_units(solver, dtype, unit):
    rows = low_rank(80, 6, 3, noise=1) + 5
    values, axes = by_svd(rows, scale=True)
    measured = (rows * [unit, unit, 1, unit, 1, unit]).astype(dtype)
    pca = PCA(3, scale=True, svd_solver=solver).fit(measured)
    assert_allclose(pca.explained_variance_, values[:3], rtol=1e-5)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    assert_allclose(pca.transform(measured), standard @ axes[:3].T, atol=1e-4)


@every_solver
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_an_unscaled_model_follows_the_units(solver, unit):
    rows = low_rank(300, 220, 5)
    found = PCA(4, svd_solver=solver).fit(rows * unit).explained_variance_
    assert_allclose(found, by_svd(rows)[0][:4] * unit**2, rtol=1e-9)


@every_solver
def test_integer_weights_give_the_model_of_the_repeated_rows(solver):
    rows = low_rank(50, 8, 3) + 1000
    weights = np.random.default_rng(1).integers(0, 4, 50)
    values, axes = by_svd(np.repeat(rows, weights, axis=0), scale=True)
    pca = PCA(3, scale=True, svd_solver=solver).fit(rows, sample_weight=weights)
    assert_allclose(pca.explained_variance_, values[:3], rtol=1e-10)
    assert_allclose(pca.components_, axes[:3], atol=1e-8)


@pytest.mark.parametrize("factor", [1e-9, 3.0, 1e9])
def test_weights_that_sum_to_one_act_as_any_multiple(factor):
    rows, weights = low_rank(50, 8, 3), np.random.default_rng(1).dirichlet(np.ones(50))
    values, axes = np.linalg.eigh(np.cov(rows.T, aweights=weights))
    for given_weights in (weights, weights * factor):
        pca = PCA(3).fit(rows, sample_weight=given_weights)
        assert_allclose(pca.explained_variance_ratio_, values[:-4:-1] / values.sum(), rtol=1e-10)
        assert_allclose(np.abs(pca.components_), np.abs(axes.T[:-4:-1]), atol=1e-9)


@pytest.mark.parametrize(("routine", "solver"), [("eigh", "covariance_eigh"), ("svd", "full")])
def test_the_slow_driver_is_tried_when_the_fast_one_fails(monkeypatch, routine, solver):
    rows = low_rank(50, 8, 3)
    values, axes = by_svd(rows)

    def fail(*args, **kwargs):
        raise np.linalg.LinAlgError("did not converge")

    monkeypatch.setattr(np.linalg, routine, fail)
    pca = PCA(3, svd_solver=solver).fit(rows)
    assert_allclose(pca.explained_variance_, values[:3], rtol=1e-10)
    assert_allclose(pca.components_, axes[:3], atol=1e-9)


@given(
    seed=st.integers(0, 1000),
    scale=st.booleans(),
    k=st.integers(1, 29),
    dtype=st.sampled_from(["f4", "f8"]),
    loud=st.sampled_from([1.0, 1e2, 1e5]),
)
def test_a_wide_sparse_table_with_weights_and_an_offset(seed, scale, k, dtype, loud):
    rng = np.random.default_rng(seed)
    rows = rng.random((30, 200)) * (rng.random((30, 200)) < 0.1)
    rows[:, 0] = 1e3 + loud * rng.random(30)
    rows, weights = rows.astype(dtype), rng.integers(1, 4, 30)
    pca = PCA(k, scale=scale, svd_solver="randomized")
    pca.fit(sparse.csr_array(rows), sample_weight=weights)
    repeated = np.repeat(rows, weights, axis=0)
    assert_promise(pca.explained_variance_, repeated[:, rows.any(axis=0)], scale)
    scatter = np.cov(pca.transform(repeated.astype(float)).T)
    spread = np.sqrt(pca.explained_variance_)
    assert_allclose(scatter / spread / spread[:, None], np.eye(k), atol=1e-5)


@pytest.mark.parametrize("shape", [(300, 120), (40, 400)])
@pytest.mark.parametrize("above", [1e-3, 1e-10, 1e-15])
def test_lanczos_finds_an_eigenvalue_just_over_the_rank_tolerance(shape, above):
    rng = np.random.default_rng(0)
    values = np.r_[np.geomspace(1, above, 5), 1.3e-16, np.geomspace(4e-17, 1e-17, 30)]
    scores = rng.standard_normal((shape[0], len(values)))
    left = np.linalg.qr(scores - scores.mean(axis=0))[0]
    right = np.linalg.qr(rng.standard_normal((shape[1], len(values))))[0]
    pca = PCA(6, svd_solver="randomized").fit(left * np.sqrt(values) @ right.T)
    assert_allclose(pca.explained_variance_ * (shape[0] - 1), values[:6], rtol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_lanczos_waits_for_an_eigenvalue_that_rises_from_a_crowd_under_the_tolerance(seed):
    values = np.r_[1, 2e-11, 1.3e-16, np.linspace(3e-17, 0, 20_000)]
    operator = Operator(lambda vectors: vectors * values, len(values), 1e9)
    found = leading_eigenpairs(operator, lambda _: 3, block=8, random_state=seed)[0]
    assert_allclose(found, values[:3], rtol=1e-6)


SPECTRA = {
    "steep": np.arange(1, 501) ** -1.5,
    "gentle": np.arange(1, 501) ** -0.5,
    "tied": np.r_[np.full(7, 30.0), np.full(6, 10.0), np.arange(1, 488) ** -0.5],
    "rank 3": np.r_[3, 2, 1, np.zeros(497)],
    "a cliff": np.r_[1, 0.5, 1e-6 * np.arange(1, 499) ** -0.5],
    "two factors and noise": np.r_[50, 30, np.linspace(1, 0.9, 498)],
}


@pytest.mark.parametrize("solver", ["auto", "covariance_eigh", "randomized"])
@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize(("dtype", "order", "offset"), [("f8", "F", 30), ("f4", "C", 0)])
def test_a_few_axes_of_hundreds_of_columns(solver, spectrum, dtype, order, offset):
    rows = np.asarray(with_singular_values(SPECTRA[spectrum], 900, 500) + offset, dtype, order)
    pca = PCA(10, svd_solver=solver)
    scores = pca.fit_transform(rows).astype(float)
    assert_promise(pca.explained_variance_[: 3 if spectrum == "rank 3" else 10], rows)
    sound = pca.explained_variance_ > 1e-9 * pca.explained_variance_[0]
    white = scores[:, sound] / np.sqrt(pca.explained_variance_[sound])
    assert_allclose(np.cov(white.T), np.eye(sound.sum()), atol=1e-9 if dtype == "f8" else 2e-4)


@pytest.mark.parametrize("solver", ["auto", "covariance_eigh"])
def test_iteration_in_place_of_a_direct_route_gives_its_axes(solver):
    rows = with_singular_values(SPECTRA["gentle"], 900, 500) + 5
    assert_allclose(PCA(5, svd_solver=solver).fit(rows).components_, by_svd(rows)[1][:5], atol=1e-8)


def test_float32_products_do_not_give_a_variance_to_a_null_component():
    rows = np.eye(18, dtype="f4")[np.arange(6000) % 18]
    assert_promise(PCA(18, svd_solver="randomized").fit(rows).explained_variance_, rows)


def test_float32_products_are_not_trusted_with_all_components_of_random_walks():
    rows = (low_rank(4400, 75, 75).cumsum(axis=0)).astype("f4")
    assert_promise(PCA(75, svd_solver="randomized").fit(rows).explained_variance_, rows)


@pytest.mark.parametrize("seed", range(4))
def test_one_wild_row_does_not_drown_the_float32_sums_of_the_others(seed):
    rows = with_singular_values(1 / np.arange(1, 34), 58_000, 33, seed)
    rows[29_000] *= 1e4
    rows = rows.astype("f4")
    assert_promise(PCA(2, svd_solver="randomized").fit(rows).explained_variance_, rows)


@pytest.mark.parametrize("n_columns", [1, 3, 12, 13, 32, 33])
@pytest.mark.parametrize("storage", ["c", "fortran", "strided"])
def test_narrow_rows_of_an_awkward_count(n_columns, storage):
    rows = low_rank(20_011, n_columns, 1, noise=1) + 1e7 * np.arange(n_columns)
    values, axes = by_svd(rows)
    pca = PCA()
    scores = pca.fit_transform(STORAGES[storage](rows))
    assert_allclose(pca.explained_variance_, values, rtol=1e-9)
    assert_allclose(scores[:, 0], (rows - rows.mean(axis=0)) @ axes[0], atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_float32_eigenvalues_far_below_the_columns_variances(seed):
    """Twenty strong factors, and eight kept eigenvalues from the faint ones that follow."""
    random = np.random.default_rng(seed)
    deviations = np.append(np.ones(20), 0.035 * 0.99 ** np.arange(180))
    axes = np.linalg.qr(random.normal(size=(200, 200)))[0]
    rows = (random.normal(size=(4000, 200)) * deviations @ axes + 3 * (seed % 2)).astype("f4")
    pca, values = PCA(28, svd_solver="covariance_eigh").fit(rows), by_svd(rows)[0]
    assert_allclose(pca.explained_variance_, values[:28], rtol=1e-5)
    assert_allclose(pca.noise_variance_, values[28:].mean(), rtol=1e-4)


@pytest.mark.parametrize(("shape", "solver"), [((2000, 150), "randomized"), ((250, 2000), "gram")])
def test_the_noise_variance_of_a_float32_table_with_next_to_no_noise(shape, solver):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((shape[0], 5)) @ rng.standard_normal((5, shape[1]))
    rows = (signal + 7e-4 * rng.standard_normal(shape)).astype(np.float32)
    found = PCA(5, svd_solver=solver).fit(rows).noise_variance_
    assert_allclose(found, by_svd(rows)[0][5 : min(shape)].mean(), rtol=1e-3)
