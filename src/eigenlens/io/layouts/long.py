"""Know an export that lists readings one by one, or gives each channel its own times."""

import re
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from eigenlens.io.align.quality import OPC_DA_GOOD
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.names import Meaning, means, words_of
from eigenlens.io.infer.roles import RoleInference
from eigenlens.io.rows import Block
from eigenlens.table.schema import Column

_MAX_LONG_WIDTH = 20
_SAMPLE_ROWS = 2000
_GENERIC = re.compile(r"(?i)time ?stamp|date ?time|time|date|value|时间|日期|数?值|[_.]\d+$")


@dataclass(frozen=True)
class Channel:
    """The columns of some readings. Their tag is `name`, or stands in some of the `keys`."""

    times: tuple[str, ...]
    value: str
    quality: str | None = None
    name: str = ""
    keys: tuple[str, ...] = ()
    unit: str | None = None
    description: str | None = None
    unused: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        optional = (self.quality, self.unit, self.description)
        return (*self.times, self.value, *self.keys, *filter(None, optional))


def may_list_readings(sheet: Sheet) -> bool:
    """A glance at the header, which spares a wide table the closer look."""
    names, unnamed = sheet.header.names, sheet.header.unnamed
    if len(names) <= _MAX_LONG_WIDTH:
        return len(names) > 2 and not sheet.given
    timed = sum(
        name in unnamed or means(words_of(name), "time") for name in names[:_MAX_LONG_WIDTH]
    )
    return timed >= _MAX_LONG_WIDTH // 4 and not sheet.header.positional


def find_channels(sheet: Sheet, sample: Block) -> list[Channel]:
    """The channels that the first rows suggest; none for an ordinary table."""
    sample = sample.take(np.arange(len(sample.lines)) < _SAMPLE_ROWS)
    stats = ColumnStats(sample.frame.width)
    stats.add(sample)
    columns = RoleInference(sheet, sample.frame, {}, False, True).columns(stats, ())
    codes = stats.whole & (stats.high == OPC_DA_GOOD) & (stats.low >= 0)
    quality = {
        c.name
        for c, like in zip(columns, codes, strict=True)
        if like and c.name in sheet.header.unnamed
    }
    quality |= {
        c.name for c, whole in zip(columns, stats.whole, strict=True) if whole and _is(c, "quality")
    }
    varying = {c.name for c, moves in zip(columns, stats.low < stats.high, strict=True) if moves}
    return _paired(sheet, columns, quality) or _listed(columns, quality, varying)


def _is(column: Column, meaning: Meaning) -> bool:
    return means(words_of(re.sub(r"[_.]\d+$", "", column.name)), meaning)


def _listed(columns: tuple[Column, ...], quality: set[str], varying: set[str]) -> list[Channel]:
    """A column that may name the tag, one value, and a time unless the names leave no doubt."""

    def first(meaning: Meaning) -> str | None:
        return next((c.name for c in others if _is(c, meaning)), None)

    times = tuple(c.name for c in columns if c.role == "time")
    others = [c for c in columns if c.role not in ("time", "empty") and c.name not in quality]
    tag, unit, description = first("tag"), first("unit"), first("description")
    numbers = [c.name for c in others if c.role == "measurement" and c.name != tag]
    value = first("value") or (numbers[0] if len(numbers) == 1 else None)
    unused = tuple(name for name in numbers if name != value and name in varying)
    # Beside other variables, only a time and the plainest of names show a list of readings.
    plainly = tag and first("value") and (not unused or (times and words_of(tag) != "name"))
    texts = [
        c
        for c in others
        if c.reason in ("text", "identifier") or _is(c, "tag") or _is(c, "observations")
    ]
    keys = [c.name for c in sorted(texts, key=lambda c: not _is(c, "tag"))]
    keys = [name for name in keys if name not in (value, unit, description)]
    if not (value and keys and (plainly or (times and not unused))):
        return []
    code = next((c.name for c in columns if c.name in quality), None)
    return [Channel(times, value, code, "", tuple(keys), unit, description, unused)]


def _paired(sheet: Sheet, columns: tuple[Column, ...], quality: set[str]) -> list[Channel]:
    """Times and a value, perhaps with its quality, and the same again for each further channel."""
    present = [c for c in columns if c.role != "empty"]
    runs = [[c.name for c in run] for _, run in groupby(present, lambda c: c.role == "time")]
    if len(runs) < 4 or len(runs) % 2 or present[0].role != "time":
        return []
    channels = []
    for times, rest in zip(runs[::2], runs[1::2], strict=True):
        if len(rest) > 1 and (len(rest) > 2 or rest[1] not in quality):
            return []
        named = (name for name in (rest[0], *times) if name not in sheet.header.unnamed)
        name = next((name for name in named if _specific(name)), rest[0])
        name = name if name == rest[0] else _specific(name)
        channels.append(Channel(tuple(times), rest[0], rest[1] if rest[1:] else None, name))
    # An order date and a shipping date are two things; the channels' times are all called alike.
    headings = {
        re.sub(r"\d", "", _specific(_specific(c.times[0]).replace(_specific(c.name), "")))
        for c in channels
    }
    distinct = len({channel.name for channel in channels}) == len(channels)
    return channels if len(headings) == 1 and distinct else []


def _specific(name: str) -> str:
    """What a name says beyond "time" or "value"."""
    return _GENERIC.sub("", name).strip(" _-.:/")
