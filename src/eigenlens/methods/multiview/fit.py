"""Multiple factor analysis (Escofier and Pagès, 1994): a PCA in which every view has the same say.

Each view is divided by the deviation of its own first component, so none can lead by size alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import ColumnError, InputError, listing
from eigenlens.messages import tr
from eigenlens.methods.preparation import in_units

Views = dict[str, tuple[int, ...]]
"""The positions of each view's columns, by the view's name."""


@brief
@dataclass(frozen=True, eq=False)
class MultiViewFit:
    """`axes.scale` includes the views' weights, which are one over their first eigenvalues."""

    axes: Decomposition
    views: Views
    weights: Floats

    @property
    def k(self) -> int:
        return self.axes.k

    @property
    def contributions(self) -> Floats:
        """Each view's share of each component, k by views."""
        squares = self.axes.components**2
        return np.column_stack([squares[:, view].sum(axis=1) for view in self.views.values()])

    def scores(self, rows: Rows) -> Floats:
        return self.axes.scores(rows)

    def rebuild(self, scores: Floats) -> Floats:
        return self.axes.rebuild(scores)

    def partial_scores(self, rows: Rows) -> Floats:
        """Where each view alone would put each row, views by rows by k. Their mean is the score."""
        incomplete = np.isnan(rows).any()
        standard = self.axes.standardise(self.axes.impute(rows) if incomplete else rows)
        parts = [standard[:, v] @ self.axes.components[:, v].T for v in self.views.values()]
        return len(parts) * np.array(parts)


def fit_multiview(
    rows: Rows,
    views: Views,
    n_components: NComponents = None,
    *,
    scale: bool = True,
    max_components: int | None = None,
    random_state: int = 0,
) -> MultiViewFit:
    """Fit rows whose columns each belong to one view."""
    n_columns = rows.shape[1]
    if loose := sorted(set(range(n_columns)).difference(*views.values())):
        raise ColumnError(
            tr("no view holds {columns}; add them to a view, or leave them out"), loose
        )
    centre = np.empty(n_columns)
    divisor = np.empty(n_columns)
    weights = []
    for view in map(list, views.values()):
        try:
            own = fit_pca(rows[:, view], 1, scale=scale, random_state=random_state)
        except ColumnError as error:
            raise type(error)(error.template, [view[j] for j in error.columns]) from None
        centre[view] = own.mean
        divisor[view] = own.divisor * np.sqrt(own.variances[0])
        weights.append(1 / own.variances[0])
    axes = fit_pca(
        (rows - centre) / divisor,
        n_components,
        max_components=max_components,
        random_state=random_state,
    )
    return MultiViewFit(in_units(axes, centre, divisor), views, np.array(weights))


def find_views(spec: Any, names: Sequence[str] | None, n_columns: int) -> Views:
    """Read views given as sizes of consecutive blocks, or as lists of positions, names or patterns.

    >>> find_views({"heat": ["t*"], "rest": [1]}, ["t1", "flow", "t2"], 3)
    {'heat': (0, 2), 'rest': (1,)}
    """
    if not isinstance(spec, Mapping):
        if isinstance(spec, str) or not np.iterable(spec):
            raise InputError(
                tr("views must be a list or a dict of groups of columns; got {spec!r}", spec=spec)
            )
        spec = {f"view {i + 1}": members for i, members in enumerate(spec)}
    views: Views = {}
    owners = np.zeros(n_columns, int)
    for name, members in spec.items():
        if isinstance(members, Integral):
            members = range(int(owners.sum()), int(owners.sum()) + int(members))
        found = matching_columns(members, names, n_columns)
        if not found:
            raise InputError(tr("{view} has no columns", view=name))
        views[str(name)] = tuple(found)
        owners[found] += 1
    if (owners > 1).any():
        raise ColumnError(tr("more than one view holds {columns}"), np.flatnonzero(owners > 1))
    return views


def matching_columns(members: Any, names: Sequence[str] | None, n_columns: int) -> list[int]:
    """The sorted positions of the columns that these positions, names or patterns mean."""
    members = [members] if isinstance(members, str) else members
    return sorted({j for member in members for j in _matches(member, names, n_columns)})


def _matches(member: Any, names: Sequence[str] | None, n_columns: int) -> list[int]:
    if isinstance(member, Integral) and 0 <= int(member) < n_columns:
        return [int(member)]
    if isinstance(member, str) and names:
        exact = [j for j, name in enumerate(names) if name == member]
        if found := exact or [j for j, name in enumerate(names) if fnmatchcase(name, member)]:
            return found
    known = listing(map(repr, names)) if names else tr("0 to {last}", last=n_columns - 1)
    raise InputError(
        tr(
            "no column matches {member!r}; the columns to choose from are {known}",
            member=member,
            known=known,
        )
    )
