"""What the reports of all other methods than PCA share: scores, loadings and a table of axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.data.table import Table
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Cell, Figures, Grid, percent
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part

if TYPE_CHECKING:
    from eigenlens.report.cloud import Cloud, Colouring

RESULT, ROWS = "What the method found", "Rows and columns"
_MOST_LISTED, _LEADERS = 10, 4


@dataclass(frozen=True, eq=False)
class Shown:
    """A table, what to call its columns, its scores with their names, and what to colour by."""

    table: Table
    labels: Sequence[str]
    scores: Floats
    names: Sequence[str]
    colour: tuple[str, np.ndarray] | None = None

    def cloud(self, points: Floats, axis_labels: Sequence[str], notable: Any = ()) -> "Cloud":
        """Some coordinates of the rows, ready to be drawn."""
        from eigenlens.report.cloud import Cloud

        return Cloud(points, self.table.row_names, axis_labels, notable)

    @property
    def colouring(self) -> "Colouring | None":
        from eigenlens.report.cloud import Colouring

        return self.colour and Colouring(*self.colour)

    def row_name(self, row: int) -> str:
        names = self.table.row_names
        return (names and names[row]) or f"row {row + 1:,}"


@dataclass(frozen=True, eq=False)
class Loadings:
    """Axes by `variables`, and what the numbers are."""

    values: Floats
    variables: Sequence[str]
    meaning: str

    def leaders(self, axis: int) -> str:
        """The variables that weigh most on one axis."""
        row = self.values[axis]
        top = np.argsort(-np.abs(row), kind="stable")[:_LEADERS]
        return ", ".join(f"{self.variables[j]} {row[j]:+z.2f}" for j in top)


@dataclass(frozen=True, eq=False)
class Story:
    """What one method has to say. `shares` are each axis's of `whole`.

    `grids` go to the terminal and the page, and `charts`, which are drawn on demand, to the page.
    """

    title: str
    about: str
    findings: Sequence[Finding]
    facts: Sequence[Fact] = ()
    shares: Floats | None = None
    whole: str = "variance"
    loadings: Loadings | None = None
    grids: Sequence[Grid] = ()
    charts: Callable[[], Sequence[Block]] = tuple
    reading: str = "Rows that lie close together are alike."
    json: Mapping[str, Any] = field(default_factory=dict)
    columns: Callable[[Table, Floats], Mapping[str, np.ndarray]] | None = None
    notes: Sequence[str] = ()


def method_part(name: str, result: Any, story: Story, shown: Shown) -> Part:
    """Present a method's result."""
    k, shares = len(shown.names), story.shares
    facts = [Fact(f"{k:,}", "axis kept" if k == 1 else "axes kept")]
    json: dict[str, Any] = {}
    if shares is not None:
        facts.append(Fact(percent(float(shares.sum())), f"of the {story.whole}"))
        json["explained_variance_ratio"] = shares.tolist()
    split = (note.partition(". ") for note in story.notes)
    cautions = [Finding(first + stop.strip(), rest, "warn") for first, stop, rest in split]
    grids = [*_axes(story, shown), *story.grids]
    return Part(
        name,
        result,
        facts=[*facts, *story.facts],
        findings=[*story.findings, *cautions],
        sections=lambda: _sections(story, shown, grids),
        text="\n\n".join(map(terminal.table, grids)),
        json={**json, **story.json},
        columns=story.columns,
    )


def _axes(story: Story, shown: Shown) -> list[Grid]:
    if story.shares is None:
        return []
    rows: list[list[Cell]] = []
    for i, name in enumerate(shown.names[:_MOST_LISTED]):
        reached = Figures(percent(float(story.shares[: i + 1].sum())))
        leaders = [story.loadings.leaders(i)] if story.loadings else []
        rows.append([name, Bar(float(story.shares[i])), reached, *leaders])
    headers = ["Axis", "Share", "Cumulative", "Leading columns"][: len(rows[0])]
    more = f" The first {_MOST_LISTED} are listed." if len(shown.names) > _MOST_LISTED else ""
    return [Grid(headers, rows, caption=f"Shares are of the {story.whole}.{more}")]


def _sections(story: Story, shown: Shown, grids: list[Grid]) -> list[Section]:
    from eigenlens.report.loadings import loading_map
    from eigenlens.report.scores import score_map

    labels = list(shown.names)
    if story.shares is not None:
        labels = [f"{n} ({percent(s)})" for n, s in zip(labels, story.shares, strict=True)]
    views: list[Block] = []
    for pair in ([0, 1], [0, 2])[: max(1, len(labels) - 1)]:
        pair = pair[: len(labels)]
        cloud = shown.cloud(shown.scores[:, pair], [labels[j] for j in pair])
        title = " and ".join(shown.names[j] for j in pair)
        figure = score_map(cloud, shown.colouring, confidence=None)
        views.append(Chart(figure, f"The rows on {title}", "" if views else story.reading))
    if loadings := story.loadings:
        figure = loading_map(loadings.values, loadings.variables, shown.names)
        views.append(Chart(figure, "What each axis is made of", loadings.meaning))
    return [Section(RESULT, [story.about, *grids, *story.charts()]), Section(ROWS, views)]
