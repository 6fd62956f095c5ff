"""Fit a PCA to a table, and run every diagnostic on it."""

from dataclasses import replace
from typing import Any

from eigenlens.analysis.checklist import run_checklist
from eigenlens.analysis.choose import choose_components, resolve_keep
from eigenlens.analysis.interpretation import interpret, unusual_rows
from eigenlens.api.choose import split_target
from eigenlens.api.fitting import TableFit, fit_table
from eigenlens.api.settings import Settings
from eigenlens.api.survey import Survey, survey
from eigenlens.core.rules import DATA_RULES, Keep
from eigenlens.data.options import ReadOptions
from eigenlens.data.stream import Progress, TableStream
from eigenlens.data.table import Table
from eigenlens.errors import InputError, listing, naming
from eigenlens.model.chain import Model, score_names
from eigenlens.report.study import Study

USUAL_SHARE = 0.9


def fit_named(stream: TableStream, settings: Settings, progress: Progress) -> TableFit:
    """Fit as `eigenlens fit` does, and give the components the user's names."""
    fit = fit_table(
        stream,
        _keep(stream, settings, progress),
        scale=settings.scale,
        max_components=settings.max_components,
        tags=settings.tags,
        progress=progress,
    )
    labels = score_names(fit.fitted.k)
    labels += [f"R{label[1:]}" for label in labels] if settings.rotate else []
    if unknown := [label for label in settings.names if label not in labels]:
        raise InputError(f"there is no {unknown[0]} to name; the model has {listing(labels)}")
    names = {label: str(name) for label, name in settings.names.items()}
    return replace(fit, model=replace(fit.model, component_names=names))


def study_of(
    rows: Survey,
    model: Model,
    settings: Settings,
    test: Table | None,
    reread: tuple[Any, ReadOptions] | None,
) -> Study:
    """Choose, explain and check. `reread` is the table's source, if it can be read again."""
    table, target = split_target(rows.sample, settings.target, settings.metric)
    fit, whole = model.fitted, not rows.sampled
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
        checklist = run_checklist(
            table, model, task=choice.task, test=test, reread=reread if whole else None
        )
    unusual = found.unusual
    if not whole:
        # The limits stay those of the uniform sample, which the added outliers would inflate.
        judged = unusual_rows(rows.with_outliers, fit, model.tags)
        unusual = replace(
            unusual, t2=judged.t2, spe=judged.spe, flagged=judged.flagged, rows=judged.rows
        )
    n_flagged = int(unusual.flagged.sum()) if rows.n_flagged is None else rows.n_flagged
    return Study(rows.with_outliers, fit, model.tags, choice, found, checklist, unusual, n_flagged)


def _keep(stream: TableStream, settings: Settings, progress: Progress) -> Keep:
    if settings.keep not in DATA_RULES:
        return USUAL_SHARE if settings.keep is None else settings.keep
    sample = survey(stream, None, progress).sample
    table, target = split_target(sample, settings.target, settings.metric)
    with naming(table.columns):
        return resolve_keep(
            table,
            settings.keep,
            scale=settings.scale,
            target=target,
            metric=settings.metric,
            max_components=settings.max_components,
        )
