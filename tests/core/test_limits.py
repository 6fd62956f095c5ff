import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from eigenlens import InputError
from eigenlens.core.limits import (
    confidence_ellipse,
    hotelling_t2,
    spe_formula,
    spe_limit,
    t2_formula,
    t2_limit,
)
from eigenlens.core.pca import fit_pca
from tests.planted import low_rank


@pytest.mark.parametrize("alpha", ["0.05", "0.10"])
def test_limits_match_pls_toolbox(reference, alpha):
    known = reference("limits_t2_q.json")
    n, values = known["n"], np.array(known["eigenvalues"])
    # PLS_Toolbox leaves out the factor (n + 1) / n for the uncertainty of the mean.
    t2 = [t2_limit(k, n, float(alpha), fitted=False) * n / (n + 1) for k in known["t2_components"]]
    spe = [spe_limit(values[k:], float(alpha)) for k in known["q_components"]]
    assert t2 == pytest.approx(known["t2_limit"][alpha], abs=1e-7)
    assert spe == pytest.approx(known["q_limit_jackson_mudholkar"][alpha], abs=1e-7)


def test_fitted_rows_follow_beta_and_new_rows_follow_f():
    n, k, rng = 12, 3, np.random.default_rng(0)
    limits = t2_limit(k, n, 0.1, fitted=True), t2_limit(k, n, 0.1, fitted=False)
    assert limits[0] == pytest.approx(121 / 12 * stats.beta.ppf(0.9, 1.5, 4))
    assert limits[1] == pytest.approx(3 * 143 / (12 * 9) * stats.f.ppf(0.9, 3, 9))
    beyond = []
    for old, new in rng.standard_normal((600, 2, n, k)):
        model = fit_pca(old)
        beyond.append([hotelling_t2(model, old) > limits[0], hotelling_t2(model, new) > limits[1]])
    assert np.mean(beyond, axis=(0, 2)) == pytest.approx(0.1, abs=0.015)


def test_formulas_give_their_inputs():
    assert "Beta" in t2_formula(2, 150, 0.01, fitted=True)
    assert "F(1 − α; k, n − k), with n = 150, k = 2 and α = 0.01" in t2_formula(
        2, 150, 0.01, fitted=False
    )
    assert "θ₁ = 3, θ₂ = 5 and θ₃ = 9" in spe_formula(np.array([2.0, 1.0]), 0.01)


def test_spe_limit_holds_where_jackson_and_mudholkar_break_down():
    values = np.array([1.0, *[0.02] * 200])
    draws = np.random.default_rng(0).chisquare(1, (20_000, 201)) @ values
    assert np.mean(draws > spe_limit(values, 0.01)) == pytest.approx(0.01, abs=0.004)


def test_a_limit_that_does_not_exist_is_none():
    assert spe_limit(np.zeros(0), 0.01) is None
    assert spe_limit(np.zeros(3), 0.01) is None
    assert t2_limit(5, 6, 0.01, fitted=True) is None
    assert t2_limit(7, 6, 0.01, fitted=False) is None
    with pytest.raises(InputError, match="between 0 and 1"):
        t2_limit(2, 50, 99, fitted=True)


@given(
    st.lists(st.floats(1e-150, 1e150), min_size=1, max_size=30),
    st.integers(1, 50),
    st.integers(2, 10**9),
    st.floats(1e-9, 0.999),
    st.booleans(),
)
def test_no_limit_is_ever_nan(values, k, n, alpha, fitted):
    assert np.isfinite(spe_limit(np.array(values), alpha))
    limit = t2_limit(k, n, alpha, fitted=fitted)
    assert limit is None or 0 < limit < np.inf


def test_an_ellipse_of_a_five_component_model_is_two_dimensional():
    rows = low_rank(3000, 12, 5)
    model = fit_pca(rows, 5)
    pairs = model.scores(rows)[:, [0, 2]]
    radii = (confidence_ellipse(pairs, 0.05) ** 2 / model.variances[[0, 2]]).sum(axis=1)
    assert radii == pytest.approx(stats.chi2.ppf(0.95, 2), rel=0.002)
    assert confidence_ellipse(pairs[:3]) is None
