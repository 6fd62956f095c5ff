"""The timeline of a history."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenlens.messages import tr
from eigenlens.monitor.report.figures import name_places, thinned
from eigenlens.monitor.review.result import Review
from eigenlens.report.plots.figure import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PURPLE,
    RED,
    WIDE,
    label,
    new_figure,
)

_MAX_SENSORS = 4
_GREY = "#8a929b"


def timeline_figure(review: Review) -> Figure:
    """The periods, stops, outages and frozen spells, over the sensors that tell periods apart."""
    timeline, sensors = review.timeline, _telling_sensors(review)
    places, found = timeline.places, timeline.segmentation
    edges = [places[0], *places[found.starts[1:]], places[-1]]
    with new_figure((WIDE[0], 1.7 + 1.5 * len(sensors))) as figure:
        heights = [1.6, *[0.7, 0.8] * len(sensors)]
        lanes, *axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        _lanes(lanes, review, edges)
        for name, raw, apart in zip(sensors, axes[::2], axes[1::2], strict=True):
            raw.plot(*thinned(places, timeline.table.column(name)), color=_GREY, linewidth=0.6)
            raw.set_ylabel(label(name, 18), rotation=0, ha="right", va="center")
            apart.axhline(0, color=INK, linewidth=0.5)
            apart.plot(places[found.block_starts], timeline.levels(name), color=BLUE, linewidth=1.1)
            apart.set_ylabel(tr("difference"), rotation=0, ha="right", va="center", color=BLUE)
        for ax in axes:
            for edge in edges[1:-1]:
                ax.axvline(edge, color=INK, linewidth=0.6, linestyle=":")
        name_places(axes[-1], places)
        figure.align_ylabels(axes)
    return figure


def _lanes(ax: Axes, review: Review, edges: list[np.ndarray]) -> None:
    for i, (period, (start, end)) in enumerate(
        zip(review.periods, pairwise(edges), strict=True), 1
    ):
        colour = GREEN if period.baseline else ORANGE
        ax.barh(0, end - start, 0.9, start, color=colour, alpha=0.45, edgecolor="white")
        ax.annotate(str(i), (start + (end - start) / 2, 0), ha="center", va="center")
    silent, frozen = (
        tuple(spell for each in review.sensors if each.kind == kind for spell in each.spells)
        for kind in ("silent", "frozen")
    )
    kinds = [(review.stops, _GREY), (review.outages, RED), (silent, RED), (frozen, PURPLE)]
    for lane, (spells, colour) in enumerate(kinds, 1):
        longest = sorted(spells, key=lambda spell: -spell.rows)[:500]
        ends = np.array([(s.start, s.end) for s in longest], review.timeline.places.dtype).reshape(
            -1, 2
        )
        ax.barh(
            lane,
            ends[:, 1] - ends[:, 0],
            0.7,
            ends[:, 0],
            color=colour,
            edgecolor=colour,
            linewidth=0.4,
        )
    ax.set_yticks(
        range(5),
        [tr("Period"), tr("Stopped"), tr("Outage"), tr("Sensor silent"), tr("Sensor frozen")],
    )
    ax.set_ylim(4.6, -0.6)


def _telling_sensors(review: Review) -> list[str]:
    """Each period's leading sensor, from the longest period on; else the first."""
    periods = sorted(review.periods, key=lambda period: -period.rows)
    leaders = dict.fromkeys(each.sensor for period in periods for each in period.departures[:1])
    judged = ~np.isnan(review.timeline.segmentation.levels).all(axis=0)
    return list(leaders)[:_MAX_SENSORS] or [review.timeline.sensors[judged.argmax()]]
