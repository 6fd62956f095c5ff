"""A simulated plant that reports tag by tag, for a first look at the control room."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from eigenlens.messages import tr
from eigenlens.monitor.demo import DRIFT_START, simulated_plant
from eigenlens.monitor.estimator import Monitor
from eigenlens.persist.model import Tag
from eigenlens.persist.storage import save
from eigenlens.service.feeds.intake import Intake
from eigenlens.service.feeds.link import Link
from eigenlens.service.feeds.payloads import Reading

_PAST_ROWS = 300
_ROWS_A_TICK, _TICK_SECONDS = 3, 0.5


def fit_simulated(path: Path) -> None:
    """Save a monitor of the simulated plant's normal days."""
    normal, _, tags = simulated_plant(0)
    described = {name: Tag(description, unit) for name, description, unit in tags.rows()}
    save(Monitor().fit(normal, tags=described), path)


class Simulator(Link):
    """Two lines, a minute a row. On the second a probe drifts away and back, over and over."""

    kind = "simulator"

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake, tr("the simulated plant"))
        today = simulated_plant(0)[1].drop("time")
        rows, self._tags = today.to_numpy(), today.columns
        days = {"line1": rows[:DRIFT_START], "line2": rows[DRIFT_START - _PAST_ROWS :]}
        self._loops = {name: np.vstack((day, day[-2:0:-1])) for name, day in days.items()}

    def session(self) -> None:
        self.connected()
        start = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=_PAST_ROWS)
        rows = range(_PAST_ROWS)
        while True:
            for name, loop in self._loops.items():
                readings = [
                    Reading(tag, (start + timedelta(minutes=row)).timestamp(), value)
                    for row in rows
                    for tag, value in zip(self._tags, loop[row % len(loop)].tolist(), strict=True)
                ]
                with self.intake.plant.changing(name, create=True) as stream:
                    self.intake.take(stream, self.kind, readings)
            rows = range(rows.stop, rows.stop + _ROWS_A_TICK)
            if self.stopping.wait(_TICK_SECONDS):
                return
