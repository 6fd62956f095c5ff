"""Answers on an ordered scale, such as Disagree, Neutral, Agree, and their codes from 1."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import TypeAlias

import numpy as np
import polars as pl

from eigenlens.errors import listing
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.cells import BLANK, MISSING, WORD, read_numbers
from eigenlens.io.rows import Block
from eigenlens.messages import tr
from eigenlens.table.sentinels import ANSWER_CODES, CONVENTIONAL

Scale: TypeAlias = tuple[int, ...]
"""The strengths, from -3 to 3, that have the codes 1, 2, ..."""

_POLES = {
    "agree": "disagree", "satisfied": "dissatisfied|unsatisfied", "likely": "unlikely",
    "important": "unimportant", "同意": "不同意|反对", "赞同": "不赞同", "赞成": "不赞成",
    "认同": "不认同", "符合": "不符合", "满意": "不满意", "重要": "不重要", "愿意": "不愿意",
    "喜欢": "不喜欢", "可能": "不可能",
}  # fmt: skip
_DEGREES = {
    3: "strongly|very|extremely|completely|totally|非常|完全|十分|极其|很|极",
    2: "|moderately|mostly",
    1: "somewhat|slightly|tendto|alittle|比较|较|有点|有些|基本|稍微",
}
_FREQUENCIES = {
    -3: "never|从不|从未|从来不", -2: "rarely|seldom|很少|极少", -1: "occasionally|偶尔",
    0: "sometimes|有时|有时候", 2: "often|frequently|经常|常常", 3: "always|总是",
}  # fmt: skip
_MIDDLE = "neutral|undecided|neither|unsure|notsure|uncertain|一般|中立|不确定|说不清|不一定|普通"
_NO_ANSWER = r"dontknow|donotknow|notapplicable|noopinion|prefernotto\w+|不知道|不适用|不清楚"
_MAX_STRAYS = 0.2  # of the cells; they count as missing, as any text among numbers does
_MIN_ITEMS = 2  # one such column among measurements is a category


def find_scales(sample: Block, names: Sequence[str]) -> dict[str, Scale]:
    """The scale of each column that holds nothing but answers of one kind."""
    items: dict[str, dict[str, set[int]]] = defaultdict(dict)
    worded = sample.texts[(sample.kinds == WORD).any(axis=0)].tolist()
    worded += [
        j
        for j, kind in enumerate(sample.frame.dtypes)
        if isinstance(kind, pl.Categorical | pl.Enum)
    ]
    for j in sorted(worded):
        if answers := _answers(sample.frame.to_series(j)):
            kinds = {kind for kind, _ in answers if kind}
            if len(kinds) == 1:
                items[kinds.pop()][names[j]] = {strength for _, strength in answers}
    if sum(map(len, items.values())) < _MIN_ITEMS:
        return {}
    return {
        name: _scale(set().union(*alike.values())) for alike in items.values() for name in alike
    }


def coded(sheet: Sheet, scales: Mapping[str, Scale]) -> Sheet:
    """The sheet with codes in place of the answers in these columns, and a note to say so."""
    at = {j: scales[name] for j, name in enumerate(sheet.header.names) if name in scales}
    notes = [
        tr(
            "The answers in {columns} were coded 1 to {n} in their order, from the most negative "
            "to the most positive.",
            columns=listing(repr(sheet.header.names[j]) for j in at if at[j] == scale),
            n=len(scale),
        )
        for scale in dict.fromkeys(at.values())
    ]
    sheet = sheet.rewriting({j: partial(_codes, scale=scale) for j, scale in at.items()})
    return replace(sheet, notes=(*sheet.notes, *notes))


def answer(text: str) -> tuple[str, int] | None:
    """An answer's kind and strength. The middle of a scale is of no kind.

    >>> answer("Strongly disagree"), answer("比较满意"), answer("Neutral"), answer("Paris")
    (('agree', -3), ('满意', 1), ('', 0), None)
    """
    return _vocabulary().get(_letters(text))


@cache
def _vocabulary() -> dict[str, tuple[str, int]]:
    words = dict.fromkeys(_MIDDLE.split("|"), ("", 0))
    for strength, spellings in _FREQUENCIES.items():
        words |= dict.fromkeys(spellings.split("|"), ("often", strength))
    for pole, opposites in _POLES.items():
        words |= {
            f"不太{pole}": (pole, -1),
            f"notatall{pole}": (pole, -3),
            f"not{pole}": (pole, -2),
        }
        ends = {pole: 1} | dict.fromkeys(opposites.split("|"), -1)
        for (end, sign), (strength, degrees) in product(ends.items(), _DEGREES.items()):
            for degree in degrees.split("|"):
                words[degree + end] = words[end + degree] = pole, sign * strength
    return words


def _letters(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    letters = re.sub(r"[\W\d_]", "", re.sub(r"^\s*[A-G][.、]", "", text)).casefold()
    return "neither" if letters.startswith(("neither", "既不")) else letters


def _answers(cells: pl.Series) -> set[tuple[str, int]]:
    if not any(answer(cell) for cell in cells.drop_nulls().head(5)):
        return set()
    text = cells.cast(pl.String).drop_nulls()
    numbers, kinds = read_numbers(text)
    given = dict(text.filter(kinds > MISSING).alias("cell").value_counts().rows())
    given = {cell: n for cell, n in given.items() if not re.fullmatch(_NO_ANSWER, _letters(cell))}
    strays = sum(n for cell, n in given.items() if not answer(cell))
    has_readings = not np.isin(numbers[kinds < BLANK], [*ANSWER_CODES, *CONVENTIONAL]).all()
    if has_readings or strays > _MAX_STRAYS * sum(given.values()):
        return set()
    return set(filter(None, map(answer, given)))


def _scale(given: set[int]) -> Scale:
    """The strengths that were given, and those that a scale with them must also offer."""
    if given >= {1, 2} or given >= {-1, -2}:
        given |= {-2, -1, 1, 2}
    inner = {2 * side for side in (-1, 1) if side not in given}
    return tuple(sorted(given | inner | {-3, 3}))


def _codes(cells: pl.Series, scale: Scale) -> pl.Series:
    if cells.dtype.is_numeric():
        return cells
    text = cells.cast(pl.String)
    answers = {cell: answer(cell) for cell in text.drop_nulls().unique()}
    codes = {cell: str(scale.index(a[1]) + 1) for cell, a in answers.items() if a and a[1] in scale}
    return text.replace(codes)
