"""Write tables as an Excel workbook, in which numbers are numbers and text is never a formula."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from rich.cells import cell_len

from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_ROWS, MAX_COLUMNS = 1_048_574, 16_384
"""What a sheet holds, beside its header and a closing note."""
_MAX_EXACT = 10**15  # Excel keeps 15 digits, and would round a longer identifier
_MIN_WIDTH, _MAX_WIDTH, _MAX_DIGITS = 11, 100, 28
_HEADER = {"bold": True, "bottom": 1, "bg_color": "#EEF1F5"}


class Workbook:
    """Sheets, each written row by row, so that a long table takes little memory."""

    def __init__(self, book: Any) -> None:
        self._book = book

    def add(
        self,
        name: str,
        frames: Iterable[pl.DataFrame],
        headers: Sequence[str] = (),
        formats: Sequence[str] = (),
        footnote: str = "",
    ) -> None:
        """Add a table, with Excel's number format for each column. One that is too long for a
        sheet goes on in the next."""
        parts = iter(frames)
        first = next(parts)
        if first.width > MAX_COLUMNS:
            raise InputError(
                tr(
                    "a sheet holds {max_columns:,} columns, and the table has {n_columns:,}; "
                    "write it as .csv or .parquet",
                    max_columns=MAX_COLUMNS,
                    n_columns=first.width,
                )
            )
        layout = first, headers or first.columns, formats or [""] * first.width
        sheet, row, n_sheets = self._sheet(name, *layout), 1, 1
        for cells in chain.from_iterable(map(_rows, chain([first], parts))):
            if row > MAX_ROWS:
                n_sheets += 1
                following = f"{name} ({n_sheets})"
                _write(sheet, row, 0, tr("The rest is in the sheet {sheet}.", sheet=following))
                sheet, row = self._sheet(following, *layout), 1
            for column, cell in enumerate(cells):
                _write(sheet, row, column, cell)
            row += 1
        if footnote:
            _write(sheet, row, 0, footnote)

    def _sheet(
        self, name: str, sample: pl.DataFrame, headers: Sequence[str], formats: Sequence[str]
    ) -> Any:
        sheet = self._book.add_worksheet(name)
        for j, (cells, header, code) in enumerate(zip(sample, headers, formats, strict=True)):
            indented = {"align": "left", "indent": 1}
            alignment = {"align": "right"} if cells.dtype.is_numeric() else indented
            body = {"num_format": _number_format(cells, code)} | alignment
            sheet.set_column(j, j, _width(header, cells), self._book.add_format(body))
            _write_text(sheet, 0, j, header, self._book.add_format(_HEADER | alignment))
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
        sheet.fit_to_pages(1, 0)
        return sheet


@contextmanager
def workbook(path: Path) -> Iterator[Workbook]:
    """Yield an empty workbook, and save it when the block ends."""
    import xlsxwriter

    with TemporaryDirectory() as folder, path.open("wb") as file:
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with xlsxwriter.Workbook(file, options | {"use_zip64": True}) as book:
            yield Workbook(book)


def _number_format(cells: pl.Series, wanted: str) -> str:
    if cells.dtype == pl.Date:
        return "yyyy-mm-dd"
    return "yyyy-mm-dd hh:mm:ss" if cells.dtype == pl.Datetime else wanted or "General"


def _width(header: str, cells: pl.Series) -> int:
    """Wide enough for the header and the first rows; Excel hides a number that does not fit."""
    if cells.dtype.is_numeric():
        largest: Any = cells.cast(pl.Float64).abs().max()
        shown = [f"-{largest or 0.0:,.3f}"[:_MAX_DIGITS]]
    else:
        shown = list(map(str, cells.head(500)))
    return min(max(_MIN_WIDTH, *(cell_len(text) + 3 for text in [header, *shown])), _MAX_WIDTH)


def _rows(frame: pl.DataFrame) -> Iterator[tuple[object, ...]]:
    decimals = pl.selectors.decimal().cast(pl.Float64)
    return frame.with_columns(decimals).iter_rows()


def _write(sheet: Any, row: int, column: int, cell: object) -> None:
    match cell:
        case float() if math.isfinite(cell):
            sheet.write_number(row, column, cell)
        case bool():
            sheet.write_boolean(row, column, cell)
        case int() if abs(cell) < _MAX_EXACT:
            sheet.write_number(row, column, cell)
        case date() if cell.year > 1900:  # Excel has no earlier dates
            sheet.write_datetime(row, column, cell)
        case _ if cell is not None and cell == cell:
            _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
