"""The report's sections on the rows: how they lie, and which stand apart."""

import numpy as np

from eigenlens.diagnostics.interpret.quality import row_quality
from eigenlens.diagnostics.interpret.supplementary import SupplementaryCategory
from eigenlens.diagnostics.outliers.unusual import ALPHA
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import ROWS, UNUSUAL, Study
from eigenlens.report.grid import Bar, Cell, Figures, Grid, number, percent
from eigenlens.report.page import Block, Bullets, Chart, Details, Section
from eigenlens.report.plots.accessor import Plots
from eigenlens.report.plots.cloud import MAX_POINTS
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, spoken

_SHOWN = 3  # components in a table
_SHOWN_ROWS = 5
_MAX_LABELS = 4


def sections(study: Study, view: View, plots: Plots) -> list[Section]:
    """The scores, then the unusual rows and the reconstruction error."""
    return [
        Section(ROWS, _scores(study, view, plots)),
        Section(UNUSUAL, _unusual(study, plots)),
    ]


def score_chart(study: Study, view: View) -> Chart:
    """The rows on the first two components: the picture that opens the report."""
    reading = tr("Each point is a row; hover over it, or tap it, for its name.")
    if view.n_rows > MAX_POINTS:
        reading += tr(
            " These are {max_points:,} of {n_rows:,}: a sample, and the outliers.",
            max_points=MAX_POINTS,
            n_rows=view.n_rows,
        )
    plots = Plots(view, study)
    if plots.dimensions > 1:
        reading += tr(" An ellipse would hold 95% of normally distributed rows.")
    return Chart(plots.scores(), "Scores", reading)


def _scores(study: Study, view: View, plots: Plots) -> list[Block]:
    blocks: list[Block] = [
        tr(
            "A row's score says how strongly it shows a component's pattern. Rows that lie close "
            "are alike on the components drawn."
        )
    ]
    if plots.dimensions > 1:
        reading = tr("A row that lies in an arrow's direction has a high value in that column.")
        blocks.append(Chart(plots.biplot(), tr("Scores with the leading columns"), reading))
    if plots.dimensions > 2:
        blocks.append(Chart(plots.scores3d(), tr("With the third component")))
    times = view.table.times
    if times is not None and len(np.unique(times[~np.isnat(times)][:10_000])) >= 10:
        reading = tr("A slope or a step means that the pattern itself has moved.")
        if view.table.n_rows > 400:
            reading += tr(" Lines are means over short spells, and bands their range.")
        blocks.append(Chart(plots.trend(), tr("Scores over time"), reading))
    if labels := _labels(study):
        blocks.append(Details(tr("Columns that took no part in the fit"), labels))
    return [*blocks, Details(tr("The rows that weigh most"), [_weightiest(study, view)])]


def _labels(study: Study) -> list[Block]:
    found, k = study.interpretation, min(study.fit.k, _SHOWN)
    telling = sorted(found.categories, key=lambda category: -category.eta2.max())
    blocks: list[Block] = [_category(study, category) for category in telling[:_MAX_LABELS]]
    if found.supplementary:
        rows: list[list[Cell]] = [
            [variable.name, *(Figures(f"{r:z.2f}") for r in variable.correlations[:k])]
            for variable in found.supplementary
        ]
        headers = ["Column", *(f"PC{i + 1}" for i in range(k))]
        blocks.append(Grid(headers, rows, tr("Correlations with the components")))
    return blocks


def _category(study: Study, category: SupplementaryCategory) -> Grid:
    k = min(study.fit.k, _SHOWN)
    errors = study.interpretation.errors.by_group.get(category.name, {})
    rows: list[list[Cell]] = [
        [
            level,
            int(count),
            *(Figures(number(c, 3)) for c in centre[:k]),
            Bar(errors.get(level, np.nan)),
        ]
        for level, count, centre in zip(
            category.levels, category.counts, category.centres, strict=True
        )
    ]
    headers = [
        category.name,
        "Rows",
        *(f"Mean PC{i + 1}" for i in range(k)),
        "Reconstruction error",
    ]
    return Grid(headers, rows, caption=category.sentence)


def _weightiest(study: Study, view: View) -> Grid:
    rows: list[list[Cell]] = []
    for i in range(min(study.fit.k, _SHOWN)):
        size = -np.abs(np.nan_to_num(view.scores[:, i]))
        top = np.argpartition(size, min(2, len(size) - 1))[:3]
        top = top[np.argsort(size[top], kind="stable")]
        quality = row_quality(study.fit, view.table.values[top])
        for rank, row in enumerate(top):
            shares = (
                Figures(percent(part[rank, i])) for part in (quality.cos2, quality.contributions)
            )
            rows.append(
                ["" if rank else f"PC{i + 1}", view.name(row), quality.scores[rank, i], *shares]
            )
    caption = tr(
        "cos² is the share of the row's distance from the centre that lies along the component, "
        "and the contribution is the share of the component that the row makes."
    )
    return Grid(["Component", "Row", "Score", "cos²", "Contribution"], rows, caption=caption)


def _unusual(study: Study, plots: Plots) -> list[Block]:
    unusual, errors = study.unusual, study.interpretation.errors
    level = percent(1 - ALPHA, 0)
    blocks: list[Block] = [
        tr(
            "A row is extreme (high T²) if it follows the usual pattern but goes far along it. It "
            "is off the pattern (high SPE) if its columns do not agree as they usually do, which "
            "often means a faulty reading."
        ),
        *_worst(study),
        Chart(
            plots.outliers(), "Outlier map", tr("Dashed lines are the {level} limits.", level=level)
        ),
    ]
    if study.fit.unexplained > 1e-12:
        reading = tr("The darker a row, the more of it the components miss.")
        spread = tr("A long tail to the right is a set of rows that the model does not describe.")
        worst = int(errors.by_variable.argmax())
        columns = tr(
            "The components leave out {total} of all the variance, and {by_variable} of that of "
            "{labels}.",
            total=percentage(errors.total),
            by_variable=percentage(errors.by_variable[worst]),
            labels=spoken(study.labels[worst]),
        )
        blocks += [
            Chart(plots.errors(), tr("Where the model fits badly"), reading),
            Chart(plots.error_histogram(), tr("Reconstruction error by row"), spread),
            Chart(plots.error_by_column(), tr("Reconstruction error by column"), columns),
        ]
    limits = [
        f"{name} limit: {formula}."
        if limit is None
        else f"{name} limit {number(limit, 6)} = {formula}."
        for name, limit, formula in (
            ("T²", unusual.limits.t2, unusual.limits.t2_formula),
            ("SPE", unusual.limits.spe, unusual.limits.spe_formula),
        )
    ]
    return [*blocks, Details(tr("How the limits are worked out"), [Bullets(limits)])]


def _worst(study: Study) -> list[Block]:
    worst = study.unusual.rows
    if not worst:
        return []
    rows: list[list[Cell]] = [
        [row.name, Figures(number(row.excess, 3)), row.kind, row.blame()] for row in worst
    ]
    headers = ["Row", tr("Times the limit"), "Kind", "Columns responsible"]
    first, rest = rows[:_SHOWN_ROWS], rows[_SHOWN_ROWS:]
    caption = tr("Every row's T² and SPE are in scores.csv.")
    if rest:
        caption = tr(
            "The worst {n_first} of {n_flagged:,}. {caption}",
            n_first=len(first),
            n_flagged=study.n_flagged,
            caption=caption,
        )
    more = Details(f"The next {len(rest)}", [Grid(headers, rest)]) if rest else None
    return [Grid(headers, first, caption=caption), more]
