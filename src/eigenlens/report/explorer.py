"""The rows and columns that the page's explorer holds, cut to a size that opens at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from eigenlens.core.blocks import Floats, dense, is_sparse
from eigenlens.core.moments import Moments
from eigenlens.messages import setting, tr
from eigenlens.report.page import Explorer
from eigenlens.report.plots import figure as theme
from eigenlens.report.plots.cloud import (
    MAX_GROUPS,
    Cloud,
    Colouring,
    far_rows,
    group_style,
    in_name_order,
)
from eigenlens.report.plots.view import View
from eigenlens.report.wording import sentences
from eigenlens.table.categories import filled_categories

MAX_CELLS = 190_000
"""The room for values, counted in numbers: under a megabyte of the page."""
MIN_ROWS, MAX_ROWS, MAX_AXES = 500, 10_000, 100
_NAME_CELLS = 6  # a row's name and order take the room of so many numbers
_MAX_LEVELS = 200
_ASKED = ("target", "supplementary")
_MAX_UNASKED = 30  # levels of a category, as many as the page lists; more may be free text
_DIGITS = 3  # kept below the leading digit of a column's spread

Column = dict[str, Any]


def explorer(view: View, cloud: Cloud, names: Sequence[str]) -> Explorer | None:
    """`cloud` is the view's rows on every component, and `names` are what to call its variables.

    None if no row has a place.
    """
    table, axes = view.table, cloud.axis_labels[:MAX_AXES]
    others = _other_columns(view)
    n_labels = sum(values.dtype == object for values in others.values())  # half a number each
    fixed = _NAME_CELLS + len(axes) + len(others) - n_labels // 2
    room = int(np.clip(MAX_CELLS // (fixed + len(table.columns)), MIN_ROWS, MAX_ROWS))
    rows = replace(cloud, most=room).shown
    if not len(rows):
        return None
    most = max(MAX_CELLS // len(rows) - fixed, MAX_AXES)
    chosen = _leading(view, rows, most)
    cells = dense(table.values[rows][:, chosen])
    columns = [
        _column(Colouring(view.heading(name), values[rows]), compared=name not in view.extra)
        for name, values in others.items()
    ]
    columns += [
        _column(Colouring(names[j], values), measured=True)
        for j, values in zip(chosen, cells.T, strict=True)
    ]
    keys = [*others, *(table.columns[j] for j in chosen)]
    colour = view.column()
    order = {"name": tr("Order of rows"), "values": table.row_numbers[rows].tolist(), "power": 0}
    data = {
        "names": [cloud.name(row) for row in rows],
        "axes": [{"name": a, **_numbers(cloud.points[rows, j])} for j, a in enumerate(axes)]
        + [order],
        "columns": columns,
        "far": np.flatnonzero(far_rows(cloud.points[rows, :2])).tolist(),
        "colour": keys.index(colour[0]) if colour and colour[0] in keys else -1,
        **_look(),
    }
    return Explorer(data, _caption(view, len(rows), len(chosen), len(cloud.axis_labels)))


def _other_columns(view: View) -> dict[str, np.ndarray]:
    """What the analysis added, the time, and the labels that were asked for or group the rows.

    A report is passed on, so it holds no other column that was set aside.
    """
    table, categories = view.table, filled_categories(view.table)
    labels = []
    for name in table.schema.names("label"):
        asked = table.schema.reasons[name] in _ASKED and name in table.aside.columns
        if not (asked or name in categories):
            continue
        cells = table.aside[name]
        if cells.dtype.is_nested() or cells.dtype.is_object():
            continue
        repeats = cells.n_unique() <= min(len(cells) / 2, _MAX_LEVELS if asked else _MAX_UNASKED)
        if repeats or (asked and table.column(name).dtype != object):
            labels.append(name)
    times = table.schema.names("time")[:1] if table.times is not None else ()
    added = [name for name in view.extra if name not in table.schema.names()]
    found = dict(filter(None, map(view.column, [*labels, *times, *added])))
    if (colour := view.column()) and colour[0] not in table.columns:
        found[colour[0]] = colour[1]
    return found


def _leading(view: View, rows: np.ndarray, most: int) -> np.ndarray:
    """All variables, or the one that colours and those that follow the components most closely."""
    table = view.table
    if len(table.columns) <= most:
        return np.arange(len(table.columns))
    scores = np.nan_to_num(view.scores[rows, :MAX_AXES])
    basis = np.linalg.qr(scores - scores.mean(axis=0))[0]
    cells = table.values[rows]
    if not is_sparse(cells):
        cells = np.ma.masked_invalid(cells)
        cells = (cells - cells.mean(axis=0)).filled(0.0)
    spread = np.sqrt(Moments.of(cells, diagonal=True).variance)
    strength = np.linalg.norm(cells.T @ basis, axis=1) / np.where(spread > 0, spread, np.inf)
    if isinstance(view.colour, str) and view.colour in table.columns:
        strength[table.columns.index(view.colour)] = np.inf
    return np.sort(np.argsort(-strength, kind="stable")[:most])


def _column(colouring: Colouring, *, compared: bool = True, measured: bool = False) -> Column:
    """A column as `levels` and their codes, or as numbers. A `measured` one is always numbers."""
    values, column = colouring.values, {"name": colouring.name, "compared": compared}
    if values.dtype.kind == "M":
        seconds = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return column | {"values": _whole(seconds), "power": 0, "timed": True, "compared": False}
    if measured or not colouring.grouped:
        return column | _numbers(values) | {"grouped": colouring.grouped}
    words = [colouring.word(row) for row in range(len(values))]
    counts = Counter(words)
    del counts[tr("missing")]
    levels = in_name_order(word for word, _ in counts.most_common(_MAX_LEVELS))
    codes: dict[str, int | None] = {level: code for code, level in enumerate(levels)}
    codes[tr("missing")] = None
    if len(counts) > len(levels):
        levels.append(tr("other"))
    coded = [codes.get(word, _MAX_LEVELS) for word in words]
    return column | {"values": coded, "power": 0, "levels": levels, "grouped": True}


def _numbers(values: Floats) -> Column:
    """Whole numbers and the `power` of ten that they count in, which is the shortest as text."""
    values = np.asarray(values, np.float64)
    known = np.sort(values[np.isfinite(values)])
    if not known.any():
        return {"values": _whole(values), "power": 0}
    low, high = known[len(known) // 4], known[3 * len(known) // 4]
    size = max(-known[0], known[-1])
    spread = max(high - low or known[-1] - known[0] or size, size * 1e-11, 1e-300)
    power = int(np.floor(np.log10(spread))) - _DIGITS
    common = int(np.gcd.reduce(np.rint(known / 10.0**power).astype(np.int64)))
    power += len(str(common)) - len(str(common).rstrip("0"))
    return {"values": _whole(values / 10.0**power), "power": power}


def _whole(values: Floats) -> list[int | None]:
    known = np.isfinite(values)
    whole = np.rint(np.where(known, values, 0)).astype(np.int64).astype(object)
    whole[~known] = None
    return list(whole.tolist())


def _look() -> dict[str, Any]:
    """The figures' colours and shapes, so that a group looks the same everywhere."""
    ramp = colormaps[theme.SEQUENTIAL](np.linspace(0, 1, 32))
    return {
        "styles": [group_style(i) for i in range(MAX_GROUPS)],
        "ramp": [to_hex(colour) for colour in ramp],
    }


def _caption(view: View, n_rows: int, n_variables: int, n_axes: int) -> str:
    told = [
        tr(
            "This page holds the values shown here, so whoever has it can read them; {option} "
            "leaves them out.",
            option=setting("values", False),
        )
    ]
    if n_rows < view.n_rows:
        told.append(
            tr(
                "It has {n_shown:,} of the {n_rows:,} rows, the outermost among them; search and "
                "comparison see only these. Every row is in scores.csv.",
                n_shown=n_rows,
                n_rows=view.n_rows,
            )
        )
    if n_variables < len(view.table.columns):
        told.append(
            tr(
                "It has the {n_shown:,} of {n_variables:,} variables that follow the components "
                "most closely.",
                n_shown=n_variables,
                n_variables=len(view.table.columns),
            )
        )
    if n_axes > MAX_AXES:
        told.append(tr("It has the first {n_shown} components.", n_shown=MAX_AXES))
    return sentences(*told)
