"""What a stream has lately been like: when rows came, whether they were scored, what they read."""

import math
from collections import deque
from statistics import median_low

import numpy as np

from eigenlens.service.store.database import seconds_of
from eigenlens.service.store.history import Batch, BatchHistory

MIN_SILENCE_SECONDS = 60.0
_SILENT_INTERVALS = 10
_BURST_SECONDS = 3.0  # requests closer than this are one arrival; ten such are under the minimum
_INTERVALS, _RECALLED_ARRIVALS = 15, 2_000
RECENT_ROWS = 120


class LatestReadings:
    """Of one machine: each sensor's latest reading and its time, and whether it stands."""

    def __init__(self, n_columns: int) -> None:
        self.readings = np.full(n_columns, np.nan)
        self.read_at = np.full(n_columns, "NaT", "datetime64[us]")
        self.stopped = False

    def follow(self, batch: Batch) -> None:
        readings = batch.records["readings"]
        present = ~np.isnan(readings[::-1])
        (sensors,) = present.any(axis=0).nonzero()
        rows = len(readings) - 1 - present.argmax(axis=0)[sensors]
        self.readings[sensors], self.read_at[sensors] = readings[rows, sensors], batch.times[rows]
        self.stopped = bool(_halted(batch)[-1])


class Pulse:
    """Held in memory, so that a page need not read rows back. The kept rows restore it.

    `machines` has one, named "", unless the model is a fleet's. `health` holds the latest rows'
    health index, and `unscored` counts the rows since one was scored or known to be stopped.
    """

    def __init__(self, history: BatchHistory, n_rows: int) -> None:
        self.machines: dict[str, LatestReadings] = {}
        self.health: deque[float] = deque(maxlen=RECENT_ROWS)
        self.time = np.datetime64("NaT", "us")
        self.unscored = 0
        self.notes: dict[str, str] = {}
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)
        self._burst_began = self._arrived = math.nan
        for received in history.arrivals(_RECALLED_ARRIVALS):
            self._arrive(seconds_of(received))
        for batch in history.since(n_rows - RECENT_ROWS):
            self._read(batch)

    @property
    def allowed_silence(self) -> float:
        """In seconds: ten usual intervals between arrivals, and a minute at least."""
        return max(MIN_SILENCE_SECONDS, _SILENT_INTERVALS * median_low(self._intervals or [0.0]))

    @property
    def stopped(self) -> bool:
        return bool(self.machines) and all(machine.stopped for machine in self.machines.values())

    def is_silent(self, clock: float) -> bool:
        """Whether rows are overdue at this time, in seconds since 1970."""
        return clock - self._arrived > self.allowed_silence

    def follow(self, batch: Batch) -> None:
        self._arrive(seconds_of(batch.received))
        self._read(batch)

    def _arrive(self, clock: float) -> None:
        interval, self._arrived = clock - self._burst_began, clock
        if interval >= _BURST_SECONDS:
            self._intervals.append(interval)
        if not abs(interval) < _BURST_SECONDS:
            self._burst_began = clock

    def _read(self, batch: Batch) -> None:
        records = batch.records
        for asset, rows in _by_asset(batch).items():
            if asset not in self.machines:
                self.machines[asset] = LatestReadings(records["readings"].shape[1])
            self.machines[asset].follow(rows)
        self.health.extend(records["health"][-RECENT_ROWS:].tolist())
        self.time = records["time"][-1]
        (seen,) = (records["scored"] | _halted(batch)).nonzero()
        if len(seen):
            self.unscored = len(records) - 1 - int(seen[-1])
        else:
            self.unscored += len(records)
        if batch.notes:
            self.notes = dict.fromkeys(batch.notes, batch.received)


def _by_asset(batch: Batch) -> dict[str, Batch]:
    if "assets" not in batch.context:
        return {"": batch}
    assets = batch.names("assets")
    return {a: batch.take(np.flatnonzero(assets == a)) for a in set(assets.tolist()) if a}


def _halted(batch: Batch) -> np.ndarray:
    """A row that lacks a value of the running condition is not known to be stopped."""
    return np.asarray(batch.records["stopped"] & ~np.array(batch.context.get("undecided", False)))
