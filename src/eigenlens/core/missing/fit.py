"""Fit a PCA to a table with missing values, from its observed cells."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.missing import em
from eigenlens.core.missing.conditional import Conditional, reciprocal, ridge_for
from eigenlens.core.missing.observed import Observed, informative_blocks, observe
from eigenlens.core.moments import Moments
from eigenlens.core.rank.rules import reach_share
from eigenlens.core.solvers.covariance import solve_moments
from eigenlens.core.solvers.finish import finish
from eigenlens.core.solvers.problem import ONE_PASS_TOLERANCE, Problem, Request
from eigenlens.core.solvers.select import solve
from eigenlens.core.source import ArraySource, MappedSource, Source
from eigenlens.errors import InputError
from eigenlens.messages import tr

_REFILL_RANK = 30
_ROUGH_ROUNDS = 3
_FEW_COLUMNS = 400
_HELD_CELLS = 20_000_000


def fit_with_missing(source: Source, request: Request, solver: str) -> Decomposition:
    observed = observe(source)
    if observed.n_rows < 2:
        raise InputError(
            tr("PCA needs at least 2 rows with an observed cell, and got 1 sample (row)")
        )
    if request.rough:
        return _fit_by_refilling(source, observed, request, solver, _ROUGH_ROUNDS)[0]
    if is_wide(observed):
        return _fit_across_rows(source, observed, request, solver)
    if em.is_affordable(observed):
        expected = em.expected_moments(source, observed)
        fitted, change = _fit_moments(expected.moments, request), expected.change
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


def _keeps_all(request: Request) -> bool:
    return request.n_components is None and request.max_components is None


def _fit_moments(moments: Moments, request: Request) -> Decomposition:
    problem = Problem(request, moments, ONE_PASS_TOLERANCE, full_rank=_keeps_all(request))
    return finish(solve_moments(problem))


def is_wide(observed: Observed) -> bool:
    """A round on the columns' covariance costs the cube of their number, however few the rows."""
    n_rows, n_columns = observed.n_rows, np.count_nonzero(observed.deviation)
    return bool(n_columns > max(_FEW_COLUMNS, 2 * n_rows) and n_rows * n_columns <= _HELD_CELLS)


def _fit_by_refilling(
    source: Source, observed: Observed, request: Request, solver: str, rounds: int
) -> tuple[Decomposition, float]:
    """For too many columns: EM on the leading factors alone, each round a fit of the filled rows.

    A filled cell lacks its own noise, which `_restored` puts back.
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
        conditional = _shrunken(model, observed, left)
        variances = model.variances
        if change < em.TOLERANCE:
            break
    divisor = standard if request.scale else np.ones(n_columns)
    gain = (standard / divisor) ** 2
    filled = _refilled(source, conditional, divisor)
    total = float(model.column_variances @ gain)
    return _fit_filled(filled, divisor, total, unseen * gain, request, solver), change


def _shrunken(model: Decomposition, observed: Observed, left: Floats) -> Conditional:
    """How to impute, given a model of the filled, standardised rows and the variances `left`.

    A row's own imputed cells shape the factors. Unless they are shrunk, by the noise's eigenvalue
    and EM's ridge, an unusual row confirms its own guesses and pushes them further every round.
    """
    deviation, floor = observed.deviation, model.noise_variance
    factors = model.components * np.sqrt(np.maximum(model.variances - floor, 0.0))[:, None]
    noise = np.maximum(1 - (factors**2).sum(axis=0), 0.0) + max(floor - left.mean(), 0.0)
    noise += ridge_for(np.full(len(noise), floor), observed.n_rows)
    mean = np.where(deviation > 0, model.mean * deviation, observed.mean)
    return Conditional.of_factors(mean, factors * deviation, np.sqrt(noise) * deviation)


def _fit_across_rows(
    source: Source, observed: Observed, request: Request, solver: str
) -> Decomposition:
    """For a wide table: the many columns show how the few rows resemble each other, so EM on the
    transposed table imputes a cell from the rest of its column."""
    pieces = source.reduce(lambda rows, weights: list(informative_blocks(rows, weights)), add)
    rows, weights = (np.concatenate(part) for part in zip(*pieces, strict=True))
    varying, deviation = observed.deviation > 0, observed.deviation
    columns = ((rows - observed.mean) * reciprocal(deviation)).T[varying]
    seen = ~np.isnan(columns).all(axis=0)
    across = fit_with_missing(ArraySource(columns[:, seen]), Request(), "auto")
    guesses = np.zeros(rows.shape)
    # With the whole ridge, as EM on the columns of a wide table would have it.
    shrunken = replace(across, n_rows=len(across.mean))
    guesses[np.ix_(seen, varying)] = shrunken.impute(columns[:, seen]).T
    rows = np.where(np.isnan(rows), observed.mean + guesses * deviation, rows)
    whole = _keeps_all(request) and em.is_affordable(observed)
    moments = Moments.of(rows, weights, diagonal=not whole)
    unseen = _lost_variance(deviation, moments.variance)
    if whole:
        scatter = moments.scatter + np.diag(unseen * moments.dof)
        model = _fit_moments(replace(moments, scatter=scatter), request)
    else:
        divisor = np.where(varying & request.scale, deviation, 1.0)
        filled = ArraySource(rows / divisor, None if (weights == 1).all() else weights)
        total = float((moments.variance / divisor**2).sum())
        model = _fit_filled(filled, divisor, total, unseen / divisor**2, request, solver)
    return replace(model, notes=across.notes)


def _lost_variance(deviation: Floats, filled: Floats) -> Floats:
    """How far each column's variance fell when it was filled. By chance some rise, and as many
    fall, so the total is the net one."""
    shares = (deviation > 0) - filled * reciprocal(deviation) ** 2
    fallen = np.maximum(shares, 0.0)
    return np.asarray(fallen * max(shares.sum(), 0.0) / (fallen.sum() or 1.0) * deviation**2)


def _fit_filled(
    filled: Source, divisor: Floats, total: float, unseen: Floats, request: Request, solver: str
) -> Decomposition:
    """Fit rows that are imputed and divided, and whose variance lacks `unseen` beside `total`."""
    share, plain = request.n_components, replace(request, scale=False)
    if isinstance(share, float):  # ask for enough to reach it even if none of the noise were kept
        enough = float(share * (1 + unseen.sum() / total) + 1e-3)
        plain = replace(plain, n_components=enough if enough < 1 else None)
    model = _restored(finish(solve(filled, plain, solver)), divisor, unseen)
    if isinstance(share, float):
        model = model.truncated(
            reach_share(model.variances, model.total_variance, share) or model.k
        )
    # With nearly every component kept, the lift must not explain more than all of a column.
    variances = np.maximum(
        model.column_variances, (model.loadings**2).sum(axis=0) * ~model.constant
    )
    return replace(model, column_variances=variances, scale=divisor if request.scale else None)


def _restored(model: Decomposition, divisor: Floats, unseen: Floats) -> Decomposition:
    """Give the columns their `unseen` variance. Noise favours no direction that the rows span, so
    each eigenvalue gains an equal part of it."""
    lift = unseen.sum() / min(model.n_rows - 1, np.count_nonzero(~model.constant))
    spectrum = model.spectrum
    return replace(
        model,
        variances=model.variances + lift * (model.variances > 0),
        spectrum=None if spectrum is None else spectrum + lift * (spectrum > 0),
        mean=model.mean * divisor,
        scale=divisor,
        column_variances=model.column_variances + unseen,
        total_variance=model.total_variance + unseen.sum(),
        noise_variance=model.noise_variance + lift * (model.noise_variance > 0),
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
