"""`choice.frames` and `checklist.frames`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from eigenlens.report.notebook import Frame, Frames, pandas_frame

if TYPE_CHECKING:
    from eigenlens.diagnostics.checklist.result import Checklist  # noqa: F401
    from eigenlens.diagnostics.choose_k.result import Choice  # noqa: F401


class ChoiceFrames(Frames["Choice"]):
    """The choice of k as pandas frames."""

    @property
    def rules(self) -> Frame:
        """The number of components that each rule would keep."""
        return pandas_frame([vote.to_dict() for vote in self._result.votes], "rule")


class ChecklistFrames(Frames["Checklist"]):
    """The checklist as pandas frames."""

    @property
    def items(self) -> Frame:
        """Each item's status, measurement and limit."""
        return pandas_frame([asdict(item) for item in self._result.items], "number")
