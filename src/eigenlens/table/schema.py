"""What each column of a table is for. Decided once at fit, saved, and reused for scoring."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from eigenlens.messages import tr
from eigenlens.table.reasons import PUBLISHED, Reason, explained

Role: TypeAlias = Literal["measurement", "identifier", "time", "label", "constant", "empty"]
TRAVELLING: tuple[Role, ...] = ("identifier", "time", "label")
"""The roles of the columns that are written beside the scores."""


@dataclass(frozen=True)
class Column:
    """A column's name, its role, why it is set aside, and what the header says of it."""

    name: str
    role: Role = "measurement"
    reason: Reason = ""
    unit: str = ""
    description: str = ""


@dataclass(frozen=True)
class Schema:
    """The columns in the table's order, and the sentinels that stand for a missing value.

    `positional` says that the table had no names. `decimal` and `day_first` are how it spelled
    numbers and dates, for new rows that are too few to tell.
    """

    columns: tuple[Column, ...]
    fill_values: tuple[float, ...] = ()
    positional: bool = False
    decimal: str = "."
    day_first: bool | None = None

    @staticmethod
    def of(names: Iterable[str] | int) -> "Schema":
        """The schema of nothing but variables, given their names or just their number."""
        if isinstance(names, int):
            return Schema(tuple(Column(numbered(j)) for j in range(names)), positional=True)
        return Schema(tuple(map(Column, names)))

    def names(self, *roles: Role) -> tuple[str, ...]:
        """The names of the columns that have one of these roles, or of all."""
        return tuple(column.name for column in self.columns if not roles or column.role in roles)

    @property
    def descriptions(self) -> dict[str, str]:
        """What the header says of each column that it describes."""
        return {c.name: c.description for c in self.columns if c.description}

    @property
    def set_aside(self) -> dict[str, str]:
        """Why each column that is no variable was set aside, as JSON gives it: untranslated."""
        return {name: PUBLISHED.get(reason, reason) for name, reason in self.reasons.items()}

    @property
    def reasons(self) -> dict[str, Reason]:
        """The same as codes."""
        return {c.name: c.reason for c in self.columns if c.role != "measurement"}

    def described_aside(self, without: Container[str] = ()) -> list[str]:
        """Each column that was set aside with its reason, for people to read."""
        return [
            tr("{column} ({reason})", column=name, reason=explained(reason))
            for name, reason in self.reasons.items()
            if name not in without
        ]


def numbered(position: int) -> str:
    """The name of a column that has none: x1, x2, ..."""
    return f"x{position + 1}"
