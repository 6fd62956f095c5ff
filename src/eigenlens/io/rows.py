"""Read a part's cells as numbers, and name those that are none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError
from eigenlens.io.formats.sheet import RawBlock, Sheet
from eigenlens.io.infer.cells import CENSORED, FOREIGN, GROUPED, MISSING, WORD, read_grid
from eigenlens.io.oddities import Kind, Oddity
from eigenlens.messages import setting, tr


@dataclass(frozen=True, eq=False)
class Block:
    """Rows as they were written, and the same as numbers, NaN where a cell is none.

    `kinds` classifies the cells of the columns at `texts`, which came as text.
    """

    frame: pl.DataFrame
    numbers: Floats
    texts: np.ndarray
    kinds: np.ndarray
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> "Block":
        numbers, kinds, lines = self.numbers[rows], self.kinds[rows], self.lines[rows]
        return Block(self.frame.filter(rows), numbers, self.texts, kinds, lines)

    def arranged(self, order: Sequence[int | None]) -> "Block":
        """The columns at these positions; None gives an empty one."""
        if list(order) == list(range(self.frame.width)):
            return self
        at = np.array([self.frame.width if j is None else j for j in order])
        cells = [*self.frame, pl.repeat(None, len(self.lines), dtype=pl.String, eager=True)]
        frame = pl.DataFrame({str(i): cells[j] for i, j in enumerate(at)})
        numbers = np.column_stack([self.numbers, np.full(len(self.lines), np.nan)])[:, at]
        texts = np.flatnonzero(np.isin(at, self.texts))
        kinds = self.kinds[:, np.searchsorted(self.texts, at[texts])]
        return Block(frame, numbers, texts, kinds, self.lines)

    def kinds_of(self, j: int) -> np.ndarray:
        """The kinds of the cells in a column that came as text."""
        return self.kinds[:, np.searchsorted(self.texts, j)]

    def cells(self, i: int) -> list[str]:
        """A row as text."""
        return ["" if cell is None else " ".join(str(cell).split()) for cell in self.frame.row(i)]


def read_block(part: RawBlock, decimal: str, na: Sequence[str]) -> Block:
    """Convert a frame. Dates, categories and nested values count as no numbers."""
    frame, dtypes = part.frame.clone(), part.frame.dtypes
    frame.columns = [str(j) for j in range(frame.width)]
    kinds = np.zeros((frame.height, 0), np.uint8)
    if all(isinstance(dtype, pl.Float64) for dtype in dtypes):
        return Block(frame, frame.to_numpy(), np.zeros(0, int), kinds, part.lines)
    texts = np.flatnonzero([isinstance(dtype, pl.String) for dtype in dtypes])
    typed = [j for j, t in enumerate(dtypes) if t.is_numeric() or isinstance(t, pl.Boolean)]
    numbers = np.full(frame.shape, np.nan, order="F")
    if typed:
        floats = pl.DataFrame(
            [c if c.dtype == pl.Float64 else c.cast(pl.Float64) for c in frame[:, typed]]
        )
        numbers[:, typed] = floats.to_numpy()
    if len(texts):
        numbers[:, texts], kinds = read_grid(frame[:, texts.tolist()], decimal, na)
    return Block(frame, numbers, texts, kinds, part.lines)


def unreadable(
    block: Block, measured: list[int], names: Sequence[str], sheet: Sheet
) -> list[Oddity]:
    """The words among the variables. Numbers that cannot be trusted are refused."""
    oddities = []
    irregular = block.texts[block.kinds.max(axis=0, initial=0) >= GROUPED]
    for j in np.intersect1d(irregular, measured).tolist():
        kinds = block.kinds_of(j)
        if (kinds == FOREIGN).any() and (kinds == GROUPED).any():
            i, other = int((kinds == FOREIGN).argmax()), int((kinds == GROUPED).argmax())
            raise InputError(
                tr(
                    "{place}: column {column!r} has {cell!r}, though the decimal mark was taken "
                    "to be {mark!r}, so {ambiguous_cell!r} reads both ways; give {decimal} or "
                    "correct the cell",
                    place=sheet.place(block.lines[i]),
                    column=names[j],
                    cell=block.frame[i, j],
                    mark=sheet.decimal,
                    ambiguous_cell=block.frame[other, j],
                    decimal=setting("decimal"),
                )
            )
        words = np.flatnonzero(kinds > MISSING)
        kind: Kind = "status word" if (kinds[words[:1]] < WORD).any() else "text"
        found: dict[Kind, np.ndarray] = {kind: words, "limit": np.flatnonzero(kinds == CENSORED)}
        for kind, rows in found.items():
            for i in rows[:1].tolist():
                cell = block.frame[i, j].strip()[:40]
                example = tr("{cell!r} in {column!r}", cell=cell, column=names[j])
                oddities.append(Oddity(kind, block.lines[i], len(rows), example))
    return sorted(oddities, key=lambda oddity: oddity.line)
