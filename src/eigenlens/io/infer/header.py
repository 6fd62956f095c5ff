"""Find, in the first rows of a text file or a sheet, the names, the units and the first data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import Header
from eigenlens.io.infer.cells import BLANK
from eigenlens.io.infer.decimal_mark import find_decimal
from eigenlens.io.infer.header_rows import (
    SampleGrid,
    first_data,
    guessed_row,
    header_block,
    keyed_rows,
    known_row,
    names_row,
)
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.infer.units import are_units
from eigenlens.io.layouts.neighbours import table_width
from eigenlens.io.options import ReadOptions
from eigenlens.messages import setting, tr, trn
from eigenlens.table.schema import Schema, numbered


@dataclass(frozen=True)
class HeaderLayout:
    """`start` is the position of the first row after the header.

    `beside` says that cells past the header's last name are no part of the table.
    """

    header: Header
    start: int
    decimal: str
    notes: tuple[str, ...]
    beside: bool = False


def find_layout(
    rows: Sequence[Sequence[str]],
    lines: Sequence[int],
    options: ReadOptions,
    saved: Schema | None,
    separator: str,
) -> HeaderLayout:
    """Lay out a sample whose rows start at these lines. `saved` names are looked for first.

    Between spaces an empty cell leaves no trace, so there names must be as many as the columns.
    """
    header_row, spaced = options.header_row, separator == " "
    known = saved.measurements if saved and not saved.positional else ()
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(tr("it is empty"))
    notes, edge = [], None if spaced else table_width(rows)
    if edge:
        notes.append(_beside_note(rows, edge))
        rows = [row[:edge] for row in rows]
    grid = SampleGrid(rows)
    if header_row is None:
        named = known_row(grid, known)
        block = header_block(grid, guessed_row(grid) if named is None else named, spaced)
    elif header_row == 0:
        named, block = None, []
    elif header_row in lines and grid.filled[named := lines.index(header_row)]:
        block = [i for i in header_block(grid, named, spaced) if i >= named]
    else:
        raise InputError(
            tr(
                "{header_row} is blank, or not among the first rows",
                header_row=setting("header_row", header_row),
            )
        )
    start = block[-1] + 1 if block else first_data(grid)
    best = names_row(grid, block, spaced) if named is None or header_row is None else named
    header = _header(grid, block, best, start, spaced)
    if above := [i for i in range(block[0] if block else start) if grid.filled[i]]:
        title = next(filter(None, grid.rows[above[0]]), "")[:40]
        notes.append(
            trn(
                "Skipped {n:,} row above the table, starting with {title!r}.",
                "Skipped {n:,} rows above the table, starting with {title!r}.",
                len(above),
                title=title,
            )
        )
    if header_row is None and best is None:
        notes.append(no_header_note())
    elif header_row is None and best is not None and grid.solid[best] and named is None:
        notes.append(
            tr(
                "Took the numbers in row {row} for names; if they are data, give {no_header}.",
                row=lines[best],
                no_header=setting("header_row", 0),
            )
        )
    if best is not None and len(block) > 1:
        notes.append(
            tr(
                "Took rows {first} to {last} for the header, with the names in row {row}.",
                first=lines[block[0]],
                last=lines[block[-1]],
                row=lines[best],
            )
        )
    decimal, doubt = options.decimal, None
    if decimal is None:
        decimal, doubt = find_decimal(rows[start:], separator, header, saved)
    return HeaderLayout(header, start, decimal, tuple(filter(None, [*notes, doubt])), bool(edge))


def _beside_note(rows: Sequence[Sequence[str]], edge: int) -> str:
    return tr(
        "Left out what stands beside the table, past column {column}, starting with {cell!r}.",
        column=edge,
        cell=next(cell.strip() for row in rows for cell in row[edge:] if cell.strip())[:40],
    )


def no_header_note() -> str:
    """The note on a table whose columns were numbered."""
    return tr(
        "Found no header, so the columns are x1, x2, ...; if there is one, give {header_row}.",
        header_row=setting("header_row"),
    )


def distinct_names(cells: Sequence[str]) -> Header:
    """Number the columns that have no name, and tell repeated names apart.

    >>> distinct_names(["", "a", "a", "a_2"]).names
    ('x1', 'a', 'a_3', 'a_2')
    >>> distinct_names(["", "x1"]).names
    ('x1_2', 'x1')
    """
    taken, used, seen = set(cells), set(), Counter[str]()
    names = []
    for j, cell in enumerate(cells):
        name = stem = cell or numbered(j)
        if not cell or cell in used:
            while name in taken:
                seen[stem] = max(seen[stem], 1) + 1
                name = f"{stem}_{seen[stem]}"
        used.add(cell)
        taken.add(name)
        names.append(name)
    unnamed = frozenset(name for name, cell in zip(names, cells, strict=True) if not cell)
    return Header(tuple(names), unnamed)


def _header(
    grid: SampleGrid, block: list[int], best: int | None, start: int, spaced: bool
) -> Header:
    if best is None:
        ends_blank = grid.width > 1 and (grid.kinds[start:, grid.width - 1] == BLANK).all()
        return distinct_names([""] * (grid.width - ends_blank))
    rows = {i: _aligned(grid, i, start, spaced) for i in block}
    width = len(rows[best])
    if spaced and len(rows[best]) != grid.width:
        raise InputError(
            tr(
                "the header has {n_names} names and the rows have {width} values; put quotes round "
                "names that hold spaces, or give {sep} or {header_row}",
                sep=setting("sep"),
                header_row=setting("header_row"),
                n_names=len(rows[best]),
                width=grid.width,
            )
        )
    rows = {i: [*row, *[""] * width][:width] for i, row in rows.items()}
    keyed = keyed_rows(grid, best)
    levels = [row for i, row in rows.items() if i not in keyed or grid.wordy[keyed].all()]
    names = _joined(rows[best], levels) if len(levels) > 1 else rows[best]
    header = distinct_names(names)
    below = [row for i, row in rows.items() if i > best and not grid.solid[i]]
    below.sort(key=lambda row: not means(words_of(row[0]), "unit"))
    units = next((row for row in below if are_units(row) or max(map(len, row)) <= 8), [])
    wordy = next((row for row in below if row is not units), [])
    stripped = (re.sub(r"^[\[(（](.*)[\])）]$|^[-=:]+$", r"\1", unit) for unit in units)
    return replace(
        header,
        units=dict(zip(header.names, stripped, strict=False)),
        descriptions={
            n: text for n, text in zip(header.names, wordy, strict=False) if text not in n
        },
        rows=tuple(map(tuple, rows.values())),
    )


def _aligned(grid: SampleGrid, i: int, start: int, spaced: bool) -> list[str]:
    """A header row's cells, each above its own column."""
    cells = list(grid.rows[i])
    if cells[0].startswith("# ") or (spaced and cells[0] == "#" and len(cells) > grid.width):
        cells[:1] = cells[0].split(" ", 1)[1:]
    # R writes no name above the row names.
    body = start + np.flatnonzero(grid.solid[start:])
    if len(cells) == grid.width - 1 and (grid.lengths[body] == grid.width).all():
        distinct = len({grid.rows[i][0] for i in body}) == len(body)
        if (distinct or spaced) and (grid.kinds[body, grid.width - 1] != BLANK).any():
            return ["", *cells]
    return cells


def _joined(names: list[str], rows: list[list[str]]) -> list[str]:
    """Where a name is absent, repeated or heads merged cells, spell out the whole header."""
    levels = [row for row in rows if len(set(row) - {""}) > 1 or row is names]
    counts, joined = Counter(names), []
    carried = [""] * len(levels)
    for j, name in enumerate(names):
        cells = [row[j] for row in levels]
        depth = max((level for level, cell in enumerate(cells) if cell), default=-1)
        carried = [
            cell or (carried[level] if level < depth and not any(cells[:level]) else "")
            for level, cell in enumerate(cells)
        ]
        merged = names[j + 1 : j + 2] == [""] and any(row[j + 1] for row in levels)
        alone = name and counts[name] == 1 and not merged
        joined.append(name if alone else " ".join(dict.fromkeys(filter(None, carried))))
    return joined
