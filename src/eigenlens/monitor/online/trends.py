"""Warn of slow degradation: a health index that stays over 1, with its sensors and their rates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Baseline, Sensors
from eigenlens.monitor.model.levels import LevelChart
from eigenlens.monitor.online.diagnosis import shifted_sensors
from eigenlens.monitor.online.events import Change, Event

_CHECK_ROWS = 5
_CHECKS_OVER, _CHECKS_UNDER = 2, 20  # in a row, to open an event and to close it
_CHECKS_SHIFTED = 16  # after which a level that raises no alarm is told, however it came
_FALLING = 0.85  # of the last check's index; what a spike leaves behind fades faster
_RECOVERED = 0.7
_KEPT_AN_OCTAVE, _MAX_AGE = 4, 1 << 16  # checks
_MIN_RAMP_ROWS, _CLEAR = 30, 0.7  # the share of the movement that a ramp explains
_HORIZON = 20  # times the ramp's length so far


class Ramp(NamedTuple):
    """A line through the averages that is level at first: its rise a row, and its length.

    It is `slow` if it is long and fits better than a step, and `clear` if it also fits well.
    """

    rates: Floats
    rows: int
    slow: bool
    clear: bool


@dataclass(eq=False)
class Trend:
    """One mode's `average` of `count` standardised rows, and what it was at earlier checks.

    `marks` holds each such check's number and row, ever fewer with age. `streak` counts the checks
    in a row that speak for opening an event, or for closing it if it is `open`. `alarmed`
    says that a row has alarmed since the index passed 1.
    """

    average: Floats
    marks: np.ndarray
    averages: Floats
    count: int = 0
    index: float = 0.0
    streak: int = 0
    alarmed: bool = False
    open: bool = False

    @staticmethod
    def fresh(width: int) -> "Trend":
        return Trend(np.zeros(width), np.zeros((0, 2), np.int64), np.zeros((0, width)))

    def is_quiet(self, index: float) -> bool:
        """Whether a next row with this health index can change no event."""
        return (self.count + 1) % _CHECK_ROWS > 0 or not (
            index > 1 or self.streak or self.open or self.alarmed
        )

    def take(self, average: Floats, index: float, row: int) -> None:
        """`follow` for one quiet row."""
        self.average, self.count = average, self.count + 1
        if self.count % _CHECK_ROWS == 0:
            self._keep(np.array([[self.count // _CHECK_ROWS, row]]), average[None])
            self.index = index

    def follow(
        self,
        standard: Floats,
        rows: np.ndarray,
        alarms: np.ndarray,
        baseline: Baseline,
        sensors: Sensors,
    ) -> tuple[Floats, list[Change]]:
        """Return the health indices of these complete rows, and the changes to the trend event."""
        averages, indices = baseline.level_chart.measure(standard, self.average)
        checks = np.arange(-(self.count + 1) % _CHECK_ROWS, len(rows), _CHECK_ROWS)
        numbers = (self.count + 1 + checks) // _CHECK_ROWS
        self.average, self.count = averages[-1].copy(), self.count + len(rows)
        if not len(checks):
            return indices, []
        marks, averages = np.column_stack([numbers, rows[checks]]), averages[checks]
        changes, kept, checked = [], 0, indices[checks]
        if self.open or self.streak or self.alarmed or checked.max() > 1:
            for i, index in enumerate(checked.tolist()):
                if self._turns(index, alarm=bool(alarms[checks[i]])):
                    self._keep(marks[kept : i + 1], averages[kept : i + 1])
                    changes += self._turn(baseline, sensors)
                    kept = i + 1
        self._keep(marks[kept:], averages[kept:])
        self.index = float(checked[-1])
        return indices, changes

    def _turns(self, index: float, *, alarm: bool) -> bool:
        """Count a check. Return whether to close the event, or to try to open one.

        Tries grow rarer, and end once rows alarm.
        """
        speaks = index < _RECOVERED if self.open else index > max(1, _FALLING * self.index)
        self.alarmed = index > _RECOVERED and (self.alarmed or (alarm and index > 1))
        speaks |= not self.open and self.alarmed and self.streak >= _CHECKS_OVER  # tried already
        self.streak, self.index = self.streak + 1 if speaks else 0, index
        if self.open:
            return self.streak == _CHECKS_UNDER
        tries, rest = divmod(self.streak, _CHECKS_OVER)
        return not rest and (tries == 1 if self.alarmed else tries.bit_count() == 1)

    def _turn(self, baseline: Baseline, sensors: Sensors) -> list[Change]:
        """An abrupt change that puts rows in alarm is a fault, and has an event already."""
        row = int(self.marks[-1, 1])
        if self.open:
            self.open, self.streak = False, 0
            return [Change(row, "trend", None)]
        ramp = _fit_ramp(self.marks[:, 1], self.averages, baseline.level_chart)
        gradual = ramp.clear if self.alarmed else ramp.slow or self.streak >= _CHECKS_SHIFTED
        if not gradual:
            return []
        self.open, self.streak = True, 0
        level = self.averages[-1]
        suspects = shifted_sensors(level, baseline, sensors, ramp.rates)
        left = _rows_left(level, ramp, baseline) if ramp.clear else None
        event = Event(
            "trend", "medium", row, row, 1, self.index, suspects, alert=True, rows_left=left
        )
        return [Change(row, "trend", event)]

    def _keep(self, marks: np.ndarray, averages: Floats) -> None:
        """A check is kept for a time in proportion to the power of two that divides its number."""
        if len(marks):
            marks = np.concatenate((self.marks, marks))
            numbers = marks[:, 0]
            kept = numbers[-1] - numbers < np.minimum(
                _KEPT_AN_OCTAVE * (numbers & -numbers), _MAX_AGE
            )
            self.marks, self.averages = marks[kept], np.concatenate((self.averages, averages))[kept]


def _fit_ramp(rows: np.ndarray, averages: Floats, chart: LevelChart) -> Ramp:
    """Try each earlier check as the start of a ramp, and of a step, towards the latest average."""
    weights = np.sqrt(np.gradient(rows))
    weights /= weights.sum()
    since = np.maximum(rows - rows[:-1, None], 0)
    shapes = np.array([since, since > 0], float)
    shapes -= (shapes @ weights)[..., None]
    movement = averages @ (chart.whitening @ (averages[-1] @ chart.whitening))
    movement -= movement @ weights
    spreads = shapes**2 @ weights
    ramps, steps = shapes @ (weights * movement) / np.sqrt(spreads)
    best = int(ramps.argmax())
    length, explained = int(since[best, -1]), ramps[best] ** 2 > _CLEAR * (movement**2 @ weights)
    slow = bool(length >= _MIN_RAMP_ROWS and ramps[best] > steps.max())
    return Ramp(
        weights * shapes[0, best] @ averages / spreads[0, best],
        length,
        slow,
        slow and bool(explained),
    )


def _rows_left(level: Floats, ramp: Ramp, baseline: Baseline) -> int | None:
    """The rows until the ramp, carried on, holds a chart over its limit."""
    ahead = np.append(0, np.geomspace(1, _HORIZON * ramp.rows, 100))
    span = baseline.predictor.lags + 1
    steady = np.repeat(level + np.outer(ahead, ramp.rates), span, axis=0)
    innovations = baseline.predictor.measure(steady).take(np.arange(len(ahead)) * span)
    over = np.any(baseline.charts.settled(innovations) > baseline.charts.limits, axis=1)
    return round(ahead[over.argmax()]) if over.any() and not over[0] else None
