"""A table that is read a batch at a time, as often as needed, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from eigenlens.core.memory import fits_in_memory
from eigenlens.core.source import BatchSource, Source
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.io.files import about
from eigenlens.io.findings import Findings
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.answers import find_scales
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.quantities import find_units, refuse_mixed_signs
from eigenlens.io.infer.roles import declared_roles
from eigenlens.io.infer.units import check_units
from eigenlens.io.layouts.pivot import pivoted
from eigenlens.io.layouts.sideways import (
    refuse_rows_for_columns,
    refuse_scatter_matrix,
    refuse_sideways,
)
from eigenlens.io.passes import Opener, Pass, blocks, opened
from eigenlens.io.plan import Planner, ReadConfig
from eigenlens.io.rows import Block
from eigenlens.io.spool import spooled
from eigenlens.messages import setting, tr
from eigenlens.table.schema import Schema, positions
from eigenlens.table.table import Table, joined

Result = TypeVar("Result")
Progress: TypeAlias = Callable[[float], None] | None
Job: TypeAlias = Callable[[tuple[str, ...], Callable[[], Iterator[Table]]], Result]
Fit: TypeAlias = Callable[[Source, tuple[str, ...]], Result]

_NARROW = 500  # up to this width parsing is the work, and idle BLAS threads would spin against it


class TableStream(Protocol):
    """The attributes describe all rows; asking for one makes a pass over them if none was made."""

    @property
    def small(self) -> bool:
        """Whether the table is better read whole."""

    @property
    def schema(self) -> Schema: ...
    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def names(self) -> tuple[str, ...]:
        """All columns, in the order of the data."""

    @property
    def n_rows(self) -> int: ...
    @property
    def missing_counts(self) -> np.ndarray:
        """How many cells each variable lacks."""

    @property
    def missing_cells(self) -> int:
        """All missing values, those of constant columns included."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        """The rows, in order. `progress` is told the share done."""

    def run(self, job: Job[Result], progress: Progress = None) -> Result:
        """`job(columns, batches)`, without a pass spent on settling the roles beforehand.

        The job starts on the roles that the first rows suggest, and again if all rows refute them.
        """
        return job(self.columns, partial(self.batches, progress))

    def fit(self, job: Fit[Result], progress: Progress = None) -> Result:
        """`run` for the numerics: `job(source, columns)`."""

        def sourced(columns: tuple[str, ...], tables: Callable[[], Iterator[Table]]) -> Result:
            with spooled(lambda: (table.values for table in tables())) as batches:
                return job(BatchSource(batches, len(columns)), columns)

        return self.run(sourced, progress)

    def read(self, progress: Progress = None) -> Table:
        """The whole table."""
        table = self.run(lambda _, batches: joined(batches()), progress)
        others = self.missing_cells - int(self.missing_counts.sum())
        return replace(table, schema=self.schema, notes=self.notes, missing_in_constants=others)


class _RefutedError(Exception):
    """All rows call for other roles or sentinels than the pass used."""


class SheetStream(TableStream):
    """One or more sheets with the same columns. Only the first is kept open."""

    def __init__(self, openers: Sequence[Opener], config: ReadConfig) -> None:
        first = openers[0]()
        if wide := pivoted(first, openers[1:], config):
            first, openers = wide, [lambda: wide]
        elif config.options.every or config.options.good_quality:
            raise InputError(
                tr(
                    "{name}: {every} and {good_quality} apply to an export of tag, time and value, "
                    "and this table has a column for each variable",
                    name=first.name,
                    every=setting("every"),
                    good_quality=setting("good_quality"),
                )
            )
        elif config.options.transpose is None:
            wanted = config.saved.measurements if config.saved else config.labels
            with about(first.name):
                refuse_rows_for_columns(first, wanted)
        self._openers, self._config = openers, config
        openers = [lambda: first, *openers[1:]]
        self._findings: Findings | None = None
        self._position, self._first, sample, share = _first_rows(openers, config)
        with about(self._first.name):
            self._config = config = _with_spellings(config, self._first, sample)
        if config.scales or config.units:
            self._position, self._first, sample, share = _first_rows(openers, config)
        self._likely_rows = len(openers) * len(sample.lines) / share
        with about(self._first.name):
            self._planner = Planner(self._first, sample.frame, config)
        stats = ColumnStats(len(self.names), config.sentinels)
        stats.add(sample)
        self._plan = self._planner.plan(stats)
        if not config.saved and config.options.transpose is None:
            with about(self._first.name):
                refuse_scatter_matrix(self._first, sample, self._plan, self._likely_rows)
                refuse_sideways(self._first, sample, self._plan)

    @property
    def small(self) -> bool:
        # With fewer rows than columns, the table takes less memory than its scatter matrix would.
        rows, width = self._likely_rows, len(self.names)
        wide = rows < width and fits_in_memory(32 * rows * width)
        return wide or (self._first.small and len(self._openers) == 1)

    @property
    def schema(self) -> Schema:
        if not self._config.saved:
            self._settled()
        return self._plan.schema

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.measurements

    @property
    def names(self) -> tuple[str, ...]:
        return self._first.header.names

    @property
    def n_rows(self) -> int:
        return self._settled().n_rows

    @property
    def missing_counts(self) -> np.ndarray:
        return self._settled().missing[self._plan.measured]

    @property
    def missing_cells(self) -> int:
        constant = () if self._config.saved else self.schema.names("constant")
        in_constant = self._settled().missing[positions(constant, self.names)]
        return int(self.missing_counts.sum() + in_constant.sum())

    @property
    def notes(self) -> tuple[str, ...]:
        return self._settled().notes(self._plan)

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        if not self._config.saved:
            self._settled(progress)
        return self._pass(progress)

    def run(self, job: Job[Result], progress: Progress = None) -> Result:
        batches = partial(self._pass, progress)
        return self._until_settled(lambda columns: job(columns, batches), progress)

    def read(self, progress: Progress = None) -> Table:
        return replace(super().read(progress), clock=self._plan.clock)

    def _until_settled(
        self, job: Callable[[tuple[str, ...]], Result], progress: Progress
    ) -> Result:
        while True:
            plan = self._plan
            try:
                if plan.columns or not self._config.needs_numbers:
                    return job(plan.columns)
                self._settled(progress)
            except _RefutedError:
                continue
            except InputError as error:
                # A column may be constant or empty in the first rows only, or the reverse.
                if str(error).startswith(self._first.name) or self._findings:
                    raise
                self._settled(progress)
                if self._plan == plan:
                    raise

    def _settled(self, progress: Progress = None) -> Findings:
        while self._findings is None:
            with suppress(_RefutedError):
                self._scan(progress)
        if not self._plan.columns and self._config.needs_numbers:
            raise self._findings.nothing_to_measure(self._first.name, self._plan)
        return self._findings

    def _scan(self, progress: Progress) -> None:
        for _ in self._pass(progress):
            pass

    def _new_pass(self) -> Pass:
        first, several, with_stats = self._first, len(self._openers) > 1, self._findings is None
        return Pass(self._plan, self._config, first.name, first.header, several, with_stats)

    def _pass(self, progress: Progress) -> Iterator[Table]:
        reading = self._new_pass()
        total = reading.findings()
        narrow = not self.small and len(self.names) <= _NARROW
        with single_threaded_blas() if narrow else nullcontext():
            for i, opener in enumerate(self._openers):
                sheet = self._first if i == self._position else opened(opener, self._config)
                findings = reading.findings()
                for table, done in reading.tables(sheet, findings):
                    if progress:
                        progress((i + done) / len(self._openers))
                    yield table
                total = total.merge(findings)
        self._conclude(total)

    def _conclude(self, findings: Findings) -> None:
        if self._findings and self._findings.n_rows != findings.n_rows:
            raise InputError(
                tr("{name} changed while it was read; use a copy of it", name=self._first.name)
            )
        if findings.stats is None:
            return
        used = self._plan
        if self._config.saved:
            findings.unsaved_sentinels = self._planner.suspected_sentinels(
                findings.stats, used.schema.columns
            )
            self._plan = used = replace(used, clock=findings.clock)
        else:
            self._plan = self._planner.plan(findings.stats, findings.clock, final=True)
        if not self._plan.reads_like(used):
            raise _RefutedError
        findings.clock = self._plan.clock
        with about(self._first.name):
            self._planner.check_declared(self._plan)
        self._findings = findings


def _with_spellings(config: ReadConfig, sheet: Sheet, sample: Block) -> ReadConfig:
    """Add the scales of answers and the units in cells. A model brings its own scales."""
    header, saved = sheet.header, config.saved
    if saved:
        aside = set(header.names) - set(saved.measurements)
    else:
        declared = declared_roles(
            header.names, config.options, config.labels, header.descriptions, config.excluded_by
        )
        aside = {name for name, (role, _) in declared.items() if role != "measurement"}
        if config.options.columns:
            aside |= set(header.names) - declared.keys()
    refuse_mixed_signs(sample, header.names, aside)
    units = find_units(sample, header.names)
    units = {name: units[name] for name in units.keys() - (aside - set(config.labels))}
    if saved:
        check_units(units, {column.name: column.unit for column in saved.columns})
        return replace(config, units=units)
    scales = find_scales(sample, header.names)
    return replace(config, units=units, scales={n: s for n, s in scales.items() if n not in aside})


def _first_rows(openers: Sequence[Opener], config: ReadConfig) -> tuple[int, Sheet, Block, float]:
    """The first sheet with rows: its position, itself, its first block and that block's share."""
    for i, opener in enumerate(openers):
        sheet = opened(opener, config)
        for block, _, share in blocks(sheet, frozenset(), config):
            if len(block.lines):
                return i, sheet, block, share
    raise InputError(tr("{name}: it has a header and no rows", name=sheet.name))
