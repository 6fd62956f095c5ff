"""What the methods' reports share: a table of components, maps of the scores, and the loadings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.checklist.axes import components_of, principal_axes, traits_of
from eigenlens.diagnostics.checklist.result import Checklist, verdict
from eigenlens.diagnostics.choose_k.report import against_recommended, explanation
from eigenlens.diagnostics.interpret.report import label_findings
from eigenlens.diagnostics.interpret.supplementary import label_columns, place_labels
from eigenlens.diagnostics.outliers.unusual import ALPHA
from eigenlens.messages import marked, tr, trn
from eigenlens.methods.interface import Embedding, Loadings, Result
from eigenlens.methods.review_report import (
    COUNT,
    TRUST,
    checklist_fact,
    checklist_grid,
    contributions_grid,
    count_blocks,
    relation_findings,
    rules_details,
    supplementary_blocks,
    trend_charts,
)
from eigenlens.report import terminal
from eigenlens.report.grid import Bar, Cell, Figures, Grid, Tone, percent
from eigenlens.report.page import Block, Chart, Fact, Finding, Section
from eigenlens.report.part import Part
from eigenlens.report.plots.view import View
from eigenlens.report.wording import column_labels, percentage, sentences, series
from eigenlens.table.spectrum import spectral_axis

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
    `target` is a column that shaped the scores, and whose place on them therefore proves nothing.
    """

    about: str
    findings: Sequence[Finding]
    facts: Sequence[Fact] = ()
    grids: Sequence[Grid] = ()
    charts: Callable[[], Sequence[Block]] = tuple
    json: Mapping[str, object] = field(default_factory=dict)
    loadings_caption: str = ""
    target: str | None = None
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
        fitted = {*embedding.columns, report.target}
        outside = [label for label in label_columns(view.table) if label.name not in fitted]
        labels = place_labels(view.table, np.asarray(view.scores, np.float64), outside)
        placed = label_findings(*labels, embedding.names, view.table.n_rows, ROWS)

        def sections() -> list[Section]:
            own: list[Block] = [report.about, *grids, *report.charts()]
            others = supplementary_blocks(*labels, embedding.names)
            found, review = tr("What the method found"), _review(embedding, view)
            if embedding.model is None:  # a map's axes are made of nothing
                return [Section(found, [*own, *others], id=ROWS), *review]
            rows = Section(
                tr("Rows and columns"), [*_pictures(embedding, view, report), *others], id=ROWS
            )
            return [Section(found, own, id=RESULT), rows, *review]

        return Part(
            facts=[*facts, *report.facts, *(map(checklist_fact, _deployable(embedding)))],
            findings=[
                *report.findings,
                *_meaning(embedding, view),
                *_count(embedding),
                *_relations(embedding, view),
                *placed,
                *(verdict(checklist, TRUST) for checklist in _deployable(embedding)),
            ],
            sections=sections,
            text="\n\n".join(map(terminal.table, grids)),
            json=json | _review_json(embedding),
            cover=lambda: _score_chart(embedding, view, report),
        )

    return present


def _meaning(embedding: Embedding[object], view: View) -> list[Finding]:
    """What the first two components stand for, where columns lead them."""
    model, shares, choice = embedding.model, embedding.shares, embedding.choice
    if (
        model is None
        or shares is None
        or embedding.loadings is None
        or (choice and choice.only_noise)
    ):
        return []
    axes = principal_axes(model, view.table)
    coded = axes.code(view.table.take(slice(1)))  # only its columns' names are needed
    described = components_of(model, axes, coded, column_labels(coded.columns, model.tags))
    told = [
        tr(
            "{component} holds {share}: {description}.",
            component=component.title,
            share=percentage(share),
            description=component.phrase,
        )
        for component, share in zip(described[:2], shares, strict=False)
    ]
    return [Finding(told[0], sentences(*told[1:]), section=ROWS)]


def _count(embedding: Embedding[object]) -> list[Finding]:
    """The dimensions of a map are no finding."""
    choice, k = embedding.choice, len(embedding.names)
    if choice is None or embedding.model is None:
        return []
    if choice.k != k:
        kept = trn("{n:,} axis was kept.", "{n:,} axes were kept.", k)
        # The shares that PCA's rules go by are not those of factors or sparse components.
        shown = choice if _has_axes(embedding) else replace(choice, ratios=np.zeros(0))
        return [Finding(kept, against_recommended(shown, k), section=COUNT)]
    headline = trn(
        "{n:,} axis was kept, as recommended.", "{n:,} axes were kept, as recommended.", k
    )
    tone: Tone = "warn" if choice.only_noise else "plain"
    return [Finding(headline, explanation(choice.grounds), tone, COUNT)]


def _relations(embedding: Embedding[object], view: View) -> list[Finding]:
    if embedding.choice is None or (loadings := embedding.loadings) is None:
        return []
    if spectral_axis(loadings.variables, loadings.values) is not None:
        return []
    return relation_findings(embedding.choice, view.table.columns, loadings.variables)


def _deployable(embedding: Embedding[object]) -> list[Checklist]:
    """The checklist, if it fails or most items were checked. A map says itself what it lacks."""
    if (checklist := embedding.checklist) is None or embedding.model is None:
        return []
    n_checked = sum(item.status != "not checked" for item in checklist.items)
    telling = not checklist.passed or 2 * n_checked > len(checklist.items)
    return [checklist] if telling else []


def _has_axes(embedding: Embedding[object]) -> bool:
    """Whether the method is a PCA of its own coding of the rows."""
    return traits_of(embedding.model).loadings is None


def _review(embedding: Embedding[object], view: View) -> list[Section]:
    from eigenlens.methods.plot_data import has_eigenvalues
    from eigenlens.methods.plots import Plots

    choice, sections = embedding.choice, []
    if choice is not None and embedding.model is not None:
        plots, kaiser = Plots(view, embedding), has_eigenvalues(embedding)
        blocks = count_blocks(choice, len(embedding.names), plots, kaiser=kaiser)
        if kaiser and not _has_axes(embedding):
            blocks.insert(
                1, tr("The curves are those of plain PCA, by which the number is chosen.")
            )
        blocks.append(rules_details(choice) if choice.votes else None)
        sections.append(Section(tr("How many components"), blocks, id=COUNT))
    if embedding.checklist is not None:
        grid = checklist_grid(embedding.checklist)
        sections.append(Section(tr("Can the model be trusted"), [grid], id=TRUST))
    return sections


def _review_json(embedding: Embedding[object]) -> dict[str, object]:
    results = {"choice": embedding.choice, "checklist": embedding.checklist}
    return {key: result.to_dict() for key, result in results.items() if result is not None}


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
    words = [f"{loadings.variables[j]} {row[j]:+z.2f}" for j in top if row[j] or j == top[0]]
    n_fitting = int(np.sum(np.cumsum([len(word) + 2 for word in words]) <= width + 2))
    return ", ".join(words[: max(n_fitting, 1)])


def row_map(view: View, points: Floats, axis_labels: Sequence[str]) -> "Figure":
    """Some coordinates of the rows, named and coloured as everywhere in the report."""
    from eigenlens.report.plots.cloud import Cloud, Colouring
    from eigenlens.report.plots.scores import score_map

    colour = view.column()
    cloud = Cloud(points, view.names, axis_labels)
    return score_map(
        cloud, colour and Colouring(view.heading(colour[0]), colour[1]), confidence=None
    )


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


def _within_sight(points: Floats) -> tuple[Floats, str]:
    """Leave out the few rows that would shrink all the others to a dot, and say so."""
    from eigenlens.report.plots.cloud import far_rows

    if not (far := far_rows(points)).any():
        return points, ""
    beyond = trn(
        "{n:,} row lies beyond the edges.", "{n:,} rows lie beyond the edges.", int(far.sum())
    )
    return np.where(far[:, None], np.nan, points), beyond


def _score_chart(embedding: Embedding[object], view: View, report: MethodReport) -> Chart:
    points, beyond = _within_sight(view.scores[:, :2])
    title = tr("The rows on {components}", components=series(embedding.names[:2]))
    figure = row_map(view, points, view.axis_labels[:2])
    return Chart(figure, title, sentences(tr(report.scores_caption), beyond))


def _pictures(embedding: Embedding[object], view: View, report: MethodReport) -> list[Block]:
    """What the axes are made of, and their course in time."""
    from eigenlens.methods.plot_data import has_eigenvalues
    from eigenlens.methods.plots import Plots
    from eigenlens.report.plots.loadings import loading_map

    names, plots, loadings = embedding.names, Plots(view, embedding), embedding.loadings
    if loadings is None:
        reading = tr("Each column's correlation with each axis.")
        return [
            Chart(plots.loadings(), tr("What goes with each axis"), reading),
            *trend_charts(view, plots),
        ]
    shown = loadings.distinct
    figure = loading_map(shown.values, shown.variables, names)
    blocks: list[Block] = [Chart(figure, tr("What each axis is made of"), report.loadings_caption)]
    if spectral_axis(shown.variables, shown.values) is None:
        if len(names) > 1 and not _within_sight(view.scores[:, :2])[1]:
            reading = tr("A row that lies in an arrow's direction has a high value in that column.")
            blocks.append(Chart(plots.biplot(), tr("Scores with the leading columns"), reading))
        shares, weights = plots.contribution_shares, _has_axes(embedding)
        blocks.append(contributions_grid(shares, loadings.variables, names, weights=weights))
    # Robust methods have a map of their own, and the limits do not hold for categories.
    numeric = embedding.columns == view.table.columns
    if has_eigenvalues(embedding) and numeric and not traits_of(embedding.model).robust:
        limits = tr("Dashed lines are the {level} limits.", level=percent(1 - ALPHA, 0))
        blocks.append(Chart(plots.outliers(), tr("Outlier map"), limits))
    return [*blocks, *trend_charts(view, plots)]
