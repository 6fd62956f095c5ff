"""The order of rows in time, and the breaks in it. Times are datetime64[us], NaT where unknown."""

import re
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np

from eigenlens.errors import InputError
from eigenlens.messages import tr, trn

Times = TypeVar("Times", np.ndarray, np.datetime64)

_BREAK = 2.5  # times a long but ordinary step
_ORDINARY = 0.9
_KNOWN_DATES = np.array(["0002", "9000"], "datetime64[us]")


def time_order(times: np.ndarray | None) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """The positions that sort the rows, or None if they are in order, and a note to say so.

    A row without a time stays behind the row that it followed.

    >>> time_order(np.array([3, 1, 2], "datetime64[us]"))[0]
    array([1, 2, 0])
    """
    if times is None:
        return None, ()
    steps = np.diff(times[known := ~np.isnat(times)]).astype(np.int64)
    if not (steps < 0).any():
        return None, ()
    if (steps <= 0).all():
        return np.arange(len(times))[::-1], (
            tr("The rows ran backwards in time, and were reversed."),
        )
    if _only_clock_changes(times[known], steps):
        return None, (tr("The clock goes back an hour, as summer time ends; the order was kept."),)
    filled = times[np.maximum.accumulate(np.where(known, np.arange(len(times)), known.argmax()))]
    note = trn(
        "The rows were out of time order in {n:,} place, and were sorted.",
        "The rows were out of time order in {n:,} places, and were sorted.",
        int((steps < 0).sum()),
    )
    return np.argsort(filled, kind="stable"), (note,)


def _only_clock_changes(times: np.ndarray, steps: np.ndarray) -> bool:
    """Whether time runs back only within the hour that a Sunday night in autumn has twice."""
    back = steps < 0
    for after, step in zip(times[1:][back].tolist(), steps[back], strict=True):
        autumn = after.month in (3, 4, 10, 11)  # of either hemisphere
        if not (
            autumn and after.weekday() == 6 and 1 <= after.hour <= 3 and -3.6e9 < step <= -1.8e9
        ):
            return False
    return True


def is_placeholder(times: np.ndarray) -> np.ndarray:
    """Databases write the first or the last year that they can hold for a date that is not known.

    >>> is_placeholder(np.array(["0001-01-01", "1848-03-01", "9999-12-31"], "datetime64[us]"))
    array([ True, False,  True])
    """
    return np.asarray((times < _KNOWN_DATES[0]) | (times >= _KNOWN_DATES[1]))


def longest_step(times: np.ndarray | None) -> int | None:
    """The longest step between sorted rows that is no break, in microseconds."""
    steps = _forward_steps(times)
    return int(_BREAK * np.quantile(steps, _ORDINARY, method="lower")) if len(steps) else None


def median_step(times: np.ndarray | None) -> int | None:
    """The median step between sorted rows, in microseconds."""
    steps = _forward_steps(times)
    return int(np.median(steps)) if len(steps) else None


def _forward_steps(times: np.ndarray | None) -> np.ndarray:
    steps = np.diff([] if times is None else times[~np.isnat(times)]).astype(np.int64)
    return steps[steps > 0]


def ordinary_step(longest: int) -> int:
    """The step from which `longest_step` got this result."""
    return round(longest / _BREAK)


def breaks(times: np.ndarray | None, longest: int | None) -> np.ndarray:
    """The positions of rows that come too long after the row before, or earlier than it."""
    if times is None:
        return np.empty(0, np.intp)
    steps = times[1:] - times[:-1]
    broken = steps < np.timedelta64(0, "us")
    if longest is not None:
        broken |= steps > np.timedelta64(longest, "us")
    return np.flatnonzero(broken) + 1


def cuts(places: np.ndarray | None, times: np.ndarray | None) -> np.ndarray:
    """The positions of chosen rows, in time order, before which rows were left out.

    Rows left out between every two, as another machine's are, make no cut.

    >>> cuts(np.array([0, 1, 2, 4, 5]), None), cuts(np.array([0, 2, 4, 6]), None)
    (array([3]), array([], dtype=int64))
    """
    if places is None or len(places) < 2:
        return np.empty(0, np.intp)
    skipped = np.abs(np.diff(places))
    steps = skipped if times is None else np.abs(np.diff(times) / np.timedelta64(1, "us"))
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    return np.flatnonzero((skipped != 1) & ~(steps < 1.5 * usual)) + 1


def moment_after(text: str, units: int, offset: int | None = None) -> np.datetime64:
    """An ISO time plus so many of its last unit, from years to seconds, in UTC.

    One without a zone is taken at the `offset`, in minutes.

    >>> str(moment_after("2025-01-31", 1)), str(moment_after("2025-01-31 08:00+08:00", 1))
    ('2025-02-01T00:00:00.000000', '2025-01-31T00:01:00.000000')
    """
    text = re.sub(r"(?<=[- T])\d(?!\d)", r"0\g<0>", text.strip().replace("/", "-"))  # 2025/1/5 8:00
    if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", text):
        start: np.datetime64 = (np.datetime64(text) + units).astype("datetime64[us]")
        return start - np.timedelta64(offset or 0, "m")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            tr("a time is written like 2025-01-31 08:00; got {text!r}", text=text)
        ) from None
    clock = re.search(r"[T ]([\d:.]+)", text)
    digits = sum(map(str.isdigit, clock[1])) if clock else 0
    unit = {0: 86_400e6, 2: 3_600e6, 4: 60e6, 6: 1e6}.get(digits, 1)
    naive = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    zone = np.timedelta64(0 if moment.tzinfo else offset or 0, "m")
    return np.datetime64(naive, "us") + np.timedelta64(int(units * unit), "us") - zone


def time_range(first: str, last: str, offset: int | None) -> tuple[np.datetime64, np.datetime64]:
    """The start of `first` and the end of `last`, such as a day's midnight. "" is no bound."""
    start = moment_after(first, 0, offset) if first else np.datetime64("0001", "us")
    end = moment_after(last, 1, offset) if last else np.datetime64("9999", "us")
    return start, end


def time_text(time: np.datetime64, offset: int | None = None) -> str | None:
    """ISO 8601, with a fraction of a second only where there is one, at an `offset` from UTC.

    >>> time_text(np.datetime64("2025-01-31", "us"), 330)
    '2025-01-31T05:30:00+05:30'
    """
    if np.isnat(time):
        return None
    return str(local_times(time, offset)).removesuffix(".000000") + zone_text(offset)


def local_times(times: Times, offset: int | None) -> Times:
    """What a clock that is so many minutes east of UTC shows."""
    return times + np.timedelta64(offset, "m") if offset else times


def zone_text(offset: int | None) -> str:
    """An offset in minutes as +08:00; nothing for None."""
    if offset is None:
        return ""
    return "{}{:02}:{:02}".format("-" if offset < 0 else "+", *divmod(abs(offset), 60))
