"""Tell a small population of its own from scattered outliers and from a long tail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.table.conditions import Comparison, Condition

MIN_ROWS = 5
_MAX_SHARE = 0.3
_MIN_SEPARATION = 5.0  # pooled standard deviations between the two centres (Ashman's D)
_MAX_SPREAD = 3.0  # times that of the other rows
_NEAR_COPY = 0.98  # a correlation
_MIN_COVERED = 0.7  # of the far rows


@dataclass(frozen=True)
class Contrast:
    """A column's mean within a group, and among the other rows.

    `others` is a condition on the column that just those meet, if there is one.
    """

    column: str
    within: float
    outside: float
    others: str = ""


def group_contrasts(
    model: Decomposition, standard: Floats, members: np.ndarray, names: Sequence[str]
) -> tuple[Contrast, ...]:
    """The column that sets a group furthest apart, and the next that is no near copy of it.

    `standard` has the columns that vary.
    """
    varying = np.flatnonzero(~model.constant)
    ours, others = standard[members], standard[~members]
    unit = (standard - standard.mean(axis=0)) / np.maximum(standard.std(axis=0), 1e-300)
    distances = np.abs(unit[members].mean(axis=0))
    first = int(distances.argmax())
    distances[np.abs(unit[:, first] @ unit) > _NEAR_COPY * len(unit)] = 0.0
    contrasts = []
    for j in [first, int(distances.argmax())][: 1 + distances.any()]:
        column = int(varying[j])
        within, outside = (
            part[:, j] * model.divisor[column] + model.mean[column] for part in (ours, others)
        )
        condition = _condition(names[column], within, outside)
        contrasts.append(
            Contrast(names[column], float(within.mean()), float(outside.mean()), condition)
        )
    return tuple(contrasts)


def _condition(name: str, within: Floats, outside: Floats) -> str:
    """A round bound between two sets of values, as `where` takes it; empty if they overlap."""
    low, high = min(within.max(), outside.max()), max(within.min(), outside.min())
    if low >= high:
        return ""
    bound = round((low + high) / 2, 1 - int(np.floor(np.log10(high - low))))
    beyond = Comparison(name, ">" if outside.min() > bound else "<", f"{bound:.15g}")
    return str(Condition("and", (beyond,)))


def separate_group(standard: Floats, far: np.ndarray) -> np.ndarray | None:
    """One bool a row for a compact group that holds most of the `far` rows, if there is one.

    Rows that differ only by one value in one column hold a code or a fault, and are no group.
    """
    if far.sum() < MIN_ROWS:
        return None
    spread = np.maximum(standard[~far].std(axis=0), 0.01 * standard.std(axis=0) + 1e-300)
    rows = (standard - standard[~far].mean(axis=0)) / spread
    centre = np.median(rows[far], axis=0)
    along = rows @ centre
    members: np.ndarray = along > centre @ centre / 2
    size = members.sum()
    if not MIN_ROWS <= size <= _MAX_SHARE * len(rows) or members[far].mean() < _MIN_COVERED:
        return None
    ours, others = along[members], along[~members]
    apart = ours.mean() - others.mean() > _MIN_SEPARATION * np.sqrt((ours.var() + others.var()) / 2)
    compact = np.median(((rows[members] - centre) ** 2).sum(axis=1)) < _MAX_SPREAD**2 * len(centre)
    chief = int(np.abs(centre).argmax())
    coded = centre[chief] ** 2 > centre @ centre / 2 and not np.ptp(rows[members, chief])
    return members if apart and compact and not coded else None
