"""A table that is read a batch at a time, as often as needed, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from eigenlens.data.files import about
from eigenlens.data.findings import Findings
from eigenlens.data.frames import positions
from eigenlens.data.plan import Plan, Planner, Wishes, named_as_saved
from eigenlens.data.rows import Block, observations
from eigenlens.data.schema import Schema
from eigenlens.data.sheet import Part, Sheet
from eigenlens.data.table import Table, joined
from eigenlens.data.tally import Tally
from eigenlens.errors import InputError, listing

Result = TypeVar("Result")
Progress: TypeAlias = Callable[[float], None] | None
Job: TypeAlias = Callable[[tuple[str, ...], Callable[[], Iterator[Table]]], Result]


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
    def gaps(self) -> np.ndarray:
        """How many cells each measurement lacks."""

    @property
    def missing_cells(self) -> int:
        """All gaps, those of constant columns included."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        """The rows, in order. `progress` is told the share done."""

    def run(self, job: Job[Result], progress: Progress = None) -> Result:
        """`job(columns, batches)`, without a pass spent on settling the roles beforehand.

        The job starts on the roles that the first rows suggest, and again if all rows refute them.
        """
        return job(self.columns, partial(self.batches, progress))

    def read(self, progress: Progress = None) -> Table:
        """The whole table."""
        table = self.run(lambda _, batches: joined(batches()), progress)
        others = self.missing_cells - int(self.gaps.sum())
        return replace(table, schema=self.schema, notes=self.notes, constant_gaps=others)


class _RefutedError(Exception):
    """All rows call for other roles or fill values than the pass used."""


class SheetStream(TableStream):
    """One or more sheets with the same columns. Only the first is kept open."""

    def __init__(self, openers: Sequence[Callable[[], Sheet]], wishes: Wishes) -> None:
        self._openers, self._wishes = openers, wishes
        self._first = self._opened(0)
        self._findings: Findings | None = None
        with about(self._first.name):
            sample = next(self._blocks(self._first, frozenset(), Findings(0)), None)
            if sample is None:
                raise InputError("it has a header and no rows")
            self._planner = Planner(self._first, sample[0].frame, wishes)
        tally = Tally(len(self.names), wishes.fills)
        tally.add(sample[0])
        self._plan = self._planner.plan(tally)

    @property
    def small(self) -> bool:
        return self._first.small and len(self._openers) == 1

    @property
    def schema(self) -> Schema:
        if not self._wishes.saved:
            self._settled()
        return self._plan.schema

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.names("measurement")

    @property
    def names(self) -> tuple[str, ...]:
        return self._first.header.names

    @property
    def n_rows(self) -> int:
        return self._settled().n_rows

    @property
    def gaps(self) -> np.ndarray:
        return self._settled().gaps[self._plan.measured]

    @property
    def missing_cells(self) -> int:
        constant = () if self._wishes.saved else self.schema.names("constant")
        return int(self.gaps.sum() + self._settled().gaps[positions(constant, self.names)].sum())

    @property
    def notes(self) -> tuple[str, ...]:
        return self._settled().notes(self._plan)

    def batches(self, progress: Progress = None) -> Iterator[Table]:
        if not self._wishes.saved:
            self._settled(progress)
        return self._pass(progress)

    def run(self, job: Job[Result], progress: Progress = None) -> Result:
        while True:
            plan = self._plan
            try:
                if plan.columns:
                    return job(plan.columns, partial(self._pass, progress))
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
            try:
                for _ in self._pass(progress):
                    pass
            except _RefutedError:
                continue
        if not self._plan.columns:
            raise self._findings.nothing_to_measure(self._first.name, self._plan)
        return self._findings

    def _pass(self, progress: Progress) -> Iterator[Table]:
        plan, findings, clock = self._plan, Findings(len(self.names)), self._plan.clock
        tally = Tally(len(self.names), self._wishes.fills) if self._findings is None else None
        for i in range(len(self._openers)):
            sheet = self._opened(i) if i else self._first
            findings.begin(sheet, several=len(self._openers) > 1)
            for block, done in self._aligned(sheet, plan, findings):
                table = plan.table(block)
                if tally is not None:
                    tally.add(block)
                    if clock and not clock.sure:
                        clock = self._planner.reorder_dates(clock, block.frame)
                findings.add(block, plan, sheet)
                if progress:
                    progress((i + done) / len(self._openers))
                yield table
        self._conclude(tally, findings)

    def _conclude(self, tally: Tally | None, findings: Findings) -> None:
        if self._findings and self._findings.n_rows != findings.n_rows:
            raise InputError(f"{self._first.name} changed while it was read; use a copy of it")
        if tally is None:
            return
        used = self._plan
        if self._wishes.saved:
            findings.unsaved_fills = self._planner.apart(tally, used.schema.columns)
        else:
            self._plan = self._planner.plan(tally)
        if not self._plan.reads_like(used):
            raise _RefutedError
        with about(self._first.name):
            self._planner.check_wishes(self._plan)
        self._findings = findings

    def _opened(self, i: int) -> Sheet:
        sheet = self._openers[i]()
        if self._wishes.saved:
            with about(sheet.name):
                return named_as_saved(sheet, self._wishes.saved)
        return sheet

    def _aligned(
        self, sheet: Sheet, plan: Plan, findings: Findings
    ) -> Iterator[tuple[Block, float]]:
        """A sheet's blocks, with their columns in the first sheet's order."""
        place = {name: j for j, name in enumerate(sheet.header.names)}
        unnamed = self._first.header.unnamed | sheet.header.unnamed
        odd = (place.keys() ^ set(self.names)) - (unnamed - set(plan.schema.names()))
        if odd or (sheet.header.positional and len(place) != len(self.names)):
            raise InputError(
                f"{sheet.name} and {self._first.name} are to be one table, but only one of them "
                f"has {listing(map(repr, sorted(odd))) or 'its last column'}"
            )
        numeric = frozenset(place[name] for name in plan.numeric if name in place)
        order = [place.get(name) for name in self.names]
        with about(sheet.name):
            for block, done in self._blocks(sheet, numeric, findings):
                yield block.arranged(order), done

    def _blocks(
        self, sheet: Sheet, numeric: frozenset[int], findings: Findings
    ) -> Iterator[tuple[Block, float]]:
        scoring = self._wishes.saved is not None
        for part in _ahead(sheet.parts(numeric)) if not sheet.small else sheet.parts(numeric):
            block, oddities = observations(part, sheet, self._wishes.options.na, keep_blank=scoring)
            findings.record(oddities, sheet)
            if len(block.lines):
                yield block, part.done


def _ahead(parts: Iterable[Part]) -> Iterator[Part]:
    """Parse the next part while this one is worked on."""
    remaining = iter(parts)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, remaining, None)
        while (part := coming.result()) is not None:
            coming = pool.submit(next, remaining, None)
            yield part
