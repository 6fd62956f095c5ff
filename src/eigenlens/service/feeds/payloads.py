"""What a reading is, and how requests and messages spell it."""

import codecs
import io
import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.align.watermark import NEVER
from eigenlens.io.formats.text import occurrences
from eigenlens.io.infer.names import Meaning, means, words_of
from eigenlens.io.infer.times import Clock
from eigenlens.messages import tr
from eigenlens.service import bodies
from eigenlens.service.limits import Refusal
from eigenlens.service.plain import iso_microseconds
from eigenlens.table.schema import Schema

MAX_READINGS = 250_000
_FIELDS: tuple[Meaning, ...] = ("tag", "time", "value", "quality")
_SPELLINGS = {
    "time": ("time", "timestamp", "ts", "t"),
    "value": ("value", "v"),
    "quality": ("quality", "q"),
}
"""The keys of a message's JSON, in any case."""


class Reading(msgspec.Struct, gc=False):
    """A time is text or a count since 1970. A value that is no number is a state, or missing."""

    tag: str
    time: str | float
    value: float | bool | str | None
    quality: str | float | bool | None = None


_ONE, _SOME = msgspec.json.Decoder(Reading), msgspec.json.Decoder(list[Reading] | Reading)


def request_readings(body: bytes, kind: str) -> list[Reading]:
    """Every reading of a request, or an error that names the first bad one."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if occurrences(body, b"\n" if kind == bodies.CSV else b"{") > MAX_READINGS + 1:
        raise Refusal(
            413, tr("a request holds at most {n:,} readings; send smaller ones", n=MAX_READINGS)
        )
    found: list[Reading] | Reading
    try:
        if kind == bodies.CSV:
            found = msgspec.convert(_csv_records(body), list[Reading])
        else:
            found = _SOME.decode(body) if kind == bodies.JSON else _ONE.decode_lines(body)
    except (ValueError, RecursionError, pl.exceptions.PolarsError) as error:
        raise InputError(
            tr(
                "each reading needs a tag, a time and a value, and may have a quality: {error}",
                error=str(error).partition("\n")[0],
            )
        ) from None
    if not found:
        raise InputError(tr("the body has no readings"))
    return found if isinstance(found, list) else [found]


def _csv_records(body: bytes) -> list[dict[str, Any]]:
    """Each field has the heading of its name, or else the only one that a file's reader takes."""
    headings = pl.read_csv(
        io.BytesIO(body), infer_schema=False, n_rows=0, truncate_ragged_lines=True
    ).columns
    fields = {}
    for field in _FIELDS:
        found = [heading for heading in headings if words_of(heading) == field]
        found = found or [heading for heading in headings if means(words_of(heading), field)]
        if len(found) == 1:
            fields[field] = pl.col(found[0])
        elif found or field != "quality":
            raise ValueError(tr("the first line has the headings {names}", names=listing(headings)))
    return pl.read_csv(io.BytesIO(body), infer_schema=False).select(**fields).to_dicts()


def message_readings(
    payload: bytes | bytearray, tag: str, arrival: float, clocks: Sequence[str] = ()
) -> list[Reading]:
    """A message's number, JSON reading or JSON row, or a list of those; `ValueError` for others.

    The `tag` of its topic and its time of `arrival` stand in for what it does not say. `clocks`
    are further names for a row's time.

    >>> message_readings(b'{"Time": 1.7e9, "a": 1, "b": {"value": 0, "q": 0}}', "", 0)[1]
    Reading(tag='b', time=1700000000.0, value=0, quality=0)
    """
    try:
        found = msgspec.json.decode(payload.removeprefix(codecs.BOM_UTF8))
    except ValueError:
        if payload.lstrip().startswith((b"{", b"[")):
            raise
        found = payload.decode().strip()
    items = found if isinstance(found, list) else [found]
    return [r for item in items for r in _readings(item, Reading(tag, arrival, None), clocks)]


def _readings(item: Any, given: Reading, clocks: Sequence[str]) -> list[Reading]:
    if not isinstance(item, dict):
        return [Reading(given.tag, given.time, _scalar(item), given.quality)]
    keys = {key.lower(): key for key in item}

    def pop(names: Sequence[str], otherwise: Any) -> Any:
        key = next((keys[name] for name in names if name in keys), None)
        return otherwise if key is None else item.pop(key)

    if "value" in keys or ("v" in keys and keys.keys() & {"t", "q"}):
        tag = pop(("tag",), given.tag)
        time = pop(_SPELLINGS["time"], given.time)
        quality = pop(_SPELLINGS["quality"], given.quality)
        value = pop(_SPELLINGS["value"], None)
        return [Reading(str(tag), _scalar(time), _scalar(value), _scalar(quality))]
    # In a row, T and Q are likelier to be sensors than a time and a quality.
    time = pop([*map(str.lower, clocks), *_SPELLINGS["time"][:-1]], given.time)
    time, quality = _scalar(time), _scalar(pop(("quality",), given.quality))
    cells = (_readings(cell, Reading(key, time, None, quality), ()) for key, cell in item.items())
    return [reading for found in cells for reading in found]


def _scalar(cell: Any) -> Any:
    return str(cell)[:40] if isinstance(cell, list | dict) else cell


def read_times(cells: Sequence[Any], schema: Schema) -> np.ndarray:
    """Microseconds since 1970, in UTC where an offset is given, and `NEVER` where unreadable."""
    known = {cell: _microseconds(cell) for cell in set(cells)}
    if others := [cell for cell, time in known.items() if time == NEVER and isinstance(cell, str)]:
        times = Clock.as_saved(["time"], schema).read(pl.DataFrame({"time": others}))
        known.update(zip(others, times.to_physical().fill_null(NEVER), strict=True))
    return np.fromiter(map(known.__getitem__, cells), np.int64, len(cells))


def _microseconds(cell: Any) -> int:
    """ISO text, or a count of seconds, milliseconds, microseconds or nanoseconds since 1970.

    >>> {_microseconds(cell) for cell in (1.7e9, 1.7e12, "2023-11-15T06:13:20+08:00")}
    {1700000000000000}
    """
    if isinstance(cell, str):
        return iso_microseconds(cell)
    if cell is None or not 1e9 <= cell < 1e19:
        return NEVER
    return round(float(cell) * 1000.0 ** (5 - int(math.log10(cell)) // 3))
