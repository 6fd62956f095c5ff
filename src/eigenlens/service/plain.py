"""Short routes for bodies that a program wrote: every row alike, and numbers spelled plainly.

Each returns None at the first doubt. The general reader then reads the body or names its fault.
"""

import csv
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from eigenlens.io.align.watermark import NEVER
from eigenlens.io.formats.records import as_text
from eigenlens.io.formats.text import occurrences
from eigenlens.io.infer.times import Clock, holds_times
from eigenlens.table.schema import Schema, positions
from eigenlens.table.table import Table

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_MAX_OTHERS = 1_000
_OBJECTS = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])


def plain_json(body: bytes, schema: Schema, *, lines: bool = False) -> Table | None:
    """One object, a list of objects or JSON Lines, in which every object has the first's keys."""
    columns = schema.measurements
    try:
        others = _others(_first_keys(body, lines), schema)
        if others is None:
            return None
        decoder = _row_decoder(columns, tuple(others), lines)
        found = decoder.decode_lines(body) if lines else decoder.decode(body)
    except (ValueError, LookupError, RecursionError):
        return None
    rows = list(map(msgspec.structs.astuple, found if isinstance(found, list) else [found]))
    cells = chain.from_iterable(row[len(others) :] for row in rows)
    values = np.fromiter(cells, np.float64, len(rows) * len(columns)).reshape(len(rows), -1)
    aside = [
        pl.Series(name, [as_text(row[j]) for row in rows], pl.String)
        for j, name in enumerate(others)
    ]
    return _table(values, aside, schema)


def _first_keys(body: bytes, lines: bool) -> list[str]:
    found = _OBJECTS.decode(body.lstrip().partition(b"\n")[0] if lines else body)
    if isinstance(found, dict):
        return list(found)
    return list(msgspec.json.decode(found[0], type=dict[str, msgspec.Raw]))


@lru_cache(maxsize=16)
def _row_decoder(
    columns: tuple[str, ...], others: tuple[str, ...], lines: bool
) -> msgspec.json.Decoder[Any]:
    """Reads objects with exactly these keys, and a number or null for each of the `columns`."""
    kinds: dict[str, Any] = dict.fromkeys(others, Any) | dict.fromkeys(columns, float | None)
    keys = {f"column{j}": name for j, name in enumerate(kinds)}
    fields = [(field, kinds[name]) for field, name in keys.items()]
    row: Any = msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True)
    return msgspec.json.Decoder(row if lines else row | list[row])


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
    aside = [frame.drop_in_place(name) for name, kind in kinds.items() if kind == pl.String]
    values = frame.to_numpy(order="c").take(positions(schema.measurements, frame.columns), axis=1)
    return _table(values, aside, schema)


def _kinds(header: list[str], schema: Schema) -> dict[str, Any] | None:
    if (others := _others(header, schema)) is None:
        return None
    return dict.fromkeys(header, pl.Float64()) | dict.fromkeys(others, pl.String())


def _others(header: list[str], schema: Schema) -> list[str] | None:
    """The columns that are no measurements, if every measurement is there once."""
    measured, present = set(schema.measurements), set(header)
    if (
        len(present) < len(header)
        or not measured <= present
        or len(present - measured) > _MAX_OTHERS
    ):
        return None
    return [name for name in header if name not in measured]


def _table(values: np.ndarray, aside: list[pl.Series], schema: Schema) -> Table | None:
    if np.isinf(values).any():
        return None
    clocks, known = schema.names("time"), schema.reasons
    times = [cells.name for cells in aside if cells.name in clocks]
    unknown = [cells for cells in aside if cells.name not in known]
    times = times or [cells.name for cells in unknown if holds_times(_as_times(cells))]
    if len(times) > 1 or (unknown and not times):
        return None
    clock = Clock.as_saved(times, schema) if times else None
    frame = pl.DataFrame([_as_times(cells) if cells.name in times else cells for cells in aside])
    table = Table(schema.without_sentinels(values), schema.measurements, frame, schema, (), clock)
    return table if table.times is None or not np.isnat(table.times).any() else None


def _as_times(cells: pl.Series) -> pl.Series:
    """Times, if every cell is ISO text. A polars query would cost a row more than scoring it."""
    times = [iso_microseconds(cell or "") for cell in cells.to_list()]
    return (
        cells if NEVER in times else pl.Series(cells.name, times, pl.Int64).cast(pl.Datetime("us"))
    )


def iso_microseconds(text: str) -> int:
    """An ISO time since 1970, in UTC where it has an offset; `NEVER` for other text."""
    try:
        moment = datetime.fromisoformat(text if "-" in text else "")
    except ValueError:
        return NEVER
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND
