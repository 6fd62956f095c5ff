"""Learn a plant's operation, and then a version of the monitor from the rows that it leaves."""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import InputError, listing
from eigenlens.io.align.grid import parse_step
from eigenlens.messages import setting, tr
from eigenlens.monitor.model.baseline import FitNote, MonitorSettings, Sensors, Version
from eigenlens.monitor.model.profile import find_counters, learn_sensor_profile, usual_share
from eigenlens.monitor.model.relations import calculated_columns
from eigenlens.monitor.operation.modes import find_modes
from eigenlens.monitor.operation.newcomer import learn_slow_part
from eigenlens.monitor.operation.plan import Compensation, Operation
from eigenlens.monitor.operation.response import TIME_CONSTANTS, Drive, drive, fit_response
from eigenlens.monitor.operation.running import (
    LONG_AGO,
    learn_delay,
    longest_delay,
    rows_since_stop,
)
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.training.calibration import MIN_ROWS, min_rows
from eigenlens.monitor.training.versions import MIN_ACCEPTED_ROWS, learn_version
from eigenlens.table.time_order import longest_step, median_step

MAX_ASSETS = 2000
_BACKFITS = 6
_STILL_SHARE = 0.98
_ROWS_TO_RENEW = 10  # a column


def learn_operation(
    operation: Operation,
    readings: Readings,
    sensors: Sensors,
    settings: MonitorSettings,
    *,
    startup: int | str | None,
    auto_modes: bool,
) -> Operation:
    """Settle the start-up delay, and find the modes among the settled rows."""
    if operation.running is None and not auto_modes:
        return operation
    readings = readings.take(readings.order())
    ages = _ages(readings)
    if operation.running is not None:
        _refuse_never_running(operation, ages)
        delay = (
            _startup_rows(operation, readings, sensors, ages)
            if startup is None
            else _in_rows(startup, readings.times)
        )
        operation = replace(operation, startup_rows=delay)
    if not auto_modes:
        return operation
    settled = np.asarray(readings.values[ages > operation.startup_rows], float)
    least = min_rows(len(sensors.columns), settings)
    return replace(operation, found_modes=find_modes(settled, least) if len(settled) else None)


def _startup_rows(
    operation: Operation, readings: Readings, sensors: Sensors, ages: np.ndarray
) -> int:
    """Inputs that show no stop cannot explain the warm-up, so their residuals must settle."""
    assert operation.running is not None
    values, running = np.asarray(readings.values, float), ages > 0
    delay = learn_delay(values[running], ages[running])
    unaware = operation.inputs and set(operation.inputs).isdisjoint(operation.running.columns)
    if not unaware or readings.assets is not None or np.isinf(values).any():
        return delay
    inputs = [sensors.names.index(name) for name in operation.inputs]
    driven = drive(values[:, inputs], readings.breaks(longest_step(readings.times)), TIME_CONSTANTS)
    known = running & ~np.isnan(driven.features).any(axis=1)
    rows, features, ages = np.delete(values[known], inputs, 1), driven.features[known], ages[known]
    if len(ages) < 2 * MIN_ROWS or (settled := ages > longest_delay(ages)).sum() < MIN_ROWS:
        return delay
    response = fit_response(rows[settled], features[settled], np.empty(0, int), TIME_CONSTANTS)[0]
    return max(delay, learn_delay(response.residuals(rows, features), ages))


def learn_operated(
    operation: Operation,
    readings: Readings,
    sensors: Sensors,
    settings: MonitorSettings,
    old: Version | None = None,
    number: int = 1,
    comment: str = "",
) -> Version:
    """`learn_version` on the settled rows, less what the inputs and the machine explain.

    A fleet's new normal is its machines' offsets alone: one repair says nothing of the others.
    """
    if operation.plain or not len(readings.values) or np.isinf(readings.values).any():
        return learn_version(readings, sensors, settings, old, number, comment)
    readings = readings._replace(values=np.asarray(readings.values, float)).numbered()
    readings = readings.take(readings.order())
    inputs = np.array([sensors.names.index(name) for name in operation.inputs], int)
    step = longest_step(readings.times) if old is None else old.longest_step
    driven = drive(readings.values[:, inputs], readings.breaks(step), TIME_CONSTANTS)
    ages = _ages(readings)
    _refuse_never_running(operation, ages)
    _refuse_unread(operation, driven)
    kept = (ages > operation.startup_rows) & ~np.isnan(driven.features).any(axis=1)
    if readings.assets is not None:
        kept &= readings.assets != ""
    n_stopped = int(np.sum(ages <= operation.startup_rows))
    notes = [] if operation.running is None else [FitNote("stopped", count=n_stopped)]
    readings, driven = readings.take(np.flatnonzero(kept)), driven.take(kept)
    if not (operation.inputs or operation.asset_column) or not kept.any():
        version = learn_version(readings, sensors, settings, old, number, comment)
    elif old is not None and old.compensation is not None and readings.assets is not None:
        renewed = _with_offsets(old.compensation, readings, driven, MIN_ACCEPTED_ROWS)
        version = replace(
            old,
            number=number,
            comment=comment,
            findings=(FitNote("offsets"),),
            compensation=renewed,
        )
    else:
        compensation = (old and old.compensation) or _unfitted(readings, inputs)
        least = _ROWS_TO_RENEW * max(len(sensors.columns), MIN_ROWS)
        compensation, corrected = _fitted(compensation, readings, driven, least)
        version = learn_version(corrected, sensors, settings, old, number, comment)
        version = _as_read(replace(version, compensation=compensation), readings, sensors, old)
    return replace(version, findings=(*notes, *version.findings), longest_step=step)


def _as_read(
    version: Version, readings: Readings, sensors: Sensors, old: Version | None
) -> Version:
    """The checks of single sensors see raw readings. An input may rest or move as it likes."""
    assert version.compensation is not None
    inputs, redundant = version.compensation.inputs, version.compensation.redundant
    baselines, is_input = dict(version.baselines), np.isin(np.arange(len(sensors.names)), inputs)
    for mode, baseline in baselines.items():
        if (
            old is None
            or mode not in old.baselines
            or baseline.predictor is not old.baselines[mode].predictor
        ):
            rows = readings.values[readings.mode_names == mode]
            profile = learn_sensor_profile(rows, is_input | (usual_share(rows) >= _STILL_SHARE))
            low, high = np.where(is_input, [[-np.inf], [np.inf]], [profile.low, profile.high])
            baselines[mode] = replace(baseline, profile=replace(profile, low=low, high=high))
    unjudged = {sensors.names[j] for j in (*inputs, *redundant)}
    counting = find_counters(readings.values[:, redundant], readings.asset_starts())
    notes = [
        FitNote(code, tuple(sensors.names[j] for j in which))
        for code, which in (("redundant", redundant[~counting]), ("counter", redundant[counting]))
        if len(which)
    ]
    for note in version.findings:
        if isinstance(note, FitNote) and note.code == "empty":
            empty = tuple(name for name in note.sensors if name not in unjudged)
            notes += [replace(note, sensors=empty)] if empty else []
        elif isinstance(note, FitNote):
            notes.append(note)
    return replace(version, baselines=baselines, findings=tuple(notes))


def _ages(readings: Readings) -> np.ndarray:
    """Each row's count since its machine last stood; 0 for one that is not known to run."""
    if readings.stopped is None:
        return np.full(len(readings.values), LONG_AGO)
    machines = np.split(readings.halted, readings.asset_starts())
    return np.where(readings.stopped, 0, np.concatenate(list(map(rows_since_stop, machines))))


def _unfitted(readings: Readings, inputs: np.ndarray) -> Compensation:
    """A sensor that the inputs and other sensors determine would only repeat their residuals.

    A counter's residuals would hide that it is one.
    """
    values, shares = readings.values, usual_share(readings.values)
    counters = np.flatnonzero(find_counters(values, readings.asset_starts()))
    read = np.flatnonzero((shares < _STILL_SHARE) & (np.isnan(values).mean(axis=0) < 0.5))
    sources = calculated_columns(values, [*inputs.tolist(), *np.setdiff1d(read, inputs).tolist()])
    redundant = np.setdiff1d(np.array([*sources, *counters] if len(inputs) else [], int), inputs)
    return Compensation(inputs, redundant)


def _fitted(
    compensation: Compensation, readings: Readings, driven: Drive, least: int
) -> tuple[Compensation, Readings]:
    """Fit the response of each new mode, and of each with `least` rows; also correct the rows.

    A fleet's offsets and responses are fitted in turn.
    """
    values, modes = readings.values, readings.mode_names
    renewed, still = {}, {}
    for mode in np.unique(modes).tolist():
        rows = modes == mode
        if mode not in compensation.responses or rows.sum() >= least:
            renewed[mode] = rows
            resting = np.flatnonzero(usual_share(values[rows]) >= _STILL_SHARE)
            still[mode] = np.union1d(resting, compensation.redundant)
    for turn in range(1 if readings.assets is None else _BACKFITS):
        if turn:
            compensation = _with_offsets(compensation, readings, driven, 1)
        levelled = values - _offsets(compensation, readings)
        fits = {
            mode: fit_response(levelled[rows], driven.features[rows], still[mode], TIME_CONSTANTS)
            for mode, rows in renewed.items()
        }
        responses = compensation.responses | {mode: fit[0] for mode, fit in fits.items()}
        compensation = replace(compensation, responses=responses)
    residuals, centres, allowance = compensation.residuals(levelled, modes, driven)
    for mode, rows in renewed.items():
        residuals[rows] = fits[mode][1]
    if readings.assets is not None:
        slow_part, reach = learn_slow_part(_judged_part(compensation, residuals))
        compensation = replace(compensation, slow_part=slow_part, reach=reach)
    corrections = compensation.corrections(values, centres + residuals / allowance[:, None], modes)
    return compensation, readings._replace(values=values - corrections)


def _judged_part(compensation: Compensation, residuals: Floats) -> Floats:
    judged = residuals.copy()
    judged[:, compensation.inputs] = judged[:, compensation.redundant] = 0
    return judged


def _with_offsets(
    compensation: Compensation, readings: Readings, driven: Drive, least: int
) -> Compensation:
    if readings.assets is None:
        return compensation
    starts = np.append(0, readings.asset_starts())
    most_rows = np.diff(starts, append=len(readings.assets)).max()
    if len(starts) > MAX_ASSETS or most_rows < max(least, 3):
        raise InputError(
            tr(
                "a fleet has at most {max_assets:,} machines, with {needed} or more running rows "
                "each; got {n_assets:,} ({assets}) in {n_rows:,} rows",
                max_assets=MAX_ASSETS,
                needed=MIN_ACCEPTED_ROWS,
                n_assets=len(starts),
                assets=listing(readings.assets[starts], 3),
                n_rows=len(readings.assets),
            )
        )
    residuals = compensation.residuals(readings.values, readings.mode_names, driven)[0]
    counts = np.add.reduceat(~np.isnan(residuals), starts, dtype=int)
    means = np.add.reduceat(np.nan_to_num(residuals), starts) / counts.clip(1)
    found = dict(zip(readings.assets[starts].tolist(), means, strict=True))
    return replace(compensation, offsets=compensation.offsets | found)


def _offsets(compensation: Compensation, readings: Readings) -> Floats:
    if readings.assets is None or not compensation.offsets:
        return np.zeros(1)
    names, rows = np.unique(readings.assets, return_inverse=True)
    return np.asarray(np.array([compensation.offsets[name] for name in names.tolist()])[rows])


def _in_rows(startup: int | str, times: np.ndarray | None) -> int:
    if str(startup).strip().isdecimal():
        return min(int(startup), LONG_AGO - 1)
    if not isinstance(startup, str) or (step := median_step(times)) is None:
        raise InputError(
            tr(
                "{option} takes a count of rows, or with timestamps a time such as 30min; got "
                "{given!r}",
                option=setting("startup"),
                given=startup,
            )
        )
    return int(np.ceil(parse_step(startup) / step))


def _refuse_never_running(operation: Operation, ages: np.ndarray) -> None:
    if not (ages > operation.startup_rows).any():
        raise InputError(
            tr(
                "none of the {n_rows:,} rows meets {running} and is past the start-up",
                n_rows=len(ages),
                running=setting("running", str(operation.running)),
            )
        )


def _refuse_unread(operation: Operation, driven: Drive) -> None:
    unread = np.asarray(np.isnan(driven.features).all(axis=0))
    if names := [name for name, empty in zip(operation.inputs, unread, strict=False) if empty]:
        raise InputError(
            tr("these inputs have no readings: {inputs}", inputs=listing(map(repr, names)))
        )
