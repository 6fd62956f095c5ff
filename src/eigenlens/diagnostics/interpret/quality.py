"""How well each variable and row is represented, and how much it shapes each component.

The definitions are those of FactoMineR, except that shares run from 0 to 1 and variances divide by
n - 1, which makes scores smaller than its coordinates by √((n - 1) / n).
"""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition


@brief
@dataclass(frozen=True, eq=False)
class VariableQuality:
    """Each is k by columns. `cos2` is the share of a column's variance that a component holds,
    and `contributions` the share of a component that a column makes."""

    loadings: Floats
    correlations: Floats
    cos2: Floats
    contributions: Floats


@brief
@dataclass(frozen=True, eq=False)
class RowQuality:
    """Each is rows by k, but for `distances`: those from the centre in all dimensions."""

    scores: Floats
    cos2: Floats
    contributions: Floats
    distances: Floats


def variable_quality(model: Decomposition, loadings: Floats | None = None) -> VariableQuality:
    """Measure the columns against the model's loadings, or against rotated ones."""
    loadings = model.loadings if loadings is None else loadings
    correlations = safe_divide(loadings, np.sqrt(model.column_variances))
    squares = loadings**2
    contributions = safe_divide(squares, squares.sum(axis=1, keepdims=True))
    return VariableQuality(loadings, correlations, correlations**2, contributions)


def row_quality(model: Decomposition, rows: Rows, weights: Floats | None = None) -> RowQuality:
    """Measure rows, fitted or supplementary. The fitted rows' contributions sum to 1."""
    scores = model.scores(rows).astype(np.float64)
    squares = scores**2
    sizes = squares.sum(axis=1) + model.squared_errors(rows)[0]
    weighted = squares if weights is None else squares * weights[:, None]
    contributions = safe_divide(weighted, model.variances * model.dof)
    return RowQuality(scores, safe_divide(squares, sizes[:, None]), contributions, np.sqrt(sizes))


def score_correlations(rows: Rows, scores: Floats) -> Floats:
    """k by columns: each column's correlation with each score. An empty cell is average."""
    placed = np.flatnonzero(np.isfinite(scores).all(axis=1))
    cells = np.ma.masked_invalid(dense(rows[placed]))
    cells, points = (cells - cells.mean(axis=0)).filled(0.0), scores[placed]
    points = points - points.mean(axis=0)
    sizes = np.outer(np.linalg.norm(points, axis=0), np.linalg.norm(cells, axis=0))
    return safe_divide(points.T @ cells, sizes)


def safe_divide(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, and zero where the whole is zero."""
    zeros = np.zeros(np.broadcast_shapes(np.shape(part), np.shape(whole)))
    return np.asarray(np.divide(part, whole, zeros, where=whole != 0))
