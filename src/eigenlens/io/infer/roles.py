"""Give each column a role, from its name, its statistics and what the user said."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from eigenlens.io.align.quality import OPC_DA_GOOD
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.infer.times import CALENDAR, COMPACT_HOUR, calendar_part, holds_times
from eigenlens.io.options import ReadOptions, pick_columns
from eigenlens.messages import setting, tr
from eigenlens.table.reasons import Reason
from eigenlens.table.schema import Column, Role
from eigenlens.table.spectrum import wavelengths

Assignment = tuple[Role, Reason]
_MEASUREMENT: Assignment = ("measurement", "")
_FLAG: Assignment = ("label", "0/1 flag")
_COUNTER: Assignment = ("identifier", "row counter")
_GUESSES = {_FLAG[1], _COUNTER[1], "evenly spaced", "group number", "code", "category code"}
_MAX_CODES = 30
_COMPACT_DATE = r"^\s*(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])?(\.0)?\s*$"


def declared_roles(
    names: Sequence[str],
    options: ReadOptions,
    labels: Sequence[str],
    descriptions: Mapping[str, str],
    excluded_by: Mapping[str, Sequence[str]],
) -> dict[str, Assignment]:
    """The roles that the user gave. `exclude` may take some of `columns` back."""
    declarations: list[tuple[str, Sequence[str], Assignment]] = [
        (setting("columns"), options.columns, _MEASUREMENT),
        *((setting(key), wanted, ("label", "excluded")) for key, wanted in excluded_by.items()),
        (setting("exclude"), options.exclude, ("label", "excluded")),
        (tr("the target or group"), labels, ("label", "target")),
        (setting("id"), options.id, ("identifier", "identifier")),
        (setting("time"), options.time, ("time", "time")),
    ]
    roles = {
        name: assignment
        for option, wanted, assignment in declarations
        for name in pick_columns(wanted, names, option, descriptions)
    }
    placed = pick_columns(excluded_by.get("supplementary", ()), names, "", descriptions)
    return roles | {
        name: ("label", "supplementary") for name in placed if roles[name][1] == "excluded"
    }


def with_role(column: Column, assignment: Assignment) -> Column:
    """The same column in another role."""
    return replace(column, role=assignment[0], reason=assignment[1])


@dataclass(frozen=True, eq=False)
class RoleInference:
    """Decides roles from statistics: first those of the `sample`, then those of all rows."""

    sheet: Sheet
    sample: pl.DataFrame
    declared: dict[str, Assignment]
    only_declared: bool
    keep_constant: bool

    def columns(self, stats: ColumnStats, sentinels: tuple[float, ...]) -> tuple[Column, ...]:
        """Every column with its role."""
        facts = _Facts(stats, *stats.ranges(sentinels))
        assignments = [self._alone(j, facts) for j in range(len(self._names))]
        assignments = self._together(assignments, facts)
        units, descriptions = self.sheet.header.units, self.sheet.header.descriptions
        return tuple(
            Column(
                name,
                *self._final(j, assignment, facts),
                units.get(name, ""),
                descriptions.get(name, ""),
            )
            for j, (name, assignment) in enumerate(zip(self._names, assignments, strict=True))
        )

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return self.sheet.header.names

    @cached_property
    def _words(self) -> list[str]:
        return list(map(words_of, self._names))

    def _alone(self, j: int, facts: "_Facts") -> Assignment:
        name, stats = self._names[j], facts.stats
        if name in self.sheet.given:
            return _MEASUREMENT
        worded = not facts.numbers[j] or stats.words[j] or stats.codes[j]
        if worded and (assignment := self._textual(j, facts)):
            return assignment
        if name in self.sheet.index:
            return "identifier", "index"
        if 0 < stats.censored[j] == facts.numbers[j]:
            return "label", "text"
        if stats.whole[j] and (assignment := self._integral(j, facts)):
            return assignment
        if 2e4 < facts.low[j] <= facts.high[j] < 6e4 and means(self._words[j], "date"):
            return "time", "time"
        if stats.share("rising", j) + stats.share("flat", j) > 0.9 and facts.low[j] < facts.high[j]:
            first = j == 0 and stats.n_rows >= 20
            if means(self._words[j], "time") and (name != "T" or stats.share("even", j) > 0.9):
                return "time", "time"
            if (
                first
                and name in self.sheet.header.unnamed
                and 1e9 < facts.low[j] < facts.high[j] < 2e9
            ):
                return "time", "time"
            if first and stats.share("even", j) > 0.99:
                return "time", "evenly spaced"
        return _MEASUREMENT

    def _textual(self, j: int, facts: "_Facts") -> Assignment | None:
        """The role of a column of text; None if it is numbers with words for missing values."""
        stats, cells = facts.stats, self.sample.to_series(j)
        numbers, words, codes = facts.numbers[j], stats.words[j], stats.codes[j]
        if codes > numbers or not numbers:
            if holds_times(cells):
                return "time", "time"
            if not (numbers or words or codes):
                plain = cells.dtype in (pl.String, pl.Null) or cells.dtype.is_numeric()
                return ("empty", "empty") if plain else ("label", "text")
        readings = not stats.whole[j] and 20 * numbers > words
        if (codes <= 1 or 10 * codes < numbers) and (numbers > words + codes or readings):
            return None
        distinct = stats.whole[j] and cells.drop_nulls().n_unique() > 0.95 * len(cells)
        if distinct or means(self._words[j], "identifier"):
            return "identifier", "identifier"
        return "label", "mixed text" if numbers else "text"

    def _integral(self, j: int, facts: "_Facts") -> Assignment | None:
        stats, words, low, high = facts.stats, self._words[j], facts.low[j], facts.high[j]
        unnamed = self._names[j] in self.sheet.header.unnamed and not self.sheet.header.positional
        if (part := calendar_part(words)) and CALENDAR[part][1] <= low <= high <= CALENDAR[part][2]:
            return "time", "time"
        if means(words, "time") and max(1e7, high / 2) < low:
            return "time", "time"
        if means(words, "identifier") and low in (0, 1) and stats.share("up", j) == 1:
            return "identifier", "row number"
        if means(words, "identifier") or (low >= 1e9 and self._all_match(j, r"^\d+[BT]$")):
            return "identifier", "identifier"
        ordered = max(stats.share("rising", j) + stats.share("flat", j), stats.share("down", j))
        if 1.9e5 < low < high < 2.1e7 and ordered > 0.9 and self._all_match(j, _COMPACT_DATE):
            return "time", "time"
        if low > 1.9e9 and ordered > 0.9 and self._all_match(j, COMPACT_HOUR):
            return "time", "time"
        numbering = means(words, "numbering") or (unnamed and j == 0)
        if numbering and low < high and (unnamed or stats.share("rising", j) > 0.95):
            return "identifier", "row number"
        if high == OPC_DA_GOOD and words.endswith(("quality", "status", "质量")):
            return "label", "quality code"
        if low >= 0 and high <= 1 and (means(words, "outcome") or re.match("(is|has) ", words)):
            return "label", "0/1 outcome"
        coded = high - low <= _MAX_CODES and (low <= _MAX_CODES or self._few_values(j))
        if coded and means(words, "outcome"):
            return "label", "category code"
        if low == high:
            return None
        if max(stats.share("up", j), stats.share("down", j)) >= 0.9:
            if means(words, "time") or (low >= 1800 and high <= 2200):
                return "time", "time"
            if stats.n_rows >= 20 or (stats.n_rows >= 5 and low in (0, 1)):
                return _COUNTER
        if low >= 0 and high <= 1:
            return _FLAG
        if coded and means(words, "category"):
            return "label", "category code"
        stepwise = stats.share("up", j) + stats.share("flat", j) > 0.9999
        if stepwise and means(words, "time"):
            return "time", "time"
        # Units may be numbered from anywhere if the next column counts the rows of each.
        counted = len(self._names) > 1 and stats.share("flat", 0) <= stats.share("up", 1) < 1
        if j == 0 and stats.n_rows >= 20 and stepwise and (low in (0, 1) or counted):
            return "identifier", "group number"
        return ("label", "code") if 20 * stats.padded[j] > facts.numbers[j] else None

    def _all_match(self, j: int, pattern: str) -> bool:
        return self.sample.to_series(j).cast(pl.String).str.contains(pattern).all()

    def _few_values(self, j: int) -> bool:
        """Large codes, such as lots 101 to 104, come in few values; readings come in many."""
        return self.sample.to_series(j).n_unique() <= min(8, self.sample.height / 3)

    def _together(self, assignments: list[Assignment], facts: "_Facts") -> list[Assignment]:
        """Revise what only the other columns can tell."""
        if self.sheet.header.positional and not self.sheet.given:
            count = _clock_columns(self.sample, facts)
            assignments[:count] = [("time", "time")] * count
        if (places := wavelengths(self._names)) is not None:
            axis = np.isfinite(places)
            for j, assignment in enumerate(assignments):
                if axis[j] and assignment[1] in _GUESSES:
                    assignments[j] = _MEASUREMENT
                elif not axis[j] and assignment == _MEASUREMENT:
                    assignments[j] = "label", "not spectral"
        varying = np.array([v == _MEASUREMENT for v in assignments]) & (facts.low < facts.high)
        fractional = np.count_nonzero(varying & ~facts.stats.whole)
        continuous = np.count_nonzero(
            varying & (~facts.stats.whole | (facts.high - facts.low > 20))
        )
        # Among small counts or ratings, a column that stays within 0 and 1 is one more of them.
        counts = not fractional and 2 * continuous <= varying.sum()
        undone = {_FLAG[1], "group number"} if counts else set()
        if continuous == 1 and assignments.count(_FLAG) > 2:
            undone.add(_FLAG[1])
        if varying.sum() < (2 if facts.stats.n_rows < 20 else 1):
            undone |= _GUESSES - {_FLAG[1]}
        return [
            _MEASUREMENT if assignment[1] in undone else assignment for assignment in assignments
        ]

    def _final(self, j: int, assignment: Assignment, facts: "_Facts") -> Assignment:
        name = self._names[j]
        if name in self.declared:
            if self.declared[name] == _MEASUREMENT and not facts.numbers[j]:
                return assignment if assignment[0] in ("empty", "time") else ("label", "text")
            assignment = self.declared[name]
        elif self.only_declared and assignment == _MEASUREMENT:
            return "label", "unselected"
        elif name in self.sheet.labels and assignment == _MEASUREMENT:
            return "label", "not spectral"
        fixed = facts.low[j] == facts.high[j] and name not in self.sheet.given
        if assignment == _MEASUREMENT and fixed and not self.keep_constant:
            return "constant", "constant"
        return assignment


@dataclass(frozen=True, eq=False)
class _Facts:
    stats: ColumnStats
    low: np.ndarray
    high: np.ndarray
    numbers: np.ndarray


def _clock_columns(sample: pl.DataFrame, facts: _Facts) -> int:
    """How many leading columns are a logger's hour, minute, second and its fraction."""
    if sample.width < 5 or sample.height < 100 or not facts.stats.whole[:3].all():
        return 0
    if not ((facts.low[:3] >= 0) & (facts.high[:3] < [24, 60, 60])).all():
        return 0
    seconds = sample[:, :3].cast(pl.Float64, strict=False).to_numpy() @ [3600, 60, 1]
    if not (np.diff(seconds) >= 0).mean() > 0.99:
        return 0
    if facts.stats.share("rising", 3) > 0.8 and facts.low[3] >= 0 and facts.high[3] <= 1e6:
        return 4
    return 3 if facts.high[2] - facts.low[2] > 30 else 0
