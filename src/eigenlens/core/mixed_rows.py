"""Rows that hold numbers and categories."""

from dataclasses import dataclass

from eigenlens.core.blocks import Floats


@dataclass(frozen=True, eq=False)
class MixedRows:
    """Rows by numeric columns, and the texts of each categorical column by its position."""

    numbers: Floats
    labels: dict[int, list[str]]

    @property
    def order(self) -> list[int]:
        """The columns' positions in the table: the numeric ones, then the categorical ones."""
        return numeric_first(self.numbers.shape[1], tuple(self.labels))


def numeric_first(n_numeric: int, categorical: tuple[int, ...]) -> list[int]:
    """All columns' positions, with the `categorical` ones last."""
    everything = range(n_numeric + len(categorical))
    return [*(j for j in everything if j not in categorical), *categorical]


def max_levels(n_rows: int) -> int:
    """A column with more levels than this names rows, and does not group them."""
    return min(max(n_rows // 2, 20), 1000)
