"""What can be done to training rows before a fit: fences, and fewer window features."""

from dataclasses import replace

import numpy as np

from eigenlens.monitor.model.baseline import FitNote, MonitorSettings, Sensors
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.training.calibration import MAX_COLUMNS, min_rows
from eigenlens.preprocess.signals.fences import learn_fences
from eigenlens.preprocess.signals.reduction import learn_reduction
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.table.time_order import longest_step


def fenced(
    readings: Readings, screen: str, width: float | None, *, drop: bool
) -> tuple[Readings, FitNote]:
    """Clip the running rows to their mode's fences, or `drop` those with a cell outside."""
    values, modes = np.array(readings.values, float), readings.mode_names
    outside = np.zeros(values.shape, bool)
    for mode in np.unique(modes):
        rows = (modes == mode) & ~readings.halted
        fences = learn_fences(values[rows], screen, width)
        outside[rows], values[rows] = fences.outside(values[rows]), fences.clip(values[rows])
    if not drop:
        return readings._replace(values=values), FitNote("clipped", count=int(outside.sum()))
    kept = np.flatnonzero(~outside.any(axis=1))
    return readings.numbered().take(kept), FitNote("dropped", count=len(values) - len(kept))


def reduced_steps(readings: Readings, sensors: Sensors, settings: MonitorSettings) -> Steps:
    """The steps, with a reduction if the features are too many, in all or for so few windows."""
    steps, n_sensors = sensors.steps, len(sensors.names)
    if steps.windows is None or len(labels := list(steps.windows.labels)) <= 2:
        return steps
    readings = readings.numbered().take(readings.order())
    readings = readings.take(np.flatnonzero(~readings.halted))
    modes, windows = readings.mode_names, steps.windows
    turns = np.flatnonzero(modes[1:] != modes[:-1]) + 1
    starts = np.union1d(readings.breaks(longest_step(readings.times)), turns)
    parts = np.split(np.asarray(readings.values, float), starts)
    counts = [len(range(windows.length, len(part) + 1, windows.step)) for part in parts]
    by_mode = np.unique(modes[np.append(0, starts)], return_inverse=True)[1]
    n_windows = int(np.bincount(by_mode, counts).min())

    def fits(a_sensor: int) -> bool:
        width = a_sensor * n_sensors
        return width <= MAX_COLUMNS and n_windows >= min_rows(width, settings)

    if fits(len(labels)) or not n_windows:
        return steps
    level = labels.index("mean") if "mean" in labels and fits(2) else None
    features = np.concatenate([sensors.prepare(part, None).values for part in parts])
    return replace(steps, reduction=learn_reduction(features, n_sensors, level))
