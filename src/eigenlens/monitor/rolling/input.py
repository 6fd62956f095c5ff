"""What the rolling model takes: rows by name, their times, and a period between refreshes."""

import re
from typing import Any

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.frames import as_rows, is_frame, positions
from eigenlens.table.table import Table

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400}


def named_rows(
    data: Any, known: tuple[str, ...] | None
) -> tuple[Rows, tuple[str, ...] | None, np.ndarray | None]:
    """The rows in the order of the `known` columns, their names, and their own times if any.

    A frame's columns count by type alone: a first batch may be one row, too few to judge roles by.
    """
    if isinstance(data, Table):
        order = positions(known, data.columns) if known and known != data.columns else slice(None)
        return data.values[:, order], data.columns, data.times
    if not is_frame(data):
        return as_rows([data] if np.ndim(data) == 1 else data), None, None
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    kinds = frame.schema
    names = known or tuple(str(name) for name, kind in kinds.items() if kind.is_numeric())
    clocks = [frame[name].to_numpy() for name, t in kinds.items() if t in (nw.Datetime, nw.Date)]
    if hasattr(data, "iloc") and data.index.dtype.kind == "M":
        clocks.append(data.index.values)
    return as_rows(data, names), names, clocks[0] if clocks else None


def read_times(times: Any, n_rows: int) -> np.ndarray:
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
            tr("there are {size:,} times for {n_rows:,} rows", size=stamps.size, n_rows=n_rows)
        )
    return stamps


def read_period(refresh: object) -> int | np.timedelta64:
    """Read a count of rows, or a span of time.

    >>> read_period("250"), read_period("1.5 h") == np.timedelta64(90, "m")
    (250, np.True_)
    """
    text = str(refresh).strip().lower()
    if re.fullmatch(r"[1-9][0-9]{0,14}", text):
        return int(text)
    span = re.fullmatch(r"([0-9]{1,7}(?:\.[0-9]+)?) ?(s|min|m|h|d)", text)
    if span and (microseconds := round(float(span[1]) * _SECONDS[span[2]] * 1e6)):
        return np.timedelta64(microseconds, "us")
    raise InputError(
        tr(
            "the refresh must be a number of rows, or a period such as 30s, 15min, 1h or 1d; got "
            "{refresh!r}",
            refresh=refresh,
        )
    )
