"""`verdicts.frames`."""

from typing import TYPE_CHECKING

from eigenlens.report.notebook import Frame, Frames, pandas_frame

if TYPE_CHECKING:
    from eigenlens.monitor.online.verdicts import Verdicts  # noqa: F401


class VerdictFrames(Frames["Verdicts"]):
    """A monitor's verdicts as pandas frames."""

    @property
    def rows(self) -> Frame:
        """Each row's alarm, health index, statistics and limits, with the input's index."""
        verdicts = self._result
        columns = {"alarm": verdicts.alarm, "health": verdicts.health, "suspect": verdicts.suspect}
        for j, chart in enumerate(verdicts.charts):
            columns[chart] = verdicts.statistics[:, j]
            columns[f"{chart} limit"] = verdicts.limits[:, j]
        return pandas_frame(columns, verdicts.index)

    @property
    def events(self) -> Frame:
        """A row for each event."""
        return pandas_frame([event.to_dict() for event in self._result.events])
