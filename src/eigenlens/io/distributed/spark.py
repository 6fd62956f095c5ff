"""Spark data frames, through Arrow batches. Only summaries reach the driver."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from eigenlens.core.blocks import Floats, Precision, Rows
from eigenlens.core.source import Result
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.frames import checked_weights, refuse_non_numeric
from eigenlens.table.schema import positions

_RESULTS = "part long, result binary"
_DRIVER_BYTES = 64 << 20  # more results than this are first merged on the executors
_FAN_IN = 8
_MONTH_INTERVAL = re.compile(r"\binterval( year to month| year| month)?(?=[,>]|$)")


@dataclass(frozen=True, eq=False)
class SparkTable:
    """The columns `names` of a frame, and the name of its column of weights, if any."""

    frame: Any
    names: tuple[str, ...]
    weight: str | None = None
    precision: Precision = np.float64

    @staticmethod
    def of(frame: Any, names: Sequence[str] | None, weight: Any) -> "SparkTable":
        from pyspark.sql.types import BooleanType, NumericType

        if not hasattr(frame, "mapInArrow"):
            raise InputError(tr("of Spark's tables only pyspark.sql.DataFrame is supported"))
        if not isinstance(weight, str | None):
            raise InputError(
                tr("for a Spark frame, sample_weight is the name of one of its columns")
            )
        names = tuple(names or (name for name in frame.columns if name != weight))
        table = SparkTable(frame, names, weight)
        fields = [frame.schema[j] for j in positions(table._inputs, frame.columns)]
        usable = (NumericType, BooleanType)
        refuse_non_numeric([f.name for f in fields if not isinstance(f.dataType, usable)])
        return table

    @property
    def n_columns(self) -> int:
        return len(self.names)

    @property
    def _inputs(self) -> tuple[str, ...]:
        return self.names if self.weight is None else (*self.names, self.weight)

    def reduce(
        self,
        step: Callable[[Rows, Floats | None], Result],
        merge: Callable[[Result, Result], Result],
        result_size: int = 0,
    ) -> Result:
        chosen = _numbered(self.frame).select(
            *(f"c{j}" for j in positions(self._inputs, self.frame.columns))
        )
        results = chosen.mapInArrow(partial(_run, step, merge, self.n_columns), _RESULTS)
        count = _count_partitions(chosen)
        while count > _FAN_IN and count * 8 * result_size > _DRIVER_BYTES:
            grouped = results.selectExpr(f"part div {_FAN_IN} as group", "*").groupBy("group")
            results = grouped.applyInArrow(lambda table: _merge_group(merge, table), _RESULTS)
            count = -(-count // _FAN_IN)
        found = [row.result for row in sorted(results.collect())]
        if not found:
            raise InputError(tr("the table has no rows"))
        merged: Result | InputError = _merged(merge, found)
        if isinstance(merged, InputError):
            raise merged
        return merged

    def map(self, function: Callable[[Rows], Floats], outputs: Sequence[str]) -> Any:
        """The frame with the outputs added. They replace any columns of the same names."""
        from pyspark.sql.types import DoubleType, StructField, StructType

        numbered, picked = _numbered(self.frame), positions(self.names, self.frame.columns)
        portable = numbered.select(*(_portable(numbered, field) for field in numbered.schema))
        added = [StructField(f"out{j}", DoubleType()) for j in range(len(outputs))]
        append = partial(_append, function, picked, [field.name for field in added])
        mapped = portable.mapInArrow(append, StructType([*portable.schema, *added]))
        # Spark ignores case, so beside PC1 a column pc1 would make both unreachable.
        clashing = {name.lower() for name in outputs}
        kept = [
            mapped[field.name]
            .cast(field.dataType)
            .alias(f"{name}_input" if name.lower() in clashing else name)
            for name, field in zip(self.frame.columns, numbered.schema, strict=True)
            if name not in outputs
        ]
        new = [mapped[field.name].alias(name) for name, field in zip(outputs, added, strict=True)]
        return mapped.select(*kept, *new)


def _portable(frame: Any, field: Any) -> Any:
    """The column, with its intervals of months as text, since Arrow does not carry them."""
    kind = field.dataType.simpleString()
    as_text = _MONTH_INTERVAL.sub("string", kind)
    column = frame[field.name]
    return column if as_text == kind else column.cast(as_text).alias(field.name)


def _count_partitions(frame: Any) -> int:
    if ".connect." not in type(frame).__module__:
        return int(frame.rdd.getNumPartitions())
    return int(frame.selectExpr("spark_partition_id()").distinct().count())  # Connect has no RDDs


def _numbered(frame: Any) -> Any:
    """Positions stand in for the names, in which Spark would read a dot as a nested field."""
    return frame.toDF(*(f"c{j}" for j in range(len(frame.columns))))


def _rows(columns: Sequence[Any]) -> Floats:
    """Nulls become NaN."""
    arrays = [c.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) for c in columns]
    return np.array(arrays).T


def _run(step: Any, merge: Any, n_columns: int, batches: Iterable[Any]) -> Iterator[Any]:
    """Reduce one partition. Bad input travels as a result, or Spark would bury it in a trace."""
    from pyspark import TaskContext

    def run(batch: Any) -> Any:
        rows = _rows(batch.columns)
        weights = rows[:, n_columns] if batch.num_columns > n_columns else None
        return step(rows[:, :n_columns], checked_weights(weights, len(rows)))

    results = map(run, batches)
    try:
        with single_threaded_blas():
            if (first := next(results, None)) is None:
                return
            result = reduce(merge, results, first)
    except InputError as error:
        result = error
    yield pa.record_batch(
        {"part": [TaskContext.get().partitionId()], "result": [pickle.dumps(result)]}
    )


def _merge_group(merge: Any, table: Any) -> Any:
    merged = _merged(merge, table.sort_by("part")["result"].to_pylist())
    return pa.table({"part": table["group"][:1], "result": [pickle.dumps(merged)]})


def _merged(merge: Any, pickled: list[bytes]) -> Any:
    results = [pickle.loads(result) for result in pickled]
    errors = [result for result in results if isinstance(result, InputError)]
    return errors[0] if errors else reduce(merge, results)


def _append(
    function: Callable[[Rows], Floats],
    picked: list[int],
    outputs: Sequence[str],
    batches: Iterable[Any],
) -> Iterator[Any]:
    for batch in batches:
        with single_threaded_blas():
            values = function(_rows([batch.column(j) for j in picked]))
        yield pa.record_batch([*batch.columns, *values.T], [*batch.schema.names, *outputs])
