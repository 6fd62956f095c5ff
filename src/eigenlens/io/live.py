"""Rows that arrive on a pipe or in a request, read under a saved schema without delay."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.files import about, text_sheet
from eigenlens.io.findings import Findings
from eigenlens.io.formats.records import records_sheet
from eigenlens.io.formats.sheet import RawBlock, Sheet
from eigenlens.io.formats.text import Chunk, chunks, find_encoding
from eigenlens.io.infer.cells import WORD
from eigenlens.io.infer.column_stats import ColumnStats
from eigenlens.io.infer.junk_rows import observations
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
    name: str = "standard input",
    strict: bool = False,
) -> Iterator[Table]:
    """The complete lines of CSV or JSON Lines that have arrived, as soon as they have.

    Each table's notes concern its own rows. With `strict`, a short row, unknown text among the
    measurements or an unreadable time is an error instead of a gap.
    """
    options = options or ReadOptions()
    with about(name):
        read = getattr(file, "read1", file.read)
        first = read(1 << 20)
        blocks = ((block, 0.0) for block in chain([first], iter(lambda: read(1 << 20), b"")))
        encoding = options.encoding or find_encoding(first)
        if sheet := _first_rows(name, chunks(blocks, encoding), options, schema):
            yield from _tables(sheet, options, schema, strict)


def table_from_records(records: Any, schema: Schema, *, name: str = "the request") -> Table:
    """A list of mappings from column names to cells, read as strictly as `live_tables` can."""
    with about(name):
        sheet = records_sheet(name, records, schema)
        if not records:
            raise InputError(tr("there are no rows"))
        return joined(_tables(named_as_saved(sheet, schema), ReadOptions(), schema, strict=True))


def _first_rows(
    name: str, arriving: Iterator[Chunk], options: ReadOptions, schema: Schema
) -> Sheet | None:
    """Wait past titles, names and units for the first row of data, and no longer."""
    head = Chunk(b"", 1, 0, 0.0)
    for chunk in arriving:
        head = head.followed_by(chunk)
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
    numbers = re.findall(rb"(?<![\w.])-?\d[\d.]*", head.data.splitlines()[-1])
    try:
        sheet = text_sheet(name, partial(iter, [head]), options, schema)
        if not any(len(part.lines) for part in sheet.parts()):
            return False
        if not sheet.header.positional:
            return bool(named_as_saved(sheet, schema))
    except InputError:
        pass
    return 2 * len(numbers) > len(schema.names("measurement"))


def _tables(sheet: Sheet, options: ReadOptions, schema: Schema, strict: bool) -> Iterator[Table]:
    measured = set(schema.names("measurement"))
    numeric = frozenset(j for j, name in enumerate(sheet.header.names) if name in measured)
    plan = None
    for part in sheet.parts(numeric):
        block, oddities = observations(replace(part, done=0), sheet, options.na, keep_blank=True)
        if not len(block.lines):
            continue
        starting = plan is None
        if plan is None:
            stats = ColumnStats(block.frame.width)
            stats.add(block)
            plan = Planner(sheet, block.frame, ReadConfig(options, schema)).plan(stats)
        findings = Findings(len(plan.names), clock=plan.clock)
        findings.record(oddities, sheet)
        findings.add(block, plan, sheet)
        if findings.clock is not plan.clock:
            plan = replace(plan, clock=findings.clock)
        table = plan.table(block)
        if strict:
            _refuse_doubtful(part, block, table, plan, sheet)
        yield replace(table, notes=(*findings.oddities(), *(findings.doubts() if starting else ())))


def _refuse_doubtful(
    part: RawBlock, block: Block, table: Table, plan: ReadPlan, sheet: Sheet
) -> None:
    if part.short:
        raise InputError(
            tr("{short} has fewer cells than the header", short=sheet.place(part.short[0]))
        )
    for j in np.intersect1d(block.texts, plan.measured).tolist():
        cells = block.frame.to_series(j)
        words = block.kinds_of(j) >= WORD
        words |= cells.str.contains("(?i)^(true|false)$").fill_null(False).to_numpy()
        if words.any():
            i = int(words.argmax())
            raise InputError(
                tr(
                    "{lines}: column {names!r} needs a number, or nothing for a gap, and has "
                    "{cells!r}",
                    lines=sheet.place(block.lines[i]),
                    names=plan.names[j],
                    cells=cells[i][:40],
                )
            )
    for name in plan.schema.names("time")[:1]:
        if name not in table.aside.columns or (cells := table.aside[name]).dtype != pl.String:
            continue
        unread = cells.is_not_null() & cells.cast(pl.Float64, strict=False).is_null()
        lost = unread.to_numpy() & (True if table.times is None else np.isnat(table.times))
        if lost.any():
            i = int(lost.argmax())
            raise InputError(
                tr(
                    "{lines}: column {name!r} needs a time such as 2025-01-31T08:00:00, and has "
                    "{cells!r}",
                    lines=sheet.place(block.lines[i]),
                    name=name,
                    cells=cells[i][:40],
                )
            )
