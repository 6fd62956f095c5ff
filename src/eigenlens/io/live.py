"""Rows that arrive on a pipe or in a request, read under a saved schema without delay."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.damage import NUMBER, Skipped, pipe_encoding, sound_chunks, without_torn_json
from eigenlens.io.files import about, text_sheet
from eigenlens.io.findings import Findings, order_notes
from eigenlens.io.formats.records import records_sheet
from eigenlens.io.formats.sheet import RawBlock, Sheet
from eigenlens.io.formats.text import Chunk, chunks, find_encoding
from eigenlens.io.infer.cells import BLANK, WORD
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.junk_rows import observations
from eigenlens.io.infer.times import holds_times
from eigenlens.io.options import ReadOptions
from eigenlens.io.plan import Planner, ReadConfig, ReadPlan, named_as_saved
from eigenlens.io.rows import Block
from eigenlens.messages import tr
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table, joined

_MAX_HEAD_LINES = 50


def live_tables(
    file: IO[bytes],
    schema: Schema,
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    strict: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> Iterator[Table]:
    """The complete lines of CSV or JSON Lines that have arrived, as soon as they have.

    Each table's notes concern its own rows. A damaged line is skipped, and `warn` is told. With
    `strict` it is an error, as is unknown text among the variables or an unreadable time.
    """

    def skipped(line: int, reason: str) -> None:
        warn(tr("Skipped line {line}: {reason}.", line=line, reason=reason))

    options, name = options or ReadOptions(), name or tr("standard input")
    with about(name):
        read = getattr(file, "read1", file.read)
        first = read(1 << 20)
        blocks = chain([first], iter(lambda: read(1 << 20), b""))
        if strict:
            encoding = options.encoding or find_encoding(first)
            arriving = chunks(((block, 0.0) for block in blocks), encoding)
        else:
            encoding = options.encoding or pipe_encoding(first)
            arriving = sound_chunks(blocks, encoding, len(schema.measurements), skipped)
        if sheet := _first_rows(name, arriving, options, schema, None if strict else skipped):
            reader = _Reader(sheet, options, schema, strict)
            yield from reader.tables() if strict else reader.surviving_tables(skipped)


def table_from_records(records: Any, schema: Schema) -> Table:
    """A list of mappings from column names to cells, read as strictly as `live_tables` can."""
    with about(name := tr("the request")):
        sheet = records_sheet(name, records, schema)
        if not records:
            raise InputError(tr("there are no rows"))
        return joined(
            _Reader(named_as_saved(sheet, schema), ReadOptions(), schema, strict=True).tables()
        )


def _first_rows(
    name: str,
    arriving: Iterator[Chunk],
    options: ReadOptions,
    schema: Schema,
    skipped: Skipped | None,
) -> Sheet | None:
    """Wait past titles, names and units for the first row of data, and no longer."""
    head = Chunk(b"", 1, 0, 0.0)
    for chunk in arriving:
        head = head.followed_by(without_torn_json(chunk, skipped) if skipped else chunk)
        if not head.data.strip():
            continue
        if head.n_lines > _MAX_HEAD_LINES or _has_data(name, head, options, schema):
            break
    if not head.data.strip():
        return None
    head = head._replace(done=0.0)
    sheet = text_sheet(name, partial(chain, [head], arriving), options, schema, head)
    return named_as_saved(sheet, schema)


def _has_data(name: str, head: Chunk, options: ReadOptions, schema: Schema) -> bool:
    """Whether a row follows the model's names, or the last line is as full of numbers as a row."""
    if head.data.lstrip().startswith((b"{", b"[")):
        return True
    numbers = NUMBER.findall(head.text.splitlines()[-1])
    try:
        sheet = text_sheet(name, partial(iter, [head]), options, schema)
        part = next(sheet.parts(), None)
        if part is None or not len(part.lines):
            return False
        if not sheet.header.positional:
            # A first row that is longer than the header may be torn, as the second will tell.
            doubtful = sheet.header.unnamed and len(part.lines) == 1
            return bool(named_as_saved(sheet, schema)) and not doubtful
    except InputError:
        pass
    return 2 * len(numbers) > len(schema.measurements)


@dataclass
class _Reader:
    """Makes a table of each piece of a sheet, under the plan that its first rows gave."""

    sheet: Sheet
    options: ReadOptions
    schema: Schema
    strict: bool
    plan: ReadPlan | None = None

    def tables(self) -> Iterator[Table]:
        return filter(None, map(self._table, self.sheet.pieces()))

    def surviving_tables(self, skipped: Skipped) -> Iterator[Table]:
        for piece in self.sheet.pieces():
            yield from self._surviving(piece, skipped)

    def _surviving(self, piece: Any, skipped: Skipped) -> Iterator[Table]:
        """Lines that cannot be read together are halved, until the bad one stands alone."""
        try:
            table = self._table(piece)
        except InputError as error:
            if not isinstance(piece, Chunk):
                raise
            if piece.n_lines == 1:
                skipped(piece.line, str(error))
                return
            later = piece.from_line(piece.line + piece.n_lines // 2)
            earlier = piece._replace(
                data=piece.data[: -len(later.data)], n_lines=piece.n_lines // 2
            )
            yield from self._surviving(earlier, skipped)
            yield from self._surviving(later, skipped)
        else:
            yield from filter(None, [table])

    def _table(self, piece: Any) -> Table | None:
        sheet, plan, measured = self.sheet, self.plan, set(self.schema.measurements)
        numeric = frozenset(j for j, name in enumerate(sheet.header.names) if name in measured)
        part = replace(sheet.parse(piece, numeric), done=0)
        block, oddities = observations(part, sheet, self.options.na, keep_blank=True)
        if not len(block.lines):
            return None
        if plan is None:
            stats = ColumnStats(block.frame.width)
            stats.add(block)
            plan = Planner(sheet, block.frame, ReadConfig(self.options, self.schema)).plan(stats)
        findings = Findings(len(plan.names), clock=plan.clock)
        findings.record(oddities, sheet)
        findings.add(block, plan, sheet)
        if findings.clock is not plan.clock:
            plan = replace(plan, clock=findings.clock)
        table = plan.table(block)
        if self.strict:
            _refuse_doubtful(part, block, table, plan, sheet)
        elif part.short:
            _refuse_torn(part, block, plan)
        doubts = order_notes(findings.clock) if self.plan is None else ()
        self.plan = plan
        return replace(table, notes=(*findings.oddities(), *doubts))


def _refuse_torn(part: RawBlock, block: Block, plan: ReadPlan) -> None:
    """A line that stops before its last variable may stop in the middle of a number, too."""
    if (block.kinds_of(max(plan.measured))[np.isin(block.lines, part.short)] == BLANK).any():
        raise InputError(tr("it has fewer cells than the header"))


def _refuse_doubtful(
    part: RawBlock, block: Block, table: Table, plan: ReadPlan, sheet: Sheet
) -> None:
    if part.short:
        raise InputError(
            tr("{place} has fewer cells than the header", place=sheet.place(part.short[0]))
        )
    for j in np.intersect1d(block.texts, plan.measured).tolist():
        cells = block.frame.to_series(j)
        words = block.kinds_of(j) >= WORD
        words |= cells.str.contains("(?i)^(true|false)$").fill_null(False).to_numpy()
        if words.any():
            i = int(words.argmax())
            raise InputError(
                tr(
                    "{place}: column {name!r} needs a number, or nothing for a missing value, and "
                    "has "
                    "{cell!r}",
                    place=sheet.place(block.lines[i]),
                    name=plan.names[j],
                    cell=cells[i][:40],
                )
            )
    for name in plan.schema.names("time")[:1]:
        if name not in table.aside.columns or (cells := table.aside[name]).dtype != pl.String:
            continue
        if table.times is None and holds_times(cells):  # times of day, without a date
            continue
        unread = cells.is_not_null() & cells.cast(pl.Float64, strict=False).is_null()
        times = table.written_times
        lost = unread.to_numpy() & (True if times is None else np.isnat(times))
        if lost.any():
            i = int(lost.argmax())
            raise InputError(
                tr(
                    "{place}: column {name!r} needs a time such as 2025-01-31T08:00:00, and has "
                    "{cell!r}",
                    place=sheet.place(block.lines[i]),
                    name=name,
                    cell=cells[i][:40],
                )
            )
