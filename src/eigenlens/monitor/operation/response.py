"""How the sensors answer to the inputs: a distributed-lag regression on their moving averages.

The monitor then charts what is left. Where the regression is unsure, that remainder is divided by
an allowance: beyond the training range, and while the inputs' past is still unknown.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import forward_fill
from eigenlens.monitor.model.autoregression import floored_inverse
from eigenlens.monitor.model.charts import ewma

TIME_CONSTANTS = (2, 4, 8, 16, 32, 64, 128)
"""In rows. Weighted sums of these averages stand for any smooth response up to that long."""
REACH = 2.0
"""This many deviations outside its range, an input has doubled the allowance."""
MAX_ALLOWANCE = 100.0
"""Past this nothing could alarm, so the row is not scored."""
LAG_RIDGE = 0.15
"""The autoregression's ridge where inputs explain the dynamics. What lasts in the residuals is then
mostly a fault, which the lags should not predict away."""
_RIDGES = (1e3, 1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)
_BLOCKS = 10
_WARM_UP = 4  # times the longest time constant
_MIN_SPREAD = 1e-6  # of a constant input's value, for rounding


class Drive(NamedTuple):
    """Rows of the inputs and then their averages, and how many rows each has behind it."""

    features: Floats
    ages: np.ndarray

    def take(self, rows: np.ndarray) -> "Drive":
        return Drive(self.features[rows], self.ages[rows])


def drive(
    inputs: Floats,
    restarts: np.ndarray,
    time_constants: tuple[int, ...],
    last: Floats | None = None,
    age: int = 0,
) -> Drive:
    """Average the inputs, from the `last` row's features, and afresh at each of the `restarts`.

    An input keeps its last reading while it is missing.
    """
    width, n_rows = inputs.shape[1], len(inputs)
    features, ages = np.empty((n_rows, width * (1 + len(time_constants)))), np.empty(n_rows, int)
    for start, stop in pairwise(sorted({0, *restarts.tolist(), n_rows})):
        if last is None or start in restarts:
            last, age = np.full(features.shape[1], np.nan), 0
        ages[start:stop] = age + np.arange(stop - start)
        for j in range(width):
            features[start:stop, j::width] = _averages(
                inputs[start:stop, j], last[j::width], time_constants
            )
    return Drive(features, ages)


def _averages(readings: Floats, last: Floats, time_constants: tuple[int, ...]) -> Floats:
    held = forward_fill(readings.clip(-1e70, 1e70)[:, None], last[0])[:, 0]
    averages, known = np.full((len(held), len(last)), np.nan), ~np.isnan(held)
    averages[:, 0] = held
    if known.any():
        before = np.where(np.isnan(last), held[known][0], last)
        for i, rows in enumerate(time_constants, 1):
            averages[known, i] = ewma(held[known], 1 / rows, before[i : i + 1])
    return averages


@dataclass(frozen=True, eq=False)
class Response:
    """One mode's regression. Without inputs it is the sensors' `centre` alone.

    `mean`, `spread`, `low` and `high` describe the features in training. `weights` are features by
    sensors. `warm_up` is the variance that an unknown past adds, by age, over the usual variance.
    The sensors at `still` get no correction: they hardly move, or are not judged.
    """

    centre: Floats
    weights: Floats
    mean: Floats
    spread: Floats
    low: Floats
    high: Floats
    warm_up: Floats
    still: np.ndarray
    reach: float = REACH
    max_allowance: float = MAX_ALLOWANCE

    def residuals(self, rows: Floats, features: Floats) -> Floats:
        return np.asarray(rows - self.centre - (features - self.mean) @ self.weights)

    def excess(self, features: Floats) -> Floats:
        """How many deviations each feature lies outside its range."""
        return np.asarray(
            np.maximum(self.low - features, features - self.high).clip(0) / self.spread
        )

    def allowance(self, driven: Drive) -> Floats:
        """What to divide each row's residuals by; NaN where the row cannot be judged.

        The error of an extrapolation grows with the square of its distance.
        """
        beyond = self.excess(driven.features).max(axis=1, initial=0).clip(max=1e6) / self.reach
        unknown = self.warm_up[np.minimum(driven.ages, len(self.warm_up) - 1)]
        allowance = np.sqrt(1 + unknown) * (1 + beyond**2)
        return np.where(allowance <= self.max_allowance, allowance, np.nan)


def fit_response(
    rows: Floats, features: Floats, still: np.ndarray, time_constants: tuple[int, ...]
) -> tuple[Response, Floats]:
    """Ridge regression, with each sensor's penalty chosen on held-out blocks of time.

    Also returns each row's residuals under the fit without its block. Those show the errors to be
    expected of new rows, so control limits are set on them.
    """
    width = features.shape[1] // (1 + len(time_constants))
    mean, low, high = features.mean(axis=0), features.min(axis=0), features.max(axis=0)
    spread = np.maximum(features.std(axis=0), _MIN_SPREAD * abs(mean) + 1e-100)
    scale = np.tile(spread[:width], 1 + len(time_constants))
    design = np.column_stack([np.ones(len(rows)), (features - mean) / scale])
    centre = np.nansum(rows, axis=0) / np.count_nonzero(~np.isnan(rows), axis=0).clip(1)
    blocks = list(zip(*(np.array_split(x, _BLOCKS) for x in (design, rows - centre)), strict=True))
    whole, apart = _ridge(blocks)
    response = Response(
        centre + whole[0], whole[1:] / scale[:, None], mean, spread, low, high, np.zeros(1), still
    )
    if not width:
        return response, response.residuals(rows, features)
    held_out = np.concatenate([y - x @ w for (x, y), w in zip(blocks, apart, strict=True)])
    return replace(
        response, warm_up=_warm_up(response, held_out, features, time_constants)
    ), held_out


def _ridge(blocks: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The weights, terms by sensors, of all blocks; and the same without each block in turn."""
    grams = np.array([_grams(x, y) for x, y in blocks])
    crosses = np.array([np.nan_to_num(y).T @ x for x, y in blocks])[..., None]
    n_rows, n_terms = sum(len(x) for x, _ in blocks), grams.shape[-1]
    penalty = n_rows * np.diag(np.append(1e-12, np.ones(n_terms - 1)))
    wholes, aparts, errors = [], [], []
    for ridge in _RIDGES:
        gram, cross = grams.sum(axis=0) + ridge * penalty, crosses.sum(axis=0)
        wholes.append(np.linalg.solve(gram, cross))
        aparts.append(apart := np.linalg.solve(gram - grams, cross - crosses))
        errors.append((apart * (grams @ apart - 2 * crosses)).sum(axis=(0, 2, 3)))
    best, sensors = np.argmin(errors, axis=0), np.arange(grams.shape[1])
    whole, apart = np.array(wholes)[best, sensors, :, 0], np.array(aparts)[best, :, sensors, :, 0]
    return whole.T, apart.transpose(1, 2, 0)


def _grams(design: Floats, targets: Floats) -> Floats:
    """For each sensor, the cross-products of the rows in which it has a reading."""
    gram = design.T @ design
    return np.array([gram - design[absent].T @ design[absent] for absent in np.isnan(targets).T])


def _warm_up(
    response: Response, held_out: Floats, features: Floats, time_constants: tuple[int, ...]
) -> Floats:
    """A stream starts as if the inputs had always stood where they are. That error fades."""
    residuals = np.nan_to_num(held_out)
    residuals[:, response.still] = 0
    varying = (deviations := residuals.std(axis=0)) > 0
    if not varying.any():
        return np.zeros(1)
    standard = residuals[:, varying] / deviations[varying]
    weights = response.weights[:, varying] / deviations[varying]
    metric = weights @ floored_inverse(standard.T @ standard / len(features), 1e-3) @ weights.T
    width = features.shape[1] // (1 + len(time_constants))
    errors = features - np.tile(features[:, :width], 1 + len(time_constants))
    decay = np.repeat([0, *(1 - 1 / np.array(time_constants))], width)
    left = decay ** np.arange(_WARM_UP * max(time_constants))[:, None]
    return np.append(np.vecdot(left @ (metric * (errors.T @ errors) / len(features)), left), 0.0)
