"""Lossy coding of a matrix: its leading components, rounded to whole steps.

With singular values S, the scores U S and the axes S V' are rounded to the same step, so that
every stored number adds the same error, step² / 12. Small components then take few bits.
"""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import require_memory
from eigenlens.core.moments import OUT_OF_RANGE
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import RangeError
from eigenlens.messages import tr
from eigenlens.methods.preparation import fit_imputer

_ROUNDING_SHARE = 0.05  # at a given k, rounding may add this much to what the dropped parts lose
_FINEST_ERROR = 1e-18
_MAX_DECIMALS = 8
_TRIES = 3
_MAX_SPAN = 1e140  # the error is a sum of squares, which must stay finite


@dataclass(frozen=True, eq=False)
class Packed:
    """Rounded scores, (k, rows), and axes, (k, columns), each as planes of bytes.

    A column is restored to its own number of `decimals` (-1 for any), and never below zero unless
    it is `signed`.
    """

    mean: Floats
    scale: Floats | None
    gains: Floats
    scores: np.ndarray
    axes: np.ndarray
    decimals: np.ndarray
    signed: np.ndarray

    @property
    def k(self) -> int:
        return len(self.gains)

    def unpack(self) -> Floats:
        """The matrix, in its own units."""
        axes = _from_planes(self.axes) * self.gains[:, None]
        rows = _from_planes(self.scores).T @ (axes if self.scale is None else axes * self.scale)
        rows += self.mean
        np.maximum(rows, 0.0, out=rows, where=~self.signed)
        for places in np.unique(self.decimals[self.decimals >= 0]).tolist():
            columns = self.decimals == places
            rows[:, columns] = rows[:, columns].round(places) + 0.0  # the sum turns -0.0 into 0.0
        return np.asarray(rows)


def pack(rows: Floats, n_components: NComponents, quality: float | None, *, scale: bool) -> Packed:
    """Keep `n_components` components, or else the share `quality` of the variance."""
    require_memory(
        48 * rows.size,
        tr("compressing {n_cells:,} numbers", n_cells=rows.size),
        tr("compress it in parts"),
    )
    lowest, decimals = np.fmin.reduce(rows).astype(np.float64), decimal_places(rows)
    nothing = [_to_planes(np.empty((0, side))) for side in rows.shape]
    flat = Packed(lowest, None, np.empty(0), nothing[0], nothing[1], decimals, lowest < 0)
    if not (np.fmax.reduce(rows) > lowest).any():
        return flat
    span = np.fmax.reduce(rows) / 2 - lowest / 2
    if (extreme := (span > _MAX_SPAN) | ((span > 0) & (span < 1 / _MAX_SPAN))).any():
        raise RangeError(tr(OUT_OF_RANGE), np.flatnonzero(extreme))
    complete = _completed(rows)
    axes = fit_pca(complete, n_components if quality is None else None, scale=scale)
    scores, finest = axes.scores(complete), _finest_step(axes, decimals)
    if quality is None:
        k = int(np.count_nonzero(axes.variances))
        lost = _ROUNDING_SHARE * axes.unexplained * axes.total_variance * axes.dof
        step = float(np.sqrt(12 * lost / (k * sum(rows.shape))))
        return _rounded(flat, axes, scores[:, :k], max(step, finest))
    allowed = budget = 1 - quality
    tries = 0
    while True:  # the error is only estimated beforehand, so measure it and aim again
        k, step = _cheapest(axes, budget)
        packed = _rounded(flat, axes, scores[:, :k], max(step, finest))
        error, tries = relative_error(rows, packed.unpack(), scale=scale), tries + 1
        wasteful = tries < _TRIES and 0 < error < 0.9 * allowed
        if (step <= finest and error > allowed) or (error <= allowed and not wasteful):
            return packed
        budget *= min(0.97 * allowed / error, 2.0)


def relative_error(rows: Floats, restored: Floats, *, scale: bool) -> float:
    """The squared error over the squared size of the centred, scaled cells that are present."""
    errors = np.nansum((rows - restored) ** 2, axis=0)
    counts = np.maximum(np.count_nonzero(~np.isnan(rows), axis=0), 1)
    sizes = np.nansum((rows - np.nansum(rows, axis=0) / counts) ** 2, axis=0)
    varying = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    weights = counts[varying] / sizes[varying] if scale else np.ones(np.count_nonzero(varying))
    return float(errors[varying] @ weights / (sizes[varying] @ weights or 1.0))


def _cheapest(axes: Decomposition, allowed: float) -> tuple[int, float]:
    """Reverse water-filling: spend the allowed error evenly, and drop whatever lies under it."""
    values = axes.variances[axes.variances > 0]
    dropped = np.append(np.cumsum(values[::-1])[-2::-1], 0.0)
    levels = (allowed * axes.total_variance - dropped) / np.arange(1, len(values) + 1)
    k = int(levels.argmax()) + 1
    numbers = axes.n_rows + len(axes.mean)
    return k, float(np.sqrt(12 * levels[k - 1] * axes.dof / numbers))


def _completed(rows: Floats) -> Floats:
    """Fill missing cells with what costs least to store: what the other columns predict."""
    if not np.isnan(rows).any():
        return rows
    imputer = fit_imputer(rows)
    filled = imputer.impute(rows)
    return np.where(np.isnan(filled), imputer.mean, filled)


def decimal_places(rows: Floats) -> np.ndarray:
    """The fewest decimal places that write each column exactly, or -1."""
    found = np.full(rows.shape[1], -1 if rows.dtype.kind == "f" else 0, np.int8)
    with np.errstate(all="ignore"):
        for places in range(_MAX_DECIMALS + 1):
            candidates = np.flatnonzero(found < 0)
            for part in (rows[:100], rows):
                cells = part[:, candidates]
                candidates = candidates[((cells.round(places) == cells) | np.isnan(cells)).all(0)]
            found[candidates] = places
    return found


def _finest_step(axes: Decomposition, decimals: np.ndarray) -> float:
    """A smaller step would store nothing but what rounding to the columns' decimals removes."""
    least = np.sqrt(12 * _FINEST_ERROR * axes.column_variances.mean())
    resolution = np.where(decimals < 0, 0.0, 10.0**-decimals) / axes.divisor
    return float(max(least, resolution[~axes.constant].min() / 8))


def _rounded(flat: Packed, axes: Decomposition, scores: Floats, step: float) -> Packed:
    k = scores.shape[1]
    singular = np.sqrt(axes.variances[:k] * axes.dof)
    # A column with no decimals of its own gets two more than the rounding leaves meaningful.
    enough = np.maximum(np.ceil(2 - np.log10(step * axes.divisor)), 1)
    free = (flat.decimals < 0) & ~axes.constant & (enough <= _MAX_DECIMALS)
    return replace(
        flat,
        decimals=np.where(free, enough, flat.decimals).astype(np.int8),
        mean=axes.mean,
        scale=axes.scale,
        gains=step / singular * step,
        scores=_to_planes(scores.T / step),
        axes=_to_planes(axes.components[:k] * (singular / step)[:, None]),
    )


def _to_planes(steps: Floats) -> np.ndarray:
    """Round, fold the sign into the lowest bit, and group like bytes, which deflate far better."""
    whole = np.rint(steps).astype(np.int64)
    folded = (whole << 1) ^ (whole >> 63)
    shifts = range(0, max(int(folded.max(initial=0)).bit_length(), 1), 8)
    return np.array([(folded >> shift).astype(np.uint8) for shift in shifts])


def _from_planes(planes: np.ndarray) -> Floats:
    folded = np.zeros(planes.shape[1:], np.int64)
    for plane in planes[::-1]:
        folded <<= 8
        folded |= plane
    return np.asarray((folded >> 1) ^ -(folded & 1), np.float64)
