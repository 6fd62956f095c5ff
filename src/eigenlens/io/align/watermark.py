"""How far the data's own clock has come, in rows, and so which readings are too late."""

from dataclasses import dataclass

import numpy as np

NEVER = -(2**62)
_LONG_LEAP = 100  # rows


@dataclass(eq=False)
class Watermark:
    """`row` is the latest row reached. One tag with a wrong clock must not make the others late.

    So a leap counts once two tags have made it; `leap_row` and `leap_tag` are the first one's. A
    long leap from the row `left` is taken back if two tags then carry on from there. Until it has
    `moved` on from its first row, two tags may take it back to any time.
    """

    row: int = NEVER
    leap_row: int = NEVER
    leap_tag: int = -1
    left: int = NEVER
    back_tag: int = -1
    moved: bool = False

    def follow(
        self, rows: np.ndarray, tags: np.ndarray, wait: int, n_tags: int
    ) -> tuple[int, list[int]]:
        """How many readings were read, and the late ones. It stops where a leap is taken back."""
        late: list[int] = []
        for i, (row, tag) in enumerate(zip(rows.tolist(), tags.tolist(), strict=True)):
            if row > self.row:
                self._advance(row, tag, alone=row - self.row <= max(wait, 1) or n_tags == 1)
            elif row < self.row - wait:
                resumes = self.left < row <= self.left + _LONG_LEAP // 2
                if resumes or (not self.moved and row < self.row - _LONG_LEAP):
                    if self.back_tag not in (-1, tag) or n_tags == 1:
                        self.row, self.left, self.leap_row = self.left, NEVER, NEVER
                        return i, late
                    self.back_tag = tag
                late.append(i)
        return len(rows), late

    def _advance(self, row: int, tag: int, *, alone: bool) -> None:
        before = self.row
        if alone:
            self.row = row
        else:
            if tag != self.leap_tag:
                self.row = max(before, min(row, self.leap_row))
            if row > self.leap_row:
                self.leap_row, self.leap_tag = row, tag
        self.moved |= NEVER < before < self.row
        if self.row - before > _LONG_LEAP:
            self.left, self.back_tag = before, -1
