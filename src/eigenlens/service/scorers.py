"""The two kinds of model that can be served, behind one face."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.limits import hotelling_t2
from eigenlens.methods.scoring import score_table
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.stream import StreamState
from eigenlens.persist.model import Model
from eigenlens.service.store.history import record_type
from eigenlens.table.table import Table


class Scored(NamedTuple):
    """A record for each row, the rows' modes if they have any, and what else was said."""

    records: np.ndarray
    modes: list[str] | None = None
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()


class Watcher:
    """A monitor, following one stream."""

    def __init__(self, monitor: Monitor, state: StreamState | None = None) -> None:
        self.monitor, self.charts = monitor, monitor.charts
        self._live = monitor.stream(state)

    @property
    def state(self) -> StreamState:
        return self._live.state

    @property
    def open_events(self) -> tuple[Event, ...]:
        return self._live.open_events

    def score(self, table: Table) -> Scored:
        readings = self.monitor.layout.read(table)
        verdicts = self._live.score(readings, scores=True)
        names = ("statistics", "limits", "scores", "suspect", "alarm", "scored")
        records = _records(table, **{name: getattr(verdicts, name) for name in names})
        modes = None if readings.modes is None else readings.modes.tolist()
        return Scored(records, modes, verdicts.events, verdicts.notes)


@dataclass(frozen=True)
class Projector:
    """A plain PCA model, which gives scores and their statistics, and never an alarm."""

    model: Model
    charts = ("T²", "SPE")
    state = None
    open_events = ()

    def score(self, table: Table) -> Scored:
        fitted, rows = self.model.fitted, table.values
        with np.errstate(over="ignore", invalid="ignore"):
            statistics = np.column_stack(
                [hotelling_t2(fitted, rows), fitted.squared_errors(rows)[0]]
            )
            scores = score_table(self.model, table)
        scored = ~np.isnan(rows).all(axis=1)
        return Scored(_records(table, statistics, scores, limits=np.nan, suspect=-1, scored=scored))


def _records(table: Table, statistics: np.ndarray, scores: np.ndarray, **rest: Any) -> np.ndarray:
    kind = record_type(len(table.columns), statistics.shape[1], scores.shape[1])
    records = np.zeros(table.n_rows, kind)
    times = np.datetime64("NaT", "us") if table.times is None else table.times
    given = {"time": times, "readings": table.values, "statistics": statistics, "scores": scores}
    for name, values in (given | rest).items():
        records[name] = values
    return records
