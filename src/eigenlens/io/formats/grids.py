"""Tables that must be held whole: workbooks, and text that is to be transposed."""

import string
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import SAMPLE_CELLS, Sheet, check_width, sliced
from eigenlens.io.infer.cells import BLANK, read_grid
from eigenlens.io.infer.header import find_layout
from eigenlens.io.options import ReadOptions
from eigenlens.messages import setting, tr
from eigenlens.table.schema import Schema

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 50_000_000
_FILLED_CELL = r' r="[A-Z]{1,3}[0-9]+"([^>]*[^/>])?>'


def grid_sheet(
    name: str, cells: pl.DataFrame, options: ReadOptions, saved: Schema | None, separator: str = ""
) -> Sheet:
    """Lay out a frame of text whose first row is row 1."""
    if options.transpose and cells.height:
        filled = (read_grid(cells)[1] != BLANK).sum(axis=1)
        titles = int(np.argmax(filled > 1))
        check_width(cells.height - titles)
        cells = cells[titles:].filter(filled[titles:] > 0).transpose()
    height = max(SAMPLE_CELLS // max(cells.width, 20), 30 + (options.header_row or 0))
    rows = [[cell or "" for cell in row] for row in cells.head(height).rows()]
    layout = find_layout(rows, range(1, len(rows) + 1), options, saved, separator.strip(" "))
    return Sheet(
        name,
        layout.header,
        lambda: sliced(cells[layout.start :], layout.start + 1),
        line_kind="column" if options.transpose else "row",
        decimal=layout.decimal,
        notes=layout.notes,
    )


def workbook_sheet(name: str, path: Path, options: ReadOptions, saved: Schema | None) -> Sheet:
    """The sheet that was asked for, or else the first that holds the bulk of the numbers."""
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        titles = [_titled(options.sheet, book.sheet_names)] if options.sheet else book.sheet_names
        merits = {title: _merit(book, title, saved) for title in titles} if titles[1:] else {}
        best = max(merits.values(), default=(False, 0))
        title = next(t for t in titles if not merits or merits[t] >= (best[0], best[1] / 2))
        cells = _cells(book, title)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            tr(
                "it cannot be opened as a workbook: it is damaged, locked with a password, or "
                "another kind of archive, which must be unpacked first"
            )
        ) from error
    sheet = grid_sheet(name, cells, options, saved)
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
    return saved is not None and present >= set(saved.names("measurement")), float(numbers)


def _cells(book: Any, title: str) -> pl.DataFrame:
    """A sheet as text. The library rounds to nine decimals there, so numbers are read apart."""
    texts, floats = (
        book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    columns = []
    for text, exact in zip(texts, floats, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, text) if rounded.any() else text
        if cells.str.contains(":", literal=True).any():
            cells = cells.str.replace(r"^1899-12-3[01] ", "")  # a time of day without a date
            if not cells.str.contains(r"^\d+-\d+-\d+ [\d:.]*[1-9]").any():
                cells = cells.str.strip_suffix(" 00:00:00")
        columns.append(cells)
    return pl.DataFrame(columns)


def _check_size(path: Path) -> None:
    """The library holds a sheet's whole rectangle, so one far cell can claim all memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(tr("it unpacks past the limit of 2 GiB; save the sheet as CSV"))
        for entry in archive.namelist():
            if "sheets/" not in entry or not entry.endswith(".xml"):
                continue
            width = height = 0
            with archive.open(entry) as file:
                while block := file.read(1 << 22) + file.readline(200):
                    width, height = map(max, (width, height), _extent(block))
                    if width * height > MAX_CELLS:
                        raise InputError(
                            tr(
                                "a sheet spans {height:,} rows and {width:,} columns, past the "
                                "limit of {max_cells:,} cells; delete stray cells, or save it as "
                                "CSV",
                                height=height,
                                width=width,
                                max_cells=MAX_CELLS,
                            )
                        )


def _extent(xml: bytes) -> tuple[int, int]:
    """The last column and the last row that hold a value."""
    found = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
    places = found.str.slice(4).str.split_exact('"', 0).struct[0]
    letters = places.str.strip_chars_end(string.digits).unique()
    rows = places.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64, strict=False)
    return max(map(_column_number, letters), default=0), rows.max() or 0


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
