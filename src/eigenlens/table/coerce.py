"""The one way from whatever a user hands to a fitted model, to the rows that it expects.

Columns are matched as `Schema.match` says, and the schema's sentinels become NaN.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.frames import are_numbered, as_frame, as_rows, column_labels, is_frame
from eigenlens.table.schema import Schema, positions

if TYPE_CHECKING:
    from eigenlens.table.table import Table


def coerce(data: Any, schema: Schema) -> "Table":
    """An array, frame, mapping of columns, list of records, `Table` or file, under a schema.

    The measurements come in the schema's order, with the times and labels beside them.

    >>> schema = Schema(Schema.of(["a", "b"]).columns, sentinels=(-9999.0,))
    >>> coerce({"b": [2.5, -9999], "note": ["x", "y"], "a": [1.5, 3.5]}, schema).values.tolist()
    [[1.5, 2.5], [3.5, nan]]
    """
    from eigenlens.io.read import load_table

    if is_table(data) and data.columns == schema.measurements:
        if data.schema.sentinels == schema.sentinels:
            return data
    elif is_frame(data) and are_numbered(labels := column_labels(data)):
        data = (
            data.rename(columns=str) if set(schema.measurements) <= set(map(str, labels)) else data
        )
    return load_table(data, schema=schema, keep_constant=True)


def coerce_rows(data: Any, schema: Schema, *, device: bool = False) -> Rows:
    """The measurements alone, without a copy where they are numbers in the right order already.

    An array is taken as it stands, and its width is the caller's to check.
    """
    if isinstance(data, str | PathLike) or is_table(data):
        return coerce(data, schema).values
    data = as_frame(data)
    places = frame_positions(data, schema) if is_frame(data) else None
    return schema.without_sentinels(as_rows(data, places, device=device))


def coerce_row(row: Any, schema: Schema) -> Floats:
    """One row of measurements, from values in the schema's order or a mapping or series by name."""
    cells = _cells_by_name(dict(row), schema) if is_record(row) else row
    try:
        values = np.asarray(cells, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            tr("a row must hold numbers, or None for a missing value: {error}", error=error)
        ) from None
    row_values: Floats = schema.without_sentinels(values)
    return row_values


def coerce_times(times: Any, n_rows: int) -> np.ndarray:
    """One time a row, in microseconds; NaT where there is none."""
    if times is None:
        return np.full(n_rows, np.datetime64("NaT", "us"))
    try:
        stamps = np.atleast_1d(np.asarray(times, "datetime64[us]"))
    except (TypeError, ValueError) as error:
        raise InputError(
            tr("times must be dates and times, or ISO text: {error}", error=error)
        ) from None
    if stamps.shape != (n_rows,):
        raise InputError(
            tr(
                "there are {n_times:,} times for {n_rows:,} rows",
                n_times=stamps.size,
                n_rows=n_rows,
            )
        )
    return stamps


def frame_positions(frame: Any, schema: Schema) -> list[int] | None:
    """Where the measurements stand in a frame, or None to take the frame as it stands."""
    if (labels := column_labels(frame)) == schema.measurements:
        return None
    names = tuple(map(str, labels))
    if set(names).issuperset(schema.measurements):  # even 0, 1, 2, ..., where they are the schema's
        return positions(schema.measurements, names)
    unnamed = are_numbered(labels)
    if (unnamed or schema.positional) and len(names) != len(schema.columns):
        return None
    return positions(schema.measurements, schema.match(names, positional=unnamed))


def is_table(data: object) -> TypeGuard["Table"]:
    """Tell a `Table` without loading polars, which its module needs."""
    return type(data).__module__ == "eigenlens.table.table"


def is_record(row: object) -> bool:
    """Whether a row is keyed by name, as a mapping or a pandas series is."""
    return not isinstance(row, np.ndarray | Sequence) and hasattr(row, "keys")


def _cells_by_name(row: Mapping[Any, Any], schema: Schema) -> list[Any]:
    try:
        return list(map(row.__getitem__, schema.measurements))
    except KeyError:  # keys that are not text or are spelled otherwise, or a column that is missing
        cells = list(row.values())
    if list(row) == list(range(len(row))):
        return cells
    keys = schema.respelled(tuple(map(str, row)))
    return [cells[j] for j in positions(schema.measurements, keys)]
