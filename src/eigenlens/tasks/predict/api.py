"""`predictor`, and its part in an analysis."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from eigenlens.core.blocks import is_sparse
from eigenlens.core.rank.folds import SAMPLE_ROWS, observed_columns, sample_rows
from eigenlens.diagnostics.choose_k.task import checked_metric
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.methods.base import seed_of
from eigenlens.methods.pca.estimator import PCA
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.table.table import Table
from eigenlens.table.target import Target, as_target, pop_target
from eigenlens.table.time_order import time_order
from eigenlens.tasks.predict.fit import Search, TunedModel, evaluate, tune
from eigenlens.tasks.predict.models import Family
from eigenlens.tasks.predict.result import HeldOut, Predictor, find_stray, mapped_coefficients

_USUAL_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MIN_ROWS = 15
_MIN_OF_A_CLASS = 5  # one for each outer fold
_RARE = 0.4  # a class is rare below this part of an even share


def predictor(
    X: Any,
    y: Any,
    model: Any = "linear",
    *,
    grid: Any = None,
    n_components: int | Iterable[int] | None = None,
    metric: Any = None,
    scale: bool = True,
    ordered: bool | None = None,
    random_state: Any = 0,
) -> Predictor:
    """Tune and fit PCA with a classifier or regressor, and score that on rows it never saw.

    Parameters
    ----------
    X : an array, frame or file; missing values are allowed
    y : one value a row, or the name of a column of X; rows without a value are left out
    model : "linear" (logistic or ridge regression), "svm", or a scikit-learn estimator
    grid : the model's settings to try, as for GridSearchCV; the named models have their own
    n_components : the count, or counts, to try; None tries a ladder from 1 to 64
    metric : a scikit-learn metric's name or a scorer; None means R², accuracy, or balanced
        accuracy where a class is rare
    scale : divide each column by its standard deviation
    ordered : hold out blocks of consecutive rows; None does so if X has a time column

    Returns
    -------
    A `Predictor`: the fitted pipeline, its held-out scores and its coefficients.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> wine = predictor(*load_wine(return_X_y=True), n_components=[2, 5])
    >>> wine.score > 0.9, wine.coefficients.values.shape
    (True, (3, 13))
    """
    family = Family(model, grid)
    checked_metric(metric or "r2")
    table, name, cells = pop_target(load_table(X, keep_constant=True), y)
    target = as_target(cells, name, _task_hint(model, metric))
    known = _usable_rows(table, target, ordered)
    ordered = bool(table.schema.names("time")) if ordered is None else ordered
    labels = cells[known]
    table, target = table.take(known), target.take(known)
    _check_classes(target)
    metric = metric or _usual_metric(target)
    family = replace(family, balanced=metric == "balanced_accuracy")
    search = Search(family, _counts(n_components), metric, scale, ordered, seed_of(random_state))
    title = metric if isinstance(metric, str) else getattr(metric, "__name__", "score")
    with naming(table.columns):
        return _fitted(table, target, labels, search, title)


def predict_column(
    table: Table,
    target: str,
    model: object,
    *,
    metric: object = None,
    scale: bool = True,
    max_components: int | None = None,
) -> Predictor:
    """Predict an analysis' target as `--model` asks."""
    counts = max_components and [min(count, max_components) for count in _USUAL_COUNTS]
    return predictor(table, target, model, n_components=counts, metric=metric, scale=scale)


def _fitted(
    table: Table, target: Target, labels: np.ndarray, search: Search, metric: str
) -> Predictor:
    if not (seen := observed_columns(table.values)).all():
        problem = tr(
            "there is no value in {columns} where {target!r} is known; exclude that",
            columns="{columns}",
            target=target.name,
        )
        raise ColumnError(problem, np.flatnonzero(~seen))

    def sample(most: int | None) -> np.ndarray:
        most = most or table.n_rows
        return sample_rows(
            table.n_rows, most, classes=target.codes, random_state=search.random_state
        )

    scored, fitted = sample(search.family.most_rows or SAMPLE_ROWS), sample(search.family.most_rows)
    rows = table.values[scored]
    evaluation = evaluate(rows, target.take(scored), search)
    tuned = tune(table.values, target, search)
    pipeline = _pipeline(table.take(fitted), _typed(labels[fitted], target), tuned, search.scale)
    axes, estimator = pipeline[0].decomposition, pipeline[-1]
    return Predictor(
        pipeline=pipeline,
        k=tuned.k,
        settings=tuned.settings,
        curve=tuned.curve,
        metric=metric,
        with_pca=HeldOut(evaluation.reduced),
        without_pca=HeldOut(evaluation.unreduced),
        guesses=evaluation.guesses,
        coefficients=mapped_coefficients(
            estimator, axes, table.columns, target, evaluation.reduced
        ),
        stray=find_stray(rows, table.columns, evaluation),
        target=target.take(scored),
        ordered=search.ordered,
        n_rows=table.n_rows,
        n_tuning=min(table.n_rows, search.family.tuning_rows(len(table.columns))),
        n_fitted=len(fitted),
        schema=table.schema,
    )


def _pipeline(table: Table, labels: np.ndarray, tuned: TunedModel, scale: bool) -> Pipeline:
    """The PCA knows the table's names and sentinels, so that raw frames can go in."""
    pca = PCA(tuned.k, scale=scale).fit(table.values)
    pca = PCA.from_model(replace(pca.to_model(), columns=table.columns, schema=table.schema))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the scored models stopped there too
        model = tuned.estimator.fit(pca.transform(table.values), labels)
    return Pipeline([("pca", pca), ("model", model)])


def _typed(labels: np.ndarray, target: Target) -> np.ndarray:
    """The user's own labels, in a type that scikit-learn takes for the task."""
    if target.classes is None:
        return labels.astype(np.float64)
    plain = np.array(labels.tolist())
    if plain.dtype.kind == "f":
        return plain.astype(np.int64) if (plain == plain.round()).all() else plain.astype(str)
    return plain if plain.dtype.kind in "biu" else plain.astype(str)


def _usable_rows(table: Table, target: Target, ordered: bool | None) -> np.ndarray:
    """The rows with a target and at least one value, in time order if they have times."""
    if not table.columns:
        raise InputError(
            tr("there is no variable beside {name!r} to predict it from", name=target.name)
        )
    blank = False if is_sparse(table.values) else np.isnan(table.values).all(axis=1)
    rows = np.flatnonzero(target.known & np.logical_not(blank))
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


def _check_classes(target: Target) -> None:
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


def _task_hint(model: Any, metric: Any) -> Any:
    """An estimator knows whether it classifies; for a named model, the metric or the values say."""
    if isinstance(model, str):
        return metric
    return "accuracy" if is_classifier(model) else "r2"


def _usual_metric(target: Target) -> str:
    if target.codes is None:
        return "r2"
    sizes = np.unique(target.codes, return_counts=True)[1]
    return "balanced_accuracy" if sizes.min() < _RARE * sizes.mean() else "accuracy"


def _counts(n_components: Any) -> tuple[int, ...]:
    if n_components is None:
        return _USUAL_COUNTS
    counts = tuple(n_components) if isinstance(n_components, Iterable) else (n_components,)
    for count in counts or [None]:
        check_count(tr("each count in n_components"), count, 1, 10_000)
    return tuple(map(int, counts))
