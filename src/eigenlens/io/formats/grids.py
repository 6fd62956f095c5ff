"""Tables that are held whole as text: a workbook's sheet, and text that is to be transposed."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenlens.errors import listing
from eigenlens.io.formats.sheet import SAMPLE_CELLS, Sheet, check_width, sliced
from eigenlens.io.infer.cells import BLANK, read_grid
from eigenlens.io.infer.header import find_layout
from eigenlens.io.infer.names import means, words_of
from eigenlens.io.layouts.sideways import runs_one_way
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr
from eigenlens.table.schema import Schema


def grid_sheet(
    name: str, cells: pl.DataFrame, options: ReadOptions, saved: Schema | None, separator: str = ""
) -> Sheet:
    """Lay out a frame of text whose first row is row 1."""
    notes: tuple[str, ...] = ()
    n_labels = None
    if options.transpose and cells.height:
        cells, notes, n_labels = _transposed(cells)
        if n_labels is not None and options.header_row is None:
            options = replace(options, header_row=1)
    height = max(SAMPLE_CELLS // max(cells.width, 20), 30 + (options.header_row or 0))
    rows = [[cell or "" for cell in row] for row in cells.head(height).rows()]
    layout = find_layout(rows, range(1, len(rows) + 1), options, saved, separator.strip(" "))
    return Sheet(
        name,
        layout.header,
        lambda: sliced(
            cells[layout.start :, : len(layout.header.names) if layout.beside else None],
            layout.start + 1,
        ),
        line_kind="column" if options.transpose else "row",
        decimal=layout.decimal,
        notes=(*notes, *layout.notes),
        labels=frozenset(layout.header.names[: n_labels or 0]),
    )


def _transposed(cells: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...], int | None]:
    """The table turned, a note on what was left out, and how many lines stood above an axis."""
    values, kinds = read_grid(cells)
    filled = (kinds != BLANK).sum(axis=1)
    kept = (filled > 0) & (np.arange(cells.height) >= np.argmax(filled > 1))
    check_width(int(kept.sum()))
    cells, first = cells.filter(kept), values[kept, 0]
    n_labels = int(np.argmax(~np.isnan(first)))
    heads = [cell or "" for cell in cells.row(0)] if cells.height else []
    annotations = [j for j, head in enumerate(heads) if j and means(words_of(head), "annotation")]
    note = tr(
        "Left out {columns}, as describing the variables and being no observation.",
        columns=listing(repr(heads[j]) for j in annotations),
    )
    turned = cells.drop(cells.columns[j] for j in annotations).transpose()
    return (
        turned,
        (note,) if annotations else (),
        n_labels if runs_one_way(first[n_labels:]) else None,
    )
