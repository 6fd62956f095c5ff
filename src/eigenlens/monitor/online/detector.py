"""Score an unbroken run of rows under one baseline: the step that every way of scoring shares."""

from collections.abc import Sequence
from operator import le

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.alerting import AlertRules
from eigenlens.monitor.model.baseline import Baseline, MonitorSettings, Sensors
from eigenlens.monitor.model.charts import PredictiveCharts
from eigenlens.monitor.model.jumps import are_routine
from eigenlens.monitor.online.adaptation import Adaptation
from eigenlens.monitor.online.diagnosis import (
    departures,
    reconstruction_contributions,
    shifted_sensors,
)
from eigenlens.monitor.online.events import Change, Event
from eigenlens.monitor.online.faults import ChartedRows, FaultTracker
from eigenlens.monitor.online.health import FROZEN
from eigenlens.monitor.online.relevance import muted, relevant_alarms
from eigenlens.monitor.online.rounding import Rounding
from eigenlens.monitor.online.state import StreamState
from eigenlens.monitor.online.trends import Trend
from eigenlens.monitor.online.troubles import trouble_changes
from eigenlens.monitor.online.verdicts import Verdict, Verdicts

_BLOCK_CELLS = 1 << 17
_MIN_BLOCK_ROWS = 128


class Detector:
    """Advances a state by blocks of rows, writing verdicts and collecting the changes to events.

    The sensors are checked as they read. The charts see them less the batch's `corrections`.
    """

    def __init__(
        self, state: StreamState, sensors: Sensors, settings: MonitorSettings, rules: AlertRules
    ) -> None:
        self.changes: list[Change] = []
        self.corrections: Floats | None = None
        self._choosy = any(tag.direction or tag.least_deviation for tag in sensors.tags.values())
        self._state, self._sensors, self._settings, self._rules = state, sensors, settings, rules
        self._raw = settings.steps.smooth == 1 and settings.steps.windows is None
        self._plain = self._raw and not settings.adapt
        self._block = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // len(sensors.names))
        self._rounding = state.rounding = state.rounding or Rounding.fresh(len(sensors.names))
        self._rounded: dict[Baseline, tuple[bytes, Baseline]] = {}

    def advance(
        self,
        rows: Floats,
        baseline: Baseline,
        verdicts: Verdicts,
        start: int,
        held: np.ndarray | None = None,
    ) -> None:
        """Score rows whose verdicts go at `start` and after."""
        for first in range(0, len(rows), self._block):
            block = np.ascontiguousarray(rows[first : first + self._block], float)
            for part, steps in self._rounding.stretches(block, baseline.profile.steps):
                model, at = self._for_rounding(baseline, steps), first + part.start
                its_held = None if held is None else held[at : first + part.stop]
                checked = self._check_sensors(block[part], its_held, model, verdicts, start + at)
                self._prepare(checked, model, verdicts, start + at)

    def score_normal_row(self, row: Floats, baseline: Baseline) -> Verdict | None:
        """The short route for the commonest row: complete, and within the limits.

        For any other, nothing changes and the answer is None; `advance` must then take it.
        """
        state, charts, past = self._state, baseline.charts, self._state.past
        if not self._plain or past is None or not state.memory or state.glitches.waiting:
            return None
        trend = state.trends.get(state.mode)
        if trend is None or np.count_nonzero(self._rounding.finest > baseline.profile.steps):
            return None
        assert isinstance(charts, PredictiveCharts), "no other charts have a memory"
        standard, limits = baseline.scaling.standardise(row), tuple(charts.limits.tolist())
        distance, errors = baseline.predictor.measure_row(standard, past)
        if relations := baseline.relations:
            distance += float(relations.squared_errors(row).sum())
        statistics, memory = charts.measure_row(distance, errors, state.memory)
        if not all(map(le, statistics, limits)):
            return None
        average, index = baseline.level_chart.measure_row(standard, trend.average)
        if not (trend.is_quiet(index) and state.health.passes(row, baseline.profile)):
            return None
        self._rounding.take(row, baseline.profile.steps)
        trend.take(average, index, state.rows)
        state.past, state.memory = np.concatenate((past, standard[None]))[1:], memory
        if state.fault is not None:
            self._track(ChartedRows([state.rows], charts.calm(np.array([statistics])), [], None))
        state.staleness.count(standard, standard.dot(baseline.axes), 1)
        if state.staleness.rows == self._settings.stale_rows:
            self._report_batch(state.rows, state.staleness.end_batch() / baseline.stale_limit)
        return Verdict(False, True, statistics, limits, -1, (), (), index)

    def _for_rounding(self, baseline: Baseline, steps: Floats | None) -> Baseline:
        if steps is None:
            return baseline
        if self._rounded.get(baseline, (None,))[0] != (key := steps.tobytes()):
            windows = self._settings.steps.windows is not None
            self._rounded[baseline] = key, baseline.rounded_to(steps, windows=windows)
        return self._rounded[baseline][1]

    def _check_sensors(
        self,
        rows: Floats,
        held: np.ndarray | None,
        baseline: Baseline,
        verdicts: Verdicts,
        start: int,
    ) -> Floats:
        """Return the rows without their stale readings, which would hide the rest of the plant.

        A frozen sensor that is not lively may be truly at rest, so the charts judge its reading.
        """
        health, profile, first = self._state.health, baseline.profile, verdicts.first_row + start
        before = health.troubled
        if (troubles := health.check(rows, profile, first, held)) is None:
            return rows
        stale, frozen = troubles.stale, troubles.flags[:, FROZEN]
        if before.any() or troubles.flags.any():
            self.changes += trouble_changes(rows, first, before, troubles, profile, self._sensors)
        if self._settings.classic:
            return rows
        if frozen.any():
            stale, frozen = np.where(frozen, profile.lively, stale), frozen & profile.lively
            stuck = np.flatnonzero(frozen.any(axis=1))
            verdicts.alarm[start + stuck] = True
            verdicts.suspect[start + stuck] = frozen[stuck].argmax(axis=1)
        return np.where(stale, np.nan, rows) if stale.any() else rows

    def _prepare(self, rows: Floats, baseline: Baseline, verdicts: Verdicts, start: int) -> None:
        if self.corrections is not None:
            rows = rows - self.corrections[start : start + len(rows)]
        if self._raw:
            self._follow(rows, range(start, start + len(rows)), baseline, verdicts)
            return
        state = self._state
        prepared = self._sensors.prepare(rows, state.carry)
        state.carry = prepared.carry
        if len(prepared.values):
            ends = (prepared.ends + start).tolist()
            self._follow(prepared.values, ends, baseline, verdicts)
            if state.cut_windows:
                self.changes.append(Change(verdicts.first_row + ends[0], "unscored", None))
                state.cut_windows = 0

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
        if state.past is None:  # a row after a break, a stop or a change of mode confirms no jump
            state.glitches.waiting = None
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
        if baseline.relations is not None:
            innovations.distance[:] += baseline.relations.squared_errors(rows).sum(axis=1)
        at = slice(places.start, places.stop) if isinstance(places, range) else places
        first = verdicts.first_row
        numbers = (
            first + np.arange(at.start, at.stop) if isinstance(at, slice) else np.add(first, at)
        )
        statistics, state.memory, sizes = state.glitches.measure(
            innovations, state.memory, rows, numbers, baseline
        )
        verdicts.statistics[at], verdicts.limits[at] = statistics, charts.limits
        over = np.any(statistics > charts.limits, axis=1) | (sizes > 1)
        if state.fault is not None or over.any():
            cells = rows, standard, before, innovations.errors
            self._report_faults(
                cells, statistics, sizes, np.flatnonzero(over), numbers, baseline, verdicts
            )
        verdicts.health[at] = self._report_trend(innovations.filled, numbers, over, baseline)
        scores = innovations.filled @ baseline.axes
        if verdicts.scores is not None:
            verdicts.scores[at, : scores.shape[1]] = scores
        batch = self._settings.stale_rows
        for last, ratio in state.staleness.add(
            innovations.filled, scores, batch, baseline.stale_limit
        ):
            self._report_batch(first + places[last], ratio)
        return innovations.filled

    def _report_faults(
        self,
        cells: tuple[Floats, Floats, Floats, Floats],
        statistics: Floats,
        sizes: Floats,
        over: np.ndarray,
        numbers: np.ndarray,
        baseline: Baseline,
        verdicts: Verdicts,
    ) -> None:
        """`cells` holds the rows as read and standardised, those before, and the errors.

        The rows at `over` alarm.
        """
        charts = baseline.charts
        block = ChartedRows(numbers.tolist(), charts.calm(statistics), [], None)
        if len(over):
            alarmed = slice(len(over)) if len(over) == len(numbers) else over
            rows, standard, before = (part[alarmed] for part in cells[:3])
            found = reconstruction_contributions(
                rows, standard, before, baseline, adapted=self._settings.adapt
            )
            suspects = found.by_sensor(len(self._sensors.names)).argmax(axis=1)
            at = numbers[over] - verdicts.first_row
            verdicts.alarm[at], verdicts.suspect[at] = True, suspects
            if self._choosy:
                counted, found = relevant_alarms(found, standard, baseline, self._sensors)
                over, at = over[counted], at[counted]
                suspects = found.by_sensor(len(self._sensors.names)).argmax(axis=1)
            if self.corrections is not None and self._settings.steps.windows is None:
                found = found.uncorrected(self.corrections[at])
            ratios, sizes = statistics[over] / charts.limits, sizes[over]
            if (jumps := baseline.routine_jumps) is not None:
                routine = are_routine(cells[3][over], jumps, baseline.predictor)
                sizes = np.where(routine, np.minimum(sizes, 1), sizes)
            columns = over, ratios.max(axis=1), sizes, suspects
            alarms = list(zip(*(column.tolist() for column in columns), strict=True))
            block = block._replace(alarms=alarms, contributions=found)
        self._track(block)

    def _track(self, block: ChartedRows) -> None:
        state = self._state
        tracker = FaultTracker(state.fault, state.peaks, self._sensors, self._rules)
        tracker.track(block)
        state.fault = tracker.fault
        self.changes += tracker.changes

    def _report_trend(
        self, filled: Floats, numbers: np.ndarray, over: np.ndarray, baseline: Baseline
    ) -> Floats:
        """Return the health indices. One event serves all modes, until the last has recovered.

        A monitor that adapts takes drift to be harmless, and has the event "drifted" instead.
        """
        trends, mode = self._state.trends, self._state.mode
        if (trend := trends.get(mode)) is None:
            trend = trends[mode] = Trend.fresh(filled.shape[1])
        indices, changes = trend.follow(filled, numbers, over, baseline, self._sensors)
        others = (other.open for other in trends.values() if other is not trend)
        if changes and not (self._settings.adapt or any(others)):
            self.changes += (muted(change, self._sensors) for change in changes)
        return indices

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
        sizes = departures(drift.offset, baseline.predictor.row.precision)
        drift.check_distance(float(sizes.max()))
        if was_far and not any(each.far for each in drifts):
            self.changes.append(Change(row, "drifted", None))
        elif drift.far and not was_far:
            suspects = shifted_sensors(drift.offset, baseline, self._sensors)
            event = Event("drifted", "medium", row, row, suspects=suspects, alert=True)
            self.changes.append(Change(row, "drifted", event))
