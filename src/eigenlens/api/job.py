"""One run of `analyze`: open the table, fit the method, then take each further step."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.api.advise import advice_part
from eigenlens.api.analysis import Analysis
from eigenlens.api.choose import split_target
from eigenlens.api.settings import Settings
from eigenlens.api.study import fit_named, study_of
from eigenlens.api.survey import Survey, survey
from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.data.options import ReadOptions, pick_columns
from eigenlens.data.reading import input_paths, open_table
from eigenlens.data.schema import Column
from eigenlens.data.stream import Progress
from eigenlens.data.table import Table
from eigenlens.errors import InputError, listing
from eigenlens.model.tags import table_tags
from eigenlens.report.grid import percent
from eigenlens.report.origin import Origin
from eigenlens.report.page import Chart, Section
from eigenlens.report.part import Embedding, Part
from eigenlens.report.pca import pca_part
from eigenlens.report.view import View


class Job:
    """An analysis of a table of any length. `title` is its name, by default that of its file."""

    def __init__(
        self,
        source: Any,
        reading: ReadOptions,
        settings: Settings,
        progress: Progress = None,
        title: str = "",
    ) -> None:
        self.source, self.paths, self.progress = source, input_paths(source), progress
        self.reading = replace(reading, exclude=(*reading.exclude, *settings.supplementary))
        files = ("Standard input" if path == "-" else Path(path).name for path in self.paths)
        self.title = title or listing(files, 2) or "Table"
        named = isinstance(settings.target, str)
        self.stream = open_table(source, self.reading, labels=[settings.target] if named else ())
        if settings.target is not None and not named:
            table, name = _with_target(self.stream.read(progress), settings)
            self.stream, settings = open_table(table), replace(settings, target=name)
        elif self.stream.small:
            self.stream = open_table(self.stream.read(progress))
        if named:
            settings = replace(settings, target=_one_column(settings.target, self.stream.names))
        self.settings = settings

    def run(self) -> Analysis:
        """Fit and judge."""
        colours = (*self.stream.names, *self.settings.added_columns)
        if self.settings.color not in (None, *colours):
            raise InputError(
                f"there is no column {self.settings.color!r} to colour by; the table has "
                f"{listing(map(repr, self.stream.names), 12)}"
            )
        return self._pca() if self.settings.method == "pca" else self._other_method()

    def _pca(self) -> Analysis:
        settings = self.settings
        fitted = fit_named(self.stream, settings, self.progress)
        model, fit = fitted.model, fitted.fitted
        test = None
        if settings.test is not None:
            test = survey(open_table(settings.test, self.reading, schema=model.schema), None).sample
        rows = survey(self.stream, fit, self.progress)
        again = self.paths and all(Path(path).is_file() for path in self.paths)
        study = study_of(
            rows, model, settings, test, (self.source, self.reading) if again else None
        )
        scores = fit.scores(study.table.values)
        further = self._further(rows, fit, scores)
        described = study.interpretation.components
        axes = [f"{c.label}{c.name and ': ' + c.name} ({percent(c.share)})" for c in described]
        view = self._view(study.table, scores, axes, further, study.telling_label)
        view = replace(view, extra={**study.columns(study.table), **view.extra})
        embedding = Embedding(
            "Principal component analysis",
            [component.label for component in described],
            scores,
            pca_part(study, view),
            lambda batch: fit.scores(batch.values),
            model,
            fit.loadings,
            study.table.columns,
        )
        return self._analysis(rows, view, embedding, further, fitted.notes)

    def _other_method(self) -> Analysis:
        from eigenlens.api.methods import METHODS, embed

        settings, rows = self.settings, survey(self.stream, None, self.progress)
        table, colour = rows.sample, settings.color or settings.target
        embedding = embed(
            settings.method,
            table,
            keep=settings.keep,
            scale=settings.scale,
            max_components=settings.max_components,
            target=self._column(table, settings.target),
            colour=None if colour in settings.added_columns else self._column(table, colour),
            tags=table_tags(self.stream.schema, settings.tags),
            rotate=settings.rotate,
            **settings.options,
        )
        if (model := embedding.model) and model.schema and rows.sampled:
            # A sample may have gained a column of row numbers, which new rows will not have.
            own = tuple(c for c in model.schema.columns if c.name in self.stream.names)
            schema = replace(model.schema, columns=own)
            embedding = replace(embedding, model=replace(model, schema=schema))
        further = self._further(rows, None, embedding.scores)
        view = self._view(
            table, embedding.scores, embedding.names, [embedding.part, *further], None
        )
        if settings.cluster is not None:
            further[0] = _with_map(further[0], view, embedding)
        fixed = METHODS[settings.method].scales
        self.settings = settings if fixed is None else replace(settings, scale=fixed)
        return self._analysis(rows, view, embedding, further, self.stream.notes)

    @staticmethod
    def _column(table: Table, name: str | None) -> tuple[str, np.ndarray] | None:
        return None if name is None else (name, table.column(name))

    def _further(self, rows: Survey, fit: Decomposition | None, scores: Floats) -> list[Part]:
        """The steps after the fit. Their libraries are slow to load, so only those asked for do."""
        settings, parts = self.settings, []
        target = self._column(rows.sample, settings.target)
        if settings.cluster is not None:
            from eigenlens.api.cluster import cluster_part

            parts.append(cluster_part(rows.with_outliers, fit, scores, settings.cluster))
        if target and settings.model is not None:
            from eigenlens.api.predictor import predictor_part

            limits: dict[str, Any] = {
                "scale": settings.scale,
                "max_components": settings.max_components,
            }
            parts.append(
                predictor_part(
                    rows.sample, target, settings.model, metric=settings.metric, **limits
                )
            )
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

    def _view(
        self,
        table: Table,
        scores: Floats,
        axes: Sequence[str],
        parts: list[Part],
        label: str | None,
    ) -> View:
        extra: dict[str, np.ndarray] = {}
        for part in parts:
            extra |= part.columns(table, scores) if part.columns else {}
        wishes = [
            self.settings.color,
            *(part.groups for part in parts),
            self.settings.target,
            label,
        ]
        wishes += table.schema.names("time") if table.times is not None else ()
        return View(
            table, self.stream.n_rows, scores, axes, extra, next(filter(None, wishes), None)
        )

    def _analysis(
        self,
        rows: Survey,
        view: View,
        embedding: Embedding,
        further: list[Part],
        notes: Sequence[str],
    ) -> Analysis:
        stream, settings = self.stream, self.settings
        if rows.sampled:
            notes = [*notes, _sampling(rows, stream.n_rows, embedding)]
        placed = set(pick_columns(settings.supplementary, stream.names, "--supplementary"))
        roles = tuple(
            replace(column, reason="supplementary") if column.name in placed else column
            for column in stream.schema.columns
        )
        origin = Origin(
            self.title,
            stream.n_rows,
            (embedding.model and embedding.model.columns) or stream.columns,
            replace(stream.schema, columns=roles),
            stream.missing_cells,
            settings.scale,
            tuple(notes),
            _span(view.table),
        )
        inputs = [*self.paths, *input_paths(settings.tags), *input_paths(settings.test)]
        parts = [embedding.part, *further]
        return Analysis(origin, view, embedding, parts, stream if rows.sampled else None, inputs)


def _one_column(wish: str, names: Sequence[str]) -> str:
    """A column can be given by its position or a pattern too."""
    first, *others = pick_columns([wish], names, "--target") or [wish]
    if others:
        raise InputError(
            f"the target is one column, and {wish!r} names {listing([first, *others])}"
        )
    return first


def _with_target(table: Table, settings: Settings) -> tuple[Table, str]:
    """Make a target that came as values a label of the table, so that it travels with its rows."""
    table, target = split_target(table, settings.target, settings.metric)
    assert target is not None
    name, cells = target.name, pl.Series(target.values, nan_to_null=True)
    if target.classes:
        cells = pl.Series(target.classes).gather(cells.cast(pl.Int64))
    others = [column for column in table.schema.columns if column.name != name]
    schema = replace(table.schema, columns=(*others, Column(name, "label", "target")))
    aside = pl.DataFrame([*(c for c in table.aside if c.name != name), cells.alias(name)])
    return replace(table, aside=aside, schema=schema), name


def _with_map(part: Part, view: View, embedding: Embedding) -> Part:
    """A method draws its scores before they are clustered, so the clusters get their own map."""

    def sections() -> list[Section]:
        from eigenlens.report.plots import Plots

        first, *rest = part.sections()
        chart = Chart(Plots(view, embedding).scores(part.groups, confidence=None), "The clusters")
        return [replace(first, blocks=[*first.blocks, chart]), *rest]

    return replace(part, sections=sections)


def _sampling(rows: Survey, n_rows: int, embedding: Embedding) -> str:
    sample = f"a random sample of {rows.sample.n_rows:,}"
    if embedding.part.name == "pca":
        return (
            f"The model, the scores and the count of unusual rows come from all {n_rows:,} rows. "
            f"The other diagnostics use {sample}, and the plots add the worst outliers to it."
        )
    scored = "all rows were" if embedding.score else "only those were"
    return f"Of {n_rows:,} rows, the method was fitted on {sample}, and {scored} scored."


def _span(table: Table) -> np.ndarray | None:
    known = None if table.times is None else table.times[~np.isnat(table.times)]
    return None if known is None or not len(known) else np.array([known.min(), known.max()])
