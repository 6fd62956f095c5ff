"""The steps of `analyze` that every method shares: open the table, then cluster, predict, advise
and gather the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from eigenlens.analysis.result import Analysis
from eigenlens.analysis.settings import Settings
from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.advice.api import advice_part
from eigenlens.diagnostics.advice.recommend import Invocation
from eigenlens.diagnostics.choose_k.api import split_target
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions, pick_columns
from eigenlens.io.read import input_paths, open_table
from eigenlens.io.stream import Progress, TableStream
from eigenlens.messages import tr
from eigenlens.persist.model import Model
from eigenlens.report.origin import Origin
from eigenlens.report.part import Embedding, Part
from eigenlens.report.plots.view import View
from eigenlens.table.schema import Column
from eigenlens.table.table import Table


@dataclass(frozen=True, eq=False)
class Job:
    """An open table of any length, and what is asked of it. Any target is a column's name."""

    paths: Sequence[str]
    reading: ReadOptions
    stream: TableStream
    settings: Settings
    progress: Progress
    named_target: str | None
    """The target, unless it came as values, which no command could name."""

    @classmethod
    def open(cls, data: Any, reading: ReadOptions, settings: Settings, progress: Progress) -> "Job":
        """Set the target and the supplementary columns aside, and hold a small table in memory."""
        reading = replace(reading, exclude=(*reading.exclude, *settings.supplementary))
        target = settings.target
        stream = open_table(data, reading, labels=[target] if isinstance(target, str) else ())
        if isinstance(target, str):
            target = _one_column(target, stream, "--target")
        elif target is not None:
            table, target = _with_target(stream.read(progress), target, settings.metric)
            stream = open_table(table)
        if stream.small:
            stream = open_table(stream.read(progress))
        color = settings.color
        if color not in (None, *settings.added_columns):
            color = _one_column(color, stream, "--color")
        named = target if isinstance(settings.target, str) else None
        settings = replace(settings, target=target, color=color)
        return cls(input_paths(data), reading, stream, settings, progress, named)

    def further_steps(
        self, rows: DiagnosticSample, scores: Floats, model: Model | None
    ) -> list[Part]:
        """The steps after the fit. Their libraries are slow to load, so only those asked for do."""
        settings, parts = self.settings, []
        fit = model.fitted if model and settings.method == "pca" else None
        target = named_column(rows.sample, settings.target)
        if settings.cluster is not None:
            from eigenlens.tasks.cluster.api import cluster_part

            table, wish = rows.with_outliers, settings.cluster
            parts.append(cluster_part(table, fit, scores, wish, scale=settings.scale, model=model))
        if target and settings.model is not None:
            from eigenlens.tasks.predict.api import predictor_part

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
            Invocation(tuple(self.paths), self.reading, settings.scale, self.named_target),
            target=target,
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
        groups = [pl.Series(part.groups, extra[part.groups]) for part in parts if part.groups]
        wishes = [self.settings.color, *groups, self.settings.target]
        wishes += [label, *(table.schema.names("time") if table.times is not None else ())]
        colour = next((wish for wish in wishes if wish is not None), None)
        return View(table, self.stream.n_rows, scores, axes, extra, colour)

    def result(
        self,
        rows: DiagnosticSample,
        view: View,
        embedding: Embedding,
        further: Sequence[Part],
        notes: Sequence[str],
    ) -> Analysis:
        """Gather the method's part and the further ones."""
        stream, settings = self.stream, self.settings
        placed = set(_columns(settings.supplementary, stream, "--supplementary"))
        used = embedding.columns or stream.columns
        reasons = dict.fromkeys(set(stream.columns) - set(used), tr("in no view"))
        reasons |= dict.fromkeys(placed, "supplementary")
        roles = tuple(
            replace(c, role="label", reason=reasons[c.name]) if c.name in reasons else c
            for c in stream.schema.columns
        )
        origin = Origin(
            settings.title,
            stream.n_rows,
            used,
            replace(stream.schema, columns=roles),
            stream.missing_cells,
            settings.scale,
            tuple(notes),
            rows.span,
        )
        inputs = [*self.paths, *input_paths(settings.tags), *input_paths(settings.test)]
        parts = [embedding.part, *further]
        return Analysis(origin, view, embedding, parts, stream if rows.sampled else None, inputs)


def named_column(table: Table, name: str | None) -> tuple[str, np.ndarray] | None:
    """A column's name with its values, if there is a name."""
    return None if name is None else (name, table.column(name))


def _columns(wishes: Sequence[str], stream: TableStream, option: str) -> list[str]:
    return pick_columns(wishes, stream.names, option, stream.schema.descriptions)


def _one_column(wish: Any, stream: TableStream, option: str) -> str:
    """A column can be given by its position or a pattern too."""
    first, *others = _columns([wish], stream, option) or [wish]
    if others:
        raise InputError(
            tr(
                "{option} takes one column, and {wish!r} names {value}",
                option=option,
                wish=wish,
                value=listing([first, *others]),
            )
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
