"""PCA in `analyze`: fit every row, then choose, explain and check."""

from dataclasses import replace

from eigenlens.core.rotation import sum_signs
from eigenlens.diagnostics.checklist.api import read_again
from eigenlens.diagnostics.checklist.checks import run_checklist
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.choose_k.rules import choose_components
from eigenlens.diagnostics.interpret.interpretation import interpret
from eigenlens.diagnostics.outliers.unusual import find_unusual
from eigenlens.diagnostics.sample import DiagnosticSample, diagnostic_sample
from eigenlens.errors import naming
from eigenlens.messages import marked, tr
from eigenlens.methods.chain import Step
from eigenlens.methods.interface import Dataset, Embedding, Loadings, Method, MethodParams
from eigenlens.methods.pca.from_table import fit_table
from eigenlens.methods.pca.report.part import pca_part
from eigenlens.methods.pca.report.study import Study
from eigenlens.methods.pca.steps import Distances, RotatedScores
from eigenlens.persist.model import Model, score_names
from eigenlens.preprocess.tables import open_treated
from eigenlens.table.table import Table
from eigenlens.table.target import split_target


def _fit(data: Dataset, params: MethodParams) -> tuple[Embedding[Study], DiagnosticSample]:
    """Fit as `eigenlens fit` does, and run the diagnostics on all rows or on a sample."""
    choice = (
        _choose(diagnostic_sample(data.stream, None).sample, params) if params.automatic else None
    )
    found = fit_table(
        data.stream,
        choice.k if choice else params.n_components,
        scale=params.scale,
        max_components=params.max_components,
        target=params.target,
        metric=params.metric,
        tags=params.tags,
        progress=data.progress,
    )
    fit = found.fitted
    if params.rank:  # so that more of any component is better
        flips = sum_signs(fit.loadings * params.directions(data.stream.columns))
        fit = replace(fit, components=fit.components * flips[:, None])
    model = replace(found.model, fitted=fit, component_names=_component_names(params, fit.k))
    test = None
    if params.test is not None:
        test = diagnostic_sample(
            open_treated(model, params.test, data.reading.of_all_rows()), None
        ).sample
    rows = diagnostic_sample(data.stream, fit, data.progress)
    choice = choice or _choose(rows.sample, params, fit.k)
    if rows.sampled and fit.spectrum is not None:
        choice = replace(choice, ratios=fit.spectrum / fit.total_variance)
    study = _diagnose(data, params, rows, model, choice, test)
    notes = [_sampling_note(data.stream.n_rows, rows.sample.n_rows)] if rows.sampled else []
    embedding = Embedding(
        study,
        model,
        fit.scores(study.table.values),
        score_names(fit.k),
        study.table.columns,
        shares=fit.ratios,
        spectrum=study.choice.ratios,
        loadings=Loadings(fit.loadings, study.table.columns),
        meanings=[component.name for component in study.interpretation.components],
        steps=_steps(study, rows.sample),
        choice=choice,
        checklist=study.checklist,
        best_label=study.telling_label,
        notes=(*found.notes, *notes),
    )
    return embedding, rows


def _choose(rows: Table, params: MethodParams, kept: int | None = None) -> Choice:
    table, target = split_target(rows, params.target, params.metric)
    with naming(table.columns):
        return choose_components(
            table,
            scale=params.scale,
            kept=kept,
            target=target and params.held_out(target, table),
            ordered=params.ordered,
            metric=params.metric,
            purpose=params.purpose,
            max_components=params.max_components,
        )


def _steps(study: Study, sample: Table) -> tuple[Step, ...]:
    distances = Distances.of(study.fit, sample.values)
    rotated = study.interpretation.rotated
    return (RotatedScores(rotated.rotation), distances) if rotated else (distances,)


def _component_names(params: MethodParams, k: int) -> dict[str, str]:
    rotated = [f"RC{i + 1}" for i in range(k)] if params.rotation else []
    return params.component_names([*score_names(k), *rotated])


def _diagnose(
    data: Dataset,
    params: MethodParams,
    rows: DiagnosticSample,
    model: Model,
    choice: Choice,
    test: Table | None,
) -> Study:
    fit = model.fitted
    table, target = split_target(rows.sample, params.target, params.metric)
    with naming(table.columns):
        found = interpret(
            table,
            fit,
            tags=model.tags,
            component_names=model.component_names,
            target=target,
            rotation=params.rotation,
            directions=params.directions(table.columns) if params.rank else None,
        )
        again = None if rows.sampled else read_again(data.paths, data.reading)
        checklist = run_checklist(
            table,
            model,
            task=choice.task,
            recommended=choice.k,
            test=test,
            reread=again,
            ordered=params.ordered,
        )
    unusual = found.unusual
    if rows.sampled:
        unusual = find_unusual(rows.with_outliers, fit, model.tags, limits=unusual.limits)
    n_flagged = int(unusual.flagged.sum()) if rows.n_flagged is None else rows.n_flagged
    return Study(rows.with_outliers, fit, model.tags, choice, found, checklist, unusual, n_flagged)


def _sampling_note(n_rows: int, n_sampled: int) -> str:
    return tr(
        "The model, the scores and the count of unusual rows come from all {n_rows:,} rows. The "
        "other diagnostics use a random sample of {n_sampled:,}, and the plots add the worst "
        "outliers to it.",
        n_rows=n_rows,
        n_sampled=n_sampled,
    )


PCA = Method(
    marked("Principal component analysis"),
    _fit,
    lambda embedding, view: pca_part(embedding.result, view),
    options=("rotate", "rank", "cutoff"),
    added_columns=("T2", "SPE"),
)
