"""Find the principal axes of a source by whichever route its values allow.

The number of components is a count, a share or a rule on the spectrum. Rules that refit the rows
are built on this module, and `core.pca` on both.
"""

from dataclasses import replace

import numpy as np

from eigenlens.core.blocks import Rows, dense, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing.fit import fit_with_missing
from eigenlens.core.moments import Moments
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import Request
from eigenlens.core.solvers.select import solve
from eigenlens.core.source import ArraySource, Source
from eigenlens.errors import MissingValuesError, RangeError


def fit_axes(
    source: Source, request: Request, solver: str = "auto"
) -> tuple[Decomposition, Moments | None]:
    """Fit, and also return the data's moments if the route formed them exactly."""
    try:
        solution = solve(source, request, solver)
    except MissingValuesError:
        if isinstance(source, ArraySource) and is_sparse(source.rows):
            raise
        return fit_with_missing(source, request, solver), None
    except RangeError:
        if not (request.scale and isinstance(source, ArraySource)):
            raise
        return _fit_in_safe_units(source, request, solver), None
    return finish(solution), solution.summary


def _fit_in_safe_units(source: ArraySource, request: Request, solver: str) -> Decomposition:
    """A scaled model does not depend on units, so take powers of two that can be squared."""
    rows: Rows = source.rows if is_sparse(source.rows) else dense(source.rows)
    largest = dense(abs(rows).max(axis=0)).ravel()
    units = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    rows = rows.multiply(1 / units).tocsr() if is_sparse(rows) else rows / units
    fitted = finish(solve(ArraySource(rows, source.weights), request, solver))
    scale = np.where(fitted.constant, 1.0, fitted.divisor * units)
    return replace(fitted, mean=fitted.mean * units, scale=scale)
