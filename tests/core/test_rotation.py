import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.core.pca import fit_pca
from eigenlens.core.rotation import oblimin, promax, quartimax, varimax
from tests.planted import low_rank


@pytest.mark.parametrize(("case", "normalize"), [("kaiser", True), ("raw", False)])
def test_varimax_matches_r(reference, case, normalize):
    known = reference("varimax_decathlon.json")[f"{case}_converged"]
    found = varimax(reference("decathlon_loadings.csv").to_numpy().T, normalize=normalize)
    assert pytest.approx(known["loadings"], abs=1e-6) == found.loadings.T
    assert found.matrix == pytest.approx(np.array(known["rotmat"]["values"]), abs=1e-6)


def test_promax_matches_r_as_far_as_r_converges(reference):
    found = promax(reference("decathlon_loadings.csv").to_numpy().T)
    known = reference("varimax_decathlon.json")["promax"]["loadings"]
    assert pytest.approx(known, abs=5e-3) == found.loadings.T


def test_varimax_leaves_a_stationary_start():
    turned = varimax(np.array([[0.7, 0.7, 0.7, 0.7], [0.7, 0.7, -0.7, -0.7]])).loadings
    assert np.abs(turned).min(axis=0) == pytest.approx(0, abs=1e-8)


@given(
    st.sampled_from([varimax, promax, quartimax, oblimin]),
    st.integers(1, 5),
    st.integers(0, 99),
    st.integers(-9, 9),
)
def test_a_rotation_rebuilds_the_same_data(rotate, k, seed, power):
    rows = np.column_stack([low_rank(60, 8, 5, seed=seed), np.ones(60)]) * 10.0**power
    model = fit_pca(rows, k)
    found, whitened = rotate(model.loadings), model.scores(rows, whiten=True)
    scores = found.scores(whitened)
    assert scores @ found.loadings == pytest.approx(
        whitened @ model.loadings, abs=10.0 ** (power - 8)
    )
    assert np.atleast_2d(np.cov(scores.T)) == pytest.approx(found.correlations, abs=1e-8)
    assert found.correlations.diagonal() == pytest.approx(1)


def test_null_components_stay_null():
    loadings = np.array([[0.8, 0.7, 0.1], [0.3, -0.2, 0.9], [0.0, 0.0, 0.0]])
    found = promax(loadings)
    assert found.loadings.T @ found.correlations @ found.loadings == pytest.approx(
        loadings.T @ loadings, abs=1e-6
    )
