"""A predictor's tables, and the names of its model, metric and variables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.messages import marked, setting, tr, trn
from eigenlens.report import terminal
from eigenlens.report.grid import Figures, Grid, number
from eigenlens.report.wording import column_labels, metric_name, sentences, series
from eigenlens.table.tags import table_tags
from eigenlens.tasks.predict.result import Coefficients, HeldOut, Predictor

_MODELS = {
    "LogisticRegression": marked("logistic regression"),
    "Ridge": marked("ridge regression"),
    "SVC": marked("a support vector machine"),
    "SVR": marked("support vector regression"),
}
_MAX_CLASSES = 12


def comparison_grid(result: Predictor) -> Grid:
    def row(name: str, inputs: int, held_out: HeldOut) -> list[Any]:
        return [
            name,
            inputs,
            Figures(score_text(held_out.score)),
            Figures(number(held_out.error, 2)),
        ]

    unseen = ""
    lags, by_pca = result.prediction.lags, is_by_pca(result)
    n_categorical = len(set(result.schema.names("label")) - {result.target.name, lags.group})
    if n_categorical and not result.prediction.on_scores:
        unseen = trn(
            "It saw numeric variables only, and not the {n:,} categorical column.",
            "It saw numeric variables only, and not the {n:,} categorical columns.",
            n_categorical,
        )
        remedy = tr("{mixed} predicts from categories too.", mixed=setting("method", "mixed"))
        unseen = sentences(unseen, remedy)
    chosen = [("k", result.k), *result.settings.items()]
    settings = ", ".join(f"{name} = {_spelled(value)}" for name, value in chosen)
    final = tr("The final model has {settings}.", settings=settings)
    if isinstance(averaged := result.settings.get("averaged"), tuple):
        final = tr("The final model averages those with k = {counts}.", counts=series(averaged))
    return Grid(
        [
            tr("Model"),
            tr("Inputs"),
            tr("Held-out {metric}", metric=metric_name(result.metric)),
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
                len(result.without_pca.trials[0].columns),
                result.without_pca,
            ),
            [
                tr("last known value") if lags.target_delay else tr("blind guess"),
                0,
                Figures(score_text(result.baseline)),
                None,
            ],
        ],
        tr("Predicting {target} by {model}", target=result.target.name, model=model_name(result)),
        sentences(
            final,
            unseen,
            *dependence_notes(result),
        ),
    )


def confusion_grid(result: Predictor, classes: tuple[str, ...]) -> Grid:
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


def coefficients_grid(result: Predictor, found: Coefficients, most: int) -> Grid:
    size = np.abs(found.standardised)
    several, labels = len(found.outputs) > 1, variable_labels(result)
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


def dependence_notes(result: Predictor) -> Iterator[str]:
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


def is_by_pca(result: Predictor) -> bool:
    """Whether the model takes principal components, and neither PLS's nor another method's."""
    return result.vip is None and not result.prediction.on_scores


def variable_labels(result: Predictor) -> dict[str, str]:
    names = result.schema.measurements
    return dict(zip(names, column_labels(names, table_tags(result.schema)), strict=True))


def model_kind(result: Predictor) -> str:
    return type(result.pipeline[-1]).__name__ if result.vip is None else "PLS"


def model_name(result: Predictor) -> str:
    kind = model_kind(result)
    return tr(_MODELS[kind]) if kind in _MODELS else kind


def score_text(value: float) -> str:
    return f"{value:z.3f}" if 0.01 < abs(value) < 10 else number(value, 3)


def _spelled(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
