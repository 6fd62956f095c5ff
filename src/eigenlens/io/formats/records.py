"""JSON: objects keyed by column name, one a line or in one list."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import Header, RawBlock, Sheet, check_width
from eigenlens.io.formats.text import Chunk
from eigenlens.io.oddities import Oddity
from eigenlens.messages import tr
from eigenlens.table.schema import Schema


def json_sheet(
    name: str, head: Chunk, chunks: Callable[[], Iterator[Chunk]], saved: Schema | None
) -> Sheet:
    """JSON Lines, an object a line, or else one list of objects."""
    if head.data.lstrip().startswith(b"["):
        return records_sheet(name, _decoded("".join(chunk.text for chunk in chunks()), 1), saved)
    leaves = frozenset(saved.names() if saved else ())
    keys = _keys(record for _, record in _lines(head, leaves))
    if not saved:
        for chunk in chunks():
            keys = _with_new_keys(keys, chunk)
    elif (
        not saved.positional
        and len(head.data) > 1e5
        and leaves & set(keys) - set(saved.names("time"))
    ):  # a rare key may come later
        keys = tuple(dict.fromkeys((*keys, *saved.measurements)))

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


def _decoded(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            tr("line {line} is not JSON ({error})", line=line, error=getattr(error, "msg", error))
        ) from None


def _with_new_keys(keys: tuple[str, ...], chunk: Chunk) -> tuple[str, ...]:
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        kinds = pl.scan_ndjson(chunk.data, infer_schema_length=None).collect_schema()
        if set(kinds) <= set(keys) and pl.Struct not in kinds.dtypes():
            return keys
    return _keys([dict.fromkeys(keys), *(record for _, record in _lines(chunk, frozenset()))])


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
