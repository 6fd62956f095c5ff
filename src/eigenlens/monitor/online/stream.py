"""Score rows as they arrive, one at a time or in batches, with the same verdicts either way."""

import math
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens.messages import setting, trn
from eigenlens.monitor.model.baseline import MonitorFit, Sensors
from eigenlens.monitor.online.clock import after_last, keep_onsets, last_time, row_clock
from eigenlens.monitor.online.detector import Detector
from eigenlens.monitor.online.events import Alert, Change, Event, TimeOfRow, event_at_offset
from eigenlens.monitor.online.health import SensorHealth
from eigenlens.monitor.online.state import StreamState
from eigenlens.monitor.online.verdicts import Verdict, Verdicts, at_offset
from eigenlens.monitor.operation.live import Compensator
from eigenlens.monitor.readings import Layout, Readings
from eigenlens.table.time_order import breaks

__all__ = ["Stream", "StreamState"]

_MAX_CUT_WINDOWS = 10


class Stream:
    """A live monitor, in constant memory. `Monitor.stream` makes one.

    Bad input is refused before anything changes. A stream is for one thread at a time. Events
    have their times in the zone of the rows that were pushed, if those had one.
    """

    def __init__(
        self, learned: MonitorFit, layout: Layout, sensors: Sensors, state: StreamState | None
    ) -> None:
        self._version, self._layout = learned.version, layout
        fresh = StreamState(self._version.fingerprint, SensorHealth.fresh(len(sensors.names)))
        state = fresh if state is None else deepcopy(state)
        self._outdated = state.fingerprint != fresh.fingerprint
        if self._outdated:
            # It gets this version's fingerprint once the old version's events have been closed.
            state = replace(
                fresh,
                fingerprint="",
                rows=state.rows,
                time=state.time,
                log=state.log,
                fault=state.fault,
            )
        self._state, self._settings = state, learned.settings
        rules = learned.settings.alert_rules(self._version.step)
        self._detector = Detector(state, sensors, learned.settings, rules)
        self._offset: int | None = None
        self._compensator = None
        if not learned.operation.plain:
            self._compensator = Compensator(
                state.operating, learned.operation, self._version, sensors
            )
        baselines = self._version.baselines.values()
        self._charts = next(iter(baselines)).charts.names
        self._k = max(baseline.axes.shape[1] for baseline in baselines)

    @property
    def state(self) -> StreamState:
        """A snapshot that `Monitor.stream` carries on from exactly, and that a file can hold."""
        return deepcopy(self._state)

    @property
    def open_events(self) -> tuple[Event, ...]:
        """The events that have not closed, as they stand after the latest row."""
        return tuple(event_at_offset(event, self._offset) for event in self._standing())

    def _standing(self) -> tuple[Event, ...]:
        state = self._state
        fault = None if state.fault is None else state.fault.event()
        return state.log.standing(state.rows - 1, fault, row_clock(state, None))

    @property
    def stopped(self) -> bool:
        """Whether the plant stood, or was starting, at the latest row."""
        return self._state.stopped

    def push(self, row: Any, time: Any = None, mode: Any = None) -> Verdict:
        """Score one row: values in the sensors' order, or a mapping by name.

        Returns
        -------
        verdict : the row's `Verdict`
        """
        readings = self._layout.read_row(row, time, mode)
        verdict = self._score_normal_row(readings) or self._score_batch(readings, False).only()
        self._offset = readings.offset
        return at_offset(verdict, self._offset)

    def push_many(
        self, rows: Any, times: Any = None, modes: Any = None, *, scores: bool = False
    ) -> Verdicts:
        """Score an array, frame or table of rows, taken in the order given.

        Returns
        -------
        verdicts : `Verdicts`, one a row
        """
        readings = self._layout.read(rows, times, modes)
        self._offset = readings.offset
        return at_offset(self.score(readings, scores=scores), self._offset)

    def score(self, readings: Readings, *, scores: bool = False) -> Verdicts:
        """Score rows that have been read and checked already. Events have their times in UTC.

        Returns
        -------
        verdicts : `Verdicts`, one a row
        """
        if len(readings.values) != 1 or (verdict := self._score_normal_row(readings)) is None:
            return self._score_batch(readings, scores)
        verdicts = Verdicts.blank(
            self._charts, self._state.rows - 1, 1, self._k if scores else None
        )
        verdicts.statistics[0], verdicts.limits[0] = verdict.statistics, verdict.limits
        verdicts.health[0], verdicts.alerts = verdict.health, verdict.alerts
        verdicts.events = verdict.events
        verdicts.notice_rows = (verdicts.first_row,) * len(verdict.events)
        if verdicts.scores is not None:
            baseline = self._version.baselines[self._state.mode]
            own = baseline.scaling.standardise(readings.values[0]) @ baseline.axes
            verdicts.scores[0, : len(own)] = own
        return verdicts

    def _score_normal_row(self, readings: Readings) -> Verdict | None:
        """The detector's short route, for one row that follows on from the last."""
        state, now = self._state, last_time(readings.times)
        follows = state.mode == ("" if readings.modes is None else readings.modes[0])
        if now is not None and state.time is not None:
            follows &= 0 < now - state.time <= (self._version.longest_step or math.inf)
        baseline = self._version.baselines.get(state.mode) if follows else None
        if baseline is None or self._compensator is not None or readings.held is not None:
            return None
        row = np.asarray(readings.values[0], float)
        if (verdict := self._detector.score_normal_row(row, baseline)) is None:
            return None
        if changes := self._detector.changes:
            told = Verdicts.blank(self._charts, state.rows, 1, None)
            self._record(changes, row_clock(state, readings.times), told)
            verdict = verdict._replace(events=told.events, alerts=told.alerts)
        if readings.times is not None and (state.onsets or np.count_nonzero(state.health.ages)):
            keep_onsets(state, readings.times)
        state.rows, state.time = state.rows + 1, now
        return verdict

    def _score_batch(self, readings: Readings, scores: bool) -> Verdicts:
        state = self._state
        values, times, modes = readings.values, readings.times, readings.modes
        verdicts = Verdicts.blank(
            self._charts, state.rows, len(values), self._k if scores else None
        )
        if not len(values):
            return verdicts
        if self._outdated:
            self._close_outdated()
        if times is None and modes is None and self._compensator is None:
            self._advance(readings, 0, len(values), verdicts)
        else:
            restarts = self._restarts(readings, verdicts)
            readings = self._with_resent_held(readings, verdicts)
            self._score_runs(self._operated(readings, verdicts), restarts, verdicts)
        if (changes := self._detector.changes) or state.fault is not None:
            self._record(changes, row_clock(state, times), verdicts)
        if times is not None:
            keep_onsets(state, times)
        state.rows += len(values)
        state.time = last_time(times)
        return verdicts

    def _operated(self, readings: Readings, verdicts: Verdicts) -> Readings:
        """Mark the stops, and correct the readings for the inputs and the machine."""
        if self._compensator is None:
            return readings
        state, times = self._state, readings.times
        if times is not None:
            times = after_last(state, times)
        gaps = breaks(times, self._version.longest_step) - 1
        readings, changes = self._compensator.apply(readings, gaps, state.rows)
        self._detector.corrections = readings.corrections
        self._detector.changes += changes
        if readings.stopped is not None:
            verdicts.stopped[:], state.stopped = readings.stopped, bool(readings.stopped[-1])
        if readings.undecided is not None and (count := int(readings.undecided.sum())):
            verdicts.notes += (
                trn(
                    "{n:,} row is not scored, as it lacks a value for {running}.",
                    "{n:,} rows are not scored, as they lack a value for {running}.",
                    count,
                    running=setting("running", str(self._layout.operation.running)),
                ),
            )
        return readings

    def _score_runs(self, readings: Readings, restarts: set[int], verdicts: Verdicts) -> None:
        """A stop is passed over, so an open fault waits for the plant to run again."""
        state, halted, modes = self._state, readings.halted, readings.modes
        turns = () if readings.stopped is None else (np.flatnonzero(np.diff(halted)) + 1).tolist()
        for start, stop in pairwise(sorted({0, *restarts, *turns, len(halted)})):
            if halted[start]:
                state.past = state.carry = None
                continue
            mode = "" if modes is None else str(modes[start])
            if start in restarts or mode != state.mode:
                self._restart(mode, state.rows + start)
            self._advance(readings, start, stop, verdicts)
        verdicts.alarm[verdicts.stopped], verdicts.suspect[verdicts.stopped] = False, -1

    def _advance(self, readings: Readings, start: int, stop: int, verdicts: Verdicts) -> None:
        if (baseline := self._version.baselines.get(self._state.mode)) is not None:
            held = None if readings.held is None else readings.held[start:stop]
            self._detector.advance(readings.values[start:stop], baseline, verdicts, start, held)

    def _restarts(self, readings: Readings, verdicts: Verdicts) -> set[int]:
        """The rows that follow a break in time, or a row of another mode."""
        state, times, modes = self._state, readings.times, readings.modes
        restarts: set[int] = set()
        if times is not None:
            times = after_last(state, times)
            if len(found := breaks(times, self._version.longest_step)):
                restarts.update((found - 1).tolist())
                if backwards := np.count_nonzero(times[found] < times[found - 1]):
                    verdicts.notes = (
                        trn(
                            "Time went backwards once; rows were scored as they came.",
                            "Time went backwards {n:,} times; rows were scored as they came.",
                            int(backwards),
                        ),
                    )
        if modes is not None:
            restarts.update((np.flatnonzero(modes[1:] != modes[:-1]) + 1).tolist())
            if modes[0] != state.mode or not (modes[0] or state.unknown_mode):
                restarts.add(0)
        return restarts

    def _restart(self, mode: str, row: int) -> None:
        """Lags and windows start afresh."""
        state, changes = self._state, self._detector.changes
        if state.carry is not None and self._settings.steps.windows is not None:
            state.cut_windows += 1
            if state.cut_windows == _MAX_CUT_WINDOWS:
                changes.append(
                    Change(row, "unscored", Event("unscored", "high", row, row, alert=True))
                )
        state.past = state.carry = None
        if mode != state.mode:
            old, new = map(self._version.baselines.get, (state.mode, mode))
            crosses = self._settings.charts_cross_modes
            state.memory = new.memory_from(old, state.memory) if old and new and crosses else ()
            state.mode = mode
            state.health.change_mode()
        unknown = mode not in self._version.baselines
        if unknown != state.unknown_mode:
            event = (
                Event("unknown mode", "high", row, row, mode=mode, alert=True) if unknown else None
            )
            changes.append(Change(row, "unknown mode", event))
        state.unknown_mode = unknown

    def _record(self, changes: list[Change], clock: TimeOfRow, verdicts: Verdicts) -> None:
        notices = self._state.log.record(
            self._timed(changes), clock, self._settings.alerts.severity
        )
        changes.clear()
        if (fault := self._state.fault) is not None:
            fault.end_time = fault.end_time or clock(fault.end)
        verdicts.events = tuple(notice for _, notice in notices)
        verdicts.notice_rows = tuple(row for row, _ in notices)
        verdicts.alerts = tuple(
            Alert(notice, row, clock(row)) for row, notice in notices if notice.alert
        )

    def _timed(self, changes: list[Change]) -> list[Change]:
        """A trend's rates and rows left are told in time, where the rows have a usual step."""
        seconds = self._version.step and self._version.step / 1e6
        return [
            change._replace(event=replace(change.event, step_seconds=seconds))
            if change.event and change.kind == "trend"
            else change
            for change in changes
        ]

    def _with_resent_held(self, readings: Readings, verdicts: Verdicts) -> Readings:
        """A row that comes again, with the same time and readings, is no sign of frozen sensors."""
        values, times, state = readings.values, readings.times, self._state
        if times is None:
            return readings
        again = times == after_last(state, times[:-1])
        if not again.any():
            return readings
        before = np.concatenate((state.health.last, values[:-1]))
        again &= ((values == before) | np.isnan(values)).all(axis=1)
        if count := int(again.sum()):
            verdicts.notes += (
                trn(
                    "{n:,} row repeats the time and readings of the row before it.",
                    "{n:,} rows repeat the time and readings of the row before them.",
                    count,
                ),
            )
        held = np.zeros(values.shape, bool) if readings.held is None else readings.held
        return readings._replace(held=held | again[:, None])

    def _close_outdated(self) -> None:
        state, changes = self._state, self._detector.changes
        for kind in {event.kind for event in state.log.events.values()}:
            last = state.fault.event(still_open=False) if state.fault and kind == "fault" else None
            changes.append(Change(state.rows, kind, last))
        state.fault, state.fingerprint, self._outdated = None, self._version.fingerprint, False
