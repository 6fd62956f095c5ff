"""A predictor as findings, tables and a report section."""

import shlex
from typing import Any

import numpy as np

from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Figures, Grid, counted, number
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import column_labels
from eigenlens.table.tags import table_tags
from eigenlens.tasks.predict.result import Coefficients, HeldOut, Predictor

TITLE = "Prediction"
_MODELS = {
    "LogisticRegression": "logistic regression",
    "Ridge": "ridge regression",
    "SVC": "a support vector machine",
    "SVR": "support vector regression",
}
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
        name="predictor",
        result=result,
        facts=[Fact(_score(result.score), f"held-out {_metric(result)}", tone)],
        findings=[_finding(result), *_extrapolation(result)],
        sections=lambda: [_section(result)],
        text="\n\n".join(map(terminal.table, grids)),
        json={"prediction": _json(result)},
    )


def _finding(result: Predictor) -> Finding:
    name, score = result.target.name, f"{_metric(result)} {_score(result.score)}"
    rivals = tr(
        "without PCA the same model scores {score}, and a blind guess {baseline}.",
        score=_score(result.without_pca.score),
        baseline=_score(result.baseline),
    )
    model = f"{_model(result)} on {counted(result.k, 'component')}"
    if not result.beats_guessing:
        headline = tr("{name} is not predicted reliably better than by guessing.", name=name)
        return Finding(
            headline,
            tr(
                "On unseen rows {model} has {score}; {rivals}",
                model=model,
                score=score,
                rivals=rivals,
            ),
            "warn",
            TITLE,
        )
    verdict = {
        "better": "PCA helps",
        "worse": tr("PCA costs accuracy"),
        "same": tr("PCA changes little"),
    }
    return Finding(
        tr("{name} is predicted with {score} on unseen rows.", name=name, score=score),
        f"That is {model}. {verdict[result.verdict]}: {rivals}",
        "warn" if result.verdict == "worse" else "good",
        TITLE,
    )


def _extrapolation(result: Predictor) -> list[Finding]:
    if result.stray is None:
        return []
    scores, part = result.with_pca.scores, tr("block of time") if result.ordered else "fold"
    detail = tr(
        "There {result} lies {distance:,.0f} standard deviations from the training rows. Held-out "
        "{result2} runs from {scores} to {scores2}, with a median of {scores3}. Correct the "
        "columns that go so far, or add --exclude {columns}",
        result=_labels(result)[result.stray.column],
        distance=result.stray.distance,
        result2=_metric(result),
        scores=_score(scores.min()),
        scores2=_score(scores.max()),
        scores3=_score(float(np.median(scores))),
        columns=shlex.quote(",".join(result.stray.columns[:_MAX_EXCLUDED])),
    )
    return [
        Finding(
            tr("In one held-out {part} the model had to extrapolate.", part=part),
            detail,
            "warn",
            TITLE,
        )
    ]


def _section(result: Predictor) -> Section:
    from eigenlens.report.plots import tasks as figures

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
        blocks.append(_coefficients(result, found, _MAX_VARIABLES))
    return Section(TITLE, blocks)


def _method(result: Predictor) -> str:
    scored = len(result.target.values)
    folds = counted(len(result.with_pca.trials), "block" if result.ordered else "fold")
    text = tr(
        "The rows were split into {folds}{ordered}. For each, gaps, scaling, PCA, k and the "
        "model's settings were learned from the other rows alone, and the result was scored on "
        "the rows held out.",
        folds=folds,
        ordered=" of time" * result.ordered,
    )
    if scored < result.n_rows:
        text += tr(
            " This used a sample of {scored:,} of the {n_rows:,} rows.",
            scored=scored,
            n_rows=result.n_rows,
        )
    if result.n_tuning < scored:
        text += tr(" Each search for settings used up to {n_tuning:,}.", n_tuning=result.n_tuning)
    return text


def _comparison(result: Predictor) -> Grid:
    def row(name: str, inputs: int, held_out: HeldOut) -> list[Any]:
        return [name, inputs, Figures(_score(held_out.score)), Figures(number(held_out.error, 2))]

    unseen = ""
    if labels := len(set(result.schema.names("label")) - {result.target.name}):
        unseen = tr(
            " It saw measurements only, and not the {label_columns}.",
            label_columns=counted(labels, "label column"),
        )
    settings = ", ".join(f"{name} = {_setting(value)}" for name, value in result.settings.items())
    return Grid(
        ["Model", "Inputs", f"Held-out {_metric(result)}", "Standard error"],
        [
            row("with PCA", result.k, result.with_pca),
            row("without PCA", len(result.schema.names("measurement")), result.without_pca),
            ["blind guess", 0, Figures(_score(result.baseline)), None],
        ],
        f"Predicting {result.target.name} by {_model(result)}",
        tr(
            "The final model has k = {k}{settings}{settings2}.{unseen}",
            k=result.k,
            settings=", " * bool(settings),
            settings2=settings,
            unseen=unseen,
        ),
    )


def _confusion(result: Predictor, classes: tuple[str, ...]) -> Grid:
    truth = result.target.values[result.with_pca.rows].astype(int)
    predicted = result.with_pca.predicted.astype(int)
    sizes = np.bincount(truth, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLASSES])
    names = [terminal.shortened(classes[i], 20) for i in shown]
    counts = [np.bincount(predicted[truth == i], minlength=len(classes)) for i in shown]
    return Grid(
        ["True class", *(f"as {name}" for name in names)],
        [[name, *row[shown].tolist()] for name, row in zip(names, counts, strict=True)],
        tr("Held-out rows by predicted class"),
        tr("The {n_shown} commonest classes.", n_shown=len(shown)) * (len(shown) < len(classes)),
        half=len(shown) <= 4,
    )


def _coefficients(result: Predictor, found: Coefficients, most: int) -> Grid:
    size = np.abs(found.standardised)
    several, labels = len(found.outputs) > 1, _labels(result)
    rows = []
    for j in np.argsort(-size.max(axis=0), kind="stable")[:most]:
        i = size[:, j].argmax()
        span = Figures(f"{number(found.low[i, j], 2)} to {number(found.high[i, j], 2)}")
        name = [terminal.shortened(labels[found.columns[j]], 40), *[found.outputs[i]] * several]
        rows.append([*name, found.values[i, j], found.standardised[i, j], span])
    if result.target.classes is None:
        effect = f"Change in {result.target.name}"
    else:
        effect = tr("Change in the score for ") + ("a class" if several else repr(found.outputs[0]))
    return Grid(
        [
            "Variable",
            *["Class"] * several,
            "Per unit",
            tr("Per standard deviation"),
            tr("Over the folds"),
        ],
        rows,
        tr("Coefficients in the original variables"),
        tr(
            "{effect}, largest first. Correlated variables share an effect, and none is shown to "
            "be a cause.",
            effect=effect,
        ),
    )


def _json(result: Predictor) -> dict[str, Any]:
    def scores(held_out: HeldOut) -> dict[str, Any]:
        return {"score": held_out.score, "error": held_out.error, "folds": held_out.scores}

    found = result.coefficients
    return {
        "target": result.target.name,
        "model": type(result.pipeline[-1]).__name__,
        "metric": result.metric,
        "n_components": result.k,
        "settings": result.settings,
        "rows_scored": len(result.target.values),
        "with_pca": scores(result.with_pca),
        "without_pca": scores(result.without_pca),
        "baseline": result.baseline,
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


def _model(result: Predictor) -> str:
    kind = type(result.pipeline[-1]).__name__
    return _MODELS.get(kind, kind)


def _setting(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _metric(result: Predictor) -> str:
    return "R²" if result.metric == "r2" else result.metric.replace("_", " ")


def _score(value: float) -> str:
    return f"{value:z.3f}" if 0.01 < abs(value) < 10 else number(value, 3)
