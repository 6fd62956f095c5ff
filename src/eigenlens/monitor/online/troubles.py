"""Turn the flags of the sensor checks into events."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.baseline import Sensors
from eigenlens.monitor.model.profile import SensorProfile
from eigenlens.monitor.online.diagnosis import describe_sensor
from eigenlens.monitor.online.events import Change, Event, Severity
from eigenlens.monitor.online.health import FROZEN, KINDS, SILENT, Troubles


def trouble_changes(
    rows: Floats,
    first: int,
    before: np.ndarray,
    troubles: Troubles,
    profile: SensorProfile,
    sensors: Sensors,
) -> Iterator[Change]:
    """`rows` start at the stream's row `first`, and `before` holds the flags of the row before.

    A set point that moves, or a tag that rests as others did in training, is told and wakes nobody.
    If it matters, the charts will say so.
    """
    flags = troubles.flags
    turns = flags != np.concatenate((before[None], flags[:-1]))
    for i, which in np.argwhere(turns.any(axis=2)).tolist():
        kind, flagged, row = KINDS[which], flags[i, which], first + i
        if len(ended := np.flatnonzero(turns[i, which] & ~flagged)):
            yield Change(row, kind, None, frozenset(sensors.names[j] for j in ended))
        if not (begun := np.flatnonzero(turns[i, which] & flagged).tolist()):
            continue
        usual = np.clip(rows[i], profile.low, profile.high)
        usual[usual == rows[i]] = np.nan
        suspects = tuple(describe_sensor(j, sensors, rows[i, j], usual[j]) for j in begun)
        age, alert = 0, False
        if which == FROZEN:
            age, alert = int(troubles.ages[i, begun].max()), bool(profile.lively[begun].any())
        elif which == SILENT:
            age, alert = int(troubles.missing[i, begun].max()) - 1, True
        severity: Severity = "high" if which == FROZEN and alert else "medium"
        event = Event(kind, severity, row - age, row, age + 1, suspects=suspects, alert=alert)
        yield Change(row, kind, event)
