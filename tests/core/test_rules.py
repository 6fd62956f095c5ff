import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

from eigenlens import InputError
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose, fit_pca
from eigenlens.core.rank.rules import Spectrum, gavish_donoho, noise_eigenvalues
from tests.planted import low_rank, with_singular_values


@pytest.mark.parametrize("rule", ["mle", "parallel", "gavish-donoho", "cv"])
@pytest.mark.parametrize(
    ("shape", "noise"),
    [((300, 30, 3), 0.5), ((1000, 100, 6), 1.0), ((120, 50, 4), 1.0), ((500, 12, 4), 0.3)],
)
def test_rules_find_a_planted_rank(rule, shape, noise):
    found = [fit_pca(low_rank(*shape, noise, seed), rule).k for seed in range(10)]
    assert found.count(shape[2]) >= 9


@pytest.mark.parametrize("rule", ["mle", "parallel", "gavish-donoho", "cv"])
@pytest.mark.parametrize("shape", [(300, 30, 3), (600, 100, 6), (120, 50, 4)])
def test_rules_find_a_planted_rank_of_standardised_columns_in_any_units(rule, shape):
    units = np.geomspace(1e-3, 1e3, shape[1])
    tables = (low_rank(*shape, 0.5, seed) * units for seed in range(10))
    assert [fit_pca(rows, rule, scale=True).k for rows in tables].count(shape[2]) >= 9


@pytest.mark.parametrize("rule", ["mle", "gavish-donoho"])
def test_batches_and_a_budget_get_the_same_rank_of_standardised_columns(rule):
    rows = np.column_stack([low_rank(300, 30, 3, 0.5), np.full(300, 14.62)])
    assert decompose(Moments.of(rows), rule, scale=True).k == 3
    assert fit_pca(rows, rule, scale=True, max_components=2).k == 2


@pytest.mark.parametrize("rule", ["parallel", "gavish-donoho", "cv", "loo", "elbow"])
def test_rules_find_the_rank_of_a_wide_table(rule):
    assert fit_pca(low_rank(60, 926, 4, 1.0), rule, scale=True).k == 4


@pytest.mark.parametrize("seed", range(12))
def test_mle_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    p = rng.integers(3, 25)
    rows = rng.standard_normal((rng.integers(p + 2, 200), p)) * np.arange(1, p + 1) ** -rng.random()
    assert fit_pca(rows, "mle").k == PCA("mle").fit(rows).n_components_


def test_mle_with_a_column_that_is_the_mean_of_the_others():
    rows = np.random.default_rng(0).standard_normal((1000, 10))
    rows[:, -1] = rows[:, :-1].mean(axis=1)
    assert fit_pca(rows, "mle").k == 9


def test_mle_stops_at_the_rank_with_duplicated_or_zero_columns():
    rows = low_rank(200, 6, 2)
    assert fit_pca(np.hstack([rows, rows[:, :2]]), "mle").k <= 6
    assert fit_pca(np.hstack([rows, np.zeros((200, 3))]), "mle").k == 2


def test_mle_refuses_a_wide_table():
    with pytest.raises(InputError, match="more rows than columns"):
        fit_pca(low_rank(10, 20, 2), "mle")


@pytest.mark.parametrize(("share", "k"), [(0.4, 1), (0.7, 2), (0.9, 3), (0.9000001, 4), (1.0, 4)])
def test_a_share_equal_to_a_cumulative_ratio_is_reached(share, k):
    assert fit_pca(with_singular_values(np.sqrt([4, 3, 2, 1]), 50, 4), share).k == k


def test_kaiser_compares_with_the_average_column():
    rows = with_singular_values(np.sqrt([50, 30, 19, 0.9, 0.1]), 50, 5)
    assert fit_pca(rows, "kaiser").k == 2
    assert fit_pca(load_iris().data, "kaiser", scale=True).k == 1


def test_the_elbow_keeps_what_comes_before_the_rubble():
    rows = with_singular_values(np.sqrt([10, 8, 6, 0.5, 0.4, 0.3, 0.2, 0.1]), 50, 8)
    assert fit_pca(rows, "elbow").k == 3


@pytest.mark.parametrize(("n", "p"), [(40, 8), (12, 30)])
def test_parallel_analysis_simulates_what_rows_would_give(n, p):
    rng, side = np.random.default_rng(1), min(n - 1, p)
    draws = [np.linalg.eigvalsh(np.corrcoef(rng.standard_normal((p, n)))) for _ in range(500)]
    expected = np.quantile(draws, 0.95, axis=0)[::-1][:side]
    found = noise_eigenvalues(Spectrum(np.ones(side), n, p, np.ones(p)))
    assert found == pytest.approx(expected, rel=0.05)


def test_parallel_analysis_keeps_horns_answer_where_there_is_no_floor_of_noise():
    assert fit_pca(load_iris().data, "parallel", scale=True).k == 1
    assert fit_pca(with_singular_values(0.7 ** np.arange(12), 500, 12), "parallel").k <= 3


def test_parallel_analysis_takes_any_number_of_rows():
    assert noise_eigenvalues(Spectrum(np.ones(9), 1e12, 9, np.ones(9))) == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize(("n", "omega"), [(102, 2.858), (203, 2.171)])
def test_gavish_donoho_uses_the_published_coefficient(n, omega):
    values = np.ones(101)
    values[:2] = (omega + 0.002) ** 2, (omega - 0.002) ** 2
    assert gavish_donoho(Spectrum(values, n, 101, np.ones(101))) == 1


@pytest.mark.parametrize("rule", ["elbow", "kaiser", "parallel", "gavish-donoho", "cv", "loo"])
def test_every_rule_takes_the_smallest_tables_and_a_budget(rule):
    rng = np.random.default_rng(0)
    assert fit_pca(rng.standard_normal((4, 1)), rule).k == 1
    assert fit_pca(np.column_stack([rng.standard_normal(5), np.ones(5)]), rule, scale=True).k == 1
    assert fit_pca(low_rank(100, 40, 4), rule, max_components=2).k == 2
