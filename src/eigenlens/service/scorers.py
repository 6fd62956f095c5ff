"""The two kinds of model that can be served, behind one face."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2
from eigenlens.methods.apply import run_chain
from eigenlens.methods.chain import Columns, ScoredRows, looks_back
from eigenlens.monitor.estimator import Monitor
from eigenlens.monitor.online.events import Event
from eigenlens.monitor.online.stream import StreamState
from eigenlens.monitor.readings import Readings
from eigenlens.persist.model import Model
from eigenlens.service.store.history import CONTEXT, Batch
from eigenlens.service.store.records import RecordFormat
from eigenlens.table.table import Table

_UNSCORED_ROWS = 10


class Scored(NamedTuple):
    """A record for each row, and what else was said. `context` is as a `Batch` has it."""

    records: np.ndarray
    context: dict[str, list[Any]]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()
    outputs: dict[str, list[Any]] | None = None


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
        """The live state itself: a copy would cost a single row more than scoring it does."""
        return self._live._state

    @property
    def open_events(self) -> tuple[Event, ...]:
        return self._live.open_events

    def score(self, table: Table) -> Scored:
        readings = self.monitor.layout.read(table)
        verdicts = self._live.score(readings, scores=True)
        names = (
            "statistics",
            "limits",
            "scores",
            "suspect",
            "alarm",
            "scored",
            "health",
            "stopped",
        )
        records = _records(self.form, table, **{name: getattr(verdicts, name) for name in names})
        parts = {name: getattr(readings, name) for name in CONTEXT}
        context = {name: part.tolist() for name, part in parts.items() if part is not None}
        return Scored(records, context, verdicts.events, verdicts.notes)

    def replay(self, batch: Batch) -> tuple[Event, ...]:
        """Score a kept batch again, which leaves the state as scoring it first did."""
        times = batch.records["time"]
        context: dict[str, Any] = {name: np.array(part) for name, part in batch.context.items()}
        readings = Readings(
            batch.records["readings"], None if np.isnat(times).all() else times, **context
        )
        return self._live.score(readings).events


class Projector:
    """A model from `fit` or `analyze`. It gives scores and what its steps add, and never an alarm.

    The `state` of a soft sensor is the rows that it looks back to.
    """

    raises_alarms = False
    warm_up_rows = _UNSCORED_ROWS
    stride = 1
    open_events = ()

    def __init__(
        self, model: Model, columns: tuple[str, ...], state: Columns | None = None
    ) -> None:
        self.form, self.state = RecordFormat(columns, ("T²", "SPE")), state
        self._soft_sensor = next((step for step in model.steps if looks_back(step)), None)
        self._model = replace(model, steps=tuple(s for s in model.steps if not looks_back(s)))

    def score(self, table: Table) -> Scored:
        with np.errstate(over="ignore", invalid="ignore"):
            rows = run_chain(self._model, table)
            statistics, outputs = _statistics(rows), dict(rows.columns)
            if self._soft_sensor is not None:
                outputs["prediction"], self.state = self._soft_sensor.continued(rows, self.state)
        scored = ~np.isnan(table.values).all(axis=1)
        records = _records(self.form, table, rows.scores, statistics=statistics, scored=scored)
        return Scored(
            records, {}, outputs={name: values.tolist() for name, values in outputs.items()}
        )


def _statistics(rows: ScoredRows) -> np.ndarray | float:
    """T² and SPE, which only a PCA has."""
    if not isinstance(rows.fitted, Decomposition):
        return np.nan
    values = rows.table.values
    return np.column_stack([hotelling_t2(rows.fitted, values), rows.fitted.spe(values)])


def _records(form: RecordFormat, table: Table, scores: np.ndarray, **rest: Any) -> np.ndarray:
    records = form.blank(table.n_rows, scores.shape[1])
    times = np.datetime64("NaT", "us") if table.times is None else table.times
    given = {"time": times, "readings": table.values, "scores": scores}
    for name, values in (given | rest).items():
        records[name] = values
    return records
