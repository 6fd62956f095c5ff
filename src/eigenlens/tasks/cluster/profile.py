"""What sets each cluster apart, in the original variables and units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.brief import brief
from eigenlens.core.moments import Moments
from eigenlens.diagnostics.interpret.supplementary import label_columns
from eigenlens.table.table import Table

_MAX_LEVELS = 30
_MIN_EXCESS = 0.15
_MIN_Z = 4.0


@dataclass(frozen=True)
class Trait:
    """A category that is much commoner in a cluster than in the table, with its two shares."""

    column: str
    level: str
    share: float
    overall: float


@dataclass(frozen=True, eq=False)
class Breakdown:
    """The share of one `level` of a label, in all rows and in each cluster; or a number's mean.

    Both are over the rows that have the label.
    """

    column: str
    level: str | None
    is_target: bool
    overall: float
    by_cluster: Floats


@brief
@dataclass(frozen=True, eq=False)
class Profile:
    """Each cluster's size, its `means` (clusters by columns) and its traits, strongest first.

    `labels` breaks down the target, and then each other column outside the variables.
    """

    columns: tuple[str, ...]
    sizes: np.ndarray
    means: Floats
    overall: Floats
    deviations: Floats
    traits: tuple[tuple[Trait, ...], ...]
    labels: tuple[Breakdown, ...] = ()

    @property
    def contrasts(self) -> Floats:
        """How far each mean is from the table's, in standard deviations; 0 where unknown."""
        spread = np.where(self.deviations > 0, self.deviations, np.inf)
        return np.asarray(np.nan_to_num((self.means - self.overall) / spread))

    def to_frame(self) -> pl.DataFrame:
        """A row for each variable: its mean in all rows, then in each cluster.

        Returns
        -------
        A polars frame with the columns `variable`, `all rows`, `cluster 0`, ...
        """
        means = {f"cluster {i}": row for i, row in enumerate(self.means)}
        return pl.DataFrame({"variable": self.columns, "all rows": self.overall, **means})


def profile(table: Table, labels: np.ndarray, count: int) -> Profile:
    """Summarise the cells that are present; a missing value counts for nothing."""
    overall = _means(table.values, np.zeros_like(labels), 1)[0]
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    reasons = table.schema.reasons
    traits = [
        trait
        for name in table.schema.names("label")
        if name in table.aside.columns and reasons[name] != "excluded"
        for trait in _traits(table.aside[name], labels, sizes)
    ]

    def rank(found: tuple[int, Trait]) -> tuple[bool, float]:
        trait = found[1]
        return reasons[trait.column] != "target", trait.overall - trait.share

    traits.sort(key=rank)
    return Profile(
        table.columns,
        sizes,
        _means(table.values, labels, count),
        overall,
        _deviations(table.values, overall),
        tuple(tuple(trait for group, trait in traits if group == i) for i in range(count)),
        tuple(sorted(_breakdowns(table, labels, count), key=lambda found: not found.is_target)),
    )


def _breakdowns(table: Table, labels: np.ndarray, count: int) -> Iterator[Breakdown]:
    for column in label_columns(table):
        is_target = table.schema.reasons[column.name] == "target"
        cells = column.values[:, None]
        if column.classes:
            cells = np.where(np.isnan(cells), np.nan, cells == np.arange(len(column.classes)))
        overall, means = _means(cells, np.zeros_like(labels), 1)[0], _means(cells, labels, count)
        for j, level in enumerate(column.classes or [None]):
            yield Breakdown(column.name, level, is_target, float(overall[j]), means[:, j])


def _means(rows: Rows, labels: np.ndarray, count: int) -> Floats:
    means = np.full((count, rows.shape[1]), np.nan)
    for group in range(count):
        members = rows[labels == group]
        if is_sparse(members):
            means[group] = members.sum(axis=0) / max(members.shape[0], 1)
            continue
        present = ~np.isnan(members)
        sums, counts = members.sum(axis=0, dtype=np.float64, where=present), present.sum(axis=0)
        np.divide(sums, counts, out=means[group], where=counts > 0)
    return means


def _deviations(rows: Rows, mean: Floats) -> Floats:
    if is_sparse(rows):
        return np.sqrt(Moments.of(rows, diagonal=True).variance)
    squares = np.square(rows - mean)
    counts = np.count_nonzero(~np.isnan(squares), axis=0)
    varying = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    return np.asarray(np.sqrt(varying * np.nansum(squares, axis=0) / np.maximum(counts - 1, 1)))


def _traits(cells: pl.Series, labels: np.ndarray, sizes: np.ndarray) -> list[tuple[int, Trait]]:
    """For each cluster, this column's most over-represented level, if chance cannot explain it."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object or cells.n_unique() > _MAX_LEVELS:
        return []
    frame = pl.DataFrame({"level": cells.cast(pl.String), "group": labels}).drop_nulls()
    counts = frame.group_by("level", "group").len()
    counts = counts.with_columns(overall=pl.col("len").sum().over("level") / len(labels))
    found: dict[int, Trait] = {}
    for level, group, members, overall in counts.sort("level").filter(pl.col("group") >= 0).rows():
        trait = Trait(cells.name, level, members / int(sizes[group]), overall)
        least = max(_MIN_EXCESS, _MIN_Z * np.sqrt(overall * (1 - overall) / sizes[group]))
        rival = found.get(group)
        if trait.share - overall > max(least, rival.share - rival.overall if rival else 0.0):
            found[group] = trait
    return list(found.items())
