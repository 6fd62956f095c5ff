"""Which rows a predictor can learn from, and what kind of task they set."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from eigenlens.core.blocks import Rows
from eigenlens.core.rank.folds import observed_columns
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import setting, tr
from eigenlens.table.holdout import group_numbers
from eigenlens.table.table import Table
from eigenlens.table.target import Target
from eigenlens.table.time_order import longest_step, time_order
from eigenlens.tasks.predict.lags import Lags
from eigenlens.tasks.predict.settings import PredictorSettings

_MIN_ROWS = 15
_MIN_OF_A_CLASS = 5  # one for each outer fold
_MIN_SAMPLES = 10
_MAX_CLASSES = 200
_MAX_LAGGED_INPUTS = 20_000
_RARE = 0.4  # a class is rare below this part of an even share


def require_values(rows: Rows, target: Target) -> None:
    """Refuse an input that is missing wherever the target is known."""
    if not (seen := observed_columns(rows)).all():
        problem = tr(
            "there is no value in {columns} where {target!r} is known; exclude that",
            columns="{columns}",
            target=target.name,
        )
        raise ColumnError(problem, np.flatnonzero(~seen))


def require_variables(table: Table, target: Target) -> None:
    """Refuse a table without a column of numbers."""
    if not table.columns:
        raise InputError(
            tr("there is no column of numbers beside {name!r} to predict it from", name=target.name)
        )


def plan_lags(table: Table, target: Target, settings: PredictorSettings) -> Lags:
    """The lags that were asked for, with the step of time that breaks them in this table."""
    if (
        settings.n_lags
        and (n_inputs := (settings.n_lags + 1) * len(table.columns)) > _MAX_LAGGED_INPUTS
    ):
        raise InputError(
            tr(
                "{lags} makes {n_inputs:,} inputs, and the limit is {max_inputs:,}; take fewer "
                "lags or columns, or average the rows over a longer step",
                lags=setting("lags", settings.n_lags),
                n_inputs=n_inputs,
                max_inputs=_MAX_LAGGED_INPUTS,
            )
        )
    times = None if table.times is None or not settings.n_lags else np.unique(table.times)
    return Lags(
        target.name, settings.n_lags, settings.target_delay, longest_step(times), settings.group
    )


def held_out_target(
    target: Target, table: Table, rows: np.ndarray, settings: PredictorSettings
) -> Target:
    """The target with what the user, or the table's times, say of holding rows out."""
    in_time = table.schema.names("time") or settings.n_lags or settings.target_delay
    ordered = True if in_time and settings.ordered is None else settings.ordered
    if settings.group is not None:
        groups: np.ndarray | None = group_numbers(table.column(settings.group)[rows])
    else:
        groups = None if ordered else _replicates(target, table, rows)
    return replace(target, groups=groups, ordered=ordered)


def _replicates(target: Target, table: Table, rows: np.ndarray) -> np.ndarray | None:
    """The samples of a column that names each several times, always with the same target."""
    fewest = max(_MIN_SAMPLES, _MIN_OF_A_CLASS * len(target.classes or ()))
    for name in table.schema.names("identifier", "label"):
        if name == target.name or name not in table.aside.columns:
            continue
        cells = table.aside[name].gather(rows)
        if cells.dtype == pl.String and fewest <= cells.n_unique() <= len(rows) / 2:
            samples = group_numbers(cells.to_numpy())
            firsts = np.unique(samples, return_index=True)[1]
            if np.array_equal(target.values, target.values[firsts][samples]):
                return samples
    return None


def typed_labels(labels: np.ndarray, target: Target) -> np.ndarray:
    """The user's own labels, in a type that scikit-learn takes for the task."""
    if target.classes is None:
        return labels.astype(np.float64)
    plain = np.array(labels.tolist())
    if plain.dtype.kind == "f":
        return plain.astype(np.int64) if (plain == plain.round()).all() else plain.astype(str)
    return plain if plain.dtype.kind in "biu" else plain.astype(str)


def usable_rows(
    table: Table, target: Target, usable: np.ndarray, settings: PredictorSettings
) -> np.ndarray:
    """Those of the `usable` rows that have a target, in time order if they have times."""
    rows, ordered = np.flatnonzero(target.known & usable), settings.ordered
    if settings.n_lags and len(rows) < _MIN_ROWS <= target.known.sum():
        raise InputError(
            tr(
                "with {lags}, {n_rows} rows have {name!r} and an unbroken past, and at least "
                "{min_rows} must; take fewer lags",
                lags=setting("lags", settings.n_lags),
                n_rows=len(rows),
                name=target.name,
                min_rows=_MIN_ROWS,
            )
        )
    if len(rows) < _MIN_ROWS:
        raise InputError(
            tr(
                "tuning a model and testing it needs {name!r} in at least {min_rows} rows with "
                "values, and got {n_rows}",
                name=target.name,
                min_rows=_MIN_ROWS,
                n_rows=len(rows),
            )
        )
    order, _ = time_order(None if table.times is None or ordered is False else table.times[rows])
    return rows if order is None else rows[order]


def check_classes(target: Target, settings: PredictorSettings) -> None:
    """Refuse classes that are too many or too rare to learn."""
    if target.classes and settings.target_delay:
        raise InputError(
            tr(
                "{target_delay} is for a quantity, and {name!r} holds classes",
                target_delay=setting("target_delay"),
                name=target.name,
            )
        )
    if target.classes and len(target.classes) > _MAX_CLASSES:
        raise InputError(
            tr(
                "a classifier takes up to {max_classes} classes, and {name!r} has {n_classes:,}; "
                "merge the rare ones",
                max_classes=_MAX_CLASSES,
                name=target.name,
                n_classes=len(target.classes),
            )
        )
    if (
        target.codes is not None
        and np.count_nonzero(np.bincount(target.codes) >= _MIN_OF_A_CLASS) < 2
    ):
        raise InputError(
            tr(
                "testing a classifier needs two classes of {name!r} with at least "
                "{min_of_a_class} rows each; give more rows of the rarer ones",
                name=target.name,
                min_of_a_class=_MIN_OF_A_CLASS,
            )
        )


def task_hint(settings: PredictorSettings) -> Any:
    """An estimator knows whether it classifies; for a named model, the metric or the values say."""
    if isinstance(settings.model, str):
        return settings.metric
    return "accuracy" if is_classifier(settings.model) else "r2"


def usual_metric(target: Target) -> str:
    """R², accuracy, or balanced accuracy where a class is rare."""
    if target.codes is None:
        return "r2"
    sizes = np.unique(target.codes, return_counts=True)[1]
    return "balanced_accuracy" if sizes.min() < _RARE * sizes.mean() else "accuracy"
