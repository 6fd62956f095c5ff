"""Pictures of the columns. `loadings` always has a row a component and a column a variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.plots import figure as theme
from eigenlens.report.plots.callouts import call_out
from eigenlens.report.plots.cloud import Cloud, Colouring, dots, scatter
from eigenlens.report.plots.figure import (
    HALF,
    WIDE,
    drawing,
    figure_of,
    hover,
    label,
    labels,
    lanes,
)
from eigenlens.report.plots.scores import curve, frame
from eigenlens.report.wording import interval
from eigenlens.table.spectrum import spectral_axis

MAX_COMPONENTS, MAX_VARIABLES = 12, 24
_ALL_VARIABLES = 30  # leaving out a few would save little room


def leading(loadings: Floats, most: int) -> np.ndarray:
    """Up to `most` variables: the strongest of each component in turn, then the next strongest."""
    turns = np.argsort(-np.abs(loadings), axis=1, kind="stable")[:, :most].T.ravel()
    chosen = np.array(list(dict.fromkeys(turns.tolist()))[:most])
    home = np.abs(loadings[:, chosen]).argmax(axis=0)
    return np.asarray(chosen[np.lexsort((-loadings[home, chosen], home))])


def loading_map(
    loadings: Floats, variables: Sequence[str], names: Sequence[str], *, ax: Axes | None = None
) -> Figure:
    """Curves for a spectrum, and a heat map for anything else."""
    draw = heat_map if spectral_axis(variables, loadings) is None else loading_curves
    return draw(loadings, variables, names, ax=ax)


def heat_map(
    loadings: Floats,
    variables: Sequence[str],
    names: Sequence[str],
    *,
    darkest: float = np.inf,
    ax: Axes | None = None,
) -> Figure:
    """The leading variables against the leading components, grouped by the one they follow.

    A line under the map says how many of each it leaves out. Colours stop deepening at `darkest`.
    """
    most = len(variables) if len(variables) <= _ALL_VARIABLES else MAX_VARIABLES
    chosen = leading(loadings[:MAX_COMPONENTS], most)
    cells = loadings[:MAX_COMPONENTS, chosen].T
    reach = min(float(np.abs(cells).max()), darkest) or 1.0
    style = "z.2f" if 0.3 < reach < 20 else "z.2g" if reach < 20 else "z,.0f"
    reach = max(reach, 1.0) if reach > 0.3 else reach
    wide = cells.shape[1] > 5
    with drawing(
        ax,
        (
            (WIDE if wide else HALF)[0],
            max(0.9 + 0.24 * len(cells), min(HALF[1], 0.9 + 0.6 * len(cells))),
        ),
    ) as ax:
        ax.pcolormesh(cells, cmap=theme.DIVERGING, vmin=-reach, vmax=reach, ec="white", lw=1)
        for (i, j), value in np.ndenumerate(cells):
            if abs(value) >= 0.3 * reach or cells.size <= 40:
                ink = "white" if abs(value) > 0.66 * reach else theme.INK
                text = format(value, style).replace("-", "−")
                ax.text(
                    j + 0.5,
                    i + 0.54,
                    text,
                    ha="center",
                    va="center",
                    size=8,
                    color=ink,
                    in_layout=False,
                )
        rows, columns = np.indices(cells.shape).reshape(2, -1)
        tips = [
            f"{variables[chosen[i]]}\n{names[j]}: {cells[i, j]:.3g}"
            for i, j in zip(rows, columns, strict=True)
        ]
        hover(ax, columns + 0.5, rows + 0.5, tips)
        room = (74 if wide else 34) // cells.shape[1]
        heads = labels(names[: cells.shape[1]], room)
        ax.set_xticks(np.arange(len(heads)) + 0.5, heads)
        ax.set_yticks(
            np.arange(len(cells)) + 0.5, labels([variables[j] for j in chosen], 40 if wide else 26)
        )
        ax.set_xlabel(_left_out(cells.shape, len(variables), names), size=8, loc="right")
        ax.invert_yaxis()
        ax.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=theme.INK)
        ax.spines[:].set_visible(False)
    return figure_of(ax)


def _left_out(shown: tuple[int, ...], n_variables: int, names: Sequence[str]) -> str:
    lines = []
    if shown[0] < n_variables:
        lines.append(
            tr("The leading {shown} of {total:,} variables", shown=shown[0], total=n_variables)
        )
    if rest := [label(name, 14) for name in names[shown[1] :]]:
        span = interval(rest[0], rest[-1]) if len(rest) > 1 else rest[0]
        lines.append(tr("Not drawn: {names}", names=span))
    return "\n".join(lines)


def loading_curves(
    loadings: Floats, variables: Sequence[str], names: Sequence[str], *, ax: Axes | None = None
) -> Figure:
    """The first three components along the spectrum, or along the columns' order."""
    places = spectral_axis(variables, loadings)
    places = np.arange(1.0, len(variables) + 1) if places is None else places
    on = np.flatnonzero(np.isfinite(places))
    named = on[:: max(1, len(on) // 300)]
    with lanes(ax, min(3, len(loadings))) as axes:
        for i, (lane, values, name) in enumerate(zip(axes, loadings, names, strict=False)):
            curve(lane, places[on], values[on], name, i, shared=ax is not None)
            hover(lane, places[named], values[named], [variables[j] for j in named])
    return figure_of(axes[0])


def loading_arrows(cloud: Cloud, extra: Cloud | None = None, *, ax: Axes | None = None) -> Figure:
    """Variables' correlations as arrows in the unit circle.

    The leading ones are named, and the rest are dots. Those of `extra` are dashed.
    """
    _need_plane(cloud)
    chosen = _strongest(cloud, 14 if len(cloud.points) <= 14 else 8)
    with drawing(ax) as ax:
        dots(ax, cloud, np.setdiff1d(cloud.shown, chosen), color=theme.GREY)
        tips = cloud.points[chosen, :2]
        names = [cloud.name(j) for j in chosen]
        _arrows(ax, tips, color=theme.BLUE)
        if extra is not None:
            _arrows(ax, extra.points[:, :2], color=theme.RED, ls="--")
            tips = np.vstack([extra.points[:, :2], tips])
            names = [*map(extra.name, range(len(extra.points))), *names]
        ax.add_patch(Circle((0, 0), 1, fill=False, color=theme.GREY, lw=0.8))
        ax.update_datalim([(-1.7, -1.08), (1.7, 1.08)])
        ax.set_aspect("equal", adjustable="datalim")
        frame(ax, cloud)
        call_out(ax, tips, names, _along(tips))
        hover(
            ax,
            cloud.points[cloud.shown, 0],
            cloud.points[cloud.shown, 1],
            [cloud.name(j) for j in cloud.shown],
        )
    return figure_of(ax)


def biplot(
    rows: Cloud, variables: Cloud, colour: Colouring | None = None, *, ax: Axes | None = None
) -> Figure:
    """The rows' scores under the leading variables' arrows, stretched by one factor to be seen."""
    _need_plane(rows)
    chosen = _strongest(variables, 6)
    tips = variables.points[chosen, :2]
    extent = np.percentile(np.abs(rows.points[rows.shown, :2]), 99, axis=0)
    tips = tips / (np.abs(tips).max(axis=0) / np.fmax(extent, 1e-300)).max()
    with drawing(ax) as ax:
        scatter(ax, rows, colour, named=False)
        for points in ax.collections:
            points.set_alpha(0.3 if len(rows.shown) > 100 else 0.6)
        _arrows(ax, tips, color=theme.INK)
        ax.update_datalim(tips * [1.5, 1.15])
        frame(ax, rows)
        call_out(ax, tips, [variables.name(j) for j in chosen], _along(tips))
        hover(ax, tips[:, 0], tips[:, 1], [variables.name(j) for j in chosen])
    return figure_of(ax)


def radar(
    loadings: Floats, variables: Sequence[str], names: Sequence[str], *, ax: Axes | None = None
) -> Figure:
    """The first three components over their leading variables. An `ax` must be polar."""
    if ax is not None and ax.name != "polar":
        raise InputError(tr('a radar needs axes made with projection="polar"'))
    chosen = leading(loadings[:3], 9)
    angles = np.linspace(0, 2 * np.pi, len(chosen) + 1)
    reach = float(f"{np.abs(loadings[:3, chosen]).max():.1g}") or 1.0
    with drawing(ax, (HALF[0], 3.0), "polar") as ax:
        polar: Any = ax
        polar.set(theta_offset=np.pi / 2, theta_direction=-1)
        for i, (values, name) in enumerate(zip(loadings[:3, chosen], names, strict=False)):
            closed = np.append(values, values[0])
            ax.plot(
                angles, closed, ls=theme.DASHES[i], marker=theme.MARKERS[i], label=label(name, 16)
            )
            hover(ax, angles[:-1], values, [f"{variables[j]}\n{name}" for j in chosen])
        ax.plot(np.linspace(0, 2 * np.pi, 73), np.zeros(73), color=theme.MUTED, lw=0.8, zorder=1)
        ax.set_xticks(angles[:-1], labels([variables[j] for j in chosen], 14), color=theme.INK)
        for text, across in zip(ax.get_xticklabels(), np.sin(angles).round(2), strict=False):
            text.set(ha=("center", "left", "right")[int(np.sign(across))])
        ax.tick_params(axis="x", pad=-2)
        ax.set_yticks([-reach, 0, reach], [f"−{reach:g}", "0", f"{reach:g}"], size=7.5)
        polar.set_rlabel_position(180 / len(chosen))
        ax.set_ylim(np.array([-1.25, 1.05]) * max(reach, np.abs(loadings[:3, chosen]).max()))
        ax.spines[:].set_visible(False)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3)
    return figure_of(ax)


def _need_plane(cloud: Cloud) -> None:
    if cloud.points.shape[1] < 2:
        raise InputError(tr("this plot needs 2 components, and the data has only 1"))


def _strongest(variables: Cloud, most: int) -> np.ndarray:
    """The longest arrows; among many, the longest of each direction, so that they fan out."""
    x, y = variables.points[:, :2].T
    order = np.argsort(-np.hypot(x, y), kind="stable")
    if len(order) <= most:
        return order
    sectors = np.round(np.arctan2(y, x)[order] / (np.pi / 10)) % 20
    return order[np.sort(np.unique(sectors, return_index=True)[1])][:most]


def _along(tips: Floats) -> Floats:
    """Points on the arrows, for their names to keep off."""
    return (np.linspace(0, 1, 25)[:, None, None] * tips).reshape(-1, 2)


def _arrows(ax: Axes, tips: Floats, **style: Any) -> None:
    for x, y in tips:
        arrow = FancyArrowPatch(
            (0, 0), (x, y), arrowstyle="-|>", mutation_scale=8, shrinkA=0, shrinkB=0, **style
        )
        ax.add_artist(arrow).set(in_layout=False, zorder=5)
