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
_SATURATION = 100.0
_RIVAL = 0.5  # of the leading contribution


class Contributions(NamedTuple):
    """Rows by columns: each cell's contribution, its reading, and what the others implied."""

    values: Floats
    readings: Floats
    expected: Floats


def reconstruction_contributions(
    rows: Floats, standard: Floats, before: Floats | None, baseline: Baseline
) -> Contributions:
    """`standard` holds the modelled columns of `rows`, standardised about the centre in use.

    A slow sensor can jump without leaving its range. Its step from the standardised row `before`
    then tells far more than the row alone does, and is counted too.
    """
    law, scaling = baseline.predictor.row, baseline.scaling
    own, filled = law.precision.diagonal(), standard
    if (missing := np.isnan(standard)).any():
        own, filled = law.own_precisions(missing), law.completed(standard)
    pull = filled @ law.precision
    surplus = pull / own  # of each reading over what the others imply; zero where it is missing
    found = np.multiply(pull, surplus, out=pull)
    if before is not None and baseline.predictor.lags:
        jumps = np.square(standard - before) / baseline.predictor.step_variances
        if (large := jumps > _JUMP).any():
            telling = large & (jumps > 2 * found.max(axis=1, keepdims=True))
            found[telling] += jumps[telling]
    # Going back from the reading undoes any adaptation of the centre.
    expected = scaling.centre + scaling.scale * (scaling.standardise(rows) - surplus)
    if len(scaling.columns) == rows.shape[1]:
        return Contributions(found, rows, expected)
    contributions = Contributions(np.zeros(rows.shape), rows, np.full(rows.shape, np.nan))
    contributions.values[:, scaling.columns], contributions.expected[:, scaling.columns] = (
        found,
        expected,
    )
    return contributions


@dataclass(frozen=True, eq=False)
class ContributionTotals:
    """By column: the contributions of some rows in total, and `Contributions` of the largest."""

    total: Floats
    strongest: Floats

    @staticmethod
    def of(contributions: Contributions, rows: slice) -> "ContributionTotals":
        sizes = contributions.values[rows]
        cells = sizes.argmax(axis=0), np.arange(sizes.shape[1])
        # Each row's weight saturates, so that one spike does not outweigh the rest.
        weights = 1 / (1 + sizes.max(axis=1) / _SATURATION)
        strongest = np.array([part[rows][cells] for part in contributions])
        return ContributionTotals(weights @ sizes, strongest)

    def merge(self, later: "ContributionTotals") -> "ContributionTotals":
        stronger = later.strongest[0] > self.strongest[0]
        return ContributionTotals(
            self.total + later.total, np.where(stronger, later.strongest, self.strongest)
        )


class SensorRanking:
    """The sensors in the order of their contributions."""

    def __init__(self, contributions: ContributionTotals, sensors: Sensors) -> None:
        self._strongest, self._sensors = contributions.strongest, sensors
        self._by_feature = contributions.total.reshape(len(sensors.names), -1)
        totals = self._by_feature.sum(axis=1)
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
        features = self._sensors.features
        feature = int(self._by_feature[sensor].argmax())
        column = sensor * len(features) + feature
        _, reading, expected = self._strongest[:, column].tolist()
        share = float(self.shares[sensor])
        return describe_sensor(sensor, self._sensors, reading, expected, features[feature], share)


def describe_sensor(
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
