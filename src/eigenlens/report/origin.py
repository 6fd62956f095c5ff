"""What was read, what was set aside and why: the part that every analysis has."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from eigenlens.errors import listing
from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Cell, Grid, counted, percent
from eigenlens.report.page import Bullets, Section
from eigenlens.report.wording import interval, sentences
from eigenlens.table.reasons import explained
from eigenlens.table.schema import Schema
from eigenlens.table.time_order import local_times


@dataclass(frozen=True, eq=False)
class Origin:
    """The whole table behind an analysis. `span` holds its first and last times, if known."""

    name: str
    n_rows: int
    columns: tuple[str, ...]
    schema: Schema
    missing_cells: int
    scaled: bool
    notes: tuple[str, ...]
    span: np.ndarray | None = None

    @property
    def line(self) -> str:
        """The table in one line."""
        rows, columns = counted(self.n_rows, "row"), counted(len(self.columns), "column")
        parts = [
            tr("{rows} of {columns}", rows=rows, columns=columns),
            tr("standardised") if self.scaled else tr("not scaled"),
        ]
        if self.missing_cells:
            share = self.missing_cells / (self.n_rows * len(self.columns))
            parts.append(f"{counted(self.missing_cells, 'missing value')} ({percent(share)})")
        if self.span is not None:
            first, last = np.datetime_as_string(local_times(self.span, self.schema.offset), "D")
            parts.append(first if first == last else interval(first, last))
        return tr(", ").join(parts)

    @property
    def set_aside(self) -> dict[str, str]:
        """Why each column that the method did not use was left out."""
        used = set(self.columns)
        return {name: why for name, why in self.schema.set_aside.items() if name not in used}

    def text(self) -> str:
        """The heading of a terminal summary."""
        aside = tr("; ").join(
            tr("{column} ({reason})", column=listing(names, 4), reason=why)
            for why, names in self._aside().items()
        )
        lines = [
            f"{self.name}: {self.line}",
            aside and terminal.paragraph(aside, tr("Set aside: ")),
        ]
        return "\n".join(filter(None, lines))

    def section(self) -> Section:
        """The closing section of a report."""
        scaling = (
            tr("Each column was divided by its standard deviation, so that units do not matter.")
            if self.scaled
            else tr("The columns were left in their own units, so those that vary most count most.")
        )
        missing = tr("No row was dropped for its missing values.") if self.missing_cells else ""
        rows: list[list[Cell]] = [[tr("Variables"), len(self.columns), listing(self.columns, 20)]]
        rows += [
            [tr("Set aside: {reason}", reason=why), len(names), listing(names, 20)]
            for why, names in self._aside().items()
        ]
        notes = Bullets(self.notes) if self.notes else None
        roles = Grid([tr("Role"), tr("Columns"), tr("Names")], rows)
        return Section(tr("The data"), [sentences(scaling, missing), roles, notes], id="data")

    def _aside(self) -> dict[str, list[str]]:
        by_reason, reasons = defaultdict(list), self.schema.reasons
        for name in self.set_aside:
            by_reason[explained(reasons[name])].append(name)
        return by_reason
