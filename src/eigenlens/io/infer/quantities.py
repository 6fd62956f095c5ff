"""Columns of numbers that each carry the same unit, such as 12 kg or 35元."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from eigenlens.errors import InputError, listing
from eigenlens.io.formats.sheet import Sheet
from eigenlens.io.infer.cells import BLANK, CODE, stacked
from eigenlens.io.infer.units import CELL_UNIT
from eigenlens.io.rows import Block
from eigenlens.messages import setting, tr

_NUMBER = r"^\s*(?:[<>≤≥]=? ?)?[-+−]?\d[\d.,' ]*?[万亿]?"
_LETTERS = frozenset("ACFJLNhlst")  # 12A is a seat and 1990s a decade; 12 A and 1.5A are currents
_SIGN = r"([$€£¥₹]|°[CF])"  # `read_numbers` passes over these


def find_units(sample: Block, names: Sequence[str]) -> dict[str, str]:
    """The unit of each column in which every number, but for a bare 0, is followed by that one."""
    units = {}
    for j in sample.texts[(sample.kinds == CODE).any(axis=0)].tolist():
        cells = sample.frame.to_series(j).drop_nulls()
        cells = cells.filter(cells.str.contains("[1-9]"))
        first = cells.head(1).str.extract(rf"{_NUMBER}\s*({CELL_UNIT})\s*$").drop_nulls()
        if not len(first) or not cells.str.contains(_carrying(unit := first[0])).all():
            continue
        if unit not in _LETTERS or cells.str.contains(r"\d[.,]\d|\d\s+\S").any():
            units[names[j]] = unit
    return units


def refuse_mixed_signs(sample: Block, names: Sequence[str], aside: set[str]) -> None:
    """Refuse a column of numbers in several currencies, or on both scales of temperature."""
    numeric = sample.texts[np.mean(sample.kinds < BLANK, axis=0) > 0.5]
    first = sample.frame[:1000, numeric.tolist()]
    signed = stacked(first).str.contains(f"{_SIGN}|[℃℉￥]").arg_true().to_numpy()
    for j in numeric[np.unique(signed // max(first.height, 1))].tolist():
        if names[j] in aside:
            continue
        cells = sample.frame.to_series(j)
        signs = cells.str.normalize("NFKC").str.extract(_SIGN).drop_nulls().unique().sort()
        if len(signs) > 1:
            raise InputError(
                tr(
                    "column {column!r} mixes the units {units}; convert it to one, or leave it "
                    "out with {exclude}",
                    column=names[j],
                    units=listing(signs),
                    exclude=setting("exclude", names[j]),
                )
            )


def without_units(sheet: Sheet, units: Mapping[str, str]) -> Sheet:
    """The sheet with these units moved from its cells to its header. Any other unit stays text."""
    names = sheet.header.names
    at = {j: partial(_bare, unit=units[name]) for j, name in enumerate(names) if name in units}
    header = replace(sheet.header, units={**sheet.header.units, **units})
    return replace(sheet.rewriting(at), header=header) if at else sheet


def _bare(cells: pl.Series, unit: str) -> pl.Series:
    return cells.str.replace(_carrying(unit), "${1}") if cells.dtype == pl.String else cells


def _carrying(unit: str) -> str:
    return rf"({_NUMBER})\s*{re.escape(unit)}\s*$"
