"""Tune, score and fit a predictor of a table, and gather what is to be saved."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS, sample_rows
from eigenlens.core.rank.rules import USUAL_SHARE
from eigenlens.diagnostics.choose_k.task import checked_metric
from eigenlens.errors import naming
from eigenlens.methods.in_memory import model_of
from eigenlens.methods.pls.fit import PLSFit
from eigenlens.methods.pls.steps import Responses
from eigenlens.methods.scoring import output_names
from eigenlens.persist.model import Model
from eigenlens.persist.storage import restore
from eigenlens.preprocess.tables import treat_table
from eigenlens.table.holdout import Holdout, plan_holdout
from eigenlens.table.table import Table
from eigenlens.table.target import Target, as_target
from eigenlens.tasks.predict.design import Basis, Design
from eigenlens.tasks.predict.fit import Search, evaluate, tune
from eigenlens.tasks.predict.heads import head_of
from eigenlens.tasks.predict.lags import Lags
from eigenlens.tasks.predict.models import Family
from eigenlens.tasks.predict.prediction import Prediction, has_values
from eigenlens.tasks.predict.result import HeldOut, Predictor, find_stray, mapped_coefficients
from eigenlens.tasks.predict.rows import (
    check_classes,
    held_out_target,
    plan_lags,
    require_values,
    require_variables,
    task_hint,
    typed_labels,
    usable_rows,
    usual_metric,
)
from eigenlens.tasks.predict.settings import PredictorSettings

_MAX_SCORES = 20
_MAX_LAGGED_CELLS = 20_000_000


def fit_predictor(
    table: Table, name: str, cells: np.ndarray, settings: PredictorSettings, basis: Basis
) -> Predictor:
    """Predict the `cells` of a column that is no variable of the raw table."""
    checked_metric(settings.metric or "r2")
    target = as_target(cells, name, task_hint(settings))
    if basis.refit is None:
        require_variables(table, target)
    lags = plan_lags(table, target, settings)
    past = lags.past(lags.record(table))
    usable = past.ready & has_values(basis.values(treat_table(basis.treatments, table)))
    rows = usable_rows(table, target, usable, settings)
    check_classes(target := target.take(rows), settings)
    target, holdout = plan_holdout(
        basis.plain(table)[rows], held_out_target(target, table, rows, settings)
    )
    metric, on_scores = settings.metric or usual_metric(target), basis.refit is not None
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
    require_values(rows, target)
    evaluation = evaluate(
        tested.learned_from, target.take(scored), search, delayed=lags.target_delay is not None
    )
    tuned = tune(rows, target.take(fitted), search)
    reducer = search.reduce(rows, target.take(fitted), tuned.k)
    scores = reducer.scores(rows).astype(np.float64, copy=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the scored models stopped there too
        estimator = tuned.estimator.fit(scores, typed_labels(labels[fitted], target))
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
