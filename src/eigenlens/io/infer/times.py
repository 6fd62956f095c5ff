"""Timestamps in the usual spellings, also mixed in one column or split over several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import polars as pl

from eigenlens.io.infer.zones import ZONE, first_offset, minutes_east
from eigenlens.table.schema import Schema

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_TIME = (
    r"(?:(?P<half>上午|下午) ?)?(?P<hour>\d{1,2})[:.h时](?P<minute>\d\d)分?"
    r"(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?秒?)?(?: ?(?P<noon>[ap])(?:\.?m\.?|\b))?"
    rf" ?{ZONE}"
)
_STAMP = (
    rf"^(?:[a-z]+[-,]? ?)??(?P<a>\d{{4}}|\d\d?)[-/.年 ] ?(?P<b>\d\d?|{_MONTH})[-/.月, ]+"
    rf"(?P<c>\d{{4}}|\d\d?)日?(?:[t_:, -]+{_TIME})?$"
)
_RESPELLINGS = (
    (r"^(\w+ \w+ \d+) (\d+:[\d:]+(?: [a-z]+)?) (\d{4})$", "${1} ${3} ${2}"),
    (rf"^(?:[a-z]+,? )?({_MONTH})\.?[ -](\d\d?)(?:st|nd|rd|th)?[, -]+(\d{{4}})", "${2} ${1} ${3}"),
    (rf"^({_MONTH})[ -](\d{{4}}|\d\d)$", "1 ${1} ${2}"),
    (r"^((?:19|20)\d\d)[-/年](\d\d?)月?$", "${1}-${2}-1"),
    (r"^((?:19|20)\d\d)(0[1-9]|1[0-2])$", "${1}-${2}-1"),
    (r"^([0-3]\d)年", "20${1}年"),
    (r"^((?:19|20)\d\d)年$", "${1}-1-1"),
    (r"^((?:19|20)\d{6})[t_ ]?(\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)( |$)", "${1}-${2}-${3}${4}"),
    (r"日 ?(\d\d?)[时点]$", "日 ${1}:00"),
    (r" 00:00:00(?:\.0+)? (\d)", " ${1}"),
    (r"^(\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?) (\d+[-/.]\w+[-/.]\d+)$", "${2} ${1}"),
    (r"^(\d+[-/.]\w+[-/.]\d+[ t]\d\d?)$", "${1}:00"),
)
_TIME_OF_DAY = rf"(?i)^\s*-?(\d+ days? )?\d*{_TIME}\s*$"
_EPOCH = r"^1\d{9}(\d{3}){0,3}(\.\d+)?$"
COMPACT_HOUR = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-4])([0-5]\d)?$"
_QUARTER = r"(?i)^\s*(\d{4})(?:[- 年]?q([1-4])|年第?([1-4一二三四])季度?)\s*$"
_QUARTER_MONTHS = dict(zip("1234一二三四", ("1", "4", "7", "10") * 2, strict=True))
_DAY_OR_YEAR_FIRST = r"^\s*(1[3-9]|[23]\d)[-/.]\d\d?[-/.]\d\d?(\D|$)"
_SAMPLE = 2000
CALENDAR = {
    "year": (r"year|yr|yyyy|jahr|année|año|年|年份|年度", 1800, 2200),
    "month": (r"month|mon|mnth|monat|mois|mes|月|月份", 1, 12),
    "day": (r"day|dd|jour|día|日", 1, 31),
    "hour": (r"hour|hh|stunde|heure|时|小时", 0, 24),
    "minute": (r"minute|分|分钟", 0, 59),
    "second": (r"second|秒", 0, 60),
}
"""The names and ranges of columns that hold one part of a date each."""
_CALENDAR_NAME = re.compile("|".join(f"(?P<{part}>{CALENDAR[part][0]})" for part in CALENDAR))


@dataclass(frozen=True)
class Clock:
    """The columns that hold a row's time, how to join them, and how to read 01/02/2024.

    `has_order` says that the spelling has day and month in an order, unlike 2024-02-01, and
    `sure` that the order was not guessed. `year_first` reads 25-01-14 as in 2025, which no row has
    yet told while the `year_is_open`. `offset` is the first row's, in minutes east of UTC.
    """

    columns: tuple[str, ...]
    template: str = "{}"
    day_first: bool = False
    sure: bool = field(default=True, compare=False)
    has_order: bool = field(default=True, compare=False)
    offset: int | None = field(default=None, compare=False)
    year_first: bool = False
    year_is_open: bool = field(default=False, compare=False)

    @staticmethod
    def as_saved(columns: Sequence[str], saved: Schema) -> "Clock":
        """The clock that reads these columns as a model's table was read."""
        return Clock(tuple(columns), day_first=bool(saved.day_first), year_first=saved.year_first)

    @property
    def is_settled(self) -> bool:
        """Whether later rows have nothing to tell of the order."""
        return self.sure and not self.year_is_open

    def read(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's time, null where it is unreadable. Times with an offset become UTC."""
        first = frame[self.columns[0]]
        if len(self.columns) == 1 and first.dtype in (pl.Datetime, pl.Date):
            return first.cast(pl.Int64).cast(_naive(first.dtype)).cast(pl.Datetime("us"))
        plain = len(self.columns) == 1 and first.dtype == pl.String
        if plain and (times := _iso(first)) is not None:
            return times
        return _parse(self._spelled(frame), self)

    def zoned_by(self, frame: pl.DataFrame) -> "Clock":
        """The clock with the offset of these rows."""
        cells = frame[self.columns[0]].drop_nulls()
        if getattr(cells.dtype, "time_zone", None) and len(cells):
            frame = cells.head(1).dt.to_string("%F %R%:z").to_frame()
        return replace(self, offset=first_offset(_fields(self._spelled(frame))))

    def is_order_guessed(self, frame: pl.DataFrame) -> bool:
        """Whether sorting these rows would rest on a guess at which number is the day."""
        if self.sure or (times := self.read(frame).drop_nulls()).is_sorted():
            return False
        other = replace(self, day_first=not self.day_first).read(frame).drop_nulls()
        return not times.is_sorted(descending=True) and not times.rank().equals(other.rank())

    def _spelled(self, frame: pl.DataFrame) -> pl.Series:
        parts = [frame[name].alias(str(i)) for i, name in enumerate(self.columns)]
        if parts[0].dtype != pl.Date:
            parts[0] = _without_serials(parts[0].cast(pl.String), self.columns[0].lower())
        if len(parts) > 1:  # a date is often written once, in a cell merged over its times
            parts[0] = parts[0].fill_null(strategy="forward")
        texts = [pl.col(p.name).cast(pl.String).str.replace(r"^(\d+)\.0$", "${1}") for p in parts]
        cells = pl.DataFrame(parts).select(pl.format(self.template, *texts)).to_series()
        return _without_periods(cells)

    def settled_by(self, frame: pl.DataFrame) -> "Clock":
        """The clock after what some later rows tell of the order."""
        if self.year_is_open:
            return self._with_year(frame)
        return self._proven_by(frame) or self

    def ordered_by(self, frame: pl.DataFrame, saved: Schema | None) -> "Clock":
        """Put day or month first: as the rows prove, else as was `saved`, else as runs smoother."""
        if saved and saved.year_first and self._first(frame).str.contains(_DAY_OR_YEAR_FIRST).all():
            return replace(self, year_first=True, has_order=False)
        if proven := self._proven_by(frame):
            return proven._with_year(frame)
        cells, usual = self._first(frame), saved.day_first if saved else None
        if not cells.str.contains(r"(^|[a-zA-Z][- ])\d\d?[-/.]\d\d?[-/.]\d").any():
            return replace(self, has_order=False)
        if (dotted := cells.str.contains(r"^\s*\d+\.\d+\.").any()) or usual is not None:
            return replace(self, day_first=dotted if usual is None else usual)
        clocks = [replace(self, day_first=first, sure=False) for first in (False, True)]
        return min(clocks, key=lambda clock: _greatest_leap(clock.read(frame)))

    def _first(self, frame: pl.DataFrame) -> pl.Series:
        return frame[self.columns[0]].cast(pl.String).alias("cell")

    def _proven_by(self, frame: pl.DataFrame) -> "Clock | None":
        """The order of day and month that reads more of these rows, if one does."""
        clocks = [replace(self, day_first=first, sure=True) for first in (False, True)]
        unread = [clock.read(frame).null_count() for clock in clocks]
        return clocks[unread[1] < unread[0]] if unread[0] != unread[1] else None

    def _with_year(self, frame: pl.DataFrame) -> "Clock":
        """Put the year first where the day first makes years of days, and not of months' ends."""
        own = replace(self, year_is_open=False)
        if not self._first(frame).str.contains(_DAY_OR_YEAR_FIRST).all():
            return own
        other = replace(own, year_first=True, has_order=False)
        times, others = own.read(frame), other.read(frame)
        if (dates := times.dt.date().drop_nulls()).n_unique() < 2:
            return replace(self, year_is_open=True)
        if others.null_count() > times.null_count() or dates.dt.month_end().equals(dates):
            return own
        return other if 10 * _greatest_leap(others) < _greatest_leap(times) else own


def holds_times(cells: pl.Series) -> bool:
    """Whether nearly every cell that is filled is a date, a time of day or both."""
    cells = cells.alias("cell").drop_nulls().head(200)
    if cells.dtype != pl.String:
        return cells.dtype.is_temporal()
    likely = cells.str.contains(r"\d[-/.:年 Qq]|[-/ ]\d|\d{8}")
    if not len(cells) or likely.sum() < 0.8 * len(cells):
        return False
    undated = cells.str.contains(_TIME_OF_DAY) & cells.str.contains(r"[:时]|\.\d\d\.")
    frame = cells.filter(~undated).to_frame()
    clocks = (Clock(("cell",), day_first=first) for first in (False, True))
    return any(clock.read(frame).null_count() <= 0.2 * len(cells) for clock in clocks)


def calendar_part(name: str) -> str | None:
    """The part of a date that a column of this name holds."""
    found = _CALENDAR_NAME.fullmatch(name)
    return found.lastgroup if found else None


def find_clock(sample: pl.DataFrame, saved: Schema | None) -> Clock | None:
    """The reading of some time columns that tells most rows apart; None if they hold no date."""
    parts = {part: name for name in sample.columns if (part := calendar_part(name.lower()))}
    names = sample.columns[:3]
    clocks = [Clock((name,)) for name in names]
    clocks += [Clock((a, b), "{} {}") for a, b in pairwise(names)]
    count = next((i for i, part in enumerate(CALENDAR) if part not in parts), len(CALENDAR))
    if count:
        fields = ["{}"] * count + ["1", "1", "1", "0", "00", "00"][count:]
        template = "{}-{}-{} {}:{}:{}".format(*fields)
        clocks.append(Clock(tuple(parts[part] for part in list(CALENDAR)[:count]), template))
    sample = sample.head(_SAMPLE)
    best, most = None, (0, 0)
    for clock in (clock.ordered_by(sample, saved) for clock in clocks):
        times = clock.read(sample).drop_nulls()
        merit = (times.n_unique(), len(clock.columns))
        if 2 * len(times) > sample[clock.columns[0]].count() and merit > most:
            best, most = clock, merit
    return best and best.zoned_by(sample)


def _naive(dtype: pl.DataType) -> pl.DataType:
    return pl.Datetime(dtype.time_unit) if isinstance(dtype, pl.Datetime) else dtype


def _greatest_leap(times: pl.Series) -> int:
    return int(times.to_physical().diff().abs().fill_null(0).sort()[-1])


def _without_serials(cells: pl.Series, name: str) -> pl.Series:
    """Spell out the days since 1900 that a spreadsheet shows when a date has lost its format."""
    serial = cells.str.contains(r"^[2-5]\d{4}([.,]\d+)?$").fill_null(False)
    # Under the name "time" such numbers may also be seconds, which would not all lie in 2009-2036.
    timed = name in ("time", "时间", "zeit") and cells.str.contains(r"^4\d{4}\b").all()
    if not serial.any() or not (timed or re.search("dat(e|um)|stamp|日期", name)):
        return cells
    days = cells.str.replace(",", ".").cast(pl.Float64, strict=False) - 25569
    times = ((days * 86400).round() * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    return times.cast(pl.String).zip_with(serial, cells)


def _without_periods(cells: pl.Series) -> pl.Series:
    """Spell out 2010Q1 as its first day, and 2024011300, which alone might be Unix time."""
    if cells.str.contains(COMPACT_HOUR).all():
        return cells.str.pad_end(14, "0")
    turned = cells.str.replace(r"^([Qq][1-4])[- /]?(\d{4})$", "${2}${1}")
    if not (quarterly := turned.str.contains(_QUARTER).fill_null(False)).any():
        return cells
    months = turned.str.replace(_QUARTER, "${2}${3}").replace(_QUARTER_MONTHS)
    return (turned.str.extract(_QUARTER, 1) + "-" + months).zip_with(quarterly, cells)


def _iso(cells: pl.Series) -> pl.Series | None:
    """The commonest spelling by the quickest route, if every cell has it."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?Z?$").all():
        return None
    plain = pl.first().str.replace("T", " ", literal=True).str.strip_suffix("Z")
    times = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return cells.to_frame().select(times).to_series()


def _fields(cells: pl.Series) -> pl.DataFrame:
    """Each cell, and the groups of `_STAMP` in it."""
    cell = pl.col("cell")
    text = cell.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" '")
    text = text.str.replace_all(r":(\d)\b", ":0${1}").str.replace(r" ?\([a-z ]+\)$", "")
    for pattern, spelling in _RESPELLINGS:
        text = text.str.replace(pattern, spelling)
    fields = cells.alias("cell").to_frame().select(cell, text.str.extract_groups(_STAMP).alias("f"))
    return fields.unnest("f")


def _parse(cells: pl.Series, clock: Clock) -> pl.Series:
    cell = pl.col("cell")
    # Seconds, milliseconds and finer since 1970 all start with the same ten digits.
    micros = cell.str.replace(".", "", literal=True).str.pad_end(16, "0").str.head(16)
    epoch = pl.when(cell.str.contains(_EPOCH)).then(micros).cast(pl.Int64).cast(pl.Datetime("us"))
    spelled = _date(clock) + _time(zoned=clock.offset is not None)
    return _fields(cells).select(pl.coalesce(spelled, epoch)).to_series()


def _field(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _date(clock: Clock) -> pl.Expr:
    a, b, c = map(_field, "abc")
    named = pl.col("b").str.head(3).replace_strict(_MONTHS, list(range(1, 13)), default=None)
    year_first = (a > 31) | ((c <= 31) & clock.year_first)
    swapped = ~year_first & named.is_null() & (not clock.day_first)
    year = pl.when(year_first).then(a).otherwise(c)
    year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.when(swapped).then(a).otherwise(pl.coalesce(b, named))
    day = pl.when(year_first).then(c).when(swapped).then(b).otherwise(a)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    return date.cast(pl.Datetime("us"))


def _time(zoned: bool) -> pl.Expr:
    half = pl.coalesce("noon", "half")
    hour = _field("hour").fill_null(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["p", "下午"]))
    ahead = minutes_east(zoned=zoned).fill_null(0)
    return pl.duration(
        hours=hour.cast(pl.Int64),
        minutes=(_field("minute").fill_null(0) - ahead).cast(pl.Int64),
        seconds=_field("second").fill_null(0),
        microseconds=pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0),
        time_unit="us",
    )
