"""A table of numbers that goes both on the page and, with all its digits, into a workbook."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.report.grid import Cell, Figures, Grid, number, percent

Style: TypeAlias = Literal["plain", "quantity", "decimal", "percent", "p"]

_STYLES: dict[Style, tuple[str, Callable[[Any], Cell]]] = {
    "plain": ("General", lambda cell: cell),
    "quantity": ("[>=0.01]#,##0.000;General", lambda x: Figures(number(x, 5))),
    "decimal": ("0.000", lambda x: Figures(f"{x:z.3f}")),
    "percent": ("0.00%", lambda x: Figures(percent(x, 2))),
    "p": ("[<0.001]0.0E+00;0.000", lambda p: Figures("< 0.001" if p < 0.001 else f"{p:.3f}")),
}
"""Excel's number format, and the page's."""


@dataclass(frozen=True, eq=False)
class Field:
    """A column under its header. NaN is an empty cell, and so is each one past its end."""

    header: str
    values: Sequence[object] | np.ndarray | pl.Series
    style: Style = "plain"


@dataclass(frozen=True, eq=False)
class Tabulation:
    """`title` also names the sheet, so it has at most 31 characters. The first field is longest."""

    title: str
    fields: Sequence[Field]
    caption: str = ""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.fields[0].values), len(self.fields)

    @property
    def headers(self) -> list[str]:
        return [field.header for field in self.fields]

    @property
    def formats(self) -> list[str]:
        """Excel's number format for each column."""
        return [_STYLES[field.style][0] for field in self.fields]

    def frame(self) -> pl.DataFrame:
        """The cells, in columns that are named by position, since headers may repeat."""
        columns = (pl.Series(str(j), field.values) for j, field in enumerate(self.fields))
        return pl.DataFrame([c.extend_constant(None, self.shape[0] - len(c)) for c in columns])

    def grid(self, rows: slice = slice(None)) -> Grid:
        """These rows, for the page or the terminal."""
        writers = [_STYLES[field.style][1] for field in self.fields]
        cells = [
            ["" if _is_empty(x) else write(x) for x, write in zip(row, writers, strict=True)]
            for row in self.frame()[rows].iter_rows()
        ]
        return Grid(self.headers, cells, self.title, self.caption)


def matrix_fields(names: Sequence[str], columns: Floats, style: Style = "decimal") -> list[Field]:
    """A field for each name, from the rows of a matrix."""
    return [Field(name, column, style) for name, column in zip(names, columns, strict=True)]


def _is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
