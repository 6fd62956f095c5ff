"""What each column of a table is for. Decided once at fit, saved, and reused for scoring."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["measurement", "identifier", "time", "label", "constant", "empty"]


@dataclass(frozen=True)
class Column:
    """A column's name, its role, and in a few words why it is no measurement."""

    name: str
    role: Role = "measurement"
    reason: str = ""


@dataclass(frozen=True)
class Schema:
    """The columns in the table's order, and the numbers that stand for a gap."""

    columns: tuple[Column, ...]
    fill_values: tuple[float, ...] = ()

    def names(self, *roles: Role) -> tuple[str, ...]:
        """The names of the columns that have one of these roles."""
        return tuple(column.name for column in self.columns if column.role in roles)

    @property
    def set_aside(self) -> dict[str, str]:
        """Why each column that is no measurement was set aside."""
        return {c.name: c.reason for c in self.columns if c.role != "measurement"}
