"""Fit a method that needs its rows in memory: to the table, or to a sample of a long one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats, dense, is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.sample import DiagnosticSample, diagnostic_sample
from eigenlens.errors import naming
from eigenlens.messages import setting, tr
from eigenlens.methods.interface import Dataset, Embedding, MethodParams, Result
from eigenlens.methods.review import checklist_of, fit_with_choice
from eigenlens.methods.scoring import Scorer, output_names, score_table
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import treatments_of
from eigenlens.table.categories import filled_categories
from eigenlens.table.table import Table
from eigenlens.table.tags import table_tags

_BYTES_A_CELL = 32  # a dense copy, and the working copies of a fit
_MAX_GROUPS = 8


def in_memory(
    fit: Callable[[Table, MethodParams], Embedding[Result]], *, sparse: bool = False
) -> Callable[[Dataset, MethodParams], tuple[Embedding[Result], DiagnosticSample]]:
    """Make a `Method.fit` of a function of one table, which is dense unless it takes `sparse`."""

    def fit_dataset(
        data: Dataset, params: MethodParams
    ) -> tuple[Embedding[Result], DiagnosticSample]:
        stream = data.stream
        rows = diagnostic_sample(stream, None, data.progress)
        table = rows.sample if sparse else _dense(rows.sample)
        with naming(table.columns):
            if data.is_fold:
                return fit(table, params), rows
            embedding = fit_with_choice(fit, table, params)
        model, named = embedding.model, params.component_names(embedding.names)
        if model is not None:
            tags = table_tags(stream.schema, params.tags)
            model = replace(
                model, tags=tags, component_names=named, preprocessing=treatments_of(stream)
            )
        notes = [_sampling_note(stream.n_rows, table.n_rows, model)] if rows.sampled else []
        label = _best_label(table, embedding.scores)
        embedding = replace(embedding, model=model, best_label=label, notes=(*stream.notes, *notes))
        meanings = [named.get(name, "") for name in embedding.names]
        embedding = replace(embedding, meanings=meanings, target=params.target)
        with naming(table.columns):
            checklist = checklist_of(embedding, table, data, params)
        return replace(embedding, checklist=checklist), rows

    return fit_dataset


def model_of(kind: str, fitted: Scorer, table: Table, **params: object) -> Model:
    """The model that loads as the estimator `kind`, with these arguments."""
    params = {"n_components": fitted.k, **params}
    return Model(kind, params, fitted, len(table.columns), table.columns, table.schema)


def embed(result: Result, model: Model, table: Table) -> Embedding[Result]:
    """Score the table by the model, just as `transform` will score new rows."""
    scores = score_table(model, table)
    return Embedding(result, model, scores, output_names(model), model.columns or table.columns)


def _dense(table: Table) -> Table:
    if not is_sparse(table.values):
        return table
    require_memory(
        _BYTES_A_CELL * table.n_rows * len(table.columns),
        tr("this method, on a dense copy,"),
        tr("use {svd}", svd=setting("method", "svd")),
    )
    return replace(table, values=dense(table.values))


def _sampling_note(n_rows: int, n_sampled: int, model: Model | None) -> str:
    if model is None:
        return tr(
            "Of {n_rows:,} rows, the method was fitted on a random sample of {n_sampled:,}, and "
            "only those were scored.",
            n_rows=n_rows,
            n_sampled=n_sampled,
        )
    return tr(
        "Of {n_rows:,} rows, the method was fitted on a random sample of {n_sampled:,}, and all "
        "rows were scored.",
        n_rows=n_rows,
        n_sampled=n_sampled,
    )


def _best_label(table: Table, scores: Floats) -> str | None:
    """The label whose groups the first two components part best."""
    placed = np.flatnonzero(np.isfinite(scores[:, 0]))
    placed = placed[sample_rows(len(placed))]
    centred = scores[placed, :2] - scores[placed, :2].mean(axis=0)

    def between_groups(name: str) -> float:
        groups = table.aside[name][placed].rank("dense").fill_null(0).to_numpy()
        sums = np.array([np.bincount(groups, axis) for axis in centred.T])
        return float(np.sum(sums**2 / np.maximum(np.bincount(groups), 1)))

    labels = [
        name for name in filled_categories(table) if table.aside[name].n_unique() <= _MAX_GROUPS
    ]
    return max(labels, key=between_groups, default=None)
