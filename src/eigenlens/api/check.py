"""`check`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np

from eigenlens.analysis.checklist import axes_of, run_checklist
from eigenlens.analysis.choose import resolve_keep
from eigenlens.analysis.ordering import in_order
from eigenlens.analysis.verdicts import Checklist
from eigenlens.api.choose import split_target
from eigenlens.api.fitting import fit_table
from eigenlens.core.rules import Keep, checked_keep
from eigenlens.core.target import Target
from eigenlens.data.options import ReadOptions
from eigenlens.data.reading import load_table, open_table
from eigenlens.data.schema import Schema
from eigenlens.data.table import Table
from eigenlens.errors import InputError, naming
from eigenlens.model.chain import Model
from eigenlens.model.file import read_model
from eigenlens.model.tags import read_tags


def check(
    data: Any,
    model: Any = None,
    *,
    n_components: Keep = 0.9,
    scale: bool = True,
    max_components: int | None = None,
    target: Any = None,
    metric: Any = None,
    test: Any = None,
    tags: str | PathLike[str] | None = None,
    strict: bool = False,
    ordered: bool | None = None,
    seed: int = 0,
    **reading: Any,
) -> Checklist:
    """Run the deployment checklist on a PCA of a table, or on a saved model with a table.

    Parameters
    ----------
    data : a file, a frame or an array
    model : a fitted PCA or its file, instead of `n_components`, `scale` and `max_components`.
        `data` may be the rows that it was fitted on, or new ones.
    target, metric : a column's name or one value a row, and a scikit-learn metric, for item 3
    test : held-out rows for item 4, which otherwise splits `data`
    tags : a file that describes the columns
    strict : fail if planted outliers turn the leading axis, which is otherwise advice
    ordered : hold out blocks of rows; by default, if the table has a time column
    reading : the options of `read_table`

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> check(load_iris().data).passed
    True
    """
    if hasattr(data, "to_model") or is_model_file(data):
        data, model = model, data
    if data is None:
        raise InputError("checking a model takes a table too: its training rows, or new ones")
    options = ReadOptions(**reading)
    if model is None:
        table, wanted = split_target(load_table(data, options), target, metric)
        settings: dict[str, Any] = {"scale": scale, "max_components": max_components}
        with naming(table.columns):
            keep = checked_keep(n_components)
            keep = resolve_keep(
                table, keep, target=wanted, metric=metric, ordered=ordered, seed=seed, **settings
            )
        saved = fit_table(open_table(table), keep, tags=tags, **settings).model
    else:
        saved = _with_schema(model)
        table, wanted = split_target(load_table(data, options, schema=saved.schema), target, metric)
        if len(table.columns) < saved.n_columns:
            raise InputError("the target is one of the model's own columns; fit again without it")
        if tags is not None:
            saved = replace(saved, tags=read_tags(tags, table.columns))
    new = model is not None and not _fitted_on(saved, table)
    held_out = table if new else None
    if test is not None:
        if new:
            raise InputError(
                "the table is not the one that the model was fitted on, so it is the test already; "
                "give one table of new rows"
            )
        held_out = load_table(test, options, schema=saved.schema)
    with naming(table.columns):
        return run_checklist(
            table,
            saved,
            task=_task(table, saved, wanted, metric, ordered, seed),
            test=held_out,
            reread=(data, options) if _can_be_read_again(data) else None,
            strict=strict,
            ordered=ordered,
            seed=seed,
        )


def is_model_file(source: Any) -> bool:
    """A table can be an `.npz` too, so look for the model's own entry."""
    if not isinstance(source, str | PathLike) or not _can_be_read_again(source):
        return False
    if not is_zipfile(source):
        return False
    with ZipFile(source) as archive:
        return "eigenlens.npy" in archive.namelist()


def _can_be_read_again(source: Any) -> bool:
    """Standard input and pipes cannot."""
    paths = source if isinstance(source, list | tuple) else [source]
    return all(Path(path).is_file() for path in paths if isinstance(path, str | PathLike))


def _with_schema(model: Any) -> Model:
    if not hasattr(model, "to_model") and not isinstance(model, str | PathLike):
        raise InputError(
            f"model must be a fitted eigenlens PCA or its file, and is a {type(model).__name__}; "
            "a target is given as target=..."
        )
    saved: Model = model.to_model() if hasattr(model, "to_model") else read_model(model)
    axes_of(saved)
    names = saved.columns or tuple(f"x{j + 1}" for j in range(saved.n_columns))
    return replace(saved, schema=saved.schema or Schema.of(names))


def _fitted_on(saved: Model, table: Table) -> bool:
    """Whether a table has the model's own count of rows, and its mean in every complete column."""
    axes = axes_of(saved)
    if table.n_rows != axes.n_rows:
        return False
    mean = np.asarray(table.values.mean(axis=0, dtype=np.float64)).ravel()
    close = np.abs(mean - axes.mean) <= 1e-4 * np.sqrt(axes.column_variances) * axes.divisor
    usable = ~np.isnan(mean) & ~axes.constant
    return bool(usable.any() and close[usable].all())


def _task(
    table: Table, saved: Model, target: Target | None, metric: Any, ordered: bool | None, seed: int
) -> Any:
    if target is None:
        return None
    from eigenlens.estimators.task import task_curve

    axes = axes_of(saved)
    rows, in_time, ordered = in_order(table, ordered, target)
    return task_curve(
        rows,
        in_time or target,
        scale=axes.scale is not None,
        metric=metric,
        ordered=ordered,
        include=[axes.k],
        seed=seed,
    )
