"""The reports of probabilistic PCA, factor analysis and truncated SVD."""

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, dense
from eigenlens.core.projection import by_blocks
from eigenlens.core.rank.folds import sample_rows
from eigenlens.methods.factor.fit import FactorFit
from eigenlens.methods.probabilistic.fit import LatentModel
from eigenlens.methods.report import RESULT, Loadings, Shown, Story
from eigenlens.methods.truncated.fit import TruncatedFit
from eigenlens.report.grid import Cell, Grid, counted, percent
from eigenlens.report.page import Block, Chart, Fact, Finding
from eigenlens.report.wording import components, percentage
from eigenlens.table.table import Table

_MAX_LISTED = 10


def probabilistic_story(fit: LatentModel, shown: Shown) -> Story:
    """The model's noise, and how well it fills each column's gaps."""
    axes, sample = fit.axes, sample_rows(shown.table.n_rows)
    rows = dense(shown.table.values[sample])
    likelihood = float(np.nanmean(gaussian.log_likelihood(axes, rows)))
    missing, deviations = np.isnan(rows).sum(axis=0), fit.uncertainty(rows)
    spread = np.sqrt(axes.column_variances) * axes.divisor
    listed: list[list[Cell]] = [
        [
            shown.labels[j],
            percent(missing[j] / len(rows)),
            deviations[:, j].sum() / missing[j],
            spread[j],
        ]
        for j in np.argsort(-missing, kind="stable")[: min(_MAX_LISTED, np.count_nonzero(missing))]
    ]
    headers = ["Column", "Missing", "Deviation of a filled cell", "Deviation of the column"]

    def columns(table: Table, _: Floats) -> dict[str, np.ndarray]:
        def variances(block: Floats) -> Floats:
            return fit.covariances(block).diagonal(axis1=1, axis2=2)

        spreads = np.sqrt(by_blocks(variances, table.values))
        named = {f"{name}_sd": spreads[:, i] for i, name in enumerate(shown.names)}
        return named | {"log_likelihood": gaussian.log_likelihood(axes, table.values)}

    return Story(
        "Probabilistic principal component analysis",
        "Each row is modelled as latent variables of unit variance, plus equal noise in every "
        "column. A score is the posterior mean given the row's observed cells, and comes with its "
        "standard deviation.",
        [
            Finding(
                f"{percent(1 - axes.unexplained)} of the variance lies along "
                f"{counted(fit.k, 'latent variable')}.",
                f"The noise variance is {axes.noise_variance:.3g}, and a row's mean "
                f"log-likelihood {likelihood:.2f}.",
                section=RESULT,
            )
        ],
        [Fact(f"{shown.table.missing_cells:,}", "gaps")],
        axes.ratios,
        loadings=Loadings(fit.factors, shown.labels, "What one unit of each latent variable adds."),
        grids=[Grid(headers, listed, "How sure the filled gaps are")] if listed else [],
        json={
            "reconstruction_error": axes.unexplained,
            "probabilistic": {"noise_variance": axes.noise_variance, "log_likelihood": likelihood},
        },
        columns=columns,
        notes=[f"{note[0].upper()}{note[1:]}." for note in axes.notes],
    )


def factor_story(fit: FactorFit, shown: Shown, rotation: str) -> Story:
    """What the columns share, what each keeps to itself, and whether the factors are enough."""
    factors, p_value = counted(fit.k, "factor"), fit.p_value
    test = "There is no test of the fit, for want of rows or of independent columns."
    if p_value is not None:
        verdict = "leaves some correlation unexplained" if p_value < 0.05 else "is enough"
        chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        test = f"That {verdict} (χ² = {fit.chi2:,.1f} on {fit.dof:,} degrees of freedom, {chance})."
    own = int(fit.uniquenesses.argmax())

    def charts() -> list[Block]:
        from eigenlens.report.plots.loadings import heat_map
        from eigenlens.report.plots.residuals import share_bars

        bars = share_bars(shown.labels, fit.uniquenesses, "Uniqueness")
        blocks: list[Block] = [Chart(bars, "What the factors leave", "Each column's own variance.")]
        if rotation == "promax" and fit.k > 1:
            figure = heat_map(fit.rotation.correlations, shown.names, shown.names)
            blocks.append(Chart(figure, "Correlations between the factors"))
        return blocks

    return Story(
        "Factor analysis",
        "Factors explain only what the columns share; the rest of each column is its own, its "
        f"uniqueness. They are fitted by maximum likelihood and rotated by {rotation}.",
        [
            Finding(
                f"{percent(fit.ratios.sum())} of the variance is shared through {factors}.",
                test,
                section=RESULT,
            ),
            Finding(
                f"{shown.labels[own]} shares least with the others.",
                f"{percentage(fit.uniquenesses[own])} of its variance is its own.",
                section=RESULT,
            ),
        ],
        shares=fit.ratios,
        loadings=Loadings(fit.rotation.loadings, shown.labels, "Loadings on standardised columns."),
        charts=charts,
        json={
            "factor": {
                "uniquenesses": dict(
                    zip(shown.table.columns, fit.uniquenesses.tolist(), strict=True)
                ),
                "rotation": rotation,
                "chi2": fit.chi2,
                "dof": fit.dof,
                "p_value": p_value,
            }
        },
        notes=fit.notes,
    )


def truncated_story(fit: TruncatedFit, shown: Shown) -> Story:
    """The columns that lead each singular vector: for words, the topics."""
    axes = fit.axes
    headline = f"{percent(1 - axes.unexplained)} of the sum of squares lies in {components(fit.k)}."
    detail = "The table was neither centred nor scaled, so the first follows the average row."
    return Story(
        "Truncated singular value decomposition",
        "These are the leading singular vectors of the table as it is. On counts or TF-IDF weights "
        "of words, this is latent semantic analysis.",
        [Finding(headline, detail, section=RESULT)],
        shares=axes.ratios,
        whole="sum of squares",
        loadings=Loadings(axes.components, shown.labels, "Entries of the unit singular vectors."),
        json={
            "reconstruction_error": axes.unexplained,
            "svd": {"singular_values": np.sqrt(axes.variances * axes.dof).tolist()},
        },
    )
