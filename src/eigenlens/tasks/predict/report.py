"""A predictor as findings, tables and a report section."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import Figures, Grid, counted, number
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import column_labels, sentences
from eigenlens.table.tags import table_tags
from eigenlens.tasks.predict.heads import ForeignHead
from eigenlens.tasks.predict.result import Coefficients, HeldOut, Predictor

_SECTION = "prediction"
_MODELS = {
    "LogisticRegression": marked("logistic regression"),
    "Ridge": marked("ridge regression"),
    "SVC": marked("a support vector machine"),
    "SVR": marked("support vector regression"),
}
_METRICS = {
    "r2": "R²",
    "accuracy": marked("accuracy"),
    "balanced_accuracy": marked("balanced accuracy"),
}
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
_MAX_CLASSES = 12
_MAX_VARIABLES = 12
_MAX_EXCLUDED = 20


def prediction_part(result: Predictor) -> Part:
    """Present a predictor beside the same model without PCA and a blind guess."""
    grids = [_comparison(result)]
    if result.coefficients and result.beats_guessing:
        grids.append(_coefficients(result, result.coefficients, 5))
    tone: Any = "plain" if result.beats_guessing else "warn"
    return Part(
        facts=[Fact(_score(result.score), tr("held-out {metric}", metric=_metric(result)), tone)],
        findings=[_finding(result), *_extrapolation(result), *_unsaved(result)],
        sections=lambda: [_section(result)],
        text="\n\n".join(map(terminal.table, grids)),
        json={"prediction": _json(result)},
    )


def _finding(result: Predictor) -> Finding:
    target, delayed = result.target.name, result.prediction.lags.target_delay
    model = {"model": _model(result), "components": counted(result.k, "component")}
    score = {"metric": _metric(result), "score": _score(result.score)}
    error = ""
    if result.rmse is not None:
        error = tr("Its root mean squared error is {rmse}.", rmse=number(result.rmse, 3))
    if result.beats_guessing:
        return Finding(
            tr(
                "{target} is predicted with {metric} {score} on unseen rows.",
                target=target,
                **score,
            ),
            sentences(tr("That is {model} on {components}.", **model), error, _rivals(result)),
            "warn" if result.verdict == "worse" else "good",
            _SECTION,
        )
    if delayed:
        headline = marked("{target} is not predicted reliably better than by its last known value.")
    else:
        headline = marked("{target} is not predicted reliably better than by guessing.")
    detail = tr("On unseen rows {model} on {components} has {metric} {score}.", **model, **score)
    return Finding(
        tr(headline, target=target), sentences(detail, _rivals(result)), "warn", _SECTION
    )


def _rivals(result: Predictor) -> str:
    scores = {"without_pca": _score(result.without_pca.score), "guess": _score(result.baseline)}
    if result.prediction.lags.target_delay:
        return tr(_AGAINST_LAST_VALUE, **scores)
    if _by_pca(result) and result.beats_guessing:
        return tr(_VERDICTS[result.verdict], **scores)
    return tr(_AGAINST_GUESS, **scores)


def _unsaved(result: Predictor) -> list[Finding]:
    if not isinstance(result.prediction.head, ForeignHead):
        return []
    headline = tr("The model file does not hold this predictor.")
    detail = tr(
        "It holds plain arrays, which cannot stand for a {kind}; it does hold linear, PLS and "
        "support vector models.",
        kind=_model(result),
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
        "Held-out {metric} runs from {lowest} to {highest}, with a median of {median}. Correct "
        "the columns that go so far, or add {exclude}",
        variable=_labels(result)[result.stray.column],
        distance=result.stray.distance,
        metric=_metric(result),
        lowest=_score(scores.min()),
        highest=_score(scores.max()),
        median=_score(float(np.median(scores))),
        exclude=setting("exclude", ",".join(result.stray.columns[:_MAX_EXCLUDED])),
    )
    return [Finding(headline, detail, "warn", _SECTION)]


def _section(result: Predictor) -> Section:
    from eigenlens.tasks import plots as figures

    reading = tr("Scores inside the search, which chose the marked k and so flatter it a little.")
    curve = Chart(
        figures.tuning_curve(result, _metric(result)), tr("Choosing k for the model"), reading
    )
    outcome: Block
    if result.target.classes is None:
        reading = tr(
            "Each row was predicted by a model that never saw it. The line is a perfect fit."
        )
        outcome = Chart(figures.parity(result), tr("Predicted against measured"), reading)
    else:
        outcome = _confusion(result, result.target.classes)
    blocks: list[Block] = [_method(result), _comparison(result), curve, outcome]
    if (found := result.coefficients) and result.beats_guessing:
        if (along := figures.coefficient_curves(found)) is not None:
            reading = tr(
                "The effect of one standard deviation, carried back through the components."
            )
            blocks.append(Chart(along, tr("Coefficients along the spectrum"), reading))
        if result.vip is not None and (along := figures.vip_curve(result.vip, found)) is not None:
            reading = tr("Above 1, a part of the spectrum matters more than the average one.")
            blocks.append(Chart(along, tr("Importance (VIP) along the spectrum"), reading))
        blocks.append(_coefficients(result, found, _MAX_VARIABLES))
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
        *_dependence(result),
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


def _dependence(result: Predictor) -> Iterator[str]:
    """Which rows were kept together, and why."""
    holdout = result.holdout
    if holdout.autocorrelated:
        yield tr(
            "Neighbouring rows are alike, so they were held out in blocks; {unordered} holds them "
            "out one by one.",
            unordered=setting("ordered", False),
        )
    if holdout.n_groups:
        yield tr("Each of the {n_groups:,} groups stayed in one fold.", n_groups=holdout.n_groups)
    if holdout.n_repeated:
        yield trn(
            "{n:,} row repeats another, and stayed in its fold.",
            "{n:,} rows repeat others, and stayed in their folds.",
            holdout.n_repeated,
        )


def _by_pca(result: Predictor) -> bool:
    return result.vip is None and not result.prediction.on_scores


def _comparison(result: Predictor) -> Grid:
    def row(name: str, inputs: int, held_out: HeldOut) -> list[Any]:
        return [name, inputs, Figures(_score(held_out.score)), Figures(number(held_out.error, 2))]

    unseen = ""
    lags, by_pca = result.prediction.lags, _by_pca(result)
    n_categorical = len(set(result.schema.names("label")) - {result.target.name, lags.group})
    if n_categorical and not result.prediction.on_scores:
        unseen = trn(
            "It saw numeric variables only, and not the {n:,} categorical column.",
            "It saw numeric variables only, and not the {n:,} categorical columns.",
            n_categorical,
        )
    chosen = [("k", result.k), *result.settings.items()]
    settings = ", ".join(f"{name} = {_spelled(value)}" for name, value in chosen)
    return Grid(
        [
            tr("Model"),
            tr("Inputs"),
            tr("Held-out {metric}", metric=_metric(result)),
            tr("Standard error"),
        ],
        [
            row(
                tr("with PCA") if by_pca else tr(result.method_title or "PLS"),
                result.k,
                result.with_pca,
            ),
            row(
                tr("without PCA") if by_pca else tr("plain columns"),
                len(lags.names(result.schema.measurements)),
                result.without_pca,
            ),
            [
                tr("last known value") if lags.target_delay else tr("blind guess"),
                0,
                Figures(_score(result.baseline)),
                None,
            ],
        ],
        tr("Predicting {target} by {model}", target=result.target.name, model=_model(result)),
        sentences(
            tr("The final model has {settings}.", settings=settings), unseen, *_dependence(result)
        ),
    )


def _confusion(result: Predictor, classes: tuple[str, ...]) -> Grid:
    truth = result.target.values[result.with_pca.rows].astype(int)
    predicted = result.with_pca.predicted.astype(int)
    sizes = np.bincount(truth, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLASSES])
    names = terminal.told_apart([classes[i] for i in shown], 20)
    counts = [np.bincount(predicted[truth == i], minlength=len(classes)) for i in shown]
    return Grid(
        [tr("True class"), *(tr("as {predicted_class}", predicted_class=name) for name in names)],
        [[name, *row[shown].tolist()] for name, row in zip(names, counts, strict=True)],
        tr("Held-out rows by predicted class"),
        tr("The {n_shown} commonest classes.", n_shown=len(shown))
        if len(shown) < len(classes)
        else "",
        half=len(shown) <= 4,
    )


def _coefficients(result: Predictor, found: Coefficients, most: int) -> Grid:
    size = np.abs(found.standardised)
    several, labels = len(found.outputs) > 1, _labels(result)
    names = terminal.told_apart([labels.get(name, name) for name in found.columns], 40)
    rows = []
    for j in np.argsort(-size.max(axis=0), kind="stable")[:most]:
        i = size[:, j].argmax()
        span = tr(
            "{low} to {high}", low=number(found.low[i, j], 2), high=number(found.high[i, j], 2)
        )
        output = [found.outputs[i]] if several else []
        vip = [] if result.vip is None else [result.vip[j]]
        rows.append(
            [names[j], *output, found.values[i, j], found.standardised[i, j], Figures(span), *vip]
        )
    if result.target.classes is None:
        effect = tr("Change in {target}, largest first.", target=result.target.name)
    elif several:
        effect = tr("Change in the score for a class, largest first.")
    else:
        effect = tr("Change in the score for {name!r}, largest first.", name=found.outputs[0])
    names = [tr("Variable"), tr("Class")] if several else [tr("Variable")]
    return Grid(
        [
            *names,
            tr("Per unit"),
            tr("Per standard deviation"),
            tr("Over the folds"),
            *(["VIP"] if result.vip is not None else []),
        ],
        rows,
        tr("Coefficients in the original variables"),
        sentences(
            effect, tr("Correlated variables share an effect, and none is shown to be a cause.")
        ),
    )


def _json(result: Predictor) -> dict[str, Any]:
    def scores(held_out: HeldOut) -> dict[str, Any]:
        return {"score": held_out.score, "error": held_out.error, "folds": held_out.scores}

    found, vip = result.coefficients, result.vip
    return {
        "target": result.target.name,
        "model": _kind(result),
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


def _labels(result: Predictor) -> dict[str, str]:
    names = result.schema.names("measurement")
    return dict(zip(names, column_labels(names, table_tags(result.schema)), strict=True))


def _kind(result: Predictor) -> str:
    return type(result.pipeline[-1]).__name__ if result.vip is None else "PLS"


def _model(result: Predictor) -> str:
    kind = _kind(result)
    return tr(_MODELS[kind]) if kind in _MODELS else kind


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return "/".join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _metric(result: Predictor) -> str:
    return (
        tr(_METRICS[result.metric])
        if result.metric in _METRICS
        else result.metric.replace("_", " ")
    )


def _score(value: float) -> str:
    return f"{value:z.3f}" if 0.01 < abs(value) < 10 else number(value, 3)
