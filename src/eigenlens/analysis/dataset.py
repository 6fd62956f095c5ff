"""Open the table of an analysis, and account for each of its columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from eigenlens.analysis.settings import AnalysisSettings
from eigenlens.diagnostics.sample import DiagnosticSample, sample_size
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions, pick_columns
from eigenlens.io.read import input_paths, open_table
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import setting, tr
from eigenlens.methods.interface import Dataset, Embedding
from eigenlens.preprocess.tables import treated_stream
from eigenlens.report.notebook import row_index
from eigenlens.report.origin import Origin
from eigenlens.table.frames import frame_library
from eigenlens.table.labels import with_cells
from eigenlens.table.reasons import Reason
from eigenlens.table.table import Table
from eigenlens.table.target import split_target


def open_dataset(
    data: object, reading: ReadOptions, settings: AnalysisSettings, progress: Progress
) -> tuple[Dataset, AnalysisSettings]:
    """Set the target, group and supplementary columns aside, and preprocess the variables.

    The settings come back with the target and the colour as columns' names.
    """
    given, target, group = settings.target, None, settings.params.group
    aside: dict[str, Sequence[str]] = {"supplementary": settings.supplementary}
    if group is not None and group not in (*reading.id, *reading.time):
        aside["group"] = [group]
    reading = replace(reading, exclude=tuple(chain(reading.exclude, *aside.values())))
    labels = [given] if isinstance(given, str) else []
    stream = open_table(
        data, reading, labels=labels, needs_numbers=settings.method.needs_numbers, excluded_by=aside
    )
    if isinstance(given, str):
        target = _one_column(given, stream, "target")
    elif given is not None:
        table, target = _with_target(stream.read(progress), given, settings.params.metric)
        stream = open_table(table)
    # Choosing k counts the rows in any case, and what is held whole need not be read again.
    if stream.small or (settings.params.automatic and stream.n_rows <= sample_size(stream)):
        stream = open_table(stream.read(progress))
    color = settings.color
    if color is not None and color not in settings.added_columns:
        color = _one_column(color, stream, "color")
    group = group and _one_column(group, stream, "group")
    reverse = _indicators(settings.params.reverse, stream)
    params = replace(settings.params, target=target, group=group, reverse=reverse)
    settings = replace(settings, color=color, params=params)
    stream = treated_stream(stream, settings.treatments)
    index = None
    if frame_library(data) == "pandas":
        table = stream.read()
        index = row_index(data, table.n_rows, table.places)
    return Dataset(stream, input_paths(data), reading, progress, index), settings


def origin_of(
    stream: TableStream,
    settings: AnalysisSettings,
    embedding: Embedding[object],
    rows: DiagnosticSample,
) -> Origin:
    """What was read, and why each column that the method did not use was set aside."""
    reasons: dict[str, Reason] = dict.fromkeys(
        set(stream.columns) - set(embedding.columns), "in no view"
    )
    supplementary = _columns(settings.supplementary, stream, "supplementary")
    reasons |= dict.fromkeys(supplementary, "supplementary")
    columns = tuple(
        replace(column, role="label", reason=reasons[column.name])
        if column.name in reasons
        else column
        for column in stream.schema.columns
    )
    used = set(embedding.columns)
    return Origin(
        settings.title,
        stream.n_rows,
        embedding.columns,
        replace(stream.schema, columns=columns),
        sum(
            int(n)
            for name, n in zip(stream.columns, stream.missing_counts, strict=True)
            if name in used
        ),
        settings.scaled,
        (*embedding.notes, *rows.sample.time_notes),
        rows.span,
    )


def _columns(patterns: Sequence[str], stream: TableStream, keyword: str) -> list[str]:
    return pick_columns(patterns, stream.names, setting(keyword), stream.schema.descriptions)


def _indicators(patterns: Sequence[str], stream: TableStream) -> list[str]:
    """The columns to reverse, which must be among those that are analysed."""
    names = _columns(patterns, stream, "reverse")
    if unused := [name for name in names if name not in stream.columns]:
        raise InputError(
            tr(
                "{option} names {names}, which is not among the indicators: {indicators}",
                option=setting("reverse"),
                names=listing(map(repr, unused)),
                indicators=listing(stream.columns, 12),
            )
        )
    return names


def _one_column(pattern: str, stream: TableStream, keyword: str) -> str:
    """A column can be given by its position or a pattern too."""
    names = _columns([pattern], stream, keyword) or [pattern]
    if len(names) > 1:
        raise InputError(
            tr(
                "{option} takes one column, and {pattern!r} names {columns}",
                option=setting(keyword),
                pattern=pattern,
                columns=listing(names),
            )
        )
    return names[0]


def _with_target(table: Table, values: object, metric: object) -> tuple[Table, str]:
    """Make a target that came as values a label of the table, so that it travels with its rows."""
    table, target = split_target(table, values, metric)
    assert target is not None
    name, cells = target.name, pl.Series(target.values, nan_to_null=True)
    if target.classes:
        cells = pl.Series(target.classes).gather(cells.cast(pl.Int64))
    return with_cells(table, cells.alias(name)), name
