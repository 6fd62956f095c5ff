"""Short routes for bodies that a program wrote: every row alike, and numbers spelled plainly.

Each returns None at the first doubt. The general reader then reads the body or names its fault.
"""

import csv
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from eigenlens.io.formats.records import as_text
from eigenlens.io.formats.text import occurrences
from eigenlens.io.infer.times import Clock, holds_times
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table

_MAX_OTHERS = 1_000
_LONGEST_ROW = 1 << 17
_NUMBER_OR_GAP = {float, int, type(None)}


def plain_records(records: list[Any], schema: Schema) -> Table | None:
    """Objects that all have the same keys in the same order."""
    if not all(type(record) is dict for record in records):
        return None
    header = list(records[0])
    others = _others(header, schema)
    if others is None or any(list(record) != header for record in records):
        return None
    cells, aside = list(chain.from_iterable(map(dict.values, records))), []
    for name in others:
        column = slice(header.index(name), None, len(header))
        aside.append(pl.Series(name, list(map(as_text, cells[column])), pl.String))
        cells[column] = [0.0] * len(records)
    if not set(map(type, cells)) <= _NUMBER_OR_GAP:
        return None
    try:
        values = np.fromiter(cells, np.float64, len(cells)).reshape(len(records), -1)
    except OverflowError:
        return None
    return _table(values, header, pl.DataFrame(aside), schema)


def plain_json(body: bytes, schema: Schema) -> Table | None:
    """A long list of like objects, or JSON Lines, read without making an object of each cell."""
    lines = body.strip()
    if lines.startswith(b"[") and lines.endswith(b"]"):
        # Where this cuts a string or a nested list instead, the lines are no JSON and are refused.
        between = b"}, {" if b"}, {" in lines[:_LONGEST_ROW] else b"},{"
        lines = lines[1:-1].replace(between, b"}\n{")
    first = lines[:_LONGEST_ROW].partition(b"\n")[0]
    try:
        record = from_json(first)
        if not isinstance(record, dict) or (kinds := _kinds(list(record), schema)) is None:
            return None
        frame = pl.read_ndjson(lines, schema=kinds)
    except (ValueError, pl.exceptions.PolarsError):
        return None
    # polars passes over keys that the first object lacks, and gives null for those that another
    # lacks. The quotes tell of the one, and nulls that were not written tell of the other.
    alike = occurrences(lines, b'"') == frame.height * first.count(b'"')
    nulls = sum(frame.null_count().row(0))
    if not alike or (nulls and nulls != lines.count(b":null") + lines.count(b": null")):
        return None
    return _frame_table(frame, schema)


def plain_csv(body: bytes, schema: Schema) -> Table | None:
    """UTF-8 with commas and one header line, in which every other line is a whole row."""
    first, _, lines = body.partition(b"\n")
    try:
        header = next(csv.reader([first.decode("utf-8-sig")]))
        if (kinds := _kinds(header, schema)) is None or schema.decimal != ".":
            return None
        frame = pl.read_csv(lines, has_header=False, schema=kinds)
    except (UnicodeError, csv.Error, pl.exceptions.PolarsError):
        return None
    # polars refuses a long line and pads a short one, so the commas tell if there was one.
    if not frame.height or occurrences(lines, b",") != frame.height * (len(header) - 1):
        return None
    return _frame_table(frame, schema)


def _kinds(header: list[str], schema: Schema) -> dict[str, Any] | None:
    if (others := _others(header, schema)) is None:
        return None
    return dict.fromkeys(header, pl.Float64()) | dict.fromkeys(others, pl.String())


def _frame_table(frame: pl.DataFrame, schema: Schema) -> Table | None:
    aside = pl.DataFrame(
        [frame.drop_in_place(name) for name in _others(frame.columns, schema) or ()]
    )
    return _table(frame.to_numpy(order="c"), frame.columns, aside, schema)


def _others(header: list[str], schema: Schema) -> list[str] | None:
    """The columns that are no measurements, if every measurement is there once."""
    measured, present = set(schema.names("measurement")), set(header)
    if (
        len(present) < len(header)
        or not measured <= present
        or len(present - measured) > _MAX_OTHERS
    ):
        return None
    return [name for name in header if name not in measured]


def _table(
    values: np.ndarray, header: list[str], aside: pl.DataFrame, schema: Schema
) -> Table | None:
    columns, place = schema.names("measurement"), {name: j for j, name in enumerate(header)}
    values = values.take([place[name] for name in columns], axis=1)
    if np.isinf(values).any():
        return None
    values = schema.without_sentinels(values)
    times = [name for name in schema.names("time") if name in aside.columns]
    unknown = set(aside.columns) - set(schema.names())
    times = times or [name for name in unknown if holds_times(aside[name])]
    if len(times) > 1 or (unknown and not times):
        return None
    clock = Clock(tuple(times), day_first=bool(schema.day_first)) if times else None
    table = Table(values, columns, aside, schema, (), clock)
    return table if table.times is None or not np.isnat(table.times).any() else None
