"""Score rows as they arrive, one at a time or in batches, with the same verdicts either way."""

import math
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens.messages import trn
from eigenlens.monitor.model.baseline import MonitorFit, Sensors
from eigenlens.monitor.online.detector import Detector, StreamState
from eigenlens.monitor.online.events import Alert, Change, Event, TimeOfRow
from eigenlens.monitor.online.health import SensorHealth
from eigenlens.monitor.online.verdicts import Verdict, Verdicts
from eigenlens.monitor.readings import Layout, Readings
from eigenlens.table.time_order import breaks, time_text

__all__ = ["Stream", "StreamState"]

_BLOCK_CELLS = 1 << 17
_MIN_BLOCK_ROWS = 128


class Stream:
    """A live monitor, in constant memory. `Monitor.stream` makes one.

    Bad input is refused before anything changes. A stream is for one thread at a time.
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
        self._state, self._detector = state, Detector(state, sensors, learned.settings)
        baselines = self._version.baselines.values()
        self._charts = next(iter(baselines)).charts.names
        self._k = max(baseline.axes.shape[1] for baseline in baselines)
        self._block = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // len(sensors.names))

    @property
    def state(self) -> StreamState:
        """A snapshot that `Monitor.stream` carries on from exactly, and that a file can hold."""
        return deepcopy(self._state)

    @property
    def open_events(self) -> tuple[Event, ...]:
        """The events that have not closed, as they stand after the latest row."""
        state = self._state
        fault = None if state.fault is None else state.fault.event()
        return state.log.standing(state.rows - 1, fault, self._clock(None))

    def push(self, row: Any, time: Any = None, mode: Any = None) -> Verdict:
        """Score one row: values in the sensors' order, or a mapping by name.

        Returns
        -------
        verdict : the row's `Verdict`
        """
        state, readings = self._state, self._layout.read_row(row, time, mode)
        now = _microseconds(readings.times)
        follows = state.mode == ("" if readings.modes is None else readings.modes[0])
        if now is not None and state.time is not None:
            follows &= 0 <= now - state.time <= (self._version.longest_step or math.inf)
        baseline = self._version.baselines.get(state.mode) if follows else None
        verdict = None
        if baseline is not None:
            verdict = self._detector.score_normal_row(readings.values[0], baseline)
        if verdict is None:
            return self.score(readings).only()
        state.rows, state.time = state.rows + 1, now
        return verdict

    def push_many(
        self, rows: Any, times: Any = None, modes: Any = None, *, scores: bool = False
    ) -> Verdicts:
        """Score an array, frame or table of rows, taken in the order given.

        Returns
        -------
        verdicts : `Verdicts`, one a row
        """
        return self.score(self._layout.read(rows, times, modes), scores=scores)

    def score(self, readings: Readings, *, scores: bool = False) -> Verdicts:
        """Score rows that have been read and checked already.

        Returns
        -------
        verdicts : `Verdicts`, one a row
        """
        state = self._state
        values, times, modes = readings.values, readings.times, readings.modes
        verdicts = Verdicts.blank(
            self._charts, state.rows, len(values), self._k if scores else None
        )
        if not len(values):
            return verdicts
        if self._outdated:
            self._close_outdated()
        if times is None and modes is None:
            self._advance(readings, 0, len(values), verdicts)
        else:
            restarts = self._restarts(readings, verdicts)
            for start, stop in pairwise(sorted({0, *restarts, len(values)})):
                if start in restarts:
                    self._restart("" if modes is None else str(modes[start]), state.rows + start)
                self._advance(readings, start, stop, verdicts)
        if (changes := self._detector.changes) or state.fault is not None:
            self._record(changes, self._clock(times), verdicts)
        state.rows += len(values)
        state.time = _microseconds(times)
        return verdicts

    def _advance(self, readings: Readings, start: int, stop: int, verdicts: Verdicts) -> None:
        if (baseline := self._version.baselines.get(self._state.mode)) is not None:
            for first in range(start, stop, self._block):
                rows = slice(first, min(stop, first + self._block))
                held = None if readings.held is None else readings.held[rows]
                self._detector.advance(
                    np.ascontiguousarray(readings.values[rows], float),
                    baseline,
                    verdicts,
                    first,
                    held,
                )

    def _restarts(self, readings: Readings, verdicts: Verdicts) -> set[int]:
        """The rows that follow a break in time, or a row of another mode."""
        state, times, modes = self._state, readings.times, readings.modes
        restarts: set[int] = set()
        if times is not None:
            times = np.concatenate((np.array([state.time], "datetime64[us]"), times))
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
        """Lags and windows start afresh. In a new mode so do the charts, whose limits differ."""
        state, changes = self._state, self._detector.changes
        state.past = state.carry = None
        if mode != state.mode:
            state.mode, state.memory = mode, ()
            state.health.change_mode()
        unknown = mode not in self._version.baselines
        if unknown != state.unknown_mode:
            event = (
                Event("unknown mode", "high", row, row, mode=mode, alert=True) if unknown else None
            )
            changes.append(Change(row, "unknown mode", event))
        state.unknown_mode = unknown

    def _record(self, changes: list[Change], clock: TimeOfRow, verdicts: Verdicts) -> None:
        notices = self._state.log.record(changes, clock)
        changes.clear()
        if (fault := self._state.fault) is not None:
            fault.end_time = fault.end_time or clock(fault.end)
        verdicts.events = tuple(notice for _, notice in notices)
        verdicts.alerts = tuple(
            Alert(notice, row, clock(row)) for row, notice in notices if notice.alert
        )

    def _close_outdated(self) -> None:
        state, changes = self._state, self._detector.changes
        for kind in {event.kind for event in state.log.events.values()}:
            last = state.fault.event(still_open=False) if state.fault and kind == "fault" else None
            changes.append(Change(state.rows, kind, last))
        state.fault, state.fingerprint, self._outdated = None, self._version.fingerprint, False

    def _clock(self, times: np.ndarray | None) -> TimeOfRow:
        return partial(_time_of, self._state.rows, self._state.time, times)


def _microseconds(times: np.ndarray | None) -> int | None:
    """The last row's time."""
    return None if times is None or np.isnat(times[-1]) else int(times[-1].view(np.int64))


def _time_of(first: int, before: int | None, times: np.ndarray | None, row: int) -> str | None:
    if row == first - 1 and before is not None:
        return time_text(np.datetime64(before, "us"))
    return None if row < first or times is None else time_text(times[row - first])
