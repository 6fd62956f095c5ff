"""`analyze` by a method other than PCA."""

from dataclasses import replace

import polars as pl

from eigenlens.analysis.result import Analysis
from eigenlens.analysis.steps import Job, named_column
from eigenlens.diagnostics.sample import survey
from eigenlens.messages import tr
from eigenlens.methods.registry import METHODS, embed
from eigenlens.report.page import Chart, Section
from eigenlens.report.part import Embedding, Part
from eigenlens.report.plots.view import View
from eigenlens.table.tags import table_tags


def analyze_other(job: Job) -> Analysis:
    """Fit the method to the table, or to a sample of a long one."""
    settings, stream, rows = job.settings, job.stream, survey(job.stream, None, job.progress)
    table, colour = rows.sample, settings.color or settings.target
    embedding = embed(
        settings.method,
        table,
        n_components=settings.n_components,
        scale=settings.scale,
        max_components=settings.max_components,
        target=named_column(table, settings.target),
        colour=None if colour in settings.added_columns else named_column(table, colour),
        tags=table_tags(stream.schema, settings.tags),
        rotate=settings.rotate,
        **settings.options,
    )
    notes = list(stream.notes)
    if rows.sampled:
        embedding = _without_row_numbers(embedding, stream.names)
        notes.append(
            tr(
                "Of {n_rows:,} rows, the method was fitted on a random sample of {n_rows2:,}, and "
                "{value} were scored.",
                n_rows=stream.n_rows,
                n_rows2=table.n_rows,
                value="all rows" if embedding.score else "only those",
            )
        )
    if (scaled := METHODS[settings.method].scales) is not None:
        job = replace(job, settings=replace(settings, scale=scaled))
    further = job.further_steps(rows, embedding.scores, embedding.model)
    view = job.view(table, embedding.scores, embedding.names, [embedding.part, *further])
    if settings.cluster is not None:
        further[0] = _with_map(further[0], view, embedding)
    return job.result(rows, view, embedding, further, notes)


def _without_row_numbers(embedding: Embedding, names: tuple[str, ...]) -> Embedding:
    """A sample gains a column that names its rows, which new rows will not have."""
    model = embedding.model
    if model is None or model.schema is None:
        return embedding
    own = tuple(column for column in model.schema.columns if column.name in names)
    return replace(embedding, model=replace(model, schema=replace(model.schema, columns=own)))


def _with_map(part: Part, view: View, embedding: Embedding) -> Part:
    """A method draws its scores before they are clustered, so the clusters get their own map."""

    def sections() -> list[Section]:
        from eigenlens.report.plots.accessor import Plots

        first, *rest = part.sections()
        groups = pl.Series("cluster", view.extra["cluster"])
        chart = Chart(Plots(view, embedding).scores(groups, confidence=None), "The clusters")
        return [replace(first, blocks=[*first.blocks, chart]), *rest]

    return replace(part, sections=sections)
