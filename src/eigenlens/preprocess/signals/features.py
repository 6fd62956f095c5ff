"""From a table of raw signals to a table of cleaned rows or window features."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from eigenlens.core.blocks import dense
from eigenlens.errors import InputError, listing
from eigenlens.io.write import beside
from eigenlens.messages import marked, setting, tr
from eigenlens.preprocess.signals.fences import Fences
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.preprocess.signals.windows import Windows
from eigenlens.report.grid import counted
from eigenlens.table.ordering import in_time_order
from eigenlens.table.stacked import refuse_stacked
from eigenlens.table.table import Table
from eigenlens.table.time_order import breaks, longest_step

MAX_FEATURES = 100_000
_CHUNK_CELLS = 1 << 22


def extract_features(
    table: Table, steps: Steps, fences: Fences | None = None, *, drop: bool = False
) -> tuple[Iterator[pl.DataFrame], list[str]]:
    """The output, a part at a time, and notes on what is done to the rows.

    Cells outside the `fences` are moved to them, or with `drop` their rows are left out.
    """
    refuse_stacked(table, "where")
    table, order_notes = in_time_order(table)
    notes = list(order_notes)
    if fences is not None and drop:
        table, note = _inside(table, fences)
        notes, fences = [*notes, note], None
    cuts = np.union1d(breaks(table.times, longest_step(table.times)), np.flatnonzero(table.cuts))
    stretches = list(pairwise([0, *cuts.tolist(), table.n_rows]))
    if len(cuts):
        notes.append(
            tr("Started afresh after {breaks} in time.", breaks=counted(len(cuts), "break"))
        )
    if fences is not None:
        notes.append(_clipping_note(table, fences))
    if steps.smooth > 1:
        notes.append(
            tr(
                "Each cell became the median of the latest {n_rows} ({no_smoothing} stops this).",
                n_rows=steps.smooth,
                no_smoothing=setting("smooth", 1),
            )
        )
    if steps.windows is not None:
        notes.append(_window_note(steps.windows, len(table.columns), stretches))
    return _parts(table, steps, fences, stretches), notes


def _inside(table: Table, fences: Fences) -> tuple[Table, str]:
    outside = fences.outside(dense(table.values)).any(axis=1)
    if outside.all():
        raise InputError(
            tr(
                "every row has a cell outside the fences; give a greater {width}",
                width=setting("width"),
            )
        )
    note = tr(
        "Dropped {rows} with a cell outside the fences.", rows=counted(int(outside.sum()), "row")
    )
    return replace(table, places=table.row_numbers - 1).take(~outside), note


def _clipping_note(table: Table, fences: Fences) -> str:
    counts = fences.outside(dense(table.values)).sum(axis=0)
    worst = [f"{table.columns[j]} ({counts[j]:,})" for j in np.argsort(-counts) if counts[j]]
    if not worst:
        return tr("No cell lay outside the fences.")
    return tr(
        "Moved {cells} to the fences: {worst}.",
        cells=counted(int(counts.sum()), "cell"),
        worst=listing(worst, 10),
    )


def _window_note(windows: Windows, n_sensors: int, stretches: list[tuple[int, int]]) -> str:
    lengths = [stop - start for start, stop in stretches]
    if max(lengths) < windows.length:
        if len(lengths) > 1:
            message = marked(
                "a window takes {length:,} rows, and the table has only {n_rows:,} without a "
                "break in time; give a shorter {window}"
            )
        else:
            message = marked(
                "a window takes {length:,} rows, and the table has only {n_rows:,}; give a "
                "shorter {window}"
            )
        raise InputError(
            tr(message, length=windows.length, n_rows=max(lengths), window=setting("window"))
        )
    if (width := n_sensors * len(windows.labels)) > MAX_FEATURES:
        raise InputError(
            tr(
                "that would be {n_features:,} columns of features, and the limit is {limit:,}; "
                "choose fewer {features} or {columns}",
                n_features=width,
                limit=MAX_FEATURES,
                features=setting("features"),
                columns=setting("columns"),
            )
        )
    count = sum(len(range(windows.length, length + 1, windows.step)) for length in lengths)
    return tr(
        "Made {windows} of {length:,} rows, with {features} for each of {sensors}.",
        windows=counted(count, "window"),
        length=windows.length,
        features=counted(len(windows.labels), "feature"),
        sensors=counted(n_sensors, "sensor"),
    )


def _parts(
    table: Table, steps: Steps, fences: Fences | None, stretches: list[tuple[int, int]]
) -> Iterator[pl.DataFrame]:
    names = steps.names(table.columns)
    growth = len(names) / (steps.windows.step if steps.windows else 1)
    height = max(1, int(_CHUNK_CELLS / max(len(table.columns), growth)))
    for first, stop in stretches:
        carry = None
        for start in range(first, stop, height):
            rows = dense(table.values[start : min(start + height, stop)])
            prepared = steps.apply(rows if fences is None else fences.clip(rows), carry)
            carry = prepared.carry
            if len(prepared.ends):
                aside = table.aside[start + prepared.ends] if table.aside.width else table.aside
                yield beside(aside, prepared.values, names)
