"""Fit a PCA: from a source or from a summary to a `Decomposition`."""

from dataclasses import replace

import numpy as np

from eigenlens.core.axes import fit_axes
from eigenlens.core.blocks import Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.moments import Moments
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.core.rank.holdout import holdout_count
from eigenlens.core.rank.recommend import affordable_count, kept_by_rule, needs_whole_model
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.core.solvers.covariance import solve_moments
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import ONE_PASS_TOLERANCE, Problem, Request
from eigenlens.core.source import ArraySource, Source

_SAMPLE_CELLS = 4_000_000


def fit_pca(
    data: Source | Rows,
    n_components: NComponents = None,
    *,
    scale: bool = False,
    max_components: int | None = None,
    solver: str = "auto",
    random_state: int = 0,
    rough: bool = False,
) -> Decomposition:
    """Fit a source or an array, to the accuracy that `solvers.problem` states.

    >>> import numpy as np
    >>> fit_pca(np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]), 1).components
    array([[0.6, 0.8]])
    """
    request = Request(
        checked_n_components(n_components), scale, max_components, random_state, rough
    )
    return fit_request(data, request, solver)[0]


def fit_request(
    data: Source | Rows, request: Request, solver: str = "auto"
) -> tuple[Decomposition, Moments | None]:
    """Fit, and also return the data's moments if the route formed them exactly."""
    source: Source = ArraySource(data) if hasattr(data, "shape") else data
    if needs_whole_model(request.n_components, scale=request.scale, n_columns=source.n_columns):
        whole, summary = fit_whole(source, request, solver)
        rule = str(request.n_components)
        # Only complete rows leave a summary.
        rows = _leading_rows(source) if summary is None and rule == "auto" else None
        return kept_by_rule(whole, rule, request.max_components, rows), summary
    if request.n_components in ("cv", "loo") and isinstance(source, ArraySource):
        k = holdout_count(
            source.rows,
            str(request.n_components),
            scale=request.scale,
            max_components=request.max_components,
            weights=source.weights,
            random_state=request.random_state,
        )
        request = replace(request, n_components=k)
    return fit_axes(source, request, solver)


def _leading_rows(source: Source) -> Rows:
    """All the rows of an array, and the first of a stream."""
    if isinstance(source, ArraySource):
        weights = source.weights
        return source.rows if weights is None else source.rows[np.flatnonzero(weights)]
    height = min(SAMPLE_ROWS, _SAMPLE_CELLS // source.n_columns)
    return source.reduce(
        lambda rows, _: dense(rows[:height]), lambda a, b: np.vstack([a, b[: height - len(a)]])
    )


def fit_whole(
    source: Source, request: Request, solver: str = "auto"
) -> tuple[Decomposition, Moments | None]:
    """Fit every component, whatever k the request names; of a huge table, the leading ones."""
    count = affordable_count(source) or source.n_columns
    return fit_axes(source, replace(request, n_components=None, max_components=count), solver)


def decompose(
    moments: Moments,
    n_components: NComponents = None,
    *,
    scale: bool = False,
    max_components: int | None = None,
) -> Decomposition:
    """Fit from a summary alone. Eigenvalues err by at most 1e-12 of the largest."""
    if needs_whole_model(n_components, scale=scale, n_columns=len(moments.mean)):
        return kept_by_rule(decompose(moments, scale=scale), str(n_components), max_components)
    request = Request(checked_n_components(n_components), scale, max_components)
    return finish(solve_moments(Problem(request, moments, ONE_PASS_TOLERANCE)))
