"""Pictures that help to choose the number of components."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenlens.core.blocks import Floats
from eigenlens.messages import tr
from eigenlens.report.grid import number, percent
from eigenlens.report.plots.figure import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    MUTED,
    RED,
    drawing,
    figure_of,
    hover,
    label,
    legend,
)

_MAX_BARS = 50


def scree(shares: Floats, k: int, *, meaning: str = "", ax: Axes | None = None) -> Figure:
    """Each component's share of the variance and the running total, with the first k marked."""
    shares = shares[: max(12, k + k // 2 + 2)]
    counts, total = np.arange(1, len(shares) + 1), np.cumsum(shares)
    with drawing(ax) as ax:
        if few := len(shares) <= _MAX_BARS:
            ax.bar(counts, shares, width=0.75, color=np.where(counts <= k, BLUE, GREY))
        else:
            edges = np.arange(len(shares) + 1) + 0.5
            ax.stairs(shares, edges, fill=True, color=GREY)
            ax.stairs(shares[:k], edges[: k + 1], fill=True, color=BLUE)
        (line,) = ax.plot(
            counts, total, "o-" if few else "-", ms=3, color=INK, label=tr("cumulative")
        )
        ax.plot(k, total[k - 1], "o", ms=8, mfc="none", color=INK)
        ax.vlines(k, shares[k - 1], total[k - 1], color=MUTED, lw=0.8, ls=":")
        side = "right" if k > 0.75 * len(shares) else "left"
        ax.annotate(
            tr("{share} at k = {k}", share=percent(total[k - 1]), k=k),
            (k, total[k - 1]),
            xytext=(-9, 1) if side == "right" else (7, -14),
            textcoords="offset points",
            ha=side,
        )
        _share_axes(ax, tr("Component"), meaning or tr("Share of variance"))
        ax.set(ylim=(0, 1.05), xlim=(0.4, len(shares) + 0.6))
        dropped = [Patch(color=GREY, label=tr("left out"))] if k < len(shares) else []
        legend(ax, Patch(color=BLUE, label=tr("kept")), *dropped, line)
        tips = [
            tr(
                "{number}: {share}, cumulative {total}",
                number=i,
                share=percent(share),
                total=percent(reached),
            )
            for i, share, reached in zip(counts, shares, total, strict=True)
        ]
        hover(ax, np.tile(counts, 2), np.concatenate([shares, total]), tips * 2)
    return figure_of(ax)


def eigenvalues(values: Floats, k: int, average: float, *, ax: Axes | None = None) -> Figure:
    """Cattell's scree plot, with the first k marked and Kaiser's line at the `average` one."""
    above = int(np.count_nonzero(values > average))
    values = values[: max(12, k + k // 2 + 2, min(above + 2, _MAX_BARS))]
    counts = np.arange(1, len(values) + 1)
    with drawing(ax) as ax:
        size = 5 if len(values) <= 25 else 3
        ax.plot(counts, values, "o-", ms=size, color=GREY, mfc="white")
        ax.plot(counts[:k], values[:k], "o-", ms=size, color=BLUE, label=tr("kept"))
        name = tr("Kaiser's line: {eigenvalue}", eigenvalue=f"{average:.3g}")
        ax.axhline(average, color=RED, lw=1, ls="--", label=name)
        ax.set(xlabel=tr("Component"), ylabel=tr("Eigenvalue"), ylim=(0, None))
        _count_axis(ax)
        legend(ax)
        hover(ax, counts, values, [f"{i}: {number(v)}" for i, v in enumerate(values, 1)])
    return figure_of(ax)


def canonical_correlations(
    fitted: Floats, held_out: Floats, k: int, chance: Floats, *, ax: Axes | None = None
) -> Figure:
    """The scree plot of a CCA: each pair's correlation, with the first k marked."""
    counts = np.arange(1, len(fitted) + 1)
    with drawing(ax) as ax:
        ax.plot(counts, fitted, "o-", ms=5, color=GREY, mfc="white")
        ax.plot(counts[:k], fitted[:k], "o-", ms=5, color=BLUE, label=tr("kept"))
        ax.plot(counts, held_out, "s-", ms=4, color=GREEN, label=tr("held out"))
        ax.stairs(
            chance,
            np.arange(len(chance) + 1) + 0.5,
            baseline=None,
            color=RED,
            ls="--",
            label=tr("limit of chance"),
        )
        ax.set(
            xlabel=tr("Pair"), ylabel=tr("Correlation"), ylim=(min(0, held_out.min() - 0.05), 1.05)
        )
        _count_axis(ax)
        legend(ax)
        hover(ax, counts, fitted, [f"{i}: {r:.3f}" for i, r in enumerate(fitted, 1)])
    return figure_of(ax)


def against_k(
    shares: Floats,
    k: int,
    held_out: tuple[np.ndarray, Floats] | None = None,
    task: tuple[str, np.ndarray, Floats, Floats] | None = None,
    recall: tuple[np.ndarray, Floats] | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """The variance kept, the held-out error and a task's score, each against k.

    `held_out` is the counts tried and the error at each. `task` is a metric's name, the counts
    tried, and the mean score and its standard error at each. `recall` is some counts, and the
    share of nearest neighbours that each keeps.
    """
    tried = max(0 if held_out is None else held_out[0].max(), 0 if task is None else task[1].max())
    kept = np.cumsum(shares[: max(tried, k + 2, 8)])
    with drawing(ax) as ax:
        lines = [_curve(ax, np.arange(1, len(kept) + 1), kept, tr("variance kept"), BLUE, "o")]
        _share_axes(ax, tr("Components kept (k)"), tr("Share of variance"))
        top = 1.0
        if held_out is not None:
            counts, errors = held_out
            lines.append(_curve(ax, counts, errors, tr("held-out error"), RED, "s"))
            top = float(np.clip(errors.max(), 1, max(1.5, 1.2 * errors.min())))
        if recall is not None:
            shown = recall[0] <= 4 * len(kept)
            counts, shares = recall[0][shown], recall[1][shown]
            lines.append(_curve(ax, counts, shares, tr("neighbours kept"), INK, "d"))
        ax.set_ylim(0, 1.05 * top)
        ax.axvline(k, color=MUTED, lw=0.8, ls=":")
        if task is not None:
            lines.append(_task_curve(ax, *task))
        legend(ax, *lines)
    return figure_of(ax)


def _task_curve(ax: Axes, metric: str, counts: np.ndarray, score: Floats, error: Floats) -> Artist:
    right = ax.twinx()
    right.spines[["left", "bottom", "top"]].set_visible(False)
    right.spines["right"].set(visible=True, color=GREEN)
    right.set_ylabel(label(tr("Task score: {metric}", metric=metric), 40))
    right.fill_between(counts, score - error, score + error, color=GREEN, alpha=0.15, lw=0)
    return _curve(right, counts, score, tr("task score"), GREEN, "^")


def _curve(ax: Axes, x: np.ndarray, y: Floats, name: str, colour: str, marker: str) -> Artist:
    every = max(1, len(x) // 15)
    hover(ax, x, y, [f"k = {k}: {name} {number(v, 3)}" for k, v in zip(x, y, strict=True)])
    return ax.plot(x, y, color=colour, marker=marker, markevery=every, label=name)[0]


def _share_axes(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    _count_axis(ax)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _count_axis(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.grid(axis="y", color=FAINT)
