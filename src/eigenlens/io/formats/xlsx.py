"""What must be seen to in a workbook's XML before the library reads it."""

import io
import re
import string
import zipfile
from pathlib import Path

import polars as pl

from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 50_000_000
_FILLED_CELL = r' r="[A-Z]{1,3}[0-9]+"([^>]*[^/>])?>'
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^>]*\bt=)"e"')


def workbook_bytes(path: Path) -> bytes:
    """The file, with its error cells as text: the library drops some and fails on the others."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(tr("it unpacks past the limit of 2 GiB; save the sheet as CSV"))
        sheets = [name for name in archive.namelist() if re.search(r"sheets/.*\.xml$", name)]
        if not (faulty := [name for name in sheets if _scan(archive, name)]):
            return path.read_bytes()
        with zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                part = archive.read(name)
                copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', part) if name in faulty else part)
    return mended.getvalue()


def _scan(archive: zipfile.ZipFile, sheet: str) -> bool:
    """Whether a sheet has error cells. The library holds its whole rectangle, so that is capped."""
    width, height, faulty = 0, 0, False
    with archive.open(sheet) as file:
        while block := file.read(1 << 22) + file.readline(200):
            faulty |= b' t="e"' in block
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
    return faulty


def _extent(xml: bytes) -> tuple[int, int]:
    """The last column and the last row that hold a value."""
    found = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]
    places = found.str.slice(4).str.split_exact('"', 0).struct[0]
    letters = places.str.strip_chars_end(string.digits).unique()
    rows = places.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64, strict=False)
    return max(map(_column_number, letters), default=0), rows.max() or 0


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
