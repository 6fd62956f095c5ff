"""The report's parts on the number of components and the checklist, for any method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.checklist.report import status_word
from eigenlens.diagnostics.checklist.result import Checklist, Status
from eigenlens.diagnostics.choose_k.report import explanation, relation_sentences
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.interpret.report import category_sentence
from eigenlens.diagnostics.interpret.supplementary import (
    SupplementaryCategory,
    SupplementaryVariable,
)
from eigenlens.messages import setting, tr, trn
from eigenlens.report.grid import Badge, Bar, Cell, Figures, Grid, Tone, number, percent
from eigenlens.report.page import Block, Chart, Details, Fact, Finding
from eigenlens.report.plots.view import View
from eigenlens.report.wording import components, percentage, sentences

if TYPE_CHECKING:
    from eigenlens.methods.plots import Plots

COUNT, TRUST = "count", "trust"
"""The ids of the two sections."""
_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "advice": "warn"}
_MAX_RELATIONS = 3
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


def count_blocks(choice: Choice, k: int, plots: "Plots", *, kaiser: bool = True) -> list[Block]:
    """The recommendation, and the curves behind it. `kaiser` says that the scree has that line."""
    headline = tr("Recommended: {components}.", components=components(choice.k))
    why = sentences(explanation(choice.grounds), tr("This model keeps {k}.", k=k))
    levelling = tr(
        "Where the line levels off, the rest is mostly noise. A component above Kaiser's line "
        "holds more than an average column."
    )
    scree = Chart(plots.eigenvalues(), tr("Scree plot"), levelling if kaiser else "")
    if not (choice.holdout or choice.task or kaiser):
        return [Finding(headline, why), scree]
    reading = [tr("The dotted line is this model.")]
    if choice.holdout:
        reading.append(
            tr(
                "Held-out error is that of guessing hidden cells; once it rises, further "
                "components only fit noise."
            )
        )
    if choice.task:
        reading.append(
            tr("The task is to predict {target}, and higher is better.", target=choice.task.target)
        )
    if choice.recall:
        reading.append(
            tr("Neighbours kept are what a search for similar rows would still find in the scores.")
        )
    gains = Chart(plots.against_k(), tr("What each further component brings"), sentences(*reading))
    return [Finding(headline, why), scree, gains]


def checklist_fact(checklist: Checklist) -> Fact:
    """Whether the model passes, or how many checks it fails."""
    statuses = [item.status for item in checklist.items]
    checked, failed = len(statuses) - statuses.count("not checked"), statuses.count("fail")
    if not failed:
        return Fact(tr("Passes"), tr("the checklist"), "good")
    count = tr("{n_failed} of {n_checked}", n_failed=failed, n_checked=checked)
    return Fact(count, tr("checks failed"), "bad")


def relation_findings(
    choice: Choice, columns: Sequence[str], labels: Sequence[str]
) -> list[Finding]:
    """The totals, copies and other columns that the rest determine."""
    if not (told := relation_sentences(choice.relations, labels)):
        return []
    first, *others = told[:_MAX_RELATIONS]
    more = len(told) - _MAX_RELATIONS
    rest = trn("There is {n:,} more such relation.", "There are {n:,} more such relations.", more)
    last = rest if more > 0 else _twice(choice, columns)
    return [Finding(first, sentences(*others, last), section=TRUST)]


def _twice(choice: Choice, columns: Sequence[str]) -> str:
    """How to keep totals and copies from adding their parts' weight a second time."""
    relations = choice.relations
    kinds = ("sum", "mean", "copy", *["formula"] * (len(relations) == 1))
    # Of three columns, one may as well be the others' difference; that one would stand last.
    plain = [one for one in relations if len(one.others) != 2 or one.column > max(one.others)]
    derived = [columns[one.column] for one in plain if one.kind in kinds]
    if not derived or len(columns) - len(derived) < 2:
        return ""
    return tr(
        "That counts the same thing twice, which {setting} avoids.",
        setting=setting("supplementary", ",".join(derived)),
    )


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
