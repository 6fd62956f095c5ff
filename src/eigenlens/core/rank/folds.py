"""Samples and folds of rows, and one scaling and PCA a fold that serves every k."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.core.axes import fit_axes
from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.solvers.problem import Request
from eigenlens.core.source import ArraySource
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import tr

SAMPLE_ROWS = 10_000
"""Diagnostics that refit the model many times use at most this many rows."""
_MIN_OF_A_CLASS = 50


class Split(NamedTuple):
    """The positions of the rows to fit on, and of those held out."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    """A model of the `train` rows alone. The scores for any k are its scores' first k columns.

    `columns` marks those that the model has: one with no value in the training rows is left out.
    """

    rows: Rows
    train: np.ndarray
    test: np.ndarray
    columns: np.ndarray
    model: Decomposition

    def take(self, positions: np.ndarray) -> Rows:
        """Some rows, with the model's columns."""
        rows = self.rows[positions]
        return rows if self.columns.all() else rows[:, self.columns]

    @cached_property
    def train_scores(self) -> Floats:
        return self._scores(self.train)

    @cached_property
    def test_scores(self) -> Floats:
        return self._scores(self.test)

    def _scores(self, positions: np.ndarray) -> Floats:
        """An empty row sits at the centre, so that any estimator can take it."""
        return np.nan_to_num(self.model.scores(self.take(positions)).astype(np.float64), copy=False)


def sample_rows(
    n_rows: int,
    max_rows: int = SAMPLE_ROWS,
    *,
    classes: np.ndarray | None = None,
    random_state: int = 0,
) -> np.ndarray:
    """The positions of all rows or of a seeded sample, in order. No rare class is lost."""
    if n_rows <= max_rows:
        return np.arange(n_rows)
    rng = np.random.default_rng(random_state)
    chosen = rng.choice(n_rows, max_rows, replace=False)
    if classes is not None:
        codes = classes.astype(np.intp)
        counts = np.bincount(codes[chosen], minlength=codes.max() + 1)
        for rare in np.flatnonzero(counts < _MIN_OF_A_CLASS):
            members = rng.permutation(np.flatnonzero(codes == rare))
            chosen = np.append(chosen, members[: _MIN_OF_A_CLASS - counts[rare]])
    return np.unique(chosen)


def split_rows(
    n_rows: int,
    n_folds: int = 5,
    *,
    ordered: bool = False,
    classes: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    random_state: int = 0,
) -> list[Split]:
    """Hold out each row once: in contiguous blocks if `ordered`, since neighbours in time are near
    copies of each other; else at random, with `classes` spread evenly. The rows of one of the
    `groups` go where its first row goes.

    >>> [split.test.tolist() for split in split_rows(6, 3, ordered=True)]
    [[0, 1], [2, 3], [4, 5]]
    """
    if n_rows < 4:
        raise InputError(
            tr("cross-validation needs at least 4 rows, and got {n_rows}", n_rows=n_rows)
        )
    leaders = np.arange(n_rows)
    if groups is not None:
        _, first, own = np.unique(groups, return_index=True, return_inverse=True)
        leaders = first[own]
    is_leader = leaders == np.arange(n_rows)
    n_units = int(is_leader.sum())
    n_folds = min(n_folds, n_units)
    if ordered:
        fold = np.arange(n_units) * n_folds // n_units
    else:
        order = np.random.default_rng(random_state).permutation(n_units)
        if classes is not None:
            order = order[np.argsort(classes[is_leader][order], kind="stable")]
        fold = np.argsort(order) % n_folds
    fold = fold[np.cumsum(is_leader)[leaders] - 1]
    return [Split(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(n_folds)]


def fit_folds(
    rows: Rows,
    splits: Iterable[Split],
    max_components: int,
    *,
    scale: bool,
    weights: Floats | None = None,
) -> Iterator[Fold]:
    """Fit up to `max_components` to each split's training rows, leaving out null components.

    Missing values get the rough fit. A split whose training rows do not vary is skipped.
    """
    fitted, failure = False, None
    for train, test in splits:
        part = rows[train]
        columns = observed_columns(part)
        source = ArraySource(
            part if columns.all() else part[:, columns], None if weights is None else weights[train]
        )
        try:
            model, _ = fit_axes(
                source, Request(scale=scale, max_components=max_components, rough=True)
            )
        except ColumnError as error:
            failure = error
            continue
        fitted = True
        rank = int(np.count_nonzero(model.variances))
        yield Fold(rows, train, test, columns, model.truncated(rank))
    if failure and not fitted:
        raise failure


def observed_columns(rows: Rows) -> np.ndarray:
    """One bool a column: whether it holds any value."""
    if isinstance(rows, np.ndarray) and np.isnan(rows[0]).any():
        return np.asarray(~np.isnan(rows).all(axis=0))
    return np.ones(rows.shape[1], bool)
