"""Arrays and data frames that are numeric already, as rows for the numerics."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_dask_dataframe,
    is_pandas_like_dataframe,
    is_polars_dataframe,
    is_pyarrow_table,
)

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.devices import DeviceRows, is_device_array
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr

_FRAME_TESTS: dict[str, Callable[[Any], bool]] = {
    "pandas": is_pandas_like_dataframe,
    "polars": is_polars_dataframe,
    "arrow": lambda data: is_pyarrow_table(data) or type(data).__name__ == "RecordBatch",
}
_LIBRARIES: dict[type, str | None] = {}


def engine_of(data: object) -> str | None:
    """The package of a Dask or Spark table, told without importing either."""
    package = type(data).__module__.partition(".")[0]
    return package if package in ("dask", "pyspark") else None


def frame_library(data: object) -> str | None:
    """Which of "pandas" (or its like), "polars" and "arrow" holds this frame in memory, if any."""
    if (kind := type(data)) not in _LIBRARIES:  # asking narwhals costs more than scoring a row
        tests = _FRAME_TESTS.items()
        _LIBRARIES[kind] = next((library for library, holds in tests if holds(data)), None)
    return _LIBRARIES[kind]


def is_frame(data: object) -> bool:
    """Whether this is a data frame in memory."""
    return frame_library(data) is not None


def as_frame(data: Any) -> Any:
    """A mapping of columns, one record or a list of records as a frame; other data as it is."""
    if isinstance(data, Mapping) and not is_sparse(data):
        columns = {name: cells if np.ndim(cells) else [cells] for name, cells in data.items()}
    elif isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        keys = dict.fromkeys(key for record in data for key in record)
        columns = {key: [record.get(key) for record in data] for key in keys}
    else:
        return data
    import polars as pl

    try:
        return pl.DataFrame({str(name): cells for name, cells in columns.items()}, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            tr("the mapping cannot be read as a table: {error}", error=error)
        ) from None


def column_labels(frame: Any) -> tuple[Any, ...]:
    """A frame's column labels, be they names or numbers."""
    if (library := frame_library(frame)) == "arrow":
        return tuple(frame.column_names)
    return tuple(frame.columns if library == "polars" else frame.columns.tolist())


def are_numbered(labels: tuple[Any, ...]) -> bool:
    """Whether the labels are the 0, 1, 2, ... of a frame that was given no names."""
    return all(isinstance(label, int) and label == j for j, label in enumerate(labels))


def column_names(data: Any) -> tuple[str, ...] | None:
    """A frame's column names; None for an array, or a frame whose columns are only numbered."""
    data = as_frame(data)
    if not is_frame(data) and not is_dask_dataframe(data):
        return None
    labels = column_labels(data)
    return None if are_numbered(labels) else tuple(map(str, labels))


def numeric_names(frame: Any) -> tuple[str, ...]:
    """The names of the columns whose type is a number."""
    types = nw.from_native(frame, eager_only=True).schema
    return tuple(str(name) for name, kind in types.items() if kind.is_numeric())


def frame_times(frame: Any) -> np.ndarray | None:
    """The first column whose type is a time, or else such an index."""
    wrapped = nw.from_native(frame, eager_only=True)
    for name, kind in wrapped.schema.items():
        if kind in (nw.Datetime, nw.Date):
            return np.asarray(wrapped[name].to_numpy())
    index = nw.maybe_get_index(wrapped)
    return index.values if index is not None and index.dtype.kind == "M" else None


def as_rows(data: Any, columns: Sequence[int] | None = None, *, device: bool = False) -> Rows:
    """Return a two-dimensional array or CSR array, with no copy where the data is one already.

    Of a frame, only the `columns` at these positions are taken, if they are given.
    An array on a GPU stays there if the caller can work on a `device`, and is copied otherwise.
    """
    if is_frame(data := as_frame(data)):
        return _frame_rows(data, columns)
    if engine_of(data):
        raise InputError(
            tr("only PCA works on Dask and Spark tables; bring this one into memory first")
        )
    if isinstance(data, str | PathLike):
        raise InputError(
            tr("expected a table, and got a path; eigenlens.read_table reads the file")
        )
    if type(data).__name__ == "LazyFrame":
        raise InputError(tr("expected a table, and got a LazyFrame; collect() it first"))
    if is_device_array(data):
        data = DeviceRows.of(data)
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)
    rows = (
        data if is_sparse(data) or (device and isinstance(data, DeviceRows)) else np.asarray(data)
    )
    if rows.ndim != 2:
        raise InputError(
            tr(
                "expected a table of rows and columns, and got an array of shape {shape}. Reshape "
                "your data: x.reshape(1, -1) for one row, x.reshape(-1, 1) for one column",
                shape=rows.shape,
            )
        )
    if rows.dtype.kind == "c":
        raise InputError(
            tr("Complex data not supported: pass the real and imaginary parts as columns")
        )
    if rows.dtype.kind in "mM":
        raise InputError(tr("expected numbers, and got dates or durations"))
    if is_sparse(rows):
        return _canonical_csr(rows)
    try:
        return rows if rows.dtype.kind in "fiub" else rows.astype(np.float64)
    except ValueError as error:
        raise InputError(tr("expected numbers: {error}", error=error)) from error


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """One finite, non-negative weight a row."""
    if sample_weight is None:
        return None
    weights = dense(sample_weight).astype(np.float64, copy=False)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise InputError(
            tr(
                "sample_weight has shape {shape}, and X has {n_rows:,} rows",
                shape=weights.shape,
                n_rows=n_rows,
            )
        )
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(
            tr(
                "sample_weight must be finite and not negative; row {row} has {weight}",
                row=bad[0],
                weight=weights[bad[0]],
            )
        )
    return weights


def _frame_rows(frame: Any, picked: Sequence[int] | None) -> Rows:
    if frame_library(frame) == "pandas":
        return _pandas_rows(frame if picked is None else frame.iloc[:, list(picked)])
    import polars as pl

    frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)
    frame = frame if picked is None else frame[:, picked]
    if set(map(type, frame.dtypes)) in ({pl.Float32}, {pl.Float64}):
        return frame.to_numpy()
    usable = (pl.Boolean, pl.Null)
    refuse_non_numeric(
        [name for name, t in frame.schema.items() if not (t.is_numeric() or t in usable)]
    )
    return frame.cast(pl.Float64).to_numpy()


def _pandas_rows(frame: Any) -> Rows:
    kinds = set(frame.dtypes.tolist())
    if len(kinds) == 1 and isinstance(kind := next(iter(kinds)), np.dtype) and kind.kind in "fiub":
        return frame.to_numpy()
    if kinds and all(hasattr(kind, "fill_value") and kind.fill_value == 0 for kind in kinds):
        return _canonical_csr(frame.sparse.to_coo())
    frame = frame.infer_objects()
    refuse_non_numeric([name for name, column in frame.items() if not _holds_numbers(column)])
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _holds_numbers(column: Any) -> bool:
    if column.dtype == object:
        return all(hasattr(cell, "__float__") for cell in column.dropna())
    return column.dtype.kind in "fiub"


def refuse_non_numeric(names: list[str]) -> None:
    """Fail if there are any such columns."""
    if names:
        raise InputError(
            tr(
                "these columns do not hold numbers: {names}; drop them, or let "
                "eigenlens.read_table or eigenlens.analyze set them aside",
                names=listing(map(repr, names)),
            )
        )


def _canonical_csr(matrix: Rows) -> Rows:
    from scipy.sparse import csr_array

    rows = csr_array(matrix, dtype=np.float32 if matrix.dtype == np.float32 else np.float64)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows
