"""What a monitor stores about the plant's operation, and how that corrects the readings."""

from dataclasses import dataclass, field

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.operation.modes import ModeCentres
from eigenlens.monitor.operation.response import TIME_CONSTANTS, Drive, Response
from eigenlens.table.conditions import Condition


@dataclass(frozen=True, eq=False)
class Operation:
    """When the plant runs, the rows that a start takes, its inputs, the column that names the
    machine, and the modes that were found without a column.
    """

    running: Condition | None = None
    startup_rows: int = 0
    inputs: tuple[str, ...] = ()
    asset_column: str | None = None
    found_modes: ModeCentres | None = None

    @property
    def plain(self) -> bool:
        """Whether every row is judged as it reads."""
        return self.running is None and not self.inputs and self.asset_column is None


@dataclass(frozen=True, eq=False)
class Compensation:
    """What the inputs explain of each sensor, by mode, and each machine's own offset.

    `inputs` are positions among the sensors. Those and the `redundant` ones are not judged.
    A new machine's offset follows the `slow_part` of its residuals, each counted up to its `reach`.
    """

    inputs: np.ndarray
    redundant: np.ndarray
    responses: dict[str, Response] = field(default_factory=dict)
    offsets: dict[str, Floats] = field(default_factory=dict)
    time_constants: tuple[int, ...] = TIME_CONSTANTS
    slow_part: Floats | None = None
    reach: Floats | None = None

    def wild(self, inputs: Floats) -> np.ndarray:
        """The readings too far out to be judged by in any mode. They stay out of the averages."""
        now, wild = slice(len(self.inputs)), np.ones(inputs.shape, bool)
        for response in self.responses.values():
            reach = response.reach * response.max_allowance**0.5 * response.spread[now]
            wild &= (inputs < response.low[now] - reach) | (inputs > response.high[now] + reach)
        return wild

    def residuals(
        self, values: Floats, modes: np.ndarray, driven: Drive
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's residuals, its mode's centre and its allowance; NaN in an unknown mode."""
        residuals, centres = np.full((2, *values.shape), np.nan)
        allowance = np.full(len(values), np.nan)
        for mode, response in self.responses.items():
            if (rows := modes == mode).any():
                residuals[rows] = response.residuals(values[rows], driven.features[rows])
                centres[rows] = response.centre
                allowance[rows] = response.allowance(driven.take(rows))
        return residuals, centres, allowance

    def corrections(self, values: Floats, judged: Floats, modes: np.ndarray) -> Floats:
        """What to take off the readings to arrive at `judged`; NaN for what is not judged."""
        with np.errstate(invalid="ignore"):  # an infinite reading stays as it is
            corrections = np.where(np.isinf(values), 0.0, values - judged)
        for mode, response in self.responses.items():
            corrections[np.ix_(modes == mode, response.still)] = 0.0
        corrections[:, self.inputs] = corrections[:, self.redundant] = np.nan
        return corrections
