"""What a user can say about how a table is to be read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

from eigenlens.errors import InputError, listing
from eigenlens.messages import as_command, quoted, setting, tr

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Settings of what is otherwise decided from the file itself, and then which rows to use."""

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    transpose: bool | None = None
    every: str | None = None
    good_quality: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    during: tuple[str, ...] = ()
    excluding: tuple[str, ...] = ()
    exclude_rows: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        sep = self.separator
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
            raise InputError(
                tr(
                    "{option} takes one ASCII character, tab or space; got {given!r}",
                    option=setting("sep"),
                    given=self.sep,
                )
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(
                tr(
                    "{option} takes . or , and got {given!r}",
                    option=setting("decimal"),
                    given=self.decimal,
                )
            )
        if not isinstance(row := self.header_row or 0, Integral) or int(row) < 0:
            raise InputError(
                tr(
                    "{option} counts from 1, or is 0 for none; got {given}",
                    option=setting("header_row"),
                    given=repr(self.header_row),
                )
            )
        try:
            "a".encode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise InputError(
                tr(
                    "{option} takes a name such as utf-8, cp1252 or big5; got {given!r}",
                    option=setting("encoding"),
                    given=self.encoding,
                )
            ) from None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {
            f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default
        }

    @property
    def selects_rows(self) -> bool:
        return bool(self.where or self.during or self.excluding or self.exclude_rows)

    def of_all_rows(self) -> "ReadOptions":
        """The options for a second table, such as test rows, all of whose rows are used."""
        return replace(self, where=(), during=(), excluding=(), exclude_rows=())

    @property
    def separator(self) -> str | None:
        """`sep` as a character."""
        return None if self.sep is None else _SEPARATOR_WORDS.get(self.sep.lower(), self.sep)


def read_options(**options: Any) -> ReadOptions:
    """The options as Python users give them: one value or several, numbers or text."""
    defaults = {option.name: option.default for option in fields(ReadOptions)}
    if unknown := options.keys() - defaults.keys():
        raise InputError(
            tr(
                "there is no reading option {unknown!r}; there are {allowed}",
                unknown=min(unknown),
                allowed=", ".join(defaults),
            )
        )
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: _ranges(given[name]) for name in given.keys() & {"during", "excluding"}}
    given |= {name: as_texts(given[name]) for name in given if defaults[name] == ()}
    given |= {name: str(given[name]) for name in given.keys() & {"sheet", "sep", "encoding"}}
    return ReadOptions(**given)


def as_texts(given: Any) -> tuple[str, ...]:
    """No value, one or several, each as text.

    >>> as_texts(None), as_texts("a,b"), as_texts([1, "c"])
    ((), ('a,b',), ('1', 'c'))
    """
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return () if given is None else tuple(map(str, given if several else [given]))


def _ranges(given: Any) -> Any:
    """A pair of ends is the range between them, alone or in a list."""
    if not isinstance(given, list | tuple):
        return given
    if len(given) == 2 and not any(isinstance(x, list | tuple) or ".." in str(x) for x in given):
        return "..".join("" if end is None else str(end) for end in given)
    return [_ranges(item) for item in given]


def command_line(command: Sequence[str], paths: Sequence[str], keywords: Mapping[str, Any]) -> str:
    """A command for the user to copy.

    >>> command_line(["fit"], ["my data.csv"], {"na": ("-1", "x"), "scale": False})
    'eigenlens fit "my data.csv" --na=-1 --na x --no-scale'
    """
    words = [f"./{path}" if path[:1] == "-" and path != "-" else path for path in paths]
    with as_command():
        for name, value in keywords.items():
            flag = "-o" if name == "output" else setting(name)
            for item in value if isinstance(value, tuple | list) else [value]:
                if isinstance(item, bool):
                    words.append(setting(name, item))
                elif str(item).startswith("-"):
                    words.append(f"{flag}={item}")
                else:
                    words += [flag, str(item)]
    return " ".join(map(quoted, ["eigenlens", *command, *words]))


def pick_columns(
    wanted: Sequence[str], names: Sequence[str], option: str, descriptions: Mapping[str, str]
) -> list[str]:
    """The columns that an option means: names, positions from 1, ranges, patterns or descriptions.

    >>> pick_columns(["a,b", "3-4,t*"], ["a,b", "time", "c", "d"], "exclude=", {})
    ['a,b', 'c', 'd', 'time']
    """
    present = set(names)
    picked: list[str] = []
    for text in wanted:
        items = [text] if text in present else _listed(text, present)
        for item in filter(None, items):
            found = [item] if item in present else _matches(item, names)
            found = found or [name for name in names if descriptions.get(name) == item]
            if not found:
                raise _unknown_column(item, names, option)
            picked += found
    return list(dict.fromkeys(picked))


def _listed(text: str, names: set[str]) -> list[str]:
    """A list's items. The Chinese comma separates them too, unless it is part of a name."""
    parts = (part.strip() for part in text.split(","))
    items = ([part] if part in names else part.split("，") for part in parts)
    return [item.strip() for several in items for item in several]


def named_column(name: str, names: Sequence[str], option: str) -> str:
    """The one column of that name, whatever its case; never a position or a pattern."""
    alike = _alike(name, names)
    if name not in names and len(alike) != 1:
        raise _unknown_column(name, names, option)
    return name if name in names else alike[0]


def _unknown_column(item: str, names: Sequence[str], option: str) -> InputError:
    near = [name for name in names if len(item) > 1 and item.casefold() in name.casefold()]
    near = near or get_close_matches(item, names, cutoff=0.75)
    if near:
        return InputError(
            tr(
                "{option} names {name!r}, which is no column; did you mean {columns}?",
                option=option,
                name=item,
                columns=listing(map(repr, near), 3),
            )
        )
    return InputError(
        tr(
            "{option} names {name!r}, which is no column; the table has {columns}",
            option=option,
            name=item,
            columns=listing(map(repr, names), 12),
        )
    )


def _matches(item: str, names: Sequence[str]) -> Sequence[str]:
    if span := re.fullmatch(r"([1-9]\d{0,8})(?:-(\d{1,9}))?", item):
        first, last = span[1], span[2] or span[1]
        if first in names and last in names:  # wavelengths, or wavenumbers that fall
            start, end = sorted(map(names.index, (first, last)))
            return names[start : end + 1]
        return names[int(first) - 1 : int(last)] if int(last) <= len(names) else []
    return _alike(item, names) or [name for name in names if fnmatchcase(name, item)]


def _alike(item: str, names: Sequence[str]) -> list[str]:
    """The names that differ in case alone, or else the only one that adds a unit in brackets."""
    same = [name for name in names if name.strip().casefold() == item.casefold()]
    with_unit = re.compile(rf"\s*{re.escape(item)}\s*[(（\[].*[)）\]]\s*", re.IGNORECASE)
    found = list(filter(with_unit.fullmatch, names))
    return same or (found if len(found) == 1 else [])
