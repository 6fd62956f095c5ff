"""Which deviations are worth an alert, by the tag list's directions and least deviations."""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Baseline, Sensors
from eigenlens.monitor.online.diagnosis import Contributions, reconstruction_contributions
from eigenlens.monitor.online.events import Change
from eigenlens.persist.model import Tag

_PLAIN = 5.0**2  # the contribution of a second sensor that is off in its own right
_MAX_EXCUSED = 3


def relevant_alarms(
    found: Contributions, standard: Floats, baseline: Baseline, sensors: Sensors
) -> tuple[np.ndarray, Contributions]:
    """Which alarmed rows count towards an event, and their contributions.

    A row's leading sensor is taken out if its deviation does not matter. The row then counts only
    if another sensor is plainly off without it.
    """
    found = Contributions(*(part.copy() for part in found))
    standard, counts = standard.copy(), np.ones(len(standard), bool)
    rows = np.arange(len(standard))
    for _ in range(_MAX_EXCUSED):
        leaders = found.values[rows].argmax(axis=1)
        gaps = (found.readings - found.expected)[rows, leaders]
        idle = np.array(
            [not _matters(sensors, j, gap) for j, gap in zip(leaders, gaps, strict=True)], bool
        )
        rows, leaders = rows[idle], leaders[idle]
        if not len(rows):
            break
        standard[rows] = np.where(
            baseline.scaling.columns == leaders[:, None], np.nan, standard[rows]
        )
        rest = reconstruction_contributions(found.readings[rows], standard[rows], None, baseline)
        found.values[rows], found.expected[rows] = rest.values, rest.expected
        counts[rows] = plain = rest.values.max(axis=1) > _PLAIN
        rows = rows[plain]
    return counts, Contributions(*(part[counts] for part in found))


def muted(change: Change, sensors: Sensors) -> Change:
    """A trend does not alert if its leading sensor's deviation does not matter."""
    if (event := change.event) is None or not event.suspects:
        return change
    leader = event.suspects[0]
    if leader.reading is None or leader.expected is None:
        return change
    matters = sensors.tags.get(leader.sensor, Tag()).matters(leader.reading - leader.expected)
    return change if matters else change._replace(event=replace(event, alert=False))


def _matters(sensors: Sensors, column: int, deviation: float) -> bool:
    """Only a reading, or a window's mean, is in the sensor's unit."""
    sensor, feature = divmod(column, len(sensors.features))
    tag = sensors.tags.get(sensors.names[sensor], Tag())
    return (
        sensors.features[feature] not in ("", "mean")
        or np.isnan(deviation)
        or tag.matters(deviation)
    )
