"""Make a version of the monitor from normal rows: a first fit, or an accepted new normal."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import ColumnError, InputError, listing, naming
from eigenlens.messages import tr
from eigenlens.monitor.model.alerting import AlertRules
from eigenlens.monitor.model.baseline import Baseline, FitNote, MonitorSettings, Sensors, Version
from eigenlens.monitor.readings import Readings
from eigenlens.monitor.training.calibration import TrainingRows, calibrate, min_rows
from eigenlens.monitor.training.rehearsal import rehearsed
from eigenlens.table.time_order import longest_step, median_step, time_text

MAX_MODES = 50
MIN_ACCEPTED_ROWS = 20
_FEW_ROWS_A_COLUMN, _AMPLE_ROWS_A_COLUMN = 6, 10
_UNSTEADY = 4  # times the false-alarm rate asked for


def learn_version(
    readings: Readings,
    sensors: Sensors,
    settings: MonitorSettings,
    old: Version | None = None,
    number: int = 1,
    comment: str = "",
) -> Version:
    """Fit every mode; or, after an `old` version, renew those of these rows and keep the others."""
    _refuse_unusable(readings.values, sensors)
    order = readings.order()
    readings = readings.take(order)
    notes = [] if order is None else [FitNote("sorted")]
    step = longest_step(readings.times) if old is None else old.longest_step
    usual = median_step(readings.times) if old is None else old.step
    rules = settings.alert_rules(usual)
    baselines = {} if old is None else dict(old.baselines)
    if readings.modes is not None and (nameless := np.count_nonzero(readings.modes == "")):
        notes.append(FitNote("no mode", count=int(nameless)))
    refusals = []
    values = np.asarray(readings.values, np.float64)
    for mode, places, cuts in _by_mode(readings, step):
        try:
            normal = TrainingRows(values[places], cuts, sensors, settings)
            baselines[mode], found = _learn(normal, baselines.get(mode), sensors, settings, rules)
            found += (_excursion_note(places[span], readings) for span in normal.left_out)
        except InputError as error:
            in_mode = InputError(tr("in mode {mode!r}, {error}", mode=mode, error=error))
            refusals.append(in_mode if mode else error)
            found = [FitNote("not renewed")]
        notes += [replace(note, mode=mode) for note in found]
    # An accepted range may well catch the end of another mode, which need not spoil the rest.
    if refusals and (old is None or baselines == old.baselines):
        raise refusals[0]
    return Version(number, baselines, step, len(readings.values), comment, tuple(notes), usual)


def _learn(
    normal: TrainingRows,
    old: Baseline | None,
    sensors: Sensors,
    settings: MonitorSettings,
    rules: AlertRules,
) -> tuple[Baseline, list[FitNote]]:
    """A refit on few rows would throw away what many rows taught, so those move the centre only."""
    if old is not None:
        width, n_rows = len(old.scaling.columns), sum(map(len, normal.stretches))
        ample = max(min_rows(width, settings), min(old.n_rows, _AMPLE_ROWS_A_COLUMN * width))
        if n_rows < ample:
            return _recentred(normal, old), [FitNote("recentred", count=ample)]
    baseline, notes = calibrate(normal, sensors, settings)
    if baseline.held_out_rate > _UNSTEADY * settings.false_alarm_rate + 10 / baseline.n_rows:
        code = "classic alarms" if settings.classic else "held-out alarms"
        notes.append(FitNote(code, share=baseline.held_out_rate))
    width = baseline.predictor.width
    if not settings.classic and baseline.n_rows < _FEW_ROWS_A_COLUMN * width:
        notes.append(FitNote("few rows", count=_AMPLE_ROWS_A_COLUMN * width))
    return rehearsed(baseline, normal, sensors, settings, rules), notes


def _excursion_note(rows: np.ndarray, readings: Readings) -> FitNote:
    ends, times = rows[[0, -1]].tolist(), readings.times
    if times is None or np.isnat(times[ends]).any():
        numbers = ends if readings.places is None else readings.places[ends]
        return FitNote("excursion rows", count=len(rows), span=tuple(str(i + 1) for i in numbers))
    span = tuple(str(time_text(times[i])).replace("T", " ") for i in ends)
    return FitNote("excursion", count=len(rows), span=span)


def _recentred(normal: TrainingRows, old: Baseline) -> Baseline:
    rows = np.concatenate(normal.stretches)
    rows = rows[~np.isnan(rows).all(axis=1)]
    if len(rows) < MIN_ACCEPTED_ROWS:
        raise InputError(
            tr(
                "a new normal takes at least {needed} rows or windows with readings, "
                "and got {n_rows:,}; name a longer range",
                needed=MIN_ACCEPTED_ROWS,
                n_rows=len(rows),
            )
        )
    profile = old.profile
    low, high = normal.range
    still = np.isfinite(profile.low) & ((low < profile.low) | (high > profile.high))
    profile = replace(
        profile, low=np.where(still, low, profile.low), high=np.where(still, high, profile.high)
    )
    if relations := old.relations:
        relations = replace(relations, scaling=relations.scaling.centred_on(rows))
    return replace(old, scaling=old.scaling.centred_on(rows), profile=profile, relations=relations)


def _by_mode(readings: Readings, step: int | None) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each mode's positions, and those among them at which time or another mode broke in."""
    cuts = readings.breaks(step)
    if readings.modes is None:
        yield "", np.arange(len(readings.values)), cuts
        return
    names = [name for name in np.unique(readings.modes).tolist() if name]
    if not 1 <= len(names) <= MAX_MODES:
        raise InputError(
            tr(
                "a monitor takes 1 to {max_modes} operating modes, and got {n_modes:,} ({modes}); "
                "give a column that names the plant's few states",
                max_modes=MAX_MODES,
                n_modes=len(names),
                modes=listing(names),
            )
        )
    for name in names:
        rows = np.flatnonzero(readings.modes == name)
        broken = (np.diff(rows) > 1) | np.isin(rows[1:], cuts)
        yield name, rows, np.flatnonzero(broken) + 1


def _refuse_unusable(values: Floats, sensors: Sensors) -> None:
    if not values.size:
        raise InputError(tr("there are no rows to learn from"))
    if (infinite := np.isinf(values).any(axis=0)).any():
        with naming(sensors.names):
            raise ColumnError(
                tr(
                    "there is an infinite value (inf) in {columns}; correct it or make it a "
                    "missing value (NaN)"
                ),
                np.flatnonzero(infinite),
            )
