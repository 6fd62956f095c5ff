"""One file's table before its columns have roles: the shape that every format is brought to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.errors import InputError

MOST_COLUMNS = 200_000
BATCH_CELLS = 1 << 20
SAMPLE_CELLS = 20_000
SMALL_BYTES = 32 << 20
"""A file up to this size is better read whole than passed over several times."""


class Oddity(NamedTuple):
    """Something that was met `times` times and is to be reported once, with its first place."""

    what: str
    line: int
    times: int = 1
    example: str = ""


@dataclass(frozen=True, eq=False)
class Part:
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

    @property
    def positional(self) -> bool:
        return len(self.unnamed) == len(self.names)


@dataclass(frozen=True, eq=False)
class Sheet:
    """`parts(numeric)` reads the rows afresh; it may give the columns at `numeric` as floats.

    The frames' columns stand in the header's order. `typed` marks formats that store records,
    and so have no blank rows, totals or footnotes. Columns in `given` are measurements, and
    those in `index` name the rows.
    """

    name: str
    header: Header
    parts: Callable[[frozenset[int]], Iterator[Part]]
    small: bool = True
    typed: bool = False
    line_word: str = "row"
    decimal: str = "."
    notes: tuple[str, ...] = ()
    given: frozenset[str] = frozenset()
    index: frozenset[str] = frozenset()

    def place(self, line: int) -> str:
        """Where something stands, for a message."""
        return f"{self.name}, {self.line_word} {line}"


def sliced(frame: pl.DataFrame, first_line: int = 1) -> Iterator[Part]:
    """A frame in memory, a part at a time."""
    count = max(1, min(frame.height * frame.width // BATCH_CELLS, frame.height // 256))
    step = frame.height // count + 1
    for start in range(0, frame.height, step):
        rows = frame.slice(start, step)
        lines = first_line + start + np.arange(rows.height)
        yield Part(rows, lines, (start + rows.height) / frame.height)


def text_frame(rows: Sequence[Sequence[str | None]], width: int) -> pl.DataFrame:
    """Rows of text, cut or padded to one width."""
    padding = [None] * width
    cells = pl.Series([cell for row in rows for cell in [*row, *padding][:width]], dtype=pl.String)
    cells = cells.replace("", None).gather(np.arange(len(cells)).reshape(-1, width).ravel("F"))
    return pl.DataFrame({str(j): cells.slice(j * len(rows), len(rows)) for j in range(width)})


def check_width(width: int, most: int = MOST_COLUMNS) -> None:
    """Refuse a table past the limit on columns."""
    if width > most:
        raise InputError(
            f"there are {width:,} columns, and the limit is {most:,}; if each line is a variable, "
            "save the table the other way round"
        )
