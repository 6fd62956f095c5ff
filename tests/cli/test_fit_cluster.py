"""`eigenlens fit` on a real Dask cluster."""

import socket

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenlens.persist.file import read_model

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def scheduler():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    http = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, scheduler_kwargs=http, **settings) as cluster:
        yield cluster.scheduler_address


def write_files(suffix, fill=0.0):
    """The first file is empty, `d` is constant in the second only, and the last may hold a fill."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 4)) + rng.normal(0, 0.3, (600, 4))
    rows[:200, 3], rows[590, 0] = 1.5, fill
    frame = pl.DataFrame(rows, list("abcd")).with_columns(n=np.arange(600), z=7.5, site=pl.lit("x"))
    for i, part in enumerate([frame[:0], frame[:200], frame[200:201], frame[:0], frame[201:]]):
        getattr(part, f"write_{suffix}")(f"{i}.{suffix}")


@pytest.mark.parametrize(("suffix", "fill"), [("parquet", 0.0), ("csv", -9999.0)])
def test_the_cluster_gives_the_local_fit(run, scheduler, suffix, fill):
    write_files(suffix, fill)
    local = run("fit", f"*.{suffix}", "-o", "local.npz", "--json").json
    remote = run("fit", f"*.{suffix}", "-o", "remote.npz", "--json", "--scheduler", scheduler).json
    for key in ("explained_variance_ratio", "reconstruction_error"):
        assert_allclose(remote.pop(key), local.pop(key), rtol=1e-9)
    assert remote == local
    assert (local["rows"], local["missing_cells"]) == (600, int(fill != 0))
    assert local["columns"]["used"] == list("abcd")
    assert read_model("remote.npz").schema == read_model("local.npz").schema


def test_a_fault_on_a_worker_is_one_message(run, scheduler):
    write_files("csv", np.inf)
    outcome = run("fit", "*.csv", "-o", "m.npz", "--scheduler", scheduler)
    assert outcome.status == 2
    assert "4.csv, line 391: column 'a'" in outcome.err


def test_workers_are_started_here(run):
    write_files("parquet")
    assert run("fit", "*.parquet", "-o", "m.npz", "--json", "--workers", 1).json["rows"] == 600


def test_an_unreachable_scheduler(run, monkeypatch):
    monkeypatch.setattr("eigenlens.io.distributed.files._CONNECT_SECONDS", 0.5)
    write_files("parquet")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = run("fit", "*.parquet", "-o", "m.npz", "--scheduler", address)
    assert outcome.status == 2
    assert f"no Dask scheduler with workers at {address}" in outcome.err
