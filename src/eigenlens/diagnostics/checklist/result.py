"""The checklist's results: each check's outcome, and the list as people read it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeAlias

from eigenlens.diagnostics.checklist.report import conclusion, status_word
from eigenlens.diagnostics.frames import ChecklistFrames
from eigenlens.diagnostics.outliers.sensitivity import OutlierSensitivity
from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import tr
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.page import Finding
from eigenlens.report.terminal import paragraph
from eigenlens.report.wording import sentences, series
from eigenlens.report.wrapping import padded

Status: TypeAlias = Literal["pass", "fail", "advice", "not checked"]


@dataclass(frozen=True)
class CheckOutcome:
    """What one check `found`, what to do about it, and its `value` against its `limit`."""

    status: Status
    found: Sequence[Statement]
    actions: Sequence[Statement] = ()
    value: float | None = None
    limit: float | None = None


def skipped(code: str, **fields: object) -> CheckOutcome:
    """An item that was not checked, for the reason that has this code."""
    return CheckOutcome("not checked", [Statement(code, **fields)])


@dataclass(frozen=True)
class Item(KeepsLanguage):
    """One item of the checklist, in words, and as a `value` against its `limit` if it has one.

    `measured` gives the reason if the item was not checked. `action` says what to do, and
    `fault` what is wrong with a model that fails.
    """

    number: int
    title: str
    status: Status
    measured: str
    action: str = ""
    value: float | None = None
    limit: float | None = None
    fault: str = ""

    def __str__(self) -> str:
        word = status_word(self.status)
        status = word.upper() if self.status == "fail" else word
        lines = [f"{padded(status, 13)}{self.number}. {self.title}"]
        lines += [paragraph(text, " " * 16) for text in (self.measured, self.action) if text]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Checklist(KeepsLanguage):
    """Seven items, and a line on the model that they are about. True if none failed.

    `outliers` is the measurement behind the last item.
    """

    items: tuple[Item, ...]
    subject: str
    notes: tuple[str, ...] = ()
    outliers: OutlierSensitivity | None = None

    @property
    def frames(self) -> ChecklistFrames:
        """The tables as pandas frames."""
        return ChecklistFrames(self)

    @property
    def passed(self) -> bool:
        return all(item.status != "fail" for item in self.items)

    @property
    def sentence(self) -> str:
        return conclusion({item.number: item.status for item in self.items})

    def to_dict(self) -> dict[str, Any]:
        """Describe the checklist in plain values.

        Returns
        -------
        description : a dict that `json.dumps` takes
        """
        items = [asdict(item) for item in self.items]
        head = {"passed": self.passed, "subject": self.subject}
        return {**head, "items": items, "notes": list(self.notes)}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([self.subject, "", *map(str, self.items), "", self.sentence])


def verdict(checklist: Checklist, section: str) -> Finding:
    """Whether the model is ready, and if not, why and what to do first."""
    failed = [item for item in checklist.items if item.status == "fail"]
    if not failed:
        return Finding(tr("The model passes the deployment checklist."), "", "good", section)
    faults = series(item.fault for item in failed)
    headline = tr("The model is not ready to deploy: {faults}.", faults=faults)
    return Finding(headline, sentences(*(item.action for item in failed[:2])), "bad", section)


def verdict_on_components(checklist: Checklist, section: str, target: str) -> Finding:
    """The `verdict` where a predictor of the target stands beside the model that was checked."""
    found = verdict(checklist, section)
    headline = tr("The model of the components passes the deployment checklist.")
    if not checklist.passed:
        faults = series(item.fault for item in checklist.items if item.status == "fail")
        headline = tr(
            "The model of the components is not ready to deploy: {faults}.", faults=faults
        )
    scope = tr(
        "That judges the scores, and not the predictor of {target}, whose test is its held-out "
        "score.",
        target=target,
    )
    return replace(found, headline=headline, detail=sentences(scope, found.detail))
