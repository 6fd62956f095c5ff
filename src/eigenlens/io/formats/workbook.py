"""Excel workbooks: pick a sheet, and spell its cells as a text file would."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.grids import grid_sheet
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.formats.typed import elapsed_text
from eigenlens.io.formats.xlsx import merged_downwards, workbook_bytes
from eigenlens.io.infer.cells import BLANK, FOREIGN, read_grid, read_numbers, stacked
from eigenlens.io.options import ReadOptions
from eigenlens.messages import setting, tr
from eigenlens.table.schema import Schema

_NEAR_EPOCH = r"^(1899|1900|1904)-\d\d-\d\d "
_MAX_ELAPSED_DAYS = 366


def workbook_sheet(name: str, path: Path, options: ReadOptions, saved: Schema | None) -> Sheet:
    """The sheet that was asked for, or else the first that holds the bulk of the numbers."""
    import fastexcel

    try:
        book = fastexcel.read_excel(workbook_bytes(path))
        titles = [_titled(options.sheet, book.sheet_names)] if options.sheet else book.sheet_names
        merits = {title: _merit(book, title, saved) for title in titles} if titles[1:] else {}
        best = max(merits.values(), default=(False, 0))
        title = next(t for t in titles if not merits or merits[t] >= (best[0], best[1] / 2))
        cells, decimal = _cells(book, title, options.decimal)
        cells = _unmerged(cells, book, title, path)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            tr(
                "it cannot be opened as a workbook: it is damaged, locked with a password, or "
                "another kind of archive, which must be unpacked first"
            )
        ) from error
    sheet = grid_sheet(name, cells, replace(options, decimal=decimal), saved)
    if others := [repr(other) for other in titles if other != title]:
        note = tr(
            "Read sheet {title!r}; {sheet} picks another: {others}.",
            sheet=setting("sheet"),
            title=title,
            others=listing(others),
        )
        return replace(sheet, notes=(note, *sheet.notes))
    return sheet


def _titled(wanted: str, titles: Sequence[str]) -> str:
    numbers = {str(i + 1): title for i, title in enumerate(titles)}
    spellings = numbers | {t.strip().lower(): t for t in titles} | {t: t for t in titles}
    if found := spellings.get(wanted) or spellings.get(wanted.strip().lower()):
        return found
    raise InputError(
        tr(
            "it has no sheet {wanted!r}; {sheet} takes {titles}",
            sheet=setting("sheet"),
            wanted=wanted,
            titles=listing(map(repr, titles), 20),
        )
    )


def _merit(book: Any, title: str, saved: Schema | None) -> tuple[bool, float]:
    """Whether a sheet has the model's columns, and how many numbers it shows."""
    sheet = book.load_sheet(title, header_row=None, dtypes="string")
    if sheet.visible != "visible" or not sheet.height:
        return False, 0
    top = sheet.to_polars().head(200)
    present = {cell.strip() for row in top.head(20).rows() for cell in row if cell}
    numbers = np.count_nonzero(read_grid(top)[1] < BLANK) * sheet.height / top.height
    return saved is not None and present >= set(saved.measurements), float(numbers)


def _cells(book: Any, title: str, decimal: str | None) -> tuple[pl.DataFrame, str]:
    """A sheet as text, and its decimal mark, which only numbers that were typed as text decide."""

    @cache
    def load(kind: str) -> Any:
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    columns = [_spelled(load, j) for j in range(load("string").width)]
    if decimal is None:
        cells = stacked(pl.DataFrame(columns))
        commas = cells.filter(cells.str.contains(",", literal=True))
        votes = [np.count_nonzero(read_numbers(commas, mark)[1] == FOREIGN) for mark in ".,"]
        decimal = "," if votes[0] > votes[1] else "."
    if decimal == ",":
        # Only a cell that is stored as a number has a truth value.
        columns = [
            cells.str.replace(".", ",", literal=True).zip_with(stored.is_not_null(), cells)
            for cells, stored in zip(columns, load("boolean"), strict=True)
        ]
    return pl.DataFrame(columns), decimal


def _unmerged(cells: pl.DataFrame, book: Any, title: str, path: Path) -> pl.DataFrame:
    """A cell that is merged over rows of numbers, as a region over its years, holds for each."""
    if not (merges := merged_downwards(path, title)) or cells.is_empty():
        return cells
    top_row = book.load_sheet(title, header_row=None, n_rows=1, dtypes="string")
    first = top_row.selected_columns[0].absolute_index
    has_numbers = np.asarray((read_grid(cells)[1] < BLANK).any(axis=1))
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(cells.height))
    for column, top, bottom in merges:
        if 0 <= column - first < cells.width and has_numbers[top : bottom + 1].all():
            sources[column - first][top : bottom + 1] = top
    return cells.with_columns(cells[:, j].gather(rows) for j, rows in sources.items())


def _spelled(load: Callable[[str], pl.DataFrame], j: int) -> pl.Series:
    """A column as text. The library rounds to nine decimals there, so numbers are read apart."""
    text, exact = load("string")[:, j], load("float")[:, j]
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    cells = exact.cast(pl.String).zip_with(rounded, text) if rounded.any() else text
    if not cells.str.contains(":", literal=True).any():
        return cells
    if cells.str.contains(_NEAR_EPOCH).any():
        # A time of day and an elapsed time are both stored as a date at the calendar's start.
        spans = load("duration")[:, j]
        days = spans.dt.total_days()
        undated = days < (_MAX_ELAPSED_DAYS if (days < _MAX_ELAPSED_DAYS).all() else 1)
        elapsed = spans.to_frame().select(elapsed_text(pl.first())).to_series()
        cells = elapsed.zip_with(undated.fill_null(False), cells).alias(cells.name)
    if not cells.str.contains(r"^\d+-\d+-\d+ [\d:.]*[1-9]").any():
        cells = cells.str.strip_suffix(" 00:00:00")
    return cells
