"""A condition on rows, such as `speed > 5 and state = 'run'`. It is data, and never run as code."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.time_order import local_times, moment_after

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SIGNS = str.maketrans(
    {"≥": ">=", "≤": "<=", "≠": "!=", "\uff1e": ">", "\uff1c": "<", "\uff1d": "="}
)
_SYNONYMS = {"==": "=", "<>": "!="}
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_COMPARISON = re.compile(
    rf"(?P<column>[\s(]*(?:{_QUOTED})\s*|[^<>=!]+)(?P<operator><>|[<>=!]=|[<>=])\s*"
    rf"(?P<value>(?:{_QUOTED})[\s)]*?|[^<>=!'\"]+?)(?:\s+(?P<word>and|or)(?=[\s(])|$)",
    re.IGNORECASE,
)
_MAX_LENGTH = 4000
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Comparison:
    """A column against a value, which is kept as it was written."""

    column: str
    operator: str
    value: str

    def holds(self, cells: np.ndarray, offset: int | None) -> np.ndarray:
        """For each cell; what is said of a missing one means nothing."""
        compare = _OPERATORS[self.operator]
        if cells.dtype.kind == "M":
            start, end = (local_times(moment_after(self.value, i, offset), offset) for i in (0, 1))
            return np.asarray(compare((cells >= end).astype(int) - (cells < start), 0))
        number, ordering = _number(self.value), self.operator not in ("=", "!=")
        if ordering and math.isnan(number):
            raise InputError(
                tr(
                    "{operator} compares {column!r} with a number, and got {value!r}",
                    operator=self.operator,
                    column=self.column,
                    value=self.value,
                )
            )
        if cells.dtype.kind == "f":
            return np.asarray(compare(cells, number))
        texts, where = np.unique(np.strings.strip(cells.astype(str)), return_inverse=True)
        numbers = np.array([_number(text) for text in texts.tolist()])
        if ordering:
            return np.asarray(compare(numbers, number)[where])
        same = np.strings.lower(texts) == self.value.lower()
        return np.asarray(compare(same | (numbers == number), True)[where])


@dataclass(frozen=True)
class Condition:
    """Comparisons or conditions, of which all must hold ("and") or one ("or").

    >>> condition = parse_condition("speed > 5 and (state = 'run' or state = idle)")
    >>> speed, state = np.array([9, 9, 2, np.nan]), np.array(["run", "off", "run", "run"])
    >>> condition.met({"speed": speed, "state": state}).tolist()
    [True, False, False, False]
    """

    word: str
    parts: tuple["Comparison | Condition", ...]

    def __str__(self) -> str:
        return f" {self.word} ".join(map(_spelled, self.parts))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are compared, each once."""
        nested = ((p.column,) if isinstance(p, Comparison) else p.columns for p in self.parts)
        return tuple(dict.fromkeys(name for names in nested for name in names))

    def renamed(self, names: Mapping[str, str]) -> "Condition":
        """The same condition on columns as a table spells them."""
        parts = (
            replace(p, column=names[p.column]) if isinstance(p, Comparison) else p.renamed(names)
            for p in self.parts
        )
        return replace(self, parts=tuple(parts))

    def met(self, cells: Mapping[str, np.ndarray], offset: int | None = None) -> np.ndarray:
        """Which rows meet it. A row that lacks one of its values does not.

        Times are those of a clock that is `offset` minutes east of UTC.
        """
        return np.asarray(self._holds(cells, offset) & self.known(cells))

    def known(self, cells: Mapping[str, np.ndarray]) -> np.ndarray:
        """Which rows have all of its values."""
        return np.asarray(~np.any([_missing(cells[name]) for name in self.columns], axis=0))

    def _holds(self, cells: Mapping[str, np.ndarray], offset: int | None) -> np.ndarray:
        each = [
            p.holds(cells[p.column], offset)
            if isinstance(p, Comparison)
            else p._holds(cells, offset)
            for p in self.parts
        ]
        return np.asarray((np.logical_and if self.word == "and" else np.logical_or).reduce(each))


def parse_condition(text: str) -> Condition:
    """Read comparisons joined by `and` and `or`, with brackets; `and` binds tighter.

    >>> print(parse_condition("Flow (t/h)>=2 OR 转速 ≠ 0 and mode == 'a b'"))
    Flow (t/h) >= 2 or (转速 != 0 and mode = 'a b')
    """
    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        raise _malformed(str(text)[:60])
    levels: list[list[list[Comparison | Condition]]] = [[[]]]
    for token in _tokens(text):
        if isinstance(token, Comparison):
            levels[-1][-1].append(token)
        elif token == "or":
            levels[-1].append([])
        elif token == "(" and len(levels) < _MAX_DEPTH:
            levels.append([[]])
        elif token == ")" and len(levels) > 1:
            closed = _either(levels.pop())
            levels[-1][-1].append(closed)
        elif token != "and":
            raise _malformed(text)
    if len(levels) > 1:
        raise _malformed(text)
    whole = _either(levels[0])
    return whole if isinstance(whole, Condition) else Condition("and", (whole,))


def _tokens(text: str) -> Iterator[Comparison | str]:
    """A name may hold spaces and brackets, so only a bracket that it leaves open makes a group."""
    rest = text.translate(_SIGNS).strip()
    while True:
        if not (found := _COMPARISON.match(rest)):
            raise _malformed(text)
        column, value, closing = found["column"].strip(), found["value"].strip(), 0
        while column.startswith("(") and _open_brackets(column) > 0:
            column = column[1:].lstrip()
            yield "("
        while value.endswith(")") and _open_brackets(value) < 0:
            value, closing = value[:-1].rstrip(), closing + 1
        if not column or not value or re.search(r"^[^'\"`].*\s(and|or)$", value, re.IGNORECASE):
            raise _malformed(text)
        sign = _SYNONYMS.get(found["operator"], found["operator"])
        yield Comparison(_unquoted(column), sign, _unquoted(value))
        yield from ")" * closing
        if not found["word"]:
            return
        yield found["word"].lower()
        rest = rest[found.end() :]


def _open_brackets(text: str) -> int:
    bare = re.sub(_QUOTED, "", text)
    return bare.count("(") - bare.count(")")


def _either(groups: list[list[Comparison | Condition]]) -> Comparison | Condition:
    parts = [group[0] if len(group) == 1 else Condition("and", tuple(group)) for group in groups]
    return parts[0] if len(parts) == 1 else Condition("or", tuple(parts))


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _spelled(part: Comparison | Condition) -> str:
    if isinstance(part, Condition):
        return f"({part})"
    column = f"`{part.column}`" if re.search("[<>=!]", part.column) else part.column
    value = repr(part.value) if math.isnan(_number(part.value)) else part.value
    return f"{column} {part.operator} {value}"


def _number(text: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return math.nan


def _missing(cells: np.ndarray) -> np.ndarray:
    if cells.dtype.kind in "fM":
        return np.asarray(np.isnan(cells))
    return np.array([cell is None or cell != cell or cell == "" for cell in cells.tolist()], bool)


def _malformed(text: str) -> InputError:
    return InputError(
        tr(
            "a condition compares columns with values by =, !=, <, <=, > or >=, joined by `and` "
            "and `or`, as in \"speed > 5 and state = 'run'\"; got {text!r}",
            text=text,
        )
    )
