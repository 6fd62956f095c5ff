"""Text with separators: find the separator, and split chunks of lines into columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import SAMPLE_CELLS, RawBlock, Sheet, check_width, text_frame
from eigenlens.io.formats.text import Chunk, occurrences
from eigenlens.io.infer.cells import BLANK, read_numbers, stacked
from eigenlens.io.infer.header import find_layout
from eigenlens.io.oddities import Oddity
from eigenlens.io.options import ReadOptions
from eigenlens.messages import setting, tr
from eigenlens.table.schema import Schema

SPACES = " "
_MAX_PADDING = 10_000_000  # cells that the short rows of one chunk may stand for
_SEPARATORS = ("\t", ";", "|", ",", SPACES)


def delimited_sheet(
    name: str,
    head: Chunk,
    chunks: Callable[[], Iterator[Chunk]],
    options: ReadOptions,
    saved: Schema | None,
) -> Sheet:
    """Lay out a file from its `head`; `chunks()` gives all of it, the head included."""
    separator = options.separator or find_separator(head)
    records = _first_records(head, separator, options.header_row or 0)
    rows, lines = [row for _, row in records], [line for line, _ in records]
    layout = find_layout(rows, lines, options, saved, separator)
    first = lines[layout.start] if layout.start < len(lines) else head.line + head.n_lines
    splitter = _Splitter(separator, len(layout.header.names), layout.decimal, layout.beside)

    def pieces() -> Iterator[Chunk]:
        rest = (chunk.from_line(first) for chunk in chunks())
        return (chunk for chunk in rest if chunk.data)

    return Sheet(
        name,
        layout.header,
        pieces,
        splitter.split,
        line_kind="line",
        decimal=layout.decimal,
        notes=layout.notes,
    )


def find_separator(head: Chunk) -> str:
    """The separator that cuts most numbers out of lines of equal length."""
    lines = [line for line in head.text.split("\n") if line.strip()]
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else ""):
        return hint[1]
    lines = lines[:: max(1, min(len(head.data) // 30_000, len(lines) // 10))]
    single = len(lines) > 1 and not re.search(r"[,;|\t]", lines[0])
    if single and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]):
        return ";"  # a single column, which may have decimal commas
    trials = {separator: _trial(lines, separator) for separator in _SEPARATORS}
    if trials[SPACES][1] < max(trials[mark][1] for mark in _SEPARATORS[:-1]):
        trials[SPACES] = 0, 0  # spaces inside the cells that another mark cuts evenly
    most = max(numbers for numbers, _ in trials.values())
    if not most:
        return max(_SEPARATORS[:-1], key=lambda separator: trials[separator][1])
    if trials["\t"][1] < trials[SPACES][1] == len(lines) and trials[SPACES][0] == most:
        return SPACES  # tabs that only line the columns up
    # Commas and spaces also stand inside numbers and names, and so cut out more than their due.
    rare = [separator for separator in _SEPARATORS[:3] if 3 * trials[separator][0] > most]
    return max(rare or _SEPARATORS[3:], key=lambda separator: trials[separator][0])


def split_records(chunk: Chunk, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells. Quotes and ragged rows are taken leniently."""
    lines = [line + "\n" for line in _normalised(chunk, separator).text.split("\n")[:-1]]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    read = 0
    try:
        for row in reader:
            if reader.line_num > read + 1 or (row and row[-1].endswith("\n")):
                spanned = lines[read : reader.line_num]
                list(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            check_width(len(row))
            yield chunk.line + read, row
            read = reader.line_num
    except csv.Error:
        raise InputError(
            tr(
                "line {line} opens a quote that is never closed, or has a cell past the limit of "
                "{limit:,} characters",
                line=chunk.line + read,
                limit=csv.field_size_limit(),
            )
        ) from None


def _first_records(head: Chunk, separator: str, least: int) -> list[tuple[int, list[str]]]:
    records: list[tuple[int, list[str]]] = []
    width = SAMPLE_CELLS // 1000
    for line, row in split_records(head, separator):
        width = max(width, len(row))
        if len(records) * width > SAMPLE_CELLS and line > least + 11:
            break
        records.append((line, row))
    return records


def _trial(lines: list[str], separator: str) -> tuple[int, int]:
    """The count of numbers in the lines of the usual length, and the count of those lines."""
    if separator == SPACES:
        rows = [re.findall(r'(?:"[^"]*"|\S)+', line.replace(", ", ",")) for line in lines]
    else:
        rows = [re.sub(r'"[^"]*"', _masked, line).split(separator) for line in lines]
    sizes = Counter(len(row) for row in rows if len(row) > 1)
    width = max(sizes, key=lambda size: size * sizes[size], default=0)
    if not width:
        return 0, 0
    check_width(width)
    cells = [cell for row in rows if len(row) == width for cell in row[:500]]
    kinds = read_numbers(pl.Series(cells, dtype=pl.String))[1]
    return int(np.count_nonzero(kinds < BLANK)), sizes[width]


def _masked(quoted: re.Match[str]) -> str:
    return "1" if re.fullmatch(r'"[-+\d., ]*\d[-+\de%]*"', quoted[0]) else "text"


def _is_prose(row: list[str]) -> bool:
    numbers = sum(bool(re.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*", c)) for c in row)
    return 2 * numbers < len(row) and (numbers <= 1 or row[0].startswith("#"))


def _normalised(chunk: Chunk, separator: str) -> Chunk:
    if separator != SPACES:
        return chunk
    lines = chunk.data.split(b"\n")
    return chunk._replace(data=b"\n".join([b" ".join(line.split()) for line in lines]))


@dataclass(frozen=True)
class _Splitter:
    """polars splits regular chunks; the others go through the csv module, which knows lines."""

    separator: str
    width: int
    decimal: str
    beside: bool

    def split(self, chunk: Chunk, numeric: frozenset[int]) -> RawBlock:
        data = _normalised(chunk, self.separator).data
        lines = chunk.line + np.arange(chunk.n_lines)
        frame = self._read(data, len(lines), numeric)
        if frame is None and (b"\n\n" in data or data.startswith(b"\n")):
            rows = data.split(b"\n")[:-1]
            lines = lines[np.fromiter(map(bool, rows), bool)]
            data = b"\n".join([*filter(None, rows), b""])
            frame = self._read(data, len(lines), numeric)
        if frame is None and numeric:
            frame = self._read(data, len(lines), frozenset())
        return self._read_ragged(chunk) if frame is None else RawBlock(frame, lines, chunk.done)

    def _read(self, data: bytes, n_lines: int, floats: frozenset[int]) -> pl.DataFrame | None:
        """None unless every line gives one whole row, and every float is spelled plainly."""
        if n_lines * self.width > len(data) or data.startswith(b"x^"):  # polars takes that for zlib
            return None
        commas = self.decimal == ","
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema={
                    str(j): pl.Float64 if j in floats else pl.String for j in range(self.width)
                },
                null_values={str(j): "NA" for j in floats} if b"N" in data else None,
                decimal_comma=commas and self.separator != ",",
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.height != n_lines:
            return None

        def in_cells(mark: str) -> int:
            text = stacked(frame.select(pl.col(pl.String)))
            return int(text.str.count_matches(mark, literal=True).sum())

        if frame[:, -1].has_nulls():
            between = occurrences(data, self.separator.encode()) - in_cells(self.separator)
            if between != frame.height * (self.width - 1) or self.width == 1:
                return None
            blank = pl.all_horizontal(pl.all().is_null()).any()
            if floats and b"NA" in data and frame.select(blank).item():
                return None  # a row of NA would pass for a blank one
        if commas and floats and occurrences(data, b".") != in_cells("."):
            return None  # polars would read 1.000 as one
        return frame

    def _read_ragged(self, chunk: Chunk) -> RawBlock:
        rows: list[list[str]] = []
        lines: list[int] = []
        short, oddities, prose = [], [], 0
        for line, row in split_records(chunk, self.separator):
            row = row[: self.width] if self.beside else row
            if len(row) <= 1 and not "".join(row).strip():
                continue
            spaced = self.separator == SPACES and len(row) != self.width
            if spaced or any(cell.strip() for cell in row[self.width :]):
                if prose == len(row) and len(rows) > 1 and not _is_prose(row):
                    oddities.append(
                        Oddity("second table", lines.pop(), 1, repr(rows.pop()[0][:40]))
                    )
                    break
                prose, row = len(row), [self._as_junk_row(row, line)]
            else:
                prose = 0
                short += [line] * (len(row) < self.width)
            rows.append(row)
            lines.append(line)
            if len(short) * self.width > _MAX_PADDING + len(chunk.data):
                raise InputError(
                    tr(
                        "line {line} and many more have far fewer cells than the table's "
                        "{width:,} columns; give {sep} or {header_row} if it was misjudged",
                        sep=setting("sep"),
                        header_row=setting("header_row"),
                        line=short[0],
                        width=self.width,
                    )
                )
        return RawBlock(
            text_frame(rows, self.width), np.array(lines, int), chunk.done, oddities, short
        )

    def _as_junk_row(self, row: list[str], line: int) -> str:
        """A line of prose may have any length, and a row of numbers may not."""
        if _is_prose(row):
            return self.separator.join(row)
        raise InputError(
            tr(
                "line {line} has {n_cells:,} cells, and the table has {width:,} columns; correct "
                "the line, or give {sep} or {header_row} if the table was misjudged",
                sep=setting("sep"),
                header_row=setting("header_row"),
                line=line,
                n_cells=len(row),
                width=self.width,
            )
        )
