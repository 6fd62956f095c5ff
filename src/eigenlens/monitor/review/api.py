"""`review`: from a raw history to its periods and a proposed baseline."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.series import true_runs
from eigenlens.core.threads import blas_for_study
from eigenlens.errors import InputError, listing
from eigenlens.io.options import ReadOptions, pick_columns
from eigenlens.io.read import input_paths, load_table, read_options
from eigenlens.messages import setting, tr
from eigenlens.monitor.model.profile import find_counters
from eigenlens.monitor.model.relations import calculated_columns
from eigenlens.monitor.review import fit, screening
from eigenlens.monitor.review.proposal import baseline_ranges, fit_command
from eigenlens.monitor.review.result import (
    Departure,
    HistoryTrace,
    Period,
    Review,
    SensorProblem,
    Spell,
    plain_place,
)
from eigenlens.report.language import in_language
from eigenlens.table.conditions import Comparison, Condition, parse_condition
from eigenlens.table.selection import condition_cells, on_columns, shown_places
from eigenlens.table.stacked import refuse_stacked
from eigenlens.table.table import Table
from eigenlens.table.time_order import breaks, longest_step, time_order

MAX_SENSORS = 2000
_MAX_DEPARTURES = 3
_RIVAL = 0.6  # of the largest departure


@in_language
def review(
    data: Any,
    *,
    running: str | None = None,
    inputs: str | Sequence[str] = (),
    lang: str | None = None,
    **reading: Any,
) -> Review:
    """Split a history into periods by how the sensors relate, and propose a baseline.

    Parameters
    ----------
    data : a file, a pattern or a list of files, a frame or an array
    running : the condition that the plant runs; by default a sensor that tells stops is sought
    inputs : load, ambient and set points, which explain the other sensors and start no period
    lang : "en" or "zh", which the result keeps; by default `EIGENLENS_LANG`, else the system's
    reading : the options of `read_table`

    Returns
    -------
    A `Review`: periods, stops, outages, doubtful sensors, and the page that shows them.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(3000, 1)) + random.normal(0, 0.1, (3000, 5))
    >>> rows[2000:, 3] += 1
    >>> [(period.start, period.end, period.baseline) for period in review(rows).periods]
    [(1, 2000, True), (2001, 3000, False)]
    """
    options, paths = read_options(**reading), input_paths(data)
    condition = None if running is None else parse_condition(running)
    table = load_table(
        data, options, keep_constant=True, carried=condition.columns if condition else ()
    )
    refuse_stacked(table, "where")
    table, notes = _in_time_order(table)
    values, names, places = dense(table.values).astype(float), table.columns, shown_places(table)
    given = pick_columns(read_options(columns=inputs).columns, names, setting("inputs"), {})
    condition = (
        on_columns(condition, table.schema.names(), "running")
        if condition
        else _found(values, names)
    )
    stopped = np.zeros(len(values), bool)
    if condition is not None:
        cells = condition_cells(condition, table)
        idle = ~condition.met(cells)
        stopped = idle & condition.known(cells)
        values[idle] = np.nan
    problems = tuple(_screened(values, names, places))
    useless = {problem.sensor for problem in problems if not problem.spells}
    columns = np.flatnonzero([name not in useless for name in names])
    sensors = tuple(names[j] for j in columns)
    usable = np.flatnonzero(~np.isnan(values).all(axis=1))
    _check_size(len(usable), len(sensors), judged=bool(set(sensors) - set(given)))
    with blas_for_study(len(sensors)):
        found = fit.segment(values, usable, columns, ~np.isin(sensors, given))
    timeline = HistoryTrace(table, places, stopped, sensors, found)
    proposal = _proposal(timeline, options, problems, condition, given)
    return Review(
        listing((Path(path).name for path in paths), 2) or tr("Table"),
        table.n_rows,
        tuple(_periods(found, sensors, places)),
        str(condition) if condition else None,
        _spells(true_runs(stopped), places),
        _outages(table, places),
        problems,
        proposal,
        fit_command(paths, options, proposal),
        (*table.notes, *notes),
        timeline,
    )


def _in_time_order(table: Table) -> tuple[Table, tuple[str, ...]]:
    """A row without a time has no place on a timeline."""
    if table.times is not None and np.isnat(table.times).any():
        table = table.take(~np.isnat(table.times))
    order, notes = time_order(table.times)
    return table if order is None else table.take(order), notes


def _found(values: Floats, names: Sequence[str]) -> Condition | None:
    if (rule := screening.stop_rule(values)) is None:
        return None
    return Condition("and", (Comparison(names[rule.column], ">", f"{rule.threshold:g}"),))


def _screened(values: Floats, names: Sequence[str], places: np.ndarray) -> Iterator[SensorProblem]:
    """Frozen readings are blanked in `values` on the way."""
    usable, sound = np.flatnonzero(~np.isnan(values).all(axis=1)), []
    for j, name in enumerate(names):
        readings = np.ascontiguousarray(values[:, j])
        missing = 1 - np.count_nonzero(~np.isnan(readings)) / max(len(usable), 1)
        if missing > screening.NEARLY_EMPTY:
            yield SensorProblem(name, "nearly empty", share=float(missing))
        elif np.fmin.reduce(readings) == np.fmax.reduce(readings):
            yield SensorProblem(name, "constant")
        elif find_counters(readings[:, None], np.empty(0, int)).all():
            yield SensorProblem(name, "counter")
        else:
            sound.append(j)
            if len(spells := screening.silent_spells(readings, usable)):
                yield SensorProblem(name, "silent", spells=_spells(spells, places))
            if len(spells := screening.frozen_spells(readings)):
                yield SensorProblem(name, "frozen", spells=_spells(spells, places))
            for start, stop in spells:
                values[start:stop, j] = np.nan
    for j, sources in calculated_columns(values, sound).items():
        yield SensorProblem(names[j], "calculated", sources=tuple(names[i] for i in sources))


def _check_size(n_rows: int, n_sensors: int, *, judged: bool) -> None:
    if n_rows < fit.MIN_ROWS or not 2 <= n_sensors <= MAX_SENSORS or not judged:
        raise InputError(
            tr(
                "a review takes {min_rows} or more rows in which the plant runs, of 2 to "
                "{max_sensors:,} sensors that vary and are not all inputs; got {n_rows:,} rows of "
                "{n_sensors:,}",
                min_rows=fit.MIN_ROWS,
                max_sensors=MAX_SENSORS,
                n_rows=n_rows,
                n_sensors=n_sensors,
            )
        )


def _periods(
    found: fit.Segmentation, sensors: Sequence[str], places: np.ndarray
) -> Iterator[Period]:
    edges = np.array([0, *found.starts[1:], len(places)])
    for i, spell in enumerate(_spells(np.column_stack([edges[:-1], edges[1:]]), places)):
        by_noise = abs(np.log(found.noise[i]) / np.log(fit.MIN_NOISE_RATIO))
        by_shift = abs(found.sizes[i]) / fit.MIN_SHIFT
        sizes = np.nan_to_num(np.fmax(by_shift, by_noise))
        leaders = [] if found.baseline[i] else np.argsort(-sizes)[:_MAX_DEPARTURES].tolist()
        departures = tuple(
            Departure(
                sensors[j],
                float(found.shifts[i, j]),
                float(found.noise[i, j]),
                bool(by_noise[j] > by_shift[j]),
            )
            for j in leaders
            if sizes[j] >= _RIVAL * sizes.max() > 0
        )
        yield Period(spell.start, spell.end, spell.rows, bool(found.baseline[i]), departures)


def _outages(table: Table, places: np.ndarray) -> tuple[Spell, ...]:
    """Rows without any reading, and breaks in time that no choice of rows made."""
    blank = _spells(true_runs(np.asarray(np.isnan(dense(table.values)).all(axis=1))), places)
    after = breaks(table.times, longest_step(table.times))
    gaps = (
        Spell(plain_place(places[i - 1]), plain_place(places[i]), 0)
        for i in after[~table.cuts[after]]
    )
    return tuple(sorted((*blank, *gaps), key=lambda spell: spell.start))


def _proposal(
    timeline: HistoryTrace,
    options: ReadOptions,
    problems: Sequence[SensorProblem],
    condition: Condition | None,
    inputs: Sequence[str],
) -> dict[str, Any]:
    needed = (*inputs, *(condition.columns if condition else ()))
    empty = [p.sensor for p in problems if p.kind == "nearly empty" and p.sensor not in needed]
    keywords = {
        "during": baseline_ranges(timeline) or list(options.during),
        "running": str(condition or ""),
        "inputs": list(inputs) if any("," in name for name in inputs) else ",".join(inputs),
        "exclude": [*options.exclude, *empty],
    }
    return {name: value for name, value in keywords.items() if value}


def _spells(spans: np.ndarray, places: np.ndarray) -> tuple[Spell, ...]:
    return tuple(
        Spell(plain_place(places[a]), plain_place(places[b - 1]), b - a) for a, b in spans.tolist()
    )
