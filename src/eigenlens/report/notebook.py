"""A result's tables as pandas frames, with the index of the frame that went in."""

from collections.abc import Mapping
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import polars as pl

from eigenlens.errors import import_extra
from eigenlens.report.language import KeepsLanguage
from eigenlens.table.frames import frame_library

Result = TypeVar("Result")
Frame: TypeAlias = Any
"""A `pandas.DataFrame`. pandas is an extra, and is loaded only when a frame is asked for."""


class Frames(KeepsLanguage, Generic[Result]):
    """`result.frames`. Each property of a subclass is one table."""

    def __init__(self, result: Result) -> None:
        self._result, self._lang = result, getattr(result, "_lang", None)

    def __repr__(self) -> str:
        tables = [name for name, member in vars(type(self)).items() if isinstance(member, property)]
        return f"<frames: {', '.join(tables)}>"


def pandas_frame(
    columns: pl.DataFrame | Mapping[str, Any] | list[dict[str, Any]], index: Any = None
) -> Frame:
    """`index` is one label a row, or the name of the column that holds them."""
    pandas = import_extra("pandas", "pandas")
    if isinstance(columns, pl.DataFrame):
        columns = {column.name: column.to_numpy() for column in columns}
    frame = pandas.DataFrame(columns)
    if index is None:
        return frame
    return frame.set_index(index) if isinstance(index, str) else frame.set_axis(index)


def row_index(data: Any, n_rows: int, places: np.ndarray | None = None) -> Any:
    """A pandas frame's index for the rows that were taken from it; None for other data."""
    if frame_library(data) != "pandas":
        return None
    index = data.index if places is None else data.index[places]
    return index if len(index) == n_rows else None  # readings in long form became other rows
