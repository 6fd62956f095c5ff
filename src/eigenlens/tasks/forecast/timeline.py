"""Put a table's rows in time order and at even steps, so that a window means a span of time."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.table import Table
from eigenlens.table.time_order import local_times, time_order
from eigenlens.tasks.forecast.daily_cycle import DayClock

_LONGEST_BREAK = 500  # rows; a longer break is shortened to this, which hardly any window spans
_MAX_REPEATED = 0.01
_MAX_STRETCH = 3
_MIN_STEPS_A_DAY = 3
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class Timeline:
    """Evenly spaced rows, with NaN for an absent one; the last local time; what was changed."""

    rows: Floats
    end: np.datetime64 | None = None
    step: np.timedelta64 | None = None
    n_untimed: int = 0
    n_breaks: int = 0
    uneven: bool = False
    reversed_by: str | None = None
    sorting_notes: tuple[str, ...] = ()
    clock: DayClock | None = None

    def following(self, count: int) -> pl.Series:
        """The times of the next rows, or their numbers where there are no even times."""
        steps = np.arange(1, count + 1)
        if self.end is None or self.step is None:
            return pl.Series("step", steps)
        if self.step < 28 * _DAY or not (months := _whole_months(self.step)):
            return pl.Series("time", self.end + steps * self.step)
        # Counted from the next day, a month's last day leads to the last days of later months.
        shift = _DAY * int((self.end + _DAY).astype("M8[M]") > self.end.astype("M8[M]"))
        start = pl.Series("time", np.full(count, self.end + shift))
        later = start.dt.offset_by(pl.Series([f"{months * step}mo" for step in steps]))
        return pl.Series("time", later.to_numpy() - shift)


def timeline(table: Table) -> Timeline:
    """Sort by time and insert the rows that are missing. Without times, rows stay as they are."""
    rows, times = dense(table.values).astype(np.float64, copy=False), table.times
    if np.isnan(rows).all():
        raise InputError(tr("there is nothing to forecast from: the table has no readings"))
    if times is None or np.count_nonzero(~np.isnat(times)) < 2:
        return _by_counter(table, rows)
    untimed = np.isnat(times)
    rows, times = rows[~untimed], local_times(times[~untimed], table.schema.offset).astype("M8[us]")
    order, told = time_order(times)
    if order is not None:
        rows, times = rows[order], times[order]
    ordered = Timeline(
        rows, n_untimed=int(untimed.sum()), sorting_notes=() if order is None else tuple(told)
    )
    intervals = np.diff(times)
    _refuse_stacked(times)
    step = np.sort(intervals)[len(intervals) // 2]
    strides = np.clip(np.rint(intervals / step), 1, _LONGEST_BREAK).astype(int)
    if strides.sum() > _MAX_STRETCH * len(strides) or np.mean(strides == 1) < 0.7:
        return replace(ordered, uneven=True)
    n_breaks = int(np.count_nonzero(strides > 1))
    if n_breaks:
        spaced = np.full((strides.sum() + 1, rows.shape[1]), np.nan)
        spaced[np.cumulative_sum(strides, include_initial=True)] = rows
        rows = spaced
    clock = _day_clock(times, strides, step)
    return replace(ordered, rows=rows, end=times[-1], step=step, n_breaks=n_breaks, clock=clock)


def _day_clock(times: np.ndarray, strides: np.ndarray, step: np.timedelta64) -> DayClock | None:
    """The step of the day of each row, and of those inserted after it, if steps divide a day."""
    period = float(_DAY / step)
    if not (period.is_integer() and period >= _MIN_STEPS_A_DAY):
        return None
    phases = np.rint((times - times.astype("M8[D]")) / step).astype(int)
    places = np.cumulative_sum(strides, include_initial=True)
    counted = np.repeat(phases - places, np.append(strides, 1)) + np.arange(places[-1] + 1)
    return DayClock(counted % int(period), int(period))


def _by_counter(table: Table, rows: Floats) -> Timeline:
    """A year or a running number gives no length of a step, and may still run backwards."""
    names = [name for name in table.schema.names("time") if name in table.aside.columns]
    counter = table.column(names[0]) if len(names) == 1 else np.empty(0)
    if counter.dtype.kind == "f" and counter.size > 1 and (np.diff(counter) < 0).all():
        return Timeline(_with_cuts(table, rows)[::-1], reversed_by=names[0])
    return Timeline(_with_cuts(table, rows))


def _with_cuts(table: Table, rows: Floats) -> Floats:
    """Rows that were left out come back empty, so that no window joins their neighbours."""
    after = np.flatnonzero(table.cuts)
    lengths = (np.diff(table.row_numbers)[after - 1] - 1).clip(1, _LONGEST_BREAK)
    return np.insert(rows, after.repeat(lengths), np.nan, axis=0) if len(after) else rows


def _refuse_stacked(times: np.ndarray) -> None:
    """A change of the clocks repeats a few times; several series in one table repeat many."""
    repeated = np.flatnonzero(times[1:] == times[:-1])
    if repeated.size > min(max(_MAX_REPEATED * len(times), 60), len(times) / 3):
        raise InputError(
            tr(
                "{n_rows:,} rows repeat another row's time, such as {time}, and a forecast needs "
                "one row for each time; give one series at a time, or exclude the time column to "
                "take the rows as they stand",
                n_rows=repeated.size,
                time=times[repeated[0]].astype("M8[s]"),
            )
        )


def _whole_months(step: np.timedelta64) -> int:
    days = float(step / _DAY)
    months = round(days / 30.44)
    return months if abs(days - months * 30.44) < 1.5 else 0
