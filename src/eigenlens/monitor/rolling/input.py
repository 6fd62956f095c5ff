"""What the rolling model takes: rows by name, their times, and a period between refreshes."""

import re
from os import PathLike
from typing import Any

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.errors import InputError
from eigenlens.io.align.grid import read_span
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.table.coerce import coerce, coerce_rows
from eigenlens.table.frames import as_frame, as_rows, frame_times, is_frame, numeric_names
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table


def named_rows(
    data: Any, schema: Schema | None
) -> tuple[Rows, tuple[str, ...] | None, np.ndarray | None]:
    """The rows under the schema so far, their columns' names, and their own times if any.

    A first frame's columns count by type alone: it may be one row, too few to judge roles by.
    """
    if isinstance(data, str | PathLike | Table):
        table = load_table(data, keep_constant=True) if schema is None else coerce(data, schema)
        return table.values, table.columns, table.times
    if not is_frame(data := as_frame(data)):
        return as_rows([data] if np.ndim(data) == 1 else data), None, None
    schema = schema or Schema.of(numeric_names(data))
    return coerce_rows(data, schema), schema.measurements, frame_times(data)


def read_period(refresh: object) -> int | np.timedelta64:
    """Read a count of rows, or a span of time.

    >>> read_period("250"), read_period("1.5 h") == np.timedelta64(90, "m")
    (250, np.True_)
    """
    text = str(refresh).strip().lower()
    if re.fullmatch(r"[1-9][0-9]{0,14}", text):
        return int(text)
    if microseconds := read_span(text):
        return np.timedelta64(microseconds, "us")
    raise InputError(
        tr(
            "the refresh must be a number of rows, or a period such as 30s, 15min, 1h or 1d; got "
            "{refresh!r}",
            refresh=refresh,
        )
    )
