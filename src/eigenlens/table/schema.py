"""What each column of a table is for. Decided once at fit, saved, and reused for scoring."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.table.reasons import PUBLISHED, Reason, explained
from eigenlens.table.sentinels import SentinelFinder

if TYPE_CHECKING:
    from eigenlens.io.align.grid import TimeGrid
    from eigenlens.table.selection import RowSelection

Role: TypeAlias = Literal["measurement", "identifier", "time", "label", "constant", "empty"]
TRAVELLING: tuple[Role, ...] = ("identifier", "time", "label")
"""The roles of the columns that are written beside the scores."""


@dataclass(frozen=True)
class Column:
    """A column's name, its role, why it is set aside, and what the header says of it.

    `span` is its least and greatest reading, `exempt` the table's sentinels that are readings here,
    and `scale` the strengths of the answers in words that have the codes 1, 2, ...
    """

    name: str
    role: Role = "measurement"
    reason: Reason = ""
    unit: str = ""
    description: str = ""
    span: tuple[float, ...] = field(default=(), compare=False)
    exempt: tuple[float, ...] = ()
    scale: tuple[int, ...] = ()


_UNKNOWN = Column("")


@dataclass(frozen=True)
class Schema:
    """The columns in the table's order, and the sentinels that stand for a missing value.

    `positional` says that the table had no names. `decimal`, `day_first` and `year_first` are how
    it spelled numbers and dates, for new rows that are too few to tell. `selection` records which
    of its rows were used; it is not applied to new ones. `grid` makes its rows from tags' readings.
    `offset` is that of its first time, in minutes east of UTC, if that had a zone.
    """

    columns: tuple[Column, ...]
    sentinels: tuple[float, ...] = ()
    positional: bool = False
    decimal: str = "."
    day_first: bool | None = None
    selection: "RowSelection | None" = None
    grid: "TimeGrid | None" = None
    offset: int | None = None
    year_first: bool = False

    @staticmethod
    def of(names: Iterable[str] | int) -> "Schema":
        """The schema of nothing but variables, given their names or just their number."""
        if isinstance(names, int):
            return Schema(tuple(Column(numbered(j)) for j in range(names)), positional=True)
        return Schema(tuple(map(Column, names)))

    def names(self, *roles: Role) -> tuple[str, ...]:
        """The names of the columns that have one of these roles, or of all."""
        return tuple(column.name for column in self.columns if not roles or column.role in roles)

    @cached_property
    def measurements(self) -> tuple[str, ...]:
        """The names of the columns that a model takes, in its order."""
        return self.names("measurement")

    def without_sentinels(self, values: Rows, name: str | None = None) -> Rows:
        """The variables, or one named column, with NaN for sentinels. Only NumPy's are searched."""
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu":
            return values
        whole = name is None and values.shape[-1:] == (len(self.measurements),)
        found = (self._finder if whole else self.sentinel_finder([name or ""])).find(values)
        return values if found is None else np.where(found, np.nan, values)

    def sentinel_finder(self, names: Sequence[str]) -> SentinelFinder:
        """What finds the sentinels in rows of these columns."""
        columns = [self._by_name.get(name, _UNKNOWN) for name in names]
        known = {v: np.array([v not in c.exempt for c in columns]) for v in self.sentinels}
        spans = np.array([column.span or (np.nan, np.nan) for column in columns])
        return SentinelFinder(known, spans.reshape(-1, 2))

    def declaring(self, sentinels: Iterable[float]) -> "Schema":
        """The schema in which these numbers too are missing, in every column."""
        if not (declared := set(sentinels)):
            return self
        columns = (replace(c, exempt=tuple(sorted({*c.exempt} - declared))) for c in self.columns)
        everywhere = tuple(sorted({*self.sentinels, *declared}))
        return replace(self, columns=tuple(columns), sentinels=everywhere)

    def column(self, name: str) -> Column:
        """The column of that name as a variable, with whatever is known of it."""
        return replace(self._by_name.get(name, Column(name)), role="measurement", reason="")

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _finder(self) -> SentinelFinder:
        return self.sentinel_finder(self.measurements)

    def match(self, names: tuple[str, ...], *, positional: bool) -> tuple[str, ...]:
        """What this schema calls these columns. Where either side has no names, positions do."""
        if not positional and (not self.positional or set(self.measurements) <= set(names)):
            names = self.respelled(names)
            positions(self.measurements, names)
            return names
        for wanted in (self.names(), self.measurements):
            if len(wanted) == len(names):
                return wanted
        counts = {"n_given": len(names), "n_fitted": len(self.columns)}
        if positional:
            raise InputError(
                tr(
                    "there are {n_given:,} columns, and the model was fitted on {n_fitted:,}; as "
                    "the data has no header, they must match in number and order",
                    **counts,
                )
            )
        raise InputError(
            tr(
                "there are {n_given:,} columns, and the model was fitted on {n_fitted:,}; as that "
                "table had no header, they must match in number and order",
                **counts,
            )
        )

    def respelled(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """A name that differs from one absent name in case and spaces only is that name."""
        groups: dict[str, tuple[list[str], list[str]]] = {}
        for side, (own, other) in enumerate([(names, self.names()), (self.names(), names)]):
            for name in set(own) - set(other):
                groups.setdefault("".join(name.casefold().split()), ([], []))[side].append(name)
        pairs = {new[0]: old[0] for new, old in groups.values() if len(new) == len(old) == 1}
        return tuple(pairs.get(name, name) for name in names)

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


def positions(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted column stands among those present; a missing one is named."""
    counts = Counter(present)
    if missing := [name for name in wanted if not counts[name]]:
        needed = set(wanted)  # a renamed column is among the others, so those are listed first
        raise InputError(
            tr(
                "the model needs columns that the data lacks: {missing}; the data has {present}",
                missing=listing(map(repr, missing)),
                present=listing(map(repr, sorted(present, key=lambda name: name in needed))),
            )
        )
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise InputError(
            tr(
                "columns cannot be matched, as names repeat: {repeated}",
                repeated=listing(map(repr, repeated)),
            )
        )
    place = {name: j for j, name in enumerate(present)}
    return [place[name] for name in wanted]
