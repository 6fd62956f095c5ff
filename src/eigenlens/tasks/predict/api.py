"""`predictor`."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from eigenlens.core.blocks import Rows
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS, observed_columns, sample_rows
from eigenlens.core.rank.rules import USUAL_SHARE
from eigenlens.diagnostics.choose_k.task import checked_metric
from eigenlens.errors import ColumnError, InputError, naming
from eigenlens.io.read import load_table
from eigenlens.messages import setting, tr
from eigenlens.methods.base import seed_of
from eigenlens.methods.in_memory import model_of
from eigenlens.methods.pls.fit import PLSFit
from eigenlens.methods.pls.steps import Responses
from eigenlens.methods.scoring import output_names
from eigenlens.persist.model import Model
from eigenlens.persist.storage import restore
from eigenlens.preprocess.options import TreatmentSpec, parse_treatments
from eigenlens.preprocess.tables import fit_to_table, treat_table
from eigenlens.table.holdout import Holdout, group_numbers, plan_holdout
from eigenlens.table.labels import with_label
from eigenlens.table.table import Table
from eigenlens.table.target import Target, as_target, pop_target
from eigenlens.table.time_order import longest_step, time_order
from eigenlens.tasks.predict.design import Basis, Design
from eigenlens.tasks.predict.fit import Search, evaluate, tune
from eigenlens.tasks.predict.heads import head_of
from eigenlens.tasks.predict.lags import Lags, Past
from eigenlens.tasks.predict.models import Family
from eigenlens.tasks.predict.prediction import Prediction, has_values
from eigenlens.tasks.predict.result import HeldOut, Predictor, find_stray, mapped_coefficients
from eigenlens.tasks.predict.settings import PredictorSettings, check_prediction

_MIN_ROWS = 15
_MIN_OF_A_CLASS = 5  # one for each outer fold
_MAX_CLASSES = 200
_MAX_SCORES = 20
_MAX_LAGGED_INPUTS, _MAX_LAGGED_CELLS = 20_000, 20_000_000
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
    preprocess: TreatmentSpec = None,
    lags: int | None = None,
    target_delay: int | None = None,
    group: Any = None,
    ordered: bool | None = None,
    random_state: Any = 0,
) -> Predictor:
    """Tune and fit PCA or PLS with a classifier or regressor, and score that on rows it never saw.

    Parameters
    ----------
    X : an array, frame or file; missing values are allowed
    y : one value a row, or the name of a column of X; rows without a value are left out
    model : "linear" (logistic or ridge regression), "pls", "svm", or a scikit-learn estimator
    grid : the model's settings to try, as for GridSearchCV; the named models have their own
    n_components : the count, or counts, to try; None tries a ladder up to 64, or 30 for PLS
    metric : a scikit-learn metric's name or a scorer; None means R², accuracy, or balanced
        accuracy where a class is rare
    scale : divide each column by its standard deviation
    preprocess : steps to apply first, such as "log" or ["snv", "savgol:15:2:1"]
    lags : how many earlier rows are inputs too; by default none, or `target_delay` up to 30
    target_delay : the target becomes known so many rows late, and its last values are inputs
    group : a column's name, or one value a row; rows that share a value are held out together,
        as repeated rows always are
    ordered : hold out blocks of consecutive rows; None does so if X has a time column, or rows
        that are autocorrelated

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
    check_prediction(model, lags, target_delay)
    table = load_table(X, keep_constant=True, labels=[group] if isinstance(group, str) else ())
    if not isinstance(group, str | None):
        table, group = with_label(table, "group", group), "group"
    settings = PredictorSettings(
        model=model,
        grid=grid,
        n_components=n_components,
        metric=metric,
        scale=scale,
        lags=lags,
        target_delay=target_delay,
        group=group,
        ordered=ordered,
        random_state=seed_of(random_state),
    )
    table, name, cells = pop_target(table, y)
    if target_delay and name not in table.aside.columns:
        table = with_label(table, name, cells)
    return fit_predictor(
        table, name, cells, settings, Basis(fit_to_table(parse_treatments(preprocess), table))
    )


def fit_predictor(
    table: Table, name: str, cells: np.ndarray, settings: PredictorSettings, basis: Basis
) -> Predictor:
    """Predict the `cells` of a column that is no variable of the raw table."""
    checked_metric(settings.metric or "r2")
    target = as_target(cells, name, _task_hint(settings))
    lags = _lags(table, target, settings)
    past = lags.past(lags.record(table))
    rows = _usable_rows(table, target, past, settings.ordered)
    _check_classes(target := target.take(rows), settings)
    target, holdout = plan_holdout(table.values[rows], _held_out(target, table, rows, settings))
    metric, on_scores = settings.metric or _usual_metric(target), basis.refit is not None
    family = Family(settings.model, settings.grid, balanced=metric == "balanced_accuracy")
    counts, seed = settings.counts(on_scores), settings.random_state
    search = Search(family, counts, metric, settings.scale, seed, on_scores)
    with naming(lags.names(table.columns)):
        return _fitted(Design(table, rows, past, basis), lags, target, cells[rows], search, holdout)


def _fitted(
    design: Design, lags: Lags, target: Target, labels: np.ndarray, search: Search, holdout: Holdout
) -> Predictor:
    table, basis, n_rows = design.table, design.basis, len(design.rows)
    names = lags.names(output_names(basis.model) if basis.refit and basis.model else table.columns)
    most = search.family.most_rows or n_rows
    most = min(most, _MAX_LAGGED_CELLS // len(names)) if lags.count else most
    scored, fitted = (
        sample_rows(n_rows, count, classes=target.codes, random_state=search.random_state)
        for count in (min(most, SAMPLE_ROWS), most)
    )
    rows, tested = design.take(fitted).whole.own, design.take(scored)
    _require_values(rows, target)
    evaluation = evaluate(
        tested.learned_from, target.take(scored), search, delayed=lags.target_delay is not None
    )
    tuned = tune(rows, target.take(fitted), search)
    reducer = search.reduce(rows, target.take(fitted), tuned.k)
    scores = reducer.scores(rows).astype(np.float64, copy=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the scored models stopped there too
        estimator = tuned.estimator.fit(scores, _typed(labels[fitted], target))
    prediction = Prediction(reducer, head_of(estimator, scores), lags, search.on_scores)
    on_columns, metric = not search.on_scores, search.metric
    return Predictor(
        pipeline=_pipeline(prediction, estimator, names, design),
        prediction=prediction,
        model=replace(_base_model(design, search), steps=(prediction,)),
        method_title=basis.title,
        k=reducer.k,
        settings=tuned.settings,
        curve=tuned.curve,
        metric=metric if isinstance(metric, str) else getattr(metric, "__name__", "score"),
        with_pca=HeldOut(evaluation.reduced),
        without_pca=HeldOut(evaluation.unreduced),
        guesses=evaluation.guesses,
        coefficients=mapped_coefficients(estimator, reducer, names, target, evaluation.reduced)
        if on_columns
        else None,
        stray=find_stray(tested.whole.own, lags, table.columns, evaluation) if on_columns else None,
        target=target.take(scored),
        holdout=holdout,
        n_rows=n_rows,
        n_tuning=min(len(fitted), search.tuning_rows(len(names))),
        n_fitted=len(fitted),
        schema=table.schema,
    )


def _base_model(design: Design, search: Search) -> Model:
    """What scores the rows in a saved predictor: the analysis' method, or else a usual PCA."""
    table, basis = design.table, design.basis
    model = basis.model
    if model is None:
        sample = table.take(design.rows[sample_rows(len(design.rows))])
        rows = treat_table(basis.treatments, sample).values
        axes = fit_pca(rows, USUAL_SHARE, scale=search.scale, max_components=_MAX_SCORES)
        model = model_of("PCA", axes, table, scale=search.scale)
    return replace(model, preprocessing=basis.treatments)


def _pipeline(
    prediction: Prediction, estimator: Any, names: tuple[str, ...], design: Design
) -> Pipeline:
    """The first step knows the table's names, sentinels and treatments, so raw frames can go in.

    Lagged inputs and a method's scores are no columns of the table, and go in as they are.
    """
    reducer = prediction.reducer
    kind = "PLS" if isinstance(reducer, PLSFit) else "PCA"
    params = {"n_components": reducer.k, "scale": bool((reducer.divisor != 1).any())}
    steps = (Responses(),) if isinstance(reducer, PLSFit) else ()
    model = Model(kind, params, reducer, len(names), names, steps=steps)
    if names == design.table.columns and not prediction.on_scores:
        model = replace(model, schema=design.table.schema, preprocessing=design.basis.treatments)
    return Pipeline([(kind.lower(), restore(model)), ("model", estimator)])


def _require_values(rows: Rows, target: Target) -> None:
    if not (seen := observed_columns(rows)).all():
        problem = tr(
            "there is no value in {columns} where {target!r} is known; exclude that",
            columns="{columns}",
            target=target.name,
        )
        raise ColumnError(problem, np.flatnonzero(~seen))


def _lags(table: Table, target: Target, settings: PredictorSettings) -> Lags:
    if not table.columns:
        raise InputError(
            tr("there is no variable beside {name!r} to predict it from", name=target.name)
        )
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


def _held_out(
    target: Target, table: Table, rows: np.ndarray, settings: PredictorSettings
) -> Target:
    """The target with what the user, or the table's times, say of holding rows out."""
    in_time = table.schema.names("time") or settings.n_lags or settings.target_delay
    ordered = True if in_time and settings.ordered is None else settings.ordered
    groups = None if settings.group is None else group_numbers(table.column(settings.group)[rows])
    return replace(target, groups=groups, ordered=ordered)


def _typed(labels: np.ndarray, target: Target) -> np.ndarray:
    """The user's own labels, in a type that scikit-learn takes for the task."""
    if target.classes is None:
        return labels.astype(np.float64)
    plain = np.array(labels.tolist())
    if plain.dtype.kind == "f":
        return plain.astype(np.int64) if (plain == plain.round()).all() else plain.astype(str)
    return plain if plain.dtype.kind in "biu" else plain.astype(str)


def _usable_rows(table: Table, target: Target, past: Past, ordered: bool | None) -> np.ndarray:
    """The rows with a target, their past and at least one value, in time order if they have one."""
    rows = np.flatnonzero(target.known & past.ready & has_values(table.values))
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


def _check_classes(target: Target, settings: PredictorSettings) -> None:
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


def _task_hint(settings: PredictorSettings) -> Any:
    """An estimator knows whether it classifies; for a named model, the metric or the values say."""
    if isinstance(settings.model, str):
        return settings.metric
    return "accuracy" if is_classifier(settings.model) else "r2"


def _usual_metric(target: Target) -> str:
    if target.codes is None:
        return "r2"
    sizes = np.unique(target.codes, return_counts=True)[1]
    return "balanced_accuracy" if sizes.min() < _RARE * sizes.mean() else "accuracy"
