"""The sentences on unusual rows, and on the limits that they pass."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import bdtrc

from eigenlens.diagnostics.outliers.group import Contrast
from eigenlens.diagnostics.outliers.sensitivity import OutlierSensitivity
from eigenlens.diagnostics.outliers.unusual import MIN_CAUSE, Cause, RowLimits, Unusual, UnusualRow
from eigenlens.diagnostics.statement import Statement, Templates, worded
from eigenlens.errors import listing
from eigenlens.messages import marked, tr, trn
from eigenlens.persist.model import Tag
from eigenlens.report.grid import number
from eigenlens.report.page import Finding
from eigenlens.report.wording import column_labels, quotes_values, sentences, series, spoken

_KINDS = {
    "extreme": marked("extreme"),
    "off the pattern": marked("off the pattern"),
    "extreme and off the pattern": marked("extreme and off the pattern"),
}
_MAX_NAMED = 3
_FAR = 3  # times its limit: further than chance takes one row in a million
_MASKING = 100  # rows; among fewer, a far row widens the limits too much to get that far
_SIGNIFICANT = 0.05

INFLUENCES: Templates = {
    "turn": lambda rows, size, angle: tr(
        "Leaving out {rows} turns {axes} by {angle:.0f}°.",
        rows=named_rows(rows),
        axes=leading_axes(size),
        angle=angle,
    ),
    "tail turn": lambda rows, row_share, size, angle: tr(
        "Leaving out the outlying {row_share} of the rows, led by {rows}, turns {axes} by "
        "{angle:.0f}°.",
        row_share=row_share,
        rows=series(rows[:_MAX_NAMED]),
        axes=leading_axes(size),
        angle=angle,
    ),
    "dominate": lambda rows, share: trn(
        "{rows} makes {share} of PC1's variance.",
        "{rows} make {share} of PC1's variance.",
        len(rows),
        rows=named_rows(rows),
        share=share,
    ),
    "group": lambda rows: tr(
        "{n:,} rows form a group of their own, well apart from the rest: {rows}.",
        n=len(rows),
        rows=listing(rows, _MAX_NAMED),
    ),
}


def named_rows(rows: Sequence[str]) -> str:
    """Some far rows by name. They have no count, which would compete with that of unusual rows."""
    if len(rows) <= _MAX_NAMED:
        return series(rows)
    return tr("{rows} and other outlying rows", rows=tr(", ").join(rows[:_MAX_NAMED]))


def leading_axes(size: int) -> str:
    """PC1, or the space of the first components."""
    return "PC1" if size == 1 else tr("the space of PC1 to PC{last}", last=size)


def beyond_chance(count: int, n_rows: int, rate: float) -> bool:
    """Whether so many rows pass limits that healthy ones pass at this rate.

    The limits are exact only for Gaussian rows, so a long table may miss their rate by a half.
    """
    return count > max(1.5 * rate * n_rows, 1) and bool(
        bdtrc(count - 1, n_rows, rate) < _SIGNIFICANT
    )


def unusual_finding(
    unusual: Unusual,
    count: int,
    n_rows: int,
    far: OutlierSensitivity | None,
    tags: Mapping[str, Tag],
    section: str,
) -> Finding:
    """The one statement on unusual rows: how many, the worst, and what they do to the axes."""
    influence = far and far.influence
    effect = worded([influence], INFLUENCES) if influence else ""
    if far and far.group:
        return _group_finding(unusual, far, tags, section)
    if not unusual.limits.chance:
        few = tr("There are too few rows for this many components to tell which are unusual.")
        return Finding(effect or few, "", "warn" if effect else "plain", section)
    if not count or not unusual.rows:
        if far and far.rows and (influence or n_rows < _MASKING):
            hidden = tr("Some rows lie far from the rest, and widen the limits enough to hide.")
            named = tr("They are {rows}.", rows=named_rows(far.rows))
            return Finding(hidden, effect or named, "warn", section)
        return Finding(tr("No row is unusual."), "", "good", section)
    worst, expected = unusual.rows[0], unusual.limits.chance * n_rows
    detail = tr("The furthest out is {row}: {cause}.", row=worst.name, cause=blame(worst, 1))
    if beyond_chance(count, n_rows, unusual.limits.chance):
        headline = tr(
            "{n:,} of {n_rows:,} rows are unusual, where chance would give about {expected:,.0f}.",
            n=count,
            n_rows=n_rows,
            expected=max(expected, 1),
        )
    elif worst.excess > _FAR or influence or (far and far.rows and n_rows < _MASKING):
        headline = trn(
            "{n:,} of {n_rows:,} rows is unusual, and lies further out than chance would take it.",
            "{n:,} of {n_rows:,} rows are unusual, and some lie further out than chance would "
            "take them.",
            count,
            n_rows=n_rows,
        )
    else:
        headline = trn(
            "{n:,} of {n_rows:,} rows is unusual, as chance allows.",
            "{n:,} of {n_rows:,} rows are unusual, as chance allows.",
            count,
            n_rows=n_rows,
        )
        return Finding(headline, detail, section=section)
    if unusual.spell:
        detail = sentences(_spells(*unusual.spell), detail)
    return Finding(headline, sentences(detail, effect), "warn", section)


def _group_finding(
    unusual: Unusual, far: OutlierSensitivity, tags: Mapping[str, Tag], section: str
) -> Finding:
    """What sets the group apart and when, and a wilder row that it would otherwise hide."""
    details = [_contrast(contrast, tags) for contrast in far.group]
    if unusual.spell and set(unusual.spell) <= set(far.rows):
        details.append(_spells(*unusual.spell))
    details += [
        tr("Of all rows, the furthest out is {row}: {cause}.", row=row.name, cause=blame(row, 1))
        for row in unusual.rows[:1]
        if row.excess > _FAR and row.name not in far.rows
    ]
    headline = worded([Statement("group", rows=far.rows)], INFLUENCES)
    return Finding(headline, sentences(*details), "warn", section)


def _spells(first: str, last: str) -> str:
    return tr("They come in spells, the longest from {first} to {last}.", first=first, last=last)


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


def _contrast(contrast: Contrast, tags: Mapping[str, Tag]) -> str:
    digits = _digits(contrast.within, contrast.outside)
    return tr(
        "In them {column} averages {within}, against {outside}.",
        column=spoken(column_labels([contrast.column], tags)[0]),
        within=_figures(contrast.within, digits),
        outside=_figures(contrast.outside, digits),
    )


def _digits(value: float, usual: float) -> int:
    """A sensor with a large offset needs enough digits for the two values to differ."""
    size, difference = abs(value), abs(value - usual)
    return int(np.clip(np.log10(size / difference) + 3, 3, 14)) if size and difference else 3


def _limit(statistic: str, limit: float, formula: str) -> str:
    return tr(
        "{statistic} limit {limit} = {formula}.",
        statistic=statistic,
        limit=number(limit, 6),
        formula=formula,
    )


def _cause(cause: Cause, row: UnusualRow) -> str:
    if not quotes_values():
        side = (
            marked("{column} is high")
            if cause.value > cause.expected
            else marked("{column} is low")
        )
        return tr(side, column=spoken(cause.label))
    digits = _digits(cause.value, cause.expected)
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
