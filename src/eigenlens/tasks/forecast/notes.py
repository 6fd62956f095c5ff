"""What a forecast did to its table, in sentences."""

import numpy as np

from eigenlens.errors import listing
from eigenlens.messages import tr
from eigenlens.table.table import Table
from eigenlens.table.time_order import zone_text
from eigenlens.tasks.forecast.timeline import Timeline


def data_notes(table: Table, history: Timeline, window: int) -> tuple[str, ...]:
    """What was done to the rows, and which columns are forecast indirectly or not at all."""
    notes = [*table.notes]
    if history.n_untimed:
        notes.append(
            tr("Rows without a readable time were left out: {n_rows:,}.", n_rows=history.n_untimed)
        )
    notes += history.sorting_notes
    if history.reversed_by:
        notes.append(
            tr("{column!r} runs backwards; the rows were reversed.", column=history.reversed_by)
        )
    if history.end is not None and table.schema.offset is not None:
        notes.append(tr("Times are at UTC{offset}.", offset=zone_text(table.schema.offset)))
    if history.uneven:
        notes.append(tr("The times are uneven, so a step is one row and has no fixed length."))
    if history.n_breaks:
        notes.append(
            tr(
                "Breaks in time were filled with rows of missing values: {n_breaks:,}.",
                n_breaks=history.n_breaks,
            )
        )
    silent = np.isnan(history.rows[-window:]).all(axis=0)
    if silent.any():
        notes.append(
            tr(
                "Forecast from the other sensors alone, for want of a reading in the last "
                "{n_rows:,} rows: {sensors}.",
                n_rows=window,
                sensors=listing(table.columns[j] for j in np.flatnonzero(silent)),
            )
        )
    if aside := table.schema.described_aside(without=table.schema.names("time")):
        notes.append(tr("Not forecast: {columns}.", columns=listing(aside)))
    return tuple(notes)
