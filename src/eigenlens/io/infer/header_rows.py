"""Tell, among the first rows of a file, those of names and units from those of data."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from eigenlens.io.formats.sheet import check_width, text_cells
from eigenlens.io.infer.cells import BLANK, CENSORED, CODE, FAULT, SCALED, WORD, read_numbers
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.infer.times import holds_times
from eigenlens.io.infer.units import are_units

_COMMENT = ("#", "//")
_MAX_PREAMBLE = 50  # rows of numbers, such as "Serial,1234", that may stand above a header


class SampleGrid:
    """The sample's cells, and which of its rows look like data and which like names."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = [[clean_name(cell) for cell in row] for row in rows]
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


def clean_name(cell: str) -> str:
    """A cell in one Unicode form, without invisible marks or runs of spaces."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell))
    return " ".join(cell.split())


def known_row(grid: SampleGrid, known: Sequence[str]) -> int | None:
    """The first row that has most of a model's names."""
    wanted = set(known)
    return next((i for i, r in enumerate(grid.rows) if 2 * len(wanted & {*r}) > len(wanted)), None)


def guessed_row(grid: SampleGrid) -> int | None:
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
    first = first_data(grid)
    if _numbers_are_names(grid, first):
        return first
    above = np.flatnonzero(grid.filled[:first])
    if not len(above):
        return None
    last = int(above[-1])
    # Each name may head a pair of columns, a time and a value.
    paired = 2 * grid.filled[last] == grid.width > 2 and all(grid.rows[last][::2])
    named = paired or grid.words[last] > 1 or 2 * grid.filled[last] > grid.width
    return last if named and not grid.dated(last) else None


def _has_names(grid: SampleGrid, i: int) -> bool:
    varied = 2 * grid.distinct(i) > grid.filled[i] + 1 and 2 * grid.filled[i] > grid.width
    return bool(varied and not are_units(grid.rows[i]) and not grid.dated(i))


def first_data(grid: SampleGrid) -> int:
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


def _numbers_are_names(grid: SampleGrid, i: int, *, strict: bool = False) -> bool:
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


def header_block(grid: SampleGrid, row: int | None, spaced: bool) -> list[int]:
    """The rows around `row` that belong to the header: groups above it, units below."""
    if row is None:
        return []
    block, keyed = [row], keyed_rows(grid, row)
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


def keyed_rows(grid: SampleGrid, header: int) -> range:
    """The rows below the header with keys, such as Gain, in a column that the data counts up in.

    One such row alone, before numbered ones, may be a sample called Blank.
    """
    start = header + 1
    for j in np.flatnonzero(grid.kinds[start : start + 1] >= WORD).tolist()[:3]:
        kinds = grid.kinds[start:, j]
        dated = j == 0 and not grid.numeric[0]
        keys = (kinds == WORD) | (kinds == BLANK) | ((kinds == CODE) & (not dated))
        end = start + int(np.argmin(keys))
        if end == start or 2 * (end - start) > len(kinds):
            continue
        if (
            dated
            and grid.dated(end)
            and not grid.dated(start)
            and (kinds[end - start :] == WORD).sum() < 2
        ):
            return range(start, end)
        values = grid.values[end:, j][grid.solid[end:]]
        timed = means(words_of("".join(grid.rows[header][j : j + 1])), "time")
        if len(values) > 2 and (np.diff(values) > 0).all() and (timed or end > start + 1):
            return range(start, end)
    return range(0)


def names_row(grid: SampleGrid, block: list[int], spaced: bool) -> int | None:
    """The first row that tells nearly as many columns apart as any other."""

    def merit(i: int) -> int:
        fits = not any(grid.rows[i][grid.width :])
        return fits * (grid.distinct(i) - (0 if grid.solid[i] else int(grid.numbers[i])))

    rows = [i for i in block if i == block[0] or not are_units(grid.rows[i])]
    most = max(map(merit, rows), default=0)
    return next((i for i in rows[:: -1 if spaced else 1] if merit(i) >= 0.9 * most), None)
