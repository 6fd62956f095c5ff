"""Factor analysis of mixed data, FAMD (Pagès, 2004): one PCA of numbers and categories together.

Numbers are standardised, and each level's indicator is divided by the root of its frequency. A
column of either kind can then give a component a variance of at most 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import require_memory
from eigenlens.core.mixed_rows import MixedRows, max_levels, numeric_first
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import tr, trn
from eigenlens.methods.mixed.rank import mixed_count
from eigenlens.methods.preparation import finite_or_missing, in_units, require_observed


@dataclass(frozen=True, eq=False)
class MixedFit:
    """`axes` has the numeric columns first, then an indicator for each of the sorted `levels`.

    `categorical` holds the positions of the categorical columns in the table.
    """

    axes: Decomposition
    categorical: tuple[int, ...]
    levels: tuple[tuple[str, ...], ...]

    @property
    def k(self) -> int:
        return self.axes.k

    @property
    def n_numeric(self) -> int:
        return len(self.axes.mean) - sum(map(len, self.levels))

    @property
    def associations(self) -> Floats:
        """k by columns: a number's squared correlation, a category's correlation ratio (η²)."""
        squares = self.axes.loadings**2
        ratios = [squares[:, span].sum(axis=1) for span in _spans(self.n_numeric, self.levels)]
        found = np.column_stack([squares[:, : self.n_numeric], *ratios])
        return found[:, np.argsort(numeric_first(self.n_numeric, self.categorical))]

    @property
    def level_centres(self) -> Floats:
        """The mean score of the fitted rows that have each level, levels by k."""
        axes = self.axes
        indicators = slice(self.n_numeric, None)
        covariances = (axes.components * axes.variances[:, None] * axes.divisor)[:, indicators]
        return np.asarray((covariances / axes.mean[indicators]).T * axes.dof / axes.n_rows)

    @property
    def spans(self) -> list[slice]:
        """Where each column lies in the coded table."""
        return _columns(self.n_numeric, self.levels)

    def coded_names(self, names: Sequence[str]) -> list[str]:
        """What to call the coded table's columns, given the names of the table's."""
        coded = [name for j, name in enumerate(names) if j not in self.categorical]
        for j, levels in zip(self.categorical, self.levels, strict=True):
            coded += [f"{names[j]} = {level or '(empty)'}" for level in levels]
        return coded

    def scores(self, rows: MixedRows) -> Floats:
        """A level that the fit never saw says nothing: its column counts as average."""
        return self.axes.scores(_encoded(rows, self.levels, self.axes.mean))

    def standardise(self, rows: MixedRows) -> Floats:
        """The coded and weighted table of which this is the PCA."""
        return self.axes.standardise(_encoded(rows, self.levels, self.axes.mean))


def fit_mixed(
    rows: MixedRows,
    n_components: NComponents = None,
    *,
    max_components: int | None = None,
    random_state: int = 0,
) -> MixedFit:
    """Fit, and fix the levels. Errors count the numeric columns first."""
    n_rows, n_numeric = rows.numbers.shape
    if n_rows < 2:
        raise InputError(
            trn(
                "FAMD needs at least 2 rows, and got {n} sample",
                "FAMD needs at least 2 rows, and got {n} samples",
                n_rows,
            )
        )
    levels = tuple(tuple(sorted(set(column))) for column in rows.labels.values())
    limit = max_levels(n_rows)
    if crowded := [n_numeric + j for j, found in enumerate(levels) if len(found) > limit]:
        message = tr(
            "there are over {limit:,} levels in {{columns}}; group them, or leave that out",
            limit=limit,
        )
        raise ColumnError(message, crowded)
    width = n_numeric + sum(map(len, levels))
    require_memory(
        24 * n_rows * width, tr("coding the categories"), tr("leave out those of many levels")
    )
    coded = _encoded(rows, levels, np.zeros(width))
    require_observed(coded)
    centre = np.nanmean(coded, axis=0)
    shares = centre[n_numeric:] * n_rows / (n_rows - 1)
    divisor = np.concatenate([_deviations(coded[:, :n_numeric]), np.sqrt(shares)])
    coded -= centre
    coded /= divisor
    rank = max(1, min(n_rows - 1, width - len(levels)))
    if isinstance(n_components := checked_n_components(n_components), str):
        whole = fit_pca(coded, rank, random_state=random_state)
        k = mixed_count(n_components, whole, coded, _columns(n_numeric, levels))
        axes = whole.truncated(min(max(k, 1), max_components or rank))
    else:
        axes = fit_pca(
            coded, n_components or rank, max_components=max_components, random_state=random_state
        )
    return MixedFit(in_units(axes, centre, divisor), tuple(rows.labels), levels)


def _deviations(numbers: Floats) -> Floats:
    """Of each column's observed cells, or 1 if they are all alike. Ranges keep squares finite."""
    ranges = np.fmax.reduce(numbers) - np.fmin.reduce(numbers)
    deviations = np.ones(len(ranges))
    varying = ranges > 0
    shrunk = numbers[:, varying] / ranges[varying]
    deviations[varying] = np.nanstd(shrunk, axis=0, ddof=1) * ranges[varying]
    return deviations


def _spans(n_numeric: int, levels: Sequence[Sequence[str]]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(map(len, levels), initial=n_numeric))]


def _columns(n_numeric: int, levels: Sequence[Sequence[str]]) -> list[slice]:
    return [*(slice(j, j + 1) for j in range(n_numeric)), *_spans(n_numeric, levels)]


def _encoded(rows: MixedRows, levels: Sequence[Sequence[str]], average: Floats) -> Floats:
    n_rows, n_numeric = rows.numbers.shape
    coded = np.zeros((n_rows, len(average)))
    coded[:, :n_numeric] = finite_or_missing(rows.numbers)
    spans = _spans(n_numeric, levels)
    for column, known, span in zip(rows.labels.values(), levels, spans, strict=True):
        places = {level: span.start + i for i, level in enumerate(known)}
        codes = np.array([places.get(level, -1) for level in column], int)
        coded[np.flatnonzero(codes >= 0), codes[codes >= 0]] = 1.0
        coded[codes < 0, span] = average[span]
    return coded
