"""Folds that each leave out one row, without a pass over the table for each."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import Fold, Split, fit_folds
from eigenlens.core.solvers.covariance import solve_moments
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import ONE_PASS_TOLERANCE, Problem, Request
from eigenlens.errors import ColumnError

_N_GROUPS = 5
_FEW_ROWS = 50  # up to here a fifth of the rows is missed, and a whole fit for each is cheap


def leave_out_each(
    rows: Rows, turns: np.ndarray, max_components: int, *, scale: bool, weights: Floats | None
) -> Iterator[Fold]:
    """A fold for each of the rows at the positions `turns`.

    Missing values are imputed once for each fifth of the turns, by a model that saw none of them.
    """
    request, n_rows = Request(scale=scale, max_components=max_components), rows.shape[0]
    if is_sparse(rows) or n_rows <= _FEW_ROWS:
        yield from _refitted(rows, turns, request, weights)
    elif not np.isnan(rows).any():
        yield from _complete_folds(rows, turns, request, weights)
    else:
        groups = [_holding_out(turns[i::_N_GROUPS], n_rows) for i in range(_N_GROUPS)]
        for group in fit_folds(rows, groups, max_components, scale=True, weights=weights):
            filled = np.zeros(rows.shape)
            filled[:, group.columns] = group.model.impute(rows[:, group.columns])
            folds = _complete_folds(filled, group.test, request, weights)
            yield from (replace(fold, rows=rows) for fold in folds)


def _holding_out(test: np.ndarray, n_rows: int) -> Split:
    return Split(np.delete(np.arange(n_rows), test), test)


def _refitted(
    rows: Rows, turns: np.ndarray, request: Request, weights: Floats | None
) -> Iterator[Fold]:
    splits = (_holding_out(turn, rows.shape[0]) for turn in turns[:, None])
    k = request.max_components or rows.shape[1]
    return fit_folds(rows, splits, k, scale=request.scale, weights=weights)


def _complete_folds(
    rows: Floats, turns: np.ndarray, request: Request, weights: Floats | None
) -> Iterator[Fold]:
    """Halve the turns again and again, and merge each half's moments into those of the other's.

    Subtracting a row from the whole would be shorter, and leave only rounding after a wild one.
    """
    n_rows, n_columns = rows.shape
    if n_rows < n_columns:
        yield from _refitted(rows, turns, request, weights)
        return

    def moments(positions: np.ndarray) -> Moments:
        return Moments.of(rows[positions], None if weights is None else weights[positions])

    def folds(turns: np.ndarray, others: Moments) -> Iterator[Fold]:
        if len(turns) > 1:
            first, second = np.array_split(turns, 2)
            yield from folds(first, others.merge(moments(second)))
            yield from folds(second, others.merge(moments(first)))
            return
        with suppress(ColumnError):  # nothing varies without this row
            model = finish(solve_moments(Problem(request, others, ONE_PASS_TOLERANCE)))
            model = model.truncated(int(np.count_nonzero(model.variances)))
            yield Fold(rows, *_holding_out(turns, n_rows), np.ones(n_columns, bool), model)

    yield from folds(turns, moments(_holding_out(turns, n_rows).train))
