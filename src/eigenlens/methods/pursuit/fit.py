"""Principal component pursuit (Candès, Li, Ma and Wright, 2011): low rank plus sparse corruption.

The solver is the inexact augmented Lagrangian method of Lin, Chen and Ma (2010). Each step finds
only the singular values above its threshold. A missing value is a cell whose correction costs
nothing.
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import require_memory
from eigenlens.core.projection import by_blocks
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.preparation import (
    finite_or_missing,
    in_range,
    in_units,
    require_observed,
    robust_centre_and_spread,
)
from eigenlens.methods.pursuit.polish import polished
from eigenlens.methods.truncated.fit import fit_truncated, leading_singular_pairs

_TOLERANCE = 1e-7
_GROWTH = 1.4
_MAX_STEPS = 200
_SCORING_GROWTH, _SCORING_STEPS = 1.2, 100


@dataclass(frozen=True, eq=False)
class PursuitFit:
    """The axes of the low-rank part, which score rows in spite of corrupted cells."""

    axes: Decomposition
    rank: int

    @property
    def k(self) -> int:
        return self.axes.k

    def scores(self, rows: Rows) -> Floats:
        """The scores whose residual has the least sum of absolute values."""
        return by_blocks(self._scores, finite_or_missing(rows))

    def rebuild(self, scores: Floats) -> Floats:
        return self.axes.rebuild(scores)

    def _scores(self, rows: Floats) -> Floats:
        observed = ~np.isnan(rows)
        basis = self.axes.components
        target = np.nan_to_num(self.axes.standardise(rows))
        threshold = np.abs(target).mean(axis=1, keepdims=True) * observed
        rebuilt, dual = np.zeros((2, *target.shape))
        for _ in range(_SCORING_STEPS):
            left = np.clip(target + dual - rebuilt, -threshold, threshold)
            scores = (rebuilt + left) @ basis.T
            rebuilt, before = scores @ basis, rebuilt
            dual = (before + left - rebuilt) / _SCORING_GROWTH
            threshold /= _SCORING_GROWTH
        return np.where(observed.any(axis=1, keepdims=True), scores, np.nan)


@dataclass(frozen=True, eq=False)
class LowRankSplit:
    """`low_rank + sparse` is the table. At a NaN, `sparse` is 0 and `low_rank` the estimate."""

    low_rank: Floats
    sparse: Floats
    steps: int
    fit: PursuitFit


def pursue(
    rows: Rows,
    n_components: NComponents = None,
    *,
    sparsity: float = 1.0,
    scale: bool = False,
    max_components: int | None = None,
    random_state: int = 0,
) -> LowRankSplit:
    """Minimise the nuclear norm plus `sparsity` / √(longer side) times the sum of the corrections.

    With `scale`, columns are first centred on their medians and divided by their robust spreads.
    """
    weight = in_range("sparsity", sparsity, 1e-9) / np.sqrt(max(rows.shape))
    require_memory(
        64 * rows.size, tr("principal component pursuit"), tr("use fewer rows or robust PCA")
    )
    values = finite_or_missing(rows)
    observed = ~np.isnan(values)
    require_observed(values)
    centre, spread = robust_centre_and_spread(values) if scale else (np.zeros(rows.shape[1]), None)
    divisor = 1.0 if spread is None else spread
    target = np.nan_to_num((values - centre) / divisor)
    unit = np.abs(target).max() or 1.0
    low_rank, rank, steps = _separate(target / unit, weight, observed, random_state)
    if not rank:
        raise InputError(
            tr(
                "pursuit found no low-rank part in n_samples = {n_rows:,} by n_features = "
                "{n_columns:,}: every cell counts as corruption; raise sparsity, or use plain PCA",
                n_rows=len(values),
                n_columns=len(centre),
            )
        )
    live = target.any(axis=0)  # a column of zeros would count as one that is free of noise
    low_rank[:, live], rank = polished(
        target[:, live], low_rank[:, live] * unit, observed[:, live], rank, centred=scale
    )
    sparse = (target - low_rank) * observed
    if scale:
        offset = low_rank.mean(axis=0)
        centre, low_rank = centre + offset * divisor, low_rank - offset
    cap = max_components if isinstance(n_components, int) else min(rank, max_components or rank)
    axes = fit_truncated(
        low_rank, n_components or rank, max_components=cap, random_state=random_state
    ).axes
    fit = PursuitFit(in_units(axes, centre, spread), rank)
    return LowRankSplit(low_rank * divisor + centre, sparse * divisor, steps, fit)


def _separate(
    target: Floats, weight: float, observed: np.ndarray, random_state: int
) -> tuple[Floats, int, int]:
    size = np.linalg.norm(target)
    complete = observed.all()
    low_rank: Floats = np.zeros(target.shape)
    rank = steps = 0
    if not size:
        return low_rank, rank, steps
    largest = np.sqrt(leading_singular_pairs(target, lambda _: 1, 1, random_state)[0][0])
    threshold = largest / 1.25
    dual = target * (threshold / max(largest, np.abs(target).max() / weight))
    while steps < _MAX_STEPS:
        steps += 1
        bound = weight * threshold if complete else weight * threshold * observed
        sparse = target + dual - low_rank
        cleaned = np.clip(sparse, -bound, bound)
        sparse -= cleaned
        cleaned += low_rank
        low_rank, rank = _shrunk(cleaned, threshold, rank, random_state)
        cleaned -= low_rank
        if np.linalg.norm(cleaned - dual) < _TOLERANCE * size:
            break
        growth = _GROWTH if threshold > _TOLERANCE * largest else 1.0
        dual = cleaned / growth
        threshold = threshold / growth
    return low_rank, rank, steps


def _shrunk(
    matrix: Floats, threshold: float, likely_rank: int, random_state: int
) -> tuple[Floats, int]:
    """The matrix with `threshold` taken off each singular value, and the rank that is left."""
    wide = matrix.shape[0] < matrix.shape[1]

    def count(squares: Floats) -> int | None:
        above = int(np.sum(squares > threshold**2))
        return None if above == len(squares) else max(above, 1)

    squares, vectors = leading_singular_pairs(
        matrix.T if wide else matrix, count, likely_rank, random_state
    )
    rank = int(np.sum(squares > threshold**2))
    vectors = vectors[:rank]
    kept = vectors.T * (1 - threshold / np.sqrt(squares[:rank]))
    return (kept @ (vectors @ matrix) if wide else (matrix @ kept) @ vectors), rank
