"""Numbers that instruments and databases write for "no value", and when a number is one."""

from collections.abc import Mapping

import numpy as np

from eigenlens.core.blocks import Floats

_NINES = [99, 99.9, 99.99, 999.25, 999.99, 9999.9, 9999.99, 99999.9, 999.9]
_NINES += [10**digits - 1 for digits in range(3, 10)]
_LIMITS = [32767, 2147483647, 1e20, 1e30, 1e32, 1e35, 1e37, 1e38, 3.4028235e38, 3.402823e38]
CONVENTIONAL = np.unique(
    [-200, -32768, -2147483648, 65535, 4294967295, 9.9e37, 9.91e37, 9.96921e36]
    + [-value for value in _NINES + _LIMITS]
    + [value for value in _NINES + _LIMITS if value >= 999]
)
_NEAR_CODES = (-3.0, -2.0, -1.0, 9.0)
ANSWER_CODES = (-9.0, -8.0, 88.0, 97.0, 98.0, 99.0, *_NEAR_CODES)
"""What questionnaires write for "no answer". Anywhere but among ratings they are readings."""
_MIN_RATING, _MAX_RATING, _MIN_ITEMS = -3, 10, 3
_NEAR = 0.2  # of a number: 999 is a reading beside 1012 to 1014, however narrow that range is


def stands_apart(value: float | Floats, low: Floats, high: Floats) -> np.ndarray:
    """Whether a conventional number lies too far from readings of this range to be one of them.

    >>> stands_apart(999.0, np.array([2.0, 983.0]), np.array([8.0, 1059.0])).tolist()
    [True, False]
    """
    spread, distance = high - low, np.maximum(low - value, value - high)
    far = (distance > np.where(value < 0, 2, 5) * spread) & (spread > 0)
    far &= distance > _NEAR * np.abs(value)
    # The only negative number among readings that cannot be negative need not lie as far.
    return np.asarray(far | ((value <= -999) & (low >= 0) & (distance > spread / 20)))


def could_be_reading(value: float, low: Floats, high: Floats) -> np.ndarray:
    """Whether a number that is a sentinel elsewhere lies among or near readings of this range."""
    distance = np.maximum(low - value, value - high)
    near = distance <= np.maximum((high - low) / 2, _NEAR * abs(value))
    return np.asarray(near & ~((value < 0) & (low >= 0)))


def rating_columns(code: float, low: Floats, high: Floats, whole: np.ndarray) -> np.ndarray:
    """The columns of ratings in which a code is no answer, if they are enough for a questionnaire.

    A code that is an answer on some scales is none where most items run from 1 to 5, 6 or 7.
    """
    ratings = whole & (low >= _MIN_RATING) & (high <= _MAX_RATING) & (low < high)
    if code in _NEAR_CODES:
        likert = ratings & (low >= 1) & (high <= 7)
        ratings = likert & (2 * np.count_nonzero(likert & (high >= 5)) > ratings.sum())
    return np.asarray(ratings & (ratings.sum() >= _MIN_ITEMS))


class SentinelFinder:
    """Finds the `known` sentinels, each in its columns, and any other that stands apart.

    `spans` holds each column's least and greatest reading, or NaN where they are not known.
    """

    def __init__(self, known: Mapping[float, np.ndarray], spans: Floats) -> None:
        self._known = {value: None if at.all() else at for value, at in known.items()}
        low, high = spans.T
        self._floor, self._ceiling = np.full((2, len(spans)), np.nan)
        self._bounded = bool(np.isfinite(spans).any())
        for value in CONVENTIONAL if self._bounded else ():
            apart = stands_apart(value, low, high)
            self._floor[apart & (value < low)] = value
            self._ceiling[apart & (value > high) & np.isnan(self._ceiling)] = value

    def find(self, values: np.ndarray) -> np.ndarray | None:
        """Which cells hold a sentinel; None if none does."""
        found = None
        if self._bounded:
            found = (values <= self._floor) | (values >= self._ceiling)
            if found.any():
                found[found] = np.isin(values[found], CONVENTIONAL)
        for value, columns in self._known.items():
            cells = values == value if columns is None else (values == value) & columns
            found = cells if found is None else found | cells
        return found if found is not None and found.any() else None
