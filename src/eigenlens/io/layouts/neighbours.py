"""What shares a sheet with the table: a summary beside it, and another table below it."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.cells import WORD
from eigenlens.io.infer.times import holds_times
from eigenlens.io.rows import Block

_MAX_WIDTH = 2000
_NUMBER = re.compile(r"\s*[-+($]*[\d.,]+(e[-+]?\d+)?[%)]?\s*", re.I)


def table_width(rows: Sequence[Sequence[str]]) -> int | None:
    """Where the table ends, if a few labelled figures stand to its right, outside its header."""
    if not 3 < (width := max(map(len, rows))) <= _MAX_WIDTH:
        return None
    filled = np.zeros((len(rows), width), bool)
    for i, row in enumerate(rows):
        filled[i, : len(row)] = [bool(cell) and not cell.isspace() for cell in row]
    counts = filled.sum(axis=0)
    last = int(np.flatnonzero(2 * counts > counts.max())[-1])
    empty = last + np.flatnonzero(counts[last:] == 0)
    edge = int(empty[0]) if len(empty) and counts[empty[0] :].any() else last + 1
    if not last or not counts[edge:].any():
        return None
    # Columns that are merely sparse have names, or no words beside their numbers.
    labelled = any(_labels_a_number(row[edge:]) for row in rows)
    top = int(np.argmax(filled[:, 1:edge].all(axis=1)))
    unnamed = not filled[top, edge:].any() and not _NUMBER.fullmatch("".join(rows[top][1:2]))
    beside = (labelled or unnamed) if counts[edge] == 0 else (labelled and unnamed)
    return edge if beside else None


def second_table(block: Block, sheet: Sheet) -> int | None:
    """The first row of another table: of its title, if it has one, or else of its header."""
    numbers = ~np.isnan(block.numbers[:, block.texts])
    numeric = numbers.sum(axis=0) > (block.kinds >= WORD).sum(axis=0)
    if numeric.sum() < 2:
        return None
    words = (block.kinds[:, numeric] >= WORD).sum(axis=1)
    for i in np.flatnonzero((words >= 2) & (words > 2 * numbers[:, numeric].sum(axis=1))).tolist():
        names = list(filter(None, block.cells(i)))
        above = np.flatnonzero(numbers[:i].any(axis=1))
        below = np.flatnonzero(numbers[i:, :].any(axis=1))
        below = i + below[below > 0]
        if not len(above) or not len(below) or len(set(names)) < len(names):
            continue
        between = [block.cells(k) for k in range(above[-1] + 1, i)]
        if any(sum(map(bool, cells)) > 2 for cells in between):
            continue
        title = next((k for k, cells in enumerate(between) if any(cells)), None)
        apart = block.lines[i] - block.lines[above[-1]] > 1
        known = any(set(names) == set(row) - {""} for row in sheet.header.rows)
        apart |= not known and names[0] == sheet.header.names[0]
        if apart and not (known and _carries_on(block, above, int(below[0]), title is not None)):
            return i if title is None else int(above[-1]) + 1 + title
    return None


def _labels_a_number(cells: Sequence[str]) -> bool:
    filled = [bool(_NUMBER.fullmatch(cell)) for cell in cells if cell.strip()]
    return len(filled) > 1 and not filled[0] and any(filled)


def _carries_on(block: Block, above: np.ndarray, first: int, titled: bool) -> bool:
    """Whether the rows below a repeated header go on from those above, as after a logger's restart.

    Under a title of their own, they do so only if their times or numbers do.
    """
    start, last, then = (block.cells(int(i)) for i in (above[0], above[-1], first))
    if holds_times(pl.Series([last[0], then[0]])):
        return not titled or then[0] != start[0]
    keys = block.numbers[[*above, first], 0]
    if (np.diff(keys[:-1]) > 0).all() and len(start[0]) > len(then[0]) + 1:
        return False  # years below months
    return not titled or bool((np.diff(keys) > 0).all())
