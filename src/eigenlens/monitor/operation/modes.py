"""Operating modes without a column: clusters of rows with an empty valley between them.

The rows are split at the deepest valley in the density along a principal axis or a sensor, and each
part again (Tasoulis, Tasoulis and Plagianakos, 2010). A plant that moves smoothly has one mode.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.core.rank.folds import sample_rows

MAX_FOUND = 12
_MIN_SHARE = 0.02
_SAMPLE_CELLS = 2_000_000
_AXES, _BINS = 3, 40
_VALLEY = 0.1  # of the lower of the peaks on either side
_APART = 4.0  # deviations between two modes, in a sensor that tells them apart
_MIN_SPREAD = 0.02  # of a sensor's deviation over all modes


@dataclass(frozen=True, eq=False)
class ModeCentres:
    """The modes' medians in the sensors at `columns`, and those sensors' spreads within a mode.

    The modes are called 1, 2, ... from the commonest on.
    """

    columns: np.ndarray
    centres: Floats
    spreads: Floats

    @property
    def telling(self) -> np.ndarray:
        """The positions of the three sensors that tell the modes apart best."""
        return np.asarray(self.columns[np.argsort(-self.centres.std(axis=0) / self.spreads)[:3]])

    def assign(self, rows: Floats) -> np.ndarray:
        """Each row's nearest mode. A Cauchy loss keeps one wild sensor from deciding it."""
        cells = rows[:, self.columns]
        gaps = (((cells - centre) / self.spreads).clip(-1e100, 1e100) for centre in self.centres)
        losses = [np.nansum(np.log1p(np.square(gap / _APART)), axis=1) for gap in gaps]
        return np.asarray((np.argmin(losses, axis=0) + 1).astype(str))


def find_modes(values: Floats, min_rows: int) -> ModeCentres | None:
    """The modes of `min_rows` or more rows each, or None if there is but one."""
    rows = values[sample_rows(len(values), max(2000, _SAMPLE_CELLS // values.shape[1]))]
    usable = (np.isnan(rows).mean(axis=0) < 0.5) & (np.fmax.reduce(rows) > np.fmin.reduce(rows))
    rows, columns = rows[:, usable], np.flatnonzero(usable)
    least = len(rows) * max(_MIN_SHARE, min_rows / len(values))
    waiting = [rows[np.isnan(rows).sum(axis=1) < len(columns) / 2]]
    modes: list[Floats] = []
    while waiting:
        part = waiting.pop(0)
        if len(modes) + len(waiting) + 2 > MAX_FOUND or (upper := _split(part, least)) is None:
            modes.append(part)
        else:
            waiting += [part[~upper], part[upper]]
    if len(modes) == 1:
        return None
    modes.sort(key=len, reverse=True)
    overall = np.nanmedian(rows, axis=0)
    centres = np.array([_median_or(part, overall) for part in modes])
    within = np.concatenate([part - centre for part, centre in zip(modes, centres, strict=True)])
    spreads = np.hypot(np.nanstd(within, axis=0), _MIN_SPREAD * np.nanstd(rows, axis=0))
    return ModeCentres(columns, centres, spreads)


def _median_or(rows: Floats, otherwise: Floats) -> Floats:
    return np.asarray(np.nanmedian(np.where(np.isnan(rows).all(axis=0), otherwise, rows), axis=0))


def _split(rows: Floats, least: float) -> np.ndarray | None:
    """The rows beyond the deepest valley. One sensor alone makes no mode."""
    if len(rows) < 2 * least:
        return None
    centred = np.nan_to_num(rows - _median_or(rows, np.zeros(rows.shape[1])))
    centred += _dither(centred)
    deviations = centred.std(axis=0)
    standard = centred[:, deviations > 0] / deviations[deviations > 0]
    if not standard.size:
        return None
    axes = eigenpairs(np.atleast_2d(np.cov(standard.T)))[1][:_AXES]
    lines = [*(standard @ axes.T).T, *standard.T]
    valleys = sorted((*_valley(line, least), i) for i, line in enumerate(lines))
    for depth, threshold, i in valleys:
        if depth > _VALLEY:
            break
        low, high = standard[lines[i] <= threshold], standard[upper := lines[i] > threshold]
        apart = abs(low.mean(axis=0) - high.mean(axis=0)) > _APART * np.minimum(
            low.std(axis=0), high.std(axis=0)
        )
        if apart.sum() >= min(2, rows.shape[1]):
            return np.asarray(upper)
    return None


def _dither(rows: Floats) -> Floats:
    """Noise as wide as each sensor's least step, so that rounding and flags leave no valleys."""
    steps = np.diff(np.sort(rows, axis=0), axis=0)
    least = np.nan_to_num(np.fmin.reduce(np.where(steps > 0, steps, np.nan)))
    return np.asarray(least * np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape))


def _valley(line: Floats, least: float) -> tuple[float, float]:
    """The least density over that of the peaks around it, and where that is."""
    counts, edges = np.histogram(line.clip(*np.quantile(line, [0.005, 0.995])), _BINS)
    density, below = np.convolve(counts, np.ones(3), "same"), counts.cumsum() - counts
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    sides = np.minimum(below, len(line) - below - counts)
    depths = np.where(sides >= least, (density + 1) / np.maximum(peaks, 1), np.inf)
    best = int(depths.argmin())
    return float(depths[best]), float(edges[best : best + 2].mean())
