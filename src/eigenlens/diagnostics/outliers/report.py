"""The sentences on unusual rows, and on the limits that they pass."""

import numpy as np

from eigenlens.diagnostics.outliers.unusual import MIN_CAUSE, Cause, RowLimits, UnusualRow
from eigenlens.messages import marked, tr
from eigenlens.report.grid import number
from eigenlens.report.wording import spoken

_KINDS = {
    "extreme": marked("extreme"),
    "off the pattern": marked("off the pattern"),
    "extreme and off the pattern": marked("extreme and off the pattern"),
}


def outlier_kind(row: UnusualRow) -> str:
    """Which limits a row passes, in words."""
    return tr(_KINDS[row.kind])


def blame(row: UnusualRow, most: int | None = None) -> str:
    """The columns responsible for a row, or the first `most` of them."""
    causes = tr("; ").join(_cause(cause, row) for cause in row.causes[:most])
    if row.causes[0].share < MIN_CAUSE:
        return tr("no single column explains it, though {causes}", causes=causes)
    return causes


def limit_sentences(limits: RowLimits) -> list[str]:
    """The limits of T² and SPE with their formulas, or why there are none."""
    t2 = tr("T² limit: unavailable, as it needs two rows more than components.")
    spe = tr("SPE limit: unavailable, as the components leave no residual.")
    return [
        _limit("T²", limits.t2, limits.t2_formula) if limits.t2 else t2,
        _limit("SPE", limits.spe, limits.spe_formula) if limits.spe else spe,
    ]


def _limit(statistic: str, limit: float, formula: str) -> str:
    return tr(
        "{statistic} limit {limit} = {formula}.",
        statistic=statistic,
        limit=number(limit, 6),
        formula=formula,
    )


def _cause(cause: Cause, row: UnusualRow) -> str:
    # A sensor with a large offset needs enough digits for the two values to differ.
    size, difference = abs(cause.value), abs(cause.value - cause.expected)
    digits = int(np.clip(np.log10(size / difference) + 3, 3, 14)) if size and difference else 3
    template = (
        marked("{column} is {value} where {usual} is average")
        if row.kind == "extreme"
        else marked("{column} is {value} where {usual} is expected")
    )
    value, usual = _figures(cause.value, digits + 1), _figures(cause.expected, digits)
    return tr(template, column=spoken(cause.label), value=value, usual=usual)


def _figures(value: float, digits: int) -> str:
    """So many significant digits, and every whole one: 47943 is not 47940."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits, len(str(round(abs(value)))))}g}"
