"""The one owner of threads and of BLAS's thread limit.

Our threads each call BLAS on a slice of the data, so BLAS itself must stay on one thread meanwhile.
That limit is global to the process: the first holder sets it, and that same holder restores it,
since threadpoolctl ignores every thread but the one that set it.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_CELLS_PER_THREAD = 250_000  # below this, starting a thread costs more than it saves
_UNTHREADED_OPERATIONS, _MANY_OPERATIONS = 2.5e5, 5e9
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def _blas() -> Any:
    return _controller("scipy.linalg" in sys.modules)


@cache
def _controller(with_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, so the libraries are looked for again once it has loaded."""
    return ThreadpoolController().select(user_api="blas")


@cache
def has_small_kernels() -> bool:
    """Whether BLAS multiplies small matrices as they lie, as OpenBLAS does with AVX-512."""
    kernels = (getattr(library, "architecture", None) for library in _blas().lib_controllers)
    return any(name in ("SkylakeX", "Cooperlake", "SapphireRapids") for name in kernels)


@cache
def _quota() -> float:
    """The cores that a container's CPU quota is worth, which BLAS does not know of."""
    with suppress(OSError, ValueError):  # no container, or a quota of "max"
        allowed, period = map(int, _CPU_QUOTA.read_text().split())
        return math.ceil(allowed / period)
    return math.inf


class _BlasLimit:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limiters: ExitStack | None = None
        self._limited: object = None
        self._allowed = 1

    def allowed(self) -> int:
        with self._lock:
            return self._allowed if self._limiters else self._current()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            first = self._limiters is None
            if first:
                self._allowed = self._current()
            limiters = self._limiters = self._limiters or ExitStack()
            if (blas := _blas()) is not self._limited:  # or SciPy has loaded since the first holder
                limiters.enter_context(blas.limit(limits=1))
                self._limited = blas
        try:
            yield
        finally:
            if first:
                with self._lock, limiters:  # leaving them restores the limits
                    self._limiters = self._limited = None

    @staticmethod
    def _current() -> int:
        counts = (library.num_threads for library in _blas().lib_controllers)
        return int(min(min(counts, default=os.cpu_count() or 1), _quota()))


_limit = _BlasLimit()
single_threaded_blas = _limit.held


def blas_for(operations: float) -> AbstractContextManager[None]:
    """Leave BLAS its own threads only for a job of very many operations.

    They wait for each other by spinning, so on a busy machine each small product can wait for a
    whole time slice. Ours sleep, and still share out the passes over the rows.
    """
    few = _UNTHREADED_OPERATIONS < operations < _MANY_OPERATIONS
    return single_threaded_blas() if few else nullcontext()


def blas_for_study(n_columns: int) -> AbstractContextManager[None]:
    """`blas_for` a job that refits a table many times, each time on some thousands of its rows."""
    return blas_for(10_000 * n_columns**2)


def thread_count(cells: float) -> int:
    """Threads worth using on this many cells: never more than the user allows BLAS."""
    useful = int(cells // _CELLS_PER_THREAD)
    return 1 if useful < 2 else min(useful, _limit.allowed())


def even_slices(length: int, parts: int) -> list[slice]:
    """Cut `range(length)` into at most `parts` slices of nearly equal size."""
    parts = max(1, min(parts, length))
    return [slice(*ends) for ends in pairwise(length * i // parts for i in range(parts + 1))]


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `work` to each item in a thread of its own, and return the results in order."""
    if len(items) == 1:
        return [work(items[0])]
    with single_threaded_blas():
        others = [_pool(os.getpid()).submit(_limited, work, item) for item in items[1:]]
        try:
            return [work(items[0]), *(future.result() for future in others)]
        finally:
            wait(others)


def _limited(work: Callable[[Item], Result], item: Item) -> Result:
    """Under OpenMP and MKL a limit holds only in the thread that set it, so set it here."""
    for library in _blas().lib_controllers:
        if library.num_threads != 1:
            library.set_num_threads(1)
    return work(item)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Idle threads are used again, and a forked process gets its own.

    The pool has no upper bound, so work that itself calls `in_threads` cannot deadlock.
    """
    return ThreadPoolExecutor(sys.maxsize, "eigenlens")
