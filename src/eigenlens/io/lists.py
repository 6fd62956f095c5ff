"""Short lists that people keep beside their data, such as of tags or of faults."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.files import InputFile, about
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.formats.typed import frame_sheet
from eigenlens.io.infer.header import distinct_names
from eigenlens.io.infer.header_rows import clean_name
from eigenlens.io.options import ReadOptions
from eigenlens.table.frames import as_frame

_MAX_TITLE_ROWS = 10


class TextList(NamedTuple):
    """Every cell as text, or null if it is empty, and the decimal mark of any numbers."""

    cells: pl.DataFrame
    decimal: str


def read_list(source: Any, is_right: Callable[[pl.DataFrame], object]) -> TextList:
    """A frame, or a file under the first header row by which it `is_right`, or else under row 1.

    A list may be all text, so only what it is to hold tells the header from a title.
    """
    if not isinstance(source, str | os.PathLike):
        return _as_text(frame_sheet(as_frame(source)))
    file = InputFile(os.fspath(source))
    for row in range(1, _MAX_TITLE_ROWS + 2):
        with suppress(InputError):
            if is_right((found := _as_text(file.sheet(ReadOptions(header_row=row), None))).cells):
                return found
    with about(file.name):
        return _as_text(file.sheet(ReadOptions(header_row=1), None))


def _as_text(sheet: Sheet) -> TextList:
    """What a table of numbers would have for further rows of its header, a list has as entries."""
    body = (row for part in sheet.parts() for row in part.frame.cast(pl.String).rows())
    rows = (
        [clean_name(cell or "") or None for cell in row] for row in (*sheet.header.rows[1:], *body)
    )
    headings = distinct_names(next(iter(sheet.header.rows), sheet.header.names)).names
    schema = dict.fromkeys(headings, pl.String)
    return TextList(pl.DataFrame(list(filter(any, rows)), schema, orient="row"), sheet.decimal)
