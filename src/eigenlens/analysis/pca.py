"""`analyze` by PCA: fit the table, then choose, explain and check."""

from dataclasses import replace

from eigenlens.analysis.result import Analysis
from eigenlens.analysis.steps import Job
from eigenlens.core.rank.rules import USUAL_SHARE
from eigenlens.diagnostics.checklist.api import read_again
from eigenlens.diagnostics.checklist.checks import run_checklist
from eigenlens.diagnostics.choose_k.api import split_target
from eigenlens.diagnostics.choose_k.rules import choose_components
from eigenlens.diagnostics.interpret.interpretation import interpret
from eigenlens.diagnostics.outliers.unusual import find_unusual
from eigenlens.diagnostics.sample import DiagnosticSample, survey
from eigenlens.errors import InputError, listing, naming
from eigenlens.io.read import open_table
from eigenlens.messages import tr
from eigenlens.methods.pca.from_table import TableFit, fit_table
from eigenlens.methods.pca.report.part import pca_part
from eigenlens.methods.pca.report.study import Study
from eigenlens.persist.model import Model, score_names
from eigenlens.report.grid import percent
from eigenlens.report.part import Embedding
from eigenlens.table.table import Table


def analyze_pca(job: Job) -> Analysis:
    """Fit every row, and run the diagnostics on all of them or on a sample."""
    fitted = _fit(job)
    model, fit, test = fitted.model, fitted.fitted, job.settings.test
    if test is not None:
        test = survey(open_table(test, job.reading, schema=model.schema), None).sample
    rows, notes = survey(job.stream, fit, job.progress), list(fitted.notes)
    if rows.sampled:
        notes.append(
            tr(
                "The model, the scores and the count of unusual rows come from all {n_rows:,} "
                "rows. The other diagnostics use a random sample of {n_rows2:,}, and the plots "
                "add the worst outliers to it.",
                n_rows=job.stream.n_rows,
                n_rows2=rows.sample.n_rows,
            )
        )
    study = _study(job, rows, model, test)
    scores, described = fit.scores(study.table.values), study.interpretation.components
    further = job.further_steps(rows, scores, model)
    axes = [f"{c.label}{c.name and ': ' + c.name} ({percent(c.share)})" for c in described]
    view = job.view(study.table, scores, axes, further, study.telling_label)
    view = replace(view, extra=study.columns(study.table) | dict(view.extra))
    embedding = Embedding(
        tr("Principal component analysis"),
        score_names(fit.k),
        scores,
        pca_part(study, view),
        lambda batch: fit.scores(batch.values),
        model,
        fit.loadings,
        study.table.columns,
    )
    return job.result(rows, view, embedding, further, notes)


def _fit(job: Job) -> TableFit:
    """Fit as `eigenlens fit` does, and give the components the user's names."""
    settings = job.settings
    fit = fit_table(
        job.stream,
        settings.n_components or USUAL_SHARE,
        scale=settings.scale,
        max_components=settings.max_components,
        target=settings.target,
        metric=settings.metric,
        tags=settings.tags,
        progress=job.progress,
    )
    labels = score_names(fit.fitted.k)
    labels += [f"R{label[1:]}" for label in labels] if settings.rotate else []
    if unknown := [label for label in settings.names if label not in labels]:
        raise InputError(
            tr(
                "there is no {unknown} to name; the model has {labels}",
                unknown=unknown[0],
                labels=listing(labels),
            )
        )
    names = {label: str(name) for label, name in settings.names.items()}
    return replace(fit, model=replace(fit.model, component_names=names))


def _study(job: Job, rows: DiagnosticSample, model: Model, test: Table | None) -> Study:
    settings, fit = job.settings, model.fitted
    table, target = split_target(rows.sample, settings.target, settings.metric)
    with naming(table.columns):
        choice = choose_components(
            table,
            fit,
            target=target,
            metric=settings.metric,
            max_components=settings.max_components,
        )
        found = interpret(
            table,
            fit,
            tags=model.tags,
            component_names=model.component_names,
            target=target,
            rotation=settings.rotate,
        )
        again = None if rows.sampled else read_again(job.paths, job.reading)
        checklist = run_checklist(table, model, task=choice.task, test=test, reread=again)
    unusual = found.unusual
    if rows.sampled:
        unusual = find_unusual(rows.with_outliers, fit, model.tags, limits=unusual.limits)
    n_flagged = int(unusual.flagged.sum()) if rows.n_flagged is None else rows.n_flagged
    return Study(rows.with_outliers, fit, model.tags, choice, found, checklist, unusual, n_flagged)
