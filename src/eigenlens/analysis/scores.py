"""The rows of an analysis, put through every fitted step: to be written, or drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.io.stream import Progress
from eigenlens.messages import tr
from eigenlens.methods.apply import chain_frame, scored_batches, scores_frame
from eigenlens.methods.chain import Columns, Step, step_columns
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import raw_stream, treatments_of
from eigenlens.report.plots.view import View
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis

_ROWS_A_WRITE = 50_000


def fitted_chain(analysis: "Analysis") -> Model:
    """The preprocessing, the method and the steps that follow it."""
    if analysis.embedding.model is None:
        raise InputError(
            tr(
                "{method} cannot place new rows, so it has no model",
                method=tr(analysis.settings.method.title),
            )
        )
    treatments = treatments_of(analysis.data.stream)
    return replace(analysis.embedding.model, preprocessing=treatments, steps=analysis.steps)


def score_frames(analysis: "Analysis", progress: Progress = None) -> Iterator[pl.DataFrame]:
    """scores.csv, part by part."""
    if analysis.rows.sampled and analysis.embedding.model is not None:
        model = fitted_chain(analysis)
        for rows in scored_batches(model, raw_stream(analysis.data.stream), progress):
            yield chain_frame(model, rows)
    else:
        table, scores = analysis.rows.with_outliers, analysis.embedding.scores
        columns = _step_columns(analysis, analysis.steps, table, scores)
        if analysis.rows.sampled:
            columns = {"row": table.row_numbers, **columns}
        frame = scores_frame(table, scores, analysis.embedding.names, columns)
        yield from frame.iter_slices(_ROWS_A_WRITE)


def rows_view(analysis: "Analysis") -> View:
    """The rows that were looked at closely, with their colour."""
    table, embedding = analysis.rows.with_outliers, analysis.embedding
    steps = [step for step in analysis.steps if not hasattr(step, "lags")]  # a sample has no past
    extra = _step_columns(analysis, steps, table, embedding.scores)
    clusters = None if analysis.clustering is None else pl.Series("cluster", extra["cluster"])
    times = table.schema.names("time") if table.times is not None else ()
    choices = [
        analysis.settings.color,
        clusters,
        analysis.settings.params.target,
        embedding.best_label,
        *times,
    ]
    colour = next((choice for choice in choices if choice is not None), None)
    return View(
        table, analysis.origin.n_rows, embedding.scores, embedding.axis_labels, extra, colour
    )


def _step_columns(
    analysis: "Analysis", steps: Sequence[Step], table: Table, scores: Floats
) -> Columns:
    model = analysis.embedding.model
    return step_columns(steps, model and model.fitted, table, scores)
