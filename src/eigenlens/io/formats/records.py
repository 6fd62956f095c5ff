"""Formats that name and type their own columns: data frames, Parquet and JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import (
    BATCH_CELLS,
    SMALL_BYTES,
    Header,
    RawBlock,
    Sheet,
    check_width,
    sliced,
)
from eigenlens.io.formats.text import Chunk
from eigenlens.io.infer.header import distinct_names
from eigenlens.io.oddities import Oddity
from eigenlens.messages import tr
from eigenlens.table.schema import Schema


def frame_sheet(data: Any) -> Sheet:
    """A pandas, polars or Arrow table. A pandas index that says anything becomes a column."""
    if not hasattr(data, "iloc"):
        frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data)
        return Sheet(
            tr("the table"), Header(tuple(frame.columns)), lambda: sliced(frame), typed=True
        )
    labels, index = list(data.columns), data.index
    cells = [column for _, column in data.items()]
    bare = all(isinstance(label, int | np.integer) for label in labels)
    given = [bare and column.dtype.kind == "f" for column in cells]
    names = [""] * len(labels) if labels == list(range(len(labels))) else list(map(str, labels))
    header = distinct_names(names)
    if index.dtype.kind not in "iu" or any(index.names):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        extra = ["index" if level.name is None else str(level.name) for level in levels]
        header = Header(distinct_names([*header.names, *extra]).names, header.unnamed)
        cells += [level.to_series() for level in levels]
    frame = pl.DataFrame({str(j): _from_pandas(column) for j, column in enumerate(cells)})
    return Sheet(
        tr("the table"),
        header,
        lambda: sliced(frame),
        typed=True,
        given=frozenset(name for name, sure in zip(header.names, given, strict=False) if sure),
        index=frozenset(header.names[len(labels) :]),
    )


def parquet_sheet(name: str, path: Path) -> Sheet:
    """A Parquet file, a batch at a time."""
    damaged = InputError(tr("it is cut short or damaged, and cannot be read as Parquet"))
    try:
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        names, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise damaged from error
    check_width(len(names))
    step = max(2 * BATCH_CELLS // max(len(names), 1), 256)

    def parse(rows: tuple[int, int], _: frozenset[int]) -> RawBlock:
        start, stop = rows
        # collect_batches would hold a whole row group, which may be the whole file.
        try:
            frame = scan.slice(start, stop - start).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise damaged from error
        return RawBlock(frame, start + 1 + np.arange(frame.height), stop / height)

    index = frozenset(name for name in names if name.startswith("__index_level_"))
    small = 8 * height * len(names) <= SMALL_BYTES
    cuts = sorted({0, *range(step // 8, height, step), height})
    return Sheet(
        name, Header(tuple(names)), lambda: pairwise(cuts), parse, small, typed=True, index=index
    )


def json_sheet(
    name: str, head: Chunk, chunks: Callable[[], Iterator[Chunk]], saved: Schema | None
) -> Sheet:
    """JSON Lines, an object a line, or else one list of objects."""
    if head.data.lstrip().startswith(b"["):
        return records_sheet(name, _decoded("".join(chunk.text for chunk in chunks()), 1), saved)
    leaves = frozenset(saved.names() if saved else ())
    keys = _keys(record for _, record in _lines(head, leaves))
    if saved and not saved.positional and len(head.data) > 1e5:  # a rare key may come later
        keys = tuple(dict.fromkeys((*keys, *saved.names("measurement"))))

    known = set(keys)

    def parse(chunk: Chunk, numeric: frozenset[int]) -> RawBlock:
        if (frame := _regular_json(chunk, keys, numeric)) is not None:
            return RawBlock(frame, chunk.line + np.arange(frame.height), chunk.done)
        records = dict(_lines(chunk, leaves))
        oddities = [
            Oddity("new key", line, 1, key)
            for line, record in records.items()
            for key in record.keys() - known
        ]
        frame = _frame(list(records.values()), keys, numeric)
        return RawBlock(frame, np.array(list(records), int), chunk.done, oddities)

    return Sheet(name, Header(keys, keyed=True), chunks, parse, typed=True, line_kind="line")


def records_sheet(name: str, records: Any, saved: Schema | None) -> Sheet:
    """A list of mappings from column names to cells."""
    if not isinstance(records, Sequence) or not all(isinstance(r, Mapping) for r in records):
        raise InputError(tr("expected a list of objects, one a row, keyed by column name"))
    leaves = frozenset(saved.names() if saved else ())
    flat = [_flattened(record, leaves) for record in records]
    keys = _keys(flat)

    def parse(rows: list[dict[str, Any]], numeric: frozenset[int]) -> RawBlock:
        return RawBlock(_frame(rows, keys, numeric), 1 + np.arange(len(rows)))

    return Sheet(name, Header(keys, keyed=True), lambda: [flat], parse, typed=True)


def as_text(cell: Any) -> str | None:
    """A JSON value as the cell of a text file; half a surrogate pair becomes a question mark."""
    return None if cell is None else str(cell).encode(errors="replace").decode()


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy().astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "iub" and not column.hasnans:
        return pl.Series(np.asarray(column))
    if column.dtype.kind in "fiub":
        return pl.Series(column.to_numpy(dtype=np.float64, na_value=np.nan))
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    text = pl.Series([None if missing else str(cell) for cell, missing in cells], dtype=pl.String)
    return text.cast(pl.Categorical) if column.dtype == "category" else text


def _decoded(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            tr("line {line} is not JSON ({error})", line=line, error=getattr(error, "msg", error))
        ) from None


def _regular_json(
    chunk: Chunk, keys: Sequence[str], numeric: frozenset[int]
) -> pl.DataFrame | None:
    """polars' reading of a long chunk, unless it has nested values, new keys or blank lines."""
    if chunk.n_lines < 100:
        return None
    try:
        frame = pl.read_ndjson(chunk.data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if frame.height != chunk.n_lines or set(frame.columns) != set(keys):
        return None
    if not set(frame.dtypes) <= {pl.Float64(), pl.Int64(), pl.String(), pl.Null()}:
        return None
    columns = [frame[key].alias(str(j)) for j, key in enumerate(keys)]
    return pl.DataFrame([c if j in numeric else c.cast(pl.String) for j, c in enumerate(columns)])


def _lines(chunk: Chunk, leaves: frozenset[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(chunk.text.split("\n"), chunk.line):
        if text.strip():
            if not isinstance(record := _decoded(text, line), dict):
                raise InputError(
                    tr("line {line} is not a JSON object keyed by column name", line=line)
                )
            yield line, _flattened(record, leaves)


def _flattened(record: Mapping[str, Any], leaves: frozenset[str], depth: int = 8) -> dict[str, Any]:
    """{"pump": {"flow": 1}} has the column pump.flow, unless `leaves` says that pump is one."""
    flat: dict[str, Any] = {}
    for key, cell in record.items():
        if type(cell) is dict and depth and key not in leaves:
            flat |= {
                f"{key}.{k}": inner for k, inner in _flattened(cell, leaves, depth - 1).items()
            }
        else:
            flat[key] = cell
    return flat


def _keys(records: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(key for record in records for key in record))
    check_width(len(keys))
    return keys


def _frame(
    records: Sequence[Mapping[str, Any]], keys: Sequence[str], numeric: frozenset[int]
) -> pl.DataFrame:
    columns = {}
    for j, key in enumerate(keys):
        cells = [record.get(key) for record in records]
        if j in numeric and set(map(type, cells)) <= {float, type(None)}:
            columns[str(j)] = pl.Series(cells, dtype=pl.Float64)
        else:
            columns[str(j)] = pl.Series(list(map(as_text, cells)), dtype=pl.String)
    return pl.DataFrame(columns)
