"""Files read on a Dask cluster: a task a file, and only summaries come back."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Precision, Rows
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError, import_extra
from eigenlens.io.files import InputFile, input_paths
from eigenlens.io.findings import Findings
from eigenlens.io.options import ReadOptions
from eigenlens.io.passes import Opener, Pass, opened
from eigenlens.io.plan import ReadConfig
from eigenlens.io.stream import Fit, Progress, Result, SheetStream
from eigenlens.messages import as_command, language, setting, speaking, tr
from eigenlens.table.table import Table

_CONNECT_SECONDS = 5
# Without a dashboard the scheduler still serves HTTP, by default on a port that may be taken.
_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@contextmanager
def open_on_cluster(
    source: Any, options: ReadOptions, scheduler: str | None, workers: int | None
) -> Iterator["ClusterStream"]:
    """Open files for a running scheduler, or for so many workers started on this machine."""
    if scheduler and workers:
        raise InputError(
            tr(
                "{scheduler} uses a running cluster and {workers} starts one; give one",
                scheduler=setting("scheduler"),
                workers=setting("workers"),
            )
        )
    if options.selects_rows:
        raise InputError(
            tr(
                "a cluster fits every row of its files; to choose rows, leave out {scheduler} and "
                "{workers}",
                scheduler=setting("scheduler"),
                workers=setting("workers"),
            )
        )
    distributed = import_extra("distributed", "dask")
    if "-" in (paths := input_paths(source)):
        raise InputError(tr("a cluster's workers cannot read standard input; name the files"))
    files = [InputFile(path) for path in paths]
    if files[0].matrix(options) is not None:
        raise InputError(tr("a cluster reads text, Parquet and workbooks; fit arrays without one"))
    stream = ClusterStream(
        [partial(file.sheet, options, None) for file in files], ReadConfig(options)
    )
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(
            distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **_LOOPBACK)
        )
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=12 * _CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                tr(
                    "found no Dask scheduler with workers at {address} ({error}); check the "
                    "address, as in tcp://host:8786, or start a cluster here with {workers}",
                    address=scheduler,
                    workers=setting("workers"),
                    error=error,
                )
            ) from None
        yield stream


class ClusterStream(SheetStream):
    """Lays the table out from its first rows here, and leaves every pass to the workers."""

    @property
    def small(self) -> bool:
        return False

    def fit(self, job: Fit[Result], progress: Progress = None) -> Result:
        return self._until_settled(lambda columns: job(_Workers(self, len(columns)), columns), None)

    def read(self, progress: Progress = None) -> Table:
        raise InputError(
            tr(
                "the rules cv and loo need all rows in one place; give another {k}",
                k=setting("n_components"),
            )
        )

    def scatter(
        self, step: Callable[[Rows, None], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Run a step on every batch, and merge the results and findings in the files' order."""
        from dask import delayed

        from eigenlens.io.distributed.dask import tree_reduce

        shared = delayed(
            partial(_read_file, language(), self._new_pass(), step, merge), traverse=False
        )
        tasks = [delayed(_call)(shared, opener) for opener in self._openers]
        results, findings = tree_reduce(tasks, partial(_join, merge))
        self._conclude(findings)
        result: Result = results[0]
        return result

    def _scan(self, progress: Progress) -> None:
        self.scatter(lambda rows, _: 0, max)


@dataclass(frozen=True, eq=False)
class _Workers:
    """The stream as a source for the solvers."""

    stream: ClusterStream
    n_columns: int
    precision: Precision = np.float64

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        return self.stream.scatter(step, merge)


# A file's result stands in a list, which is empty if the file has no rows.
_Outcome = tuple[list[Any], Findings]


def _call(task: Callable[[Opener], _Outcome], opener: Opener) -> _Outcome:
    return task(opener)


def _read_file(lang: str, reading: Pass, step: Any, merge: Any, opener: Opener) -> _Outcome:
    findings = reading.findings()
    results: list[Any] = []
    # Only the command reads files on a cluster, and a worker does not share its context.
    with as_command(), speaking(lang), single_threaded_blas():
        for table, _ in reading.tables(opened(opener, reading.config), findings):
            results = [reduce(merge, [*results, step(table.values, None)])]
    return results, findings


def _join(merge: Any, a: _Outcome, b: _Outcome) -> _Outcome:
    results = a[0] + b[0]
    return [reduce(merge, results)] if results else [], a[1].merge(b[1])
