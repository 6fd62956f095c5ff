"""Diagnose some rows on request, whether or not they alarmed."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.monitor.model.baseline import Baseline, Sensors, Version
from eigenlens.monitor.online.diagnosis import (
    ContributionTotals,
    SensorRanking,
    describe_sensor,
    reconstruction_contributions,
)
from eigenlens.monitor.online.events import Suspect
from eigenlens.monitor.online.health import SensorHealth
from eigenlens.monitor.readings import Readings


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The sensors to check for some rows. It names suspects, and not a root cause.

    `ranking` holds every sensor's position, most suspect first, and `shares` their parts of the
    contributions, in the sensors' own order. A sensor that is `frozen`, or that has `moved` after
    holding still in training, leads the ranking. `suspects` describes the leaders.
    """

    ranking: np.ndarray
    shares: Floats
    suspects: tuple[Suspect, ...]
    frozen: tuple[str, ...]
    moved: tuple[str, ...]


def diagnose(readings: Readings, version: Version, sensors: Sensors) -> Diagnosis:
    """Rows of several modes are each judged by their own baseline."""
    readings = readings.take(np.flatnonzero(~readings.halted))
    values, modes = np.asarray(readings.values, np.float64), readings.mode_names
    if unknown := sorted(set(modes.tolist()) - set(version.baselines)):
        raise InputError(
            tr(
                "the monitor was not trained on the mode {modes}",
                modes=listing(map(repr, unknown)),
            )
        )
    parts = []
    troubled = SensorHealth.fresh(values.shape[1]).troubled
    for mode in np.unique(modes):
        rows, baseline = values[modes == mode], version.baselines[mode]
        if found := SensorHealth.fresh(values.shape[1]).check(rows, baseline.profile):
            troubled |= found.flags.any(axis=0)
        parts += _totals(rows, _corrections(readings)[modes == mode], baseline, sensors)
    if not parts:
        raise InputError(
            tr("there is nothing to diagnose: give rows with readings, a window at least")
        )
    ranked = SensorRanking(reduce(ContributionTotals.merge, parts), sensors)
    frozen, _, moved = troubled
    ranking = np.lexsort((-ranked.shares, ~moved, ~frozen))
    leaders = dict.fromkeys([*ranking[: (frozen | moved).sum()], *ranked.leaders])
    suspects = (
        describe_sensor(j, sensors, values[-1, j]) if moved[j] else ranked.suspect(j)
        for j in leaders
    )
    named = [tuple(sensors.names[j] for j in np.flatnonzero(flag)) for flag in (frozen, moved)]
    return Diagnosis(ranking, ranked.shares, tuple(suspects), *named)


def expected_values(readings: Readings, version: Version, sensors: Sensors) -> Floats:
    """What the other sensors imply for each reading, under the baselines as they were fitted."""
    if sensors.steps.windows is not None:
        raise InputError(
            tr("a monitor of windows expects values of their features, and not of rows")
        )
    corrections = _corrections(readings)
    values = sensors.prepare(readings.values - corrections, None).values
    expected = np.full(values.shape, np.nan)
    for mode, baseline in version.baselines.items():
        rows = slice(None) if readings.modes is None else readings.modes == mode
        standard = baseline.scaling.standardise(values[rows])
        expected[rows] = reconstruction_contributions(
            values[rows], standard, None, baseline
        ).expected
    return np.asarray(expected + corrections)


def _corrections(readings: Readings) -> Floats:
    return (
        np.zeros((len(readings.values), 1))
        if readings.corrections is None
        else readings.corrections
    )


def _totals(
    rows: Floats, corrections: Floats, baseline: Baseline, sensors: Sensors
) -> list[ContributionTotals]:
    rows = sensors.prepare(rows - corrections, None).values
    standard = baseline.scaling.standardise(rows)
    if np.isnan(standard).all():
        return []
    before = np.vstack([standard[:1], standard[:-1]])
    found = reconstruction_contributions(rows, standard, before, baseline)
    found = found if sensors.steps.windows else found.uncorrected(corrections)
    return [ContributionTotals.of(found, slice(None))]
