"""Lay out a live chart as SVG paths and labels. Matplotlib would take too long from scoring."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.series import true_runs
from eigenlens.report.grid import number
from eigenlens.table.time_order import local_times, zone_text

WIDTH, HEIGHT = 1_000, 100
_BUCKETS, _READOUTS, _MAX_TICKS = 400, 150, 6
_BREAK = 5  # times the usual step between rows
_LOG_RANGE = 1e-2, 1e5  # times the limit: one absurd cell must not flatten the chart
_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
_TIME_STEPS = (
    *(n * unit for unit in (1, _MINUTE) for n in (1, 2, 5, 10, 15, 30)),
    *(n * _HOUR for n in (1, 2, 3, 6, 12)),
    *(n * _DAY for n in (1, 2, 7, 14, 28, 91, 365)),
)


class Line(NamedTuple):
    """`style` is a CSS class. Values up to `stride` rows apart are joined."""

    style: str
    label: str
    values: np.ndarray
    stride: int = 1


class Shape(NamedTuple):
    style: str
    label: str
    path: str


class Tick(NamedTuple):
    """`at` is in percent from the left, or from the top."""

    at: float
    label: str


class Plot(NamedTuple):
    """`readout` is JSON: for some places, the percent from the left and what to say there."""

    title: str
    lines: list[Shape]
    bands: list[Shape]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    readout: str


@dataclass(frozen=True, eq=False)
class ChartAxis:
    """Where rows lie across a chart: by their times if those run forward, else by their numbers.

    Times are shown at an `offset` from UTC, in minutes.
    """

    rows: np.ndarray
    times: np.ndarray
    offset: int | None = None

    @cached_property
    def timed(self) -> bool:
        return bool((np.diff(self._seconds) >= 0).all() and self._seconds[-1] > self._seconds[0])

    @cached_property
    def places(self) -> Floats:
        return self._seconds if self.timed else self.rows.astype(float)

    @cached_property
    def _seconds(self) -> Floats:
        """A row without a time lies between its neighbours."""
        if not (known := ~np.isnat(self.times)).any():
            return np.zeros(len(self.rows))
        seconds = local_times(self.times[known], self.offset).astype(np.int64) / 1e6
        return np.asarray(np.interp(self.rows, self.rows[known], seconds))

    @cached_property
    def x(self) -> Floats:
        """From 0 to 1."""
        return _shares(self.places, self.places[0], self.places[-1])

    @cached_property
    def stretch(self) -> np.ndarray:
        """Counts the breaks in time before each row."""
        steps = np.diff(self.places, prepend=self.places[0])
        return np.cumsum(steps > _BREAK * np.median(steps[steps > 0] if steps.any() else steps))

    @cached_property
    def ticks(self) -> list[Tick]:
        low, high = self.places[0], self.places[-1]
        step = max(1, _round_step(high - low))
        if self.timed:
            step = next((s for s in _TIME_STEPS if s * _MAX_TICKS > high - low), step)
        marks = _multiples(step, low, high)
        labels = [_time_label(mark, step) if self.timed else f"{mark:,.0f}" for mark in marks]
        return list(map(Tick, 100 * _shares(marks, low, high), labels))

    def name(self, i: int) -> str:
        """A row's time or number, as `accept` takes it."""
        if not self.timed:
            return str(self.rows[i])
        return str(np.datetime64(int(self.places[i]), "s")).replace("T", " ") + zone_text(
            self.offset
        )


def plot(
    title: str,
    axis: ChartAxis,
    lines: Sequence[Line],
    bands: Sequence[Line] = (),
    log_about: float | None = None,
) -> Plot:
    """A band's values flag the rows to shade. With `log_about`, a limit, the scale is of logs."""
    lines = [line for line in lines if np.isfinite(line.values).any()]
    values = np.array([line.values for line in lines] or [np.ones(1)])
    heights, y_ticks = _log_scale(values, log_about) if log_about else _linear_scale(values)
    drawn = [
        Shape(line.style, line.label, line_path(axis, y, line.stride))
        for line, y in zip(lines, heights, strict=False)
    ]
    shaded = [
        Shape(band.style, band.label, _band_path(axis.x, band.values))
        for band in bands
        if band.values.any()
    ]
    readout = _readout(axis, lines)
    return Plot(title, drawn, shaded, axis.ticks, y_ticks if lines else [], readout)


def sparkline(health: Sequence[float]) -> tuple[str, float]:
    """The path of a health index, and the height of its limit."""
    logs = np.log10(np.clip([1.0, *health], 0.1, _LOG_RANGE[1]))
    heights = _shares(logs, max(np.nanmax(logs), 0.5), -1)
    axis = ChartAxis(np.arange(len(health)), np.full(len(health), "NaT", "datetime64[us]"))
    return line_path(axis, heights[1:]), HEIGHT * float(heights[0])


def line_path(axis: ChartAxis, y: Floats, stride: int = 1) -> str:
    """Each bucket's extremes. The line breaks where values are missing, or rows are."""
    (kept,) = np.isfinite(y).nonzero()
    if not len(kept):
        return ""
    x, y = axis.x[kept], y[kept]
    apart = (np.diff(kept) > stride) | (np.diff(axis.stretch[kept]) > 0)
    begins = np.append(True, apart & (np.diff(x) > 1 / _BUCKETS))
    (starts,) = (begins | (np.diff(np.floor(x * _BUCKETS), prepend=0) > 0)).nonzero()
    extremes = (HEIGHT * np.array([f.reduceat(y, starts) for f in (np.minimum, np.maximum)])).T
    return "".join(
        f"{'M' if begin else 'L'}{across:.1f} {top:.1f}V{bottom:.1f}"
        for begin, across, (top, bottom) in zip(
            begins[starts].tolist(), (WIDTH * x[starts]).tolist(), extremes.tolist(), strict=True
        )
    )


def _band_path(x: Floats, flags: np.ndarray) -> str:
    buckets = np.zeros(_BUCKETS + 2, bool)
    ends = x[true_runs(flags) - np.array([0, 1])]
    for first, last in np.minimum(ends * _BUCKETS, _BUCKETS - 1).astype(int).tolist():
        buckets[first + 1 : last + 2] = True
    edges = np.flatnonzero(np.diff(buckets)).reshape(-1, 2) * WIDTH / _BUCKETS
    return "".join(f"M{left:g} 0H{right:g}V{HEIGHT}H{left:g}Z" for left, right in edges.tolist())


def _readout(axis: ChartAxis, lines: Sequence[Line]) -> str:
    rows = range(len(axis.rows) - 1, -1, -math.ceil(len(axis.rows) / _READOUTS))
    said = [
        [round(100 * axis.x[i], 1), axis.name(i)]
        + [f"{line.label} {line.values[i]:.5g}" for line in lines if math.isfinite(line.values[i])]
        for i in rows
    ]
    return json.dumps(said, ensure_ascii=False, separators=(",", ":"))


def _linear_scale(values: Floats) -> tuple[Floats, list[Tick]]:
    values = values.clip(-1e150, 1e150)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    room = 0.08 * (high - low) or 0.05 * abs(high) or 1.0
    low, high = low - room, high + room
    whole = bool((values % 1 == 0).all()) and high - low > 1
    marks = _multiples(max(_round_step(high - low), whole), low, high)
    labels = [f"{mark + 0.0:,.9g}" for mark in marks]
    return _shares(values, high, low), list(map(Tick, 100 * _shares(marks, high, low), labels))


def _log_scale(values: Floats, limit: float) -> tuple[Floats, list[Tick]]:
    logs = np.log10(values.clip(limit * _LOG_RANGE[0], limit * _LOG_RANGE[1]))
    low, high = np.nanmin(logs) - 0.1, max(np.nanmax(logs), math.log10(limit) + 0.3) + 0.1
    factors = (1,) if high - low > 2.5 else (1, 3)
    marks = np.outer(10.0 ** np.arange(math.floor(low), high), factors).ravel()
    ticks = map(Tick, 100 * _shares(np.log10(marks), high, low), (number(m, 1) for m in marks))
    return _shares(logs, high, low), [tick for tick in ticks if 0 <= tick.at <= 100]


def _shares(values: Floats, start: float, end: float) -> Floats:
    return (values - start) / (end - start) if end != start else np.full(np.shape(values), 0.5)


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, of which the span holds a few."""
    least = max(span, 1e-300) / _MAX_TICKS
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _multiples(step: float, low: float, high: float) -> Floats:
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)


def _time_label(seconds: float, step: float) -> str:
    iso = str(np.datetime64(int(seconds), "s"))
    if seconds % _DAY == 0:
        return iso[:10] if step > 7 * _DAY else iso[5:10]
    return iso[11:16] if step >= _MINUTE else iso[11:]
