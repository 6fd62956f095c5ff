"""Which rows to use: those that meet a condition, lie in ranges of time, and are not named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions, named_column
from eigenlens.messages import setting, tr
from eigenlens.table.conditions import Condition, parse_condition
from eigenlens.table.time_order import local_times, time_range

if TYPE_CHECKING:
    from eigenlens.table.table import Table

_ROW_NUMBERS = re.compile(
    r"(?P<word>(?:.* )?row )?(?P<first>\d{1,15})(?:(?:-|\.\.)(?P<last>\d{1,15}))?"
)


@dataclass(frozen=True)
class RowSelection:
    """The rows that were asked for, and once they are read, how many of how many those were."""

    where: Condition | None = None
    during: tuple[str, ...] = ()
    excluding: tuple[str, ...] = ()
    exclude_rows: tuple[str, ...] = ()
    n_read: int = 0
    n_chosen: int = 0

    @staticmethod
    def of(options: ReadOptions) -> "RowSelection | None":
        """What the options ask for; None for all rows."""
        if not options.selects_rows:
            return None
        conditions = tuple(map(parse_condition, options.where))
        where = (
            Condition("and", conditions) if len(conditions) > 1 else next(iter(conditions), None)
        )
        during, excluding = (
            tuple(part.strip() for text in texts for part in text.split(","))
            for texts in (options.during, options.excluding)
        )
        return RowSelection(where, during, excluding, options.exclude_rows)

    def __str__(self) -> str:
        given = {
            "where": str(self.where or ""),
            "during": ",".join(self.during),
            "excluding": ",".join(self.excluding),
            "exclude_rows": ",".join(self.exclude_rows),
        }
        return " ".join(setting(keyword, text) for keyword, text in given.items() if text)

    def chosen(self, table: "Table", found: set[str]) -> np.ndarray:
        """One bool a row of a batch. `found` gains the names and ranges that mean a row here."""
        chosen = np.full(table.n_rows, not self.during)
        for text in self.during:
            chosen |= (inside := within(table, text, "during"))
            found.update([text] if inside.any() else ())
        for text in self.excluding:
            chosen &= ~(inside := within(table, text, "excluding"))
            found.update([text] if inside.any() else ())
        if self.where is not None:
            chosen &= self.where.met(condition_cells(self.where, table), table.schema.offset)
        if self.exclude_rows:
            chosen &= ~_named(table, self.exclude_rows, found)
        return chosen

    def unmatched(self, found: set[str]) -> list[str]:
        """The names among `exclude_rows` that no row has."""
        names = (name for text in self.exclude_rows if text not in found for name in _split(text))
        return [name for name in names if name not in found]

    def on_columns(self, names: Sequence[str]) -> "RowSelection":
        """The selection, with its condition's columns as the table spells them."""
        return replace(self, where=self.where and on_columns(self.where, names, "where"))


def on_columns(condition: Condition, names: Sequence[str], keyword: str) -> Condition:
    """A condition with its columns as the table spells them; one that it lacks is refused."""
    option = setting(keyword)
    return condition.renamed({c: named_column(c, names, option) for c in condition.columns})


def condition_cells(condition: Condition, table: "Table") -> dict[str, np.ndarray]:
    """The columns that a condition compares."""
    clock = table.clock.columns if table.clock else ()
    return {
        name: shown_places(table)
        if table.times is not None and clock == (name,)
        else table.column(name)
        for name in condition.columns
    }


def row_places(table: "Table") -> np.ndarray:
    """What a range counts in: the rows' times, else the table's counter, else their numbers."""
    if table.times is not None:
        return table.times
    counters = [table.column(name) for name in table.schema.names("time") if name in table.aside]
    counted = len(counters) == 1 and counters[0].dtype.kind == "f"
    return counters[0] if counted else table.row_numbers


def shown_places(table: "Table") -> np.ndarray:
    """The same, with times as the table's own clock shows them."""
    return (
        row_places(table) if table.times is None else local_times(table.times, table.schema.offset)
    )


def within(table: "Table", text: str, keyword: str) -> np.ndarray:
    """The rows in a range A..B, with both ends. Either may be left out, and A alone is A..A.

    Without timestamps the ends are values of a counter, such as a year, or else rows' numbers.
    """
    first, dots, last = (part.strip() for part in text.partition(".."))
    last, option = last if dots else first, setting(keyword)
    if table.times is not None:
        start, end = time_range(first, last, table.schema.offset)
        empty, inside = bool(start >= end), (table.times >= start) & (table.times < end)
    else:
        try:
            low, high = float(first or "-inf"), float(last or "inf")
        except ValueError:
            raise InputError(
                tr(
                    "{option} got {text!r}, and the table has no timestamps; name their column "
                    "with {time}, or give rows' numbers, as in 1..500",
                    option=option,
                    text=text,
                    time=setting("time"),
                )
            ) from None
        counter = row_places(table)
        empty, inside = low > high, (counter >= low) & (counter <= high)
    if empty or not (first or last):
        raise InputError(
            tr(
                "{option} takes a range from an earlier to a later time, as in "
                "2025-01-01..2025-03-31; got {text!r}",
                option=option,
                text=text,
            )
        )
    return np.asarray(inside)


def _named(table: "Table", texts: Sequence[str], found: set[str]) -> np.ndarray:
    """A bare number is a row's number, unless the rows are named by numbers themselves."""
    numbers = table.row_numbers
    labels = np.array([name or "" for name in table.row_names or ()], str)
    numbered = bool(len(labels)) and bool((np.strings.isdigit(labels) | (labels == "")).all())
    present, named = set(labels.tolist()), np.zeros(table.n_rows, bool)
    for name in (name for text in texts for name in ([text] if text in present else _split(text))):
        span = _ROW_NUMBERS.fullmatch(name)
        if (label := name if name in present else name.removeprefix("#")) in present:
            rows = labels == label
        elif span:
            own = np.where(labels == "", "-1", labels).astype(float) if numbered else numbers
            places = numbers if span["word"] else own
            rows = (places >= int(span["first"])) & (places <= int(span["last"] or span["first"]))
        elif table.times is not None and re.match(r"\d{4}-\d\d-\d\d", name):
            rows = within(table, name, "exclude_rows")
        else:
            continue
        named |= rows
        found.update([name] if rows.any() else ())
    return named


def _split(text: str) -> list[str]:
    """Reports write "row 1,204", whose comma separates nothing."""
    plain = re.sub(r"\brow \d{1,3}(,\d{3})+\b", lambda row: row[0].replace(",", ""), text)
    return [name.strip() for name in plain.split(",") if name.strip()]
