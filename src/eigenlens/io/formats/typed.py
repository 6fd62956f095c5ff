"""Formats that name and type their own columns: data frames, Parquet and Arrow files."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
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
from eigenlens.io.infer.header import distinct_names
from eigenlens.messages import tr

# Or polars panics on a zone such as +05:30, which `_flat` turns into text before anything uses it.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_METADATA_BYTES = 1 << 20


def frame_sheet(data: Any) -> Sheet:
    """A pandas, polars or Arrow table. A pandas index that says anything becomes a column."""
    if hasattr(data, "iloc"):
        return _pandas_sheet(data)
    frame = _flattened(data if isinstance(data, pl.DataFrame) else pl.DataFrame(data))
    metadata = getattr(data.schema, "metadata", None) or {}
    index = _pandas_index(metadata.get(b"pandas", b"").decode())
    header = Header(tuple(frame.columns))
    return Sheet(tr("the table"), header, lambda: sliced(frame), typed=True, index=index)


def columnar_sheet(name: str, path: Path, *, parquet: bool) -> Sheet:
    """A Parquet or Arrow file, a batch at a time."""
    damaged = InputError(
        tr(
            "it is cut short or damaged, and cannot be read as {format}",
            format="Parquet" if parquet else "Arrow",
        )
    )
    try:
        scan, metadata = _scan(path.absolute(), parquet=parquet)
        height, scan = scan.select(pl.len()).collect().item(), _flattened(scan)
        names = scan.collect_schema().names()
    except _FAILURES as error:
        raise damaged from error
    check_width(len(names))
    step = max(2 * BATCH_CELLS // max(len(names), 1), 256)

    def parse(rows: tuple[int, int], _: frozenset[int]) -> RawBlock:
        start, stop = rows
        # collect_batches would hold a whole row group, which may be the whole file.
        try:
            frame = scan.slice(start, stop - start).collect()
        except _FAILURES as error:
            raise damaged from error
        return RawBlock(frame, start + 1 + np.arange(frame.height), stop / height)

    index = _pandas_index(metadata) | {n for n in names if n.startswith("__index_level_")}
    small = 8 * height * len(names) <= SMALL_BYTES
    cuts = sorted({0, *range(step // 8, height, step), height})
    return Sheet(
        name, Header(tuple(names)), lambda: pairwise(cuts), parse, small, typed=True, index=index
    )


def elapsed_text(spans: pl.Expr) -> pl.Expr:
    """Durations as a text file spells them: 25:00:00."""
    micros, hour = spans.dt.total_microseconds(), 3_600_000_000
    sign = pl.when(micros < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    hours = (micros.abs() // hour).cast(pl.String).str.zfill(2)
    return sign + hours + (micros.abs() % hour).cast(pl.Datetime("us")).dt.to_string(":%M:%S%.f")


def _scan(path: Path, *, parquet: bool) -> tuple[pl.LazyFrame, str]:
    """The file, and text that holds what pandas noted about the frame."""
    if parquet:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return scan, pl.read_parquet_metadata(path).get("pandas", "")
    with path.open("rb") as file:
        start = file.read(_METADATA_BYTES).decode(errors="replace")
    return pl.scan_ipc(path, glob=False, hive_partitioning=False), start


def _pandas_index(metadata: str) -> frozenset[str]:
    if found := re.search(r'"index_columns": ?', metadata):
        with suppress(ValueError, TypeError):
            levels, _ = json.JSONDecoder().raw_decode(metadata, found.end())
            return frozenset(level for level in levels if isinstance(level, str))
    return frozenset()


def _flattened(frame: Any) -> Any:
    """A frame, lazy or not, with a column for each field of a struct and place of a list."""
    kinds = frame.collect_schema()
    if not any(kind.is_nested() or kind in (pl.Duration, pl.Datetime) for kind in kinds.values()):
        return frame
    lazy = frame.lazy()
    flat = [
        found for j, (name, kind) in enumerate(kinds.items())
        for found in _flat(lazy, pl.nth(j), name, kind)
    ]  # fmt: skip
    names = distinct_names([name for name, _ in flat]).names
    return frame.select(cells.alias(name) for name, (_, cells) in zip(names, flat, strict=True))


def _flat(
    frame: pl.LazyFrame, cells: pl.Expr, name: str, kind: Any
) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(kind, pl.Struct):
        for j, field in enumerate(kind.fields):
            yield from _flat(frame, cells.struct[j], f"{name}.{field.name}", field.dtype)
    elif isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
        items = cells.list if isinstance(kind, pl.List) else cells.arr
        check_width(length := frame.select(items.len().max()).collect().item() or 0)
        yield from ((f"{name}.{j}", items.get(j, null_on_oob=True)) for j in range(length))
    elif isinstance(kind, pl.Duration):
        yield name, elapsed_text(cells)
    elif isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
        zone = str(kind.time_zone)
        utc = cells.to_physical().cast(pl.Datetime(kind.time_unit))
        local = utc.dt.offset_by(f"{zone[0].strip('+')}{zone[1:3]}h{zone[-2:]}m")
        yield name, local.dt.to_string(f"%F %T%.f{zone}")
    else:
        yield name, cells


def _pandas_sheet(data: Any) -> Sheet:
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
    frame = _flattened(frame)
    return Sheet(
        tr("the table"),
        header,
        lambda: sliced(frame),
        typed=True,
        given=frozenset(name for name, sure in zip(header.names, given, strict=False) if sure),
        index=frozenset(header.names[len(labels) :]),
    )


def _from_pandas(column: Any) -> pl.Series:
    if zone := getattr(column.dtype, "tz", None):
        utc = pl.Series(column.dt.tz_convert(None).to_numpy().astype("M8[us]"))
        if re.fullmatch(r"UTC|[A-Za-z]+/[\w/-]+", str(zone)):  # any other is kept as text
            return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    if column.dtype.kind in "mM" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy().astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "iub" and not column.hasnans:
        return pl.Series(np.asarray(column))
    if column.dtype.kind in "fiub":
        return pl.Series(column.to_numpy(dtype=np.float64, na_value=np.nan))
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    text = pl.Series([None if missing else str(cell) for cell, missing in cells], dtype=pl.String)
    return text.cast(pl.Categorical) if column.dtype == "category" else text
