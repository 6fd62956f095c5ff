"""The two kinds of model that can be served, behind one face."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.limits import hotelling_t2
from eigenlens.methods.scoring import score_table
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.stream import StreamState
from eigenlens.monitor.readings import Readings
from eigenlens.persist.model import Model
from eigenlens.service.store.records import RecordFormat
from eigenlens.table.table import Table

_UNSCORED_ROWS = 10


class Scored(NamedTuple):
    """A record for each row, the rows' modes if they have any, and what else was said."""

    records: np.ndarray
    modes: list[str] | None = None
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()


class Watcher:
    """A monitor, following one stream.

    It scores a row in every `stride`, and is blind after more than `warm_up_rows` unscored ones.
    """

    raises_alarms = True

    def __init__(self, monitor: Monitor, state: StreamState | None = None) -> None:
        self.monitor, self.form = monitor, RecordFormat(monitor.sensors, monitor.charts)
        windows = monitor.settings.steps.windows
        self.warm_up_rows = _UNSCORED_ROWS + (windows.length + windows.step if windows else 0)
        self.stride = windows.step if windows else 1
        self._live = monitor.stream(state)

    @property
    def state(self) -> StreamState:
        return self._live.state

    @property
    def open_events(self) -> tuple[Event, ...]:
        return self._live.open_events

    def expected(self, readings: Readings) -> np.ndarray:
        return self.monitor.expected(readings.values, readings.modes)

    def score(self, table: Table) -> Scored:
        readings = self.monitor.layout.read(table)
        verdicts = self._live.score(readings, scores=True)
        names = ("statistics", "limits", "scores", "suspect", "alarm", "scored", "health")
        records = _records(self.form, table, **{name: getattr(verdicts, name) for name in names})
        modes = None if readings.modes is None else readings.modes.tolist()
        return Scored(records, modes, verdicts.events, verdicts.notes)


@dataclass(frozen=True)
class Projector:
    """A plain PCA model, which gives scores and their statistics, and never an alarm."""

    model: Model
    columns: tuple[str, ...]
    raises_alarms = False
    warm_up_rows = _UNSCORED_ROWS
    stride = 1
    state = None
    open_events = ()

    @property
    def form(self) -> RecordFormat:
        return RecordFormat(self.columns, ("T²", "SPE"))

    def score(self, table: Table) -> Scored:
        fitted, rows = self.model.fitted, table.values
        with np.errstate(over="ignore", invalid="ignore"):
            statistics = np.column_stack(
                [hotelling_t2(fitted, rows), fitted.squared_errors(rows)[0]]
            )
            scores = score_table(self.model, table)
        scored = ~np.isnan(rows).all(axis=1)
        return Scored(_records(self.form, table, scores, statistics=statistics, scored=scored))


def _records(form: RecordFormat, table: Table, scores: np.ndarray, **rest: Any) -> np.ndarray:
    records = form.blank(table.n_rows, scores.shape[1])
    times = np.datetime64("NaT", "us") if table.times is None else table.times
    given = {"time": times, "readings": table.values, "scores": scores}
    for name, values in (given | rest).items():
        records[name] = values
    return records
