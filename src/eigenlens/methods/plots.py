"""`analysis.plot`: each picture of an analysis as one call."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenlens.diagnostics.interpret.quality import (
    variable_quality,
)
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.methods.cca.result import CanonicalResult
from eigenlens.methods.interface import Embedding
from eigenlens.methods.mixed.result import MixedResult
from eigenlens.methods.pca.report.study import Study
from eigenlens.methods.plot_data import Pair, PlotData, axis_positions, has_eigenvalues
from eigenlens.report.plots import loadings, residuals, scores, variance
from eigenlens.report.plots.cloud import Cloud
from eigenlens.report.plots.figure import RED, label
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.time_order import local_times


class Plots(PlotData):
    """Each method returns a matplotlib figure, and draws on `ax` if it is given one.

    `color` is a column's name, one value a row, or False for none. `components` count from 1.
    The pictures of errors need a method that rebuilds rows, and a map has no `loadings`.
    """

    def scree(self, *, ax: Axes | None = None) -> Figure:
        """Each component's share of the variance, and the cumulative share."""
        result = self._result
        if isinstance(result, Study):
            return variance.scree(result.choice.ratios, result.fit.k, ax=ax)
        if isinstance(pairs := result.result, CanonicalResult):
            return variance.canonical_correlations(
                pairs.correlations, pairs.held_out, pairs.fit.k, pairs.chance, ax=ax
            )
        shares = result.shares if result.spectrum is None else result.spectrum
        if shares is None:
            raise InputError(tr("this method's components have no shares of variance to draw"))
        meaning = "" if has_eigenvalues(result) else tr("Share")
        return variance.scree(shares, len(result.names), meaning=meaning, ax=ax)

    def eigenvalues(self, *, ax: Axes | None = None) -> Figure:
        """The scree plot of eigenvalues, with Kaiser's line at an average column's variance.

        Where the components are not those of centred columns, this is `scree`.
        """
        result = self._result
        if result.choice is None or (isinstance(result, Embedding) and not has_eigenvalues(result)):
            return self.scree(ax=ax)
        fit = self._principal[0]
        average = fit.total_variance / int((~fit.constant).sum())
        if isinstance(result, Embedding) and isinstance(result.result, MixedResult):
            average = 1.0  # a category's indicators fill one dimension fewer than their count
        values = result.choice.ratios * fit.total_variance
        return variance.eigenvalues(values, self._view.scores.shape[1], average, ax=ax)

    def contributions(self, component: int = 1, *, ax: Axes | None = None) -> Figure:
        """The columns that make most of a component."""
        shares, (_, variables, names) = self.contribution_shares, self._loadings
        (i,) = axis_positions([component], len(shares))
        meaning = tr("Contribution to {component}", component=label(names[i]))
        return residuals.share_bars(variables, shares[i], meaning, ax=ax)

    def against_k(self, *, ax: Axes | None = None) -> Figure:
        """The variance kept, the held-out error and any task's score, against k."""
        choice = self._result.choice
        if choice is None or not len(choice.ratios):
            raise InputError(tr("this method's components have no shares of variance to draw"))
        held_out, task, recall = choice.holdout, choice.task, choice.recall
        return variance.against_k(
            choice.ratios,
            self._view.scores.shape[1],
            (held_out.counts, held_out.errors) if held_out else None,
            (task.metric, task.counts, task.scores, task.errors) if task else None,
            (recall.counts, recall.recalls) if recall else None,
            ax=ax,
        )

    def target(self, *, ax: Axes | None = None) -> Figure:
        """Each column's correlation with a numeric target: along the spectrum, if they are one."""
        table, found = self._view.table, self._signal
        if found is None or found.correlations is None:
            raise InputError(
                tr("this picture needs a quantity as {target}", target=setting("target"))
            )
        labels, curve = self._labels(table), found.correlations[None]
        fit = self._result.fit if isinstance(self._result, Study) else None
        places = spectral_axis(labels, curve if fit is None else fit.loadings)
        draw = loadings.heat_map if places is None else loadings.loading_curves
        figure = draw(curve, labels, [found.name], ax=ax)
        if found.band and places is not None:
            axes, band = ax or figure.axes[0], places[found.band.span]
            axes.axvspan(
                float(np.nanmin(band)), float(np.nanmax(band)), color=RED, alpha=0.15, lw=0
            )
            axes.set_ylabel(tr("Correlation"))
        return figure

    def scores(
        self,
        color: Any = None,
        *,
        components: Pair = (1, 2),
        confidence: float | None = 0.95,
        ax: Axes | None = None,
    ) -> Figure:
        """The rows on two components, with an ellipse around `confidence` of each group."""
        cloud, colour = self._rows(components), self._colour(color)
        return scores.score_map(cloud, colour, confidence=confidence, ax=ax)

    def scores3d(
        self,
        color: Any = None,
        *,
        components: tuple[int, int, int] = (1, 2, 3),
        ax: Axes | None = None,
    ) -> Figure:
        """The rows on three components."""
        return scores.score_cube(self._rows(components, 3), self._colour(color), ax=ax)

    def trend(self, *, ax: Axes | None = None) -> Figure:
        """The leading scores against time."""
        view = self._view
        if view.table.times is None or (~np.isnat(view.table.times)).sum() < 3:
            raise InputError(
                tr("a trend needs timestamps; name their column with {time}", time=setting("time"))
            )
        cloud = Cloud(view.scores, view.names, view.axis_labels)
        return scores.score_trend(
            cloud, local_times(view.table.times, view.table.schema.offset), ax=ax
        )

    def loadings(self, most: int = 5, *, ax: Axes | None = None) -> Figure:
        """A heat map of the first components' leading columns, or curves for a spectrum."""
        values, variables, names = self._loadings
        return loadings.loading_map(values[:most], variables, names, ax=ax)

    def radar(self, *, ax: Axes | None = None) -> Figure:
        """The first three components' loadings around a circle."""
        return loadings.radar(*self._loadings, ax=ax)

    def arrows(self, *, components: Pair = (1, 2), ax: Axes | None = None) -> Figure:
        """Each column's correlation with two components; supplementary ones are dashed."""
        if isinstance(self._result, Embedding):
            return loadings.loading_arrows(self._correlations(components), None, ax=ax)
        fit, chosen, labels = self._axes(components)
        cloud = Cloud(variable_quality(fit).correlations[chosen].T, self._study.labels, labels)
        others = self._study.interpretation.supplementary if fit is self._study.fit else ()
        points = np.array([other.correlations[chosen] for other in others])
        extra = Cloud(points, [other.name for other in others]) if others else None
        return loadings.loading_arrows(cloud, extra, ax=ax)

    def biplot(
        self, color: Any = None, *, components: Pair = (1, 2), ax: Axes | None = None
    ) -> Figure:
        """The rows, under the arrows of the leading columns."""
        if isinstance(self._result, Embedding):
            columns = self._correlations(components)
        else:
            fit, chosen, _ = self._axes(components)
            columns = Cloud(fit.loadings[chosen].T, self._study.labels)
        return loadings.biplot(self._rows(components), columns, self._colour(color), ax=ax)

    def outliers(self, *, ax: Axes | None = None) -> Figure:
        """Each row's T² and SPE against their limits."""
        unusual = self._unusual
        labels = [tr("T²: how extreme"), tr("SPE: how far off the pattern")]
        worst = [row.position for row in unusual.rows]
        spe = unusual.spe * (unusual.limits.spe is not None)  # without a limit it is only rounding
        cloud = Cloud(np.column_stack([unusual.t2, spe]), self._view.names, labels, worst)
        return residuals.outlier_map(cloud, (unusual.limits.t2, unusual.limits.spe), ax=ax)

    def errors(self, *, components: Pair = (1, 2), ax: Axes | None = None) -> Figure:
        """The rows on two components, coloured by their reconstruction error."""
        return residuals.error_map(self._rows(components), self._unusual.spe, ax=ax)

    def error_histogram(self, *, ax: Axes | None = None) -> Figure:
        """How the rows' reconstruction errors are spread."""
        result = self._result
        unusual = result.interpretation.unusual if isinstance(result, Study) else self._unusual
        return residuals.error_histogram(unusual.spe, unusual.limits.spe, ax=ax)

    def error_by_column(self, *, ax: Axes | None = None) -> Figure:
        """The columns that the components rebuild worst."""
        fit, table = self._principal
        shares = np.maximum(1 - variable_quality(fit).cos2.sum(axis=0), 0.0) * ~fit.constant
        return residuals.share_bars(self._labels(table), shares, tr("Variance left out"), ax=ax)
