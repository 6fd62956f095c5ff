"""What the methods' reports share: a table of components, maps of the scores, and the loadings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.messages import marked, tr, trn
from eigenlens.methods.interface import Embedding, Loadings, Result
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Cell, Figures, Grid, percent
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT, ROWS = "result", "rows"
"""The ids of the two sections, to which findings link."""
MAX_LISTED = 10
_MAX_LEADERS, _LINE_WIDTH = 4, 72


@dataclass(frozen=True, eq=False)
class MethodReport:
    """What one method has to say of its own. `charts` are drawn only when a page is wanted.

    `share_label`, `share_caption` and `scores_caption` are translated where they are shown.
    """

    about: str
    findings: Sequence[Finding]
    facts: Sequence[Fact] = ()
    grids: Sequence[Grid] = ()
    charts: Callable[[], Sequence[Block]] = tuple
    json: Mapping[str, object] = field(default_factory=dict)
    loadings_caption: str = ""
    share_label: str = marked("of the variance")
    share_caption: str = marked("Shares are of the variance.")
    scores_caption: str = marked("Rows that lie close together are alike.")


def standard_report(
    describe: Callable[[Embedding[Result], View], MethodReport],
) -> Callable[[Embedding[Result], View], Part]:
    """Make a `Method.report` that adds what all methods show to what `describe` says."""

    def present(embedding: Embedding[Result], view: View) -> Part:
        report, k, shares = describe(embedding, view), len(embedding.names), embedding.shares
        facts = [Fact(f"{k:,}", trn("axis kept", "axes kept", k))]
        grids, json = list(report.grids), dict(report.json)
        if shares is not None:
            facts.append(Fact(percent(float(shares.sum())), tr(report.share_label)))
            grids.insert(0, _components(embedding, shares, tr(report.share_caption)))
            json["explained_variance_ratio"] = shares.tolist()
        return Part(
            facts=[*facts, *report.facts],
            findings=report.findings,
            sections=lambda: [
                Section(
                    tr("What the method found"), [report.about, *grids, *report.charts()], id=RESULT
                ),
                Section(tr("Rows and columns"), _pictures(embedding, view, report), id=ROWS),
            ],
            text="\n\n".join(map(terminal.table, grids)),
            json=json,
        )

    return present


def cautions(notes: Sequence[str]) -> list[Finding]:
    """A fit's own notes, as warnings."""
    return [Finding(note, "", "warn") for note in notes]


def variable_labels(embedding: Embedding[object]) -> Sequence[str]:
    """What the variables of a method with loadings are called."""
    return embedding.loadings.variables if embedding.loadings else embedding.columns


def leaders(loadings: Loadings, component: int, width: int = _LINE_WIDTH) -> str:
    """The variables that weigh most on a component: as many as fit in `width`, and at least one."""
    row = loadings.values[component]
    top = np.argsort(-np.abs(row), kind="stable")[:_MAX_LEADERS]
    words = [f"{loadings.variables[j]} {row[j]:+z.2f}" for j in top]
    n_fitting = int(np.sum(np.cumsum([len(word) + 2 for word in words]) <= width + 2))
    return ", ".join(words[: max(n_fitting, 1)])


def row_map(view: View, points: Floats, axis_labels: Sequence[str]) -> "Figure":
    """Some coordinates of the rows, named and coloured as everywhere in the report."""
    from eigenlens.report.plots.cloud import Cloud, Colouring
    from eigenlens.report.plots.scores import score_map

    colour = view.column()
    cloud = Cloud(points, view.names, axis_labels)
    return score_map(cloud, colour and Colouring(*colour), confidence=None)


def _components(embedding: Embedding[object], shares: Floats, caption: str) -> Grid:
    loadings = embedding.loadings and embedding.loadings.distinct
    rows: list[list[Cell]] = []
    for i, name in enumerate(embedding.names[:MAX_LISTED]):
        reached = Figures(percent(float(shares[: i + 1].sum())))
        leading = [leaders(loadings, i)] if loadings else []
        rows.append([name, Bar(float(shares[i])), reached, *leading])
    headers = [tr("Axis"), tr("Share"), tr("Cumulative"), tr("Leading columns")]
    if len(embedding.names) > MAX_LISTED:
        caption = sentences(caption, tr("The first {count} are listed.", count=MAX_LISTED))
    return Grid(headers[: len(rows[0])], rows, caption=caption, half=not loadings)


def _pictures(embedding: Embedding[object], view: View, report: MethodReport) -> list[Block]:
    from eigenlens.report.plots.loadings import loading_map

    names = embedding.names
    pairs = [[0]] if len(names) == 1 else [[0, 1], [1, 2]][: len(names) - 1]
    blocks: list[Block] = []
    for pair in pairs:
        figure = row_map(view, view.scores[:, pair], [view.axis_labels[j] for j in pair])
        title = tr("The rows on {components}", components=series(names[j] for j in pair))
        blocks.append(Chart(figure, title, "" if blocks else tr(report.scores_caption)))
    if loadings := embedding.loadings and embedding.loadings.distinct:
        figure = loading_map(loadings.values, loadings.variables, names)
        blocks.append(Chart(figure, tr("What each axis is made of"), report.loadings_caption))
    return blocks
