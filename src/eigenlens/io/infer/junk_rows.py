"""Leave out junk rows: blanks, comments, headers, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import RawBlock, Sheet
from eigenlens.io.infer.cells import BLANK, WORD
from eigenlens.io.layouts.neighbours import second_table
from eigenlens.io.oddities import Kind, Oddity
from eigenlens.io.rows import Block, read_block
from eigenlens.messages import tr

_SUM = r"(grand |sub-?)?total[es]?|sum|(gesamt|zwischen)?summe|(ins)?gesamt|[合总小]\s*计"
_WHOLE = r"全\s*[国省市区县](平均(值|水平)?|[合总]计)?"  # a yearbook's, and never a place's name
_MEAN = r"mean|average|avg|mittelwert|moyenne|平均值?"
_STATISTIC = (
    r"median|min(imum)?|max(imum)?|std?\.? ?(dev)?|sd|count|(total )?(rows|records)"
    r"|最[大小]值|标准差"
)
_SUMMARY = rf"(?i)^\s*({_WHOLE}|{_SUM}|{_MEAN}|{_STATISTIC})\s*[:：]?\s*$"
_MAX_FOOTER_ROWS = 30


def observations(
    part: RawBlock,
    sheet: Sheet,
    na: Sequence[str],
    *,
    keep_blank: bool,
    first: bool = False,
    alone: bool = True,
) -> tuple[Block, list[Oddity]]:
    """The observations in a part, which may be the sheet's `first`, and what was left out.

    With `keep_blank`, a row of bare separators inside a text file stays, with every value missing.
    Unless the table is known to be `alone`, the rows end where another one starts.
    """
    block, last = read_block(part, sheet.decimal, na), part.done == 1
    if sheet.typed or not len(block.lines):
        return block, list(part.oddities)
    oddities = list(part.oddities)
    if not alone and (end := second_table(block, sheet)) is not None:
        oddities = [Oddity("second table", block.lines[end], 1, repr(_label(block, end)[:40]))]
        block = block.take(np.arange(len(block.lines)) < end)
    last = last or any(oddity.kind == "second table" for oddity in oddities)
    blank = _blank(block)
    dropped: dict[int, Kind] = {
        i: kind for i in _suspects(block, sheet) if (kind := _interruption(block, i, sheet))
    }
    titles = (i - 1 for i, kind in dropped.items() if i and kind == "header")
    dropped |= {i: "comment" for i in titles if i not in dropped and _is_title(block, i)}
    body = np.setdiff1d(np.flatnonzero(~blank), list(dropped), assume_unique=True)
    if last and len(body):
        footnotes = _footnotes(block, body)
        dropped.update((i, "footnote") for i in footnotes)
        body = body[: len(body) - len(footnotes)]
    if len(block.texts) and len(body) > 2:
        dropped.update((i, "total") for i in _totals(block, body, first, last))
    if keep_blank and sheet.line_kind == "line":
        trailing = np.cumsum(~blank[::-1])[::-1] == 0
        blank &= last & trailing
    oddities += [
        Oddity(kind, block.lines[i], 1, repr(_label(block, i)[:40]))
        for i, kind in sorted(dropped.items())
    ]
    if blank.any():
        oddities.append(Oddity("blank", block.lines[blank.argmax()], int(blank.sum())))
    blank[list(dropped)] = True
    if part.short and len(short := np.intersect1d(part.short, block.lines[~blank])):
        oddities.append(Oddity("short", int(short[0]), len(short)))
    return (block.take(~blank) if blank.any() else block), oddities


def _blank(block: Block) -> np.ndarray:
    blank: np.ndarray = (block.kinds == BLANK).all(axis=1)
    blank &= np.isnan(block.numbers[:, 0])
    blank[blank] = np.isnan(block.numbers[blank]).all(axis=1)
    if len(rows := np.flatnonzero(blank)):
        # A row of NaN is one of missing values. Only the frame tells them from empty cells.
        for cells in block.frame[rows]:
            if cells.dtype != pl.String:
                blank[rows] &= cells.is_null().to_numpy()
    return blank


def _label(block: Block, i: int) -> str:
    return next(filter(None, block.cells(i)), "")


def _is_title(block: Block, i: int) -> bool:
    return sum(map(bool, block.cells(i))) == 1 and bool((block.kinds[i] >= WORD).any())


def _suspects(block: Block, sheet: Sheet) -> list[int]:
    """The rows that start like a comment or like the header."""
    names = [cell for row in sheet.header.rows for cell in row if cell]
    found = np.zeros(len(block.lines), bool)
    for j in block.texts[:2]:
        cells = block.frame.to_series(j).str.strip_chars(" \ufeff")
        found |= (cells.is_in(names) | cells.str.contains("^(#|//)")).fill_null(False).to_numpy()
    if found.any():
        found &= (block.kinds >= WORD).any(axis=1)
    return np.flatnonzero(found).tolist()


def _interruption(block: Block, i: int, sheet: Sheet) -> Kind | None:
    cells = block.cells(i)
    filled = [cell.lstrip("\ufeff") for cell in cells if cell]
    if cells[0].startswith(("#", "//")) and np.isnan(block.numbers[i]).all():
        return "comment"
    for row in sheet.header.rows:
        if filled == (names := [cell for cell in row if cell]):
            return "header"
        if len(names) > 1 and sorted(filled) == sorted(names):
            raise InputError(
                tr(
                    "{place}: the header comes again with the columns in another order; split the "
                    "file there and name both parts",
                    place=sheet.place(block.lines[i]),
                )
            )
    return None


def _footnotes(block: Block, body: np.ndarray) -> list[int]:
    """The last rows that have few cells, and text unlike that of a row of numbers."""
    rows = body[-_MAX_FOOTER_ROWS:]
    counts = np.count_nonzero(~np.isnan(block.numbers[rows]), axis=1)
    if not len(full := rows[2 * counts > counts.max()]):
        return []
    model = block.cells(int(full[0]))
    below = rows[rows > full[-1]][::-1].tolist()
    return list(takewhile(lambda i: _is_footnote(block, i, model), below))


def _is_footnote(block: Block, i: int, model: list[str]) -> bool:
    def shape(cell: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))

    cells = block.cells(i)
    j = next((j for j, cell in enumerate(cells) if cell), 0)
    worded = j in block.texts and block.kinds_of(j)[i] >= WORD
    ruled = re.fullmatch(r"[-_*]{4,}", cells[j])
    few = sum(map(bool, cells)) <= max(2, len(cells) // 2)
    numberless = np.isnan(block.numbers[i]).all() or re.search("[:：]", cells[j])
    return bool((worded or ruled) and few and numberless and shape(cells[j]) != shape(model[j]))


def _totals(block: Block, body: np.ndarray, first: bool, last: bool) -> list[int]:
    """Summaries at either end of the table, and sums of the rows above them anywhere."""
    worded_first = block.texts[np.argsort(block.kinds[body].max(axis=0) < WORD, kind="stable")]
    labels = (block.frame.to_series(j).str.contains(_SUMMARY) for j in worded_first[:2])
    named = np.any([label.fill_null(False).to_numpy()[body] for label in labels], axis=0)
    if named.all():
        return []
    start, stop = int(named.argmin()), len(body) - int(named[::-1].argmin())
    inner = start + np.flatnonzero(named[start:stop])
    runs = zip([start, *(inner + 1)], inner, strict=False)
    totals = [body[at] for since, at in runs if _adds_up(block.numbers[body[since : at + 1]])]
    if 10 * (len(inner) - len(totals)) > len(body):
        return totals  # "average" or "total" is a label like any other here
    for end, applies in ((body[:start], first), (body[stop:], last)):
        if applies and (len(end) > 1 or _is_summary(block, end, body[~named])):
            totals += end.tolist()
    if not (first and last and stop > 5):
        return [int(i) for i in totals]
    if stop == len(body) and _adds_up(block.numbers[body]):
        totals.append(body[-1])
    # A province heads its cities under its own name.
    if len(block.texts) and not start and _adds_up(block.numbers[body[:stop][::-1]]):
        totals.append(body[0])
    return [int(i) for i in totals]


def _is_summary(block: Block, end: np.ndarray, others: np.ndarray) -> bool:
    """Max is also a name, SD a state and Total a company, so one such row must prove itself."""
    if not len(end):
        return False
    row, rest = block.numbers[end[0]], block.numbers[others]
    cells = block.cells(int(end[0]))
    if any(re.fullmatch(_WHOLE, cell) for cell in cells):
        return True
    if any(re.match(f"(?i){_SUM}", cell) for cell in cells):
        return bool((np.abs(row) > np.fmax.reduce(np.abs(rest))).any() or np.isnan(row).sum() > 1)
    if not any(re.match(f"(?i){_MEAN}", cell) for cell in cells):
        return False
    middle = np.nansum(rest, axis=0) / np.maximum(np.count_nonzero(~np.isnan(rest), axis=0), 1)
    return not (np.abs(row - middle) > 0.15 * (np.fmax.reduce(rest) - np.fmin.reduce(rest))).any()


def _adds_up(rows: Floats) -> bool:
    """Whether the last row is the sum of the others in most of its columns, and in two at least."""
    with np.errstate(all="ignore"):
        error = np.abs(rows[-1] - np.nansum(rows[:-1], axis=0))
        telling = (np.abs(rows[-1]) > 0) & (np.count_nonzero(np.abs(rows[:-1]) > 0, axis=0) > 1)
        matches = np.count_nonzero(telling & (error <= 1e-3 * np.abs(rows[-1])))
    return bool(matches >= 2 and 2 * matches > telling.sum())
