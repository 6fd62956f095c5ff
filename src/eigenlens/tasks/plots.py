"""Figures of clusters and predictors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenlens.core.blocks import Floats
from eigenlens.messages import tr
from eigenlens.report.plots import figure as theme
from eigenlens.report.plots.cloud import Cloud, dots
from eigenlens.report.plots.figure import drawing, figure_of, label, legend, log_ticks
from eigenlens.report.plots.loadings import heat_map, loading_curves
from eigenlens.table.spectrum import spectral_axis
from eigenlens.tasks.cluster.grouping import Grouping
from eigenlens.tasks.cluster.profile import Profile
from eigenlens.tasks.predict.result import Coefficients, Predictor


def profile_map(profile: Profile) -> Figure:
    """The variables that differ most, against the largest clusters."""
    numbers = range(len(profile.sizes))
    roomy = len(numbers) <= 3
    names = [tr("Cluster {number}", number=i) if roomy else f"#{i}" for i in numbers]
    return heat_map(profile.contrasts, profile.columns, names, darkest=3)


def silhouettes(grouping: Grouping) -> Figure:
    """The mean silhouette of each count of clusters that was tried."""
    with drawing() as ax:
        _curve(ax, grouping.silhouettes, grouping.count)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel=tr("Number of clusters"), ylabel=tr("Mean silhouette"))
    return figure_of(ax)


def reaches(grouping: Grouping) -> Figure:
    """Each row's distance to its neighbours, in order, and the radius that was used."""
    shares = np.linspace(0, 1, 400)
    with drawing() as ax:
        ax.plot(shares, np.quantile(np.asarray(grouping.reaches), shares), color=theme.BLUE)
        ax.axhline(grouping.radius, color=theme.ORANGE, ls="--", label=tr("radius"))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set(
            xlabel=tr("Share of rows"),
            ylabel=tr("Distance that holds {neighbours} rows", neighbours=grouping.neighbours),
        )
        ax.set_ylim(0, min(ax.get_ylim()[1], 4 * grouping.radius))
        legend(ax)
    return figure_of(ax)


def tuning_curve(result: Predictor, metric: str) -> Figure:
    """The search's best score at each count of components."""
    curve, is_pls = result.curve, result.vip is not None
    if is_pls and result.metric == "r2":  # calibrations are judged by their error
        variance, metric = result.target.values.var(), tr("Cross-validated RMSE")
        curve = {k: float(np.sqrt((1 - score) * variance)) for k, score in curve.items()}
    with drawing() as ax:
        _curve(ax, curve, result.k)
        if max(curve) > 16 and not is_pls:
            ax.set_xscale("log")
            log_ticks(ax.xaxis)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel=tr("Components"), ylabel=label(metric, 40))
    return figure_of(ax)


def parity(result: Predictor) -> Figure:
    """Held-out predictions of a quantity against its measured values."""
    held_out, name = result.with_pca, label(result.target.name)
    cloud = Cloud(np.column_stack([result.target.values[held_out.rows], held_out.predicted]))
    with drawing() as ax:
        dots(ax, cloud, cloud.shown, color=theme.BLUE)
        ends = [cloud.points[:, 0].min(), cloud.points[:, 0].max()]
        ax.plot(ends, ends, color=theme.GREY, lw=1, zorder=0)
        ax.set(xlabel=tr("Measured {target}", target=name), ylabel=tr("Predicted"))
    return figure_of(ax)


def coefficient_curves(found: Coefficients) -> Figure | None:
    """A linear model's standardised coefficients along a spectrum; None for other columns."""
    if spectral_axis(found.columns, found.standardised) is None:
        return None
    with drawing(None, theme.WIDE) as ax:
        loading_curves(found.standardised, found.columns, found.outputs, ax=ax)
        ax.set_ylabel(tr("Coefficient"))
    return figure_of(ax)


def vip_curve(vip: Floats, found: Coefficients) -> Figure | None:
    """PLS's importance of each part of a spectrum; None for other columns."""
    if (places := spectral_axis(found.columns, found.standardised)) is None:
        return None
    with drawing(None, theme.WIDE) as ax:
        ax.plot(places, vip, color=theme.BLUE)
        ax.axhline(1, color=theme.GREY, lw=1, ls="--")
        ax.set(xlabel=tr("Place in the spectrum"), ylabel="VIP", ylim=(0, None))
    return figure_of(ax)


def _curve(ax: Axes, scores: dict[int, float], chosen: int) -> None:
    ax.plot(list(scores), list(scores.values()), marker="o", color=theme.BLUE)
    if chosen in scores:
        name = tr("chosen: {count}", count=chosen)
        ax.plot(chosen, scores[chosen], "o", ms=9, color=theme.ORANGE, label=name)
        legend(ax)
    ax.grid(axis="y")
