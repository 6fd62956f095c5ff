"""How far eigenvalues and loadings would move in another sample, and which axes are arbitrary."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose, fit_pca
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import ColumnError

MAX_COMPONENTS = 10
MIN_ROWS = 8
_GROUPS = 53  # a prime, so that groups taken by stride do not fall in step with a cycle
_TALL = 2000
_BUDGET, _DEAREST_DRAW = 2e9, 3e9  # floating-point operations
_TIE = 5.99  # the 95th percentile of chi-square with two degrees of freedom
_MIN_TIED = 0.65  # few rows can tell no ratio from 1, but a lower one is not nearly equal

Resampling: TypeAlias = Literal["rows", "groups", "blocks", "too few rows", "too large"]
"""What was resampled, or why nothing was."""

Refit = Callable[[np.ndarray], Decomposition]
"""From how often each group of rows was drawn to the model of that resample."""


@brief
@dataclass(frozen=True, eq=False)
class Stability:
    """95% intervals for the leading components: none, if `draws` is 0 and `resampling` says why.

    `eigenvalues` has a low and a high for each. `ties` lists runs of components, by position, that
    the data cannot tell apart; a run may end with the first discarded component.
    """

    draws: int
    eigenvalues: Floats
    loadings_low: Floats
    loadings_high: Floats
    ties: tuple[tuple[int, ...], ...]
    resampling: Resampling
    n_groups: int = 0


def tied_runs(values: Floats, n_rows: float, near: float = 1.0) -> list[tuple[int, ...]]:
    """Split eigenvalues into runs whose neighbours differ by no more than sampling error, or have
    a ratio above `near`.

    >>> tied_runs(np.array([9.0, 4.1, 4.0, 1.0]), 200)
    [(0,), (1, 2), (3,)]
    """
    values = values[values > 0]
    ratios = values[1:] / values[:-1]
    # The likelihood-ratio test that two eigenvalues are equal (Anderson, 1963).
    apart = ((n_rows - 1) * np.log((1 + ratios) ** 2 / (4 * ratios)) > _TIE) & (ratios < near)
    runs = [[0]]
    for i in range(1, len(values)):
        if apart[i - 1] or values[i] < _MIN_TIED * values[runs[-1][0]]:
            runs.append([])
        runs[-1].append(i)
    return list(map(tuple, runs))


def bootstrap(model: Decomposition, rows: Rows, *, ordered: bool = False) -> Stability:
    """Refit on resampled rows; on resampled blocks of them, if they are `ordered` in time."""
    n, p = rows.shape
    m = min(int(np.count_nonzero(model.variances)), MAX_COMPONENTS)
    values = model.variances if model.spectrum is None else model.spectrum
    ties = tuple(run for run in tied_runs(values[: model.k + 1], model.n_rows) if len(run) > 1)
    tall = n > max(_TALL, 4 * p)
    side = min(n, p)
    cost = 1e7 + 10 * side**3 + (20 * _GROUPS * p * p if tall else n * p * (side + 200))
    if n < MIN_ROWS or cost > _DEAREST_DRAW:
        why: Resampling = "too few rows" if n < MIN_ROWS else "too large"
        empty = np.zeros((0, p))
        return Stability(0, np.zeros((0, 2)), empty, empty, ties, why)
    groups = _groups(n, ordered=ordered, tall=tall)
    refit = (_from_moments if tall else _from_rows)(model, rows, groups, m)
    rng, fits = np.random.default_rng(0), []
    chances = np.full(len(groups), 1 / len(groups))
    with single_threaded_blas():  # many small solves, on which BLAS's threads only wait
        for times in rng.multinomial(len(groups), chances, int(np.clip(_BUDGET / cost, 30, 200))):
            with suppress(ColumnError):  # a resample of a few rows may be one row over and over
                fits.append(refit(times))
    unit: Resampling = "blocks" if ordered else "groups" if tall else "rows"
    return Stability(len(fits), *_intervals(model, fits, m), ties, unit, len(groups))


def _groups(n: int, *, ordered: bool, tall: bool) -> list[np.ndarray]:
    if ordered:
        return np.array_split(np.arange(n), min(_GROUPS, max(MIN_ROWS, n // 10)))
    count = _GROUPS if tall else n
    return [np.arange(start, n, count) for start in range(count)]


def _from_rows(model: Decomposition, rows: Rows, groups: list[np.ndarray], m: int) -> Refit:
    members, sizes = np.concatenate(groups), [len(group) for group in groups]
    filled = model.impute(rows)[members]

    def refit(times: np.ndarray) -> Decomposition:
        drawn = filled[np.repeat(np.arange(len(members)), np.repeat(times, sizes))]
        return fit_pca(drawn, scale=model.scale is not None, max_components=m)

    return refit


def _from_moments(model: Decomposition, rows: Rows, groups: list[np.ndarray], m: int) -> Refit:
    """Summarise each group once, so that a resample costs the same however many rows there are."""
    parts = [Moments.of(model.standardise(model.impute(rows[group]))) for group in groups]

    def refit(times: np.ndarray) -> Decomposition:
        drawn = (
            replace(part, count=t * part.count, weight=t * part.weight, scatter=t * part.scatter)
            for part, t in zip(parts, times.tolist(), strict=True)
            if t
        )
        return decompose(reduce(Moments.merge, drawn), m, scale=model.scale is not None)

    return refit


def _intervals(
    model: Decomposition, fits: list[Decomposition], m: int
) -> tuple[Floats, Floats, Floats]:
    """Centred on the estimates: resampling inflates leading eigenvalues, so in a wide table the
    draws' own percentiles would miss them."""
    values, loadings = np.zeros((len(fits), m)), np.zeros((len(fits), m, len(model.mean)))
    for i, fit in enumerate(fits):
        sign = np.where((fit.components * model.components[: fit.k]).sum(axis=1) < 0, -1.0, 1.0)
        values[i, : fit.k], loadings[i, : fit.k] = fit.variances, fit.loadings * sign[:, None]
    relative = np.maximum(values / model.variances[:m], 1e-3)
    factor = np.exp(1.96 * np.log(relative).std(axis=0, ddof=1))
    eigenvalues = model.variances[:m, None] * np.column_stack([1 / factor, factor])
    margin = 1.96 * np.sqrt(((loadings - model.loadings[:m]) ** 2).mean(axis=0))
    bound = np.sqrt(model.column_variances) if model.scale is not None else np.inf
    low, high = model.loadings[:m] - margin, model.loadings[:m] + margin
    return eigenvalues, np.maximum(low, -bound), np.minimum(high, bound)
