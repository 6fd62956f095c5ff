"""Arrays and data frames that are numeric already, as rows for the numerics, matched by name."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.devices import DeviceRows, is_device_array
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr


def engine_of(data: object) -> str | None:
    """The package of a Dask or Spark table, told without importing either."""
    package = type(data).__module__.partition(".")[0]
    return package if package in ("dask", "pyspark") else None


def is_frame(data: object) -> bool:
    """Tell a pandas, polars or Arrow table without importing its library."""
    return hasattr(data, "shape") and hasattr(data, "columns")


def column_names(data: Any) -> tuple[str, ...] | None:
    """A frame's column names; None for an array, or a frame whose columns are only numbered."""
    if not is_frame(data):
        return None
    labels = _labels(data)
    if all(isinstance(label, int) for label in labels) and labels == list(range(len(labels))):
        return None
    return tuple(map(str, labels))


def as_rows(data: Any, names: Sequence[str] | None = None, *, device: bool = False) -> Rows:
    """Return a two-dimensional array or CSR array, with no copy where the data is one already.

    With `names`, a frame's columns are picked by name, in that order, and its others are ignored;
    empty `names` stand for 0, 1, 2, ...
    An array on a GPU stays there if the caller can work on a `device`, and is copied otherwise.
    """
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
    if is_frame(data):
        return _frame_rows(data, names)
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
        raise InputError(f"expected numbers: {error}") from error


def sentinels_to_nan(fills: Sequence[float], rows: Rows) -> Rows:
    """The rows with NaN wherever one of these fill values stands."""
    if not fills or is_sparse(rows):
        return rows
    return np.where(np.isin(rows, fills), np.nan, rows)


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
                "sample_weight must be finite and not negative; row {bad} has {weights}",
                bad=bad[0],
                weights=weights[bad[0]],
            )
        )
    return weights


def positions(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted column stands among those present; a missing one is named."""
    counts = Counter(present)
    if missing := [name for name in wanted if not counts[name]]:
        raise InputError(
            tr(
                "the model needs columns that the data lacks: {missing}; the data has {present}",
                missing=listing(map(repr, missing)),
                present=listing(map(repr, present)),
            )
        )
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise InputError(
            tr(
                "columns cannot be matched, as names repeat: {repeated}",
                repeated=listing(map(repr, repeated)),
            )
        )
    place = {name: j for j, name in enumerate(present)}
    return [place[name] for name in wanted]


def _labels(frame: Any) -> list[Any]:
    if hasattr(frame, "iloc"):
        return list(frame.columns.tolist())
    return list(frame.columns if hasattr(frame, "select_seq") else frame.column_names)


def _frame_rows(frame: Any, names: Sequence[str] | None) -> Rows:
    picked = None if names is None else _picked(frame, names)
    if hasattr(frame, "iloc"):
        return _pandas_rows(frame if picked is None else frame.iloc[:, picked])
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


def _picked(frame: Any, names: Sequence[str]) -> list[int] | None:
    """The positions of the named columns, or None to take the frame as it stands."""
    if _labels(frame) == list(names):
        return None
    present = tuple(map(str, _labels(frame)))
    wanted = tuple(names) or tuple(map(str, range(len(present))))
    by_name = (names and column_names(frame)) or set(wanted) == set(present)
    return positions(wanted, present) if by_name and wanted != present else None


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
