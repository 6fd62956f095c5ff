"""Rows as points: which of them to draw, what to call them, and how to colour them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from rich.cells import cell_len

from eigenlens.core.blocks import Floats
from eigenlens.messages import tr
from eigenlens.report.grid import number
from eigenlens.report.plots import figure as theme
from eigenlens.report.plots.dates import date_ticks
from eigenlens.report.plots.figure import figure_of, hover, label, labels, legend
from eigenlens.report.wording import row_label

MAX_POINTS = 3000
_MAX_REACH = 4  # interquartile ranges from the middle of a map
_MIN_GAIN = 5  # times larger that the other rows must become
_WHOLE = re.compile(r"((?:^-)?\d{1,18})")
MAX_GROUPS = 3 * len(theme.COLOURS)
"""So many groups are named in a key, each with its own pair of a colour and a shape."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """`points` has a row for each row of data and a column for each of `axis_labels`.

    Without `names`, rows go by their number from 1. `notable` rows, the most notable first, are
    always among the `most` that are drawn.
    """

    points: Floats
    names: Sequence[str] | None = None
    axis_labels: Sequence[str] = ()
    notable: Sequence[int] | np.ndarray = ()
    most: int = MAX_POINTS

    @cached_property
    def shown(self) -> np.ndarray:
        """The rows to draw: all, or a seeded sample with the notable and the outermost ones."""
        rows = np.flatnonzero(np.isfinite(self.points[:, :3]).all(axis=1))
        if len(rows) <= self.most:
            return rows
        ranked = np.argpartition(self.points[rows, :3], [20, -20], axis=0)
        notable = np.intersect1d(np.asarray(self.notable[:100], int), rows)
        sure = np.union1d(notable, rows[np.concatenate([ranked[:20], ranked[-20:]])])
        sample = np.random.default_rng(0).choice(rows, self.most, replace=False)
        return np.union1d(sure, sample[~np.isin(sample, sure)][: self.most - len(sure)])

    def name(self, row: int) -> str:
        return row_label(self.names, row)


@dataclass(frozen=True, eq=False)
class Colouring:
    """A column to colour by: groups, or else a `scale`.

    Words are groups. So are a few whole numbers, and a longer run of them such as clusters have.
    """

    name: str
    values: np.ndarray
    scale: ScalarMappable | None = None

    @cached_property
    def grouped(self) -> bool:
        if self.scale is not None:
            return False
        if self.values.dtype.kind not in "fiu":
            return self.values.dtype.kind != "M"
        levels = np.unique(self.values[np.isfinite(self.values)])
        if len(levels) > MAX_GROUPS or (levels != levels.round()).any():
            return False
        numbered = 2 * len(levels) <= len(self.values) and (np.diff(levels) == 1).all()
        return len(levels) <= len(theme.COLOURS) or bool(numbered)

    def word(self, row: int) -> str:
        """One row's value as text."""
        value = self.values[row]
        if value is None or value != value:
            return tr("missing")
        if isinstance(value, np.datetime64):
            return str(value.astype("datetime64[s]")).replace("T", " ").removesuffix(" 00:00:00")
        if isinstance(value, float | np.floating):
            return f"{value:.0f}" if self.grouped and value % 1 == 0 else number(float(value))
        return str(value)

    def groups(self, rows: np.ndarray) -> tuple[list[tuple[str, np.ndarray]], np.ndarray]:
        """The commonest groups among these rows, in order of name, and the rows left over."""
        words = np.array([self.word(row) for row in rows], object)
        common = [w for w, _ in Counter(words[words != tr("missing")]).most_common(MAX_GROUPS)]
        groups = [(word, rows[words == word]) for word in in_name_order(common)]
        return groups, rows[~np.isin(words, common)]


def far_rows(points: Floats) -> np.ndarray:
    """One bool a row: the few rows, if any, that would shrink all the others to a dot."""
    low, high = np.nanquantile(points, [0.25, 0.75], axis=0)
    reach = _MAX_REACH * np.maximum(high - low, np.max(high - low) / 2)
    far: np.ndarray = (np.abs(points - (low + high) / 2) > reach).any(axis=1)
    if 0 < far.mean() <= 0.25:
        whole, near = (np.nanmax(p, axis=0) - np.nanmin(p, axis=0) for p in (points, points[~far]))
        if (whole > _MIN_GAIN * near).any():
            return far
    return np.zeros_like(far)


def in_name_order(words: Iterable[str]) -> list[str]:
    """Sort names, with the whole numbers in them by their value.

    >>> in_name_order(["10", "line 10", "9", "-1", "line 2"])
    ['-1', '9', '10', 'line 2', 'line 10']
    """

    def parts(word: str) -> list[Any]:
        return [int(part) if i % 2 else part for i, part in enumerate(_WHOLE.split(word))]

    return sorted(words, key=lambda word: (parts(word), word))


def group_style(i: int) -> tuple[str, str]:
    """The colour and the marker of the i-th group. A colour returns with another marker."""
    turn, place = divmod(i, len(theme.COLOURS))
    return theme.COLOURS[place], theme.MARKERS[(place + turn) % len(theme.MARKERS)]


def scatter(
    ax: Axes, cloud: Cloud, colour: Colouring | None = None, *, named: bool = True
) -> list[tuple[np.ndarray, str]]:
    """Draw a cloud with its key. Returns the rows and the colour of each group."""
    rows = cloud.shown
    if named and ax.name != "3d":
        tips = [cloud.name(row) for row in rows]
        if colour is not None and colour.values.dtype.kind != "M":
            tips = [f"{tip}\n{colour.word(row)}" for tip, row in zip(tips, rows, strict=True)]
        hover(ax, cloud.points[rows, 0], cloud.points[rows, 1], tips)
    if colour is None:
        dots(ax, cloud, rows, color=theme.BLUE)
    elif colour.grouped:
        return _by_group(ax, cloud, colour)
    else:
        _by_scale(ax, cloud, colour)
    return []


def dots(ax: Axes, cloud: Cloud, rows: np.ndarray, **style: Any) -> None:
    """Draw some rows, smaller and fainter the more crowded the cloud is."""
    crowd = len(cloud.shown)
    size = float(np.clip(260 / np.sqrt(crowd + 1), 6, 30))
    style = {"s": size, "alpha": 0.85 if crowd < 400 else 0.6, "linewidths": 0} | style
    if ax.name == "3d":
        style["depthshade"] = False
    coordinates = cloud.points[rows, : 3 if ax.name == "3d" else 2].T
    ax.scatter(*coordinates, rasterized=crowd > theme.MAX_VECTOR_POINTS, **style)


def key(text: str, colour: str, marker: str = "o") -> Line2D:
    """A legend's entry, as clear as the points are faint."""
    return Line2D([], [], ls="", marker=marker, ms=5.5, mew=0, color=colour, label=text)


def _by_group(ax: Axes, cloud: Cloud, colour: Colouring) -> list[tuple[np.ndarray, str]]:
    groups, rest = colour.groups(cloud.shown)
    keys, drawn = [], []
    names = labels([word for word, _ in groups], 20 if len(groups) <= len(theme.COLOURS) else 12)
    for i, (name, (_, rows)) in enumerate(zip(names, groups, strict=True)):
        hue, marker = group_style(i)
        dots(ax, cloud, rows, color=hue, marker=marker, zorder=3 - len(rows) / len(cloud.shown))
        keys.append(key(name, hue, marker))
        drawn.append((rows, hue))
    if len(rest):
        dots(ax, cloud, rest, color=theme.GREY, zorder=1.9)
        keys.append(key(tr("other") if len(groups) == MAX_GROUPS else tr("missing"), theme.GREY))
    widest = max((cell_len(str(entry.get_label())) for entry in keys), default=0)
    if keys:
        columns = max(2, 54 // (widest + 6))
        legend(ax, *keys, title=label(colour.name, 40), columns=columns)
        if isinstance(figure := figure_of(ax), theme.ThemedFigure):  # room for a long key
            figure.set_figheight(figure.get_figheight() + 0.18 * max(0, len(keys) / columns - 2))
    return drawn


def _by_scale(ax: Axes, cloud: Cloud, colour: Colouring) -> None:
    timed = colour.values.dtype.kind == "M"
    values = colour.values[cloud.shown]
    values = np.asarray(date2num(values) if timed else values, float)  # type: ignore[no-untyped-call]
    known = np.isfinite(values)
    dots(ax, cloud, cloud.shown[~known], color=theme.GREY)
    if not known.any():
        return
    # A few wild values would otherwise leave every other point the same colour.
    low, high = np.percentile(values[known], [0, 100] if timed or known.sum() < 200 else [1, 99])
    scale = colour.scale or ScalarMappable(Normalize(low, high), theme.SEQUENTIAL)
    order = np.flatnonzero(known)
    order = order[np.argsort(values[order])] if colour.scale else order  # the worst on top
    dots(ax, cloud, cloud.shown[order], c=values[order], norm=scale.norm, cmap=scale.cmap)
    pad = 0.12 if ax.name == "3d" else 0.02
    bar = figure_of(ax).colorbar(scale, ax=ax, label=label(colour.name, 36), aspect=28, pad=pad)
    bar.ax.spines[:].set_visible(False)
    if timed:
        date_ticks(bar.ax.yaxis, fewest=2)
    elif bar.ax.get_yscale() == "log":
        theme.log_ticks(bar.ax.yaxis)
