"""Which known faults were alerted and how early, and how many alerts were false."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from eigenlens.monitor.backtest.known import KnownFault, known_faults
from eigenlens.monitor.online.events import Alert
from eigenlens.monitor.online.verdicts import Verdicts
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.review.result import Place, plain_place
from eigenlens.table.selection import shown_places
from eigenlens.table.table import Table

GRACE_ROWS = 10
"""An alert this soon after a fault's end still belongs to it."""
_WEEK = 7 * 86_400.0
_HORIZON_SHARE = 0.1


@dataclass(frozen=True)
class FaultOutcome:
    """A known fault and its first alert, if it had one.

    `lead` is the time from that `alert` to the fault's start, negative if the alert came later, and
    `lead_to_end` the same to its end: in seconds, or without timestamps in rows.
    """

    name: str
    asset: str
    start: Place
    end: Place
    caught: bool
    alert: Place | None = None
    lead: float | None = None
    lead_to_end: float | None = None
    sensors: tuple[str, ...] = ()


@dataclass(frozen=True)
class AlertRecord:
    """How a monitor's alerts compare with the known `faults`.

    `false_alerts` came outside them, in `healthy_rows` rows that span `healthy_weeks`, which is
    None without timestamps. `outside` counts the listed faults that the data does not cover.
    """

    faults: tuple[FaultOutcome, ...]
    false_alerts: tuple[Alert, ...]
    healthy_rows: int
    healthy_weeks: float | None
    outside: int

    @property
    def caught(self) -> int:
        return sum(fault.caught for fault in self.faults)

    @property
    def missed(self) -> int:
        return len(self.faults) - self.caught

    @property
    def false_alerts_a_week(self) -> float | None:
        return len(self.false_alerts) / self.healthy_weeks if self.healthy_weeks else None

    @property
    def false_alerts_per_1000_rows(self) -> float | None:
        return 1000 * len(self.false_alerts) / self.healthy_rows if self.healthy_rows else None

    def __str__(self) -> str:
        from eigenlens.monitor.backtest.report import record_text

        return record_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Give the back-test as plain values.

        Returns
        -------
        dict : what `monitor run --faults --json` prints under `backtest`
        """
        counts = (
            "caught",
            "missed",
            "outside",
            "false_alerts_a_week",
            "false_alerts_per_1000_rows",
        )
        return {name: getattr(self, name) for name in counts} | {
            "false_alerts": len(self.false_alerts),
            "faults": [asdict(fault) for fault in self.faults],
        }


def compare_alerts(
    faults: Any, table: Table, readings: Readings, verdicts: Verdicts, asset_column: str | None
) -> AlertRecord:
    """The table, its readings and its verdicts are in time order."""
    assets = np.full(table.n_rows, "") if readings.assets is None else readings.assets
    known, healthy = known_faults(faults, table, assets, asset_column)
    places, timed = shown_places(table), table.times is not None
    clock = (
        (places - np.fmin.reduce(places)) / np.timedelta64(1, "s")
        if timed
        else places.astype(float)
    )
    last_rows = {event.id: event.end for event in verdicts.events}
    outcomes, explained = [], set()
    for fault in (fault for fault in known if len(fault.rows)):
        own = np.flatnonzero(assets == fault.asset) if fault.asset else np.arange(table.n_rows)
        window, near = _window(fault, own, clock, timed)
        healthy[window] = False
        alerts = [
            alert
            for alert in verdicts.alerts
            if window[alert.row] or (near[alert.row] and last_rows[alert.event.id] >= fault.rows[0])
        ]
        explained |= {alert.row for alert in alerts}
        telling = [alert for alert in alerts if alert.event.kind != "input range"]
        outcomes.append(_outcome(fault, telling[0] if telling else None, places, clock))
    false = tuple(
        alert for alert in verdicts.alerts if healthy[alert.row] and alert.row not in explained
    )
    steps = np.diff(clock[np.argsort(assets, kind="stable")])
    step = float(np.median(steps[steps > 0])) if timed and (steps > 0).any() else None
    weeks = None if step is None else int(healthy.sum()) * step / _WEEK
    return AlertRecord(
        tuple(outcomes), false, int(healthy.sum()), weeks, len(known) - len(outcomes)
    )


def _window(
    fault: KnownFault, own: np.ndarray, clock: np.ndarray, timed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which any alert counts, and those at which one counts if its event lasts.

    A list says when a fault was noticed. It may have shown up to a week earlier, or a tenth of the
    data if that is less; one with a single time is given that long on either side.
    """
    window, near = np.zeros((2, len(clock)), bool)
    window[fault.rows] = window[fault.before] = window[own[own > fault.rows[-1]][:GRACE_ROWS]] = (
        True
    )
    if fault.listed:
        horizon = _HORIZON_SHARE * (np.nanmax(clock[own]) - np.nanmin(clock[own]))
        near[own] = abs(clock[own] - clock[fault.rows[0]]) <= min(
            horizon, _WEEK if timed else np.inf
        )
    return window | (near & fault.instant), near & (np.arange(len(clock)) < fault.rows[0])


def _outcome(
    fault: KnownFault, alert: Alert | None, places: np.ndarray, clock: np.ndarray
) -> FaultOutcome:
    ends = fault.rows[[0, -1]]
    start, end = map(plain_place, places[ends])
    if alert is None:
        return FaultOutcome(fault.name, fault.asset, start, end, False)
    lead, to_end = (clock[ends] - clock[alert.row]).tolist()
    sensors = tuple(suspect.sensor for suspect in alert.event.suspects)
    return FaultOutcome(
        fault.name,
        fault.asset,
        start,
        end,
        True,
        plain_place(places[alert.row]),
        lead,
        to_end,
        sensors,
    )
