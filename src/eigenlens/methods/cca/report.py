"""The report of canonical correlation analysis."""

import numpy as np

from eigenlens.messages import tr
from eigenlens.methods.cca.result import CanonicalResult
from eigenlens.methods.interface import Embedding, Loadings
from eigenlens.methods.multiview.views import view_title
from eigenlens.methods.report import (
    MAX_LISTED,
    RESULT,
    MethodReport,
    leaders,
    row_map,
    variable_labels,
)
from eigenlens.report.grid import Cell, Figures, Grid
from eigenlens.report.page import Chart, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences

_CELL_WIDTH = 34


def describe(embedding: Embedding[CanonicalResult], view: View) -> MethodReport:
    """How well the views agree, on the fitted rows and on held-out ones."""
    fit, held_out = embedding.result.fit, embedding.result.held_out
    first, second = map(view_title, embedding.result.views)
    about = tr(
        "The two views are “{first}” and “{second}”. Each pair is one combination of each view's "
        "columns, chosen to correlate as much as they can. The model scores the first.",
        first=first,
        second=second,
    )
    if fit.regularization:
        about = sentences(
            about, tr("The views were regularised by {ridge:g}.", ridge=fit.regularization)
        )
    finding = Finding(
        tr("The two views correlate by {r:.2f} at best.", r=fit.correlations[0]),
        tr("On held-out rows that pair correlates by {r:z.2f}.", r=held_out[0]),
        "warn"
        if held_out[0] < max(fit.correlations[0] / 2, embedding.result.chance[0])
        else "plain",
        RESULT,
    )
    return MethodReport(
        about=about,
        findings=[finding, _leading(embedding)] if embedding.result.n_real else [finding],
        facts=[
            Fact(f"{fit.correlations[0]:.2f}", tr("first correlation")),
            Fact(f"{held_out[0]:z.2f}", tr("held out")),
        ],
        grids=[_pairs(embedding)],
        charts=lambda: [_first_pair(embedding.result, view)],
        json={
            "cca": {
                "correlations": fit.correlations.tolist(),
                "held_out_correlations": held_out[: fit.k].tolist(),
                "regularization": fit.regularization,
            }
        },
        loadings_caption=tr("Each column's correlation with its own view's variate."),
    )


def _sides(embedding: Embedding[CanonicalResult]) -> tuple[Loadings, Loadings]:
    fit, labels = embedding.result.fit, variable_labels(embedding)
    n_first = fit.first.loadings.shape[1]
    return Loadings(fit.first.loadings, labels[:n_first]), Loadings(
        fit.second.loadings, labels[n_first:]
    )


def _leading(embedding: Embedding[CanonicalResult]) -> Finding:
    first, second = (
        side.variables[int(np.abs(side.values[0]).argmax())] for side in _sides(embedding)
    )
    headline = tr(
        "That pair is led by {first} in one view and by {second} in the other.",
        first=first,
        second=second,
    )
    return Finding(headline, section=RESULT)


def _pairs(embedding: Embedding[CanonicalResult]) -> Grid:
    result, fit, sides = embedding.result, embedding.result.fit, _sides(embedding)
    listed: list[list[Cell]] = [
        [
            name,
            Figures(f"{fit.correlations[i]:.3f}"),
            Figures(f"{result.held_out[i]:z.3f}"),
            *(leaders(side, i, _CELL_WIDTH) for side in sides),
        ]
        for i, name in enumerate(embedding.names[:MAX_LISTED])
    ]
    return Grid(
        [tr("Pair"), tr("Correlation"), tr("Held out"), *map(view_title, result.views)], listed
    )


def _first_pair(result: CanonicalResult, view: View) -> Chart:
    points = np.column_stack([view.scores[:, 0], view.extra["CV1_second"]])
    figure = row_map(
        view, points, [tr("CV1 of {view}", view=view_title(title)) for title in result.views]
    )
    return Chart(figure, tr("The first pair"), tr("The nearer a line, the better the views agree."))
