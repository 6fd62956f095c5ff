"""Seek relations in a table, even if it has too few complete rows to test all columns at once.

In a wide table any column is a weighted sum of the others, and with missing values few rows may be
whole. But the relations that exports hold have simple shapes, which take fewer rows to confirm:
copies, sums of neighbouring columns, and sums across the whole table.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.rank.relations import EXACT, ROUNDED, Relation, classified, relations_among

_SPARE_ROWS = 8  # beyond those that a fit uses up, so that chance does not fit them too
_MIN_ROWS = 5  # to confirm a sum whose weights are given
_MAX_WIDTH = 64
_MAX_COPIES = 100  # more come by chance, among columns of few values


def find_relations(whole: Decomposition, rows: Floats | None = None) -> tuple[Relation, ...]:
    """The linear relations in a model of all components. Pass its `rows` if some are incomplete.

    Formulas that tie a third of the columns or more are a low rank, and not listed.

    >>> from eigenlens.core.pca import fit_pca
    >>> parts = np.random.default_rng(0).random((50, 3))
    >>> find_relations(fit_pca(np.column_stack([parts.sum(axis=1), parts])))
    (Relation(kind='sum', column=0, others=(1, 2, 3), exact=True, total=0.0),)
    """
    # In very uneven units, the smallest columns can lie under the solver's tolerance.
    resolved = (whole.loadings**2).sum(axis=0) > (1 - 1e-6) * whole.column_variances
    usable = np.flatnonzero(~whole.constant & (resolved | (rows is not None)))
    root = whole.loadings * whole.divisor
    if rows is None and len(usable) < whole.n_rows - 1:
        found = relations_among(usable, root[:, usable], whole.mean[usable], whole.n_rows)
    else:  # a root and its mirror image are rows with the table's covariance
        cells = np.vstack([root, -root]) * np.sqrt(len(root)) if rows is None else rows - whole.mean
        found = _search(_Rows(whole, cells), usable)
    simple = tuple(relation for relation in found if relation.kind != "formula")
    low_rank = 3 * (len(found) - len(simple)) >= len(usable) - len(simple)
    return simple if low_rank else tuple(found)


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows of a model, less its mean."""

    whole: Decomposition
    cells: Floats

    def complete(self, columns: np.ndarray) -> tuple[Floats, Floats, int]:
        """A root of these columns' covariance, their means, and how many rows have them all."""
        block = self.cells[:, columns]
        block = block[~np.isnan(block).any(axis=1)]
        size = max(len(block), 1)
        first = block[:1].sum(axis=0)  # from a real row: constants stay exact
        shift = (block - first).sum(axis=0) / size
        root = (block - first - shift) / np.sqrt(size)
        return root, self.whole.mean[columns] + first + shift, min(len(block), self.whole.n_rows)

    def width(self, columns: np.ndarray) -> int:
        """How many of the first of these columns have the rows to be tested together."""
        counts = np.logical_and.accumulate(~np.isnan(self.cells[:, columns]), axis=1).sum(axis=0)
        spare = np.minimum(counts, self.whole.n_rows) - np.arange(1, len(columns) + 1)
        return int(np.sum(spare >= _SPARE_ROWS))

    def relations(self, columns: np.ndarray) -> list[Relation]:
        """Those among some columns that hold in every row that has their own columns."""

        def among(some: np.ndarray) -> list[Relation]:
            return relations_among(some, *self.complete(some))

        return [found for found in among(columns) if among(np.sort([found.column, *found.others]))]


def _search(rows: _Rows, usable: np.ndarray) -> list[Relation]:
    if rows.width(usable) == len(usable):
        return rows.relations(usable)
    found: list[Relation] = []
    free = np.ones(rows.cells.shape[1], bool)
    for window in _windows(rows, usable):
        for relation in rows.relations(np.sort(window[free[window]])):
            if relation.kind != "formula":  # a part of the table does not show its noise
                found.append(relation)
                free[relation.column] = False
    return found + _across_the_table(rows, usable[free[usable]])


def _windows(rows: _Rows, usable: np.ndarray) -> Iterator[np.ndarray]:
    """Sets of columns to test: likely copies, neighbours, and those that others predict best."""
    yield from (pair for pair in _likely_copies(rows.cells, usable) if rows.width(pair) == 2)
    start = 0
    while start < len(usable) - 1:
        width = rows.width(usable[start : start + _MAX_WIDTH])
        yield usable[start : start + width]
        start += max(1, width // 3)
    whole = rows.whole
    if len(usable) < whole.n_rows - 1:
        inflation = reciprocal(whole.variances) @ whole.components**2 * whole.column_variances
        order = usable[np.argsort(-inflation[usable])]
        yield order[: rows.width(order)]


def _likely_copies(cells: Floats, usable: np.ndarray) -> list[np.ndarray]:
    """Standardised copies project to the same point on any line."""
    columns = np.nan_to_num(cells[:, usable])
    line = np.random.default_rng(0).standard_normal(len(cells))
    points = np.abs(line @ columns) * reciprocal(np.linalg.norm(columns, axis=0))
    order = np.argsort(points)
    apart = np.diff(points[order]) > 1e-9
    if np.sum(~apart) > _MAX_COPIES:
        return []
    groups = np.split(usable[order], np.flatnonzero(apart) + 1)
    alike = [np.sort(group) for group in groups if len(group) > 1]
    return [group[[0, i]] for group in alike for i in range(1, len(group))]


def _across_the_table(rows: _Rows, columns: np.ndarray) -> list[Relation]:
    """All these columns add up to a constant, or one is the sum or the mean of the others."""
    root, means, n_rows = rows.complete(columns)
    p, whole = len(columns), rows.whole
    if n_rows < _MIN_ROWS or p < 3:
        return []
    values = whole.variances[: min(whole.n_rows - 1, p)]
    noise = np.median(values) * len(values) * np.median(whole.divisor[columns] ** 2)
    sums, sizes = root.sum(axis=1, keepdims=True), (root**2).sum(axis=0)
    for own_weight in (1, -1, 1 - p):
        residuals = ((sums + (own_weight - 1) * root) ** 2).sum(axis=0)
        odd = int(residuals.argmin())
        exact = bool(residuals[odd] < EXACT * sizes.sum())
        if exact or residuals[odd] < ROUNDED * noise:
            weights = np.where(np.arange(p) == odd, own_weight, 1) * np.sqrt(sizes)
            relation = classified(weights, np.sqrt(sizes), means, exact).within(columns)
            # Rows that add up to zero were centred, as spectra are.
            return [relation] if relation.kind != "constant sum" or relation.total else []
    return []
