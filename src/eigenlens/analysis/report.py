"""An analysis as terminal text, JSON and a page. Each is a function of its results."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.analysis.preprocessing import preprocessing_parts
from eigenlens.analysis.tables.report import SCALES, tables_part
from eigenlens.diagnostics.advice.report import present_advice
from eigenlens.diagnostics.checklist.result import verdict, verdict_on_components
from eigenlens.messages import tr
from eigenlens.methods.report import ROWS
from eigenlens.methods.review_report import TRUST
from eigenlens.report import terminal
from eigenlens.report.page import Page, Section
from eigenlens.report.part import Part
from eigenlens.report.wording import quotes_values
from eigenlens.tasks.rank.report import ranking_part

if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis

_BULLETS = {"plain": "- ", "good": "- ", "warn": "! ", "bad": "! "}


def report_parts(analysis: "Analysis") -> list[Part]:
    """What each step has to say, in the report's order: first the answers that were asked for."""
    parts = [] if analysis.ranking is None else [ranking_part(analysis.ranking)]
    if analysis.clustering is not None:
        from eigenlens.tasks.cluster.report import clustering_part

        parts.append(clustering_part(analysis.clustering, analysis.n_components, analysis.labels))
    if analysis.predictor is not None:
        from eigenlens.tasks.predict.report import prediction_part

        choice = analysis.embedding.choice
        parts.append(prediction_part(analysis.predictor, choice.task if choice else None))
    parts.append(_method_part(analysis))
    parts += [tables_part(analysis.tables), *preprocessing_parts(analysis)]
    said = [finding for part in parts for finding in part.findings]
    in_use, clustered = analysis.settings.method_name, analysis.clustering is not None
    return [*parts, present_advice(analysis.advice, in_use, said, clustered=clustered)]


def _method_part(analysis: "Analysis") -> Part:
    """Beside a predictor there are two models, and the checklist's verdict says which it is on."""
    part = analysis.settings.method.report(analysis.embedding, analysis.view)
    if analysis.predictor is None or (checklist := analysis.embedding.checklist) is None:
        return part
    general = verdict(checklist, TRUST)
    exact = verdict_on_components(checklist, TRUST, analysis.predictor.target.name)
    return replace(part, findings=[exact if one == general else one for one in part.findings])


def summary_text(analysis: "Analysis") -> str:
    """The table in a line, the findings, and each step's main numbers."""
    findings = [terminal.paragraph(str(found), _BULLETS[found.tone]) for found in analysis.findings]
    texts = [analysis.origin.text(), "\n".join(findings), *(part.text for part in analysis.parts)]
    return "\n\n".join(filter(None, texts))


def summary_json(analysis: "Analysis") -> dict[str, Any]:
    """The keys that every analysis has, and then each step's own."""
    origin = analysis.origin
    values = {
        "rows": origin.n_rows,
        "columns": {"used": list(origin.columns), "set_aside": origin.set_aside},
        "missing_cells": origin.missing_cells,
        "scaled": origin.scaled,
        "n_components": analysis.n_components,
        "explained_variance_ratio": None,
        "reconstruction_error": None,
        "notes": list(analysis.notes),
        "findings": [str(finding) for finding in analysis.findings],
    }
    for part in analysis.parts:
        values |= part.json
    return values


def report_page(analysis: "Analysis") -> Page:
    """The whole report. Its figures are drawn here."""
    parts, origin = analysis.parts if quotes_values() else report_parts(analysis), analysis.origin
    sections = [section for part in parts for section in part.sections()]
    at_rows = [section.id for section in sections].index(ROWS)
    # A survey's scales say what its factors mean, so they come before the rows.
    sections[at_rows:] = sorted(sections[at_rows:], key=lambda section: section.id != SCALES)
    after_rows = [section.id for section in sections].index(ROWS) + 1
    sections[after_rows:after_rows] = _exploring(analysis) if quotes_values() else []
    cover = next((part.cover for part in parts if part.cover), None)
    return Page(
        title=origin.name,
        subtitle=origin.line,
        facts=[fact for part in parts for fact in part.facts],
        findings=[finding for part in parts for finding in part.findings],
        sections=[*sections, origin.section()],
        kind=tr(analysis.settings.method.title),
        cover=cover() if cover else None,
    )


def _exploring(analysis: "Analysis") -> list[Section]:
    from eigenlens.report.explorer import explorer

    view, table = analysis.view, analysis.view.table
    used = np.flatnonzero(
        np.isin(table.columns, [*analysis.embedding.columns, analysis.settings.color or ""])
    )
    if len(used) < len(table.columns):  # the others are in no view
        names = tuple(table.columns[j] for j in used)
        view = replace(
            view, table=replace(table, values=table.values[:, used], columns=names, held=None)
        )
    block = explorer(view, analysis.plot.coordinates, [analysis.labels[j] for j in used])
    treated = tr("The variables' values are those after preprocessing.")
    blocks = [treated if analysis.settings.treatments else None, block]
    return [Section(tr("Explore the rows"), blocks, id="explore")] if block else []
