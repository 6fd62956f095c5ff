"""One file's table before its columns have roles: the shape that every format is brought to."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.align.grid import TimeGrid
from eigenlens.io.oddities import Oddity
from eigenlens.messages import tr

MAX_COLUMNS = 200_000
BATCH_CELLS = 1 << 20
SAMPLE_CELLS = 20_000
SMALL_BYTES = 32 << 20
"""A file up to this size is better read whole than passed over several times."""


@dataclass(frozen=True, eq=False)
class RawBlock:
    """Some rows, the line or row of the file that each came from, and the share read so far.

    `done` is 1 for the last part only. `short` lists the lines that had too few cells.
    """

    frame: pl.DataFrame
    lines: np.ndarray
    done: float = 1.0
    oddities: Sequence[Oddity] = ()
    short: Sequence[int] = ()


@dataclass(frozen=True)
class Header:
    """The columns' names, which are distinct. Those in `unnamed` were made up from positions."""

    names: tuple[str, ...]
    unnamed: frozenset[str] = frozenset()
    units: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    rows: tuple[tuple[str, ...], ...] = ()
    """The header as the file spells it, to know it when it comes again."""
    keyed: bool = False
    """Whether the names are the keys of JSON objects, whose order means nothing."""

    @property
    def positional(self) -> bool:
        return len(self.unnamed) == len(self.names)


@dataclass(frozen=True, eq=False)
class Sheet:
    """`pieces()` goes through the file afresh, and `parse(piece, numeric)` makes a part of each.

    Pieces may be parsed side by side, and the columns at `numeric` may come as floats. `typed`
    marks formats that store records, and so have no blank rows, totals or footnotes. Columns in
    `given` are variables, and those in `index` name the rows, and those in `labels` describe them.
    A sheet that was made of readings has their `grid`, and marks the cells that are `held`.
    """

    name: str
    header: Header
    pieces: Callable[[], Iterable[Any]]
    parse: Callable[[Any, frozenset[int]], RawBlock] = lambda part, _: part
    small: bool = True
    typed: bool = False
    line_kind: Literal["row", "line", "column"] = "row"
    decimal: str = "."
    notes: tuple[str, ...] = ()
    given: frozenset[str] = frozenset()
    index: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    grid: TimeGrid | None = None
    held: np.ndarray | None = None

    def parts(self, numeric: frozenset[int] = frozenset()) -> Iterator[RawBlock]:
        """The rows, with no piece read before it is asked for."""
        return (self.parse(piece, numeric) for piece in self.pieces())

    def rewriting(self, columns: Mapping[int, Callable[[pl.Series], pl.Series]]) -> "Sheet":
        """The sheet in which the cells at each of these positions pass through a function."""

        def parse(piece: Any, numeric: frozenset[int]) -> RawBlock:
            part = self.parse(piece, numeric)
            cells = [columns[j](c) if j in columns else c for j, c in enumerate(part.frame)]
            return replace(part, frame=pl.DataFrame(cells))

        return replace(self, parse=parse) if columns else self

    def position(self, line: int) -> str:
        """Where something stands in the sheet, for a message."""
        if self.line_kind == "line":
            return tr("line {number}", number=line)
        if self.line_kind == "column":
            return tr("column {number}", number=line)
        return tr("row {number}", number=line)

    def place(self, line: int) -> str:
        """The same with the sheet's name."""
        return tr("{file}, {position}", file=self.name, position=self.position(line))


def sliced(frame: pl.DataFrame, first_line: int = 1) -> Iterator[RawBlock]:
    """A frame in memory, a part at a time."""
    count = max(1, min(frame.height * frame.width // BATCH_CELLS, frame.height // 256))
    step = frame.height // count + 1
    for start in range(0, frame.height, step):
        rows = frame.slice(start, step)
        lines = first_line + start + np.arange(rows.height)
        yield RawBlock(rows, lines, (start + rows.height) / frame.height)


def text_cells(rows: Sequence[Sequence[str]], width: int) -> pl.Series:
    """Rows of text, cut or padded to one width, one after another; an empty cell is null."""
    padding = [""] * width
    cells = [cell or None for row in rows for cell in [*row, *padding][:width]]
    return pl.Series(cells, dtype=pl.String)


def text_frame(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    """The same as a frame."""
    cells = text_cells(rows, width)
    return pl.DataFrame({str(j): cells.gather_every(width, j) for j in range(width)})


def check_width(width: int, most: int = MAX_COLUMNS) -> None:
    """Refuse a table past the limit on columns."""
    if width > most:
        raise InputError(
            tr(
                "there are {width:,} columns, and the limit is {limit:,}; if each line is a "
                "variable, save the table the other way round",
                width=width,
                limit=most,
            )
        )
