"""Group alarmed rows into fault events, and decide when a fault should interrupt a person.

The devices are those of alarm management (ISA-18.2): an on-delay, an off-delay and a deadband.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from eigenlens.monitor.model.alerting import AlertRules
from eigenlens.monitor.model.baseline import Sensors
from eigenlens.monitor.online.diagnosis import Contributions, ContributionTotals, SensorRanking
from eigenlens.monitor.online.events import Change, Event, Severity, Suspect, at_least

WINDOW = 20
"""The alarmed rows that one diagnosis rests on."""
_STRONG = 2.0  # times a limit
_STRONG_ROWS = 10
_MAX_NAMED = 5
_LEAD = 2.0  # times the share of each sensor that is named already
_MIN_CONTRIBUTION = 4.0  # a row; a normal sensor's is 1
_RIVAL_SHARE, _RISE = 0.25, 4.0  # of all contributions; times its share at first

_ON_DELAY = 10  # alarmed rows
_OFF_DELAY = 10  # quiet rows
_CALM_ROWS, _MAX_QUIET_ROWS = 20, 200  # either closes a fault that has alerted
_HOLD_OFF = 30  # rows in which a second alert would say nothing new
_SURGE = 1.5  # times the limit, and times the suspect's recent peak
_LOG_SURGE = math.log2(_SURGE)
_SENSOR_HALF_LIFE, _PLANT_HALF_LIFE = 100, 300  # rows, of a recent peak
_SETTLING_ROWS = 100  # in which a fault may grow to its size after an alert
_FAR_WORSE = 25.0  # times the peak that was told, which need not wait for that
_WORSE = 4.0  # times that size, which is twice the deviation


@dataclass(eq=False)
class Fault:
    """An open fault. `totals` and `log_sizes` are sums over the current window of alarmed rows.

    The first window, nearest the cause, gives the suspects. A later one may add a sensor, so
    that a second failure is named although the first is still alarming.
    It is `urgent` once it has surged or outlasted the on-delay. Its last alert was at the row
    `alerted`, with the peak at `told_peak`, and the fault then settled at the level `told`. A
    sensor may have `joined` since.
    """

    start: int
    end: int
    end_time: str | None = None
    rows: int = 0
    strong_rows: int = 0
    quiet_rows: int = 0
    peak: float = 0.0
    totals: ContributionTotals | None = None
    suspects: tuple[Suspect, ...] = ()
    contributions: dict[str, float] = field(default_factory=dict)
    calm_rows: int = 0
    log_sizes: float = 0.0
    urgent: bool = False
    alerted: int | None = None
    told: float = 0.0
    joined: bool = False
    told_peak: float = 0.0

    @property
    def severity(self) -> Severity:
        if self.strong_rows >= _STRONG_ROWS:
            return "high"
        return "medium" if self.urgent or self.strong_rows or self.rows >= WINDOW else "low"

    @property
    def surge_margin(self) -> float:
        """The more a person knows already, the more it takes to interrupt them again."""
        if self.alerted is None:
            return 0.0
        return _STRONG if self.told > _STRONG else 1.0

    def event(self, *, still_open: bool = True, alert: bool = False) -> Event:
        return Event(
            kind="fault",
            severity=self.severity,
            start=self.start,
            end=self.end,
            rows=self.rows,
            peak=self.peak,
            suspects=self.suspects,
            contributions=self.contributions,
            open=still_open,
            end_time=self.end_time,
            alert=alert,
        )

    def is_known(self, sensor: str, size: float) -> bool:
        """The sensor that was told of may jump again, as it does when it recovers."""
        told = self.alerted is not None and sensor == self.suspects[0].sensor
        return told and size < _SURGE * self.peak

    def count(self, row: int, ratio: float, size: float) -> None:
        self.end, self.end_time, self.quiet_rows, self.calm_rows = row, None, 0, 0
        self.rows += 1
        self.strong_rows += ratio >= _STRONG
        if ratio > self.peak:
            self.peak = ratio
        self.log_sizes += math.log1p(size)

    def name_suspects(self, sensors: Sensors) -> bool:
        """Return whether the names have changed."""
        before = [suspect.sensor for suspect in self.suspects]
        if self.totals is not None and self.rows <= WINDOW:
            ranking = SensorRanking(self.totals, sensors)
            self.suspects = tuple(map(ranking.suspect, ranking.leaders))
            self.contributions = ranking.contributions
        elif self.totals is not None and (newcomer := self._newcomer(sensors)) is not None:
            self.add_suspect(SensorRanking(self.totals, sensors).suspect(newcomer))
        if self.rows % WINDOW == 0:
            self.totals = None
        return before != [suspect.sensor for suspect in self.suspects]

    def _newcomer(self, sensors: Sensors) -> int | None:
        """A sensor that is far ahead of those named, or has come from nowhere to rival them."""
        if self.totals is None or self.rows % WINDOW or len(self.suspects) >= _MAX_NAMED:
            return None
        shares = self.totals.shares(len(sensors.names))
        named = [sensors.names.index(suspect.sensor) for suspect in self.suspects]
        lead = max(map(shares.item, named))
        shares.put(named, 0)
        best = int(shares.argmax())
        if (share := shares.item(best)) <= min(_RIVAL_SHARE, _LEAD * lead):
            return None
        at_first = self.contributions.get(sensors.names[best], 0.0)
        rival = share > max(_RIVAL_SHARE, _RISE * at_first)
        real = share * self.totals.total.sum() > _MIN_CONTRIBUTION * WINDOW
        return best if real and (rival or share > _LEAD * lead) else None

    def add_suspect(self, suspect: Suspect) -> None:
        if all(suspect.sensor != named.sensor for named in self.suspects):
            self.suspects = (*self.suspects[: _MAX_NAMED - 1], replace(suspect, share=None))


@dataclass(eq=False)
class RecentPeaks:
    """How high the statistic has lately been: for the plant, and with each sensor as the suspect.

    A peak fades. It is kept as the binary logarithm that it would have had at row 0.
    """

    plant: float = 0.0
    sensors: dict[int, float] = field(default_factory=dict)

    def surges(self, size: float, suspect: int, row: float, fault: Fault) -> bool:
        """Take in a row. A surge also passes the plant's own peak by the fault's margin."""
        height = math.log2(size)
        own, plant = height + row / _SENSOR_HALF_LIFE, height + row / _PLANT_HALF_LIFE
        surging = False
        if own > (before := self.sensors.get(suspect, 0.0)):
            self.sensors[suspect] = own
            if size > _SURGE and own > before + _LOG_SURGE:
                margin = fault.surge_margin
                surging = not margin or plant > self.plant + math.log2(margin)
        if plant > self.plant:
            self.plant = plant
        return surging


class ChartedRows(NamedTuple):
    """Scored rows of a stream, and whether each is `calm`: well inside its limits.

    `alarms` gives each alarmed row's position, its largest statistic over the limit, its unsmoothed
    statistic over the limit, and its suspect. `contributions` has a row for each alarm.
    """

    rows: Sequence[int]
    calm: np.ndarray
    alarms: list[tuple[int, float, float, int]]
    contributions: Contributions | None


class FaultTracker:
    """Carries a fault, or none, through one block of scored rows, and collects its `changes`."""

    def __init__(
        self, fault: Fault | None, peaks: RecentPeaks, sensors: Sensors, rules: AlertRules
    ) -> None:
        self.fault, self._peaks, self._sensors, self._rules = fault, peaks, sensors, rules
        self.changes: list[Change] = []
        self._counted = self._gathered = 0

    def track(self, block: ChartedRows) -> None:
        self._block, passed = block, 0
        for position, ratio, size, suspect in block.alarms:
            if position > passed:
                self._rest(range(passed, position))
            self._alarm(block.rows[position], ratio, size, suspect)
            passed = position + 1
        self._rest(range(passed, len(block.rows)))
        if self.fault is not None:
            self._gather(self.fault)

    def _rest(self, positions: range) -> None:
        if (fault := self.fault) is None:
            return
        for position in positions:
            fault.quiet_rows += 1
            fault.calm_rows += bool(self._block.calm[position])
            if self._is_over(fault):
                self._gather(fault)
                fault.name_suspects(self._sensors)
                closed = fault.event(still_open=False)
                self.changes.append(Change(self._block.rows[position], "fault", closed))
                self.fault = None
                return

    def _is_over(self, fault: Fault) -> bool:
        """A plant that hovers at its limit would otherwise alert again and again."""
        if self._rules.off_delay is not None or not fault.urgent:
            return fault.quiet_rows >= (self._rules.off_delay or _OFF_DELAY)
        return fault.calm_rows >= _CALM_ROWS or fault.quiet_rows >= _MAX_QUIET_ROWS

    def _alarm(self, row: int, ratio: float, size: float, suspect: int) -> None:
        fault = self.fault or Fault(row, row)
        surged = (
            size > 1
            and self._peaks.surges(size, suspect, row / self._rules.stride, fault)
            and not fault.is_known(self._sensors.names[suspect], size)
        )
        severity, self.fault = self.fault and fault.severity, fault
        fault.count(row, ratio, size)
        self._counted += 1
        first = fault.alerted is None and self._is_due(fault, surged=surged)
        graver = severity != "high" and fault.severity != severity
        if not (first or graver or surged or fault.rows % WINDOW == 0):
            return
        self._gather(fault)
        renamed = fault.name_suspects(self._sensors)
        fault.joined |= renamed and fault.rows > WINDOW
        worse = fault.rows % WINDOW == 0 and self._has_grown(fault, row)
        again = worse or (surged and self._may_repeat(fault, row, _HOLD_OFF))
        if again and surged:
            totals = self._totals(self._counted - 1)
            fault.add_suspect(SensorRanking(totals, self._sensors).suspect(suspect))
        if first or again:
            fault.alerted, fault.joined, fault.told_peak = row, False, fault.peak
        if first or again or graver or renamed:
            self.changes.append(Change(row, "fault", fault.event(alert=first or again)))

    def _is_due(self, fault: Fault, *, surged: bool) -> bool:
        """Whether the first alert goes out. A chosen on-delay holds back surges too."""
        delay, least = self._rules.on_delay, self._rules.severity
        fault.urgent |= fault.rows >= (delay or _ON_DELAY) or (surged and delay is None)
        waited = fault.urgent or (least == "low" and delay is None)
        return waited and at_least(fault.severity, least)

    def _may_repeat(self, fault: Fault, row: int, wait: int) -> bool:
        return fault.alerted is not None and row - fault.alerted > wait * self._rules.stride

    def _has_grown(self, fault: Fault, row: int) -> bool:
        """End a window, and return whether the fault has outgrown what was told of it."""
        level, fault.log_sizes = math.expm1(fault.log_sizes / WINDOW), 0.0
        settled = self._may_repeat(fault, row, _SETTLING_ROWS)
        grown = settled and (fault.joined or level > _WORSE * fault.told > 0)
        grown |= level > _FAR_WORSE * fault.told_peak and self._may_repeat(fault, row, _HOLD_OFF)
        if grown or not (settled and fault.told):
            fault.told = max(fault.told, level)
        return grown

    def _gather(self, fault: Fault) -> None:
        if self._counted > self._gathered:
            new = self._totals(self._gathered)
            fault.totals = new if fault.totals is None else fault.totals.merge(new)
            self._gathered = self._counted

    def _totals(self, start: int) -> ContributionTotals:
        assert self._block.contributions is not None
        return ContributionTotals.of(self._block.contributions, slice(start, self._counted))
