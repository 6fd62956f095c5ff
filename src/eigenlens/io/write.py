"""Write tables of results: CSV that is safe to open in a spreadsheet, Parquet or a workbook."""

import codecs
import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike
from eigenlens.io.workbook import workbook
from eigenlens.messages import tr

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_UNWRITTEN = (".xls", ".ods", ".npy", ".npz", ".json", ".jsonl", ".mtx")


def write_frame(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    file: PathLike | IO[bytes],
    *,
    verbatim: bool = False,
) -> None:
    """Write a frame, or a run of frames as one table. A path's suffix picks the format.

    A CSV file starts with the byte-order mark that Excel needs to show Chinese; an open stream,
    which another program will read, does not. Wrap a path in `atomic.replacing`.

    Text that looks like a formula gets an apostrophe, unless it is to be given back `verbatim`.
    """
    parts = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    if hasattr(file, "write"):
        _write_csv(parts, file, ",", verbatim)
        return
    path = Path(file)
    suffixes = [suffix.lower() for suffix in path.suffixes] or [""]
    if suffixes[-1] in _UNWRITTEN:
        raise InputError(
            tr(
                "tables are written as .csv, .tsv, .csv.gz, .parquet or .xlsx, and not as {suffix}",
                suffix=suffixes[-1],
            )
        )
    if suffixes[-1] in (".parquet", ".pq"):
        _write_parquet(parts, path)
        return
    if suffixes[-1] == ".xlsx":
        with workbook(path) as book:
            book.add(tr("Table"), parts)
        return
    with ExitStack() as stack:
        out: Any = stack.enter_context(path.open("wb"))
        if suffixes[-1] == ".gz":
            out = stack.enter_context(gzip.GzipFile("", "wb", 3, out, mtime=0))
        if path.is_file():
            out.write(codecs.BOM_UTF8)
        _write_csv(parts, out, "\t" if ".tsv" in suffixes[-2:] else ",", verbatim)


def write_array(blocks: Iterable[np.ndarray], path: PathLike) -> None:
    """Write blocks of rows as one .npy file. NumPy's header leaves room for the count to grow."""
    parts = iter(blocks)
    first, n_rows = next(parts), 0
    header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(first))
    with Path(path).open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chain([first], parts):
            file.write(part.astype(first.dtype, copy=False).tobytes())
            n_rows += len(part)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (n_rows, first.shape[1])})


def beside(aside: pl.DataFrame, values: np.ndarray, names: Sequence[str]) -> pl.DataFrame:
    """The set-aside columns, then named results; an input with a result's name is renamed."""
    results = pl.DataFrame(values, schema=list(names), orient="row", nan_to_null=True)
    return side_by_side(aside, results)


def side_by_side(aside: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """The same, for results that are a frame already."""
    names = results.columns
    taken = {*names, *aside.columns}
    renamed = {}
    for name in set(names) & set(aside.columns):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] += "_input"
    return pl.DataFrame([*aside.rename(renamed), *results])


def _as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def _write_csv(parts: Iterator[pl.DataFrame], out: Any, separator: str, verbatim: bool) -> None:
    for i, part in enumerate(parts):
        if i == 0:
            names = _writable(pl.Series(part.columns, dtype=pl.String), verbatim)
            header = pl.DataFrame([names.to_list()], orient="row")
            out.write(_as_csv(header, separator))
        safe = pl.DataFrame(
            [_writable(cells.alias(str(j)), verbatim) for j, cells in enumerate(part)]
        )
        out.write(_as_csv(safe, separator))
    out.flush()


def _as_csv(frame: pl.DataFrame, separator: str) -> memoryview:
    """Through a buffer, so that a full disk or a closed pipe raises Python's own error."""
    frame.write_csv(buffer := io.BytesIO(), separator=separator, include_header=False)
    return buffer.getbuffer()


def _writable(column: pl.Series, verbatim: bool) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None) if np.isnan(float(column.sum())) else column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells, dtype=pl.String)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum) and not verbatim:
        return _as_text(column.cast(pl.String))
    return column


def _write_parquet(parts: Iterator[pl.DataFrame], path: Path) -> None:
    """polars cannot append to a Parquet file, so a long table goes through one file a part."""
    first, second = next(parts), next(parts, None)
    if second is None:
        first.write_parquet(path)
        return
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        pieces = []
        for i, part in enumerate(chain([first, second], parts)):
            pieces.append(Path(folder, f"{i}.arrow"))
            part.cast(first.schema).write_ipc(pieces[-1])
        pl.scan_ipc(pieces, glob=False).sink_parquet(path)
