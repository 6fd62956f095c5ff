"""Dask arrays and data frames: a task for each partition, then a tree of merges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from dask import delayed
from narwhals.dependencies import is_dask_dataframe

from eigenlens.core.blocks import Floats, Precision, Rows
from eigenlens.core.source import Result
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.frames import as_rows, checked_weights, column_names
from eigenlens.table.schema import positions

_FAN_IN = 4
_WEIGHTS = "eigenlens sample weight"


def tree_reduce(tasks: list[Any], merge: Callable[[Result, Result], Result]) -> Result:
    """Merge delayed results in a fixed order, so that who ran what changes no digit."""
    while len(tasks) > 1:
        groups = (tasks[i : i + _FAN_IN] for i in range(0, len(tasks), _FAN_IN))
        tasks = [delayed(partial(reduce, merge))(group) for group in groups]
    with single_threaded_blas():  # once for all tasks, should they run in this process
        result: Result = tasks[0].compute()
    return result


@dataclass(frozen=True, eq=False)
class DaskTable:
    """`data` is chunked by rows alone, and `weights`, if any, in the same way."""

    data: Any
    names: tuple[str, ...] | None
    precision: Precision
    weights: Any = None

    @property
    def n_columns(self) -> int:
        return int(self.data.shape[1])

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        pairs = self._pairs()
        shared = delayed(step, traverse=False)  # in the graph once, however large
        run = delayed(_run_step)
        return tree_reduce([run(shared, pair) for pair in pairs], merge)

    def _pairs(self) -> list[Any]:
        """Each partition with its weights."""
        if self.weights is None:
            return [(part, None) for part in _partitions(self.data)]
        if not is_dask_dataframe(self.data):
            return list(zip(_partitions(self.data), _partitions(self.weights), strict=True))
        # Dask may fuse a series' partitions otherwise than its frame's, so the two travel as one.
        together = self.data.assign(**{_WEIGHTS: self.weights})
        return [delayed(_split_weights)(part) for part in _partitions(together)]

    def map(self, function: Callable[[Rows], Floats], outputs: Sequence[str]) -> Any:
        if is_dask_dataframe(self.data):
            import pandas as pd
            from dask.dataframe.utils import make_meta

            meta = pd.DataFrame(
                columns=outputs, index=make_meta(self.data).index, dtype=self.precision
            )
            return self.data.map_partitions(partial(_map_frame, function, meta), meta=meta)
        chunks, meta = (self.data.chunks[0], (len(outputs),)), np.empty((0, 0), self.precision)
        return self.data.map_blocks(
            partial(_map_rows, function, meta.dtype), chunks=chunks, meta=meta
        )


def dask_table(data: Any, names: Sequence[str] | None, weights: Any) -> DaskTable:
    """`weights` is an array or series, or for a frame the name of one of its columns."""
    if data.ndim != 2:
        raise InputError(
            tr("expected a table of rows and columns, and got {ndim} dimensions", ndim=data.ndim)
        )
    if not is_dask_dataframe(data):
        data = data.rechunk({1: -1}) if data.numblocks[1] > 1 else data
        precision: Precision = np.float32 if data.dtype == np.float32 else np.float64
        return DaskTable(data, None, precision, _chunked_like(data, weights))
    if isinstance(weights, str):
        positions([weights], column_names(data) or ())
        data, weights = data.drop(columns=weights), data[weights]
    elif weights is not None and not (
        hasattr(weights, "divisions") and weights.divisions == data.divisions
    ):
        raise InputError(
            tr("for a Dask frame, sample_weight is a column's name or one of its series")
        )
    if names is not None and (present := column_names(data)) is not None:
        data = data[[data.columns[j] for j in positions(names, present)]]
    single = set(data.dtypes) == {np.dtype(np.float32)}
    return DaskTable(data, column_names(data), np.float32 if single else np.float64, weights)


def _chunked_like(data: Any, weights: Any) -> Any:
    from dask import array

    if weights is None:
        return None
    weights = array.asarray(weights)
    if np.isnan(data.shape[0]):
        raise InputError(tr("weights need known chunk sizes; call X.compute_chunk_sizes() first"))
    if weights.shape != data.shape[:1]:
        raise InputError(
            tr(
                "sample_weight has shape {shape}, and X has {n_rows:,} rows",
                shape=weights.shape,
                n_rows=data.shape[0],
            )
        )
    return weights.rechunk(data.chunks[:1])


def _partitions(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return parts if isinstance(parts, list) else list(parts.ravel())


def _split_weights(part: Any) -> tuple[Any, Any]:
    return part.drop(columns=_WEIGHTS), part[_WEIGHTS]


def _run_step(step: Callable[[Rows, Floats | None], Result], pair: tuple[Any, Any]) -> Result:
    part, weights = pair
    rows = as_rows(part)
    with single_threaded_blas():  # Dask keeps the cores busy with other partitions
        return step(rows, checked_weights(weights, rows.shape[0]))


def _map_rows(function: Callable[[Rows], Floats], dtype: Any, part: Any) -> Floats:
    with single_threaded_blas():
        return function(as_rows(part)).astype(dtype, copy=False)


def _map_frame(function: Callable[[Rows], Floats], meta: Any, part: Any) -> Any:
    values = _map_rows(function, meta.dtypes.iloc[0], part)
    return type(meta)(values, index=part.index, columns=meta.columns)
