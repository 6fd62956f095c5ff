"""The times of readings as microseconds for the aligner, and back as the rows' times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.align.grid import SECOND
from eigenlens.io.findings import order_notes
from eigenlens.io.formats.typed import elapsed_text
from eigenlens.io.infer.cells import read_numbers
from eigenlens.io.infer.times import Clock, find_clock
from eigenlens.messages import tr
from eigenlens.table.schema import Schema
from eigenlens.table.time_order import local_times, zone_text

_DAY = 86_400 * SECOND
_SAMPLE = 2000


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """`moments` has a number or null for each reading, and `spelled` writes the rows' times."""

    moments: pl.Series
    spelled: Callable[[np.ndarray], pl.Series]
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(cells: pl.DataFrame, tags: pl.Series, decimal: str, saved: Schema | None) -> "TimeAxis":
        """From dates, from times of day, or from numbers, which count as seconds."""
        distinct = cells.unique(maintain_order=True)
        if clock := find_clock(distinct.gather_every(distinct.height // _SAMPLE + 1), saved):
            spelled = partial(_dates, offset=clock.offset)
            return TimeAxis(_dated(cells, distinct, clock), spelled, order_notes(clock))
        first = cells.to_series().alias("cell")
        if (moments := _of_day(first, tags)).count():
            elapsed = first.str.contains(r"^(2[4-9]|[3-9]\d|\d{3,}):").any()
            return TimeAxis(moments, partial(_times_of_day, wrapped=not elapsed))
        seconds = pl.Series(read_numbers(first, decimal)[0] * SECOND, nan_to_null=True)
        if (moments := seconds.round().cast(pl.Int64, strict=False)).count():
            return TimeAxis(moments, lambda times: pl.Series(times.astype(np.int64) / SECOND))
        raise InputError(
            tr(
                "the readings' times in {columns} cannot be read",
                columns=listing(map(repr, cells.columns)),
            )
        )


def _dated(cells: pl.DataFrame, distinct: pl.DataFrame, clock: Clock) -> pl.Series:
    """Tags share their times, so each spelling is read once, unless it rests on the row above."""
    if cells.to_series().has_nulls():
        return clock.read(cells).to_physical()
    read = distinct.with_columns(clock.read(distinct).to_physical().alias(""))
    return cells.join(read, on=cells.columns, how="left", maintain_order="left")[""]


def _of_day(cells: pl.Series, tags: pl.Series) -> pl.Series:
    """Each tag's clock runs on past midnight, wherever it falls back by half a day or more."""
    parts = cells.str.replace(",", ".").str.extract_groups(
        r"(?i)^(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])m)?$"
    )
    hours, minutes, seconds = (parts.struct[i].cast(pl.Float64) for i in range(3))
    half = parts.struct[3].str.to_lowercase()
    hours = hours.zip_with(half.is_null(), hours % 12 + 12 * (half == "p").cast(pl.Float64))
    moments = ((3600 * hours + 60 * minutes + seconds.fill_null(0)) * SECOND).round().cast(pl.Int64)
    days = (pl.col("at").diff() < -_DAY // 2).fill_null(False).cum_sum().over("tag").cast(pl.Int64)
    return pl.DataFrame({"at": moments, "tag": tags}).select(pl.col("at") + days * _DAY).to_series()


def _dates(times: np.ndarray, offset: int | None) -> pl.Series:
    local = local_times(times, offset)
    daily = offset is None and not (local.astype(np.int64) % _DAY).any()
    return pl.Series(local).dt.to_string("%F" if daily else f"%F %T%.f{zone_text(offset)}")


def _times_of_day(times: np.ndarray, wrapped: bool) -> pl.Series:
    micros = times.astype(np.int64) % _DAY if wrapped else times.astype(np.int64)
    return pl.select(elapsed_text(pl.lit(pl.Series(micros).cast(pl.Duration("us"))))).to_series()
