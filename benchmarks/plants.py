"""A simulated plant for the monitor's benchmarks and tests."""

import numpy as np
from scipy.signal import lfilter


def lagged_plant(
    n_rows: int, n_sensors: int, seed: int, *, tails: float | None = None, together: bool = False
) -> np.ndarray:
    """Stationary rows: a few autocorrelated causes, seen through sensors with their own noise.

    `tails` gives the shocks Student's t with that many degrees of freedom: cell by cell, or
    `together` for a whole row.
    """
    random = np.random.default_rng(seed)
    n_causes = max(1, min(8, n_sensors // 4))
    mixing = random.standard_normal((n_causes, n_sensors))
    shocks = random.standard_normal((n_rows + 200, n_causes + n_sensors))
    if tails is not None:
        shape = (len(shocks), 1) if together else shocks.shape
        shocks /= np.sqrt(random.chisquare(tails, shape) / tails)
    causes = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], shocks[:, :n_causes], axis=0)
    noise = lfilter([0.3], [1, -0.3], shocks[:, n_causes:], axis=0)
    return (50 + causes @ mixing + noise)[200:]
