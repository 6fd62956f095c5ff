"""What every method is asked besides its fit: the recommended k, and the checklist."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from eigenlens.diagnostics.checklist.api import task_of
from eigenlens.diagnostics.checklist.axes import principal_axes
from eigenlens.diagnostics.checklist.checks import map_checklist, run_checklist
from eigenlens.diagnostics.checklist.result import Checklist
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.choose_k.rules import (
    choose_components,
    for_purpose,
    method_choice,
)
from eigenlens.diagnostics.sample import diagnostic_sample
from eigenlens.diagnostics.statement import Statement
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.methods.interface import Dataset, Embedding, MethodParams, Result
from eigenlens.preprocess.tables import open_treated
from eigenlens.table.table import Table
from eigenlens.table.target import Target

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve


def fit_with_choice(
    fit: Callable[[Table, MethodParams], Embedding[Result]], table: Table, params: MethodParams
) -> Embedding[Result]:
    """Fit the k that was asked for, or else the recommended one, which a target can decide."""
    asked = automatic = fit(table, params)
    if asked.model is None:  # a map has two or three dimensions, whatever the table
        return replace(asked, choice=method_choice(min(2, len(table.columns)), asked.grounds))
    if not params.automatic:
        automatic = fit(table, replace(params, n_components=None))
    own = _own_choice(automatic, table, params)
    choice = for_purpose(own, _task(table, asked, params), params.purpose)
    if params.automatic and choice.k != len(asked.names):
        try:
            asked = fit(table, replace(params, n_components=choice.k))
        except InputError:  # the method cannot keep that many
            choice = own
    spectrum = automatic.spectrum if asked.spectrum is None else asked.spectrum
    known = spectrum is not None and len(spectrum) >= len(asked.names)
    return replace(asked, choice=choice, spectrum=spectrum if known else None)


def _own_choice(automatic: Embedding[object], table: Table, params: MethodParams) -> Choice:
    """The k that the method's rule gave, and why. PCA's rule comes with all of PCA's evidence."""
    k, grounds = len(automatic.names), automatic.grounds
    capped = [Statement("most allowed")] if k == params.max_components else []
    if grounds or automatic.model is None:
        ratios = automatic.shares if automatic.spectrum is None else automatic.spectrum
        own = method_choice(k, capped or grounds, ratios, automatic.rule_counts)
        return replace(own, relations=automatic.relations)
    axes = principal_axes(automatic.model, table)
    plain = choose_components(
        axes.code(table),
        scale=axes.model.scale is not None,
        max_components=params.max_components,
        ordered=params.ordered,
    )
    return plain if plain.k == k else replace(plain, k=k, grounds=capped or [Statement("own rule")])


def checklist_of(
    embedding: Embedding[object], table: Table, data: Dataset, params: MethodParams
) -> Checklist:
    """The checks of the method's model, or of its map."""
    model, choice, test = embedding.model, embedding.choice, None
    if model is None or choice is None:
        if params.test is not None:
            raise InputError(
                tr("this method has no model to check on {test}", test=setting("test"))
            )
        return map_checklist(table, len(embedding.names), params.labels(table), scale=params.scale)
    if params.test is not None:
        stream = open_treated(model, params.test, data.reading.of_all_rows())
        test = diagnostic_sample(stream, None).sample
    return run_checklist(
        table,
        model,
        task=choice.task,
        target=_target(table, params),
        metric=params.metric,
        recommended=choice.k,
        test=test,
        ordered=params.ordered,
    )


def _target(table: Table, params: MethodParams) -> Target | None:
    """A target that can be no task only colours the plots."""
    with suppress(InputError):
        target = params.target_of(table)
        return target and params.held_out(target, table)
    return None


def _task(table: Table, embedding: Embedding[object], params: MethodParams) -> "TaskCurve | None":
    """A target with too few rows to score only colours the plots."""
    with suppress(InputError):
        if embedding.model is not None:
            target, most = _target(table, params), params.max_components
            return task_of(
                table, embedding.model, target, params.metric, params.ordered, max_components=most
            )
    return None
