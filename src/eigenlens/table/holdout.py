"""How rows with a target are held out: in blocks of time, by groups, or one by one."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.core.rank.dependence import (
    class_blocks,
    is_autocorrelated,
    joined_groups,
    repeats,
    replicates,
)
from eigenlens.core.rank.folds import Split, split_rows
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr
from eigenlens.table.target import Target, is_missing

_MIN_GROUPS = 3  # one to test on, and two to tune by


@dataclass(frozen=True)
class Holdout:
    """How the folds were made: as blocks of consecutive rows if `ordered`.

    `autocorrelated` says that the rows themselves called for blocks, `n_groups` counts the user's
    groups, and `n_repeated` the rows that copy an earlier one.
    """

    ordered: bool = False
    autocorrelated: bool = False
    n_groups: int = 0
    n_repeated: int = 0


def plan_holdout(rows: Rows, target: Target) -> tuple[Target, Holdout]:
    """Keep repeated rows together and, unless the target says, see whether neighbours are alike.

    The target is known in every row. It comes back with the `groups` and `ordered` to split by.
    """
    copies, codes, own = _copies(rows, target), target.codes, target.groups
    found = target.ordered is None and (own is None or codes is None)
    found = found and is_autocorrelated(rows, target.values, classes=codes is not None)
    blocks = class_blocks(codes) if found and codes is not None else None
    groups = joined_groups(own, copies, blocks)
    if groups is not None and _count(groups) < _MIN_GROUPS:  # repeats tied the groups together
        groups = copies if own is None else own
    if groups is not None and _count(groups) < _MIN_GROUPS:
        raise InputError(
            tr(
                "testing on unseen rows needs at least {min_groups} different rows, or values of "
                "{group}, and there are {n_groups}",
                min_groups=_MIN_GROUPS,
                group=setting("group"),
                n_groups=_count(groups),
            )
        )
    ordered = bool(target.ordered or found)
    holdout = Holdout(
        ordered, found, _count(own), 0 if copies is None else len(copies) - _count(copies)
    )
    return replace(target, groups=groups, ordered=ordered and blocks is None), holdout


def target_splits(target: Target, n_folds: int = 5, random_state: int = 0) -> list[Split]:
    """Hold out each row once, as a target from `plan_holdout` says."""
    return split_rows(
        len(target.values),
        n_folds,
        ordered=bool(target.ordered),
        classes=target.codes,
        groups=target.groups,
        random_state=random_state,
    )


def group_numbers(cells: np.ndarray) -> np.ndarray:
    """Number the groups as they first appear. The rows that name none are one group more.

    >>> group_numbers(np.array(["b", None, "a", "b", ""])).tolist()
    [0, 1, 2, 0, 1]
    """
    numbers: dict[object, int] = {}
    keys = (None if is_missing(cell) else cell for cell in cells.tolist())
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _copies(rows: Rows, target: Target) -> np.ndarray | None:
    """Equal rows and replicates, unless the tight groups are so few that they are the classes."""
    close = replicates(rows)
    enough = _count(close) >= _MIN_GROUPS * len(target.classes or (None,))
    return joined_groups(repeats(rows), close if enough else None)


def _count(groups: np.ndarray | None) -> int:
    return 0 if groups is None else len(np.unique(groups))
