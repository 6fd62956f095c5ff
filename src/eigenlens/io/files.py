"""Find the files that were named, and open each by what it holds, whatever it is called."""

import errno
import glob
import os
import re
import shutil
import sys
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.core.memory import require_memory
from eigenlens.errors import InputError, listing
from eigenlens.io.formats.delimited import delimited_sheet, find_separator, split_records
from eigenlens.io.formats.grids import grid_sheet
from eigenlens.io.formats.records import json_sheet
from eigenlens.io.formats.scientific import anndata_table, matlab_table, transposed
from eigenlens.io.formats.sheet import SMALL_BYTES, Sheet, check_width, text_frame
from eigenlens.io.formats.signatures import SIGNATURE_BYTES, binary_format, refuse_unread
from eigenlens.io.formats.statistical import ARFF_START, arff_sheet, labelled_sheet
from eigenlens.io.formats.text import Chunk, chunks, file_blocks, find_encoding, is_packed, unpacked
from eigenlens.io.formats.typed import columnar_sheet
from eigenlens.io.formats.workbook import workbook_sheet
from eigenlens.io.options import ReadOptions
from eigenlens.messages import quoted, setting, tr
from eigenlens.table.frames import as_rows
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table

MAX_MATRIX_COLUMNS = 1 << 20
_END_LINES = 30
_SHARING_LINES = 256
_NAMED_MATRICES = {"matlab": matlab_table, "hdf5": anndata_table}
_MARKET = b"%%MatrixMarket"


def input_paths(source: Any) -> list[str]:
    """The files that a source names, with patterns expanded; none for a frame or an array."""
    items = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    paths = []
    for item in map(os.fspath, items):
        literal = item == "-" or os.path.lexists(item)
        found = [] if literal else glob.glob(item, recursive=True)  # noqa: PTH207
        paths += sorted(found, key=_natural) or [item]
    return paths


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the file's name before any complaint raised inside."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise InputError(f"{name}: {error}") from error.__cause__


class InputFile:
    """A file that can be read again. A pipe is first copied to a temporary file."""

    def __init__(self, name: str) -> None:
        self.name = tr("standard input") if name == "-" else name
        self.path = Path(name).absolute()
        if name == "-":
            if sys.stdin.isatty():
                raise InputError(tr("- reads a table from standard input, and nothing is piped in"))
            self._spool(sys.stdin.buffer)
        elif self.path.is_dir():
            raise InputError(
                tr(
                    "{name} is a folder; name its files, as in {pattern}",
                    name=name,
                    pattern=quoted(str(Path(name, "*.csv"))),
                )
            )
        elif not self.path.exists():
            raise FileNotFoundError(errno.ENOENT, tr("no such file"), name)
        elif self.path.is_fifo():
            with self.path.open("rb") as pipe:
                self._spool(pipe)
        with self.path.open("rb") as file:
            self._start = file.read(SIGNATURE_BYTES)
        self._format = binary_format(self._start)

    def matrix(self, options: ReadOptions) -> Rows | Table | None:
        """The array, with names if it has any, if this is a file of nothing but numbers."""
        with about(self.name):
            try:
                if self._format not in _NAMED_MATRICES:
                    return self._matrix(options.sheet)
                table = _NAMED_MATRICES[self._format](self.path, options.sheet)
                return transposed(table) if options.transpose else table
            except InputError:
                raise
            except (ValueError, EOFError, LookupError, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(
                    tr("it is damaged, or holds no array of numbers ({error})", error=error)
                ) from None

    def sheet(self, options: ReadOptions, saved: Schema | None) -> Sheet:
        """The table in any other format."""
        with about(self.name):
            if self._format == "workbook":
                return workbook_sheet(self.name, self.path, options, saved)
            if self._format:
                return self._typed_sheet(self._format, options)
            refuse_unread(sample := self._sample())
            encoding = options.encoding or find_encoding(sample)
            sheet = text_sheet(self.name, lambda: self._chunks(encoding), options, saved)
        size = self.path.stat().st_size * (8 if is_packed(self._start) else 1)
        if not options.encoding and not encoding.startswith("utf"):
            note = tr(
                "Read the text as {encoding}; if names look wrong, give {option}.",
                encoding=encoding,
                option=setting("encoding"),
            )
            sheet = replace(sheet, notes=(note, *sheet.notes))
        return replace(sheet, small=bool(options.transpose) or size <= SMALL_BYTES)

    def _typed_sheet(self, kind: str, options: ReadOptions) -> Sheet:
        if options.transpose:
            raise InputError(
                tr(
                    "{transpose} applies to text, workbooks and arrays, and not to Parquet and "
                    "other files of typed columns",
                    transpose=setting("transpose", True),
                )
            )
        if kind in ("parquet", "arrow"):
            return columnar_sheet(self.name, self.path, parquet=kind == "parquet")
        return labelled_sheet(self.name, self.path, kind)

    def _chunks(self, encoding: str) -> Iterator[Chunk]:
        """The file's lines, with enough in each chunk to show a header or a footer.

        Parsing also costs something for each column of each chunk, which long lines must share.
        """
        pending = Chunk(b"", 1, 0, 0.0)
        for chunk in chunks(file_blocks(self.path), encoding):
            enough = _END_LINES if pending.line == 1 else _SHARING_LINES
            few = pending.n_lines < enough or chunk.n_lines < _END_LINES
            if few and len(pending.data) < SMALL_BYTES:
                pending = pending.followed_by(chunk)
            else:
                yield pending._replace(done=min(pending.done, 0.999))
                pending = chunk
        yield pending._replace(done=1.0)

    def _sample(self) -> bytes:
        with closing(file_blocks(self.path)) as blocks:
            return next(blocks, (b"", 1.0))[0]

    def _matrix(self, wanted: str | None) -> Rows | None:
        if self._start.startswith(b"\x93NUMPY"):
            return _checked(np.load(self.path, mmap_mode="r", allow_pickle=False))
        if self._start.startswith(b"PK") and zipfile.is_zipfile(self.path):
            return self._archived_matrix(wanted)
        if (sample := self._sample()).startswith(_MARKET):
            from scipy.io import mmread

            sizes = re.search(rb"(?m)^\s*(\d+)\s+(\d+)[ \t]*(\d*)", sample) or [b"0"] * 4
            check_width(int(sizes[2]), MAX_MATRIX_COLUMNS)
            n_rows, n_columns = int(sizes[1]), int(sizes[2])
            cells = n_rows + int(sizes[3] or n_rows * n_columns)
            require_memory(40 * cells, tr("reading it"), tr("use fewer rows"))
            with self.path.open("rb") as raw, unpacked(raw) as file:
                return _checked(mmread(file))
        return None

    def _archived_matrix(self, wanted: str | None) -> Rows | None:
        with zipfile.ZipFile(self.path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        if not all(name.endswith(".npy") for name in sizes):
            return None
        if "eigenlens.npy" in sizes:
            raise InputError(tr("it is a model, and a table is needed here"))
        require_memory(2 * sum(sizes.values()), tr("unpacking it"), tr("use fewer rows"))
        if "format.npy" in sizes:
            from scipy.sparse import load_npz

            matrix = load_npz(self.path)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
            return _checked(matrix)
        with np.load(self.path, allow_pickle=False) as arrays:
            if wanted not in arrays.files and len(arrays) != 1:
                raise InputError(
                    tr(
                        "it holds {n_arrays} arrays; {sheet} takes {names}",
                        n_arrays=len(arrays),
                        sheet=setting("sheet"),
                        names=listing(map(repr, arrays.files), 20),
                    )
                )
            return _checked(arrays[wanted if len(arrays) > 1 else arrays.files[0]])

    def _spool(self, pipe: IO[bytes]) -> None:
        descriptor, name = mkstemp(prefix="eigenlens-")
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as copy:
            shutil.copyfileobj(pipe, copy)


def text_sheet(
    name: str,
    read: Callable[[], Iterator[Chunk]],
    options: ReadOptions,
    saved: Schema | None,
    head: Chunk | None = None,
) -> Sheet:
    """The table in some text, laid out from `head` or else from the first chunk."""
    head = head or next(read())
    if re.match(rb'(.*\n)?\s*(\[\s*)?\{\s*["}]', head.data):
        return json_sheet(name, head, read, saved)
    if re.match(ARFF_START, head.data):
        return arff_sheet(name, read())
    if re.match(rb"\s*<(!doctype|html|\?xml|table)", head.data[:200].lower()):
        raise InputError(
            tr("it is HTML or XML; open it in a spreadsheet and save it as xlsx or CSV")
        )
    if not options.transpose:
        return delimited_sheet(name, head, read, options, saved)
    separator = options.separator or find_separator(head)
    rows: list[list[str]] = []
    for chunk in read():
        require_memory(
            40 * len(chunk.data), tr("transposing it"), tr("save the table with a row a line")
        )
        rows += [row for _, row in split_records(chunk, separator)]
        check_width(len(rows))
    cells = text_frame(rows, max([1, *map(len, rows)]))
    return grid_sheet(name, cells, options, saved, separator)


def _checked(array: Any) -> Rows:
    if array.ndim == 1 and array.dtype.names is None:
        array = array.reshape(-1, 1)
    check_width(array.shape[-1] if array.ndim else 0, MAX_MATRIX_COLUMNS)
    require_memory(8 * array.shape[0] if array.ndim else 0, tr("reading it"), tr("use fewer rows"))
    return as_rows(array)


def _natural(path: str) -> list[Any]:
    """So that 2.csv comes before 10.csv."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", path))]
