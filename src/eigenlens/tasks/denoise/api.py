"""`denoise`."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from eigenlens.core.blocks import Floats, dense, is_sparse
from eigenlens.core.memory import require_memory
from eigenlens.core.rank.folds import observed_columns
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.errors import InputError, naming
from eigenlens.io.read import load_table
from eigenlens.messages import tr
from eigenlens.table.frames import as_rows, is_frame
from eigenlens.table.table import Table
from eigenlens.tasks.denoise.fit import denoised


def denoise(X: Any, n_components: NComponents = None, *, scale: bool | None = None) -> Any:
    """Rebuild X from its leading components, and return it in X's own type and shape.

    A frame keeps its names, index and units, and its columns that are set aside. Missing values
    are filled from the rest of their row. An array of more than two dimensions is a stack of
    rows, such as pictures.

    Parameters
    ----------
    n_components : a count, a share or a rule's name; None keeps the components that stand above
        the noise, and in a tall table shrinks each to its share of signal
    scale : None weighs each column by its own noise level, so that units do not matter; True
        standardises the columns, and False takes them as they are

    Returns
    -------
    The denoised data, in the type and shape of X. A path gives a `Table`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> clean = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 50))
    >>> round(float((denoise(clean + rng.normal(size=clean.shape)) - clean).std()), 1)
    0.2
    """
    n_components = checked_n_components(n_components)
    if is_sparse(X):
        return type(X)(_cleaned(as_rows(X), n_components, scale))
    if not (is_frame(X) or isinstance(X, Table | str) or hasattr(X, "__fspath__")):
        array = np.asanyarray(X)
        rows = as_rows(array.reshape(len(array), -1) if array.ndim > 2 else array)
        result = _cleaned(rows, n_components, scale).reshape(array.shape)
        if np.ma.isMaskedArray(X):
            return np.ma.masked_invalid(result)
        return result.tolist() if isinstance(X, list) else result
    table = load_table(X, keep_constant=True)
    with naming(table.columns):
        result = _cleaned(table.values, n_components, scale)
    return _into_frame(X, table, result) if is_frame(X) else replace(table, values=result)


def _cleaned(rows: Any, n_components: NComponents, scale: bool | None) -> Floats:
    if min(rows.shape) < 2:
        raise InputError(
            tr(
                "noise is told from signal by what columns share, which takes at least 2 rows and "
                "2 variables; got {n_rows:,} by {n_columns:,}",
                n_rows=rows.shape[0],
                n_columns=rows.shape[1],
            )
        )
    cells = rows.shape[0] * rows.shape[1]
    require_memory(
        32 * cells,
        tr("denoising {n_cells:,} numbers", n_cells=cells),
        tr("use eigenlens transform --reconstruct"),
    )
    rows = dense(rows).astype(np.float32 if rows.dtype == np.float32 else np.float64, copy=False)
    if (seen := observed_columns(rows)).all() or not seen.any():
        return denoised(rows, n_components, scale).astype(rows.dtype, copy=False)
    result: Floats = rows.copy()
    result[:, seen] = denoised(rows[:, seen], n_components, scale)
    return result


def _into_frame(frame: Any, table: Table, values: Floats) -> Any:
    if len(values) != frame.shape[0]:
        raise InputError(tr("the frame has rows that are not data; drop them, or pass an array"))
    names = [column.name for column in table.schema.columns][: frame.shape[1]]
    place = {name: j for j, name in enumerate(names)}
    if hasattr(frame, "iloc"):
        result = frame.copy()
        for name, column in zip(table.columns, values.T, strict=True):
            result.isetitem(place[name], column)
        return result
    wrapped = nw.from_native(frame, eager_only=True)
    columns = [
        nw.new_series(wrapped.columns[place[name]], column, backend=wrapped.implementation)
        for name, column in zip(table.columns, values.T, strict=True)
    ]
    return wrapped.with_columns(columns).to_native()
