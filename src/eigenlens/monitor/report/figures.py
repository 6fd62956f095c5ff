"""The monitor's figures: control charts, and a suspect sensor's trace."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from eigenlens.core.blocks import Floats
from eigenlens.messages import tr
from eigenlens.monitor.report.sentences import chart_title
from eigenlens.report.plots.dates import date_ticks
from eigenlens.report.plots.figure import (
    BLUE,
    HALF,
    INK,
    ORANGE,
    RED,
    WIDE,
    drawing,
    figure_of,
    label,
    legend,
    log_ticks,
    new_figure,
)

_MAX_BUCKETS = 700
_OUTAGE = 5  # usual steps in time
_HIGHEST = 1e4  # times the limit: one absurd cell must not flatten the chart


def control_charts(
    charts: Sequence[str],
    statistics: Floats,
    limits: Floats,
    alarm: np.ndarray,
    places: np.ndarray | None = None,
) -> Figure:
    """Each statistic with its limit, against `places`: the rows' times, or their numbers."""
    places = np.arange(1, len(alarm) + 1) if places is None else places
    with new_figure((WIDE[0], 0.7 + 1.35 * len(charts))) as figure:
        axes = figure.subplots(len(charts), sharex=True, squeeze=False)[:, 0]
        for ax, name, values, limit in zip(axes, charts, statistics.T, limits.T, strict=True):
            _shade(ax, places, alarm, tr("Alarm"))
            _statistic(ax, places, values, limit)
            ax.set_ylabel(label(chart_title(name)))
        legend(axes[0])
        name_places(axes[-1], places)
        figure.align_ylabels()
    return figure


def sensor_trace(
    places: np.ndarray,
    readings: Floats,
    expected: Floats | None,
    during: np.ndarray,
    unit: str = "",
    ax: Axes | None = None,
) -> Figure:
    """A sensor's readings beside what the others implied, with an event's rows shaded."""
    with drawing(ax, HALF) as ax:
        _shade(ax, places, during, tr("Event"))
        ax.plot(
            *thinned(places, readings), color=BLUE, linewidth=1.1, label=tr("Reading"), zorder=3
        )
        if expected is not None and np.isfinite(expected).any():
            ax.plot(*thinned(places, expected), color=ORANGE, linewidth=1.1, label=tr("Expected"))
        ax.set_ylabel(label(unit))
        ax.grid(axis="y")
        name_places(ax, places)
        legend(ax)
    return figure_of(ax)


def _statistic(ax: Axes, places: np.ndarray, values: Floats, limit: Floats) -> None:
    scored = ~np.isnan(values)
    places, values, limit = places[scored], values[scored], limit[scored]
    known = np.concatenate([values, limit])
    known = known[np.isfinite(known) & (known > 0)]
    typical = np.median(known) if len(known) else 1.0
    usual = np.fmax.reduce(limit, initial=0.0) or typical
    shown = values.clip(min(usual, typical) / 30, usual * _HIGHEST)
    marker = "o" if len(shown) < 30 else ""
    ax.plot(
        *thinned(places, shown), color=BLUE, linewidth=0.9, marker=marker, label=tr("Statistic")
    )
    if np.isfinite(limit).any():
        marker = "_" if len(shown) == 1 else ""
        ax.plot(*thinned(places, limit), "--", color=INK, lw=0.9, marker=marker, label=tr("Limit"))
    if len(shown):
        ax.set_yscale("log")
        log_ticks(ax.yaxis)


def _shade(ax: Axes, places: np.ndarray, flagged: np.ndarray, name: str) -> None:
    """An edge line keeps a single flagged row visible among very many."""
    if flagged.any():
        starts = np.arange(0, len(places), math.ceil(len(places) / _MAX_BUCKETS))
        ends = np.append(starts[1:], len(places)) - 1
        where = np.logical_or.reduceat(flagged, starts).repeat(2)
        ax.fill_between(
            places[np.column_stack([starts, ends]).ravel()], 0, 1, where=where, color=RED,
            alpha=0.16, linewidth=1, transform=ax.get_xaxis_transform(), label=name,
        )  # fmt: skip


def thinned(places: np.ndarray, values: Floats) -> tuple[np.ndarray, Floats]:
    """Each bucket's least and greatest value, which draws the same line with fewer points.

    NaN breaks the line where values are missing, or rows are.
    """
    present = np.flatnonzero(np.isfinite(values))
    places, values = places[present], values[present].clip(-1e300, 1e300)
    gaps = np.flatnonzero(_gaps(present, 1.5) | _gaps(places, _OUTAGE)) + 1
    if len(values) > 2 * _MAX_BUCKETS:
        starts = np.union1d(np.arange(0, len(values), math.ceil(len(values) / _MAX_BUCKETS)), gaps)
        extremes = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        places, values = places[starts].repeat(2), np.column_stack(extremes).ravel()
        gaps = 2 * np.searchsorted(starts, gaps)
    return np.insert(places, gaps, places[gaps]), np.insert(values, gaps, np.nan)


def _gaps(places: np.ndarray, usual_steps: float) -> np.ndarray:
    """For each step: whether it is longer than so many usual ones, and wide enough to be seen."""
    steps = np.diff(places).astype(float)
    usual = np.median(steps) if len(steps) else 0.0
    return np.asarray(steps > max(usual_steps * usual, steps.sum() / _MAX_BUCKETS))


def name_places(ax: Axes, places: np.ndarray) -> None:
    if places.dtype.kind == "M":
        date_ticks(ax.xaxis)
        if len(known := places[~np.isnat(places)]):  # matplotlib would name the last day
            ax.set_xlabel(tr("From {date}", date=known.min().astype("datetime64[D]")))
    else:
        ax.set_xlabel(tr("Row"))
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda row, _: f"{row:,.0f}"))
