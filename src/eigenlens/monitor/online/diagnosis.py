"""Name the sensor to check, by reconstruction-based contributions (Alcala and Qin, 2009).

A column's contribution is how much of a row's squared Mahalanobis distance would go if that column
took the value that the others imply.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Baseline, Sensors
from eigenlens.monitor.online.events import Suspect
from eigenlens.persist.model import Tag

_MAX_SUSPECTS = 3
_MAX_SHARES = 8
_JUMP = 6.0**2  # a step of six deviations
_LOUDEST = 100.0
_RIVAL = 0.5  # of the leading contribution


class Clues(NamedTuple):
    """Rows by columns: each cell's contribution, its reading, and what the others implied."""

    contributions: Floats
    readings: Floats
    expected: Floats


def find_clues(rows: Floats, standard: Floats, before: Floats | None, baseline: Baseline) -> Clues:
    """`standard` holds the modelled columns of `rows`, standardised about the centre in use.

    A slow sensor can jump without leaving its range. Its step from the standardised row `before`
    then tells far more than the row alone does, and is counted too.
    """
    law, scaling = baseline.predictor.row, baseline.scaling
    own, filled = law.precision.diagonal(), standard
    if (gaps := np.isnan(standard)).any():
        own, filled = law.own_precisions(gaps), law.completed(standard)
    pull = filled @ law.precision
    surplus = pull / own  # of each reading over what the others imply; zero at a gap
    found = np.multiply(pull, surplus, out=pull)
    if before is not None and baseline.predictor.lags:
        jumps = np.square(standard - before) / baseline.predictor.step_variances
        if (large := jumps > _JUMP).any():
            telling = large & (jumps > 2 * found.max(axis=1, keepdims=True))
            found[telling] += jumps[telling]
    # Going back from the reading undoes any adaptation of the centre.
    expected = scaling.centre + scaling.scale * (scaling.standardise(rows) - surplus)
    if len(scaling.columns) == rows.shape[1]:
        return Clues(found, rows, expected)
    clues = Clues(np.zeros(rows.shape), rows, np.full(rows.shape, np.nan))
    clues.contributions[:, scaling.columns], clues.expected[:, scaling.columns] = found, expected
    return clues


@dataclass(frozen=True, eq=False)
class Evidence:
    """By column: the contributions of some rows in total, and the clue of the most telling row."""

    total: Floats
    strongest: Floats

    @staticmethod
    def of(clues: Clues, rows: slice) -> "Evidence":
        contributions = clues.contributions[rows]
        cells = contributions.argmax(axis=0), np.arange(contributions.shape[1])
        weights = 1 / (1 + contributions.max(axis=1) / _LOUDEST)  # so that a spike is one voice
        return Evidence(weights @ contributions, np.array([part[rows][cells] for part in clues]))

    def merge(self, later: "Evidence") -> "Evidence":
        stronger = later.strongest[0] > self.strongest[0]
        return Evidence(
            self.total + later.total, np.where(stronger, later.strongest, self.strongest)
        )


class Ranking:
    """The sensors in the order of some evidence."""

    def __init__(self, evidence: Evidence, sensors: Sensors) -> None:
        self._evidence, self._sensors = evidence, sensors
        self._totals = evidence.total.reshape(len(sensors.names), -1)
        totals = self._totals.sum(axis=1)
        self.shares: Floats = totals / (totals.sum() or 1.0)
        top = np.argsort(-self.shares, kind="stable")[:_MAX_SHARES]
        self._top: dict[int, float] = dict(
            zip(top.tolist(), self.shares[top].tolist(), strict=True)
        )

    @property
    def leaders(self) -> list[int]:
        """The sensor that contributes most, and its close rivals."""
        least = _RIVAL * max(self._top.values())
        return [j for j, share in self._top.items() if share >= least][:_MAX_SUSPECTS]

    @property
    def contributions(self) -> dict[str, float]:
        """The largest shares, by name."""
        return {self._sensors.names[j]: share for j, share in self._top.items()}

    def suspect(self, sensor: int) -> Suspect:
        features, feature = self._sensors.features, int(self._totals[sensor].argmax())
        _, reading, expected = self._evidence.strongest[
            :, sensor * len(features) + feature
        ].tolist()
        share = float(self.shares[sensor])
        return described(sensor, self._sensors, reading, expected, features[feature], share)


def described(
    sensor: int,
    sensors: Sensors,
    reading: float = math.nan,
    expected: float = math.nan,
    feature: str = "",
    share: float | None = None,
) -> Suspect:
    """A sensor with its tag. A value that is not finite is left out, as JSON has no such number."""
    name = sensors.names[sensor]
    tag = sensors.tags.get(name, Tag())
    shown, implied = (float(x) if math.isfinite(x) else None for x in (reading, expected))
    return Suspect(name, tag.description, tag.unit, tag.location, feature, shown, implied, share)
