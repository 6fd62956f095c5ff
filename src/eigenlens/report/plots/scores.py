"""Pictures of the rows in the space of the components."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eigenlens.core.limits import confidence_ellipse
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.plots.callouts import call_out
from eigenlens.report.plots.cloud import Cloud, Colouring, scatter
from eigenlens.report.plots.dates import date_ticks
from eigenlens.report.plots.figure import (
    COLOURS,
    DASHES,
    FAINT,
    GREY,
    MUTED,
    drawing,
    figure_of,
    hover,
    label,
    lanes,
    legend,
)

_NAME_ALL_UP_TO = 40
_TREND_STEPS = 400


def score_map(
    cloud: Cloud,
    colour: Colouring | None = None,
    *,
    confidence: float | None = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """The first two coordinates; a lone one is drawn against the rows' order.

    An ellipse holds `confidence` of each of a few groups, or of all rows, if they are normal.
    """
    if cloud.points.shape[1] == 1:
        cloud, confidence = _against_order(cloud), None
    with drawing(ax) as ax:
        groups = scatter(ax, cloud, colour)
        groups = groups if len(groups) <= len(COLOURS) else []
        if confidence is not None:
            for rows, hue in groups or [(np.arange(len(cloud.points)), MUTED)]:
                outline = confidence_ellipse(cloud.points[rows, :2], 1 - confidence)
                if outline is not None:
                    ax.plot(*outline.T, color=hue, lw=0.9, ls="-" if groups else "--", zorder=3)
        frame(ax, cloud)
        ax.margins(0.08)
        few = cloud.names is not None and len(cloud.shown) <= _NAME_ALL_UP_TO
        named = list(dict.fromkeys([*cloud.notable[:3], *(cloud.shown if few else ())]))
        points = cloud.points[:, :2]
        call_out(ax, points[named], [cloud.name(row) for row in named], points[cloud.shown])
    return figure_of(ax)


def frame(ax: Axes, cloud: Cloud) -> None:
    """Label two axes and draw the lines through their origin."""
    ax.axhline(0, color=FAINT, lw=1, zorder=0)
    ax.axvline(0, color=FAINT, lw=1, zorder=0)
    ax.locator_params(nbins=6)
    for axis, text in zip([ax.xaxis, ax.yaxis], cloud.axis_labels, strict=False):
        axis.set_label_text(label(text, 40))


def score_cube(cloud: Cloud, colour: Colouring | None = None, *, ax: Axes | None = None) -> Figure:
    """The first three coordinates. An `ax` must have been made with projection="3d"."""
    if cloud.points.shape[1] < 3:
        raise InputError(
            tr(
                "a 3D plot needs 3 components, and there are {n_components}",
                n_components=cloud.points.shape[1],
            )
        )
    if ax is not None and ax.name != "3d":
        raise InputError(tr('a 3D plot needs axes made with projection="3d"'))
    with drawing(ax, projection="3d") as ax:
        cube: Any = ax
        scatter(ax, cloud, colour)
        for axis, text in zip(
            [cube.xaxis, cube.yaxis, cube.zaxis], cloud.axis_labels, strict=False
        ):
            axis.set_label_text(label(text, 24))
            axis.set_major_locator(MaxNLocator(4))
            axis.set_pane_color("white")
            axis.labelpad = -3
        cube.tick_params(pad=-1)
        cube.view_init(22, -58)
        cube.set_box_aspect((4, 4, 3), zoom=0.98)
    return figure_of(ax)


def score_trend(cloud: Cloud, times: np.ndarray, *, ax: Axes | None = None) -> Figure:
    """Up to three coordinates against time: a long run as the mean and range of short spells.

    The rows that are named are each spell's highest and lowest, which make its spikes.
    """
    rows = np.flatnonzero(~np.isnat(times) & np.isfinite(cloud.points[:, 0]))
    rows = rows[np.argsort(times[rows], kind="stable")]
    starts = np.unique(np.linspace(0, len(rows), _TREND_STEPS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=len(rows))
    when = times[rows][starts + sizes // 2]
    # A line across a stop in the record would show readings that were never taken.
    pauses = np.diff(when).astype(float)
    stops = np.flatnonzero(pauses > max(8 * np.median(pauses), 0.02 * pauses.sum())) + 1
    broken = np.insert(when, stops, when[stops])
    with lanes(ax, min(3, len(cloud.axis_labels))) as axes:
        for j, (lane, text) in enumerate(zip(axes, cloud.axis_labels, strict=False)):
            values = cloud.points[rows, j]
            mean = np.add.reduceat(values, starts) / sizes
            low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
            line, low, high = (np.insert(part, stops, np.nan) for part in (mean, low, high))
            curve(lane, broken, line, text, j, shared=ax is not None)
            if len(rows) > len(starts):
                lane.fill_between(broken, low, high, color=COLOURS[j], alpha=0.2, lw=0)
            ranked = np.lexsort((values, np.repeat(starts, sizes)))
            ends, first = np.unique(ranked[np.r_[starts, starts + sizes - 1]], return_index=True)
            names = [cloud.name(row) for row in rows[ends]]
            hover(lane, np.tile(when, 2)[first], values[ends], names)
        date_ticks(axes[-1].xaxis)
    return figure_of(axes[0])


def curve(ax: Axes, x: np.ndarray, y: np.ndarray, name: str, j: int, *, shared: bool) -> None:
    """Draw the j-th curve: named at the side of its lane, or in a key if the axes are `shared`."""
    ax.axhline(0, color=GREY, lw=0.6, zorder=0)
    ax.plot(x, y, lw=1.1, color=COLOURS[j], ls=DASHES[j * shared], label=label(name, 40))
    ax.margins(x=0.01)
    ax.locator_params(axis="y", nbins=4)
    if shared:
        legend(ax)
    else:
        ax.set_ylabel(label(name, 14))


def _against_order(cloud: Cloud) -> Cloud:
    order = np.arange(1, len(cloud.points) + 1)
    points = np.column_stack([order, cloud.points])
    return replace(cloud, points=points, axis_labels=[tr("Order of rows"), *cloud.axis_labels])
