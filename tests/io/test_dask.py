"""Against a real cluster of two worker processes."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el
from tests.planted import by_svd, low_rank

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

ROWS = low_rank(3000, 12, 4) + 1.7e9
UNEVEN = ((0, 1, 1700, 0, 299, 1000), (5, 7))
NAMES = [f"温度{j}" for j in range(12)]


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "450MB"}
    with (
        dask.config.set({"distributed.worker.memory.pause": False}),  # fail rather than hang
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def frame_of(rows):
    frame = pd.DataFrame(rows, columns=NAMES)
    parts = [frame[:0], frame[:1], frame[1:2000], frame[:0], frame[2000:]]
    return dd.from_map(lambda part: part, parts, meta=frame[:0])


@pytest.mark.parametrize("solver", ["auto", "randomized", "full"])
@pytest.mark.parametrize("scale", [False, True])
def test_uneven_and_empty_partitions_with_an_offset(solver, scale):
    values, axes = by_svd(ROWS, scale)
    for table in (da.from_array(ROWS, UNEVEN), frame_of(ROWS)):
        pca = el.PCA(4, scale=scale, svd_solver=solver).fit(table)
        assert_allclose(pca.explained_variance_, values[:4], rtol=1e-9)
        assert_allclose(pca.components_, axes[:4], atol=1e-9)


def test_weights_rules_and_gaps():
    weights = np.arange(3000) % 3
    values = by_svd(np.repeat(ROWS, weights, axis=0))[0]
    frame = dd.from_pandas(pd.DataFrame(ROWS, columns=NAMES).assign(w=weights), 3)
    for table, given in [(da.from_array(ROWS, UNEVEN), weights), (frame, "w")]:
        pca = el.PCA("mle").fit(table, sample_weight=given)
        assert_allclose(pca.explained_variance_[:4], values[:4], rtol=1e-9)
    gappy = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.02, np.nan, ROWS - 1.7e9)
    found = el.PCA(0.99).fit(da.from_array(gappy, UNEVEN)).explained_variance_
    assert_allclose(found, el.PCA(0.99).fit(gappy).explained_variance_, rtol=1e-9)
    with pytest.raises(el.InputError, match="all rows in memory"):
        el.PCA("cv").fit(da.from_array(ROWS, UNEVEN))


def test_transform_is_lazy_and_keeps_the_partitioning(tmp_path):
    frame = frame_of(ROWS)
    el.save(el.PCA(3).fit(frame), tmp_path / "model.npz")
    pca = el.load(tmp_path / "model.npz")
    expected = (ROWS - pca.mean_) @ pca.components_.T
    scores = pca.transform(frame[NAMES[::-1]])
    assert (scores.npartitions, list(scores.columns)) == (5, ["PC1", "PC2", "PC3"])
    assert_allclose(scores.compute(), expected, atol=1e-9)
    assert_allclose(pca.inverse_transform(scores).compute(), pca.inverse_transform(expected))
    array = da.from_array(ROWS, UNEVEN)
    assert pca.transform(array).chunks == (UNEVEN[0], (3,))
    assert_allclose(pca.transform(array).compute(), expected, atol=1e-9)
    assert_allclose(pca.reconstruction_error(array), pca.reconstruction_error(ROWS))
    assert_allclose(pca.score_samples(array).compute(), pca.score_samples(ROWS))
    unreadable = array.map_blocks(lambda block: 1 / 0, meta=ROWS[:0])
    lazy = pca.transform(unreadable)
    with pytest.raises(ZeroDivisionError):
        lazy.compute()


def test_a_bad_cell_is_named():
    rows = ROWS.copy()
    rows[2500, 3] = np.inf
    with pytest.raises(el.InputError, match=r"infinite .* '温度3'"):
        el.PCA().fit(frame_of(rows))


def test_too_many_columns_for_a_covariance_go_to_the_iterative_solver():
    rows = low_rank(90, 4500, 3)
    pca = el.PCA(3).fit(da.from_array(rows, (40, -1)))
    assert pca.solver_ == "randomized"
    assert_allclose(pca.explained_variance_, by_svd(rows)[0][:3], rtol=1e-9)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path):
    mark = str(tmp_path / "killed")

    def die_once(block, block_id=None):
        if block_id == (5, 0) and not Path(mark).exists():
            Path(mark).touch()
            os._exit(1)
        return block

    array = da.from_array(ROWS, (300, -1))
    calm = el.PCA(4).fit(array)
    survivor = el.PCA(4).fit(array.map_blocks(die_once, meta=ROWS[:0]))
    assert Path(mark).exists()
    assert_array_equal(survivor.components_, calm.components_)
    assert_array_equal(pickle.loads(pickle.dumps(survivor)).mean_, calm.mean_)
    client.wait_for_workers(2, timeout=60)


def test_data_larger_than_both_workers_memory():
    array = da.random.default_rng(0).random((4_500_000, 32), chunks=(50_000, -1))
    assert array.nbytes > 2 * 450e6
    assert_allclose(el.PCA().fit(array).explained_variance_, 1 / 12, rtol=0.01)


def test_weights_of_a_frame_that_is_read_from_parquet(tmp_path):
    weights = np.arange(3000) % 3
    table = pd.DataFrame(ROWS, columns=NAMES).assign(w=weights)
    dd.from_pandas(table, npartitions=12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    expected = by_svd(np.repeat(ROWS, weights, axis=0))[0][:3]
    for data, given in ((frame, "w"), (frame[NAMES], frame["w"])):
        found = el.PCA(3).fit(data, sample_weight=given).explained_variance_
        assert_allclose(found, expected, rtol=1e-9)
