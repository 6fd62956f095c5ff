import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from eigenlens.core import threads
from eigenlens.core.threads import even_slices, in_threads, single_threaded_blas, thread_count


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_an_inner_limit_leaves_the_outer_one_in_force():
    before = blas_threads()
    with single_threaded_blas():
        with single_threaded_blas():
            pass
        assert 1 in blas_threads()
    assert blas_threads() == before


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_limits_that_overlap_in_living_threads_restore_the_users_setting(order):
    before, holders = blas_threads(), [single_threaded_blas(), single_threaded_blas()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        pools = first, second
        for thread, holder in zip(pools, holders, strict=True):
            thread.submit(holder.__enter__).result()
        assert 1 in blas_threads()
        for i in order:
            pools[i].submit(holders[i].__exit__, None, None, None).result()
        assert blas_threads() == before


def test_the_users_limit_caps_our_threads():
    with threadpool_limits(1):
        assert thread_count(1e9) == 1


def test_an_error_in_a_thread_arrives_and_releases_the_limit():
    before = blas_threads()
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda x: 1 / x, [1, 0])
    assert blas_threads() == before


def test_slices_cover_the_range():
    assert [list(range(7))[part] for part in even_slices(7, 3)] == [[0, 1], [2, 3], [4, 5, 6]]


def test_work_may_itself_start_threads():
    sums = in_threads(lambda n: sum(in_threads(abs, range(-n, 0))), range(1, 40))
    assert sums == [n * (n + 1) // 2 for n in range(1, 40)]


def test_a_forked_process_gets_threads_of_its_own():
    code = (
        "import os; from eigenlens.core.threads import in_threads; in_threads(abs, [1, 2])\n"
        "os._exit(os.wait()[1] >> 8 if os.fork() else sum(in_threads(abs, [-3, -4])))"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 7


def test_a_containers_quota_caps_our_threads(tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text("100000 100000")
    monkeypatch.setattr(threads, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(threads, "_quota", threads._quota.__wrapped__)
    with threadpool_limits(2):
        assert thread_count(1e9) == 1


def test_blas_keeps_its_threads_only_for_a_large_job():
    with threadpool_limits(2):
        with threads.blas_for(1e7):
            assert blas_threads() == {1}
        with threads.blas_for(1e11):
            assert blas_threads() == {2}


def test_a_blas_that_loads_under_the_limit_is_limited_and_restored_too():
    code = """
import numpy, threadpoolctl
from eigenlens.core.threads import single_threaded_blas
counts = lambda: {info["num_threads"] for info in threadpoolctl.threadpool_info()}
before = counts()
with single_threaded_blas():
    import scipy.linalg
    with single_threaded_blas():
        pass
    assert counts() == {1}
assert counts() == before
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=60)
