"""Each column's mean and deviation over its observed cells, in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.moments import non_finite_error
from eigenlens.core.source import Source
from eigenlens.errors import ColumnError
from eigenlens.messages import tr

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class Observed:
    """By column: the observed cells' count, weight, mean and centred sum of squares.

    `n_rows` counts the rows with anything observed, `n_incomplete` those of them with a missing
    value, and `cubes` sums the cube of their numbers of missing values, which is the work of
    conditioning on
    them.
    """

    count: Floats
    weight: Floats
    mean: Floats
    squares: Floats
    n_rows: int
    n_incomplete: int
    cubes: float

    def merge(self, other: "Observed") -> "Observed":
        weight = self.weight + other.weight
        share = other.weight * reciprocal(weight)
        step = other.mean - self.mean
        return Observed(
            self.count + other.count,
            weight,
            np.where(self.weight > 0, self.mean + step * share, other.mean),
            self.squares + other.squares + step**2 * self.weight * share,
            self.n_rows + other.n_rows,
            self.n_incomplete + other.n_incomplete,
            self.cubes + other.cubes,
        )

    @property
    def deviation(self) -> Floats:
        """Zero for a constant column."""
        dof = self.weight - np.minimum(1.0, self.weight / self.count)
        deviation = np.sqrt(self.squares * reciprocal(dof))
        return np.where(deviation > 2 * np.finfo(float).eps * np.abs(self.mean), deviation, 0.0)


def observe(source: Source) -> Observed:
    """Measure the observed cells; an infinite value or a column without any is an error."""
    observed = source.reduce(_observe_part, Observed.merge)
    if (empty := np.flatnonzero(observed.count == 0)).size:
        raise ColumnError(
            tr("there are only missing values (NaN) in {columns}; drop what is empty"), empty
        )
    return observed


def informative_blocks(rows: Rows, weights: Floats | None) -> Iterator[tuple[Floats, Floats]]:
    """Yield float64 copies of the rows with a weight and an observed cell, and their weights."""
    height = max(_BLOCK_CELLS // rows.shape[1], min(rows.shape[1], 256))
    for start in range(0, max(len(rows), 1), height):
        block = np.asarray(rows[start : start + height], np.float64)
        weight = np.ones(len(block)) if weights is None else weights[start : start + height]
        useful = (weight > 0) & ~np.isnan(block).all(axis=1)
        yield block[useful], weight[useful]


def _observe_part(rows: Rows, weights: Floats | None) -> Observed:
    def measure(block: Floats, weight: Floats) -> Observed:
        present = ~np.isnan(block)
        lowest = np.nan_to_num(np.fmin.reduce(block, axis=0, initial=np.nan))
        steps = np.where(present, block - lowest, 0.0)  # from a real value: constants stay exact
        total = weight @ present
        offset = weight @ steps * reciprocal(total)
        squares = weight @ ((steps - offset) * present) ** 2
        if not np.isfinite(squares).all():
            raise non_finite_error(
                np.nan_to_num(block, posinf=np.inf, neginf=np.inf),
                np.flatnonzero(~np.isfinite(squares)),
            )
        n_missing = block.shape[1] - present.sum(axis=1, dtype=np.float64)
        counts = present.sum(axis=0, dtype=np.float64)
        incomplete = int(np.count_nonzero(n_missing))
        cubes = float((n_missing**3).sum())
        return Observed(counts, total, lowest + offset, squares, len(block), incomplete, cubes)

    with np.errstate(all="ignore"):
        return reduce(
            Observed.merge, (measure(*pair) for pair in informative_blocks(rows, weights))
        )
