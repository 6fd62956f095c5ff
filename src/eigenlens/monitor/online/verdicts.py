"""What scoring returns."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.online.events import Alert, Event, alert_at_offset, event_at_offset
from eigenlens.monitor.online.frames import VerdictFrames

ROW_FIELDS = ("alarm", "statistics", "limits", "suspect", "health", "stopped", "scores")


class Verdict(NamedTuple):
    """The verdict on one row; see `Verdicts`."""

    alarm: bool
    scored: bool
    statistics: tuple[float, ...]
    limits: tuple[float, ...]
    suspect: int
    events: tuple[Event, ...]
    notes: tuple[str, ...]
    health: float = math.nan
    alerts: tuple[Alert, ...] = ()
    stopped: bool = False


@dataclass(eq=False, repr=False)
class Verdicts:
    """One verdict a row, in the order in which the rows were given.

    A row is in `alarm` when a chart passes its limit or a sensor is frozen. It is not `scored`, and
    its `statistics` (rows by `charts`) are NaN, if it has no reading, its mode is unknown or it
    ends no window. `suspect` is the position of an alarmed row's most suspect sensor, or else -1.
    `scores` are the rows' principal component scores, if those were asked for.

    From a stream, `events` holds a notice each time that one opens, changes or closes. From `scan`
    it holds each event once, as it ended. `alerts` holds the notices that should interrupt a
    person, and is the same from either.

    `health` is the health index: how far the plant has lately been from normal, with 1 as the limit
    and no ceiling. A `stopped` row, at which the plant stood or was starting, is not scored.
    `notice_rows` holds the row at which a stream issued each notice.
    """

    charts: tuple[str, ...]
    first_row: int
    alarm: np.ndarray
    statistics: Floats
    limits: Floats
    suspect: np.ndarray
    health: Floats
    stopped: np.ndarray
    scores: Floats | None = None
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()
    alerts: tuple[Alert, ...] = ()
    notice_rows: tuple[int, ...] = ()
    index: object = None  # that of a pandas frame that the rows came from

    @property
    def frames(self) -> VerdictFrames:
        """The tables as pandas frames."""
        return VerdictFrames(self)

    @staticmethod
    def blank(charts: tuple[str, ...], first_row: int, n_rows: int, k: int | None) -> "Verdicts":
        """Make room for rows that have not been scored yet.

        Returns
        -------
        verdicts : `Verdicts` without statistics or alarms
        """
        statistics, limits = np.full((2, n_rows, len(charts)), np.nan)
        alarm, suspect = np.zeros(n_rows, bool), np.full(n_rows, -1)
        scores = None if k is None else np.full((n_rows, k), np.nan)
        health, stopped = np.full(n_rows, np.nan), np.zeros(n_rows, bool)
        return Verdicts(
            charts, first_row, alarm, statistics, limits, suspect, health, stopped, scores
        )

    @property
    def scored(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.statistics[:, 0]))

    def __len__(self) -> int:
        return len(self.alarm)

    def __repr__(self) -> str:
        alarms, events = self.alarm.sum(), len(self.events)
        return f"<Verdicts: {len(self):,} rows, {alarms:,} in alarm, {events:,} events>"

    def take(self, rows: np.ndarray) -> "Verdicts":
        """Select rows, in this order.

        Returns
        -------
        verdicts : `Verdicts` of those rows, with all of the events
        """
        parts = {
            name: part[rows] for name in ROW_FIELDS if (part := getattr(self, name)) is not None
        }
        return replace(self, **parts)

    def only(self) -> Verdict:
        """Unpack a batch of one row.

        Returns
        -------
        verdict : its `Verdict`
        """
        statistics, limits = tuple(self.statistics[0].tolist()), tuple(self.limits[0].tolist())
        scored, suspect = not math.isnan(statistics[0]), self.suspect.item()
        return Verdict(
            self.alarm.item(),
            scored,
            statistics,
            limits,
            suspect,
            self.events,
            self.notes,
            self.health.item(),
            self.alerts,
            self.stopped.item(),
        )


Told = TypeVar("Told", Verdict, Verdicts)


def at_offset(verdicts: Told, offset: int | None) -> Told:
    """With the times of its events and alerts on a clock that is so many minutes east of UTC."""
    if offset is None or not verdicts.events:
        return verdicts
    events = tuple(event_at_offset(event, offset) for event in verdicts.events)
    alerts = tuple(alert_at_offset(alert, offset) for alert in verdicts.alerts)
    if isinstance(verdicts, Verdict):
        return verdicts._replace(events=events, alerts=alerts)
    return replace(verdicts, events=events, alerts=alerts)
