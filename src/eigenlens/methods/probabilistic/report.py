"""The report of probabilistic PCA."""

from collections.abc import Sequence

import numpy as np

from eigenlens.messages import tr, trn
from eigenlens.methods.interface import Embedding
from eigenlens.methods.probabilistic.result import LatentResult
from eigenlens.methods.report import MAX_LISTED, RESULT, MethodReport, cautions, variable_labels
from eigenlens.report.grid import Cell, Figures, Grid, percent
from eigenlens.report.page import Fact, Finding
from eigenlens.report.plots.view import View


def describe(embedding: Embedding[LatentResult], view: View) -> MethodReport:
    """The model's noise, and how well it fills each column's missing values."""
    result = embedding.result
    axes, likelihood = result.fit.axes, result.log_likelihood
    finding = Finding(
        trn(
            "{share} of the variance lies along {n:,} latent variable.",
            "{share} of the variance lies along {n:,} latent variables.",
            result.fit.k,
            share=percent(1 - axes.unexplained),
        ),
        tr(
            "The noise variance is {noise:.3g}, and a row's mean log-likelihood {likelihood:.2f}.",
            noise=axes.noise_variance,
            likelihood=likelihood,
        ),
        section=RESULT,
    )
    return MethodReport(
        about=tr(
            "Each row is modelled as latent variables of unit variance, plus equal noise in every "
            "column. A score is the posterior mean given the row's observed cells, and comes with "
            "its standard deviation."
        ),
        findings=[finding, *cautions(axes.notes)],
        facts=[Fact(f"{view.table.missing_cells:,}", tr("missing values"))],
        grids=_filled_values(result, variable_labels(embedding)),
        json={
            "reconstruction_error": axes.unexplained,
            "probabilistic": {"noise_variance": axes.noise_variance, "log_likelihood": likelihood},
        },
        loadings_caption=tr("What one unit of each latent variable adds."),
    )


def _filled_values(result: LatentResult, labels: Sequence[str]) -> list[Grid]:
    axes, missing = result.fit.axes, result.missing_shares
    spread = np.sqrt(axes.column_variances) * axes.divisor
    listed: list[list[Cell]] = [
        [labels[j], Figures(percent(missing[j])), result.filled_deviations[j], spread[j]]
        for j in np.argsort(-missing, kind="stable")[:MAX_LISTED]
        if missing[j]
    ]
    headers = [
        tr("Column"),
        tr("Missing"),
        tr("Deviation of a filled cell"),
        tr("Deviation of the column"),
    ]
    return [Grid(headers, listed, tr("How sure the filled values are"))] if listed else []
