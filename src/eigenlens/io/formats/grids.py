"""Tables that are held whole as text: a workbook's sheet, and text that is to be transposed."""

import numpy as np
import polars as pl

from eigenlens.io.formats.sheet import SAMPLE_CELLS, Sheet, check_width, sliced
from eigenlens.io.infer.cells import BLANK, read_grid
from eigenlens.io.infer.header import find_layout
from eigenlens.io.options import ReadOptions
from eigenlens.table.schema import Schema


def grid_sheet(
    name: str, cells: pl.DataFrame, options: ReadOptions, saved: Schema | None, separator: str = ""
) -> Sheet:
    """Lay out a frame of text whose first row is row 1."""
    if options.transpose and cells.height:
        filled = (read_grid(cells)[1] != BLANK).sum(axis=1)
        titles = int(np.argmax(filled > 1))
        check_width(cells.height - titles)
        cells = cells[titles:].filter(filled[titles:] > 0).transpose()
    height = max(SAMPLE_CELLS // max(cells.width, 20), 30 + (options.header_row or 0))
    rows = [[cell or "" for cell in row] for row in cells.head(height).rows()]
    layout = find_layout(rows, range(1, len(rows) + 1), options, saved, separator.strip(" "))
    return Sheet(
        name,
        layout.header,
        lambda: sliced(cells[layout.start :], layout.start + 1),
        line_kind="column" if options.transpose else "row",
        decimal=layout.decimal,
        notes=layout.notes,
    )
