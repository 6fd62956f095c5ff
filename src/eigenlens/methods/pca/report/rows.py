"""The report's sections on the rows: how they lie, and which stand apart."""

import numpy as np

from eigenlens.diagnostics.interpret.quality import row_quality
from eigenlens.diagnostics.outliers.report import blame, limit_sentences, outlier_kind
from eigenlens.diagnostics.outliers.unusual import ALPHA
from eigenlens.messages import tr
from eigenlens.methods.pca.report.study import ROWS, UNUSUAL, Study
from eigenlens.methods.plots import Plots
from eigenlens.methods.review_report import supplementary_blocks, trend_charts
from eigenlens.persist.model import score_names
from eigenlens.report.grid import Bar, Cell, Figures, Grid, number, percent
from eigenlens.report.page import Block, Bullets, Chart, Details, Section
from eigenlens.report.plots.cloud import MAX_POINTS
from eigenlens.report.plots.view import View
from eigenlens.report.wording import percentage, quotes_values, sentences, spoken

_SHOWN = 3  # components in a table
_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 10


def sections(study: Study, view: View, plots: Plots) -> list[Section]:
    """The scores, then the unusual rows and the reconstruction error."""
    return [
        Section(tr("How the rows lie"), _scores(study, view, plots), id=ROWS),
        Section(tr("Unusual rows"), _unusual(study, plots), id=UNUSUAL),
    ]


def score_chart(study: Study, view: View) -> Chart:
    """The rows on the first two components: the picture that opens the report."""
    reading = tr("Each point is a row; hover over it, or tap it, for its name.")
    reading = reading if quotes_values() else tr("Each point is a row.")
    if view.n_rows > MAX_POINTS:
        sample = tr(
            "These are {n_shown:,} of {n_rows:,}: a sample, and the outliers.",
            n_shown=MAX_POINTS,
            n_rows=view.n_rows,
        )
        reading = sentences(reading, sample)
    plots = Plots(view, study)
    if plots.dimensions > 1:
        reading = sentences(reading, tr("An ellipse would hold 95% of normally distributed rows."))
    return Chart(plots.scores(), tr("Scores"), reading)


def _scores(study: Study, view: View, plots: Plots) -> list[Block]:
    blocks: list[Block] = [
        tr(
            "A row's score says how strongly it shows a component's pattern. Rows that lie close "
            "are alike on the components drawn."
        )
    ]
    if plots.dimensions > 1 and not study.is_spectrum:
        reading = tr("A row that lies in an arrow's direction has a high value in that column.")
        blocks.append(Chart(plots.biplot(), tr("Scores with the leading columns"), reading))
    blocks.append(_weightiest(study, view))
    blocks += trend_charts(view, plots)
    found, names = study.interpretation, score_names(study.fit.k)
    blocks += supplementary_blocks(
        found.supplementary, found.categories, names, found.errors.by_group
    )
    return blocks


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
    headers = [tr("Component"), tr("Row"), tr("Score"), "cos²", tr("Contribution")]
    return Grid(headers, rows, tr("The rows that weigh most"), caption, half=True)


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
            plots.outliers(),
            tr("Outlier map"),
            tr("Dashed lines are the {level} limits.", level=level),
        ),
    ]
    if study.fit.unexplained > 1e-12:
        worst = int(errors.by_variable.argmax())
        columns = tr(
            "The components leave out {total_share} of all the variance, and {column_share} of "
            "that of "
            "{column}.",
            total_share=percentage(errors.total),
            column_share=percentage(errors.by_variable[worst]),
            column=spoken(study.labels[worst]),
        )
        order = np.argsort(-errors.by_variable, kind="stable")[:_SHOWN_COLUMNS]
        names = study.labels
        rows: list[list[Cell]] = [[names[j], Bar(errors.by_variable[j])] for j in order]
        headers = [tr("Column"), tr("Variance left out")]
        blocks.append(Grid(headers, rows, tr("Reconstruction error by column"), columns, half=True))
    limits = limit_sentences(unusual.limits)
    return [*blocks, Details(tr("How the limits are worked out"), [Bullets(limits)])]


def _worst(study: Study) -> list[Block]:
    worst = study.unusual.rows
    if not worst:
        return []
    rows: list[list[Cell]] = [
        [row.name, Figures(number(row.excess, 3)), outlier_kind(row), blame(row)] for row in worst
    ]
    headers = [tr("Row"), tr("Times the limit"), tr("Kind"), tr("Columns responsible")]
    first, rest = rows[:_SHOWN_ROWS], rows[_SHOWN_ROWS:]
    caption = tr("Every row's T² and SPE are in scores.csv.")
    if not rest:
        return [Grid(headers, first, caption=caption)]
    shown = tr(
        "The worst {n_shown} of {n_flagged:,}.", n_shown=len(first), n_flagged=study.n_flagged
    )
    more = Details(tr("The next {n}", n=len(rest)), [Grid(headers, rest)])
    return [Grid(headers, first, caption=sentences(shown, caption)), more]
