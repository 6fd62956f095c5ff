import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.datasets import load_iris, load_wine

from benchmarks.tables import power_law
from eigenlens import PCA, InputError, PrincipalComponentPursuit, RobustPCA
from tests.planted import low_rank


def degrees(ours, theirs):
    return np.degrees(subspace_angles(ours.T, theirs.T).max())


def contaminated(rows, seed):
    """The checklist's trial: a tenth of the rows, each cell 5 deviations out with a random sign."""
    rng, spoiled = np.random.default_rng(seed), rows.copy()
    chosen = rng.choice(len(rows), len(rows) // 10, replace=False)
    signs = rng.choice([-5, 5], (len(chosen), rows.shape[1]))
    spoiled[chosen] = rows.mean(axis=0) + signs * rows.std(axis=0, ddof=1)
    return spoiled, chosen


@pytest.mark.parametrize("seed", range(5))
def test_flags_the_known_outliers_of_hbk(reference, seed):
    rows = reference("hbk.csv").iloc[:, :3]
    model = RobustPCA(2, random_state=seed).fit(rows)
    theirs = reference("rrcov_pcahubert_hbk.json")["result"]["hubert"]
    assert (np.flatnonzero(model.outliers_) + 1).tolist() == list(range(1, 15))
    assert model.score_cutoff_ == pytest.approx(theirs["cutoff_sd"])
    np.testing.assert_allclose(model.mean_, theirs["center"])
    np.testing.assert_allclose(model.orthogonal_distances_, theirs["orthogonal_distance"])
    np.testing.assert_array_equal(model.is_outlier(rows), model.outliers_)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_turns_under_five_degrees_where_plain_pca_does_not(load, scale):
    rows = load().data
    rows = rows if scale else rows / rows.std(axis=0)

    def turn(method, seed):
        both = (method(2, scale=scale).fit(x) for x in (rows, contaminated(rows, seed)[0]))
        return degrees(*(model.components_[:1] for model in both))

    assert np.median([turn(RobustPCA, seed) for seed in range(10)]) < 5
    assert np.median([turn(PCA, seed) for seed in range(10)]) > 5


@pytest.mark.parametrize("shape", [(400, 8), (60, 900)])
@pytest.mark.parametrize("kind", ["scattered", "clustered", "along the axes"])
def test_finds_the_axes_and_the_outliers(shape, kind):
    clean = low_rank(*shape, 3, noise=0.3)
    truth, rows, rng = PCA(3).fit(clean[shape[0] // 5 :]), clean.copy(), np.random.default_rng(1)
    bad = np.arange(shape[0]) < shape[0] // 5
    rows[bad] = {
        "scattered": 12 * rng.standard_normal((bad.sum(), shape[1])),
        "clustered": 0.1 * rows[bad] + 8 * rng.choice([-1, 1], shape[1]),
        "along the axes": rows[bad] + 12 * truth.loadings_[2],
    }[kind]
    model = RobustPCA(3).fit(rows)
    assert degrees(model.components_, truth.components_) < 2
    assert model.explained_variance_ == pytest.approx(truth.explained_variance_, rel=0.15)
    assert model.outliers_[bad].all()
    assert model.outliers_[~bad].mean() < 0.12


def test_each_cutoff_passes_its_share_of_clean_rows():
    model = RobustPCA(3, alpha=0.02).fit(low_rank(20_000, 12, 3))
    assert np.mean(model.score_distances_ > model.score_cutoff_) == pytest.approx(0.02, abs=0.005)
    off = np.mean(model.orthogonal_distances_ > model.orthogonal_cutoff_)
    assert off == pytest.approx(0.02, abs=0.005)


def test_rows_exactly_on_a_plane_are_not_flagged_for_rounding():
    rows = low_rank(200, 5, 2, noise=0)
    rows[7] += 0.01 * np.arange(5)
    model = RobustPCA(2).fit(rows)
    assert np.flatnonzero(model.orthogonal_distances_ > model.orthogonal_cutoff_).tolist() == [7]


@given(st.integers(0, 1000), st.floats(-8, 8))
def test_a_scaled_fit_ignores_units_and_offsets(seed, power):
    rows = contaminated(low_rank(60, 5, 2, seed=seed), seed)[0]
    units = 10.0 ** np.linspace(0, power, 5)
    plain, moved = (RobustPCA(2, scale=True).fit(x) for x in (rows, (rows + 1000) * units))
    np.testing.assert_allclose(moved.components_, plain.components_, atol=1e-6)


def test_refuses_what_it_cannot_fit():
    rows = np.zeros((40, 3))
    rows[:4] = low_rank(4, 3, 2)
    with pytest.raises(InputError, match="36 rows are the same"):
        RobustPCA(1).fit(rows)
    with pytest.raises(InputError, match=r"coverage must be a number from 0.5 to 1; got 0.2"):
        RobustPCA(coverage=0.2).fit(rows)


def corrupted(n_rows, n_columns, rank, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((n_rows, rank)) @ rng.standard_normal((rank, n_columns))
    return truth, (rng.random(truth.shape) < 0.05) * rng.uniform(-50, 50, truth.shape)


def relative(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("shape", [(500, 500, 10), (80, 400, 3), (640, 600, 2)])
def test_pursuit_recovers_a_corrupted_matrix(shape):
    truth, damage = corrupted(*shape)
    model = PrincipalComponentPursuit().fit(truth + damage)
    assert model.rank_ == shape[2]
    assert relative(model.low_rank_, truth) < 1e-5
    assert relative(model.sparse_, damage) < 1e-5


@pytest.mark.parametrize("shape", [(500, 20, 3), (60, 200, 2), (300, 12, 2)])
@pytest.mark.parametrize("noise", [0, 0.001, 0.01, 0.3])
@pytest.mark.parametrize("scale", [False, True])
def test_pursuit_finds_the_rank_under_any_noise(shape, noise, scale):
    truth, damage = corrupted(*shape)
    rows = truth + damage + np.random.default_rng(1).normal(0, noise, truth.shape)
    model = PrincipalComponentPursuit(scale=scale).fit(rows)
    assert model.rank_ == shape[2]
    assert np.quantile(np.abs(model.low_rank_ - truth), 0.9) < noise + 1e-3


def test_pursuit_fills_gaps_and_repairs_new_rows():
    truth, damage = corrupted(300, 100, 3)
    rows = np.where(np.random.default_rng(1).random(truth.shape) < 0.05, np.nan, truth + damage)
    model = PrincipalComponentPursuit().fit(rows[:250])
    assert relative(model.low_rank_, truth[:250]) < 1e-4
    assert relative(model.inverse_transform(model.transform(rows[250:])), truth[250:]) < 1e-4


def test_scaled_pursuit_copes_with_sensors_in_mixed_units():
    truth, damage = corrupted(300, 100, 3)
    units = np.logspace(-3, 3, 100)
    model = PrincipalComponentPursuit(scale=True).fit((truth + damage + 1000) * units)
    assert relative(model.low_rank_ / units - 1000, truth) < 1e-4


def test_clean_rows_are_hardly_ever_left_out_of_the_fit():
    kept = [RobustPCA(5).fit(power_law(2000, 50, seed)).n_samples_ for seed in range(4)]
    assert np.mean(kept) > 1995
