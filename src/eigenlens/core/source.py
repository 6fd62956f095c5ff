"""Sources: rows that can be read again, and that decide who runs a step on which part of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from eigenlens.core.blocks import Floats, Precision, Rows, is_sparse
from eigenlens.core.devices import DeviceRows
from eigenlens.core.threads import even_slices, in_threads, thread_count
from eigenlens.errors import InputError
from eigenlens.messages import tr

Result = TypeVar("Result")


class Source(Protocol):
    """A table that solvers can pass over any number of times."""

    @property
    def n_columns(self) -> int:
        """The table's width."""

    @property
    def precision(self) -> Precision:
        """float32 if the values are stored so, else float64."""

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        """Run `step(rows, weights)` on parts that cover the table, and merge the results in order.

        `result_size` is how many numbers one result holds, for sources that limit how many exist.
        """


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Rows in memory, memory-mapped or on a device. On the host, threads share them out."""

    rows: Rows
    weights: Floats | None = None
    _cuts: dict[int, list[tuple[Rows, Floats | None]]] = field(default_factory=dict, init=False)

    @property
    def n_columns(self) -> int:
        return int(self.rows.shape[1])

    @property
    def precision(self) -> Precision:
        return np.float32 if self.rows.dtype == np.float32 else np.float64

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        # A step's work on a cell grows with the side of its result, as a covariance's does.
        work = self.rows.size * (8 if is_sparse(self.rows) else 0.2 + result_size**0.5 / 130)
        threads = 1 if isinstance(self.rows, DeviceRows) else thread_count(work)
        # With a result of its own in every thread, a wide table would need much of its size again.
        if threads == 1 or 16 * result_size * threads > max(self._bytes / 10, 8e6):
            return step(self.rows, self.weights)
        return reduce(merge, in_threads(lambda part: step(*part), self._parts(threads)))

    @property
    def _bytes(self) -> int:
        return int(self.rows.size * self.rows.dtype.itemsize)

    def _parts(self, count: int) -> list[tuple[Rows, Floats | None]]:
        if count not in self._cuts:  # slicing a sparse table copies it
            self._cuts[count] = [
                (self.rows[part], None if self.weights is None else self.weights[part])
                for part in even_slices(self.rows.shape[0], count)
            ]
        return self._cuts[count]


@dataclass(frozen=True, eq=False)
class MappedSource:
    """Another source's rows and weights, passed through a function that keeps the width."""

    source: Source
    function: Callable[[Rows, Floats | None], tuple[Rows, Floats | None]]
    precision: Precision = np.float64

    @property
    def n_columns(self) -> int:
        return self.source.n_columns

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        function = self.function
        return self.source.reduce(lambda *part: step(*function(*part)), merge, result_size)


@dataclass(frozen=True, eq=False)
class BatchSource:
    """Rows that arrive a batch at a time, such as a file's; `batches()` starts them afresh."""

    batches: Callable[[], Iterable[Rows]]
    n_columns: int
    precision: Precision = np.float64

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        results = (ArraySource(rows).reduce(step, merge, result_size) for rows in self.batches())
        first = next(results, None)
        if first is None:
            raise InputError(tr("the table has no rows"))
        return reduce(merge, results, first)
