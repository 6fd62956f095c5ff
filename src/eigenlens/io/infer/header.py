"""Find, in the first rows of a text file or a sheet, the names, the units and the first data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import Header, check_width, text_cells
from eigenlens.io.infer.cells import BLANK, CENSORED, CODE, FAULT, SCALED, WORD, read_numbers
from eigenlens.io.infer.decimal_mark import find_decimal
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.infer.times import holds_times
from eigenlens.io.infer.units import are_units
from eigenlens.io.layouts.neighbours import table_width
from eigenlens.io.options import ReadOptions
from eigenlens.messages import setting, tr, trn
from eigenlens.table.schema import Schema, numbered

_COMMENT = ("#", "//")
_MAX_PREAMBLE = 50  # rows of numbers, such as "Serial,1234", that may stand above a header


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


class _Grid:
    """The sample's cells, and which of its rows look like data and which like names."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = [[_clean(cell) for cell in row] for row in rows]
        self.lengths = np.array([len(row) for row in rows])
        check_width(self.lengths.max())
        cells = read_numbers(text_cells(self.rows, max(self.lengths.max(), 1)))
        self.values, self.kinds = (found.reshape(len(rows), -1) for found in cells)
        # Names such as 3M and <18 are spelled as numbers are.
        scaled = self.kinds == SCALED
        self.kinds[scaled & (scaled.sum(axis=0) == 1) & (len(rows) > 2)] = CODE
        self.kinds[self.kinds == CENSORED] = FAULT
        self.values[(self.kinds >= BLANK) | (np.abs(self.values) > 1e300)] = np.nan
        self.number, self.text = self.kinds < BLANK, self.kinds >= WORD
        self.filled = (self.kinds != BLANK).sum(axis=1)
        counts = self.number.sum(axis=1)
        self.width = int(np.bincount(self.lengths, counts + 1e-3 * self.filled).argmax())
        body = (self.lengths >= self.width) & (counts > 0)
        self.numeric = self.number[body].sum(axis=0) > self.text[body].sum(axis=0)
        self.numbers = self.number[:, self.numeric].sum(axis=1)
        self.words = self.text[:, self.numeric].sum(axis=1)
        usual = np.median(self.numbers[body]) if body.any() else 1
        self.solid = (2 * self.numbers > usual) & (self.numbers >= self.words)

    @cached_property
    def wordy(self) -> np.ndarray:
        """The rows that have words where the others have numbers."""
        return np.asarray((self.words > self.numbers) & (2 * self.words >= self.numeric.sum()))

    def distinct(self, i: int) -> int:
        return len(set(self.rows[i]) - {""})

    def dated(self, i: int) -> bool:
        """Whether a row has a time in a column of text, as data has and units have not."""
        cells = np.flatnonzero((self.kinds[i] == CODE) & ~self.numeric)[:3]
        return any(holds_times(pl.Series([self.rows[i][j]])) for j in cells)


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
    known = saved.names("measurement") if saved and not saved.positional else ()
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(tr("it is empty"))
    notes, edge = [], None if spaced else table_width(rows)
    if edge:
        notes.append(_beside_note(rows, edge))
        rows = [row[:edge] for row in rows]
    grid = _Grid(rows)
    if header_row is None:
        named = _known_row(grid, known)
        block = _header_block(grid, _guessed_row(grid) if named is None else named, spaced)
    elif header_row == 0:
        named, block = None, []
    elif header_row in lines and grid.filled[named := lines.index(header_row)]:
        block = [i for i in _header_block(grid, named, spaced) if i >= named]
    else:
        raise InputError(
            tr(
                "{header_row} is blank, or not among the first rows",
                header_row=setting("header_row", header_row),
            )
        )
    start = block[-1] + 1 if block else _first_data(grid)
    best = _names_row(grid, block, spaced) if named is None or header_row is None else named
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


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell))
    return " ".join(cell.split())


def _known_row(grid: _Grid, known: Sequence[str]) -> int | None:
    wanted = set(known)
    return next((i for i, r in enumerate(grid.rows) if 2 * len(wanted & {*r}) > len(wanted)), None)


def _guessed_row(grid: _Grid) -> int | None:
    """A row of the header: the last one of words that has the bulk of the data below it."""
    if not grid.solid.any():
        return int(np.argmax(2 * grid.filled > grid.filled.max()))
    found: int | None = None
    before = np.cumsum(grid.solid)
    for i in np.flatnonzero(grid.wordy).tolist():
        if found is None:
            fits = before[i] == 0 or (before[i] <= _MAX_PREAMBLE and _has_names(grid, i))
        else:
            fresh = grid.rows[i] not in grid.rows[:i] and _has_names(grid, i)
            apart = grid.numbers[found + 1 : i].any() or not grid.filled[found:i].all()
            other = grid.filled[i] != grid.filled[found] and before[i] <= _MAX_PREAMBLE
            fits = fresh and apart and (other or before[i] <= before[found] + 2)
        if fits and 2 * before[i] < before[-1]:
            found = int(i)
    if found is not None:
        return found
    first = _first_data(grid)
    if _numbers_are_names(grid, first):
        return first
    above = np.flatnonzero(grid.filled[:first])
    if len(above) and (grid.words[above[-1]] > 1 or 2 * grid.filled[above[-1]] > grid.width):
        return None if grid.dated(above[-1]) else int(above[-1])
    return None


def _has_names(grid: _Grid, i: int) -> bool:
    varied = 2 * grid.distinct(i) > grid.filled[i] + 1 and 2 * grid.filled[i] > grid.width
    return bool(varied and not are_units(grid.rows[i]) and not grid.dated(i))


def _first_data(grid: _Grid) -> int:
    """The first full row of numbers, or an incomplete row that stands right above it."""
    first = int(np.argmax(grid.solid & (grid.lengths >= grid.width)))
    while first and grid.lengths[first - 1] >= grid.width and not grid.words[first - 1]:
        missing = (grid.kinds[first - 1] > BLANK) & (grid.kinds[first - 1] <= FAULT)
        if not (grid.numbers[first - 1] or missing.any() or grid.dated(first - 1)):
            break
        if grid.text[first - 1, 0] and not grid.text[first, 0]:
            break
        first -= 1
    return first


def _numbers_are_names(grid: _Grid, i: int, *, strict: bool = False) -> bool:
    """Wavelengths, years and 0, 1, 2, ... run in an order that the rows below them lack."""
    below = i + 1 + np.flatnonzero(grid.solid[i + 1 :])[:30]
    row, rest = grid.values[i, grid.number[i]], grid.values[below][:, grid.number[i]]
    if not len(below) or len(row) < 2 or len(set(row)) < len(row):
        return False
    steps = np.diff(np.vstack([row, rest]), axis=1)
    ordered = np.all(steps > 0, axis=1) | np.all(steps < 0, axis=1)
    even = ordered & (np.ptp(steps, axis=1) <= 0.02 * np.abs(steps[:, 0]))
    apart = ((row > np.fmax.reduce(rest)) | (row < np.fmin.reduce(rest))).mean() > 0.9
    whole = bool((row % 1 == 0).all() and (rest % 1 > 0).mean() > 0.5)
    if even[0] and not even[1:].any() and (len(row) >= 5 or (whole and not strict)):
        return bool(len(row) > 2 or row.tolist() == [0, 1]) and (not strict or apart)
    if strict:
        return False
    titled = (grid.text[i] & grid.number[below].all(axis=0)).any()
    titled |= grid.dated(below[0]) and grid.text[i].any() and not grid.dated(i)
    corner = np.flatnonzero(grid.kinds[i, : grid.width] == BLANK).tolist() == [0]
    cornered = corner and (grid.kinds[below, 0] != BLANK).all()
    unlike = ordered[0] and len(row) >= 8 and not ordered[1:].any()
    return bool(titled or unlike or (cornered and ordered[0]) or (whole and apart and len(row) > 3))


def _header_block(grid: _Grid, row: int | None, spaced: bool) -> list[int]:
    """The rows around `row` that belong to the header: groups above it, units below."""
    if row is None:
        return []
    block, keyed = [row], _keyed_rows(grid, row)
    while not spaced and (i := block[0] - 1) >= 0 and grid.words[i] > max(grid.numbers[i], 1):
        if grid.rows[i][0].startswith(_COMMENT) or grid.lengths[i] != grid.lengths[row]:
            break
        block.insert(0, i)
    for i in range(row + 1, len(grid.rows)):
        cells = grid.rows[i]
        if not grid.filled[i] or cells[0].startswith(_COMMENT):
            continue
        ruled = all(re.fullmatch(r"[-=:+_]+|", cell) for cell in cells)
        units = are_units(cells) and grid.words[i] and (grid.values[i, grid.number[i]] == 1).all()
        # One word all along a row is a state, such as "Stopped", beside a row's name or number.
        state = len(set(cells[1:]) - {""}) == 1 and cells[0] != "" and not are_units(cells)
        words = grid.wordy[i] and not state
        metadata = i in keyed or means(words_of(cells[0]), "metadata")
        if not (ruled or units or words or metadata or _numbers_are_names(grid, i, strict=True)):
            break
        if grid.dated(i) and not metadata:
            break
        block.append(i)
    return block


def _keyed_rows(grid: _Grid, header: int) -> range:
    """The rows below the header that start with a word, where those of data start with none.

    One such row before numbered ones may be a sample called Blank, unless a blank line follows.
    """
    if not len(first := grid.kinds[header + 1 :, 0]):
        return range(0)
    count = int(np.argmin((first == WORD) | (first == BLANK)))
    end = header + 1 + count
    if not count or (first[count:] == WORD).any() or 2 * count > len(first):
        return range(0)
    steps = np.diff(grid.values[end:, 0])
    timed = grid.dated(end) or ((steps > 0).all() and means(words_of(grid.rows[header][0]), "time"))
    numbered = (steps > 0).all() and (count > 1 or not grid.filled[end - 1])
    return range(header + 1, end) if timed or numbered else range(0)


def _names_row(grid: _Grid, block: list[int], spaced: bool) -> int | None:
    """The first row that tells nearly as many columns apart as any other."""

    def merit(i: int) -> int:
        fits = not any(grid.rows[i][grid.width :])
        return fits * (grid.distinct(i) - (0 if grid.solid[i] else int(grid.numbers[i])))

    rows = [i for i in block if i == block[0] or not are_units(grid.rows[i])]
    most = max(map(merit, rows), default=0)
    return next((i for i in rows[:: -1 if spaced else 1] if merit(i) >= 0.9 * most), None)


def _header(grid: _Grid, block: list[int], best: int | None, start: int, spaced: bool) -> Header:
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
    keyed = _keyed_rows(grid, best)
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


def _aligned(grid: _Grid, i: int, start: int, spaced: bool) -> list[str]:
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
