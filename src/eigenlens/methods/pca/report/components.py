"""The report's sections on what the components mean."""

from collections.abc import Sequence

import numpy as np

from eigenlens.diagnostics.interpret.describe import Component, RotatedComponents
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import MEANING, Study
from eigenlens.persist.model import Tag
from eigenlens.report.grid import Bar, Cell, Figures, Grid, number, percent
from eigenlens.report.page import TALL_INCHES, Block, Chart, Details, Section
from eigenlens.report.plots.accessor import Plots
from eigenlens.report.plots.loadings import MAX_COMPONENTS, MAX_VARIABLES, loading_map
from eigenlens.report.wording import components


def sections(study: Study, plots: Plots) -> list[Section]:
    """The components in words and pictures, then any rotation of them."""
    found = study.interpretation
    blocks: list[Block] = [
        tr(
            "A component is a pattern in which columns move at once. “A against B” means that A "
            "is high when B is low."
        ),
        _described(found.components, found.stability.sentences[:1]),
        *_pictures(study, plots),
        Details(tr("The leading columns in numbers"), [_leaders(study)]),
    ]
    rotated = [_rotated(study, found.rotated)] if found.rotated else []
    return [Section(MEANING, blocks), *rotated]


def _described(described: Sequence[Component], remarks: Sequence[str] = ()) -> Grid:
    listed = described[:MAX_COMPONENTS] if len(described) <= MAX_COMPONENTS else described[:6]
    rows: list[list[Cell]] = [
        [component.title, Bar(component.share), component.phrase] for component in listed
    ]
    if rest := described[len(listed) :]:
        held = Bar(sum(component.share for component in rest))
        rows.append([f"{len(rest)} more", held, tr("smaller patterns, listed in loadings.csv")])
    return Grid(["Component", "Variance", tr("What it is")], rows, caption=" ".join(remarks))


def _pictures(study: Study, plots: Plots) -> list[Block]:
    loadings = Chart(plots.loadings(), "Loadings", _how_to_read(study))
    if study.is_spectrum or plots.dimensions < 2:
        return [loadings]
    reading = tr(
        "Arrows that point the same way rise together, and opposite ones move against each other. "
        "One that reaches the circle is fully shown here."
    )
    reading += tr(" Grey dots are the other columns.") if len(study.labels) > 14 else ""
    if study.interpretation.supplementary:
        reading += tr(" Dashed arrows took no part in the fit.")
    charts: list[Block] = [
        loadings,
        Chart(plots.arrows(), tr("Columns that move together"), reading),
    ]
    if loadings.figure.get_figheight() > TALL_INCHES:
        reading = tr(
            "Outside the grey ring a column rises with the component, and inside it falls."
        )
        charts.append(Chart(plots.radar(), tr("The first three components"), reading))
    return charts


def _how_to_read(study: Study) -> str:
    if study.is_spectrum:
        return tr("Where a curve is far from zero, that part of the spectrum drives the component.")
    meaning = tr("in its own units") if study.fit.scale is None else "as a correlation"
    text = tr(
        "How each column moves with each component, {meaning}: blue with it, orange against.",
        meaning=meaning,
    )
    if len(study.labels) > MAX_VARIABLES:
        text += tr(
            " These are the {max_variables} leading columns of {n_labels:,}.",
            max_variables=MAX_VARIABLES,
            n_labels=len(study.labels),
        )
    return text


def _leaders(study: Study) -> Grid:
    found = study.interpretation
    stability, placed = found.stability, any(t.unit or t.location for t in study.tags.values())
    rows: list[list[Cell]] = []
    for i, component in enumerate(found.components[:5]):
        for rank, leader in enumerate(component.leading):
            j, interval = leader.column, None
            if i < len(stability.loadings_low):
                ends = stability.loadings_low[i, j], stability.loadings_high[i, j]
                interval = Figures(" to ".join(_loading(end, study) for end in ends))
            tag = study.tags.get(study.table.columns[j], Tag())
            place = [tag.unit, tag.location] if placed else []
            shares = found.variables.cos2[i, j], leader.contribution
            numbers = [Figures(_loading(leader.loading, study)), interval]
            numbers += [Figures(percent(share)) for share in shares]
            rows.append(["" if rank else component.title, leader.label, *place, *numbers])
    headers = ["Component", "Column", *(["Unit", "Location"] if placed else [])]
    caption = tr(
        "cos² is the share of the column's variance that the component holds, and the "
        "contribution is the share of the component that the column makes. {method}",
        method=stability.method,
    )
    return Grid([*headers, "Loading", "95% interval", "cos²", "Contribution"], rows, "", caption)


def _loading(value: float, study: Study) -> str:
    return number(float(value), 3) if study.fit.scale is None else f"{value:z.2f}"


def _rotated(study: Study, rotated: RotatedComponents) -> Section:
    names = [f"{c.label} {c.name}".strip() for c in rotated.components]
    figure = loading_map(rotated.rotation.loadings[:5], study.labels, names)
    blocks: list[Block] = [
        tr(
            "The same {components}, turned so that each column belongs to few of them. Their "
            "scores, of variance 1, follow the others in scores.csv.",
            components=components(study.fit.k),
        ),
        _described(rotated.components),
        Chart(
            figure, "Rotated loadings", tr("Blue moves with the component, and orange against it.")
        ),
    ]
    between = rotated.rotation.correlations[:6, :6]
    if np.abs(between - np.eye(len(between))).max() > 0.005:
        listed = names[: len(between)]
        rows: list[list[Cell]] = [
            [a, *(Figures(f"{r:z.2f}") for r in line)]
            for a, line in zip(listed, between, strict=True)
        ]
        blocks.append(Grid(["", *listed], rows, tr("Correlations between them"), half=True))
    return Section(f"After {rotated.method} rotation", blocks)
