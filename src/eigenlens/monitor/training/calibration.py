"""Learn one operating mode's baseline from stretches of normal rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose
from eigenlens.errors import InputError
from eigenlens.messages import marked, setting, tr
from eigenlens.monitor.model.autoregression import Innovations, VectorAutoregression
from eigenlens.monitor.model.baseline import Baseline, FitNote, MonitorSettings, Sensors
from eigenlens.monitor.model.charts import (
    RATE_SHARES,
    PredictiveCharts,
    calibrated_charts,
    upper_limit,
)
from eigenlens.monitor.model.classic import ClassicCharts, classic_charts
from eigenlens.monitor.model.jumps import learn_routine_jumps
from eigenlens.monitor.model.levels import calibrated_level_chart
from eigenlens.monitor.model.profile import (
    SensorProfile,
    find_counters,
    learn_sensor_profile,
    usual_share,
)
from eigenlens.monitor.model.relations import Relations, find_relations
from eigenlens.monitor.model.scaling import Scaling
from eigenlens.monitor.online.adaptation import stale_limit
from eigenlens.monitor.training.excursions import find_excursions
from eigenlens.monitor.training.folds import N_FOLDS, HeldOutBlock, StandardisedRows, joined
from eigenlens.monitor.training.level_drift import (
    level_drift_variances,
    response_error_covariance,
    with_level_drift,
)
from eigenlens.monitor.training.spikes import are_glitches, find_spikes

MAX_COLUMNS = 2_000
ROWS_A_COLUMN = 3
MIN_ROWS = 100
MIN_CLASSIC_ROWS = 9
_SPARE_ROWS = 50
_MAX_LAGS = 2
_STILL_SHARE = 0.98
_MAX_STEP = 10.0  # deviations


class TrainingRows:
    """One mode's training rows: screened, turned into columns, and scaled.

    `breaks` are the positions at which the rows do not follow on from the row before. `left_out`
    holds the positions of the gross excursions. The unbroken stretches of the other rows are kept
    `as_read`, `screened` for spikes, and as the model's columns.
    """

    def __init__(
        self, rows: Floats, breaks: np.ndarray, sensors: Sensors, settings: MonitorSettings
    ):
        self.notes: list[FitNote] = []
        self._sensors, self._settings = sensors, settings
        self.left_out = [] if settings.classic or len(rows) < MIN_ROWS else find_excursions(rows)
        rows, breaks = _without(rows, breaks, self.left_out)
        self.as_read = np.split(rows, breaks)
        self.glitchy = False
        if not settings.classic and (spikes := find_spikes(rows)).any():
            rows = np.where(spikes, np.nan, rows)
            self.glitchy = are_glitches(spikes)
            self._note("spikes", np.any(spikes, axis=0), sensors.names, int(spikes.sum()))
        self._still_share = 1.0 if settings.classic else _STILL_SHARE
        shares = usual_share(rows)
        still = shares >= self._still_share
        self._note("constant", still, sensors.names)
        self._note("empty", np.isnan(shares), sensors.names)
        self.profile: SensorProfile = learn_sensor_profile(rows, still)
        self.steps = np.zeros(len(sensors.columns)) if sensors.steps.windows else self.profile.steps
        self.range = np.fmin.reduce(rows), np.fmax.reduce(rows)
        self.screened = np.split(rows, breaks)
        self.stretches = [sensors.prepare(part, None).values for part in self.screened]
        counting = find_counters(rows, breaks) & (not settings.classic)
        self._note("counter", counting, sensors.names)
        self._varying = np.repeat((shares < self._still_share) & ~counting, len(sensors.features))

    def scaling(self) -> tuple[Scaling, Relations | None]:
        """The columns to model, and the relations by which those determine the rest."""
        rows = np.concatenate(self.stretches)
        read = np.count_nonzero(~np.isnan(rows), axis=0)
        varying = self._varying & (usual_share(rows) < self._still_share)
        sparse = varying & (read < min(len(rows), MIN_ROWS) / 4)
        self._note("sparse", sparse, self._sensors.columns)
        columns = np.flatnonzero(varying & ~sparse)
        n_rows = int(np.count_nonzero(~np.isnan(rows).all(axis=1)))
        _check_size(n_rows, len(columns), self._settings)
        scaling = _scaling(rows, columns)
        relations = None if self._settings.classic else find_relations(rows, scaling, self.steps)
        if relations is None:
            return scaling, None
        calculated = np.isin(np.arange(rows.shape[1]), relations.calculated)
        self._note("calculated", calculated, self._sensors.columns)
        return scaling.of_columns(~calculated[columns]), relations

    def history(self, scaling: Scaling) -> StandardisedRows:
        """The standardised rows, with as many lags as there are rows to support.

        Where breaks are frequent, as with modes that change every row, lags would cost most rows.
        """
        pause = np.full((_MAX_LAGS, len(scaling.columns)), np.nan)
        parts = [part for rows in self.stretches for part in (pause, scaling.standardise(rows))]
        rows = np.concatenate(parts)
        n_read = len(StandardisedRows(rows, 0).usable)
        for lags in () if self._settings.classic else range(_MAX_LAGS, 0, -1):
            needed = max(MIN_ROWS - lags, ROWS_A_COLUMN * (lags + 1) * len(scaling.columns))
            history = StandardisedRows(rows, lags, self._settings.lag_ridge)
            if len(history.usable) >= max(needed, n_read / 2):
                return history
        return StandardisedRows(rows, 0)

    def _note(self, code: str, chosen: np.ndarray, names: Sequence[str], count: int = 0) -> None:
        if chosen.any():
            self.notes.append(FitNote(code, tuple(compress(names, chosen)), count))


def _without(rows: Floats, breaks: np.ndarray, spans: list[range]) -> tuple[Floats, np.ndarray]:
    """The other rows, and the breaks among them."""
    if not spans:
        return rows, breaks
    kept = np.delete(np.arange(len(rows)), np.concatenate(spans))
    return rows[kept], np.flatnonzero((np.diff(kept) > 1) | np.isin(kept[1:], breaks)) + 1


def _scaling(rows: Floats, columns: np.ndarray) -> Scaling:
    rows = rows[:, columns]
    low = np.fmin.reduce(rows)
    span = np.fmax.reduce(rows) - low  # so that no unit is too large or small to square
    rows -= low
    rows /= span
    centre, scale = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0, ddof=1)
    return Scaling(columns, low + span * centre, span * scale)


def calibrate(
    normal: TrainingRows, sensors: Sensors, settings: MonitorSettings
) -> tuple[Baseline, list[FitNote]]:
    """Fit on all rows, with limits from blocks that were each scored by a model of the others."""
    scaling, relations = normal.scaling()
    history = normal.history(scaling)
    folds, whole = history.folds()
    width, notes = len(scaling.columns), list(normal.notes)
    # A mean over each column's own readings would break the relations that the covariance holds.
    shift = 0.0 if settings.classic else whole.mean[-width:]
    scaling = replace(scaling, centre=scaling.centre + scaling.scale * shift)
    predictor = VectorAutoregression(whole.covariance, history.lags, history.ridge)
    # The held-out models get no allowance for level drift. It is measured on their own rows, and
    # would make the limits too tight.
    if settings.has_inputs and not settings.classic:
        predictor = with_level_drift(predictor, response_error_covariance(history, predictor.row))
    elif (
        not settings.classic and (variances := level_drift_variances(history, predictor.row)).any()
    ):
        drifting = tuple(sensors.columns[j] for j in scaling.columns[variances > 0])
        notes.append(FitNote("level drift", drifting))
        predictor = with_level_drift(predictor, np.diag(variances))
    if not settings.classic:
        predictor = _with_rounding_floor(predictor, normal.steps[scaling.columns] / scaling.scale)
    held_out = [history.innovations(fold) for fold in folds]
    pca = _pca(whole, width, settings)
    charts: PredictiveCharts | ClassicCharts
    if settings.classic:
        charts = classic_charts(pca, settings.false_alarm_rate)
        rate, jumps = _classic_rate(folds, held_out, charts), None
    else:
        charts, statistics = calibrated_charts(
            joined(held_out), predictor, settings.false_alarm_rate
        )
        rate = _crossed_rate(statistics, settings.false_alarm_rate)
        jumps = learn_routine_jumps(joined(held_out), predictor, charts.limits[0])
    axes = np.ascontiguousarray(pca.components[: max(1, width - 1)].T)
    limit = settings.stale_threshold or _stale_limit(folds, held_out, axes.shape[1], settings)
    read = StandardisedRows(history.rows, 0).usable
    complete = predictor.row.completed(history.rows[read] - shift)
    levels = calibrated_level_chart(complete, settings.false_alarm_rate)
    baseline = Baseline(
        scaling, predictor, charts, normal.profile, axes, limit, len(read), rate, relations, levels
    )
    return replace(baseline, routine_jumps=jumps, glitchy=normal.glitchy), notes


def _with_rounding_floor(predictor: VectorAutoregression, steps: Floats) -> VectorAutoregression:
    """No sensor is predicted more finely than it is rounded, so a flickering digit is no fault."""
    rounding = np.minimum(steps, _MAX_STEP) ** 2 / 12
    lacking = np.maximum(rounding - 1 / predictor.error_precisions, 0)
    return predictor.with_noise(lacking) if lacking.any() else predictor


def min_rows(width: int, settings: MonitorSettings) -> int:
    """The fewest rows that a fit of this many columns accepts."""
    if settings.classic:
        return MIN_CLASSIC_ROWS
    return max(MIN_ROWS, ROWS_A_COLUMN * width + _SPARE_ROWS)


def _check_size(n_rows: int, width: int, settings: MonitorSettings) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            tr(
                "a monitor watches at most {max_columns:,} columns, and got {n_columns:,}; fit one "
                "for each part of the plant",
                max_columns=MAX_COLUMNS,
                n_columns=width,
            )
        )
    if n_rows < min_rows(width, settings):
        raise _too_few_rows(n_rows, width, settings)
    if not width:
        raise InputError(tr("no sensor varies in the training rows, so there is nothing to learn"))


def _too_few_rows(n_rows: int, width: int, settings: MonitorSettings) -> InputError:
    if settings.steps.windows is not None:
        message = marked(
            "{n_rows:,} normal windows are too few to set limits for {n_columns:,} varying "
            "columns; give at least {needed:,} (ten a column is better), or use fewer features, "
            "or a shorter step"
        )
    elif n_rows < width:
        message = marked(
            "{n_rows:,} normal rows are too few to set limits for {n_columns:,} varying columns; "
            "give at least {needed:,}, or if each line is a sensor, use {transpose}"
        )
    else:
        message = marked(
            "{n_rows:,} normal rows are too few to set limits for {n_columns:,} varying columns; "
            "give at least {needed:,} (ten a column is better), or use fewer sensors"
        )
    needed, transpose = min_rows(width, settings), setting("transpose", True)
    return InputError(
        tr(message, n_rows=n_rows, n_columns=width, needed=needed, transpose=transpose)
    )


def _pca(
    stack: Moments, width: int, settings: MonitorSettings, k: int | None = None
) -> Decomposition:
    """The PCA of the current row alone, about a centre that is already subtracted."""
    zeros = np.zeros(width)
    current = replace(stack, origin=zeros, offset=zeros, scatter=stack.scatter[-width:, -width:])
    if k is not None:
        return decompose(current, max_components=k)
    pca = decompose(current, settings.n_components)
    if pca.k == width > 1 and not isinstance(settings.n_components, Integral):
        return decompose(current, max_components=width - 1)  # SPE needs a residual
    return pca


def _crossed_rate(statistics: Floats, rate: float) -> float:
    """The share of rows over limits that were set without their block."""
    blocks = np.array_split(statistics, N_FOLDS)
    alarms = 0
    for i, block in enumerate(blocks):
        others = np.concatenate(blocks[:i] + blocks[i + 1 :])
        limits = [upper_limit(others[:, j], rate * share) for j, share in enumerate(RATE_SHARES)]
        alarms += int((block > limits).any(axis=1).sum())
    return alarms / len(statistics)


def _classic_rate(
    folds: list[HeldOutBlock], held_out: list[Innovations], charts: ClassicCharts
) -> float:
    alarms = []
    for fold, innovations in zip(folds, held_out, strict=True):
        pca = _pca(fold.others, len(charts.pca.mean), MonitorSettings(), charts.pca.k)
        statistics = replace(charts, pca=pca).measure(innovations, ())[0]
        alarms.append((statistics > charts.limits).any(axis=1))
    return float(np.concatenate(alarms).mean())


def _stale_limit(
    folds: list[HeldOutBlock], held_out: list[Innovations], k: int, settings: MonitorSettings
) -> float:
    sizes, explained = [], []
    for fold, (_, _, rows, _) in zip(folds, held_out, strict=True):
        scores = rows @ _pca(fold.others, rows.shape[1], settings, k).components.T
        sizes.append(np.vecdot(rows, rows))
        explained.append(np.vecdot(scores, scores))
    rate = settings.false_alarm_rate
    return stale_limit(np.concatenate(sizes), np.concatenate(explained), settings.stale_rows, rate)
