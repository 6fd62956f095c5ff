"""The rows that an analysis can draw, with their coordinates, names and colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.wording import result_heading, row_label, row_labels
from eigenlens.table.table import Table
from eigenlens.table.time_order import local_times


@dataclass(frozen=True, eq=False)
class View:
    """`table` holds all `n_rows` rows, or a sample with the outliers, and `scores` are its own.

    `extra` are columns that the analysis added, and `colour` is what to colour by. A name means
    the table's own column, where both have one.
    """

    table: Table
    n_rows: int
    scores: Floats
    axis_labels: Sequence[str]
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)
    colour: Any = None

    @cached_property
    def names(self) -> Sequence[str] | None:
        return row_labels(self.table)

    def name(self, row: int) -> str:
        return row_label(self.names, row)

    def heading(self, name: str) -> str:
        """What to call a column: the table's own keep their names."""
        return name if name in self.table.schema.names() else result_heading(name)

    def column(self, colour: Any = None) -> tuple[str, np.ndarray] | None:
        """The name and values to colour by: a named column, one value a row, or the default."""
        colour = self.colour if colour is None else colour
        if colour is None or colour is False:
            return None
        if isinstance(colour, str):
            if colour in self.extra and colour not in self.table.schema.names():
                return colour, self.extra[colour]
            if colour in self.table.schema.names("time") and self.table.times is not None:
                return colour, local_times(self.table.times, self.table.schema.offset)
            return colour, self.table.column(colour)
        return given_colours(colour, self.table.n_rows)


def given_colours(colour: Any, n_rows: int) -> tuple[str, np.ndarray]:
    """The name and values of a colour that came as one value a row."""
    values = np.asarray(colour)
    if values.shape != (n_rows,):
        raise InputError(
            tr(
                "color must be a column's name or one value for each of {n_rows:,} rows, and has "
                "shape {shape}",
                n_rows=n_rows,
                shape=values.shape,
            )
        )
    return str(getattr(colour, "name", None) or ""), values
