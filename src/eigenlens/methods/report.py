"""What the reports of all other methods than PCA share: scores, loadings and a table of axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.folds import sample_rows
from eigenlens.messages import tr
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Cell, Figures, Grid, percent
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.table.categories import category_names
from eigenlens.table.table import Table

if TYPE_CHECKING:
    from eigenlens.report.plots.cloud import Cloud, Colouring

RESULT, ROWS = "What the method found", "Rows and columns"
_MAX_LISTED, _LEADERS, _LINE, _GROUPS = 10, 4, 72, 8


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
        from eigenlens.report.plots.cloud import Cloud

        return Cloud(points, self.table.row_names, axis_labels, notable)

    @property
    def colouring(self) -> "Colouring | None":
        from eigenlens.report.plots.cloud import Colouring

        colour = self.colour or self._telling_label()
        return colour and Colouring(*colour)

    def _telling_label(self) -> tuple[str, np.ndarray] | None:
        """The label whose groups the first two axes part best."""
        placed = np.flatnonzero(np.isfinite(self.scores[:, 0]))
        placed = placed[sample_rows(len(placed))]
        centred = self.scores[placed, :2] - self.scores[placed, :2].mean(axis=0)

        def between(name: str) -> float:
            groups = self.table.aside[name][placed].rank("dense").fill_null(0).to_numpy()
            sums = np.array([np.bincount(groups, axis) for axis in centred.T])
            return float(np.sum(sums**2 / np.maximum(np.bincount(groups), 1)))

        few = (n for n in category_names(self.table) if self.table.aside[n].n_unique() <= _GROUPS)
        best = max(few, key=between, default=None)
        return None if best is None else (best, self.table.column(best))

    def row_name(self, row: int) -> str:
        names = self.table.row_names
        return (names and names[row]) or f"row {row + 1:,}"


@dataclass(frozen=True, eq=False)
class Loadings:
    """Axes by `variables`, and what the numbers are. `echoes` only mirror another variable."""

    values: Floats
    variables: Sequence[str]
    meaning: str
    echoes: Sequence[int] = ()

    @property
    def telling(self) -> "Loadings":
        """Without the echoes."""
        kept = np.delete(np.arange(len(self.variables)), list(self.echoes)).tolist()
        return Loadings(self.values[:, kept], [self.variables[j] for j in kept], self.meaning)

    def leaders(self, axis: int, room: int = _LINE) -> str:
        """The variables that weigh most on one axis: as many as fit in `room`, and at least one."""
        row = self.values[axis]
        top = np.argsort(-np.abs(row), kind="stable")[:_LEADERS]
        words = [f"{self.variables[j]} {row[j]:+z.2f}" for j in top]
        fitting = int(np.sum(np.cumsum([len(word) + 2 for word in words]) <= room + 2))
        return ", ".join(words[: max(fitting, 1)])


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
    for i, name in enumerate(shown.names[:_MAX_LISTED]):
        reached = Figures(percent(float(story.shares[: i + 1].sum())))
        leaders = [story.loadings.telling.leaders(i)] if story.loadings else []
        rows.append([name, Bar(float(story.shares[i])), reached, *leaders])
    headers = ["Axis", "Share", "Cumulative", "Leading columns"][: len(rows[0])]
    more = (
        tr(" The first {max_listed} are listed.", max_listed=_MAX_LISTED)
        if len(shown.names) > _MAX_LISTED
        else ""
    )
    return [
        Grid(
            headers,
            rows,
            caption=tr("Shares are of the {whole}.{more}", whole=story.whole, more=more),
            half=not story.loadings,
        )
    ]


def _sections(story: Story, shown: Shown, grids: list[Grid]) -> list[Section]:
    from eigenlens.report.plots.loadings import loading_map
    from eigenlens.report.plots.scores import score_map

    labels = list(shown.names)
    if story.shares is not None:
        labels = [f"{n} ({percent(s)})" for n, s in zip(labels, story.shares, strict=True)]
    views: list[Block] = []
    colouring = shown.colouring
    for pair in ([0, 1], [1, 2])[: max(1, len(labels) - 1)]:
        pair = pair[: len(labels)]
        cloud = shown.cloud(shown.scores[:, pair], [labels[j] for j in pair])
        title = " and ".join(shown.names[j] for j in pair)
        figure = score_map(cloud, colouring, confidence=None)
        views.append(
            Chart(figure, tr("The rows on {title}", title=title), "" if views else story.reading)
        )
    if loadings := story.loadings and story.loadings.telling:
        figure = loading_map(loadings.values, loadings.variables, shown.names)
        views.append(Chart(figure, tr("What each axis is made of"), loadings.meaning))
    return [Section(RESULT, [story.about, *grids, *story.charts()]), Section(ROWS, views)]
