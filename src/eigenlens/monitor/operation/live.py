"""Apply a plant's operation to the rows of one machine as they arrive."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Sensors, Version
from eigenlens.monitor.online.diagnosis import describe_sensor
from eigenlens.monitor.online.events import Change, Event
from eigenlens.monitor.operation.newcomer import NEWCOMER_ROWS, SETTLING_ROWS
from eigenlens.monitor.operation.plan import Compensation, Operation
from eigenlens.monitor.operation.response import drive
from eigenlens.monitor.operation.running import LONG_AGO, rows_since_stop
from eigenlens.monitor.readings import Readings
from eigenlens.table.time_order import breaks

_OUTSIDE = 0.5  # deviations beyond an input's range
_BACK_ROWS = 1000
_UNDECIDED_ROWS = 10


@dataclass(eq=False)
class OperatingState:
    """The rows since the last stop; the inputs' averages and their age; the rows since an input was
    out of range, while that event is open; and a new machine's summed residuals and their counts.
    `settling` sums its later residuals. `undecided` counts the latest rows without a running flag.
    """

    since_stop: int = LONG_AGO
    features: Floats | None = None
    age: int = 0
    since_outside: int | None = None
    newcomer: Floats | None = None
    newcomer_rows: int = 0
    settling: Floats | None = None
    undecided: int = 0


class Compensator:
    """Marks the stopped rows, corrects the others, and tells of inputs outside their range."""

    def __init__(
        self, state: OperatingState, operation: Operation, version: Version, sensors: Sensors
    ) -> None:
        self._state, self._operation, self._sensors = state, operation, sensors
        self._compensation = version.compensation

    def apply(
        self, readings: Readings, gaps: np.ndarray, first_row: int
    ) -> tuple[Readings, list[Change]]:
        """The readings with the start-ups among the `stopped`, and with their `corrections`."""
        state, idle = self._state, np.zeros(len(readings.values), bool)
        changes = self._flag_changes(readings, first_row)
        if readings.stopped is not None:
            ages = rows_since_stop(readings.halted, state.since_stop)
            state.since_stop = min(int(ages[-1]), LONG_AGO)
            starting = ages <= self._operation.startup_rows
            idle, undecided = readings.stopped | starting, readings.stopped & ~starting
            if undecided.any():  # they are searched for silent sensors, and for no frozen ones
                held = undecided[:, None] | (False if readings.held is None else readings.held)
                readings = readings._replace(held=np.broadcast_to(held, readings.values.shape))
            readings = readings._replace(stopped=idle, undecided=undecided)
        corrections: Floats = np.zeros_like(readings.values, float)
        if self._compensation is not None:
            corrections, outside = self._compensated(
                self._compensation, readings, idle, gaps, first_row
            )
            changes += outside
        corrections[idle] = np.nan
        return readings._replace(corrections=corrections), changes

    def _flag_changes(self, readings: Readings, first_row: int) -> list[Change]:
        """Nothing is watched without the running flag. If it is a sensor, that one is "silent"."""
        state, running = self._state, self._operation.running
        if running is None or readings.undecided is None:
            return []
        if set(running.columns) <= set(self._sensors.names):
            return []
        counts = rows_since_stop(~readings.undecided, state.undecided)
        lacking = counts >= _UNDECIDED_ROWS
        turns = np.flatnonzero(np.diff(lacking, prepend=state.undecided >= _UNDECIDED_ROWS))
        state.undecided, changes = int(counts[-1]), []
        for i in turns.tolist():
            event = Event("no running flag", "high", first_row + i, first_row + i, alert=True)
            changes.append(Change(first_row + i, event.kind, event if lacking[i] else None))
        return changes

    def _compensated(
        self,
        compensation: Compensation,
        readings: Readings,
        idle: np.ndarray,
        gaps: np.ndarray,
        first_row: int,
    ) -> tuple[Floats, list[Change]]:
        state, values, modes = self._state, readings.values.clip(-1e150, 1e150), readings.mode_names
        inputs = values[:, compensation.inputs]
        wild = compensation.wild(inputs) & ~idle[:, None]  # a plant at rest does cool down
        driven = drive(
            np.where(wild, np.nan, inputs),
            gaps,
            compensation.time_constants,
            state.features,
            state.age,
        )
        state.features, state.age = driven.features[-1].copy(), int(driven.ages[-1]) + 1
        np.copyto(driven.features[:, : inputs.shape[1]], inputs, where=wild)
        residuals, centres, allowance = compensation.residuals(values, modes, driven)
        residuals[idle] = np.nan
        if readings.assets is not None:
            offset = compensation.offsets.get(str(readings.assets[0]))
            if offset is None:
                residuals = self._settled(self._as_newcomer(residuals), compensation)
            else:
                residuals = residuals - offset
        corrections = compensation.corrections(
            values, centres + residuals / allowance[:, None], modes
        )
        return corrections, self._range_changes(
            compensation, driven.features, modes, idle, first_row
        )

    def _as_newcomer(self, residuals: Floats) -> Floats:
        state, read = self._state, ~np.isnan(residuals)
        first = np.flatnonzero(read.any(axis=1))[: max(0, NEWCOMER_ROWS - state.newcomer_rows)]
        totals = np.array([np.nansum(residuals[first], axis=0), read[first].sum(axis=0)])
        state.newcomer = totals if state.newcomer is None else state.newcomer + totals
        state.newcomer_rows += len(first)
        residuals[first] = np.nan
        return np.asarray(residuals - state.newcomer[0] / state.newcomer[1].clip(1))

    def _settled(self, residuals: Floats, compensation: Compensation) -> Floats:
        """Less the slow part of their mean so far."""
        state, slow_part, reach = self._state, compensation.slow_part, compensation.reach
        if slow_part is None or reach is None:
            return residuals
        counts = state.newcomer_rows + np.cumsum(read := ~np.isnan(residuals).all(axis=1))
        counted = np.nan_to_num(residuals).clip(-reach, reach)
        counted *= (read & (counts <= SETTLING_ROWS))[:, None]
        sums = counted.cumsum(axis=0) + (0 if state.settling is None else state.settling)
        counts = counts.clip(max=SETTLING_ROWS)
        state.settling, state.newcomer_rows = sums[-1].copy(), int(counts[-1])
        return np.asarray(residuals - sums / counts.clip(1)[:, None] @ slow_part)

    def _range_changes(
        self,
        compensation: Compensation,
        features: Floats,
        modes: np.ndarray,
        idle: np.ndarray,
        first_row: int,
    ) -> list[Change]:
        """One event, which lasts until the inputs have long been back in range."""
        state, width = self._state, len(compensation.inputs)
        excess, nearest = np.zeros((2, len(features), width))
        for mode, response in compensation.responses.items() if width else ():
            rows, now = (modes == mode) & ~idle, slice(width)
            nearest[rows] = features[rows, now].clip(response.low[now], response.high[now])
            excess[rows] = abs(features[rows, now] - nearest[rows]) / response.spread[now]
        outside = excess > _OUTSIDE
        before = LONG_AGO if state.since_outside is None else state.since_outside
        since = rows_since_stop(np.asarray(outside.any(axis=1)), before)
        state.since_outside = int(since[-1]) if since[-1] < _BACK_ROWS else None
        changes = []
        for i in np.flatnonzero(np.diff(since < _BACK_ROWS, prepend=before < _BACK_ROWS)).tolist():
            suspects = tuple(
                describe_sensor(
                    int(compensation.inputs[j]), self._sensors, features[i, j], nearest[i, j]
                )
                for j in np.flatnonzero(outside[i])
            )
            row = first_row + i
            event = Event("input range", "medium", row, row, suspects=suspects, alert=True)
            changes.append(Change(row, "input range", event if suspects else None))
        return changes


def operated(
    readings: Readings, operation: Operation, version: Version, sensors: Sensors
) -> Readings:
    """Rows in any order and of any machines, with the stops and corrections that a scan gives."""
    if operation.plain or not len(readings.values):
        return readings
    places = np.arange(len(readings.values)) if (order := readings.order()) is None else order
    stopped, corrections = np.zeros(len(places), bool), np.empty(readings.values.shape)
    for rows in np.split(places, readings.take(order).asset_starts()):
        own = readings.take(rows)
        compensator = Compensator(OperatingState(), operation, version, sensors)
        own = compensator.apply(own, breaks(own.times, version.longest_step), 0)[0]
        stopped[rows] = False if own.stopped is None else own.stopped
        corrections[rows] = own.corrections
    return readings._replace(stopped=stopped, undecided=None, corrections=corrections)
