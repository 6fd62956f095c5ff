"""Whether a table's numbers have a decimal point or a decimal comma."""

from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import Header, text_cells
from eigenlens.io.infer.cells import FOREIGN, GROUPED, PLAIN, read_numbers
from eigenlens.messages import setting, tr
from eigenlens.table.schema import Schema

_MAX_SAMPLED_COLUMNS = 2000


def find_decimal(
    rows: Sequence[Sequence[str]], separator: str, header: Header, saved: Schema | None
) -> tuple[str, str | None]:
    """The decimal mark of some rows, and a note if that took a judgement.

    Numbers such as 1,5 or 0.250 settle it. Where every one reads both ways, as 1,234 does, the
    size of the numbers that a `saved` model was fitted on does.
    """
    width = min(max([1, *map(len, rows)]), _MAX_SAMPLED_COLUMNS)
    cells = text_cells(rows, width)
    commas_usual = separator == ";" or (saved and saved.decimal == "," and separator != ",")
    if not commas_usual and not cells.str.contains(",", literal=True).any():
        return ".", None
    readings = {mark: read_numbers(cells, other) for mark, other in (".,", ",.")}
    votes = {mark: np.count_nonzero(kinds == FOREIGN) for mark, (_, kinds) in readings.items()}
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark]), None
    mark, other = (",", ".") if (readings[","][1] == GROUPED).any() else (".", ",")
    values, kinds = (found.reshape(-1, width) for found in readings[mark])
    if not (doubtful := kinds == GROUPED).any():
        return saved.decimal if saved else ".", None
    if saved:
        excess = (np.abs(values) / _sizes(header, saved, width))[doubtful]
        if len(excess := excess[np.isfinite(excess)]):
            # Read as thousands, the cells are 1,000 times what they are as fractions.
            return mark if np.median(excess) > 1000**0.5 else other, None
        if saved.decimal == mark:
            return mark, None
    # A column with three fixed decimals holds no bare whole numbers; one with thousands does.
    bare = np.count_nonzero(((kinds == PLAIN) & (values > 0))[:, doubtful.any(axis=0)])
    example = cells[int(doubtful.argmax())].strip()
    if not bare and separator == ";":
        return mark, _fractions_note(example, other)
    if saved or mark == separator or (bare >= 3 and doubtful.sum() >= 10):
        return other, _thousands_note(example, mark)
    raise InputError(
        tr(
            "{example!r} may be a fraction or have a thousands separator, and no other number "
            "settles it; give {as_fraction} for a fraction or {as_thousands} for thousands",
            example=example,
            as_fraction=setting("decimal", mark),
            as_thousands=setting("decimal", other),
        )
    )


def _sizes(header: Header, saved: Schema, width: int) -> Floats:
    """How large each column's readings were at the fit; NaN where that is not known."""
    spans = {column.name: column.span for column in saved.columns if column.span}
    by_place = header.positional or saved.positional
    names = (
        saved.match(header.names, positional=header.positional)
        if by_place
        else saved.respelled(header.names)
    )
    sizes = [max(map(abs, spans.get(name, [0.0]))) or np.nan for name in names]
    return np.array([*sizes, *[np.nan] * width][:width])


def _thousands_note(example: str, mark: str) -> str:
    return tr(
        "{example!r} and the like were read as thousands; if they are not, give {as_fraction}.",
        example=example,
        as_fraction=setting("decimal", mark),
    )


def _fractions_note(example: str, other: str) -> str:
    return tr(
        "{example!r} and the like were read as fractions; if they are not, give {as_thousands}.",
        example=example,
        as_thousands=setting("decimal", other),
    )
