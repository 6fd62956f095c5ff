"""Read tables."""

import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.core.blocks import is_sparse
from eigenlens.data.frames import as_rows, is_frame, positions
from eigenlens.data.options import ReadOptions
from eigenlens.data.schema import Column, Schema
from eigenlens.data.table import Table
from eigenlens.data.times import Clock

_DEFAULT = ReadOptions()


@dataclass
class TableStream:
    table: Table

    def __post_init__(self) -> None:
        t = self.table
        self.schema, self.columns, self.notes = t.schema, t.columns, t.notes
        self.n_rows, self.missing_cells = t.n_rows, t.missing_cells

    def batches(self) -> Iterator[Table]:
        yield self.table


def read_table(source: Any, **options: Any) -> Table:
    return load_table(source, ReadOptions(**options))


def open_table(source: Any, options: ReadOptions = _DEFAULT, **settings: Any) -> TableStream:
    return TableStream(load_table(source, options, **settings))


def load_table(
    source: Any, options: ReadOptions = _DEFAULT, *, schema: Schema | None = None, keep_constant: bool = False
) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | Path):
        source = [source]
    if isinstance(source, list | tuple) and isinstance(source[0], str | Path):
        frame = pl.concat([_read(path, options) for path in source], how="vertical_relaxed")
    elif is_frame(source):
        frame = pl.from_pandas(source) if hasattr(source, "iloc") else pl.DataFrame(source)
    else:
        rows = as_rows(source)
        rows = rows if is_sparse(rows) or rows.dtype.kind == "f" else rows.astype(float)
        names = tuple(f"x{j + 1}" for j in range(rows.shape[1]))
        return Table(rows, names, pl.DataFrame(), Schema(tuple(map(Column, names))))
    schema = schema or Schema(tuple(_role(c, options, keep_constant) for c in frame))
    names = schema.names("measurement")
    values = frame[:, positions(names, frame.columns)].cast(pl.Float64, strict=False).to_numpy(order="c")
    aside = pl.DataFrame([c for c in frame if c.name not in names + schema.names("constant")])
    times = [n for n in schema.names("time") if n in aside.columns and aside[n].dtype.is_temporal()]
    return Table(values, names, aside, schema, (), Clock((times[0],)) if times else None)


def _role(c: pl.Series, options: ReadOptions, keep_constant: bool) -> Column:
    if c.dtype.is_temporal() or c.name in options.time:
        return Column(c.name, "time", "time")
    if c.name in options.id or (not c.dtype.is_numeric() and c.n_unique() == len(c)):
        return Column(c.name, "identifier", "identifier")
    if not c.dtype.is_numeric() or c.name in options.exclude:
        return Column(c.name, "label", "text")
    if set(c.unique()) <= {0, 1}:
        return Column(c.name, "label", "0/1 flag")
    if c.drop_nulls().n_unique() < 2 and not keep_constant:
        return Column(c.name, "constant", "constant")
    return Column(c.name)


def _read(path: Any, options: ReadOptions) -> pl.DataFrame:
    if str(path).endswith(".parquet"):
        return pl.read_parquet(path)
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    first = data.split(b"\n")[0].decode(errors="replace")
    sep = max(",;\t|", key=first.count)
    if sep not in first:
        rows = np.loadtxt(io.BytesIO(data))
        rows = rows.T if options.transpose else rows
        return pl.DataFrame(rows, [f"x{j + 1}" for j in range(rows.shape[1])], orient="row")
    return pl.read_csv(data, separator=sep, try_parse_dates=True, infer_schema_length=None, null_values=["NA"], encoding="utf8-lossy")
