"""The report's sections on what the components mean."""

from collections.abc import Sequence

import numpy as np

from eigenlens.diagnostics.interpret.describe import Component, RotatedComponents
from eigenlens.diagnostics.interpret.report import band_sentence, bootstrap_method, first_tie
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import MEANING, Study
from eigenlens.methods.plots import Plots
from eigenlens.methods.review_report import contributions_grid
from eigenlens.persist.model import Tag, score_names
from eigenlens.report.grid import Bar, Cell, Figures, Grid, number, percent
from eigenlens.report.page import Block, Chart, Details, Section
from eigenlens.report.plots.loadings import MAX_COMPONENTS, loading_map
from eigenlens.report.wording import components, interval, sentences


def sections(study: Study, plots: Plots) -> list[Section]:
    """The components in words and pictures, then any rotation of them."""
    found = study.interpretation
    blocks: list[Block] = [
        tr(
            "A component is a pattern in which columns move at once. “A against B” means that A "
            "is high when B is low."
        ),
        _described(found.components, first_tie(found.stability)),
        *_pictures(study, plots),
        *_target(study, plots),
        Details(tr("The leading columns in numbers"), [_leaders(study)]),
    ]
    rotated = [_rotated(study, found.rotated)] if found.rotated else []
    return [Section(tr("What the components mean"), blocks, id=MEANING), *rotated]


def _described(described: Sequence[Component], caption: str = "") -> Grid:
    listed = described[:MAX_COMPONENTS] if len(described) <= MAX_COMPONENTS else described[:6]
    rows: list[list[Cell]] = [
        [component.title, Bar(component.share), component.phrase] for component in listed
    ]
    if rest := described[len(listed) :]:
        held = Bar(sum(component.share for component in rest))
        rows.append(
            [tr("{n} more", n=len(rest)), held, tr("smaller patterns, listed in loadings.csv")]
        )
    return Grid([tr("Component"), tr("Variance"), tr("What it is")], rows, caption=caption)


def _pictures(study: Study, plots: Plots) -> list[Block]:
    loadings = Chart(plots.loadings(), tr("Loadings"), _how_to_read(study))
    if study.is_spectrum or plots.dimensions < 2:
        return [loadings]
    reading = tr(
        "Arrows that point the same way rise together, and opposite ones move against each other. "
        "One that reaches the circle is fully shown here."
    )
    if len(study.labels) > 14:
        reading = sentences(reading, tr("Grey dots are the other columns."))
    if study.interpretation.supplementary:
        reading = sentences(reading, tr("Dashed arrows took no part in the fit."))
    charts: list[Block] = [
        loadings,
        Chart(plots.arrows(), tr("Columns that move together"), reading),
    ]
    names = score_names(study.fit.k)
    return [*charts, contributions_grid(plots.contribution_shares, study.labels, names)]


def _target(study: Study, plots: Plots) -> list[Block]:
    found = study.interpretation.target
    if found is None or found.band is None:
        return []
    title = tr("What goes with {target}", target=found.name)
    reading = band_sentence(found, study.labels, spectral=study.is_spectrum)
    return [Chart(plots.target(), title, reading)]


def _how_to_read(study: Study) -> str:
    if study.is_spectrum:
        return tr("Where a curve is far from zero, that part of the spectrum drives the component.")
    if study.fit.scale is None:
        return tr(
            "How each column moves with each component, in its own units: blue with it, orange "
            "against."
        )
    return tr(
        "How each column moves with each component, as a correlation: blue with it, orange against."
    )


def _leaders(study: Study) -> Grid:
    found = study.interpretation
    stability, placed = found.stability, any(t.unit or t.location for t in study.tags.values())
    rows: list[list[Cell]] = []
    for i, component in enumerate(found.components[:5]):
        for rank, leader in enumerate(component.leading):
            j, bounds = leader.column, None
            if i < len(stability.loadings_low):
                ends = stability.loadings_low[i, j], stability.loadings_high[i, j]
                bounds = Figures(interval(*(_loading(end, study) for end in ends)))
            tag = study.tags.get(study.table.columns[j], Tag())
            place = [tag.unit, tag.location] if placed else []
            shares = found.variables.cos2[i, j], leader.contribution
            numbers = [Figures(_loading(leader.loading, study)), bounds]
            numbers += [Figures(percent(share)) for share in shares]
            rows.append(["" if rank else component.title, leader.label, *place, *numbers])
    headers = [tr("Component"), tr("Column"), *([tr("Unit"), tr("Location")] if placed else [])]
    caption = tr(
        "cos² is the share of the column's variance that the component holds, and the "
        "contribution is the share of the component that the column makes."
    )
    caption = sentences(caption, bootstrap_method(stability))
    return Grid(
        [*headers, tr("Loading"), tr("95% interval"), "cos²", tr("Contribution")], rows, "", caption
    )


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
            figure,
            tr("Rotated loadings"),
            tr("Blue moves with the component, and orange against it."),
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
    return Section(tr("After {method} rotation", method=rotated.method), blocks, id="rotation")
