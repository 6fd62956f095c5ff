"""A worked PCA as terminal text: each step's formula, then its numbers."""

from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.diagnostics.explain.worked import Worked, WorkedRows
from eigenlens.messages import tr, trn
from eigenlens.persist.model import score_names
from eigenlens.report.grid import Cell, Figures, Grid, counted, percent
from eigenlens.report.terminal import paragraph, table, told_apart
from eigenlens.report.wording import sentences

MAX_ROWS = 30

Step = tuple[str, list[str]]


def worked_text(worked: Worked, row_names: Sequence[str] | None = None) -> str:
    """Every step, numbered. A long table shows its first rows."""
    rows = worked.rows
    if rows is None:
        steps = [_given(worked), *_eigen_steps(worked), _rebuilt_covariance(worked)]
    else:
        names = row_names or [str(i + 1) for i in range(min(len(rows.values), MAX_ROWS))]
        steps = [
            *_centring_steps(worked, rows, names),
            *_eigen_steps(worked),
            *_projection_steps(worked, rows, names),
        ]
    parts = []
    for i, (title, blocks) in enumerate(steps, 1):
        parts += [paragraph(title, f"{i}. "), *blocks]
    return "\n\n".join(parts)


def _centring_steps(worked: Worked, rows: WorkedRows, names: Sequence[str]) -> list[Step]:
    n, columns = len(rows.values), worked.columns
    summary, labels = rows.means[None], [tr("mean")]
    centring = tr("Centred data Z. Subtract each column's mean.")
    if rows.deviations is not None:
        summary, labels = np.vstack([rows.means, rows.deviations]), [*labels, tr("deviation")]
        centring = tr(
            "Centred data Z. Subtract each column's mean, and divide by its standard deviation."
        )
    formula = (
        tr("Correlation matrix C = ZᵀZ / (n − 1).")
        if worked.scaled
        else tr("Covariance matrix C = ZᵀZ / (n − 1).")
    )
    entry = tr(
        "An entry is the sum of the products of two columns of Z, divided by {divisor:,}.",
        divisor=n - 1,
    )
    return [
        (
            tr("Means. Add up each column of the data X and divide by n = {n:,}.", n=n),
            [_matrix(rows.values, names, columns), _matrix(summary, labels, columns)],
        ),
        (centring, [_matrix(rows.centred, names, columns)]),
        (sentences(formula, entry), [_matrix(worked.covariance, columns, columns)]),
    ]


def _given(worked: Worked) -> Step:
    title = tr("Covariance matrix C, as given.")
    if worked.scaled:
        title = tr("Correlation matrix C. Divide each covariance by its two standard deviations.")
    return title, [_matrix(worked.covariance, worked.columns, worked.columns)]


def _eigen_steps(worked: Worked) -> list[Step]:
    names, matrix, shares = score_names(len(worked.eigenvalues)), worked.covariance, worked.ratios
    trace, equation = matrix.trace(), ""
    if len(matrix) == 2:
        product = _short(worked.eigenvalues.prod())
        equation = tr(
            "Here that is λ² − {trace} λ + {product} = 0.", trace=_short(trace), product=product
        )
    cells = zip(names, _cells(worked.eigenvalues), shares, shares.cumsum(), strict=True)
    spectrum: list[list[Cell]] = [
        [name, value, Figures(percent(share, 2)), Figures(percent(total, 2))]
        for name, value, share, total in cells
    ]
    return [
        (
            sentences(
                tr("Eigenvalues: the roots λ of det(C − λI) = 0."),
                equation,
                tr(
                    "Each is the variance along one component, and they add up to C's diagonal, "
                    "{trace}.",
                    trace=_short(trace),
                ),
            ),
            [table(Grid(["", "λ", tr("share"), tr("cumulative")], spectrum))],
        ),
        (
            tr(
                "Unit eigenvectors V. Solve (C − λI) v = 0 for each λ, and divide v by its "
                "length. −v is as right as v; here the largest entry is made positive."
            ),
            [_matrix(worked.eigenvectors.T, worked.columns, names)],
        ),
    ]


def _projection_steps(worked: Worked, rows: WorkedRows, names: Sequence[str]) -> list[Step]:
    terms = zip(rows.centred[0], worked.eigenvectors[0], strict=True)
    example = " + ".join(f"{_factor(z)} × {_factor(v)}" for z, v in terms)
    back = (
        tr("Reconstruction: T Vᵀ × deviation + mean.")
        if worked.scaled
        else tr("Reconstruction: T Vᵀ + mean.")
    )
    return [
        (
            tr(
                "Projection T = Z V, on the first {components}. The first row's PC1 is {example} "
                "= {score}.",
                components=counted(worked.k, "component"),
                example=example,
                score=_short(rows.scores[0, 0]),
            ),
            [_matrix(rows.scores, names, score_names(worked.k))],
        ),
        (
            sentences(back, _loss(worked)),
            [_matrix(rows.rebuilt, names, worked.columns)],
        ),
    ]


def _rebuilt_covariance(worked: Worked) -> Step:
    title = tr(
        "Reconstruction: V Λ Vᵀ, from the first {components}.",
        components=counted(worked.k, "component"),
    )
    grid = _matrix(worked.rebuilt_covariance, worked.columns, worked.columns)
    return sentences(title, _loss(worked)), [grid]


def _loss(worked: Worked) -> str:
    lost = float(worked.ratios[worked.k :].sum())
    if not lost:
        return tr("Nothing is lost.")
    return tr(
        "It leaves out {lost} of the variance: the discarded eigenvalues' share.",
        lost=percent(lost, 2),
    )


def _matrix(values: Floats, row_names: Sequence[str], columns: Sequence[str]) -> str:
    shown = values[:MAX_ROWS]
    cells = zip(told_apart(row_names, 24), *(_cells(column) for column in shown.T), strict=False)
    lines = [list(line) for line in cells]
    hidden = len(values) - len(shown)
    more = trn("... and {n:,} more row", "... and {n:,} more rows", hidden) if hidden else ""
    return table(Grid(["", *told_apart(columns, 16)], lines, caption=more))


def _cells(column: Floats) -> list[Figures]:
    """One count of decimals a column: four, more for small numbers, and no needless zeros."""
    size = float(np.abs(column).max())
    if size and not 1e-6 <= size < 1e12:
        return [Figures(f"{value:.4e}") for value in column]
    decimals = max(4, 3 - int(np.floor(np.log10(size or 1.0))))
    while decimals and (column.round(decimals - 1) == column.round(decimals)).all():
        decimals -= 1
    return [Figures(f"{value:z.{decimals}f}") for value in column]


def _short(value: float) -> str:
    return _cells(np.array([value]))[0].text


def _factor(value: float) -> str:
    text = _short(value)
    return f"({text})" if text.startswith("-") else text
