"""The picture of a ranking."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eigenlens.core.blocks import Floats
from eigenlens.messages import tr
from eigenlens.report.plots.figure import BLUE, MUTED, WIDE, labels, new_figure


def rank_chart(
    names: Sequence[str],
    composites: Floats,
    ranks: np.ndarray,
    spans: tuple[np.ndarray, np.ndarray] | None,
) -> Figure:
    """Each row's composite as a bar, and beside it the span of its ranks under resampling."""
    places = np.arange(len(names))
    with new_figure((WIDE[0], 0.9 + 0.19 * len(names))) as figure:
        bars, *others = figure.subplots(1, 2 if spans else 1, sharey=True, squeeze=False)[0]
        bars.barh(places, composites, height=0.7, color=BLUE)
        bars.set_yticks(places, labels(names))
        bars.set(xlabel=tr("Composite"), ylim=(len(names) - 0.4, -0.6))
        if spans:
            others[0].hlines(places, *spans, color=MUTED)
            others[0].plot(ranks, places, "o", color=BLUE, markersize=4)
            others[0].set(xlabel=tr("Rank, with its 95% interval"))
            others[0].xaxis.set_major_locator(MaxNLocator(integer=True))
        for ax in figure.axes:
            ax.tick_params(axis="y", length=0)
    return figure
