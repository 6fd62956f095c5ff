"""Tell a table that holds several machines' series, which lags and windows must not blend."""

import numpy as np
import polars as pl

from eigenlens.core.blocks import dense
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.table.table import Table

_MIN_REPEATED = 0.2  # a change of the clocks, or a few rows sent twice, repeat far fewer
_MIN_SERIES_ROWS = 10


def stacking_column(table: Table) -> str | None:
    """The column that tells series apart: many times repeat, and hardly any within its values."""
    clocks = [table.column(name) for name in table.schema.names("time") if name in table.aside]
    times = table.times if table.times is not None else clocks[0] if len(clocks) == 1 else None
    if times is None or times.dtype.kind not in "Mf":
        return None
    known = ~np.isnan(times)
    stamps = pl.Series("time", times[known])
    repeated = len(stamps) - stamps.n_unique()
    if repeated <= _MIN_REPEATED * len(stamps):
        return None
    values = dense(table.values)
    whole = (
        pl.Series(name, values[:, j])
        for j, name in enumerate(table.columns)
        if not np.any(values[:, j] % 1 > 0)
    )
    found: list[tuple[int, int, str]] = []
    for cells in (*table.aside, *whole):
        pairs = pl.DataFrame([stamps, cells.filter(known).alias("series")])
        n_series = pairs["series"].n_unique()
        if (
            _MIN_SERIES_ROWS * n_series <= len(stamps)
            and len(stamps) - pairs.n_unique() <= repeated / 20
        ):
            found.append((n_series, len(found), cells.name))
    return min(found)[2] if found else None


def refuse_stacked(table: Table, keyword: str) -> None:
    """Name the column, and the way out: "asset" where a fleet can be taken, or else "where"."""
    if (column := stacking_column(table)) is None:
        return
    cell = table.column(column)[0]
    one = setting(
        "where", f"{column} = {cell:.15g}" if isinstance(cell, float) else f"{column} = {cell}"
    )
    if keyword == "where":
        raise InputError(
            tr(
                "the times repeat, once for each value of {column!r}, so these are several "
                "machines' rows; take one at a time, as with {where}",
                column=column,
                where=one,
            )
        )
    raise InputError(
        tr(
            "the times repeat, once for each value of {column!r}, so these are several machines' "
            "rows; give {asset}, or take one machine with {where}",
            column=column,
            asset=setting("asset", column),
            where=one,
        )
    )
