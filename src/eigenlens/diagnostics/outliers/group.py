"""Tell a small population of its own from scattered outliers and from a long tail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition

MIN_ROWS = 5
_MAX_SHARE = 0.3
_MIN_SEPARATION = 5.0  # pooled standard deviations between the two centres (Ashman's D)
_MAX_SPREAD = 3.0  # times that of the other rows
_MIN_COVERED = 0.7  # of the far rows


@dataclass(frozen=True)
class Contrast:
    """A column's mean within a group, and among the other rows."""

    column: str
    within: float
    outside: float


def group_contrasts(
    model: Decomposition, standard: Floats, members: np.ndarray, names: Sequence[str]
) -> tuple[Contrast, ...]:
    """The two columns that set a group furthest apart. `standard` has those that vary."""
    within, outside = standard[members].mean(axis=0), standard[~members].mean(axis=0)
    varying = np.flatnonzero(~model.constant)
    distances = np.abs(within - outside) / np.sqrt(model.column_variances[varying])
    means = np.array([within, outside]) * model.divisor[varying] + model.mean[varying]
    furthest = np.argsort(-distances, kind="stable")[:2]
    return tuple(Contrast(names[varying[j]], *means[:, j].tolist()) for j in furthest)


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
