"""Pictures of what a model fails to explain, and of the rows that stand out."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from eigenlens.core.blocks import Floats
from eigenlens.messages import marked, tr
from eigenlens.report.grid import number, percent
from eigenlens.report.plots.callouts import call_out
from eigenlens.report.plots.cloud import Cloud, Colouring, dots, key
from eigenlens.report.plots.figure import (
    BLUE,
    HALF,
    HEAT,
    MUTED,
    RED,
    drawing,
    figure_of,
    hover,
    label,
    labels,
    legend,
    log_ticks,
)
from eigenlens.report.plots.scores import score_map

_SPE = marked("Squared error (SPE)")


def outlier_map(
    cloud: Cloud, limits: tuple[float | None, float | None], *, ax: Axes | None = None
) -> Figure:
    """Two distances of each row, such as T² and SPE, against their limits, where there are any."""
    rows = cloud.shown
    bounds = np.array(limits, float)
    beyond = (cloud.points[rows] > bounds).any(axis=1)
    with drawing(ax) as ax:
        dots(ax, cloud, rows[~beyond], color=BLUE, clip_on=False)
        dots(
            ax,
            cloud,
            rows[beyond],
            color=RED,
            marker="^",
            alpha=0.9,
            s=12 if len(rows) > 400 else 28,
            clip_on=False,
        )
        lines = zip("xy", cloud.points[rows].T, bounds, (ax.axvline, ax.axhline), strict=True)
        for name, distances, limit, line in lines:
            if np.isfinite(limit):
                line(limit, color=MUTED, lw=0.9, ls="--")
            _distance_axis(ax, name, distances, limit)
        ax.set(xlabel=label(cloud.axis_labels[0], 50), ylabel=label(cloud.axis_labels[1], 40))
        legend(ax, key(tr("within the limits"), BLUE), key(tr("past a limit"), RED, "^"))
        hover(ax, cloud.points[rows, 0], cloud.points[rows, 1], [cloud.name(row) for row in rows])
        named = list(cloud.notable[:6])
        call_out(ax, cloud.points[named], [cloud.name(row) for row in named], cloud.points[rows])
    return figure_of(ax)


def error_map(cloud: Cloud, errors: Floats, *, ax: Axes | None = None) -> Figure:
    """The scores, coloured by each row's squared reconstruction error."""
    span = _span(errors[cloud.shown])
    norm = LogNorm(*span, clip=True) if span else Normalize(0, float(np.nanmax(errors)) or 1.0)
    return score_map(
        cloud, Colouring(tr(_SPE), errors, ScalarMappable(norm, HEAT)), confidence=None, ax=ax
    )


def error_histogram(
    errors: Floats, limit: float | None = None, *, ax: Axes | None = None
) -> Figure:
    """How the rows' squared errors are spread, on a logarithmic scale if they spread widely."""
    errors = errors[np.isfinite(errors)]
    count = int(np.clip(2 * np.sqrt(len(errors)), 6, 50))
    with drawing(ax) as ax:
        if span := _span(errors):
            edges = np.geomspace(span[0], span[1] * 1.001, count + 1)
            ax.set_xscale("log")
        else:
            edges = np.linspace(0, errors.max() * 1.001 or 1, count + 1)
        counts = np.histogram(errors.clip(edges[0]), edges)[0]
        ax.stairs(counts, edges, fill=True, color=BLUE)
        if limit is not None and np.isfinite(limit):
            name = tr("limit {limit}", limit=number(limit, 3))
            ax.axvline(limit, color=RED, lw=1.2, ls="--", label=name)
            legend(ax)
        if span:
            log_ticks(ax.xaxis)
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set(xlabel=tr(_SPE), ylabel=tr("Rows"))
    return figure_of(ax)


def share_bars(
    names: Sequence[str], shares: Floats, meaning: str, *, most: int = 12, ax: Axes | None = None
) -> Figure:
    """The largest shares as named bars."""
    top = np.argsort(-np.nan_to_num(shares), kind="stable")[:most]
    places = np.arange(len(top))
    with drawing(ax, (HALF[0], min(HALF[1], 0.9 + 0.3 * len(top)))) as ax:
        bars = ax.barh(places, shares[top], height=0.7, color=BLUE)
        ax.bar_label(bars, [percent(share) for share in shares[top]], padding=3, size=8)
        ax.set_yticks(places, labels([names[j] for j in top]))
        ax.set(xlabel=meaning, ylim=(len(top) - 0.4, -0.6), xmargin=0.18)
        if (n_positive := int(np.sum(shares > 0))) > len(top):
            cut = tr("The leading {shown} of {total:,} variables", shown=len(top), total=n_positive)
            ax.set_title(cut, size=8, loc="right")
        ax.locator_params(axis="x", nbins=4)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        ax.tick_params(axis="y", length=0)
        hover(ax, shares[top], places, [names[j] for j in top])
    return figure_of(ax)


def _span(errors: Floats) -> tuple[float, float] | None:
    """The ends of a logarithmic scale, or None where a linear one shows the bulk well enough."""
    positive = errors[errors > 0]
    if not len(positive) or positive.max() < 25 * np.median(positive):
        return None
    low = max(np.percentile(positive, 0.5), np.median(positive) / 100)
    return float(low), float(positive.max())


def _distance_axis(ax: Axes, name: str, distances: Floats, limit: float) -> None:
    """Start at zero. Past one wild row, a root or log scale keeps the limit clear of the axis."""
    top = float(np.fmax(distances.max(initial=0), limit)) or 1.0
    if top > 50 * limit > 0:
        getattr(ax, f"set_{name}scale")("symlog", linthresh=limit, linscale=2)
        powers = 10.0 ** np.arange(np.ceil(np.log10(3 * limit)), np.log10(top))
        ticks = [0, float(f"{limit:.2g}"), *powers[:: 1 + len(powers) // 5]]
        getattr(ax, f"set_{name}ticks")(ticks, [f"{tick:,.10g}" for tick in ticks])
        top *= 1.3
    elif top > 4 * limit > 0:
        power = 0.5
        scale = (
            lambda v: np.sign(v) * np.abs(v) ** power,
            lambda v: np.sign(v) * np.abs(v) ** (1 / power),
        )
        getattr(ax, f"set_{name}scale")("function", functions=scale)
        ticks = [float(f"{tick:.1g}") for tick in top * np.linspace(0, 0.97, 6) ** (1 / power)]
        getattr(ax, f"set_{name}ticks")(ticks, [f"{tick:,.10g}" for tick in ticks])
        top *= 1.04 ** (1 / power)
    ax.set(**{f"{name}lim": (0, top * 1.1)})
