"""Tables that live on a cluster. The engine runs our block step on its partitions, and merges."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.source import Source
from eigenlens.table.frames import engine_of


class ClusterTable(Source, Protocol):
    """A source that can also be mapped, lazily and partition by partition."""

    @property
    def names(self) -> tuple[str, ...] | None:
        """The columns that `reduce` and `map` see, if they have names."""

    def map(self, function: Callable[[Rows], Floats], outputs: Sequence[str]) -> Any:
        """The engine's own kind of table, with `function(rows)` as the columns `outputs`."""


def cluster_table(
    data: Any, names: Sequence[str] | None = None, weights: Any = None
) -> ClusterTable | None:
    """Wrap a Dask or Spark table, with columns picked by `names`; None for anything else."""
    engine = engine_of(data)
    if engine == "dask":
        from eigenlens.io.distributed.dask import dask_table

        return dask_table(data, names, weights)
    if engine == "pyspark":
        from eigenlens.io.distributed.spark import SparkTable

        return SparkTable.of(data, names, weights)
    return None
