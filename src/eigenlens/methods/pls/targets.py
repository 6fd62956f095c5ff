"""The targets of a PLS as a matrix: quantities, or an indicator for each class."""

from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.pls.fit import indicators
from eigenlens.methods.pls.steps import Responses
from eigenlens.methods.preparation import blank
from eigenlens.table.frames import as_rows, column_names
from eigenlens.table.target import as_target


def labelled_rows(
    rows: Rows, y: Any, min_rows: int = 2
) -> tuple[Rows, Floats, Responses, np.ndarray]:
    """The rows that have values and targets, those targets, their names, and one bool a row."""
    if y is None:
        raise InputError(tr("PLS requires y to be passed, but the target y is None"))
    targets, responses = _matrix(y)
    if len(targets) != len(rows):
        raise InputError(
            tr(
                "the target has {n_values:,} values, and the table {n_rows:,} rows",
                n_values=len(targets),
                n_rows=len(rows),
            )
        )
    if (infinite := np.isinf(targets).any(axis=1)).any():
        raise InputError(
            tr(
                "the target {name!r} is infinite in row {row:,}; correct it",
                name="y",
                row=infinite.argmax() + 1,
            )
        )
    known = ~np.isnan(targets).any(axis=1) & ~blank(rows)
    if known.sum() < min_rows:
        raise InputError(
            tr(
                "PLS needs at least {min_rows} rows with values and a target, and got "
                "{n_rows} sample(s)",
                min_rows=min_rows,
                n_rows=known.sum(),
            )
        )
    return (
        (rows, targets, responses, known)
        if known.all()
        else (rows[known], targets[known], responses, known)
    )


def _matrix(y: Any) -> tuple[Floats, Responses]:
    cells = np.asarray(y)
    if cells.ndim == 2 and (cells.shape[1] > 1 or cells.dtype.kind in "fiu"):
        names = column_names(y) or tuple(str(j + 1) for j in range(cells.shape[1]))
        return np.asarray(as_rows(y), np.float64), Responses(names)
    if cells.ndim == 1 and cells.dtype.kind in "fiu":
        return cells.astype(np.float64)[:, None], Responses()
    is_text = any(isinstance(cell, str | bool) for cell in cells.ravel().tolist())
    target = as_target(cells, "y", None if is_text else "r2")
    if target.classes is None:
        return target.values[:, None], Responses()
    first = np.unique(target.values, return_index=True)[1][: len(target.classes)]
    classes = np.array(cells.ravel()[first].tolist())
    return indicators(target.values, len(classes)), Responses(classes=classes)
