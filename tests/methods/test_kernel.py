import numpy as np
import pytest
from sklearn import decomposition
from sklearn.datasets import make_blobs, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import eigenlens as el
from eigenlens import InputError, KernelPCA
from eigenlens.methods.kernel import fit as kernel_method
from tests.planted import aligned, low_rank


def accuracy(scores, classes):
    return LogisticRegression(C=1e4).fit(scores, classes).score(scores, classes)


@pytest.mark.parametrize(
    ("name", "settings"), [("rbf", {"gamma": 0.2}), ("poly", {"gamma": 1, "degree": 2})]
)
def test_matches_kernlab(reference, name, settings):
    rows = reference("iris.csv").iloc[:, :4].to_numpy()
    theirs = reference("kernlab_kpca_iris.json")[name]
    model = KernelPCA(5, kernel=name, **settings).fit(rows)
    np.testing.assert_allclose(model.eigenvalues_ / 150, theirs["eig"], rtol=1e-8)
    expected = np.array(theirs["rotated"]["values"]) / np.sqrt(150)
    np.testing.assert_allclose(aligned(model.transform(rows), expected), expected, atol=1e-7)
    new = np.isin(np.arange(150) + 1, theirs["holdout"]["test_rows_1based"])
    expected = np.array(theirs["holdout"]["test_predict"]["values"]) / np.sqrt(120)
    scores = model.fit(rows[~new]).transform(rows[new])
    np.testing.assert_allclose(aligned(scores, expected), expected, atol=1e-7)


def test_a_matrix_that_is_mostly_computed_again_matches_scikit_learn(monkeypatch):
    monkeypatch.setattr("eigenlens.methods.kernel.solvers._STORED_BYTES", 3e6)
    rows = low_rank(900, 6, 3, noise=1)
    peer = decomposition.KernelPCA(5, kernel="rbf", gamma=0.05, eigen_solver="dense")
    expected, model = peer.fit_transform(rows), KernelPCA(5, gamma=0.05).fit(rows)
    np.testing.assert_allclose(model.eigenvalues_, peer.eigenvalues_, rtol=1e-8)
    np.testing.assert_allclose(aligned(model.transform(rows), expected), expected, atol=1e-5)


@pytest.mark.parametrize("n_rows", [120, 900], ids=["whole", "tiled"])
@pytest.mark.parametrize(
    "name", ["rbf", "linear", "poly", "sigmoid", "cosine", "laplacian", "chi2", "additive_chi2"]
)
def test_every_kernel_matches_scikit_learn(name, n_rows):
    rows = np.abs(low_rank(n_rows + 20, 6, 3)) / 3
    settings = {"metric": name, "gamma": 0.3, "filter_params": True}
    matrix = pairwise_kernels(rows, rows[:n_rows], **settings)
    peer = decomposition.KernelPCA(3, kernel="precomputed", eigen_solver="dense")
    peer.fit(matrix[:n_rows])
    model = KernelPCA(3, kernel=name, gamma=0.3).fit(rows[:n_rows])
    np.testing.assert_allclose(model.eigenvalues_, peer.eigenvalues_, rtol=1e-10)
    expected = peer.transform(matrix)
    np.testing.assert_allclose(aligned(model.transform(rows), expected), expected, atol=1e-6)


def test_a_precomputed_or_callable_kernel_gives_the_same_scores():
    rows = low_rank(50, 4, 2)
    expected = KernelPCA(gamma=0.1).fit(rows[:40]).transform(rows)
    matrix = rbf_kernel(rows, rows[:40], gamma=0.1)
    given = KernelPCA(kernel="precomputed").fit(matrix[:40]).transform(matrix)
    own = KernelPCA(kernel=lambda a, b: np.exp(-0.1 * np.sum((a - b) ** 2))).fit(rows[:40])
    np.testing.assert_allclose(given, expected, atol=1e-10)
    np.testing.assert_allclose(own.transform(rows), expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_width_separates_concentric_rings(seed):
    rows, ring = make_circles(400, factor=0.3, noise=0.05, random_state=seed)
    assert accuracy(KernelPCA().fit_transform(1000 * rows + 1e6), ring) == 1
    assert accuracy(el.PCA(2).fit_transform(rows), ring) < 0.7


def test_cross_validation_finds_a_width_for_close_rings():
    rows, ring = make_circles(300, factor=0.5, noise=0.05, random_state=0)
    assert accuracy(KernelPCA(3, gamma="cv").fit_transform(rows, ring), ring) == 1


def test_cross_validated_preimages_denoise_a_curve():
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 2 * np.pi, 400)
    waves = np.column_stack([f(i * turn) / i for i in (1, 2, 3) for f in (np.sin, np.cos)])
    noisy = waves + 0.1 * rng.standard_normal(waves.shape)

    def error(model):
        rebuilt = model.fit(noisy[:200]).inverse_transform(model.transform(noisy[200:]))
        return np.mean((rebuilt - waves[200:]) ** 2)

    assert error(KernelPCA(2, gamma="cv")) < 0.6 * 0.1**2 < error(el.PCA(2))


@pytest.mark.parametrize("n_rows", [80, 700])
def test_negative_eigenvalues_are_explained_and_give_no_nan(n_rows):
    rows = low_rank(n_rows, 4, 4)
    for keep in (None, 3):
        model = KernelPCA(keep, kernel="sigmoid", gamma=1.0).fit(rows)
        assert (model.eigenvalues_ > 0).all()
        assert np.isfinite(model.transform(rows)).all()
        assert "negative eigenvalues" in model.notes_[0]


def test_negative_eigenvalues_of_rounding_size_are_clipped_in_silence():
    rows = low_rank(60, 3, 3)
    model = KernelPCA(60, kernel="precomputed").fit(rows @ rows.T)
    assert np.count_nonzero(model.eigenvalues_) == 3
    assert model.notes_ == ()


@pytest.mark.parametrize("n_rows", [30, 800])
def test_null_components_score_zero(n_rows):
    rows = low_rank(n_rows, 4, 1, noise=0) + 100
    model = KernelPCA(3, kernel="linear").fit(rows)
    scores = model.transform(rows + np.arange(4))
    assert scores[:, 0].std() > 0
    assert not scores[:, 1:].any()
    assert not model.eigenvalues_[1:].any()


@pytest.mark.parametrize("name", ["rbf", "linear", "laplacian"])
def test_a_far_blob_comes_back_with_its_mean(name):
    rows = make_blobs(200, centers=[[1e6, -3e5, 40]], random_state=0)[0]
    model = KernelPCA(6, kernel=name).fit(rows)
    rebuilt = model.inverse_transform(model.transform(rows))
    np.testing.assert_allclose(rebuilt.mean(axis=0), rows.mean(axis=0), rtol=0, atol=0.02)
    assert np.mean((rebuilt - rows) ** 2) < 0.2


def test_a_matrix_too_large_is_approximated_and_announced(monkeypatch):
    rows = low_rank(1200, 5, 3)
    exact = KernelPCA(4).fit(rows)
    monkeypatch.setattr(kernel_method, "MAX_EXACT_ROWS", 1000)
    monkeypatch.setattr(kernel_method, "_LANDMARKS", 150)
    with pytest.warns(UserWarning, match=r"150 landmarks.*relative error is 0\.0"):
        model = KernelPCA(4).fit(rows)
    errors = np.abs(model.eigenvalues_ / exact.eigenvalues_ - 1)
    assert exact.approximation_error_ is None
    assert errors.max() < model.approximation_error_ < 0.1
    np.testing.assert_allclose(
        model.explained_variance_ratio_, exact.explained_variance_ratio_, 0.1
    )
    expected = exact.transform(rows)
    assert np.abs(aligned(model.transform(rows), expected) - expected).mean() < 0.01


def test_a_share_keeps_the_fewest_components_that_reach_it():
    ratios = KernelPCA(0.8).fit(low_rank(100, 4, 2)).explained_variance_ratio_
    assert ratios[:-1].sum() < 0.8 <= ratios.sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be one of rbf"),
        ({"gamma": "wide"}, "gamma, unless it is 'cv', must be a number"),
        ({"gamma": 0}, "finds all rows alike"),
        ({"kernel": "chi2"}, "negative values in columns 0, 1"),
        ({"kernel": "poly", "gamma": 1e300}, "overflows"),
        ({"kernel": "precomputed"}, "square"),
        ({"n_components": 21}, "up to n_samples = 20"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        KernelPCA(**settings).fit(low_rank(20, 2, 2))


@pytest.mark.parametrize("solver", ["auto", "dense", "arpack"])
def test_a_script_for_scikit_learn_runs_unchanged(solver):
    rows = low_rank(260, 5, 2) + 3
    settings = {"kernel": "rbf", "gamma": 0.05, "fit_inverse_transform": True, "alpha": 0.1}
    peer = decomposition.KernelPCA(3, eigen_solver=solver, random_state=0, **settings)
    model = KernelPCA(3, eigen_solver=solver, random_state=0, **settings)
    np.testing.assert_allclose(model.fit_transform(rows), peer.fit_transform(rows), atol=1e-7)
    np.testing.assert_allclose(model.eigenvectors_, peer.eigenvectors_, atol=1e-7)
    np.testing.assert_allclose(model.X_fit_, rows)
    errors = [np.std(m.inverse_transform(m.transform(rows)) - rows) for m in (model, peer)]
    assert errors[0] < errors[1]


def test_a_model_of_complete_rows_scores_rows_with_gaps(tmp_path):
    rows = low_rank(200, 8, 2, noise=0.01) * np.arange(1, 9) + 50
    el.save(KernelPCA(2, scale=True).fit(rows), tmp_path / "model.npz")
    model, gappy = el.load(tmp_path / "model.npz"), rows[:8].copy()
    np.fill_diagonal(gappy, np.nan)
    np.testing.assert_allclose(model.transform(gappy), model.transform(rows[:8]), atol=0.05)
