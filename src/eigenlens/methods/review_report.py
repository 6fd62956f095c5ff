"""The report's parts on the number of components and the checklist, for any method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.checklist.report import status_word
from eigenlens.diagnostics.checklist.result import Checklist, Status
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.interpret.report import category_sentence
from eigenlens.diagnostics.interpret.supplementary import (
    SupplementaryCategory,
    SupplementaryVariable,
)
from eigenlens.messages import tr
from eigenlens.report.grid import Badge, Bar, Cell, Figures, Grid, Tone, number, percent
from eigenlens.report.page import Block, Chart, Details
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, sentences

if TYPE_CHECKING:
    from eigenlens.methods.plots import Plots

COUNT, TRUST = "count", "trust"
"""The ids of the two sections."""
_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "advice": "warn"}
_SHOWN, _MAX_LABELS, _MAX_CONTRIBUTORS = 3, 4, 10


def contributions_grid(
    shares: Floats, variables: Sequence[str], names: Sequence[str], *, weights: bool = True
) -> Grid:
    """The variables that make most of the first components. `shares` is components by variables.

    Unless they come from `weights`, they are shares of squared loadings.
    """
    shares = shares[:_SHOWN]
    turns = np.argsort(-shares, axis=1, kind="stable")[:, :_MAX_CONTRIBUTORS].T.ravel()
    chosen = list(dict.fromkeys(turns.tolist()))[:_MAX_CONTRIBUTORS]
    chosen.sort(key=lambda j: (shares[:, j].argmax(), -shares[:, j].max()))
    rows: list[list[Cell]] = [
        [variables[j], *(Figures(percent(share)) for share in shares[:, j])] for j in chosen
    ]
    caption = tr(
        "The share of each component that a variable makes. Were all {n_variables:,} equal, each "
        "would make {share}.",
        n_variables=len(variables),
        share=percentage(1 / len(variables)),
    )
    if not weights:
        caption = tr("Each variable's share of an axis's squared loadings.")
    if len(chosen) < len(variables):
        caption = sentences(caption, tr("The leading {count} are listed.", count=len(chosen)))
    headers = [tr("Variable"), *names[: len(shares)]]
    return Grid(headers, rows, tr("Contributions of the variables"), caption, half=True)


def rules_details(choice: Choice) -> Details:
    """Every rule's k."""
    rules: list[list[Cell]] = [
        [vote.rule, vote.k, None if vote.share is None else Bar(vote.share), vote.note]
        for vote in choice.votes
    ]
    return Details(
        tr("What each rule says"), [Grid([tr("Rule"), "k", tr("Variance"), tr("Note")], rules)]
    )


def checklist_grid(checklist: Checklist) -> Grid:
    """Each item's result."""
    rows: list[list[Cell]] = [
        [
            f"{item.number}. {item.title}",
            Badge(status_word(item.status), _TONES.get(item.status, "plain")),
            sentences(item.measured, item.action),
        ]
        for item in checklist.items
    ]
    return Grid([tr("Check"), tr("Result"), tr("What was measured, and what to do")], rows)


def trend_charts(view: View, plots: "Plots") -> list[Block]:
    """The scores over time, if the rows have times enough."""
    times = view.table.times
    if times is None or len(np.unique(times[~np.isnat(times)][:10_000])) < 10:
        return []
    reading = tr("A slope or a step means that the pattern itself has moved.")
    if view.table.n_rows > 400:
        reading = sentences(
            reading, tr("Lines are means over short spells, and bands their range.")
        )
    return [Chart(plots.trend(), tr("Scores over time"), reading)]


def supplementary_blocks(
    variables: Sequence[SupplementaryVariable],
    categories: Sequence[SupplementaryCategory],
    names: Sequence[str],
    errors: dict[str, dict[str, float]] | None = None,
) -> list[Block]:
    """Where the columns outside the fit lie. `errors` are those of each category's levels."""
    telling = sorted(categories, key=lambda category: -category.eta2.max())[:_MAX_LABELS]
    blocks: list[Block] = [_category(c, names, (errors or {}).get(c.name)) for c in telling]
    if variables:
        rows: list[list[Cell]] = [
            [variable.name, *(Figures(f"{r:z.2f}") for r in variable.correlations[:_SHOWN])]
            for variable in variables
        ]
        headers = [tr("Column"), *names[:_SHOWN]]
        blocks.append(Grid(headers, rows, tr("Correlations with the components")))
    return [Details(tr("Columns that took no part in the fit"), blocks)] if blocks else []


def _category(
    category: SupplementaryCategory, names: Sequence[str], errors: dict[str, float] | None
) -> Grid:
    rows: list[list[Cell]] = [
        [level, int(count), *(Figures(number(c, 3)) for c in centre[:_SHOWN])]
        for level, count, centre in zip(
            category.levels, category.counts, category.centres, strict=True
        )
    ]
    means = [tr("Mean {component}", component=name) for name in names[:_SHOWN]]
    headers = [category.name, tr("Rows"), *means]
    if errors is not None:
        headers.append(tr("Reconstruction error"))
        for row, level in zip(rows, category.levels, strict=True):
            row.append(Bar(errors.get(level, float("nan"))))
    return Grid(headers, rows, caption=category_sentence(category, names))
