"""A table of results and the way its numbers are written, for the page and the terminal alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

from eigenlens.messages import trn

Tone: TypeAlias = Literal["plain", "good", "warn", "bad"]
_PRINTED_COLUMNS = 8  # beside the first, on A4 or letter paper


@dataclass(frozen=True)
class Badge:
    """A verdict. Its word carries the meaning, and the colour only repeats it."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bar:
    """A share from 0 to 1: a percentage, with a bar on the page."""

    share: float


@dataclass(frozen=True)
class Figures:
    """A number that is already written, and is still to be aligned as a number."""

    text: str


Cell: TypeAlias = str | float | Badge | Bar | Figures | None


@dataclass(frozen=True)
class Grid:
    """Rows of cells under headers. A `half` grid shares a line of the page with its neighbour."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    caption: str = ""
    half: bool = False

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers and so is aligned right."""
        return [
            any(isinstance(row[j], Real | Bar | Figures) for row in self.rows)
            for j in range(len(self.headers))
        ]

    @property
    def brief(self) -> list[bool]:
        """For each column, whether its cells are all short enough to stay on one line."""
        return [
            all(len(written(row[j])) < 28 for row in self.rows) for j in range(len(self.headers))
        ]

    @property
    def panels(self) -> list["Grid"]:
        """A grid too wide for paper as several, each with the first column; else none."""
        others = len(self.headers) - 1
        if others <= _PRINTED_COLUMNS:
            return []
        step = math.ceil(others / math.ceil(others / _PRINTED_COLUMNS))
        lines = [self.headers, *self.rows]
        cut: list[list[Any]] = [
            [[line[0], *line[start : start + step]] for line in lines]
            for start in range(1, others + 1, step)
        ]
        return [replace(self, headers=headers, rows=rows) for headers, *rows in cut]

    @property
    def wordy(self) -> bool:
        """Whether cells hold sentences, so that a narrow screen should stack them."""
        return any(isinstance(cell, str) and len(cell) > 60 for row in self.rows for cell in row)


def number(value: float, digits: int = 4) -> str:
    """Write a number to so many significant digits, without an exponent where that is short.

    >>> number(2.91849), number(101325.4), number(12000), number(3.2e-7), number(float("nan"))
    ('2.918', '101,325', '12,000', '3.2e-07', '–')
    """
    if isinstance(value, Integral):
        return f"{value:,}"
    if not math.isfinite(value):
        return "–" if math.isnan(value) else str(value).replace("inf", "∞")
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e10:
        return f"{value:.{min(digits, 3)}g}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def percent(share: float, decimals: int = 1) -> str:
    """Write a share, never rounding some to none or most to all.

    >>> percent(0.72962), percent(0.99999), percent(1e-6), percent(1.0)
    ('73.0%', '>99.9%', '<0.1%', '100.0%')
    """
    if math.isnan(share):
        return "–"
    step = 10.0 ** -(decimals + 2)
    if 1e-12 < share < step / 2:
        return f"<{step:.{decimals}%}"
    if 1e-12 < 1 - share < step / 2:
        return f">{1 - step:.{decimals}%}"
    return f"{share:z.{decimals}%}"


_COUNTS: dict[str, Callable[[int], str]] = {
    "alarm": lambda n: trn("{n:,} alarm", "{n:,} alarms", n),
    "alert": lambda n: trn("{n:,} alert", "{n:,} alerts", n),
    "block": lambda n: trn("{n:,} block", "{n:,} blocks", n),
    "break": lambda n: trn("{n:,} break", "{n:,} breaks", n),
    "category": lambda n: trn("{n:,} category", "{n:,} categories", n),
    "cell": lambda n: trn("{n:,} cell", "{n:,} cells", n),
    "cluster": lambda n: trn("{n:,} cluster", "{n:,} clusters", n),
    "column": lambda n: trn("{n:,} column", "{n:,} columns", n),
    "component": lambda n: trn("{n:,} component", "{n:,} components", n),
    "event": lambda n: trn("{n:,} event", "{n:,} events", n),
    "factor": lambda n: trn("{n:,} factor", "{n:,} factors", n),
    "feature": lambda n: trn("{n:,} feature", "{n:,} features", n),
    "file": lambda n: trn("{n:,} file", "{n:,} files", n),
    "fold": lambda n: trn("{n:,} fold", "{n:,} folds", n),
    "group": lambda n: trn("{n:,} group", "{n:,} groups", n),
    "label column": lambda n: trn("{n:,} label column", "{n:,} label columns", n),
    "lag": lambda n: trn("{n:,} lag", "{n:,} lags", n),
    "latent variable": lambda n: trn("{n:,} latent variable", "{n:,} latent variables", n),
    "missing value": lambda n: trn("{n:,} missing value", "{n:,} missing values", n),
    "numeric column": lambda n: trn("{n:,} numeric column", "{n:,} numeric columns", n),
    "row": lambda n: trn("{n:,} row", "{n:,} rows", n),
    "score": lambda n: trn("{n:,} score", "{n:,} scores", n),
    "sensor": lambda n: trn("{n:,} sensor", "{n:,} sensors", n),
    "step": lambda n: trn("{n:,} step", "{n:,} steps", n),
    "variable": lambda n: trn("{n:,} variable", "{n:,} variables", n),
    "window": lambda n: trn("{n:,} window", "{n:,} windows", n),
}


def counted(count: int, noun: str) -> str:
    """A count with one of the common nouns, in the reader's language.

    >>> counted(1, "row"), counted(1500, "row")
    ('1 row', '1,500 rows')
    """
    return _COUNTS[noun](int(count))


def written(cell: Cell) -> str:
    """A cell as plain text."""
    match cell:
        case None:
            return "–"
        case Badge(text=text) | Figures(text=text):
            return text
        case Bar(share=share):
            return percent(share)
        case Real():
            return number(cell)
    return str(cell)
