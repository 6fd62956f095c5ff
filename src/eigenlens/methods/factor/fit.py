"""Maximum-likelihood factor analysis, from the moments (Jöreskog, 1967).

Given the uniquenesses, the best loadings are eigenvectors of the correlation matrix scaled by them,
so only the uniquenesses are searched for. In those units the model is a probabilistic PCA whose
noise variance is 1, and it is stored as one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy.special import chdtrc

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.memory import require_memory
from eigenlens.core.missing.em import expected_moments
from eigenlens.core.missing.observed import observe
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose, fit_pca
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.core.rotation import ROTATIONS, Rotation
from eigenlens.core.solvers.finish import signs
from eigenlens.core.source import ArraySource
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError, MissingValuesError
from eigenlens.messages import tr, trn
from eigenlens.methods.preparation import in_range, is_complete, unit_projection
from eigenlens.methods.probabilistic.fit import LatentModel
from eigenlens.methods.truncated.fit import leading_singular_pairs

MIN_UNIQUENESS = 1e-6
MAX_STEPS = 300


@dataclass(frozen=True, eq=False)
class FactorFit:
    """`axes` is the Gaussian, `rotation.loadings` the standardised loadings, k by columns.

    `chi2` and its `dof` test that k factors are enough; `chi2` is None where there is no test.
    `likelihoods` holds the rows' log-likelihood after each step of the search.
    """

    score_prefix: ClassVar[str] = "F"

    axes: Decomposition
    rotation: Rotation
    uniquenesses: Floats
    chi2: float | None
    dof: int
    likelihoods: Floats
    notes: tuple[str, ...] = ()

    @property
    def k(self) -> int:
        return self.axes.k

    @property
    def p_value(self) -> float | None:
        return None if self.chi2 is None else float(chdtrc(self.dof, self.chi2))

    @property
    def deviations(self) -> Floats:
        """Each column's standard deviation, or 1 for a constant one."""
        return np.asarray(self.axes.divisor / np.sqrt(self.uniquenesses))

    @property
    def ratios(self) -> Floats:
        """Each factor's share of the standardised variance."""
        loadings = self.rotation.loadings
        explained = np.sum(self.rotation.correlations @ loadings * loadings, axis=1)
        return np.asarray(explained / np.sum(~self.axes.constant))

    def scores(self, rows: Rows) -> Floats:
        """Regression scores: each factor's expected value given the row's observed cells."""
        return self._projection(rows, LatentModel(self.axes).impute)

    def rebuild(self, scores: Floats) -> Floats:
        return np.asarray(scores @ (self.rotation.loadings * self.deviations) + self.axes.mean)

    @cached_property
    def _projection(self) -> Projection:
        return unit_projection(self.axes, self.rotation.scores(LatentModel(self.axes).to_latent).T)


def fit_factors(
    rows: Rows,
    n_components: NComponents = None,
    *,
    rotation: str | None = None,
    max_components: int | None = None,
    max_iter: int = MAX_STEPS,
    random_state: int = 0,
) -> FactorFit:
    """Fit rows. Without `n_components`, each correlation eigenvalue above 1 gives a factor."""
    n_components = checked_n_components(n_components)
    max_iter = int(in_range("max_iter", max_iter, 1))
    if rotation is not None and rotation not in ROTATIONS:
        raise InputError(
            tr(
                "rotation must be one of {rotations}; got {rotation!r}",
                rotations=", ".join(ROTATIONS),
                rotation=rotation,
            )
        )
    principal = _principal(rows)
    whole = principal(None)
    varying = ~whole.constant
    k = (
        n_components
        if isinstance(n_components, int) and n_components <= whole.k
        else principal(n_components or "kaiser").k
    )
    if not isinstance(n_components, int):
        k = min(k, _max_identified(int(varying.sum())))
    k = min(k, max_components or k)
    root = whole.loadings[np.ix_(whole.variances > 0, varying)]
    with single_threaded_blas():  # NumPy's and SciPy's BLAS take turns, and would fight for cores
        unique, objectives = _maximum_likelihood(root, k, max_iter, random_state)
        values, vectors = _leading(root, unique, k, random_state)
    uniquenesses = np.ones(len(varying))
    uniquenesses[varying] = unique
    axes = _as_gaussian(whole, values, vectors, uniquenesses, k)
    loadings = axes.components * np.sqrt(np.outer(axes.variances - 1, uniquenesses))
    dof = _free(len(unique), k)
    chi2 = _bartlett(whole, objectives[-1], k) if dof > 0 else None
    notes = _notes(unique, len(objectives) < max_iter, k, dof)
    likelihoods = _likelihoods(whole, objectives)
    return FactorFit(
        axes, _rotated(loadings, rotation), uniquenesses, chi2, dof, likelihoods, notes
    )


def _principal(rows: Rows) -> Callable[[NComponents], Decomposition]:
    """Standardised PCAs of the rows: from their moments, which a wide table cannot afford."""
    if rows.shape[0] < rows.shape[1] and is_complete(rows):
        return partial(fit_pca, np.asarray(rows, np.float64), scale=True)
    require_memory(
        48 * rows.shape[1] ** 2, tr("factor analysis"), tr("use fewer columns, or plain PCA")
    )
    try:
        moments = Moments.of(rows)
    except MissingValuesError:
        moments = expected_moments(ArraySource(rows), observe(ArraySource(rows))).moments
    return partial(decompose, moments, scale=True)


def _leading(
    root: Floats, uniquenesses: Floats, k: int, random_state: int
) -> tuple[Floats, Floats]:
    """Eigenpairs of the correlation matrix, `root.T @ root`, in units of the unique parts."""
    values, vectors = leading_singular_pairs(
        root / np.sqrt(uniquenesses), lambda _: k, k, random_state
    )
    return np.maximum(values, 1.0), vectors


def _maximum_likelihood(
    root: Floats, k: int, max_iter: int, random_state: int
) -> tuple[Floats, Floats]:
    """The uniquenesses, and after each step ln det of the model + trace(model⁻¹ correlation)."""
    from scipy.optimize import minimize

    def objective(logs: Floats) -> tuple[float, Floats]:
        unique = np.exp(logs)
        values, vectors = _leading(root, unique, k, random_state)
        value = np.sum(logs + 1 / unique) + np.sum(np.log(values) - values + 1)
        return float(value), 1 - 1 / unique + (values - 1) @ vectors**2

    path = []
    best = minimize(
        objective,
        np.log(np.clip(1 - np.sum(root[:k] ** 2, axis=0), 0.01, 1)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(np.log(MIN_UNIQUENESS), 0.0)] * root.shape[1],
        callback=lambda intermediate_result: path.append(intermediate_result.fun),
        options={"maxiter": max_iter, "ftol": 1e-15, "gtol": 1e-7, "maxcor": 30, "maxls": 8},
    )
    return np.exp(best.x), np.array(path or [best.fun])


def _likelihoods(whole: Decomposition, objectives: Floats) -> Floats:
    units = whole.divisor[~whole.constant] * np.sqrt(2 * np.pi * whole.dof / whole.n_rows)
    return np.asarray(-whole.n_rows * (objectives / 2 + np.log(units).sum()))


def _as_gaussian(
    whole: Decomposition, values: Floats, vectors: Floats, uniquenesses: Floats, k: int
) -> Decomposition:
    varying = ~whole.constant
    components = np.zeros((k, len(varying)))
    components[: len(vectors), varying] = vectors
    components *= signs(components * np.sqrt(uniquenesses))[:, None]
    return replace(
        whole,
        scale=whole.divisor * np.sqrt(uniquenesses),
        components=components,
        variances=np.pad(values, (0, k - len(values)), constant_values=1.0),
        noise_variance=1.0,
        total_variance=float(np.sum(varying / uniquenesses)),
        column_variances=varying / uniquenesses,
        spectrum=None,
    )


def _rotated(loadings: Floats, method: str | None) -> Rotation:
    """Largest factor first, each with its largest loading positive."""
    turned = ROTATIONS[method](loadings) if method else Rotation(loadings, np.eye(len(loadings)))
    order = np.argsort(-np.sum(turned.loadings**2, axis=1), kind="stable")
    flips = signs(turned.loadings[order])
    return Rotation(turned.loadings[order] * flips[:, None], turned.matrix[:, order] * flips)


def _free(n_columns: int, k: int) -> int:
    """How many more correlations there are than parameters."""
    return ((n_columns - k) ** 2 - n_columns - k) // 2


def _max_identified(n_columns: int) -> int:
    return max((k for k in range(1, n_columns) if _free(n_columns, k) >= 0), default=1)


def _bartlett(whole: Decomposition, objective: float, k: int) -> float | None:
    """The likelihood ratio against any correlation matrix, which must be of full rank."""
    n_columns = int(np.sum(~whole.constant))
    spectrum = whole.spectrum
    if spectrum is None or np.count_nonzero(spectrum) < n_columns:
        return None
    discrepancy = max(objective - np.log(spectrum).sum() - n_columns, 0.0)
    return float(max(whole.dof - (2 * n_columns + 5) / 6 - 2 * k / 3, 0.0) * discrepancy)


def _notes(uniquenesses: Floats, converged: bool, k: int, dof: int) -> tuple[str, ...]:
    notes = []
    if dof < 0:
        notes.append(
            trn(
                "{n_columns} columns cannot determine {n} factor: other loadings fit as well. Use "
                "fewer factors, more columns, or PCA.",
                "{n_columns} columns cannot determine {n} factors: other loadings fit as well. "
                "Use fewer factors, more columns, or PCA.",
                k,
                n_columns=len(uniquenesses),
            )
        )
    if exact := int(np.sum(uniquenesses < 100 * MIN_UNIQUENESS)):
        notes.append(
            trn(
                "{n} column has next to no unique variance (a Heywood case), so a factor copies "
                "it. Look for duplicated or derived columns, or use fewer factors.",
                "{n} columns have next to no unique variance (a Heywood case), so a factor copies "
                "them. Look for duplicated or derived columns, or use fewer factors.",
                exact,
            )
        )
    if not converged:
        notes.append(tr("The likelihood was still rising when the search reached its last step."))
    return tuple(notes)
