"""Group alarmed rows into fault events, and keep each event's severity and suspects up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from eigenlens.monitor.model.baseline import Sensors
from eigenlens.monitor.online.diagnosis import Contributions, ContributionTotals, SensorRanking
from eigenlens.monitor.online.events import Change, Event, Severity, Suspect

QUIET_ROWS = 10
"""An event closes after this many scored rows without an alarm."""
WINDOW = 20
"""The alarmed rows that one diagnosis rests on."""
_STRONG = 2.0  # times a limit
_STRONG_ROWS = 10
_MAX_NAMED = 5
_LEAD = 2.0  # times the share of each sensor that is named already


@dataclass(eq=False)
class Fault:
    """An open fault. `totals` sums the contributions of the current window of alarmed rows.

    The first window, nearest the cause, gives the suspects. A later one adds its leader if that is
    far ahead of them, so that a second failure is named although the first is still alarming.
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

    @property
    def severity(self) -> Severity:
        if self.strong_rows >= _STRONG_ROWS:
            return "high"
        return "medium" if self.strong_rows or self.rows >= WINDOW else "low"

    def event(self, *, still_open: bool = True) -> Event:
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
        )

    def count(self, row: int, ratio: float) -> None:
        self.end, self.end_time, self.quiet_rows = row, None, 0
        self.rows += 1
        self.strong_rows += ratio >= _STRONG
        self.peak = max(self.peak, ratio)

    def gather(self, contributions: Contributions | None, rows: slice) -> None:
        if contributions is not None and rows.stop > rows.start:
            new = ContributionTotals.of(contributions, rows)
            self.totals = new if self.totals is None else self.totals.merge(new)

    def name_suspects(self, sensors: Sensors) -> bool:
        """Return whether the names have changed."""
        before = [suspect.sensor for suspect in self.suspects]
        if self.totals is not None and self.rows <= WINDOW:
            ranking = SensorRanking(self.totals, sensors)
            self.suspects = tuple(map(ranking.suspect, ranking.leaders))
            self.contributions = ranking.contributions
        elif self.totals is not None and self.rows % WINDOW == 0 and len(before) < _MAX_NAMED:
            ranking = SensorRanking(self.totals, sensors)
            newcomer = ranking.suspect(ranking.leaders[0])
            shares = ranking.contributions
            if all(shares[newcomer.sensor] > _LEAD * shares.get(name, 0) for name in before):
                self.suspects += (replace(newcomer, share=None),)
        if self.rows % WINDOW == 0:
            self.totals = None
        return before != [suspect.sensor for suspect in self.suspects]


def track(
    fault: Fault | None,
    alarms: list[tuple[int, float]],
    first: int,
    places: Sequence[int],
    contributions: Contributions | None,
    sensors: Sensors,
) -> tuple[Fault | None, list[Change]]:
    """Carry a fault, or none, through some scored rows at `places` after the stream's row `first`.

    `alarms` gives each alarmed row's place among them and its statistic over the limit.
    `contributions` has one row for each alarm.
    """
    changes, passed, gathered = [], 0, 0
    for i, (place, ratio) in enumerate([*alarms, (len(places), 0.0)]):
        last = i == len(alarms)
        if fault is not None:
            closing = passed + QUIET_ROWS - fault.quiet_rows - 1
            fault.quiet_rows += place - passed
            if closing < place or last:
                fault.gather(contributions, slice(gathered, i))
                gathered = i
            if closing < place:
                fault.name_suspects(sensors)
                changes.append(
                    Change(first + places[closing], "fault", fault.event(still_open=False))
                )
                fault = None
        if last:
            break
        row = first + places[place]
        severity = None if fault is None else fault.severity
        fault = fault or Fault(row, row)
        passed = place + 1
        fault.count(row, ratio)
        worse = fault.severity != severity
        if worse or fault.rows % WINDOW == 0:
            fault.gather(contributions, slice(gathered, i + 1))
            gathered = i + 1
            if fault.name_suspects(sensors) or worse:
                alert = fault.severity != "low"
                changes.append(Change(row, "fault", replace(fault.event(), alert=alert)))
    return fault, changes
