"""Standardise readings by what training showed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats

MAX_DEVIATIONS = 1e4  # a reading past this alarms just the same, and nothing overflows


@dataclass(frozen=True, eq=False)
class Scaling:
    """The columns that are modelled, with their means and deviations in training."""

    columns: np.ndarray
    centre: Floats
    scale: Floats
    max_deviations: float = MAX_DEVIATIONS

    def standardise(self, rows: Floats) -> Floats:
        """One row or several."""
        low, high, gain = self._constants
        modelled = rows if rows.shape[-1] == len(gain) else rows.take(self.columns, axis=-1)
        standard = np.maximum(modelled, low)
        np.minimum(standard, high, out=standard)
        standard -= self.centre
        standard *= gain
        return standard

    def of_columns(self, chosen: np.ndarray) -> "Scaling":
        """`chosen` has one bool for each modelled column."""
        return Scaling(self.columns[chosen], self.centre[chosen], self.scale[chosen])

    def centred_on(self, rows: Floats) -> "Scaling":
        """With the mean of these rows as its centre, in the columns that they have."""
        # Readings minus the centre are summed, since a mean of the readings would lose digits.
        moves = rows[:, self.columns] - self.centre
        counts = np.maximum(np.count_nonzero(~np.isnan(moves), axis=0), 1)
        return replace(self, centre=self.centre + np.nansum(moves, axis=0) / counts)

    @cached_property
    def _constants(self) -> tuple[Floats, Floats, Floats]:
        reach = self.max_deviations * self.scale
        return self.centre - reach, self.centre + reach, 1 / self.scale
