"""Read a table from files, a frame or an array, whole or as a stream."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from io import IOBase
from typing import Any

import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.files import InputFile, about, input_paths
from eigenlens.io.formats.typed import frame_sheet
from eigenlens.io.options import ReadOptions, read_options
from eigenlens.io.plan import ReadConfig
from eigenlens.io.stream import SheetStream, TableStream
from eigenlens.messages import tr
from eigenlens.table.frames import as_frame, as_rows, engine_of, is_frame
from eigenlens.table.in_memory import InMemoryReader, matrix_table, recast
from eigenlens.table.schema import Schema
from eigenlens.table.selected import SelectedRows
from eigenlens.table.selection import RowSelection
from eigenlens.table.table import Table

__all__ = ["TableStream", "input_paths", "load_table", "open_table", "read_options", "read_table"]


def read_table(source: Any, **options: Any) -> Table:
    """Read a table as people save it, and give each column a role.

    `source` is a path, a pattern, a list of them, "-" for standard input, a data frame or an
    array. The options are the command line's: `columns`, `exclude`, `id`, `time`, `na`, `sheet`,
    `header_row`, `sep`, `decimal`, `encoding`, `transpose`, `every` and `good_quality`.
    `where`, `during`, `excluding` and `exclude_rows` choose rows: by a condition,
    by ranges "A..B" or (A, B), and by name.

    Returns
    -------
    A `Table`: the variables as numbers, the other columns, the schema and the notes.

    >>> read_table(pl.DataFrame({"city": ["Lyon", "Nice", "Pau"], "t": ["11.5", "Bad", "13"]}))
    <Table: 3 rows, 1 variables, 1 missing; set aside: city (identifier)>
    """
    return load_table(source, read_options(**options))


def load_table(
    source: Any,
    options: ReadOptions | None = None,
    *,
    schema: Schema | None = None,
    keep_constant: bool = False,
    labels: Sequence[str] = (),
    carried: Sequence[str] = (),
) -> Table:
    """Read a whole table; `open_table` describes the arguments."""
    return open_table(
        source, options, schema=schema, keep_constant=keep_constant, labels=labels, carried=carried
    ).read()


def open_table(
    source: Any,
    options: ReadOptions | None = None,
    *,
    schema: Schema | None = None,
    keep_constant: bool = False,
    labels: Sequence[str] = (),
    carried: Sequence[str] = (),
    needs_numbers: bool = True,
    excluded_by: Mapping[str, Sequence[str]] | None = None,
) -> TableStream:
    """Open a table to be read in batches.

    With `schema`, its roles and sentinels are reused, and the variables come in its order.
    `keep_constant` leaves constant columns among the variables, and `labels` are set aside.
    Unless it `needs_numbers`, a table may have nothing but categories.
    `carried` columns are read even if they are constant or empty.
    `excluded_by` holds the columns that other options than `exclude` set aside, by keyword.
    """
    config = ReadConfig(
        options or ReadOptions(),
        schema,
        keep_constant,
        tuple(labels),
        tuple(carried),
        needs_numbers=needs_numbers and not schema,
        excluded_by=excluded_by or {},
    )
    if (selection := RowSelection.of(config.options)) is None:
        return _open(source, config)
    compared = selection.where.columns if selection.where else ()
    whole = _open(source, replace(config, keep_constant=True, carried=(*carried, *compared)))
    return SelectedRows.of(whole, selection, settle_roles=not schema, keep_constant=keep_constant)


def _open(source: Any, config: ReadConfig) -> TableStream:
    if isinstance(source, Table):
        return InMemoryReader([recast(source, config)])
    if paths := input_paths(source):
        return _open_files([InputFile(path) for path in paths], config)
    if engine_of(source):
        raise InputError(
            tr("this takes a table in memory or a file; only PCA fits Dask and Spark data")
        )
    if source is None or isinstance(source, IOBase):
        raise InputError(
            tr(
                "expected a file's path, a data frame or an array, and got a {kind}",
                kind=type(source).__name__,
            )
        )
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if is_frame(source := as_frame(source)):
        if config.options.transpose:
            raise InputError(
                tr("transpose applies to files and arrays; transpose the frame itself")
            )
        _refuse_forked()
        return SheetStream([partial(frame_sheet, source)], config)
    return InMemoryReader([matrix_table(as_rows(source), config)])


def _refuse_forked() -> None:
    """polars' threads do not survive a fork, and a child would wait for them for ever."""
    if _reading_process() != os.getpid():
        raise RuntimeError(
            tr(
                "this process was forked from one that had read a table, and polars would hang in "
                'it; start workers with multiprocessing.get_context("spawn")'
            )
        )


@cache
def _reading_process() -> int:
    return os.getpid()


def _open_files(files: list[InputFile], config: ReadConfig) -> TableStream:
    if (first := files[0].matrix(config.options)) is None:
        _refuse_forked()
        return SheetStream([partial(f.sheet, config.options, config.saved) for f in files], config)
    tables = []
    for i, file in enumerate(files):
        rows = file.matrix(config.options) if i else first
        with about(file.name):
            if rows is None or type(_values(rows)) is not type(_values(first)):
                raise InputError(
                    tr(
                        "it cannot be joined to {name}, which is of another kind",
                        name=files[0].name,
                    )
                )
            tables.append(
                recast(rows, config) if isinstance(rows, Table) else matrix_table(rows, config)
            )
            if tables[-1].columns != tables[0].columns:
                raise InputError(tr("it has other columns than {name}", name=files[0].name))
    return InMemoryReader(tables)


def _values(matrix: Any) -> Any:
    return matrix.values if isinstance(matrix, Table) else matrix
