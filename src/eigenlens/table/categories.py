"""Split a table into numbers and categories, spelling each level the same however it was typed."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from eigenlens.core.blocks import Rows, dense
from eigenlens.core.mixed_rows import MixedRows, max_levels
from eigenlens.errors import InputError
from eigenlens.table.frames import as_rows, is_frame
from eigenlens.table.schema import positions
from eigenlens.table.target import is_missing

if TYPE_CHECKING:
    from eigenlens.table.table import Table

_SPELLINGS = {"true": "1", "false": "0"}
_MAX_LEVELS_UNASKED = 100
_UNWANTED = ("target", "excluded", "unselected", "supplementary")


def level(cell: object) -> str:
    """A cell as a level; an empty one is the level "". Readers differ in the types that they give.

    >>> level(2), level(2.0), level(" 2 "), level("north"), level(None), level(True)
    ('2', '2', '2', 'north', '', '1')
    """
    if is_missing(cell):
        return ""
    text = str(cell).strip()
    try:
        number = float(text)
    except ValueError:
        return _SPELLINGS.get(text.lower(), text)
    return f"{number:.15g}" if abs(number) < 1e15 else text


def category_names(table: "Table") -> list[str]:
    """The labels that group rows: not those that the user set aside, nor those of many levels."""
    labels = (c for c in table.schema.columns if c.role == "label" and c.reason not in _UNWANTED)
    present = (column.name for column in labels if column.name in table.aside.columns)
    most = min(max_levels(table.n_rows), _MAX_LEVELS_UNASKED, table.n_rows - 1)
    return [name for name in present if 1 < table.aside[name].n_unique() <= most]


def is_filled(table: "Table", name: str) -> bool:
    """Whether at least half of the rows have this label, as a remark or an event column has not."""
    return 2 * table.aside[name].null_count() <= table.n_rows


def filled_categories(table: "Table") -> list[str]:
    """The categories that most rows have."""
    return [name for name in category_names(table) if is_filled(table, name)]


def table_rows(table: "Table", names: Sequence[str], categorical: Collection[int]) -> MixedRows:
    """These columns of a table, of which those at the `categorical` positions are categories."""
    numeric = [name for j, name in enumerate(names) if j not in categorical]
    numbers = dense(table.values[:, positions(numeric, table.columns)])
    return MixedRows(numbers, {j: _levels(table.column(names[j]).tolist()) for j in categorical})


def frame_rows(data: Any, order: Sequence[int] | None, categorical: Collection[int]) -> MixedRows:
    """The same for a frame or an array, whose columns are taken in this order if there is one."""
    order = order or range(data.shape[1])
    numeric = [place for j, place in enumerate(order) if j not in categorical]
    numbers = _numbers(data, numeric) if numeric else np.empty((data.shape[0], 0))
    return MixedRows(numbers, {j: _levels(_cells(data, order[j])) for j in categorical})


def text_columns(data: Any) -> list[int]:
    """The positions of the columns that do not hold numbers."""
    if not is_frame(data):
        cells = (data[:, j] for j in range(data.shape[1] * (data.dtype.kind in "OUS")))
        return [j for j, column in enumerate(cells) if any(isinstance(c, str) for c in column)]
    found = []
    for j in range(data.shape[1]):
        try:
            as_rows(data, [j])
        except InputError:
            found.append(j)
    return found


def _numbers(data: Any, places: list[int]) -> Rows:
    return as_rows(data, places) if is_frame(data) else as_rows(data[:, places])


def _cells(data: Any, place: int) -> list[Any]:
    if is_frame(data):
        return list(nw.from_native(data, eager_only=True)[:, place].to_list())
    return list(data[:, place].tolist())


def _levels(cells: list[Any]) -> list[str]:
    spelled = {cell: level(cell) for cell in set(cells)}
    return [spelled[cell] for cell in cells]
