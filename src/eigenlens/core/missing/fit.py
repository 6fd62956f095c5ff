"""Fit a PCA to a table with missing values, from its observed cells."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing import em
from eigenlens.core.missing.conditional import Conditional
from eigenlens.core.missing.observed import Observed, informative_blocks, observe
from eigenlens.core.solvers.covariance import solve_moments
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import ONE_PASS_TOLERANCE, Problem, Request
from eigenlens.core.solvers.select import solve
from eigenlens.core.source import ArraySource, MappedSource, Source
from eigenlens.errors import InputError
from eigenlens.messages import tr

_REFILL_RANK = 30
_ROUGH_ROUNDS = 3


def fit_with_missing(source: Source, request: Request, solver: str) -> Decomposition:
    observed = observe(source)
    if observed.n_rows < 2:
        raise InputError(
            tr("PCA needs at least 2 rows with an observed cell, and got 1 sample (row)")
        )
    if request.rough:
        return _fit_by_refilling(source, observed, request, solver, _ROUGH_ROUNDS)[0]
    if em.is_affordable(observed):
        expected = em.expected_moments(source, observed)
        everything = request.n_components is None and request.max_components is None
        problem = Problem(request, expected.moments, ONE_PASS_TOLERANCE, full_rank=everything)
        fitted = finish(solve_moments(problem))
        change = expected.change
    else:
        fitted, change = _fit_by_refilling(source, observed, request, solver, em.MAX_ROUNDS)
    if change > em.TOLERANCE:
        note = tr(
            "The fit to the observed cells had not converged after {max_rounds} rounds: the last "
            "still moved it by {change:.1g}. Leave out columns that are mostly missing.",
            max_rounds=em.MAX_ROUNDS,
            change=change,
        )
        fitted = replace(fitted, notes=(note,))
    return fitted


def _fit_by_refilling(
    source: Source, observed: Observed, request: Request, solver: str, rounds: int
) -> tuple[Decomposition, float]:
    """For too many columns: EM on the leading factors alone, each round a fit of the filled rows.

    A filled cell lacks its own noise. That is added to the column's variance, and to no component.
    """
    n_columns = source.n_columns
    standard = np.where(observed.deviation > 0, observed.deviation, 1.0)
    rank = max(1, min(_REFILL_RANK, observed.n_rows // 4, n_columns // 4))
    conditional = Conditional(observed.mean, observed.deviation, np.zeros((1, n_columns)))
    variances: Floats = np.zeros(rank)
    change, unseen = np.inf, np.zeros(n_columns)
    for _ in range(rounds):
        model = finish(solve(_refilled(source, conditional, standard), Request(rank)))
        left = np.maximum(model.column_variances - (model.loadings**2).sum(axis=0), 0.0)
        unseen = left * (observed.n_rows / observed.count - 1)
        change = float(np.abs(model.variances - variances).max() / model.variances[0])
        conditional = _restored(model, standard, unseen).conditional
        variances = model.variances
        if change < em.TOLERANCE:
            break
    divisor = standard if request.scale else np.ones(n_columns)
    filled = _refilled(source, conditional, divisor)
    model = finish(solve(filled, replace(request, scale=False), solver))
    model = _restored(model, divisor, unseen * (standard / divisor) ** 2)
    return (model if request.scale else replace(model, scale=None)), change


def _restored(model: Decomposition, divisor: Floats, unseen: Floats) -> Decomposition:
    discarded = max(min(model.n_rows, len(unseen)) - model.k, 1)
    return replace(
        model,
        mean=model.mean * divisor,
        scale=divisor,
        column_variances=model.column_variances + unseen,
        total_variance=model.total_variance + unseen.sum(),
        noise_variance=model.noise_variance + unseen.sum() / discarded,
    )


def _refilled(source: Source, conditional: Conditional, divisor: Floats) -> Source:
    fill = partial(_fill, conditional, divisor)
    if isinstance(source, ArraySource):
        return ArraySource(*fill(source.rows, source.weights))
    return MappedSource(source, fill)


def _fill(
    conditional: Conditional, divisor: Floats, rows: Rows, weights: Floats | None
) -> tuple[Floats, Floats | None]:
    pairs = [(conditional.fill(b) / divisor, w) for b, w in informative_blocks(rows, weights)]
    blocks, kept = zip(*pairs, strict=True)
    return np.vstack(blocks), None if weights is None else np.concatenate(kept)
