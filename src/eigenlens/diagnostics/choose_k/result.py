"""The recommended k, with each rule's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eigenlens.core.blocks import Floats
from eigenlens.core.rank.holdout import HoldoutCurve
from eigenlens.core.rank.relations import Relation
from eigenlens.diagnostics.choose_k.report import recommendation, rule_note
from eigenlens.diagnostics.frames import ChoiceFrames
from eigenlens.diagnostics.neighbourhoods import RecallCurve
from eigenlens.diagnostics.statement import Statement
from eigenlens.messages import tr
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.wrapping import padded

if TYPE_CHECKING:
    from eigenlens.diagnostics.choose_k.task import TaskCurve


@dataclass(frozen=True)
class Vote:
    """One rule's k and the share of the variance that it keeps; None where `note` says why.

    A k of 0 means that the rule sees only noise. A vote that is not `trusted` is not counted.
    """

    rule: str
    k: int | None
    share: float | None
    remarks: Sequence[Statement]
    trusted: bool = True

    @property
    def note(self) -> str:
        """What the rule measures, or why it has no answer."""
        return rule_note(self.remarks)

    def to_dict(self) -> dict[str, Any]:
        """The vote as plain values."""
        numbers = {"rule": self.rule, "k": self.k, "share": self.share}
        return {**numbers, "note": self.note, "trusted": self.trusted}


@dataclass(frozen=True, eq=False, repr=False)
class Choice(KeepsLanguage):
    """The recommended `k`, its `reason`, and the evidence. `choice["mle"]` is that rule's k.

    `ratios` are the known eigenvalues as shares of the variance. `relations` are the columns that
    others determine, and `recall` is the share of nearest neighbours that each k keeps.
    """

    k: int
    grounds: Sequence[Statement]
    purpose: str
    votes: tuple[Vote, ...]
    ratios: Floats
    holdout: HoldoutCurve | None = None
    task: "TaskCurve | None" = None
    recall: RecallCurve | None = None
    relations: tuple[Relation, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def frames(self) -> ChoiceFrames:
        """The tables as pandas frames."""
        return ChoiceFrames(self)

    @property
    def reason(self) -> str:
        """The recommendation and its `grounds`, in words."""
        return recommendation(self.k, self.grounds)

    @property
    def only_noise(self) -> bool:
        """Whether no component stands out from noise."""
        return any(ground.code == "only noise" for ground in self.grounds)

    def __getitem__(self, rule: str) -> int | None:
        return {vote.rule: vote.k for vote in self.votes}[rule]

    def to_dict(self) -> dict[str, Any]:
        """Describe the choice in plain values.

        Returns
        -------
        description : a dict that `json.dumps` takes
        """
        votes = [vote.to_dict() for vote in self.votes]
        head = {"k": self.k, "reason": self.reason, "purpose": self.purpose}
        recall = self.recall and self.recall.to_dict()
        return {**head, "rules": votes, "neighbour_recall": recall, "notes": list(self.notes)}

    def __repr__(self) -> str:
        rule, variance = tr("Rule"), tr("Variance")
        lines = [f"{padded(rule, 14)}{'k':>5}{padded(variance, 10, right=True)}"]
        for vote in self.votes:
            kept = "" if vote.share is None else f"{vote.share:.1%}"
            k = "-" if vote.k is None else vote.k
            lines.append(f"{vote.rule:<14}{k:>5}{kept:>10}  {vote.note}")
        return "\n".join([*map(str.rstrip, lines), "", *self._recalls(), self.reason, *self.notes])

    def _recalls(self) -> list[str]:
        if self.recall is None:
            return []
        pairs = zip(self.recall.counts, self.recall.recalls, strict=True)
        curve = tr(", ").join(f"{k}: {recall:.2f}" for k, recall in pairs)
        return [tr("Recall of nearest neighbours, by k: {curve}.", curve=curve), ""]
