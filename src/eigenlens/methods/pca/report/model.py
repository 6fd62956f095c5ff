"""The report's sections on the model itself: how many components, and whether to trust it."""

from eigenlens.diagnostics.interpret.report import (
    bootstrap_method,
    suitability_sentences,
    target_summary,
)
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import Study
from eigenlens.methods.plots import Plots
from eigenlens.methods.review_report import (
    COUNT,
    TRUST,
    checklist_grid,
    count_blocks,
    rules_details,
)
from eigenlens.report.grid import Bar, Cell, Figures, Grid, number, percent
from eigenlens.report.page import Block, Bullets, Details, Section
from eigenlens.report.wording import interval

_MAX_EIGENVALUES = 20


def sections(study: Study, plots: Plots) -> list[Section]:
    """The evidence for k, then the checklist."""
    return [
        Section(tr("How many components"), _count(study, plots), id=COUNT),
        Section(tr("Can the model be trusted"), _trust(study), id=TRUST),
    ]


def _count(study: Study, plots: Plots) -> list[Block]:
    choice = study.choice
    return [
        *count_blocks(choice, study.fit.k, plots),
        rules_details(choice),
        Details(tr("Eigenvalues"), [_eigenvalues(study)]),
    ]


def _eigenvalues(study: Study) -> Grid:
    shares, stability = study.choice.ratios, study.interpretation.stability
    intervals = [
        Figures(interval(number(low), number(high))) for low, high in stability.eigenvalues
    ]
    rows: list[list[Cell]] = [
        [
            f"PC{i + 1}" if i < study.fit.k else tr("PC{number} (not kept)", number=i + 1),
            share * study.fit.total_variance,
            intervals[i] if i < len(intervals) else None,
            Figures(percent(share, 2)),
            Bar(shares[: i + 1].sum()),
        ]
        for i, share in enumerate(shares[: min(study.fit.k + 3, _MAX_EIGENVALUES)])
    ]
    headers = [
        tr("Component"),
        tr("Eigenvalue"),
        tr("95% interval"),
        tr("Variance"),
        tr("Cumulative"),
    ]
    return Grid(headers, rows, caption=bootstrap_method(stability))


def _trust(study: Study) -> list[Block]:
    found = study.interpretation
    suitability = found.suitability
    remarks = suitability_sentences(suitability)
    if found.target:
        remarks.append(target_summary(found.target, too_few=study.too_few))
    pairs: list[list[Cell]] = [
        [pair.first, pair.second, Figures(f"{pair.correlation:.3f}")]
        for pair in suitability.collinear
    ]
    collinear = Grid([tr("Column"), tr("Nearly repeats"), tr("Correlation")], pairs)
    return [
        checklist_grid(study.checklist),
        Bullets(remarks),
        Details(tr("The most collinear columns"), [collinear]) if len(pairs) > 1 else None,
    ]
