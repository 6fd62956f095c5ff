"""How a sheet's columns become a table: by roles decided now, or by those saved with a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.answers import Scale, coded
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.header import no_header_note
from eigenlens.io.infer.quantities import without_units
from eigenlens.io.infer.roles import RoleInference, declared_roles, with_role
from eigenlens.io.infer.times import Clock, find_clock
from eigenlens.io.infer.units import check_units, fit_cells
from eigenlens.io.options import ReadOptions
from eigenlens.io.rows import Block
from eigenlens.messages import setting, tr
from eigenlens.table.schema import TRAVELLING, Column, Schema, positions
from eigenlens.table.sentinels import SentinelFinder
from eigenlens.table.table import Table


@dataclass(frozen=True)
class ReadConfig:
    """All that the caller said about reading. `carried` columns are read whatever their role."""

    options: ReadOptions = field(default_factory=ReadOptions)
    saved: Schema | None = None
    keep_constant: bool = False
    labels: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
    scales: Mapping[str, Scale] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    needs_numbers: bool = True
    excluded_by: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def sentinels(self) -> tuple[float, ...]:
        """The sentinels that were declared."""
        given = pl.Series(self.options.na, dtype=pl.String).str.replace(",", ".").str.strip_chars()
        numbers = given.cast(pl.Float64, strict=False).fill_nan(None).drop_nulls().to_list()
        return tuple(sorted(set(numbers)))


@dataclass(frozen=True)
class ReadPlan:
    """A schema, the sheet's columns under their final `names`, and those that travel along."""

    schema: Schema
    names: tuple[str, ...]
    aside: tuple[str, ...]
    clock: Clock | None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.schema.measurements

    @cached_property
    def measured(self) -> list[int]:
        """Where the variables stand in the sheet."""
        return positions(self.columns, self.names)

    @cached_property
    def numeric(self) -> set[str]:
        """The columns whose spelling is not needed, so that a parser may give them as floats."""
        return set(self.names) - set(self.aside)

    @cached_property
    def sentinel_finder(self) -> SentinelFinder:
        """Finds the sentinels among all of the sheet's columns."""
        return self.schema.sentinel_finder(self.names)

    def reads_like(self, other: "ReadPlan") -> bool:
        """Whether both give the same batches."""

        def reading(plan: ReadPlan) -> tuple[object, ...]:
            schema = plan.schema
            exempt = {(c.name, c.exempt) for c in schema.columns if c.role == "measurement"}
            return plan.columns, plan.aside, plan.clock, schema.sentinels, exempt

        return reading(self) == reading(other)

    def table(self, block: Block) -> Table:
        """A block's variables, with NaN for the sentinels, and its other columns."""
        values = block.numbers
        if self.measured != list(range(values.shape[1])):
            values = values[:, self.measured]
        values = self.schema.without_sentinels(values)
        aside = named(block.frame, self.names, self.aside)
        return Table(values, self.columns, aside, self.schema, (), self.clock)


class Planner:
    """Makes the plan for a sheet from column statistics, given the sheet's first rows."""

    def __init__(self, sheet: Sheet, sample: pl.DataFrame, config: ReadConfig) -> None:
        self._sheet, self._config = sheet, config
        options = config.options
        if config.saved:
            options = ReadOptions(id=options.id, time=options.time)
        names = sheet.header.names
        self._sample = sample
        declared = declared_roles(
            names, options, config.labels, sheet.header.descriptions, config.excluded_by
        )
        self._inference = RoleInference(
            sheet, sample, declared, bool(options.columns), config.keep_constant
        )
        self._clocks: dict[tuple[str, ...], Clock | None] = {}

    def plan(
        self, stats: ColumnStats, settled: Clock | None = None, *, final: bool = False
    ) -> ReadPlan:
        """The plan for the rows counted, `final` if they are all. `settled` is their clock."""
        if settled:
            self._clocks = {
                names: settled if clock and clock.columns == settled.columns else clock
                for names, clock in self._clocks.items()
            }
        sheet, saved, sentinels = self._sheet, self._config.saved, self._config.sentinels
        names = sheet.header.names
        if saved:
            columns = self._joined(saved, stats)
            present = set(names) - set(saved.measurements)
            present &= {column.name for column in columns}
            aside = tuple(name for name in names if name in present)
            clock = self._clock([c for c in columns if c.name in present])
            if "none" not in self._config.options.na:  # a model need not know its ranges
                blind = {c.name for c in saved.columns if c.role == "measurement" and not c.span}
                sentinels += stats.lone_sentinels(np.array([name in blind for name in names]))
            offset = clock.offset if clock else saved.offset
            schema = replace(saved, columns=columns, offset=offset).declaring(sentinels)
            return ReadPlan(schema, names, aside, clock)
        columns = self._inference.columns(stats, sentinels)
        if found := set(self.suspected_sentinels(stats, columns)) - set(sentinels):
            sentinels = tuple(sorted({*sentinels, *found}))
            columns = self._inference.columns(stats, sentinels)
        clock = self._clock(columns)
        columns = self._shown(self._described(columns, stats, sentinels, final))
        schema = Schema(columns, sentinels, sheet.header.positional, sheet.decimal, grid=sheet.grid)
        if clock:
            day_first = clock.day_first if clock.sure and clock.has_order else None
            schema = replace(
                schema, day_first=day_first, year_first=clock.year_first, offset=clock.offset
            )
        carried = (
            name for name in schema.names("constant", "empty") if name in self._config.carried
        )
        return ReadPlan(schema, names, (*schema.names(*TRAVELLING), *carried), clock)

    def suspected_sentinels(
        self, stats: ColumnStats, columns: Sequence[Column]
    ) -> tuple[float, ...]:
        """The usual sentinels that the variables or the target show, unless `na` is "none"."""
        if "none" in self._config.options.na:
            return ()
        searched = {column.name for column in columns if self._searched(column)}
        return stats.sentinels(np.array([name in searched for name in self._sheet.header.names]))

    def check_declared(self, plan: ReadPlan) -> None:
        """Refuse a column that was asked for as a variable and turned out to be text."""
        declared = self._inference.declared
        for name in plan.schema.names("label", "time"):
            if name in declared and declared[name][0] == "measurement":
                raise InputError(
                    tr(
                        "{name!r} holds no numbers, so it cannot be among {columns}; an analysis "
                        "of mixed data uses every category that {exclude} does not name",
                        name=name,
                        columns=setting("columns"),
                        exclude=setting("exclude"),
                    )
                )

    def _described(
        self,
        columns: Sequence[Column],
        stats: ColumnStats,
        sentinels: tuple[float, ...],
        final: bool,
    ) -> list[Column]:
        """The columns with what new rows are to be read by. A span is that of all rows, or none."""
        low, high, _ = stats.ranges(sentinels)
        spanned = final and "none" not in self._config.options.na
        exempt = {value: stats.exempt(value) for value in sentinels}
        return [
            replace(
                column,
                span=(float(low[j]), float(high[j]))
                if spanned and self._searched(column) and low[j] <= high[j]
                else (),
                exempt=tuple(value for value, where in exempt.items() if where[j]),
                scale=self._config.scales.get(column.name, ()),
            )
            for j, column in enumerate(columns)
        ]

    def _searched(self, column: Column) -> bool:
        """Whether sentinels are looked for in a column."""
        measured = column.role == "measurement" or column.reason == "target"
        return measured and column.name not in self._sheet.given

    def _joined(self, saved: Schema, stats: ColumnStats) -> tuple[Column, ...]:
        """The saved columns, then those that the model has not seen."""
        declared, known = self._inference.declared, set(saved.names())
        recast = declared.keys() - set(saved.measurements)
        kept = tuple(
            with_role(c, declared[c.name]) if c.name in recast else c for c in saved.columns
        )
        if "none" in self._config.options.na:
            kept = tuple(replace(column, span=()) for column in kept)
        if known.issuperset(self._sheet.header.names):
            return kept
        new = (c for c in self._shown(self._inference.columns(stats, ())) if c.name not in known)
        return kept + tuple(
            c if c.role in TRAVELLING else Column(c.name, "label", "not in the model") for c in new
        )

    def _shown(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """A column with neither a name nor a value is only the trace of a trailing separator."""
        header = self._sheet.header
        kept = [c for c in columns if c.role != "empty" or c.name not in header.unnamed]
        if header.positional and kept:
            return tuple(columns[: header.names.index(kept[-1].name) + 1])
        return tuple(kept)

    def _clock(self, columns: Sequence[Column]) -> Clock | None:
        names = tuple(column.name for column in columns if column.role == "time")
        if names not in self._clocks:
            cells = named(self._sample, self._sheet.header.names, names)
            self._clocks[names] = find_clock(cells, self._config.saved)
        return self._clocks[names]


def named(frame: pl.DataFrame, names: Sequence[str], wanted: Sequence[str]) -> pl.DataFrame:
    """Some of a block's columns, which are called `names`, under those names."""
    at = positions(wanted, names) if wanted else []
    return pl.DataFrame({name: _trimmed(frame[:, j]) for name, j in zip(wanted, at, strict=True)})


def named_as_saved(sheet: Sheet, saved: Schema) -> Sheet:
    """The sheet with its columns under the model's names, and its answers in the model's codes."""
    header, measured = sheet.header, saved.measurements
    by_place = saved.positional and not header.positional and not set(measured) <= set(header.names)
    if by_place and header.keyed:
        raise InputError(
            tr(
                "the model's table had no header, so its columns are {columns}; use those keys, "
                "or fit it again on a table with names",
                columns=listing(measured, 3),
            )
        )
    names = saved.match(header.names, positional=header.positional)
    unnamed = sheet.header.unnamed & set(names)
    notes = sheet.notes
    if by_place:
        notes += (tr("The model's table had no header, so the columns were matched by position."),)
    if sheet.header.positional:
        notes = tuple(note for note in notes if note != no_header_note())
        if not saved.positional:
            notes += (
                tr("Found no header, so the columns were matched to the model's by position."),
            )
    units = {new: header.units.get(old, "") for old, new in zip(header.names, names, strict=True)}
    check_units(units, {name: saved.column(name).unit for name in measured if units[name]})
    header = replace(header, names=names, unnamed=unnamed, units=units)
    scales = {column.name: column.scale for column in saved.columns if column.scale}
    carried = fit_cells({c.name: c.unit for c in saved.columns if c.unit and c.name in units})
    return coded(without_units(replace(sheet, header=header, notes=notes), carried), scales)


def _trimmed(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    return cells.alias("cell").str.strip_chars().replace("", None).alias(cells.name)
