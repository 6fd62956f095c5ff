"""The moments of the latest rows: a queue of small blocks, merged and never subtracted."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.moments import Moments

BLOCKS = 20
_LARGEST = 1e140  # the sums of squares of anything larger could overflow


@dataclass(frozen=True, eq=False)
class Window:
    """Closed blocks, oldest first, and the rows of the open one.

    `level` is each column's mean in the last block that had a reading of it, or NaN before one.
    A block with fewer rows than columns is kept as its rows, which are smaller than its moments.
    With `pairwise`, a block's products are scaled up for the rows that lack either value.
    """

    length: int
    pairwise: bool
    blocks: tuple[Moments | Floats, ...]
    pending: Floats
    level: Floats

    @classmethod
    def empty(cls, length: int, n_columns: int, *, pairwise: bool) -> "Window":
        return cls(length, pairwise, (), np.empty((0, n_columns)), np.full(n_columns, np.nan))

    @property
    def block_rows(self) -> int:
        return max(1, self.length // BLOCKS)

    def extended(self, rows: Floats) -> "Window":
        """The window after these rows. One without any reading does not enter it."""
        usable = np.abs(rows) < _LARGEST
        if not usable.all():
            rows = np.where(usable, rows, np.nan)[usable.any(axis=1)]
        rows, size = np.concatenate([self.pending, rows], dtype=np.float64), self.block_rows
        closed, window = len(rows) - len(rows) % size, self
        for start in range(0, closed, size):
            window = window._closing(rows[start : start + size])
        return replace(window, pending=rows[closed:].copy())

    def moments(self) -> Moments | None:
        """The summary of at most `length` rows that end with the latest; None before a block."""
        if not self.blocks:
            return None
        window = self._closing(self.pending) if len(self.pending) else self
        return reduce(Moments.merge, map(window._summary, window.blocks))

    def _closing(self, rows: Floats) -> "Window":
        absent = np.isnan(rows).all(axis=0)
        rows = np.where(absent, self.level, rows)
        summary = self._summary(rows)
        level, blocks = np.where(absent, self.level, summary.mean), self.blocks
        if (woken := np.isnan(self.level) & ~np.isnan(level)).any():
            # Until its first reading a column counts as still at that level, not as a jump to it.
            blocks = tuple(
                replace(b, origin=np.where(woken, level, b.origin))
                if isinstance(b, Moments)
                else np.where(woken, level, b)
                for b in blocks
            )
        room = (self.length - len(rows)) // self.block_rows
        block = rows if len(rows) < len(level) else summary
        return replace(self, blocks=(*blocks[max(0, len(blocks) - room) :], block), level=level)

    def _summary(self, block: Moments | Floats) -> Moments:
        if isinstance(block, Moments):
            return block
        present = ~np.isnan(block)
        return Moments.of(block) if present.all() else self._with_missing(block, present)

    def _with_missing(self, rows: Floats, present: np.ndarray) -> Moments:
        """Missing values take the block's mean, so that no earlier model leaves its mark."""
        seen = present.astype(np.float64)
        first = np.nan_to_num(rows[present.argmax(axis=0), np.arange(rows.shape[1])])
        steps = np.where(present, rows - first, 0.0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        block = Moments.of(np.where(present, rows, first + steps))
        if not self.pairwise:
            return block
        shortfall = max(len(rows) - 1, 1) / np.maximum(seen.T @ seen - 1, 1)
        return replace(block, scatter=block.scatter * shortfall)
