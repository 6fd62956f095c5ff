"""Arrays of other libraries. array-api-strict's second device refuses to become a NumPy array."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens import PCA, InputError
from eigenlens.core import devices
from eigenlens.core.devices import to_host
from tests.planted import by_svd, low_rank, with_singular_values


@pytest.fixture(params=["array_api_strict", "torch"])
def send(request):
    xp = pytest.importorskip(request.param)
    device = "cpu" if request.param == "torch" else xp.Device("device1")
    return lambda rows: xp.asarray(np.array(rows), device=device)


@pytest.mark.parametrize("solver", ["covariance_eigh", "gram", "randomized", "full"])
@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1000), ("f8", 1.7e9), ("i8", 0)])
def test_fit_and_transform_stay_on_the_device_and_are_right(send, solver, dtype, offset):
    rows = (low_rank(300, 30, 4) * 3 + offset).astype(dtype)
    values, axes = by_svd(rows, scale=True)
    there = send(rows)
    pca = PCA(4, scale=True, svd_solver=solver).fit(there)
    assert_allclose(pca.explained_variance_, values[:4], rtol=1e-6)
    assert_allclose(pca.components_, axes[:4], atol=1e-5)
    scores = pca.transform(there)
    for ours, expected in [
        (scores, pca.transform(rows)),
        (pca.inverse_transform(scores), pca.inverse_transform(pca.transform(rows))),
        (pca.score_samples(there), pca.score_samples(rows)),
    ]:
        assert (type(ours), ours.device) == (type(there), there.device)
        assert_allclose(to_host(ours), expected, rtol=1e-4, atol=1e-4)
    assert to_host(scores).dtype == (np.float32 if dtype == "f4" else np.float64)


@pytest.mark.parametrize("solver", ["covariance_eigh", "gram", "randomized"])
def test_the_rows_never_come_to_the_host(send, solver, monkeypatch):
    moved = []
    original = np.from_dlpack
    monkeypatch.setattr(np, "from_dlpack", lambda x, **k: moved.append(x.shape) or original(x, **k))
    shape = (40, 3000) if solver == "gram" else (3000, 40)
    PCA(3, svd_solver=solver).fit_transform(send(low_rank(*shape, 3) + 10))
    assert 0 < max(np.prod(size) for size in moved) <= 3000 * 40 / 2


def test_small_eigenvalues_weights_and_many_blocks(send):
    rows = with_singular_values(np.logspace(0, -7, 8), 3000, 8)
    weights = np.arange(3000) % 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eigenlens.core.blocks.BLOCK_CELLS", devices.BLOCK_CELLS // 4096)
        found = PCA().fit(send(rows), sample_weight=send(weights)).explained_variance_
    assert_allclose(found, by_svd(np.repeat(rows, weights, axis=0))[0], rtol=1e-6)


def test_the_recommended_k_of_a_wide_table_with_weights(send):
    rows, weights = low_rank(40, 90, 3), np.arange(40) % 4
    found = PCA("auto").fit(send(rows), sample_weight=weights)
    assert found.n_components_ == PCA("auto").fit(rows, sample_weight=weights).n_components_


def test_gaps_work_and_inf_is_named(send):
    rows = low_rank(100, 6, 2)
    rows[3, 4] = np.nan
    assert_allclose(
        to_host(PCA(2).fit_transform(send(rows))), PCA(2).fit_transform(rows), atol=1e-9
    )
    rows[3, 4] = np.inf
    with pytest.raises(InputError, match=r"infinite .* column 4"):
        PCA(2).fit(send(rows))


def test_a_tensor_that_needs_gradients_in_bfloat16():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(low_rank(200, 6, 2), dtype=torch.bfloat16, requires_grad=True)
    true = by_svd(tensor.detach().double().numpy())[0]
    assert_allclose(PCA().fit(tensor).explained_variance_, true, rtol=1e-9)


def test_a_jax_array_on_the_cpu():
    jnp = pytest.importorskip("jax.numpy")
    rows = low_rank(200, 8, 3).astype("f4")
    pca = PCA(3).fit(jnp.asarray(rows), sample_weight=jnp.ones(200))
    assert_allclose(pca.explained_variance_, by_svd(rows)[0][:3], rtol=1e-4)
    assert_allclose(pca.transform(jnp.asarray(rows)), pca.transform(rows))


def test_weights_that_require_a_gradient():
    torch = pytest.importorskip("torch")
    rows, counts = low_rank(200, 8, 3), np.arange(200) % 3
    weights = torch.tensor(counts * 1.0, requires_grad=True)
    found = PCA(3).fit(torch.tensor(rows), sample_weight=weights).explained_variance_
    assert_allclose(found, by_svd(np.repeat(rows, counts, axis=0))[0][:3])
