"""The steps of `analyze` that every method shares: open the table, then cluster, predict, advise
and gather the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from eigenlens.api.advise import advice_part
from eigenlens.api.analyze_result import Analysis
from eigenlens.api.analyze_settings import Settings
from eigenlens.api.choose import split_target
from eigenlens.api.survey import Survey
from eigenlens.core.blocks import Floats
from eigenlens.data.options import ReadOptions, pick_columns
from eigenlens.data.reading import input_paths, open_table
from eigenlens.data.schema import Column
from eigenlens.data.stream import Progress, TableStream
from eigenlens.data.table import Table
from eigenlens.errors import InputError, listing
from eigenlens.model.chain import Model
from eigenlens.report.origin import Origin
from eigenlens.report.part import Embedding, Part
from eigenlens.report.view import View


@dataclass(frozen=True, eq=False)
class Job:
    """An open table of any length, and what is asked of it. Any target is a column's name."""

    paths: Sequence[str]
    reading: ReadOptions
    stream: TableStream
    settings: Settings
    progress: Progress

    @classmethod
    def open(cls, data: Any, reading: ReadOptions, settings: Settings, progress: Progress) -> "Job":
        """Set the target and the supplementary columns aside, and hold a small table in memory."""
        reading = replace(reading, exclude=(*reading.exclude, *settings.supplementary))
        target = settings.target
        stream = open_table(data, reading, labels=[target] if isinstance(target, str) else ())
        if isinstance(target, str):
            target = _one_column(target, stream.names)
        elif target is not None:
            table, target = _with_target(stream.read(progress), target, settings.metric)
            stream = open_table(table)
        if stream.small:
            stream = open_table(stream.read(progress))
        if settings.color not in (None, *stream.names, *settings.added_columns):
            raise InputError(
                f"there is no column {settings.color!r} to colour by; the table has "
                f"{listing(map(repr, stream.names), 12)}"
            )
        return cls(input_paths(data), reading, stream, replace(settings, target=target), progress)

    def further_steps(self, rows: Survey, scores: Floats, model: Model | None) -> list[Part]:
        """The steps after the fit. Their libraries are slow to load, so only those asked for do."""
        settings, parts = self.settings, []
        fit = model.fitted if model and settings.method == "pca" else None
        target = named_column(rows.sample, settings.target)
        if settings.cluster is not None:
            from eigenlens.api.cluster import cluster_part

            table, wish = rows.with_outliers, settings.cluster
            parts.append(cluster_part(table, fit, scores, wish, scale=settings.scale, model=model))
        if target and settings.model is not None:
            from eigenlens.api.predictor import predictor_part

            predicted = predictor_part(
                rows.sample,
                target,
                settings.model,
                metric=settings.metric,
                scale=settings.scale,
                max_components=settings.max_components,
            )
            parts.append(predicted)
        advice = advice_part(
            rows.sample,
            fit,
            target=target,
            paths=self.paths,
            reading=self.reading,
            scale=settings.scale,
            n_rows=self.stream.n_rows,
            method=settings.method,
        )
        return [*parts, advice]

    def view(
        self,
        table: Table,
        scores: Floats,
        axes: Sequence[str],
        parts: Sequence[Part],
        label: str | None = None,
    ) -> View:
        """The rows to draw, coloured as asked, or else by clusters, the target, `label` or time."""
        extra: dict[str, np.ndarray] = {}
        for part in parts:
            extra |= part.columns(table, scores) if part.columns else {}
        wishes = [self.settings.color, *(part.groups for part in parts), self.settings.target]
        wishes += [label, *(table.schema.names("time") if table.times is not None else ())]
        colour = next(filter(None, wishes), None)
        return View(table, self.stream.n_rows, scores, axes, extra, colour)

    def result(
        self,
        rows: Survey,
        view: View,
        embedding: Embedding,
        further: Sequence[Part],
        notes: Sequence[str],
    ) -> Analysis:
        """Gather the method's part and the further ones."""
        stream, settings = self.stream, self.settings
        placed = set(pick_columns(settings.supplementary, stream.names, "--supplementary"))
        roles = tuple(
            replace(column, reason="supplementary") if column.name in placed else column
            for column in stream.schema.columns
        )
        origin = Origin(
            settings.title,
            stream.n_rows,
            max(stream.columns, (embedding.model and embedding.model.columns) or (), key=len),
            replace(stream.schema, columns=roles),
            stream.missing_cells,
            settings.scale,
            tuple(notes),
            _span(view.table),
        )
        inputs = [*self.paths, *input_paths(settings.tags), *input_paths(settings.test)]
        parts = [embedding.part, *further]
        return Analysis(origin, view, embedding, parts, stream if rows.sampled else None, inputs)


def named_column(table: Table, name: str | None) -> tuple[str, np.ndarray] | None:
    """A column's name with its values, if there is a name."""
    return None if name is None else (name, table.column(name))


def _one_column(wish: str, names: Sequence[str]) -> str:
    """A column can be given by its position or a pattern too."""
    first, *others = pick_columns([wish], names, "--target") or [wish]
    if others:
        raise InputError(
            f"the target is one column, and {wish!r} names {listing([first, *others])}"
        )
    return first


def _with_target(table: Table, values: Any, metric: Any) -> tuple[Table, str]:
    """Make a target that came as values a label of the table, so that it travels with its rows."""
    table, target = split_target(table, values, metric)
    assert target is not None
    name, cells = target.name, pl.Series(target.values, nan_to_null=True)
    if target.classes:
        cells = pl.Series(target.classes).gather(cells.cast(pl.Int64))
    others = [column for column in table.schema.columns if column.name != name]
    schema = replace(table.schema, columns=(*others, Column(name, "label", "target")))
    aside = pl.DataFrame([*(c for c in table.aside if c.name != name), cells.alias(name)])
    return replace(table, aside=aside, schema=schema), name


def _span(table: Table) -> np.ndarray | None:
    known = None if table.times is None else table.times[~np.isnat(table.times)]
    return None if known is None or not len(known) else np.array([known.min(), known.max()])
