import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from eigenlens.core.threads import even_slices, in_threads, single_threaded_blas, thread_count


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_overlapping_limits_restore_the_users_threads():
    with threadpool_limits(2):
        before = blas_threads()
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in blas_threads()
        second.__exit__(None, None, None)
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
