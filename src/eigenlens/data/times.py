"""Timestamps."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Clock:
    """The columns that hold a row's time."""

    columns: tuple[str, ...]

    def read(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's time."""
        cells = frame[self.columns[0]]
        return cells.str.to_datetime(strict=False) if cells.dtype == pl.String else cells
