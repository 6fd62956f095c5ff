"""The reports of probabilistic PCA, factor analysis and truncated SVD."""

import numpy as np

from eigenlens.core import gaussian
from eigenlens.core.blocks import Floats, dense
from eigenlens.core.projection import by_blocks
from eigenlens.core.rank.folds import sample_rows
from eigenlens.messages import tr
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
    headers = ["Column", "Missing", tr("Deviation of a filled cell"), tr("Deviation of the column")]

    def columns(table: Table, _: Floats) -> dict[str, np.ndarray]:
        def variances(block: Floats) -> Floats:
            return fit.covariances(block).diagonal(axis1=1, axis2=2)

        spreads = np.sqrt(by_blocks(variances, table.values))
        named = {f"{name}_sd": spreads[:, i] for i, name in enumerate(shown.names)}
        return named | {"log_likelihood": gaussian.log_likelihood(axes, table.values)}

    return Story(
        tr("Probabilistic principal component analysis"),
        tr(
            "Each row is modelled as latent variables of unit variance, plus equal noise in every "
            "column. A score is the posterior mean given the row's observed cells, and comes with "
            "its standard deviation."
        ),
        [
            Finding(
                tr(
                    "{unexplained} of the variance lies along {latent_variables}.",
                    unexplained=percent(1 - axes.unexplained),
                    latent_variables=counted(fit.k, "latent variable"),
                ),
                tr(
                    "The noise variance is {noise_variance:.3g}, and a row's mean log-likelihood "
                    "{likelihood:.2f}.",
                    noise_variance=axes.noise_variance,
                    likelihood=likelihood,
                ),
                section=RESULT,
            )
        ],
        [Fact(f"{shown.table.missing_cells:,}", "gaps")],
        axes.ratios,
        loadings=Loadings(
            fit.factors, shown.labels, tr("What one unit of each latent variable adds.")
        ),
        grids=[Grid(headers, listed, tr("How sure the filled gaps are"))] if listed else [],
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
    test = tr("There is no test of the fit, for want of rows or of independent columns.")
    if p_value is not None:
        verdict = tr("leaves some correlation unexplained") if p_value < 0.05 else "is enough"
        chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        test = tr(
            "That {verdict} (χ² = {chi2:,.1f} on {dof:,} degrees of freedom, {chance}).",
            verdict=verdict,
            chi2=fit.chi2,
            dof=fit.dof,
            chance=chance,
        )
    own = int(fit.uniquenesses.argmax())

    def charts() -> list[Block]:
        from eigenlens.report.plots.loadings import heat_map
        from eigenlens.report.plots.residuals import share_bars

        bars = share_bars(shown.labels, fit.uniquenesses, "Uniqueness")
        blocks: list[Block] = [
            Chart(bars, tr("What the factors leave"), tr("Each column's own variance."))
        ]
        if rotation == "promax" and fit.k > 1:
            figure = heat_map(fit.rotation.correlations, shown.names, shown.names)
            blocks.append(Chart(figure, tr("Correlations between the factors")))
        return blocks

    return Story(
        "Factor analysis",
        tr(
            "Factors explain only what the columns share; the rest of each column is its own, its "
            "uniqueness. They are fitted by maximum likelihood and rotated by {rotation}.",
            rotation=rotation,
        ),
        [
            Finding(
                tr(
                    "{ratios} of the variance is shared through {factors}.",
                    ratios=percent(fit.ratios.sum()),
                    factors=factors,
                ),
                test,
                section=RESULT,
            ),
            Finding(
                tr("{labels} shares least with the others.", labels=shown.labels[own]),
                tr(
                    "{uniquenesses} of its variance is its own.",
                    uniquenesses=percentage(fit.uniquenesses[own]),
                ),
                section=RESULT,
            ),
        ],
        shares=fit.ratios,
        loadings=Loadings(
            fit.rotation.loadings, shown.labels, tr("Loadings on standardised columns.")
        ),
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
    headline = tr(
        "{unexplained} of the sum of squares lies in {components}.",
        unexplained=percent(1 - axes.unexplained),
        components=components(fit.k),
    )
    detail = tr("The table was neither centred nor scaled, so the first follows the average row.")
    return Story(
        tr("Truncated singular value decomposition"),
        tr(
            "These are the leading singular vectors of the table as it is. On counts or TF-IDF "
            "weights of words, this is latent semantic analysis."
        ),
        [Finding(headline, detail, section=RESULT)],
        shares=axes.ratios,
        whole=tr("sum of squares"),
        loadings=Loadings(
            axes.components, shown.labels, tr("Entries of the unit singular vectors.")
        ),
        json={
            "reconstruction_error": axes.unexplained,
            "svd": {"singular_values": np.sqrt(axes.variances * axes.dof).tolist()},
        },
    )
