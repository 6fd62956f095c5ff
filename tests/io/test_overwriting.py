"""No command destroys another's work, and a set of outputs is replaced whole or not at all."""

import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eigenlens as el
from eigenlens.core import memory
from eigenlens.io.atomic import replacing_all


@pytest.fixture
def plant(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    np.savetxt(tmp_path / "t.csv", rows, "%.3f", ",", header="a,b,c", comments="")
    return rows


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("analyze t.csv -o out", "forecast t.csv -o out"),
        ("forecast t.csv -o out", "analyze t.csv -o out"),
        ("fit t.csv -o out/model.npz", "forecast t.csv -o out"),
        ("fit t.csv -o m.npz", "monitor fit t.csv -o m.npz"),
        ("monitor fit t.csv -o m.npz", "fit t.csv -o m.npz"),
        ("compress t.csv -o t.pca.npz", "compress t.pca.npz --restore -o t.csv"),
    ],
)
def test_anothers_work_stays(run, tmp_path, plant, first, second):
    assert [run(*first.split()).status for _ in range(2)] == [0, 0]
    before = contents(tmp_path)
    assert run(*second.split()).status == 2
    assert contents(tmp_path) == before


def test_accepted_versions_stay(run, tmp_path, plant):
    el.save(el.Monitor().fit(plant).accept(plant + 1), tmp_path / "m.npz")
    assert "2 versions" in run("monitor", "fit", "t.csv", "-o", "m.npz").err
    assert len(el.load(tmp_path / "m.npz").versions) == 2


@pytest.mark.parametrize("locked", ["a", "b", "d"])
def test_a_file_that_is_open_elsewhere_leaves_the_set_whole(tmp_path, monkeypatch, locked):
    def replace(self, target, replace=Path.replace):
        if target.name == locked:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    def write():
        with replacing_all([tmp_path / name for name in "abcd"]) as drafts:
            for draft in drafts:
                draft.write_text("new")

    for name in "abd":
        (tmp_path / name).write_text("old")
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError, match="close it") as caught:
        write()
    assert Path(caught.value.filename).name == locked
    assert contents(tmp_path) == before


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    (tmp_path / "memory.stat").write_text("anon 50000000\nfile 900000000\n")
    (tmp_path / "memory.max").write_text("200000000\n")
    assert memory.free_memory() == 150_000_000
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_memory() > 150_000_000


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_is_told_and_does_not_hang(tmp_path, plant):
    script = "import os, eigenlens as el; el.read_table('t.csv'); "
    script += "os.wait() if os.fork() else el.read_table('t.csv')"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert b'get_context("spawn")' in done.stderr
