"""Score an unbroken run of rows under one baseline: the step that every way of scoring shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import le

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Baseline, MonitorSettings, Sensors
from eigenlens.monitor.model.charts import Memory, PredictiveCharts
from eigenlens.monitor.online.adaptation import Adaptation, Staleness
from eigenlens.monitor.online.diagnosis import (
    Contributions,
    describe_sensor,
    reconstruction_contributions,
)
from eigenlens.monitor.online.events import Change, Event, EventLog, Kind, Severity
from eigenlens.monitor.online.faults import Fault, track
from eigenlens.monitor.online.health import FROZEN, KINDS, SensorHealth
from eigenlens.monitor.online.verdicts import Verdict, Verdicts
from eigenlens.preprocess.signals.steps import Carry

_SEVERITIES: dict[Kind, Severity] = {"frozen": "high", "silent": "medium", "moved": "medium"}
_MAX_DRIFTED = 3
_DRIFT_RIVAL = 0.75  # of the largest departure


@dataclass(eq=False)
class StreamState:
    """All that a stream remembers. Its arrays are replaced, and never changed in place.

    `past` holds the standardised rows that the lags need, `carry` what smoothing and windows need,
    and `drifts` the adaptation by mode. `fingerprint` names the version that all this belongs to.
    """

    fingerprint: str
    health: SensorHealth
    rows: int = 0
    time: int | None = None
    mode: str = ""
    unknown_mode: bool = False
    past: Floats | None = None
    carry: Carry | None = None
    memory: Memory = ()
    fault: Fault | None = None
    staleness: Staleness = field(default_factory=Staleness)
    drifts: dict[str, Adaptation] = field(default_factory=dict)
    log: EventLog = field(default_factory=EventLog)


class Detector:
    """Advances a state by blocks of rows, writing verdicts and collecting the changes to events."""

    def __init__(self, state: StreamState, sensors: Sensors, settings: MonitorSettings) -> None:
        self.changes: list[Change] = []
        self._state, self._sensors, self._settings = state, sensors, settings
        self._raw = settings.steps.smooth == 1 and settings.steps.windows is None
        self._plain = self._raw and not settings.adapt

    def advance(
        self,
        rows: Floats,
        baseline: Baseline,
        verdicts: Verdicts,
        start: int,
        held: np.ndarray | None = None,
    ) -> None:
        """Score rows whose verdicts go at `start` and after."""
        state, places = self._state, range(start, start + len(rows))
        troubled = state.health.troubled
        if (flags := state.health.check(rows, baseline.profile, held)) is not None:
            rows = self._report_health(rows, troubled, flags, baseline, verdicts, start)
        if self._raw:
            self._follow(rows, places, baseline, verdicts)
            return
        prepared = self._sensors.prepare(rows, state.carry)
        state.carry = prepared.carry
        if len(prepared.values):
            self._follow(prepared.values, (prepared.ends + start).tolist(), baseline, verdicts)

    def score_normal_row(self, row: Floats, baseline: Baseline) -> Verdict | None:
        """The short route for the commonest row: complete, normal, and ending no batch.

        For any other, nothing changes and the answer is None; `advance` must then take it.
        """
        state, charts, past = self._state, baseline.charts, self._state.past
        if not self._plain or past is None or not state.memory or state.fault is not None:
            return None
        if state.staleness.rows + 1 == self._settings.stale_rows:
            return None
        assert isinstance(charts, PredictiveCharts), "no other charts have a memory"
        standard, limits = baseline.scaling.standardise(row), tuple(charts.limits.tolist())
        distance, errors = baseline.predictor.measure_row(standard, past)
        statistics, memory = charts.measure_row(distance, errors, state.memory)
        if not (all(map(le, statistics, limits)) and state.health.passes(row, baseline.profile)):
            return None
        state.past, state.memory = np.concatenate((past, standard[None]))[1:], memory
        state.staleness.count(standard, standard.dot(baseline.axes), 1)
        return Verdict(False, True, statistics, limits, -1, (), (), statistics[1] / limits[1])

    def _follow(
        self, rows: Floats, places: Sequence[int], baseline: Baseline, verdicts: Verdicts
    ) -> None:
        """With adaptation, the centre may move after each of its steps, so rows go step by step."""
        state, standard = self._state, baseline.scaling.standardise(rows)
        if not self._settings.adapt:
            self._score(rows, standard, places, baseline, verdicts)
            return
        if (drift := state.drifts.get(state.mode)) is None:
            drift = state.drifts[state.mode] = Adaptation.fresh(standard.shape[1])
        settings, start = self._settings, 0
        while start < len(rows):
            stop = min(len(rows), start + settings.adapt_step - drift.rows)
            step, last = slice(start, stop), places[stop - 1]
            faulty = state.fault is not None and state.fault.severity != "low"
            moved = standard[step] - drift.offset
            filled = self._score(rows[step], moved, places[step], baseline, verdicts)
            faulty |= bool(verdicts.alarm[places[start] : last + 1].any())
            if drift.follow(filled, len(moved), faulty, settings.adapt_rows, settings.adapt_step):
                self._report_drift(drift, baseline, verdicts.first_row + last)
            start = stop

    def _score(
        self,
        rows: Floats,
        standard: Floats,
        places: Sequence[int],
        baseline: Baseline,
        verdicts: Verdicts,
    ) -> Floats:
        """Return the standardised rows that had a reading, with missing values filled."""
        state, predictor, charts = self._state, baseline.predictor, baseline.charts
        history = np.concatenate(
            (predictor.no_past if state.past is None else state.past, standard)
        )
        state.past = history[len(standard) :]
        innovations = predictor.measure(history)
        before = history[max(predictor.lags - 1, 0) :]
        if innovations.missing is not None and not (read := innovations.missing < 1).all():
            rows, standard, before = rows[read], standard[read], before[: len(read)][read]
            places = np.array(places)[read].tolist()
            innovations = innovations.take(read)
            if not places:
                return standard
        statistics, state.memory = charts.measure(innovations, state.memory)
        at = slice(places.start, places.stop) if isinstance(places, range) else places
        verdicts.statistics[at], verdicts.limits[at] = statistics, charts.limits
        verdicts.health[at] = statistics[:, 1] / charts.limits[1]
        if np.count_nonzero(statistics > charts.limits) or state.fault is not None:
            self._report_faults((rows, standard, before), statistics, places, baseline, verdicts)
        scores = innovations.filled @ baseline.axes
        if verdicts.scores is not None:
            verdicts.scores[at, : scores.shape[1]] = scores
        batch = self._settings.stale_rows
        for last, ratio in state.staleness.add(
            innovations.filled, scores, batch, baseline.stale_limit
        ):
            self._report_batch(verdicts.first_row + places[last], ratio)
        return innovations.filled

    def _report_faults(
        self,
        cells: tuple[Floats, Floats, Floats],
        statistics: Floats,
        places: Sequence[int],
        baseline: Baseline,
        verdicts: Verdicts,
    ) -> None:
        state, limits = self._state, baseline.charts.limits
        rows, standard, before = cells
        over = np.flatnonzero((statistics > limits).any(axis=1))
        contributions: Contributions | None = None
        alarms = []
        if len(over):
            contributions = reconstruction_contributions(
                rows[over], standard[over], before[over], baseline
            )
            by_sensor = contributions.values.reshape(len(over), len(self._sensors.names), -1)
            at = [places[i] for i in over.tolist()]
            verdicts.alarm[at] = True
            verdicts.suspect[at] = by_sensor.sum(axis=2).argmax(axis=1)
            ratios = (statistics[over] / limits).max(axis=1)
            alarms = list(zip(over.tolist(), ratios.tolist(), strict=True))
        first = verdicts.first_row
        state.fault, changes = track(
            state.fault, alarms, first, places, contributions, self._sensors
        )
        self.changes += changes

    def _report_health(
        self,
        rows: Floats,
        before: np.ndarray,
        flags: np.ndarray,
        baseline: Baseline,
        verdicts: Verdicts,
        start: int,
    ) -> Floats:
        """Return the rows without frozen readings, which would hide the rest of the plant."""
        turns = flags != np.concatenate((before[None], flags[:-1]))
        for i, which in np.argwhere(turns.any(axis=2)).tolist():
            kind, flagged = KINDS[which], flags[i, which]
            row = verdicts.first_row + start + i
            if len(ended := np.flatnonzero(turns[i, which] & ~flagged)):
                names = frozenset(self._sensors.names[j] for j in ended)
                self.changes.append(Change(row, kind, None, names))
            if begun := np.flatnonzero(turns[i, which] & flagged).tolist():
                usual = np.clip(rows[i], baseline.profile.low, baseline.profile.high)
                usual[usual == rows[i]] = np.nan
                suspects = tuple(
                    describe_sensor(j, self._sensors, rows[i, j], usual[j]) for j in begun
                )
                event = Event(kind, _SEVERITIES[kind], row, row, suspects=suspects, alert=True)
                self.changes.append(Change(row, kind, event))
        frozen = flags[:, FROZEN]
        stuck = np.flatnonzero(frozen.any(axis=1))
        if self._settings.classic or not len(stuck):
            return rows
        verdicts.alarm[start + stuck] = True
        verdicts.suspect[start + stuck] = frozen[stuck].argmax(axis=1)
        return np.where(frozen, np.nan, rows)

    def _report_batch(self, row: int, ratio: float) -> None:
        staleness, needed = self._state.staleness, self._settings.stale_batches
        was_stale = staleness.streak >= needed
        staleness.streak = staleness.streak + 1 if ratio > 1 else 0
        if staleness.streak == needed:
            self.changes.append(Change(row, "stale", Event("stale", "medium", row, row, 1, ratio)))
        elif was_stale and not staleness.streak:
            self.changes.append(Change(row, "stale", None))

    def _report_drift(self, drift: Adaptation, baseline: Baseline, row: int) -> None:
        drifts = self._state.drifts.values()
        was_far = any(each.far for each in drifts)
        departures = drift.departures(baseline.predictor.row.precision)
        if was_far and not any(each.far for each in drifts):
            self.changes.append(Change(row, "drifted", None))
        elif drift.far and not was_far:
            scaling, features, suspects = baseline.scaling, self._sensors.features, []
            for j in np.argsort(-departures)[:_MAX_DRIFTED]:
                if departures[j] >= _DRIFT_RIVAL * departures.max():
                    sensor, feature = divmod(int(scaling.columns[j]), len(features))
                    then = scaling.centre[j]
                    now = then + scaling.scale[j] * drift.offset[j]
                    suspects.append(
                        describe_sensor(sensor, self._sensors, now, then, features[feature])
                    )
            event = Event("drifted", "medium", row, row, suspects=tuple(suspects), alert=True)
            self.changes.append(Change(row, "drifted", event))
