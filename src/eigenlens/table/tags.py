"""Read a tag list: what each column measures, its unit and where its sensor is."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.atomic import PathLike
from eigenlens.io.files import about
from eigenlens.io.infer.cells import BLANK, MISSING, read_numbers
from eigenlens.io.infer.header import no_header_note
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.lists import read_list
from eigenlens.messages import tr
from eigenlens.persist.model import Tag
from eigenlens.table.schema import Schema, numbered
from eigenlens.table.table import Table

TagList: TypeAlias = PathLike | Mapping[str, Tag | str]
"""A tag list's file, or a tag or a description for each of some columns."""
_HEADINGS = {
    "description": r"(\w+ )?desc\w*|meaning|comment|.*(描述|说明|含义)",
    "unit": r"(eng\w* ?)?units?( of measure\w*)?|uom|eu|(工程|计量)?单位",
    "location": r"location|area|place|.*位置|区域",
    "address": r"node ?(id)?|topic|节点|主题",
    "direction": r"(alert ?|alarm ?)?direction|方向|报警方向",
    "least_deviation": r"(min\w*?|least|smallest) ?dev\w*|deviation|dead ?band|最小偏差|死区",
}
"""Each pattern matches a whole heading, as `words_of` spells it."""
_DIRECTIONS = {
    "high": r"high|up|above|高|偏高",
    "low": r"low|down|below|低|偏低",
    "": r"-?|both|any|双向",
}


def read_tags(given: TagList, columns: Sequence[str]) -> dict[str, Tag]:
    """The tags of these columns, matched by name; those of a table without names, by position."""
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in columns]:
            raise InputError(
                tr(
                    "the tags name {unknown}, and the table has {columns}",
                    unknown=listing(map(repr, unknown)),
                    columns=listing(map(repr, columns)),
                )
            )
        return {name: tag if isinstance(tag, Tag) else Tag(str(tag)) for name, tag in given.items()}
    listed = _listed(given)
    with about(os.fspath(given)):
        return _matched(listed, columns)


def table_tags(schema: Schema, given: TagList | None = None) -> dict[str, Tag]:
    """What a tag list says, and for the rest what the table's own header said."""
    tags = {} if given is None else read_tags(given, schema.names())
    for column in schema.columns:
        if column.description or column.unit:
            tag = tags.get(column.name, Tag())
            tags[column.name] = replace(
                tag, description=tag.description or column.description, unit=tag.unit or column.unit
            )
    return tags


def named_by_tags(table: Table, given: TagList | None) -> Table:
    """A table without names takes those of a tag list that has a row for each of its columns."""
    schema = table.schema
    if given is None or isinstance(given, Mapping) or not schema.positional:
        return table
    old, new = schema.names(), [name for name, _ in _listed(given)]
    if len(set(new) - {"", *old}) != len(new) or len(new) != len(old):
        return table
    renamed = dict(zip(old, new, strict=True))
    columns = tuple(replace(column, name=renamed[column.name]) for column in schema.columns)
    clock = table.clock and replace(
        table.clock, columns=tuple(renamed[c] for c in table.clock.columns)
    )
    return replace(
        table,
        columns=tuple(renamed[name] for name in table.columns),
        aside=table.aside.rename(renamed, strict=False),
        schema=replace(schema, columns=columns, positional=False),
        notes=tuple(note for note in table.notes if note != no_header_note()),
        clock=clock,
    )


def _listed(given: PathLike) -> list[tuple[str, Tag]]:
    cells, decimal = read_list(given, lambda found: _fields(found.columns))
    with about(os.fspath(given)):
        if not (fields := _fields(cells.columns)):
            raise InputError(
                tr(
                    "a tag list has a header and a column of names, then any of description, unit, "
                    "location, direction and least_deviation; this one has {names}",
                    names=listing(map(repr, cells.columns)),
                )
            )
        rows = cells.select(cells[heading].alias(field) for field, heading in fields.items())
        return [_entry(decimal, **row) for row in rows.fill_null("").to_dicts()]


def _entry(
    decimal: str, name: str, direction: str = "", least_deviation: str = "", **texts: str
) -> tuple[str, Tag]:
    sides = [side for side, words in _DIRECTIONS.items() if re.fullmatch(words, direction.lower())]
    (least,), (kind,) = read_numbers(pl.Series([least_deviation]), decimal)
    least = 0.0 if kind in (BLANK, MISSING) else float(least)
    if not sides or not 0 <= least < math.inf or least_deviation.endswith("%"):
        raise InputError(
            tr(
                "a direction is high, low or both, and a least deviation a number from 0; "
                "{name!r} has {direction!r} and {least_deviation!r}",
                name=name,
                direction=direction,
                least_deviation=least_deviation,
            )
        )
    return name, Tag(**texts, direction=sides[0], least_deviation=least)


def _fields(headings: Sequence[str]) -> dict[str, str]:
    """Each field's heading; nothing, unless there is a field and a column is left for the names."""
    fields = {
        field: heading
        for field, pattern in _HEADINGS.items()
        for heading in reversed(headings)
        if re.fullmatch(pattern, words_of(heading))
    }
    others = [heading for heading in headings if heading not in fields.values()]
    names = [heading for heading in others if not _is_serial(words_of(heading))] or others
    return fields | {"name": names[0]} if fields and names else {}


def _is_serial(words: str) -> bool:
    """Whether a heading is that of the list's own numbering, as "No." is and "Tag no." is not."""
    return " " not in words and means(words, "numbering") and not means(words, "tag")


def _matched(tags: list[tuple[str, Tag]], columns: Sequence[str]) -> dict[str, Tag]:
    by_name = {name.casefold(): tag for name, tag in tags} | dict(tags)
    found = {name: by_name.get(name) or by_name.get(name.casefold()) for name in columns}
    untagged = {name for name, tag in found.items() if not tag}
    if torn := [
        line for line, tag in tags if tag == Tag() and re.split("[,;|]", line)[0] in untagged
    ]:
        raise InputError(
            tr(
                "the line {line!r} has more cells than the header; put quotes round a cell that "
                "holds the separator",
                line=torn[0],
            )
        )
    if any(found.values()):
        return {name: tag for name, tag in found.items() if tag}
    place = {numbered(j): tag for j, (_, tag) in enumerate(tags)}
    if set(columns) <= place.keys() and numbered(len(tags) - 1) in columns:
        return {name: place[name] for name in columns}
    raise InputError(
        tr(
            "none of its {n_tags:,} names is a column of the table, which has {columns}; for a "
            "table without a header, list every column in order",
            n_tags=len(tags),
            columns=listing(map(repr, columns)),
        )
    )
