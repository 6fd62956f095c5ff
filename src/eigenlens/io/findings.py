"""What a pass over the rows found that a user should hear of."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path

import numpy as np

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Oddity, Sheet
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.times import Clock
from eigenlens.io.plan import ReadPlan, named
from eigenlens.io.rows import Block, unreadable
from eigenlens.messages import tr


class Findings:
    """Counts of rows and gaps, and each kind of oddity once, with its first place."""

    def __init__(
        self, width: int, stats: ColumnStats | None = None, clock: Clock | None = None
    ) -> None:
        self.stats, self.clock = stats, clock
        self.n_rows = 0
        self.gaps = np.zeros(width, int)
        self.unsaved_sentinels: tuple[float, ...] = ()
        self._filled, self._file = 0, ""
        self._layouts: dict[str, str] = {}
        self._oddities: dict[str, tuple[int, str]] = {}

    def begin(self, sheet: Sheet, *, several: bool) -> None:
        """Take a sheet's notes. Reports get passed on, so notes never give a file's whole path."""
        self._file = f"{Path(sheet.name).name}, " if several else ""
        for note in sheet.notes:
            self._layouts.setdefault(note, f"in {self._file}{note}" if several else note)

    def record(self, oddities: Iterable[Oddity], sheet: Sheet) -> None:
        """Count oddities in."""
        for what, line, times, example in oddities:
            first = f"{self._file}{sheet.line_word} {line}" + (f": {example}" if example else "")
            count, first = self._oddities.get(what, (0, first))
            self._oddities[what] = count + times, first

    def add(self, block: Block, plan: ReadPlan, sheet: Sheet) -> None:
        """Count a block in, and refuse it if a measurement is infinite."""
        self.n_rows += len(block.lines)
        if self.stats:
            self.stats.add(block)
        if self.clock and not self.clock.sure:
            times = named(block.frame, plan.names, self.clock.columns)
            later = times.gather_every(max(1, times.height // 2000))
            self.clock = self.clock.proven_by(later) or self.clock
        self.record(unreadable(block, plan.measured, plan.names, sheet), sheet)
        if plan.schema.fill_values:
            filled = np.isin(block.numbers, plan.schema.fill_values).sum(axis=0)
            self._filled += int(filled[plan.measured].sum())
            self.gaps += filled
        for j in np.flatnonzero(~np.isfinite(block.numbers).all(axis=0)):
            cells = block.numbers[:, j]
            self.gaps[j] += np.count_nonzero(np.isnan(cells))
            if np.isinf(cells).any() and j in plan.measured:
                self._refuse_infinite(block, int(j), plan, sheet)

    def merge(self, later: "Findings") -> "Findings":
        """The findings of this sheet and a later one."""
        both = copy(self)
        both.n_rows, both.gaps = self.n_rows + later.n_rows, self.gaps + later.gaps
        both._filled = self._filled + later._filled
        both.stats = self.stats and later.stats and self.stats.merge(later.stats)
        both.clock = self.clock if self.clock and self.clock.sure else later.clock
        both._layouts = self._layouts | later._layouts | self._layouts
        both._oddities = dict(self._oddities)
        for what, (times, place) in later._oddities.items():
            count, first = both._oddities.get(what, (0, place))
            both._oddities[what] = count + times, first
        return both

    def _refuse_infinite(self, block: Block, j: int, plan: ReadPlan, sheet: Sheet) -> None:
        cells = block.numbers[:, j]
        for i in np.flatnonzero(np.isinf(cells) & ~np.isin(cells, plan.schema.fill_values)):
            raise InputError(
                tr(
                    "{lines}: column {names!r} holds an infinite value (inf); correct it, or make "
                    "it a gap with --na={cells}",
                    lines=sheet.place(block.lines[i]),
                    names=plan.names[j],
                    cells=cells[i],
                )
            )

    def oddities(self) -> tuple[str, ...]:
        """The oddities, as sentences."""
        found = self._oddities.items()
        return tuple(
            tr("{count:,} {what}; the first is in {place}.", count=count, what=what, place=place)
            for what, (count, place) in found
        )

    def doubts(self) -> tuple[str, ...]:
        """A sentence if no row so far tells day from month."""
        if not self.clock or self.clock.sure:
            return ()
        order = "day" if self.clock.day_first else "month"
        return (
            tr("The dates read both ways, and were taken to have the {order} first.", order=order),
        )

    def notes(self, plan: ReadPlan) -> tuple[str, ...]:
        """Everything found, as sentences."""
        notes = [*self._layouts.values(), *self.oddities()]
        sentinels = plan.schema.fill_values
        if self._filled:
            values = " or ".join(f"{value:.10g}" for value in sentinels)
            notes.append(
                tr(
                    "{filled:,} cell(s) hold the fill value {values} and count as gaps",
                    filled=self._filled,
                    values=values,
                )
            )
        notes += [
            tr(
                "{value:.10g} looks like a fill value, but was none at the fit and so counts as a "
                "reading; if it means a gap: --na={value:.10g}",
                value=value,
            )
            for value in self.unsaved_sentinels
            if value not in sentinels
        ]
        notes += self.doubts()
        reasons = plan.schema.set_aside
        if mixed := [repr(name) for name in reasons if reasons[name] == "text mixed with numbers"]:
            notes.append(
                tr(
                    "set aside {mixed}, where text is mixed with numbers; if the text means a "
                    "gap, name it with --na",
                    mixed=listing(mixed),
                )
            )
        return tuple(f"{note[0].upper()}{note[1:].removesuffix('.')}." for note in notes)

    def nothing_to_measure(self, name: str, plan: ReadPlan) -> InputError:
        """The error for a table without a measurement."""
        aside = listing(f"{column!r} ({why})" for column, why in plan.schema.set_aside.items())
        if self.n_rows == 1:
            return InputError(
                tr("{name} has only 1 row of data, and at least 2 are needed", name=name)
            )
        return InputError(
            tr(
                "{name} has no column of numbers that vary; set aside: {aside}. If it was "
                "misread, give --sep, --header-row, --na or --columns",
                name=name,
                aside=aside or "nothing",
            )
        )
