"""The times of a stream's rows: those of a batch, and the few earlier ones that its state keeps."""

import numpy as np

from eigenlens.monitor.online.events import TimeOfRow
from eigenlens.monitor.online.state import StreamState
from eigenlens.table.time_order import time_text


def last_time(times: np.ndarray | None) -> int | None:
    """The last row's time."""
    return None if times is None or np.isnat(times[-1]) else int(times[-1].view(np.int64))


def after_last(state: StreamState, times: np.ndarray) -> np.ndarray:
    """The time of the last row that was scored, and then these."""
    return np.concatenate((np.array([state.time], "datetime64[us]"), times))


def row_clock(state: StreamState, times: np.ndarray | None) -> TimeOfRow:
    """For a batch with these times, which the state has not counted yet."""

    def clock(row: int) -> str | None:
        moment = _moment(state, times, row)
        return None if moment is None else time_text(np.datetime64(moment, "us"))

    return clock


def keep_onsets(state: StreamState, times: np.ndarray) -> None:
    """Remember when each run began that may yet become a frozen or silent event."""
    last = state.rows + len(times) - 1
    ages = {*state.health.ages.tolist(), *(state.health.missing - 1).tolist()} - {0, -1}
    found = {last - age: _moment(state, times, last - age) for age in ages}
    state.onsets = {row: time for row, time in found.items() if time is not None}


def _moment(state: StreamState, times: np.ndarray | None, row: int) -> int | None:
    """The time of a row of this batch, the row before it, or an onset."""
    if row < state.rows:
        return state.time if row == state.rows - 1 else state.onsets.get(row)
    return None if times is None else last_time(times[: row - state.rows + 1])
