"""The known faults: a list with their times, or a column of 0 and 1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.core.series import true_runs
from eigenlens.errors import InputError, listing
from eigenlens.io.infer.names import words_of
from eigenlens.io.infer.times import find_clock, holds_times
from eigenlens.io.lists import read_list
from eigenlens.messages import setting, tr
from eigenlens.monitor.readings import mode_names
from eigenlens.table.schema import Schema
from eigenlens.table.selection import row_places
from eigenlens.table.table import Table
from eigenlens.table.time_order import moment_after

_HEADINGS = {
    "end": r"\b(end(ed|time|date)?\b|stop|until|finish|repair)|^to$|结束|恢复|终止",
    "start": r"start|begin|^from$|onset|time|date|when|^row$|^at$|开始|起始|时间|日期",
    "asset": r"asset|unit|machine|设备|机组",
}
"""Each pattern is sought in a heading, as `words_of` spells it."""
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?")


@dataclass(frozen=True)
class KnownFault:
    """A fault over the table's `rows`, by position. `before` are the rows that lead up to it and
    are not known to be healthy. A fault that is `listed` may have shown before it was noticed.
    """

    name: str
    asset: str
    rows: np.ndarray
    before: np.ndarray
    listed: bool = False
    instant: bool = False


def known_faults(
    faults: Any, table: Table, assets: np.ndarray, asset_column: str | None
) -> tuple[list[KnownFault], np.ndarray]:
    """The faults, and which rows are known to be healthy. The table is in time order."""
    if isinstance(faults, str) and faults in (*table.columns, *table.aside.columns):
        return _labelled(table.column(faults), assets)
    if isinstance(faults, str | PathLike) and not Path(faults).is_file():
        raise InputError(
            tr(
                "{option} takes a file that lists faults, or a column of 0 and 1; {given!r} is "
                "neither a file nor one of the further columns, which are {columns}",
                option=setting("faults"),
                given=str(faults),
                columns=listing(map(repr, table.aside.columns)) or tr("none"),
            )
        )

    def begins_with_a_start(log: pl.DataFrame) -> bool:
        return any(_holds_moments(log[name].head(1), table) for name in _headed(log, "start"))

    listed = _listed(read_list(faults, begins_with_a_start).cells, table, assets, asset_column)
    healthy = np.ones(table.n_rows, bool)
    for fault in listed:
        healthy[fault.rows] = False
    return listed, healthy


def _labelled(labels: np.ndarray, assets: np.ndarray) -> tuple[list[KnownFault], np.ndarray]:
    names = mode_names(labels, len(assets))
    if odd := sorted(set(names.tolist()) - {"", "0", "1"}):
        raise InputError(
            tr(
                "a column of faults holds 1, 0 or nothing; got {values}",
                values=listing(map(repr, odd)),
            )
        )
    faults = []
    for asset in np.unique(assets).tolist():
        own = np.flatnonzero(assets == asset)
        known = np.maximum.accumulate(np.arange(1, len(own) + 1) * (names[own] != ""))
        for start, stop in true_runs(names[own] == "1").tolist():
            unknown_from = known[start - 1] if start else 0
            faults.append(KnownFault("", asset, own[start:stop], own[unknown_from:start]))
    return sorted(faults, key=lambda fault: fault.rows[0]), names == "0"


def _listed(
    log: pl.DataFrame, table: Table, assets: np.ndarray, asset_column: str | None
) -> list[KnownFault]:
    roles = _roles(log, asset_column, table)
    places, timed = row_places(table), table.times is not None
    starts = _places(_joined(log, roles["start"]), table, 0)
    ends = _places(_joined(log, roles.get("end", roles["start"])), table, 1)
    rest = log.drop(name for names in roles.values() for name in names)
    words = next((cells for cells in rest if cells.str.contains(r"\p{L}").any()), None)
    machines = mode_names(log[roles["asset"][0]].to_list() if "asset" in roles else "", len(log))
    faults = []
    for i, (start, end, asset) in enumerate(zip(starts, ends, machines.tolist(), strict=True)):
        if np.isnan(start) or end < start:
            raise InputError(
                tr(
                    "fault {number} of the list has no start, or ends before it starts",
                    number=i + 1,
                )
            )
        own = np.flatnonzero(assets == asset) if asset else np.arange(len(places))
        later, reached = places[own] >= start, ~(places[own] >= end if timed else places[own] > end)
        rows = own[later & reached] if (later & reached).any() else own[later][:1]
        inside = len(own) and not (end <= places[own[0]] if timed else end < places[own[0]])
        name = "" if words is None else words[i] or ""
        faults.append(
            KnownFault(name, asset, rows if inside else own[:0], own[:0], True, "end" not in roles)
        )
    return faults


def _headed(log: pl.DataFrame, role: str, taken: Sequence[str | None] = ()) -> list[str]:
    free = (name for name in log.columns if name not in taken)
    return [name for name in free if re.search(_HEADINGS[role], words_of(name))]


def _roles(log: pl.DataFrame, asset_column: str | None, table: Table) -> dict[str, list[str]]:
    """The columns headed as the start, the end and the machine, best first.

    A heading such as "Repair action" or "Downtime" is no moment, as its cells show.
    """
    ends = [name for name in _headed(log, "end") if _holds_moments(log[name], table)]
    starts = _headed(log, "start", [asset_column, *ends])
    starts = [name for name in starts if _holds_moments(log[name], table)] or starts
    machines = [name for name in log.columns if name == asset_column]
    if asset_column is not None and not machines:
        machines = _headed(log, "asset", [*starts, *ends])[:1]
    found = {"start": starts, "end": ends, "asset": machines}
    roles = {role: names for role, names in found.items() if names}
    if "start" not in roles:
        raise InputError(
            tr(
                "a list of faults needs a column `start`, and may have `end` and a description; "
                "this one has {columns}",
                columns=listing(map(repr, log.columns)),
            )
        )
    return roles


def _holds_moments(cells: pl.Series, table: Table) -> bool:
    """Times or spreadsheets' serial dates; for a table without timestamps, any numbers too."""
    numbers = r"^-?\d[\d.,]*$" if table.times is None else r"^[2-5]\d{4}\b"
    dated = cells.filter(cells.str.contains(r"\d"))  # an end may be "open", which is then refused
    return 2 * len(dated) >= cells.count() and (
        dated.str.contains(numbers).all() or holds_times(dated)
    )


def _joined(log: pl.DataFrame, names: list[str]) -> pl.Series:
    """The first of these columns, or a date with the time of day that another one has."""
    of_day = [name for name in names if log[name].str.contains(r"^\d\d?:\d\d").any()]
    date = log[next((name for name in names if name not in of_day), names[0])]
    if not of_day or date.str.contains(":").any():
        return date
    return (date + " " + log[of_day[0]]).fill_null(date)


def _places(cells: pl.Series, table: Table, after: int) -> np.ndarray:
    """Times, or without timestamps what a range counts in. An end covers all that it names."""
    texts, offset = cells.to_list(), table.schema.offset
    if table.times is None:
        if (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
            return numbers.to_numpy()
        raise InputError(
            tr("the data has no timestamps, so list the faults by their rows' numbers")
        )
    if not all(_ISO_DATE.match(text) for text in texts if text):
        texts = _in_iso(cells, table.schema)
    return np.array([moment_after(t, after, offset) if t else "NaT" for t in texts], "M8[us]")


def _in_iso(cells: pl.Series, schema: Schema) -> list[str | None]:
    """The times in ISO 8601. A date stays a whole day, and one with a zone keeps its moment."""
    frame = cells.to_frame("date")
    if (clock := find_clock(frame, schema)) is None:
        raise InputError(
            tr("column {name!r} of the list of faults holds no times", name=cells.name)
        )
    times, zone = clock.read(frame), "" if clock.offset is None else "Z"
    spelled = times.dt.to_string(f"%FT%T{zone}").str.replace(r"(T\d\d:\d\d):00", "$1")
    dates = spelled.str.strip_suffix("T00:00")
    timed = cells.str.contains(":") | cells.str.contains(r"^\d+[.,]\d+$").any()  # serial dates
    return spelled.zip_with(timed.fill_null(False), dates).to_list()
