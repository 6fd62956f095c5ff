"""A predictor as findings, a report section and JSON."""

from typing import Any

import numpy as np

from eigenlens.diagnostics.choose_k.task import TaskCurve
from eigenlens.messages import marked, setting, tr
from eigenlens.report import terminal
from eigenlens.report.grid import counted, number
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import metric_name, sentences
from eigenlens.tasks.predict.grids import (
    coefficients_grid,
    comparison_grid,
    confusion_grid,
    dependence_notes,
    is_by_pca,
    model_kind,
    model_name,
    score_text,
    variable_labels,
)
from eigenlens.tasks.predict.heads import ForeignHead
from eigenlens.tasks.predict.result import HeldOut, Predictor

_SECTION = "prediction"
_VERDICTS = {
    "better": marked(
        "PCA helps: without PCA the same model scores {without_pca}, and a blind guess {guess}."
    ),
    "worse": marked(
        "PCA costs accuracy: without PCA the same model scores {without_pca}, and a blind guess "
        "{guess}."
    ),
    "same": marked(
        "PCA changes little: without PCA the same model scores {without_pca}, and a blind guess "
        "{guess}."
    ),
}
_AGAINST_GUESS = marked(
    "A model of the plain columns scores {without_pca}, and a blind guess {guess}."
)
_AGAINST_LAST_VALUE = marked(
    "A model of the plain columns scores {without_pca}, and the last known value alone {guess}."
)
_MAX_VARIABLES = 12
_UNEVEN = 1.3  # the commonest class, in even shares
_MAX_EXCLUDED = 20


def prediction_part(result: Predictor, task: TaskCurve | None = None) -> Part:
    """Present a predictor beside the same model without PCA and a blind guess.

    `task` is the trial on the same target by which the report chose its number of components.
    """
    grids = [comparison_grid(result)]
    if result.coefficients and result.beats_guessing:
        grids.append(coefficients_grid(result, result.coefficients, 5))
    tone: Any = "plain" if result.beats_guessing else "warn"
    return Part(
        facts=[
            Fact(
                score_text(result.score),
                tr("held-out {metric}", metric=metric_name(result.metric)),
                tone,
            )
        ],
        findings=[_finding(result, task), *_extrapolation(result), *_unsaved(result)],
        sections=lambda: [_section(result)],
        text="\n\n".join(map(terminal.table, grids)),
        json={"prediction": _json(result)},
    )


def _finding(result: Predictor, task: TaskCurve | None) -> Finding:
    target, delayed = result.target.name, result.prediction.lags.target_delay
    model = {"model": model_name(result), "components": counted(result.k, "component")}
    score = {"metric": metric_name(result.metric), "score": score_text(result.score)}
    error = ""
    if result.rmse is not None:
        error = tr("Its root mean squared error is {rmse}.", rmse=number(result.rmse, 3))
    if result.beats_guessing:
        which = marked("That is {model} on {components}.")
        if len(result.curve) > 1:  # or it would seem to dispute the recommended number
            which = marked("That is {model} on {components}, a number tuned for this model alone.")
        return Finding(
            tr(
                "{target} is predicted with {metric} {score} on unseen rows.",
                target=target,
                **score,
            ),
            sentences(tr(which, **model), error, _rivals(result), _other_trial(result, task)),
            "warn" if result.verdict == "worse" else "good",
            _SECTION,
        )
    if delayed:
        headline = marked("{target} is not predicted reliably better than by its last known value.")
    elif task is not None and task.learned:
        headline = marked("This model does not predict {target} reliably better than guessing.")
    else:
        headline = marked("{target} is not predicted reliably better than by guessing.")
    detail = tr("On unseen rows {model} on {components} has {metric} {score}.", **model, **score)
    doubts = _scatter(result), _other_trial(result, task), _uneven_classes(result)
    detail = sentences(detail, _rivals(result), *doubts)
    return Finding(tr(headline, target=target), detail, "warn", _SECTION)


def _scatter(result: Predictor) -> str:
    """Why a score that looks well above the guess's proves nothing."""
    if result.score - result.baseline <= result.with_pca.error:
        return ""
    return tr(
        "From one held-out part to another it runs from {lowest} to {highest}, too widely to be "
        "sure.",
        lowest=score_text(result.with_pca.scores.min()),
        highest=score_text(result.with_pca.scores.max()),
    )


def _other_trial(result: Predictor, task: TaskCurve | None) -> str:
    """How the trial that chose k fits with this one, where their verdicts differ."""
    if task is None or task.learned == result.beats_guessing:
        return ""
    if not task.learned:
        return tr("The simpler trial behind the recommended number of components missed this.")
    return tr(
        "The linear trial behind the recommended number of components does beat a blind guess "
        "({metric} {score} against {guess}); it takes the best of many tries, which flatters it a "
        "little.",
        metric=metric_name(task.metric),
        score=score_text(task.scores.max()),
        guess=score_text(task.baseline),
    )


def _uneven_classes(result: Predictor) -> str:
    """A model can tell a rarer class well, and still seldom find it the likelier one."""
    n_classes = len(result.target.classes or ())
    if result.metric != "accuracy" or result.baseline * n_classes < _UNEVEN:
        return ""
    return tr(
        "Accuracy favours the commonest class; {balanced} weighs all classes alike.",
        balanced=setting("metric", "balanced_accuracy"),
    )


def _rivals(result: Predictor) -> str:
    scores = {
        "without_pca": score_text(result.without_pca.score),
        "guess": score_text(result.baseline),
    }
    if result.prediction.lags.target_delay:
        return tr(_AGAINST_LAST_VALUE, **scores)
    if is_by_pca(result) and result.beats_guessing:
        return tr(_VERDICTS[result.verdict], **scores)
    return tr(_AGAINST_GUESS, **scores)


def _unsaved(result: Predictor) -> list[Finding]:
    if not isinstance(result.prediction.head, ForeignHead):
        return []
    headline = tr("The model file does not hold this predictor.")
    detail = tr(
        "It holds plain arrays, which cannot stand for a {kind}; it does hold linear, PLS and "
        "support vector models.",
        kind=model_name(result),
    )
    return [Finding(headline, detail, section=_SECTION)]


def _extrapolation(result: Predictor) -> list[Finding]:
    if result.stray is None:
        return []
    if result.ordered:
        headline = tr("In one held-out block of time the model had to extrapolate.")
    else:
        headline = tr("In one held-out fold the model had to extrapolate.")
    scores = result.with_pca.scores
    detail = tr(
        "There {variable} lies {distance:,.0f} standard deviations from the training rows. "
        "Held-out {metric} runs from {lowest} to {highest}, with a median of {median}.",
        variable=variable_labels(result)[result.stray.column],
        distance=result.stray.distance,
        metric=metric_name(result.metric),
        lowest=score_text(scores.min()),
        highest=score_text(scores.max()),
        median=score_text(float(np.median(scores))),
    )
    remedy = tr(
        "Correct the columns that go so far, or add {exclude}",
        exclude=setting("exclude", ",".join(result.stray.columns[:_MAX_EXCLUDED])),
    )
    if 2 * len(result.stray.columns) > len(variable_labels(result)):
        remedy = tr(
            "Most columns go that far, so look for wild rows, and correct them or leave them out "
            "({exclude}).",
            exclude=setting("exclude_rows"),
        )
    return [Finding(headline, sentences(detail, remedy), "warn", _SECTION)]


def _section(result: Predictor) -> Section:
    from eigenlens.tasks import plots as figures

    reading = tr("Scores inside the search, which chose the marked k and so flatter it a little.")
    curve = Chart(
        figures.tuning_curve(result, metric_name(result.metric)),
        tr("Choosing k for the model"),
        reading,
    )
    outcome: Block
    if result.target.classes is None:
        reading = tr(
            "Each row was predicted by a model that never saw it. The line is a perfect fit."
        )
        outcome = Chart(figures.parity(result), tr("Predicted against measured"), reading)
    else:
        outcome = confusion_grid(result, result.target.classes)
    blocks: list[Block] = [
        _method(result),
        comparison_grid(result),
        curve if len(result.curve) > 1 else None,
        outcome,
    ]
    if (found := result.coefficients) and result.beats_guessing:
        if (along := figures.coefficient_curves(found)) is not None:
            reading = tr(
                "The effect of one standard deviation, carried back through the components."
            )
            blocks.append(Chart(along, tr("Coefficients along the spectrum"), reading))
        if result.vip is not None and (along := figures.vip_curve(result.vip, found)) is not None:
            reading = tr("Above 1, a part of the spectrum matters more than the average one.")
            blocks.append(Chart(along, tr("Importance (VIP) along the spectrum"), reading))
        blocks.append(coefficients_grid(result, found, _MAX_VARIABLES))
    return Section(tr("Prediction"), blocks, id=_SECTION)


def _method(result: Predictor) -> str:
    scored, n_folds = len(result.target.values), len(result.with_pca.trials)
    told = [
        tr("The rows were split into {n_blocks} blocks of time.", n_blocks=n_folds)
        if result.ordered
        else tr("The rows were split into {n_folds} folds.", n_folds=n_folds),
        tr(
            "For each, preprocessing, missing values, scaling, the components, their number and "
            "the model's settings were learned from the other rows alone, and the result was "
            "scored on the rows held out."
        ),
        *dependence_notes(result),
    ]
    if scored < result.n_rows:
        told.append(
            tr(
                "This used a sample of {n_scored:,} of the {n_rows:,} rows.",
                n_scored=scored,
                n_rows=result.n_rows,
            )
        )
    if result.n_tuning < scored:
        told.append(
            tr("Each search for settings used up to {n_rows:,} rows.", n_rows=result.n_tuning)
        )
    return sentences(*told)


def _json(result: Predictor) -> dict[str, Any]:
    def scores(held_out: HeldOut) -> dict[str, Any]:
        return {"score": held_out.score, "error": held_out.error, "folds": held_out.scores}

    found, vip = result.coefficients, result.vip
    return {
        "target": result.target.name,
        "model": model_kind(result),
        "metric": result.metric,
        "n_components": result.k,
        "settings": result.settings,
        "rows_scored": len(result.target.values),
        "with_pca": scores(result.with_pca),
        "without_pca": scores(result.without_pca),
        "baseline": result.baseline,
        "rmse": result.rmse,
        "curve": [{"n_components": k, "score": score} for k, score in result.curve.items()],
        "ordered": result.ordered,
        "lags": result.prediction.lags.count,
        "target_delay": result.prediction.lags.target_delay,
        "vip": None if vip is None or not found else dict(zip(found.columns, vip, strict=True)),
        "coefficients": found
        and {
            "outputs": found.outputs,
            "intercept": found.intercept,
            "values": dict(zip(found.columns, found.values.T, strict=True)),
        },
    }
