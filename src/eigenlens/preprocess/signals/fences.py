"""Outlier screens: a lower and an upper fence for each sensor, learned from training rows."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.errors import InputError
from eigenlens.messages import tr

MAD_TO_SIGMA = 1.482602218505602
"""Times the median absolute deviation, this estimates a normal distribution's deviation."""
_USUAL_WIDTH = {"iqr": 1.5, "mad": 3.5}  # Tukey (1977); Iglewicz and Hoaglin (1993)


@dataclass(frozen=True, eq=False)
class Fences:
    """A sensor without spread, such as a status that is rarely on, has infinite fences."""

    low: Floats
    high: Floats

    def outside(self, rows: Rows) -> np.ndarray:
        """One bool a cell. A missing value is not outside."""
        return np.asarray((rows < self.low) | (rows > self.high))

    def clip(self, rows: Rows) -> Floats:
        """A copy with each cell that is outside moved to its fence."""
        clipped = np.clip(rows, self.low, self.high)
        return np.asarray(clipped, np.float32 if rows.dtype == np.float32 else np.float64)


def learn_fences(rows: Rows, screen: str, width: float | None = None) -> Fences:
    """Set fences `width` IQRs past the quartiles, or `width` robust deviations from the median.

    >>> fences = learn_fences(np.array([[1.0], [2.0], [3.0], [4.0], [99.0]]), "iqr")
    >>> fences.low, fences.high
    (array([-1.]), array([7.]))
    """
    if not (isinstance(screen, str) and screen in _USUAL_WIDTH):
        raise InputError(
            tr("the outlier screen must be 'iqr' or 'mad'; got {screen!r}", screen=screen)
        )
    reach = _USUAL_WIDTH[screen] if width is None else width
    if not (isinstance(reach, Real) and 0 < reach < math.inf):
        raise InputError(
            tr("the fence's width must be a number above 0; got {width!r}", width=width)
        )
    low, high = np.array([_fence(column, screen, reach) for column in rows.T]).T
    return Fences(low, high)


def _fence(column: Rows, screen: str, width: float) -> tuple[float, float]:
    readings = column[np.isfinite(column)].astype(np.float64, copy=False)
    if not readings.size:
        return -math.inf, math.inf
    if screen == "iqr":
        low, high = np.quantile(readings, [0.25, 0.75])
        spread = high - low
    else:
        low = high = np.median(readings)
        spread = MAD_TO_SIGMA * np.median(np.abs(readings - low))
    return (low - width * spread, high + width * spread) if spread else (-math.inf, math.inf)
