"""The rolling model on a page: how k has moved, and the variance curve behind the current k."""

from typing import TYPE_CHECKING

import numpy as np

from eigenlens.messages import marked, tr
from eigenlens.monitor.rolling.estimator import RollingPCA
from eigenlens.report.grid import counted, percent
from eigenlens.report.page import Chart, Section
from eigenlens.report.wording import sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def rolling_sentence(rolling: RollingPCA) -> str:
    """The current k and its range, or why there is none."""
    problem = rolling.state.problem if rolling.state else ""
    if not rolling.ready:
        if problem:
            return tr("The rolling model has no result yet: {problem}.", problem=problem)
        return tr("The rolling model has no result yet: too few rows have come.")
    fitted, counts = rolling.decomposition, rolling.history["k"]
    message = marked(
        "The rolling model keeps {components}, with {share} of the variance of the latest {rows}; "
        "k has not changed."
    )
    if np.ptp(counts):
        message = marked(
            "The rolling model keeps {components}, with {share} of the variance of the latest "
            "{rows}; k has ranged from {lowest} to {highest}."
        )
    current = tr(
        message,
        components=counted(fitted.k, "component"),
        share=percent(min(1.0, fitted.ratios.sum())),
        rows=counted(fitted.n_rows, "row"),
        lowest=counts.min(),
        highest=counts.max(),
    )
    return sentences(current, problem and tr("There was {problem}.", problem=problem))


def rolling_section(rolling: RollingPCA) -> Section:
    """The sentence and both charts."""
    if not rolling.ready:
        return Section(tr("Rolling model"), [rolling_sentence(rolling)])
    history = tr("A rise means that the sensors move in more independent ways than before.")
    curve = tr("The share of the window's variance that the first components hold.")
    charts = [
        Chart(k_history(rolling), tr("Components kept at each refresh"), history),
        Chart(variance_curve(rolling), tr("Variance in the current window"), curve),
    ]
    return Section(tr("Rolling model"), [rolling_sentence(rolling), *charts])


def k_history(rolling: RollingPCA, ax: "Axes | None" = None) -> "Figure":
    """k against the data's time, or against the row where there is no steady clock.

    Returns
    -------
    matplotlib.figure.Figure
        The figure of `ax`, or a new one.
    """
    from eigenlens.report.plots.figure import BLUE, drawing, figure_of

    history = rolling.history
    timed = len(history) > 1 and bool((np.diff(history["time"]) > np.timedelta64(0)).all())
    with drawing(ax) as ax:
        x = history["time" if timed else "row"]
        ax.step(x, history["k"], where="post", color=BLUE, marker="o", markevery=[-1])
        ax.set(
            xlabel="" if timed else tr("Row"), ylabel="k", ylim=(0, history["k"].max() * 1.1 + 0.5)
        )
        ax.locator_params(axis="y", integer=True)
        ax.grid(axis="y")
    return figure_of(ax)


def variance_curve(rolling: RollingPCA) -> "Figure":
    """The cumulative share of the variance, with the current k marked."""
    from eigenlens.report.plots.figure import BLUE, ORANGE, drawing, figure_of

    k = rolling.n_components_
    curve = 100 * np.array(rolling.to_dict()["cumulative_variance"][: max(2 * k, 12)])
    with drawing() as ax:
        ax.plot(np.arange(1, len(curve) + 1), curve, color=BLUE, marker="o", markersize=3)
        ax.axvline(k, color=ORANGE, zorder=1)
        ax.annotate(f"k = {k}", (k, 5), xytext=(5, 0), textcoords="offset points")
        ax.set(xlabel=tr("Components"), ylabel=tr("Cumulative variance (%)"), ylim=(0, 103))
        ax.locator_params(axis="x", integer=True)
        ax.grid(axis="y")
    return figure_of(ax)
