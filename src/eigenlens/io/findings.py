"""What a pass over the rows found that a user should hear of."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path

import numpy as np

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.times import Clock
from eigenlens.io.oddities import Kind, Oddity, oddity_note
from eigenlens.io.plan import ReadPlan, named
from eigenlens.io.rows import Block, unreadable
from eigenlens.messages import setting, tr, trn


def order_notes(clock: Clock | None) -> tuple[str, ...]:
    """A sentence if the order of day, month and year took a judgement."""
    if clock and clock.year_first:
        return (tr("The dates have a year of two digits, which was taken to stand first."),)
    if not clock or clock.sure:
        return ()
    if clock.day_first:
        return (tr("The dates read both ways, and were taken to have the day first."),)
    return (tr("The dates read both ways, and were taken to have the month first."),)


class Findings:
    """Counts of rows and missing values, and each kind of oddity once, with its first place."""

    def __init__(
        self, width: int, stats: ColumnStats | None = None, clock: Clock | None = None
    ) -> None:
        self.stats, self.clock = stats, clock
        self.n_rows = 0
        self.missing = np.zeros(width, int)
        self.unsaved_sentinels: tuple[float, ...] = ()
        self._n_sentinels, self._file = 0, ""
        self._sentinels: set[float] = set()
        self._layouts: dict[str, str] = {}
        self._oddities: dict[Kind, tuple[int, str]] = {}

    def begin(self, sheet: Sheet, *, several: bool) -> None:
        """Take a sheet's notes. Reports get passed on, so notes never give a file's whole path."""
        self._file = Path(sheet.name).name if several else ""
        for note in sheet.notes:
            placed = tr("In {file}: {note}", file=self._file, note=note) if several else note
            self._layouts.setdefault(note, placed)

    def record(self, oddities: Iterable[Oddity], sheet: Sheet) -> None:
        """Count oddities in."""
        for kind, line, times, example in oddities:
            place = sheet.position(line)
            if self._file:
                place = tr("{file}, {position}", file=self._file, position=place)
            if example:
                place = tr("{place}: {example}", place=place, example=example)
            self._count(kind, times, place)

    def add(self, block: Block, plan: ReadPlan, sheet: Sheet) -> None:
        """Count a block in, and refuse it if a variable is infinite."""
        self.n_rows += len(block.lines)
        if self.stats:
            self.stats.add(block)
        if self.clock and not self.clock.is_settled:
            times = named(block.frame, plan.names, self.clock.columns)
            later = times.gather_every(max(1, times.height // 2000))
            self.clock = self.clock.settled_by(later)
        self.record(unreadable(block, plan.measured, plan.names, sheet), sheet)
        if (found := plan.sentinel_finder.find(block.numbers)) is not None:
            self.missing += found.sum(axis=0)
            measured = block.numbers[:, plan.measured][found[:, plan.measured]]
            self._n_sentinels += len(measured)
            self._sentinels |= set(np.unique(measured).tolist())
        for j in np.flatnonzero(~np.isfinite(block.numbers).all(axis=0)):
            cells = block.numbers[:, j]
            self.missing[j] += np.count_nonzero(np.isnan(cells))
            if np.isinf(cells).any() and j in plan.measured:
                self._refuse_infinite(block, int(j), plan, sheet)

    def merge(self, later: "Findings") -> "Findings":
        """The findings of this sheet and a later one."""
        both = copy(self)
        both.n_rows, both.missing = self.n_rows + later.n_rows, self.missing + later.missing
        both._n_sentinels = self._n_sentinels + later._n_sentinels
        both._sentinels = self._sentinels | later._sentinels
        both.stats = self.stats and later.stats and self.stats.merge(later.stats)
        both.clock = self.clock if self.clock and self.clock.is_settled else later.clock
        both._layouts = self._layouts | {
            note: placed for note, placed in later._layouts.items() if note not in self._layouts
        }
        both._oddities = dict(self._oddities)
        for kind, (times, place) in later._oddities.items():
            both._count(kind, times, place)
        return both

    def _count(self, kind: Kind, times: int, place: str) -> None:
        count, first = self._oddities.get(kind, (0, place))
        self._oddities[kind] = count + times, first

    def _refuse_infinite(self, block: Block, j: int, plan: ReadPlan, sheet: Sheet) -> None:
        cells = block.numbers[:, j]
        for i in np.flatnonzero(np.isinf(cells) & ~np.isin(cells, plan.schema.sentinels)):
            raise InputError(
                tr(
                    "{place}: column {column!r} holds an infinite value (inf); correct it, or "
                    "count it as missing with {na}",
                    place=sheet.place(block.lines[i]),
                    column=plan.names[j],
                    na=setting("na", str(cells[i])),
                )
            )

    def oddities(self) -> tuple[str, ...]:
        """The oddities, as sentences."""
        return tuple(oddity_note(kind, *found) for kind, found in self._oddities.items())

    def layout_notes(self) -> tuple[str, ...]:
        """The sheets' own notes, and the oddities."""
        return (*self._layouts.values(), *self.oddities())

    def notes(self, plan: ReadPlan) -> tuple[str, ...]:
        """Everything found, as sentences."""
        notes = list(self.layout_notes())
        sentinels = sorted(self._sentinels)
        if self._n_sentinels:
            notes.append(
                trn(
                    "{n:,} cell holds a sentinel ({sentinels}) and counts as missing.",
                    "{n:,} cells hold a sentinel ({sentinels}) and count as missing.",
                    self._n_sentinels,
                    sentinels=listing(f"{value:.10g}" for value in sentinels),
                )
            )
        notes += [
            tr(
                "{value:.10g} looks like a sentinel, but was none at the fit and so counts as a "
                "reading; if it means a missing value, give {na}.",
                value=value,
                na=setting("na", f"{value:.10g}"),
            )
            for value in self.unsaved_sentinels
            if value not in (*sentinels, *plan.schema.sentinels)
        ]
        notes += order_notes(self.clock)
        mixed = [
            repr(column.name) for column in plan.schema.columns if column.reason == "mixed text"
        ]
        if mixed:
            notes.append(
                tr(
                    "Set aside {columns}, where text is mixed with numbers; if the text means a "
                    "missing value, name it with {na}.",
                    columns=listing(mixed),
                    na=setting("na"),
                )
            )
        return tuple(notes)

    def nothing_to_measure(self, name: str, plan: ReadPlan) -> InputError:
        """The error for a table without a variable."""
        if self.n_rows == 1:
            return InputError(
                tr("{name} has only 1 row of data, and at least 2 are needed", name=name)
            )
        return InputError(
            tr(
                "{name} has no column of numbers that vary; set aside: {aside}. If it was "
                "misread, give {sep}, {header_row}, {na} or {columns}; to analyse categories, "
                "give {mixed}",
                name=name,
                aside=listing(plan.schema.described_aside()) or tr("nothing"),
                sep=setting("sep"),
                header_row=setting("header_row"),
                na=setting("na"),
                columns=setting("columns"),
                mixed=setting("method", "mixed"),
            )
        )
