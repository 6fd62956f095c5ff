"""How far ranks move when the weights are learned from other rows like these."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.tasks.rank.composite import rank_among

_MIN_ROWS = 8
_MIN_DRAWS, _MAX_DRAWS = 40, 200
_BUDGET = 2e9  # roughly, multiplications
_PASSES_A_CELL = 30


@dataclass(frozen=True, eq=False)
class RankIntervals:
    """The ranks between which each row stayed in 95% of the resamples."""

    best: np.ndarray
    worst: np.ndarray
    n_draws: int


def resample_ranks(
    rows: Floats, filled: Floats, fit_weights: Callable[[Floats], Floats], fit_cost: float
) -> RankIntervals | None:
    """Rank the `filled` rows by the weights of each bootstrap resample of `rows`.

    None where they are too few to resample, or too many to do it quickly.
    """
    cost = fit_cost + rows.size * (min(rows.shape) + _PASSES_A_CELL)
    n_draws = min(_MAX_DRAWS, int(_BUDGET / cost))
    if len(rows) < _MIN_ROWS or n_draws < _MIN_DRAWS:
        return None
    rng, centred, ranks = np.random.default_rng(0), filled - filled.mean(axis=0), []
    with single_threaded_blas():
        for _ in range(n_draws):
            drawn = rows[rng.integers(len(rows), size=len(rows))]
            with suppress(InputError):  # a resample may lack all of a column, or all variation
                composites = centred @ fit_weights(drawn)
                ranks.append(rank_among(composites, np.sort(composites)).astype(np.int32))
    if len(ranks) < n_draws / 2:
        return None
    best, worst = np.quantile(ranks, [0.025, 0.975], axis=0, method="inverted_cdf")
    return RankIntervals(best, worst, len(ranks))
