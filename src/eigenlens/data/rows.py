"""Read a part's cells as numbers, and leave out the rows that are no observations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.data.cells import BLANK, CODE, FOREIGN, GAP, GROUPED, WORD, read_grid
from eigenlens.data.sheet import Oddity, Part, Sheet
from eigenlens.errors import InputError

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum(me)?|gesamt|mean|average|avg|median|min(imum)?|max(imum)?"
    r"|std\.? ?(dev)?|sd|count|(total )?(rows|records)"
    r"|合 ?计|总 ?计|平均值?|最[大小]值|标准差) ?[:：]?",
    re.IGNORECASE,
)
_MOST_FOOTER_ROWS = 30


@dataclass(frozen=True, eq=False)
class Block:
    """Rows as they were written, and the same as numbers, NaN where a cell is none.

    `kinds` classifies the cells of the columns at `texts`, which came as text.
    """

    frame: pl.DataFrame
    numbers: Floats
    texts: np.ndarray
    kinds: np.ndarray
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> "Block":
        numbers, kinds, lines = self.numbers[rows], self.kinds[rows], self.lines[rows]
        return Block(self.frame.filter(rows), numbers, self.texts, kinds, lines)

    def arranged(self, order: Sequence[int | None]) -> "Block":
        """The columns at these positions; None gives an empty one."""
        if list(order) == list(range(self.frame.width)):
            return self
        at = np.array([self.frame.width if j is None else j for j in order])
        cells = [*self.frame, pl.repeat(None, len(self.lines), dtype=pl.String, eager=True)]
        frame = pl.DataFrame({str(i): cells[j] for i, j in enumerate(at)})
        numbers = np.column_stack([self.numbers, np.full(len(self.lines), np.nan)])[:, at]
        texts = np.flatnonzero(np.isin(at, self.texts))
        kinds = self.kinds[:, np.searchsorted(self.texts, at[texts])]
        return Block(frame, numbers, texts, kinds, self.lines)

    def cells(self, i: int) -> list[str]:
        """A row as text."""
        return ["" if cell is None else " ".join(str(cell).split()) for cell in self.frame.row(i)]


def _read_block(part: Part, decimal: str, na: Sequence[str]) -> Block:
    """Convert a frame. Dates, categories and nested values count as no numbers."""
    frame = part.frame.clone()
    frame.columns = [str(j) for j in range(frame.width)]
    dtypes = frame.dtypes
    texts = np.flatnonzero([dtype == pl.String for dtype in dtypes])
    numbers = np.empty(frame.shape, order="F")
    for j, (cells, dtype) in enumerate(zip(frame.get_columns(), dtypes, strict=True)):
        if dtype != pl.Float64 and (dtype.is_numeric() or dtype == pl.Boolean):
            cells = cells.cast(pl.Float64)
        numbers[:, j] = cells.to_numpy() if cells.dtype == pl.Float64 else np.nan
    kinds = np.zeros((frame.height, 0), np.uint8)
    if len(texts):
        numbers[:, texts], kinds = read_grid(frame[:, texts.tolist()], decimal, na)
    return Block(frame, numbers, texts, kinds, part.lines)


def observations(
    part: Part, sheet: Sheet, na: Sequence[str], *, keep_blank: bool
) -> tuple[Block, list[Oddity]]:
    """A part without blank rows, comments, repeated headers, or totals and notes at the end.

    With `keep_blank`, a row of bare separators inside a text file stays, as a row of gaps.
    """
    block, last = _read_block(part, sheet.decimal, na), part.done == 1
    if sheet.typed or not len(block.lines):
        return block, list(part.oddities)
    blank = (block.kinds == BLANK).all(axis=1)
    for cells in block.frame:
        if not blank.any():
            break
        if cells.dtype != pl.String:
            blank &= cells.is_null().to_numpy()
    dropped = {i: why for i in _suspects(block, sheet) if (why := _interruption(block, i, sheet))}
    if last:
        dropped = _footer(block, blank, dropped) | dropped
    if keep_blank and sheet.line_word == "line":
        blank &= last & (np.cumsum(~blank[::-1])[::-1] == 0)
    oddities = [
        Oddity(f"row(s) of {why} were left out", block.lines[i], 1, _first(block.cells(i)))
        for i, why in sorted(dropped.items())
    ]
    if blank.any():
        what = "blank row(s) were left out"
        oddities.append(Oddity(what, block.lines[blank.argmax()], int(blank.sum())))
    blank[list(dropped)] = True
    if len(short := np.intersect1d(part.short, block.lines[~blank])):
        what = "row(s) end early, and the cells that they lack are gaps"
        oddities.append(Oddity(what, int(short[0]), len(short)))
    return (block.take(~blank) if blank.any() else block), oddities


def unreadable(
    block: Block, measured: list[int], names: Sequence[str], sheet: Sheet
) -> list[Oddity]:
    """The words among the measurements. Numbers that cannot be trusted are refused."""
    oddities = []
    for at in np.flatnonzero(
        np.isin(block.texts, measured) & (block.kinds.max(axis=0, initial=0) > 1)
    ):
        kinds, j = block.kinds[:, at], int(block.texts[at])
        if (kinds == FOREIGN).any() and (kinds == GROUPED).any():
            i, other = int((kinds == FOREIGN).argmax()), int((kinds == GROUPED).argmax())
            raise InputError(
                f"{sheet.place(block.lines[i])}: column {names[j]!r} has {block.frame[i, j]!r}, "
                f"though the decimal mark was taken to be {sheet.decimal!r}, so "
                f"{block.frame[other, j]!r} reads both ways; give --decimal or correct the cell"
            )
        if len(words := np.flatnonzero(kinds > GAP)):
            i = int(words[0])
            known = "cell(s) with a status word" if kinds[i] < WORD else "cell(s) of text"
            example = f"{block.frame[i, j].strip()[:40]!r} in {names[j]!r}"
            what = f"{known} among the numbers count as gaps"
            oddities.append(Oddity(what, block.lines[i], len(words), example))
    return sorted(oddities, key=lambda oddity: oddity.line)


def _first(cells: list[str]) -> str:
    return repr(next(filter(None, cells), "")[:40])


def _suspects(block: Block, sheet: Sheet) -> list[int]:
    """The rows that start like a comment or like the header."""
    names = [cell for row in sheet.header.rows for cell in row if cell]
    found = np.zeros(len(block.lines), bool)
    for j in block.texts[:2]:
        cells = block.frame.to_series(j).str.strip_chars(" \ufeff")
        found |= (cells.is_in(names) | cells.str.contains("^(#|//)")).fill_null(False).to_numpy()
    if found.any():
        found &= (block.kinds >= WORD).any(axis=1)
    return np.flatnonzero(found).tolist()


def _interruption(block: Block, i: int, sheet: Sheet) -> str | None:
    cells = block.cells(i)
    filled = [cell.lstrip("\ufeff") for cell in cells if cell]
    if cells[0].startswith(("#", "//")) and np.isnan(block.numbers[i]).all():
        return "comment"
    for row in sheet.header.rows:
        if filled == (names := [cell for cell in row if cell]):
            return "the header, repeated,"
        if len(names) > 1 and sorted(filled) == sorted(names):
            raise InputError(
                f"{sheet.place(block.lines[i])}: the header comes again with the columns in "
                "another order; split the file there and name both parts"
            )
    return None


def _footer(block: Block, blank: np.ndarray, dropped: dict[int, str]) -> dict[int, str]:
    """Totals, whose label no earlier row has, and text unlike that of the last row of numbers."""
    rows = [int(i) for i in np.flatnonzero(~blank)[-_MOST_FOOTER_ROWS:] if i not in dropped]
    footer: dict[int, str] = {}
    counts = np.count_nonzero(~np.isnan(block.numbers[rows]), axis=1)
    full = [i for i, count in zip(rows, counts, strict=True) if 2 * count > counts.max()]
    model = block.cells(full[0]) if full else None
    for i in reversed(rows[1:] if model else []):
        cells = block.cells(i)
        j = next((j for j, cell in enumerate(cells) if cell), 0)
        if _TOTAL.fullmatch(cells[j]) and _is_last_of_its_kind(block, i, j):
            footer[i] = "totals"
        elif i not in full and model and _is_remark(block, i, cells, model, j):
            footer[i] = "text below the table"
        else:
            break
    return footer


def _is_last_of_its_kind(block: Block, i: int, j: int) -> bool:
    """`average` is no total in a column of labels that has it, or other such words, all along."""
    above = block.frame[: max(i - 8, (i + 1) // 2), j].drop_nulls().unique()
    return not any(_TOTAL.fullmatch(cell.strip()) for cell in above)


def _is_remark(block: Block, i: int, cells: list[str], model: list[str], j: int) -> bool:
    def shape(cell: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))

    worded = j in block.texts and block.kinds[i, np.searchsorted(block.texts, j)] in (WORD, CODE)
    few = sum(map(bool, cells)) <= max(2, len(cells) // 2)
    numberless = np.isnan(block.numbers[i]).all() or re.search("[:：]", cells[j])
    return bool(worded and few and numberless and shape(cells[j]) != shape(model[j]))
