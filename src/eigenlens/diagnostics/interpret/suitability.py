"""Whether PCA suits a table: do its columns share enough to be summarised?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import chdtrc

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.quality import safe_divide

MAX_COLUMNS = 2000
"""Past this, no matrix of columns by columns is formed."""
_SAMPLE_CELLS = 8_000_000
_COLLINEAR, _MAX_PAIRS = 0.9, 5

Obstacle: TypeAlias = Literal["column count", "too wide", "contradictory", "singular"]
"""Why KMO and Bartlett's test cannot be computed."""


@dataclass(frozen=True)
class Bartlett:
    """The test that the columns are uncorrelated."""

    chi2: float
    dof: int
    p_value: float


@dataclass(frozen=True)
class CollinearPair:
    """Two columns, by label, that nearly repeat each other."""

    first: str
    second: str
    correlation: float


@dataclass(frozen=True, eq=False)
class Suitability:
    """`kmo` and `bartlett` are None where there is an `obstacle`.

    They come from `n_rows` rows, which may be `sampled`, of `n_columns` varying columns.
    `kmo_by_variable` is NaN for a constant column.
    """

    kmo: float | None
    kmo_by_variable: Floats | None
    bartlett: Bartlett | None
    collinear: tuple[CollinearPair, ...]
    obstacle: Obstacle | None
    n_rows: int
    n_columns: int
    sampled: bool


def assess_suitability(model: Decomposition, rows: Rows, labels: Sequence[str]) -> Suitability:
    """Kaiser-Meyer-Olkin, Bartlett's test and the closest pairs, from the columns that vary."""
    varying = np.flatnonzero(~model.constant)
    kmo, by_variable, test, pairs, n = None, None, None, tuple[CollinearPair, ...](), 0
    obstacle: Obstacle | None = "column count"
    if 2 <= len(varying) <= MAX_COLUMNS:
        standard = model.standardise(rows[dense_sample(*rows.shape)])[:, varying]
        matrix, n = correlations(standard), len(standard)
        pairs = _closest_pairs(matrix, [labels[j] for j in varying.tolist()])
        complete = standard[~np.isnan(standard).any(axis=1)]
        # Pairs measured on different rows can contradict each other, and complete rows cannot.
        if 2 * len(varying) < len(complete) < n and eigenpairs(matrix)[0][-1] <= 0:
            standard, matrix, n = complete, correlations(complete), len(complete)
        obstacle = "too wide"
        if n > len(varying):
            values, vectors = eigenpairs(matrix)
            obstacle = _why_singular(values, incomplete=bool(np.isnan(standard).any()))
        if not obstacle:
            by_variable = np.full(len(labels), np.nan)
            kmo, by_variable[varying] = _kmo(matrix, (vectors.T / values) @ vectors)
            test = _bartlett(values, n)
    return Suitability(kmo, by_variable, test, pairs, obstacle, n, len(varying), n < rows.shape[0])


def dense_sample(
    n_rows: int, n_columns: int, most: int = 200_000, random_state: int = 0
) -> np.ndarray:
    """The positions of as many rows as a dense working copy can afford."""
    affordable = max(500, _SAMPLE_CELLS // n_columns)
    return sample_rows(n_rows, min(most, affordable), random_state=random_state)


def correlations(centred: Floats) -> Floats:
    """Correlate roughly centred columns, each pair over the rows in which both are observed.

    A pair that shares too few rows to tell gets zero.
    """
    observed = ~np.isnan(centred)
    if observed.all():
        centred = centred - centred.mean(axis=0)
        products = centred.T @ centred
        spread = np.sqrt(products.diagonal())[:, None]
    else:
        cells, mask = np.where(observed, centred, 0.0), observed.astype(np.float64)
        counts, sums, squares = mask.T @ mask, cells.T @ mask, (cells**2).T @ mask
        products = cells.T @ cells - safe_divide(sums * sums.T, counts)
        about_mean = squares - safe_divide(sums**2, counts)
        usable = (counts >= min(10, len(cells) / 2)) & (about_mean > 1e-10 * squares)
        spread = np.sqrt(np.where(usable, about_mean, 0.0))
    matrix = np.clip(safe_divide(products, spread * spread.T), -1, 1)
    np.fill_diagonal(matrix, 1.0)
    return np.asarray(matrix)


def _kmo(matrix: Floats, inverse: Floats) -> tuple[float, Floats]:
    """The share of the correlation between columns that is not peculiar to a pair."""
    root = np.sqrt(inverse.diagonal())
    between = 1 - np.eye(len(matrix))
    plain = (matrix**2 * between).sum(axis=0)
    both = plain + ((inverse / root / root[:, None]) ** 2 * between).sum(axis=0)
    return float(safe_divide(plain.sum(), both.sum())), safe_divide(plain, both)


def _bartlett(values: Floats, n: int) -> Bartlett:
    p = len(values)
    chi2 = max(0.0, -(n - 1 - (2 * p + 5) / 6) * float(np.log(values).sum()))
    dof = p * (p - 1) // 2
    return Bartlett(chi2, dof, float(chdtrc(dof, chi2)))


def _why_singular(values: Floats, *, incomplete: bool) -> Obstacle | None:
    if incomplete and values[-1] < -1e-12 * values[0]:
        return "contradictory"
    return "singular" if values[-1] <= 1e-12 * values[0] else None


def _closest_pairs(matrix: Floats, labels: Sequence[str]) -> tuple[CollinearPair, ...]:
    first, second = np.nonzero(np.triu(np.abs(matrix) >= _COLLINEAR, 1))
    found = matrix[first, second]
    order = np.argsort(-np.abs(found).round(12), kind="stable")[:_MAX_PAIRS]
    return tuple(CollinearPair(labels[first[i]], labels[second[i]], float(found[i])) for i in order)
