"""Split a history into periods by how its sensors relate: change points of regression residuals.

Each sensor is compared with what the others imply, so a change of load, which moves many sensors
together, starts no period. The residuals' level and spread in blocks of rows are segmented by
dynamic programming (Bellman, 1961), and neighbours that do not differ plainly are merged.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import forward_fill
from eigenlens.monitor.model.conditional import Gaussian

MAX_PERIODS = 12
MIN_ROWS = 100
MIN_SHIFT = 1.5
"""The least change of a residual's level that sets periods apart, in its deviations."""
MIN_NOISE_RATIO = 2.5
"""The same for the ratio of its spreads."""
_MIN_CONTRAST = 4.0  # times the deviation among the blocks of one period
_MAX_BLOCKS, _MIN_BLOCK_ROWS = 300, 10
_SAMPLE_CELLS = 3_000_000
_MIN_PERIOD_BLOCKS, _BRIEF_BLOCKS = 2, 10
_RIDGE = 1e-4
_FILL_PASSES = 3
_MAX_DEVIATIONS = 30  # so that one absurd cell does not become a relation
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, eq=False)
class SensorRegression:
    """What the other sensors of a row imply for each."""

    centre: Floats
    scale: Floats
    law: Gaussian

    @staticmethod
    def of(rows: Floats, groups: np.ndarray | None = None) -> "SensorRegression":
        """Learn from the variation within `groups` of rows, so that a step between them is none."""
        centre = np.nan_to_num(medians(rows))
        low, high = np.nan_to_num(_quietly(np.nanquantile, rows, [0.02, 0.98], axis=0))
        scale = np.where(
            high > low, (high - low) / 4, np.fmax(np.fmax.reduce(abs(rows - centre)), 1e-300)
        )
        standard = ((rows - centre) / scale).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        for group in () if groups is None else np.unique(groups):
            standard[groups == group] -= np.nan_to_num(medians(standard[groups == group]))
        n_rows, width = rows.shape
        ridge, law = (_RIDGE + (width / n_rows) ** 2) * np.eye(width), Gaussian(np.eye(width))
        for _ in range(_FILL_PASSES if np.isnan(standard).any() else 1):
            filled = law.completed(standard)
            law = Gaussian(np.linalg.inv(np.atleast_2d(np.cov(filled.T)) + ridge))
        mean = np.nan_to_num(_quietly(np.nanmean, standard, axis=0))
        return SensorRegression(centre + scale * mean, scale, law)

    def residuals(self, rows: Floats) -> Floats:
        """Each reading over what the others imply, in deviations of that difference."""
        standard, precision = (rows - self.centre) / self.scale, self.law.precision
        pull = self.law.completed(standard.clip(-1e6, 1e6)) @ precision
        return np.where(np.isnan(standard), np.nan, pull / np.sqrt(precision.diagonal()))

    @property
    def deviations(self) -> Floats:
        """The residuals' deviations, in the sensors' units."""
        return np.asarray(self.scale / np.sqrt(self.law.precision.diagonal()))


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Periods of the usable rows, and each against the baseline, which is the largest group of
    periods that are alike.

    `starts` are positions among all rows. `shifts` (in the sensors' units), `sizes` (in deviations)
    and `noise` (a ratio) are periods by sensors. `levels`, blocks by sensors, are the residuals in
    units of the blocks that begin at `block_starts`.
    """

    starts: np.ndarray
    baseline: np.ndarray
    shifts: Floats
    sizes: Floats
    noise: Floats
    block_starts: np.ndarray
    levels: Floats


def segment(
    values: Floats, usable: np.ndarray, columns: np.ndarray, judged: np.ndarray
) -> Segmentation:
    """Segment the rows at `usable`, in time order, by the sensors at `columns`.

    Those that are not `judged`, such as the load, only explain the others.
    """
    n_blocks = min(_MAX_BLOCKS, len(usable) // _MIN_BLOCK_ROWS)
    height = min(len(usable), max(_SAMPLE_CELLS // len(columns), 20 * len(columns))) // n_blocks
    picked = usable[np.linspace(0, len(usable) - 1, n_blocks * max(height, 1)).astype(int)]
    rows, block = values[np.ix_(picked, columns)], np.arange(n_blocks).repeat(max(height, 1))
    edges = [0, n_blocks]
    for _ in range(2):  # the second time, the steps found no longer blur the relations
        relations = SensorRegression.of(rows, np.searchsorted(edges, block, "right"))
        features = _features(relations.residuals(rows)[:, judged], n_blocks)
        edges = _merged(features, _best_edges(features, 2 * MAX_PERIODS))
    baseline = _largest_group(features, edges)
    period = np.searchsorted(edges, block, "right") - 1
    normal = SensorRegression.of(rows[baseline[period]])
    residuals = np.where(judged, normal.residuals(rows), np.nan)
    level, spread = _level_and_spread(residuals, n_blocks)
    sizes, spreads = (
        np.array([medians(x[a:b]) for a, b in pairwise(edges)]) for x in (level, spread)
    )
    noise = spreads / medians(spread[baseline.repeat(np.diff(edges))])
    block_starts = picked[:: max(height, 1)]
    starts = [usable[0]]
    for edge in edges[1:-1]:
        near = usable[(usable >= block_starts[edge - 1]) & (usable < block_starts[edge + 1])]
        found = _step(normal.residuals(values[np.ix_(near, columns)])[:, judged])
        starts.append(block_starts[edge] if found is None else near[found])
    deviations = normal.deviations
    return Segmentation(
        np.array(starts),
        baseline,
        sizes * deviations,
        sizes,
        noise,
        block_starts,
        level * deviations,
    )


def medians(values: Floats, axis: int = 0) -> Floats:
    """NaN, without a warning, where there is no value."""
    return _quietly(np.nanmedian if np.isnan(values).any() else np.median, values, axis=axis)


def _quietly(function: Callable[..., object], *arguments: object, axis: int) -> Floats:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(function(*arguments, axis=axis))


def _level_and_spread(residuals: Floats, n_blocks: int) -> tuple[Floats, Floats]:
    """The floor under the spread keeps a quiet or coarsely rounded stretch from counting."""
    blocks = residuals.reshape(n_blocks, -1, residuals.shape[1])
    level = medians(blocks, axis=1)
    spread = _MAD_TO_DEVIATION * medians(abs(blocks - level[:, None]), axis=1)
    return level, np.maximum(spread, 1 / MIN_NOISE_RATIO)


def _features(residuals: Floats, n_blocks: int) -> Floats:
    """Blocks by features, in units of the least change that counts."""
    level, spread = _level_and_spread(residuals, n_blocks)
    features = np.hstack([level / MIN_SHIFT, np.log(spread) / np.log(MIN_NOISE_RATIO)])
    # A block without readings repeats the last that had some, or the first.
    first = features[np.isnan(features).argmin(axis=0), np.arange(features.shape[1])]
    return forward_fill(features, np.where(np.isnan(first), 0.0, first))


def _best_edges(features: Floats, n_periods: int) -> list[int]:
    """The edges of the periods, `n_periods` at most, with the least squared error."""
    n_blocks = len(features)
    jitter = medians(abs(np.diff(features, axis=0)))
    sums = np.cumulative_sum(features / np.maximum(jitter, 0.1), axis=0, include_initial=True)
    products, ends = sums @ sums.T, np.arange(n_blocks + 1)
    lengths = ends - ends[:, None]
    squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
    gains = np.where(lengths >= _MIN_PERIOD_BLOCKS, squares / np.maximum(lengths, 1), -np.inf)
    best, choices = gains[0], []
    for _ in range(min(n_periods, n_blocks // (2 * _MIN_PERIOD_BLOCKS)) - 1):
        totals = best[:, None] + gains
        best = totals.max(axis=0)
        choices.append(totals.argmax(axis=0))
    edges = [n_blocks]
    for starts in reversed(choices):
        edges.append(int(starts[edges[-1]]))
    return [0, *reversed(edges)]


def _contrasts(features: Floats, edges: list[int]) -> Floats:
    """Periods by periods: their largest difference, with 1 for the least that counts."""
    lengths = np.diff(edges)
    centres = np.array([np.median(part, axis=0) for part in np.split(features, edges[1:-1])])
    scatter = np.median(abs(features - centres.repeat(lengths, axis=0)), axis=0)
    centres /= np.maximum(_MIN_CONTRAST * _MAD_TO_DEVIATION * scatter, 1)
    return np.asarray(abs(centres - centres[:, None]).max(axis=2))


def _merged(features: Floats, edges: list[int]) -> list[int]:
    """A brief period must differ more, as transients do; so must two that are both far from the
    longest, since a fault seldom holds still.
    """
    while len(edges) > 2:
        contrasts, lengths = _contrasts(features, edges), np.diff(edges)
        remote = contrasts[lengths.argmax()]
        brevity = np.sqrt(np.maximum(_BRIEF_BLOCKS / np.minimum(lengths[1:], lengths[:-1]), 1))
        steps = contrasts.diagonal(1) / brevity / np.maximum(np.minimum(remote[1:], remote[:-1]), 1)
        if steps.min() >= 1 and len(edges) <= MAX_PERIODS + 1:
            break
        del edges[steps.argmin() + 1]
    return edges


def _largest_group(features: Floats, edges: list[int]) -> np.ndarray:
    """The periods that are like the one which most rows are like."""
    alike, lengths = _contrasts(features, edges) < 1, np.diff(edges)
    return np.asarray(alike[np.lexsort((lengths, alike @ lengths))[-1]])


def _step(residuals: Floats) -> int | None:
    """The row at which a residual steps most, by its cumulative sum; None if none plainly does."""
    centred = np.nan_to_num(residuals - _quietly(np.nanmean, residuals, axis=0))
    n_rows, before = len(centred), np.arange(1, len(centred))[:, None]
    gains = centred.cumsum(axis=0)[:-1] ** 2 * n_rows / (before * (n_rows - before))
    row = int(gains.max(axis=1).argmax())
    return row + 1 if gains.max() > n_rows * MIN_SHIFT**2 / 8 else None
