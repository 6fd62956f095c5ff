"""Name the sensor to check, by reconstruction-based contributions (Alcala and Qin, 2009).

A column's contribution is how much of a row's squared Mahalanobis distance would go if that column
took the value that the others imply.
"""

import math
from dataclasses import dataclass, replace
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
_MAX_SHIFTED = 5
_SHIFT_RIVAL = 0.75  # of the largest departure


class Contributions(NamedTuple):
    """Rows by columns: each cell's contribution, its reading, and what the others implied."""

    values: Floats
    readings: Floats
    expected: Floats

    def uncorrected(self, corrections: Floats) -> "Contributions":
        """With the readings as the sensors gave them, and the expected values to match."""
        return Contributions(self.values, self.readings + corrections, self.expected + corrections)

    def by_sensor(self, n_sensors: int) -> Floats:
        """The contributions, summed over each sensor's window features."""
        if self.values.shape[1] == n_sensors:
            return self.values
        return np.asarray(self.values.reshape(len(self.values), n_sensors, -1).sum(axis=2))


def reconstruction_contributions(
    rows: Floats,
    standard: Floats,
    before: Floats | None,
    baseline: Baseline,
    *,
    adapted: bool = False,
) -> Contributions:
    """`standard` holds the modelled columns of `rows`, standardised about the centre in use.

    A slow sensor can jump without leaving its range. Its step from the standardised row `before`
    then tells far more than the row alone does, and is counted too. The expected values
    are those of training, even if the centre has been `adapted`.
    """
    law, scaling = baseline.predictor.row, baseline.scaling
    own, filled = law.precision.diagonal(), standard
    if (missing := np.isnan(standard)).any():
        own, filled = law.own_precisions(missing), law.completed(standard)
    pull = filled @ law.precision
    surplus = pull / own  # of each reading over what the others imply; zero where it is missing
    found = np.multiply(pull, surplus, out=pull)
    if before is not None and baseline.predictor.lags:
        jumps = standard - before
        jumps *= jumps
        jumps *= 1 / baseline.predictor.step_variances
        if (large := jumps > _JUMP).any():
            telling = large & (jumps > 2 * found.max(axis=1, keepdims=True))
            found[telling] += jumps[telling]
    if adapted:  # a centre that has followed a fault would make a hot sensor look cold
        return reconstruction_contributions(
            rows, scaling.standardise(rows), None, baseline
        )._replace(values=_by_column(found, rows, baseline))
    expected = np.subtract(standard, surplus, out=surplus)
    expected *= scaling.scale
    expected += scaling.centre
    if expected.shape != rows.shape:
        modelled, expected = expected, np.full(rows.shape, np.nan)
        expected[:, scaling.columns] = modelled
    return Contributions(_by_column(found, rows, baseline), rows, expected)


def _by_column(found: Floats, rows: Floats, baseline: Baseline) -> Floats:
    """Contributions of the modelled columns, as those of all columns."""
    if found.shape == rows.shape:
        return found
    relations = baseline.relations
    values = np.zeros(rows.shape) if relations is None else relations.contributions(rows)
    values[:, baseline.scaling.columns] += found
    return values


@dataclass(frozen=True, eq=False)
class ContributionTotals:
    """By column: the contributions of some rows in total, and `Contributions` of the largest."""

    total: Floats
    strongest: Floats

    def shares(self, n_sensors: int) -> Floats:
        """Each sensor's part of the total."""
        totals = self.total.reshape(n_sensors, -1).sum(axis=1)
        return np.asarray(totals / (totals.sum() or 1.0))

    @staticmethod
    def of(contributions: Contributions, rows: slice) -> "ContributionTotals":
        sizes = contributions.values[rows]
        width = sizes.shape[1]
        cells = sizes.argmax(axis=0) * width + np.arange(width)
        # Each row's weight saturates, so that one spike does not outweigh the rest.
        weights = _SATURATION / (_SATURATION + sizes.max(axis=1))
        strongest = np.array([part[rows].take(cells) for part in contributions])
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
        self.shares = contributions.shares(len(sensors.names))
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


def departures(shift: Floats, precision: Floats) -> Floats:
    """Each column's shift in deviations: its own, or those left by the others, if that is more."""
    unexplained = np.abs(precision @ shift) / np.sqrt(precision.diagonal())
    return np.asarray(np.maximum(np.abs(shift), unexplained))


def shifted_sensors(
    shift: Floats, baseline: Baseline, sensors: Sensors, rates: Floats | None = None
) -> tuple[Suspect, ...]:
    """The sensors whose standardised levels have shifted most.

    One that has left the others is set against them, and one that moved with them against training.
    """
    scaling, precision = baseline.scaling, baseline.level_chart.precision
    spreads = np.sqrt(baseline.level_chart.covariance.diagonal())
    own, suspects = shift / spreads, dict[int, Suspect]()
    sizes = departures(own, precision * np.outer(spreads, spreads))
    for j in np.argsort(-sizes)[:_MAX_SHIFTED]:
        if sizes[j] < _SHIFT_RIVAL * sizes.max():
            break
        alone = sizes[j] > abs(own[j])
        part = precision[j] / precision[j, j] if alone else np.arange(len(shift)) == j
        sensor, feature = divmod(int(scaling.columns[j]), len(sensors.features))
        scale = scaling.scale[j]
        now = scaling.centre[j] + scale * shift[j]
        expected = now - scale * (part @ shift)
        suspect = describe_sensor(sensor, sensors, now, expected, sensors.features[feature])
        rate = None if rates is None else float(scale * (part @ rates))
        suspects.setdefault(sensor, replace(suspect, rate=rate))
    return tuple(suspects.values())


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
