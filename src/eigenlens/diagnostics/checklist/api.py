"""`check`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import is_sparse
from eigenlens.core.memo import remembering
from eigenlens.core.rank.folds import observed_columns
from eigenlens.core.rank.rules import (
    NComponents,
    check_max_components,
    checked_n_components,
)
from eigenlens.core.threads import blas_for_study
from eigenlens.diagnostics.checklist.axes import principal_axes, require_scores
from eigenlens.diagnostics.checklist.checks import run_checklist
from eigenlens.diagnostics.checklist.items import Reread
from eigenlens.diagnostics.checklist.result import Checklist
from eigenlens.diagnostics.choose_k.rules import resolve_n_components
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.sample import diagnostic_sample
from eigenlens.errors import InputError, naming
from eigenlens.io.options import ReadOptions
from eigenlens.io.read import input_paths, open_table, read_options
from eigenlens.io.stream import TableStream
from eigenlens.messages import tr
from eigenlens.methods.pca.from_table import fit_table
from eigenlens.persist.file import is_model_file, read_model
from eigenlens.persist.model import Model, schema_of
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments
from eigenlens.preprocess.tables import open_treated, treated_stream
from eigenlens.report.language import in_language
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table
from eigenlens.table.tags import TagList, table_tags
from eigenlens.table.target import Target, split_target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve


@in_language
def check(
    data: Any,
    model: Any = None,
    *,
    n_components: NComponents = "auto",
    scale: bool = True,
    max_components: int | None = None,
    preprocess: TreatmentSpec = None,
    target: Any = None,
    metric: Any = None,
    test: Any = None,
    tags: Any = None,
    strict: bool = False,
    ordered: bool | None = None,
    random_state: int = 0,
    lang: str | None = None,
    **reading: Any,
) -> Checklist:
    """Run the deployment checklist on a PCA of a table, or on a saved model with a table.

    Parameters
    ----------
    data : a file, a frame or an array
    model : a fitted estimator or its file, instead of `n_components`, `scale`, `max_components`
        and `preprocess`. `data` may be the rows that it was fitted on, or new ones.
    target, metric : a column's name or one value a row, and a scikit-learn metric, for item 3
    test : held-out rows for item 4, which otherwise splits `data`
    tags : a file that describes the columns, or descriptions by column
    strict : fail if planted outliers turn the leading axis, which is otherwise advice
    ordered : hold out blocks of rows; by default, if there is a time column or neighbours are alike
    random_state : seeds the folds and the other random draws
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's
    reading : the options of `read_table`

    Returns
    -------
    checklist : a `Checklist`, which is true if no item failed

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> check(load_iris().data).passed
    True
    """
    if hasattr(data, "to_model") or is_model_file(data):
        data, model = model, data
    if data is None:
        raise InputError(tr("checking a model takes a table too: its training rows, or new ones"))
    check_max_components(max_components)
    automatic = model is None and n_components == "auto"
    options, saved = read_options(**reading), None if model is None else _opened(model, tags)
    stream = _stream(data, options, saved, target, preprocess)
    # A target given as values belongs to every row, so only a named one allows a sample.
    rows = (
        diagnostic_sample(stream, None).sample if isinstance(target, str | None) else stream.read()
    )
    table, wanted = split_target(rows, target, metric)
    if saved is not None and len(table.columns) < len(rows.columns):
        raise InputError(tr("the target is one of the model's own columns; fit again without it"))
    shared: dict[str, Any] = {"ordered": ordered, "random_state": random_state}
    new, notes = (
        saved is not None and not _fitted_on(saved, table, stream.n_rows, wanted),
        stream.notes,
    )
    if new and test is not None:
        raise InputError(
            tr(
                "the table is not the one that the model was fitted on, so it is the test "
                "already; give one table of new rows"
            )
        )
    with naming(table.columns), blas_for_study(len(table.columns)), remembering():
        if saved is None:
            limits: dict[str, Any] = {"scale": scale, "max_components": max_components}
            n_components = checked_n_components(n_components)
            n_components = resolve_n_components(
                table, n_components, target=wanted, metric=metric, **limits, **shared
            )
            whole = stream if table.columns == stream.columns else open_table(table)
            fit = fit_table(whole, n_components, tags=tags, **limits)
            saved, notes = fit.model, fit.notes
        if test is not None:
            test = diagnostic_sample(open_treated(saved, test, options.of_all_rows()), None).sample
        again = read_again(input_paths(data), options) if table.n_rows == stream.n_rows else None
        checklist = run_checklist(
            table,
            saved,
            task=task_of(table, saved, wanted, metric, **shared),
            target=wanted,
            metric=metric,
            recommended=saved.fitted.k if automatic else 0,
            test=table if new else test,
            reread=again,
            strict=strict,
            **shared,
        )
    return replace(checklist, notes=notes)


def read_again(paths: Sequence[str], options: ReadOptions) -> Reread | None:
    """How to read a table's files a second time; None for frames, standard input and pipes."""
    return (paths, options) if paths and all(Path(path).is_file() for path in paths) else None


def _opened(model: Any, tags: TagList | None) -> Model:
    if not hasattr(model, "to_model") and not isinstance(model, str | PathLike):
        raise InputError(
            tr(
                "model must be a fitted eigenlens PCA or its file, and is a {kind}; a target is "
                "given as target=...",
                kind=type(model).__name__,
            )
        )
    saved: Model = model.to_model() if hasattr(model, "to_model") else read_model(model)
    require_scores(saved)
    schema = schema_of(saved)
    return replace(saved, schema=schema, tags=saved.tags | table_tags(schema, tags))


def _stream(
    data: Any, options: ReadOptions, saved: Model | None, target: Any, preprocess: TreatmentSpec
) -> TableStream:
    if saved is not None:
        return open_treated(saved, data, options)
    stream = open_table(data, options, labels=[target] if isinstance(target, str) else [])
    return treated_stream(stream, parse_treatments(preprocess))


def _fitted_on(saved: Model, table: Table, n_rows: int, target: Target | None) -> bool:
    """Whether a table, or this sample of its `n_rows`, has the model's count of rows and mean."""
    found, sampled = principal_axes(saved, table), table.n_rows < n_rows
    if found.traits.robust or not found.traits.axes:  # a robust centre is that of trusted rows
        return True
    axes, table = found.model, found.code(table)
    if not found.traits.centres:
        squares = np.mean(np.ravel((table.values**2).sum(axis=1))) / axes.total_variance
        return bool(n_rows == axes.dof and (sampled or abs(squares - 1) < 1e-4))
    if saved.kind == "LDA" and target is not None and not sampled:
        table, n_rows = table.take(np.flatnonzero(target.known)), int(target.known.sum())
    table = replace(table, values=table.values[:, : len(axes.mean)])
    if not observed_columns(table.values).all():
        return False
    cells = table.values if is_sparse(table.values) else np.ma.masked_invalid(table.values)
    counts = np.full(len(axes.mean), table.n_rows) if is_sparse(cells) else cells.count(axis=0)
    empty = 0 if is_sparse(cells) else np.mean(cells.count(axis=1) == 0) * n_rows
    if abs(n_rows - empty - axes.n_rows) > 0.5 + (0.01 * n_rows if sampled and empty else 0):
        return False
    mean = np.ravel(np.ma.filled(cells.mean(axis=0, dtype=np.float64), np.nan))
    offsets = safe_divide(np.abs(mean - axes.mean), np.sqrt(axes.column_variances) * axes.divisor)
    # The model's mean takes account of the missing cells too, and they may lie far from the rest.
    slack = 3 * (1 - counts / table.n_rows) + (5 / np.sqrt(table.n_rows) if sampled else 1e-4)
    return not (offsets > slack).any()


def task_of(
    table: Table,
    saved: Model,
    target: Target | None,
    metric: Any,
    ordered: bool | None = None,
    random_state: int = 0,
    max_components: int | None = None,
) -> "TaskCurve | None":
    """A target's score against k, with the model's own k among those tried.

    None for a method whose k no target decides.
    """
    if target is None or not (found := principal_axes(saved, table)).traits.follows_target:
        return None
    from eigenlens.diagnostics.checklist.refits import Refit
    from eigenlens.diagnostics.choose_k.task import MAX_COMPONENTS, task_curve

    most, fit = max_components or MAX_COMPONENTS, None
    if saved.kind == "ProbabilisticPCA":  # it leaves a direction for the noise
        most = min(most, saved.n_columns - 1)
    if 3 in found.traits.refitted and not found.traits.robust:
        if (chosen := Refit(saved).sample(table.values, target)) is None:
            return None
        table, target, fit = table.take(chosen), target.take(chosen), Refit(saved).folds
    rows, in_time, ordered = in_order(found.code(table), ordered, target)
    return task_curve(
        rows,
        in_time or target,
        scale=found.model.scale is not None,
        metric=metric,
        ordered=ordered,
        max_components=most,
        include=[saved.fitted.k],
        fit=fit,
        random_state=random_state,
    )
