"""What the rows so far say about each column. Roles and sentinels are decided from this."""

from copy import copy

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.io.infer.cells import CENSORED, CODE, PADDED, WORD
from eigenlens.io.rows import Block
from eigenlens.table.sentinels import (
    ANSWER_CODES,
    CONVENTIONAL,
    could_be_reading,
    rating_columns,
    stands_apart,
)

_GLANCE = 64  # rows that suffice to rule out order or wholeness in most columns
_STEPS = ("all", "up", "down", "flat", "rising", "even")


class ColumnStats:
    """Counts and ranges of each column's numbers, kept apart from any conventional sentinels.

    `steps` counts how each number follows the last, in columns that may be counters or clocks.
    """

    def __init__(self, width: int, declared: tuple[float, ...] = ()) -> None:
        self.n_rows = 0
        self.numbers, self.words, self.codes = np.zeros((3, width), np.int64)
        self.padded, self.censored = np.zeros((2, width), np.int64)
        self.low, self.high = np.full((2, width), np.nan)
        self.whole = np.ones(width, bool)
        self.suspects: dict[float, np.ndarray] = {}
        self.steps = {kind: np.zeros(width, np.int64) for kind in _STEPS}
        self._declared = declared
        self._ordered = np.ones(width, bool)
        self._last, self._stride = np.full((2, width), np.nan)

    def add(self, block: Block) -> None:
        """Count a block in."""
        numbers = block.numbers
        self.n_rows += len(numbers)
        counted = {WORD: self.words, CODE: self.codes, PADDED: self.padded, CENSORED: self.censored}
        for kind, counts in counted.items():
            counts[block.texts] += np.count_nonzero(block.kinds == kind, axis=0)
        for rows in (numbers[:_GLANCE], numbers[_GLANCE:]):
            self._follow(rows)
        low, high = numbers.min(axis=0), numbers.max(axis=0)
        counts = np.full(len(low), len(numbers))
        if (incomplete := np.isnan(low)).any():
            low[incomplete], high[incomplete], counts[incomplete] = _range(numbers[:, incomplete])
        special = np.concatenate([CONVENTIONAL, ANSWER_CODES, self._declared])
        suspect = np.isin(low, special) | np.isin(high, special)
        for j in np.flatnonzero(suspect).tolist():
            rest = self._without(special, numbers[:, j], j)
            low[j], high[j], counts[j] = _range(rest)
            self.whole[j] &= not (rest % 1 > 0).any()
        with np.errstate(invalid="ignore"):
            for rows in (numbers[:_GLANCE], numbers[_GLANCE:]):
                undecided = self.whole & ~suspect & (counts > 0)
                kept = rows[:, undecided]
                self.whole[undecided] = ~(np.abs(kept - np.rint(kept)) > 0).any(axis=0)
        self.numbers += counts
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, high)

    def merge(self, other: "ColumnStats") -> "ColumnStats":
        """The statistics of two files. No step is counted from one into the other."""
        both = copy(self)
        for count in ("n_rows", "numbers", "words", "codes", "padded", "censored"):
            setattr(both, count, getattr(self, count) + getattr(other, count))
        both.low, both.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        both.whole, both._ordered = self.whole & other.whole, self._ordered & other._ordered
        both.steps = {kind: self.steps[kind] + other.steps[kind] for kind in _STEPS}
        both.suspects = self.suspects | {
            value: counts + self.suspects.get(value, 0) for value, counts in other.suspects.items()
        }
        return both

    def sentinels(self, among: np.ndarray) -> tuple[float, ...]:
        """The conventional values that stand clearly apart in one of these columns."""
        found = []
        spread = self.high - self.low
        for value, counts in sorted(self.suspects.items()):
            apart = stands_apart(value, self.low, self.high)
            if value in ANSWER_CODES:
                apart = self._ratings(value)
            elif -999 < value < 1000:  # short enough to turn up once by chance
                distance = np.maximum(self.low - value, value - self.high)
                apart &= (self.numbers >= 8) | (counts > 1) | (distance > 10 * spread)
            if (apart & among & (counts > 0)).any():
                found.append(value)
        return tuple(found)

    def lone_sentinels(self, among: np.ndarray) -> tuple[float, ...]:
        """Values such as -9999 that are all that one of these columns holds."""
        alone = among & (self.numbers == 0)
        return tuple(v for v, counts in self.suspects.items() if v <= -999 and counts[alone].any())

    def exempt(self, value: float) -> np.ndarray:
        """The columns in which a sentinel that was found in another is a reading."""
        if value in ANSWER_CODES:
            return np.asarray(~self._ratings(value) & (value not in self._declared))
        near = could_be_reading(value, self.low, self.high)
        return np.zeros_like(near) if value in self._declared else near

    def ranges(self, sentinels: tuple[float, ...]) -> tuple[Floats, Floats, np.ndarray]:
        """Each column's least and greatest number and how many it has, without the sentinels."""
        low, high, numbers = self.low, self.high, self.numbers
        for value, counts in self.suspects.items():
            counts = counts * (self.exempt(value) if value in sentinels else 1)
            seen = np.where(counts > 0, value, np.nan)
            low, high, numbers = np.fmin(low, seen), np.fmax(high, seen), numbers + counts
        return low, high, numbers

    def share(self, step: str, j: int) -> float:
        """The share of a column's steps that are of one kind; 0 where it has no order at all."""
        return (
            float(self.steps[step][j] / max(self.steps["all"][j], 1)) if self._ordered[j] else 0.0
        )

    def _ratings(self, code: float) -> np.ndarray:
        return rating_columns(code, self.low, self.high, self.whole)

    def _without(self, special: Floats, cells: Floats, j: int) -> Floats:
        is_special = np.isin(cells, special)
        for value, count in zip(*np.unique(cells[is_special], return_counts=True), strict=True):
            self.suspects.setdefault(float(value), np.zeros(len(self.low), int))[j] += count
        return np.where(is_special, np.nan, cells)

    def _follow(self, numbers: Floats) -> None:
        if not len(numbers) or not len(at := np.flatnonzero(self._ordered)):
            return
        with np.errstate(all="ignore"):
            steps = np.diff(numbers[:, at], axis=0, prepend=self._last[None, at])
            self._last = numbers[-1].copy()
            fresh = np.isnan(self._stride[at])
            self._stride[at[fresh]] = steps[min(1, len(steps) - 1), fresh]
            even = np.abs(steps - self._stride[at]) < 0.01 * self._stride[at]
        found = ~np.isnan(steps), steps == 1, steps == -1, steps == 0, steps > 0, even
        for kind, matches in zip(_STEPS, found, strict=True):
            self.steps[kind][at] += np.count_nonzero(matches, axis=0)
        tidy = np.maximum(self.steps["rising"] + self.steps["flat"], self.steps["down"])
        self._ordered &= (self.steps["all"] < 20) | (tidy >= 0.7 * self.steps["all"])


def _range(numbers: Floats) -> tuple[Floats, Floats, np.ndarray]:
    counts = len(numbers) - np.count_nonzero(np.isnan(numbers), axis=0)
    return np.fmin.reduce(numbers), np.fmax.reduce(numbers), np.asarray(counts)
