"""What must be seen to in a workbook's XML before the library reads it."""

import io
import re
import string
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from eigenlens.errors import InputError
from eigenlens.messages import tr

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 50_000_000
_FILLED_CELL = r' r="[A-Z]{1,3}[0-9]+"([^>]*[^/>])?>'
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^>]*\bt=)"e"')
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')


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


def merged_downwards(path: Path, title: str) -> list[tuple[int, int, int]]:
    """The column, first row and last row, from 0, of a sheet's cells that are merged over rows."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        xml = b"".join(map(archive.read, _sheet_parts(archive, title)))
    return [
        (_column_number(column.decode()) - 1, int(top) - 1, int(bottom) - 1)
        for column, top, bottom in _MERGED_DOWN.findall(xml, max(xml.rfind(b"sheetData>"), 0))
    ]


def _sheet_parts(archive: zipfile.ZipFile, title: str) -> list[str]:
    """The file in the archive that holds a sheet; none in a workbook that is not XML."""
    if "xl/workbook.xml" not in archive.namelist():
        return []
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    keys = [value for name, value in sheet.items() if name.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = tuple(
        "/" + Path(link.attrib["Target"]).name for link in links if link.get("Id") in keys
    )
    return [name for name in archive.namelist() if name.endswith(targets)]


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
