"""Rank the rows of an analysis by the mean of their scores, weighted by shares of the variance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.brief import brief
from eigenlens.core.pca import fit_pca
from eigenlens.core.rotation import rotate, sum_signs
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.interface import Dataset, Embedding, MethodParams
from eigenlens.methods.scoring import score_table
from eigenlens.methods.solution import FactorSolution, factor_solution, pca_solution, solution_of
from eigenlens.report.language import KeepsLanguage
from eigenlens.table.table import Table, joined
from eigenlens.tasks.rank.composite import Composite, rank_among
from eigenlens.tasks.rank.resampling import RankIntervals, resample_ranks

RANKING_SHARE = 0.85
"""The share of the variance that rankings customarily keep."""
_MAX_LISTED = 1000
_MIN_AGREEMENT = 0.5  # a quarter of the loadings, by size, oppose the rest
_MIN_WEIGHT = 0.1  # of the largest: a smaller one is as good as none
_SEARCH_COST = 4000  # what the searches of a fit cost, for each column and squared component


@brief
@dataclass(frozen=True, eq=False)
class Ranking(KeepsLanguage):
    """The ranked rows, best first: all of them, or the top of a table too long to hold.

    Attributes
    ----------
    table, places : those rows, and their positions in the whole table
    scores, composite, rank : their final scores, the weighted mean of these, and its rank
    intervals : how far each rank moves under resampling; None where that was not done
    solution, labels : the components, and what the indicators are called
    directions : -1 for each indicator that was reversed, and 1 for the others
    step : what ranks new rows
    """

    table: Table
    places: np.ndarray
    scores: Floats
    composite: Floats
    rank: np.ndarray
    intervals: RankIntervals | None
    solution: FactorSolution
    labels: Sequence[str]
    directions: Floats
    step: Composite

    @property
    def n_ranked(self) -> int:
        return len(self.step.fitted)

    @property
    def weights(self) -> Floats:
        """Each component's weight in the composite."""
        return _weights(self.solution, self.directions)

    @property
    def indicator_weights(self) -> Floats:
        """What one standard deviation more of each indicator adds to the composite."""
        return np.asarray(self.weights @ self.solution.coefficients)

    @property
    def arbitrary(self) -> list[int]:
        """The components whose loadings so cancel that neither end is the better one."""
        loadings = self.solution.standard_loadings
        net, gross = np.abs(loadings @ self.directions), np.abs(loadings).sum(axis=1)
        return np.flatnonzero(net < _MIN_AGREEMENT * gross).tolist()

    @property
    def contrary(self) -> list[int]:
        """The indicators on which a better value lowers the composite."""
        weights = self.indicator_weights * self.directions
        return np.flatnonzero(weights < -_MIN_WEIGHT * np.abs(weights).max()).tolist()


def rank_rows(
    data: Dataset, rows: DiagnosticSample, embedding: Embedding[object], params: MethodParams
) -> Ranking:
    """Rank every row that has scores."""
    solution, directions = solution_of(embedding), params.directions(embedding.columns)
    assert solution is not None
    weights = _weights(solution, directions) @ solution.from_scores
    most = _MAX_LISTED if rows.sampled else None
    composites, leaders, start = [], [], 0
    for table, scores in _scored(data, rows, embedding):
        composites.append(scores @ weights)
        top = _best(composites[-1], most)
        leaders.append((table.take(top), scores[top], start + top))
        start += table.n_rows
    tables, leading_scores, positions = zip(*leaders, strict=True)
    everyone, places = np.concatenate(composites), np.concatenate(positions)
    top = _best(everyone[places], most)
    table, composite = joined(tables).take(top), everyone[places[top]]
    step = Composite(weights, np.sort(everyone[~np.isnan(everyone)]))
    return Ranking(
        table,
        places[top],
        np.concatenate(leading_scores)[top] @ solution.from_scores.T,
        composite,
        rank_among(composite, step.fitted),
        None if rows.sampled else _intervals(table, solution, embedding.result, params),
        solution,
        params.labels(table),
        directions,
        step,
    )


def _weights(solution: FactorSolution, directions: Floats) -> Floats:
    signs = sum_signs(solution.loadings * directions)
    return np.asarray(signs * solution.shares / solution.shares.sum())


def _scored(
    data: Dataset, rows: DiagnosticSample, embedding: Embedding[object]
) -> Iterator[tuple[Table, Floats]]:
    if rows.sampled and embedding.model is not None:
        for batch in data.stream.batches(data.progress):
            yield batch, score_table(embedding.model, batch)
    else:
        yield rows.sample, embedding.scores


def _best(composites: Floats, most: int | None) -> np.ndarray:
    """The positions of the highest, in order, without those of unscored rows."""
    order = np.argsort(-composites, kind="stable")
    return order[: np.count_nonzero(~np.isnan(composites))][:most]


def _intervals(
    table: Table, solution: FactorSolution, result: object, params: MethodParams
) -> RankIntervals | None:
    k, n_columns = solution.loadings.shape
    cost = _SEARCH_COST * k**2 * n_columns * (solution.rotation is not None)
    if isinstance(result, FactorResult):
        cost += _SEARCH_COST * n_columns**2 * (10 if params.correlation == "polychoric" else 1)
    directions = params.directions(table.columns)
    refit = partial(_refitted_weights, k=k, result=result, params=params, directions=directions)
    filled = solution.axes.impute(table.values)
    # Filling in is slow to repeat, but its values are no ordered answers.
    rows = dense(table.values) if params.correlation == "polychoric" else filled
    return resample_ranks(rows, filled, refit, cost)


def _refitted_weights(
    rows: Floats, k: int, result: object, params: MethodParams, directions: Floats
) -> Floats:
    """The composite of the same analysis of other rows, as weights on columns in their units."""
    if isinstance(result, FactorResult):
        factors = fit_factors(rows, k, **params.factor_options)
        solution = factor_solution(factors, rotated=False)
    else:
        fit = fit_pca(rows, k, scale=params.scale)
        rotation = rotate(fit.loadings, params.rotation) if params.rotation else None
        solution = pca_solution(fit, rotation, fit.variances)
    return safe_divide(_weights(solution, directions) @ solution.coefficients, solution.deviations)
