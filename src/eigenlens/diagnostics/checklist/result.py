"""The checklist's result, and how it reads."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from eigenlens.messages import tr
from eigenlens.report.wording import series

Status: TypeAlias = Literal["pass", "fail", "advice", "not checked"]


@dataclass(frozen=True)
class Verdict:
    """What one check found: in words, and as a `value` against its `limit` where it has one.

    `measured` gives the reason if the item was not checked. `action` says what to do.
    """

    status: Status
    measured: str
    action: str = ""
    value: float | None = None
    limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class Item(Verdict):
    """A verdict in its place on the list."""

    number: int
    title: str

    def __str__(self) -> str:
        status = self.status.upper() if self.status == "fail" else self.status
        lines = [f"{status:<13}{self.number}. {self.title}"]
        for text in filter(None, (self.measured, self.action)):
            lines += [" " * 16 + line for line in textwrap.wrap(text, 84, break_long_words=False)]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Checklist:
    """Seven items, and a line on the model that they are about. True if none failed."""

    items: tuple[Item, ...]
    subject: str
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return all(item.status != "fail" for item in self.items)

    @property
    def sentence(self) -> str:
        def numbered(status: Status, one: str, many: str) -> list[str]:
            found = [item.number for item in self.items if item.status == status]
            phrase = f"item {{}} {one}" if len(found) == 1 else f"items {{}} {many}"
            return [phrase.format(series(found))] if found else []

        if not self.passed:
            return tr(
                "The checklist fails: {value} attention.",
                value=numbered("fail", "needs", "need")[0],
            )
        rest = numbered("advice", "gives advice", "give advice")
        rest += numbered("not checked", tr("was not checked"), tr("were not checked"))
        return tr("The checklist passes{value}.", value="; " + series(rest) if rest else "")

    def to_dict(self) -> dict[str, Any]:
        """The checklist as plain values."""
        items = [{"number": item.number, "title": item.title} | asdict(item) for item in self.items]
        head = {"passed": self.passed, "subject": self.subject}
        return {**head, "items": items, "notes": list(self.notes)}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([self.subject, "", *map(str, self.items), "", self.sentence])
