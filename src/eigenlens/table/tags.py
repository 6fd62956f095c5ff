"""Read a tag list: what each column measures, its unit and where its sensor is."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.atomic import PathLike
from eigenlens.io.files import InputFile, about
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.formats.typed import frame_sheet
from eigenlens.io.infer.header import no_header_note
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr
from eigenlens.persist.model import Tag
from eigenlens.table.frames import as_frame
from eigenlens.table.schema import Schema, numbered
from eigenlens.table.table import Table

TagList: TypeAlias = PathLike | Mapping[str, Tag | str]
"""A tag list's file, or a tag or a description for each of some columns."""
_MAX_TITLE_ROWS = 10
_HEADINGS = {
    "description": r"desc\w*|meaning|comment|描述|说明|含义",
    "unit": r"(eng\w*[ _]?)?units?|uom|单位",
    "location": r"location|area|place|位置|区域",
    "address": r"node([ _]?id)?|topic|节点|主题",
    "direction": r"(alert[ _]?|alarm[ _]?)?direction|方向|报警方向",
    "least_deviation": r"(min\w*?|least|smallest)[ _.]*dev\w*|deviation|deadband|最小偏差|死区",
}
_DIRECTIONS = {
    "high": r"high|up|above|高|偏高",
    "low": r"low|down|below|低|偏低",
    "": r"|both|any|双向",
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
    file = InputFile(os.fspath(given))
    first = file.sheet(ReadOptions(header_row=1), None)
    with about(first.name):
        for sheet in chain([first], _below_a_title(file)):
            if places := _places(sheet.header.names):
                break
        else:
            raise InputError(
                tr(
                    "a tag list has a header and a column of names, then any of description, unit, "
                    "location, direction and least_deviation; this one has {names}",
                    names=listing(map(repr, first.header.names)),
                )
            )
        key = min(set(range(len(sheet.header.names))) - set(places.values()))
        rows = _text_rows(sheet)
        return [(row[key], _tag(row[key], {f: row[j] for f, j in places.items()})) for row in rows]


def text_table(given: Any) -> pl.DataFrame:
    """A small list under a header, from a file or a frame, as text with null for an empty cell."""
    if isinstance(given, str | os.PathLike):
        sheet = InputFile(os.fspath(given)).sheet(ReadOptions(header_row=1), None)
    else:
        sheet = frame_sheet(as_frame(given))
    cells = [[cell or None for cell in row] for row in _text_rows(sheet)]
    return pl.DataFrame(cells, dict.fromkeys(sheet.header.names, pl.String), orient="row")


def _text_rows(sheet: Sheet) -> list[list[str]]:
    frames = (part.frame.cast(pl.String) for part in sheet.parts(frozenset()))
    rows = ([" ".join((c or "").split()) for c in row] for f in frames for row in f.rows())
    return [row for row in rows if any(row)]


def _tag(name: str, cells: dict[str, str]) -> Tag:
    word, least = cells.pop("direction", ""), cells.pop("least_deviation", "") or "0"
    directions = [d for d, pattern in _DIRECTIONS.items() if re.fullmatch(pattern, word.lower())]
    if not directions or not re.fullmatch(r"(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", least):
        raise InputError(
            tr(
                "a direction is high, low or both, and a least deviation a number from 0; "
                "{name!r} has {direction!r} and {least_deviation!r}",
                name=name,
                direction=word,
                least_deviation=least,
            )
        )
    return Tag(**cells, direction=directions[0], least_deviation=float(least.replace(",", ".")))


def _below_a_title(file: InputFile) -> Iterator[Sheet]:
    """The file read with each of its next rows as the header. All is text, so nothing marks one."""
    for row in range(2, _MAX_TITLE_ROWS + 2):
        with suppress(InputError):
            yield file.sheet(ReadOptions(header_row=row), None)


def _places(headings: Sequence[str]) -> dict[str, int]:
    """Where each field stands; nothing, unless a column is left for the names."""
    places = {
        field: j
        for field, pattern in _HEADINGS.items()
        for j, heading in reversed(list(enumerate(headings)))
        if re.fullmatch(pattern, heading.lower())
    }
    return places if len(places) < len(headings) else {}


def _matched(tags: list[tuple[str, Tag]], columns: Sequence[str]) -> dict[str, Tag]:
    by_name = {name.casefold(): tag for name, tag in tags} | dict(tags)
    found = {name: by_name.get(name) or by_name.get(name.casefold()) for name in columns}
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
