"""The column that a downstream model is to predict: classes or a quantity."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import InputError
from eigenlens.io.options import named_column
from eigenlens.messages import setting, tr

if TYPE_CHECKING:
    from eigenlens.table.table import Table

MAX_NUMBERED_CLASSES = 10
"""Whole numbers with more distinct values than this are a quantity, unless the metric says not."""
_MAX_CLASSES = 1000
_BLOCK_CELLS = 1 << 16
_REGRESSION_METRICS = (
    "r2", "explained_variance", "max_error", "neg_max_error", "neg_mean_", "neg_median_",
    "neg_root_", "d2_absolute", "d2_pinball", "d2_tweedie",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Target:
    """One value a row, NaN where unknown: a quantity, or a position in `classes`.

    `groups` numbers the rows that the user wants held out together, and `ordered` is their word
    on holding out blocks.
    """

    name: str
    values: Floats
    classes: tuple[str, ...] | None = None
    groups: np.ndarray | None = None
    ordered: bool | None = None

    @property
    def known(self) -> np.ndarray:
        """One bool a row."""
        return np.asarray(~np.isnan(self.values))

    @property
    def codes(self) -> np.ndarray | None:
        """The classes of rows that are all known, as integers; None for a quantity."""
        return None if self.classes is None else self.values.astype(np.intp)

    def take(self, rows: np.ndarray) -> "Target":
        """The target of some rows."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, values=self.values[rows], groups=groups)


def split_target(table: "Table", target: Any, metric: Any = None) -> tuple["Table", Target | None]:
    """Take a target, if there is one, out of the measurements, as classes or as a quantity."""
    if target is None:
        if metric is not None:
            raise InputError(
                tr("the metric {metric!r} needs a target to score; name one", metric=metric)
            )
        return table, None
    table, name, cells = pop_target(table, target)
    return table, as_target(cells, name, metric)


def pop_target(table: "Table", target: Any) -> tuple["Table", str, np.ndarray]:
    """The table without its target among the measurements, and the target's name and cells.

    The target is a column's name, or one value a row. In that case the column that has the name
    of the series, or else the very same values, is the target's own and leaves the measurements.
    """
    if isinstance(target, str):
        name = named_column(target, table.schema.names(), setting("target"))
        table, cells = table.pop(name)
        return table, name, cells
    cells = table.of_chosen(_cells(target))
    if len(cells) != table.n_rows:
        raise InputError(
            tr(
                "the target has {n_values:,} values, and the table {n_rows:,} rows",
                n_values=len(cells),
                n_rows=table.n_rows,
            )
        )
    if cells.dtype.kind in "fiu":
        cells = table.schema.without_sentinels(cells, "")
    name = given if isinstance(given := getattr(target, "name", None), str) else ""
    own = [name] if name in table.columns else _columns_holding(table, cells)
    for column in own:
        table, _ = table.pop(column)
    return table, name or (own[0] if own else "y"), cells


def as_target(values: Any, name: str = "target", metric: Any = None) -> Target:
    """Read a sequence as classes or as a quantity. The name of a scikit-learn metric settles which.

    >>> as_target(["b", None, "a", "b"]).classes, as_target([0.5, 1.5, 4.0]).classes
    (('a', 'b'), None)
    """
    cells = _cells(values)
    regression = metric.startswith(_REGRESSION_METRICS) if isinstance(metric, str) else None
    numbers = _numbers(cells)
    if numbers is None:
        if regression:
            raise InputError(
                tr(
                    "the metric {metric!r} needs numbers, and {name!r} holds text",
                    metric=metric,
                    name=name,
                )
            )
        return _checked(_classes(name, cells))
    if np.isinf(numbers).any():
        row = np.isinf(numbers).argmax() + 1
        raise InputError(
            tr("the target {name!r} is infinite in row {row:,}; correct it", name=name, row=row)
        )
    levels = np.unique(numbers[~np.isnan(numbers)])
    whole = bool((levels == np.round(levels)).all())
    if regression is None:
        regression = not whole or len(levels) > min(MAX_NUMBERED_CLASSES, max(2, len(cells) // 3))
    if regression:
        return _checked(Target(name, numbers))
    codes = np.where(np.isnan(numbers), np.nan, np.searchsorted(levels, numbers))
    return _checked(Target(name, codes, tuple(f"{level:.15g}" for level in levels)))


def _cells(values: Any) -> np.ndarray:
    cells = np.asarray(values.to_numpy() if hasattr(values, "to_numpy") else values)
    cells = cells[:, 0] if cells.ndim == 2 and cells.shape[1] == 1 else cells
    if cells.ndim != 1:
        raise InputError(
            tr("the target must be one value a row, and has shape {shape}", shape=cells.shape)
        )
    return cells


def _columns_holding(table: "Table", cells: np.ndarray) -> list[str]:
    """The measurements that equal these cells. A few rows rule out most, so it goes by blocks."""
    numbers = cells.astype(np.float64) if cells.dtype == bool else _numbers(cells)
    if numbers is None:
        return []
    candidates, start = np.arange(len(table.columns)), 0
    while len(candidates) and start < table.n_rows:
        rows = slice(start, start + max(1, _BLOCK_CELLS // len(candidates)))
        block, wanted = dense(table.values[rows][:, candidates]), numbers[rows, None]
        same = (block == wanted) | (np.isnan(block) & np.isnan(wanted))
        candidates, start = candidates[same.all(axis=0)], rows.stop
    return [table.columns[j] for j in candidates]


def _numbers(cells: np.ndarray) -> Floats | None:
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    if cells.dtype != object or any(isinstance(cell, str | bool) for cell in cells):
        return None
    try:
        return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])
    except (TypeError, ValueError):
        return None


def _classes(name: str, cells: np.ndarray) -> Target:
    items = cells.tolist()
    labels = {item: str(item) for item in set(items) if not is_missing(item)}
    classes = tuple(sorted(set(labels.values())))
    place = {label: i for i, label in enumerate(classes)}
    codes = {item: place[label] for item, label in labels.items()}
    return Target(name, np.array([codes.get(item, np.nan) for item in items], np.float64), classes)


def is_missing(cell: object) -> bool:
    """Whether a cell is empty, in the spelling of any library."""
    return cell == "" if isinstance(cell, str) else str(cell) in ("None", "nan", "<NA>", "NaT")


def _checked(target: Target) -> Target:
    known = target.values[target.known]
    if not len(known) or known.min() == known.max():
        raise InputError(
            tr("the target {name!r} has fewer than two different values", name=target.name)
        )
    if target.classes and len(target.classes) > min(max(2, len(known) // 2), _MAX_CLASSES):
        raise InputError(
            tr(
                "the target {name!r} has {n_classes:,} classes in {n_known:,} rows, too many to "
                "learn; choose a column of classes that repeat, or of numbers",
                name=target.name,
                n_classes=len(target.classes),
                n_known=len(known),
            )
        )
    return target
