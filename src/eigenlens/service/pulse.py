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


class Pulse:
    """Held in memory, so that a page need not read rows back. The kept rows restore it.

    `readings` holds each sensor's latest reading and `read_at` its time; `health` the latest rows'
    health index; `unscored` counts the running rows since one was scored.
    """

    def __init__(self, history: BatchHistory, n_rows: int) -> None:
        n_columns = len(history.form.columns)
        self.readings = np.full(n_columns, np.nan)
        self.read_at = np.full(n_columns, "NaT", "datetime64[us]")
        self.health: deque[float] = deque(maxlen=RECENT_ROWS)
        self.time = np.datetime64("NaT", "us")
        self.stopped, self.unscored = False, 0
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
        present = ~np.isnan(records["readings"][::-1])
        (sensors,) = present.any(axis=0).nonzero()
        rows = len(records) - 1 - present.argmax(axis=0)[sensors]
        self.readings[sensors] = records["readings"][rows, sensors]
        self.read_at[sensors] = batch.times[rows]
        self.health.extend(records["health"][-RECENT_ROWS:].tolist())
        self.time, self.stopped = records["time"][-1], bool(records["stopped"][-1])
        (seen,) = (records["scored"] | records["stopped"]).nonzero()
        self.unscored = len(records) - (int(seen[-1]) + 1 if len(seen) else -self.unscored)
        if batch.notes:
            self.notes = dict.fromkeys(batch.notes, batch.received)
