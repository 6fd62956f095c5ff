"""Maximum-likelihood factor analysis, from the moments (Jöreskog, 1967).

Given the uniquenesses, the best loadings are eigenvectors of the correlation matrix scaled by them,
so only the uniquenesses are searched for. In those units the model is a probabilistic PCA whose
noise variance is 1, and it is stored as one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import wanted_eigenpairs
from eigenlens.core.gaps import expected_moments
from eigenlens.core.memory import require_memory
from eigenlens.core.moments import Moments
from eigenlens.core.observed import observe
from eigenlens.core.pca import decompose
from eigenlens.core.rotation import ROTATIONS, Rotation
from eigenlens.core.rules import Keep, checked_keep
from eigenlens.core.solvers.finish import signs
from eigenlens.core.source import ArraySource
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import GapsError, InputError
from eigenlens.methods.probabilistic import LatentModel

LEAST_UNIQUENESS = 1e-6
_MOST_STEPS = 300


@dataclass(frozen=True, eq=False)
class FactorFit:
    """`axes` is the Gaussian, `rotation.loadings` the standardised loadings, k by columns.

    `chi2` and its `dof` test that k factors are enough; `chi2` is None where there is no test.
    """

    axes: Decomposition
    rotation: Rotation
    uniquenesses: Floats
    chi2: float | None
    dof: int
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
        return self.rotation.scores(LatentModel(self.axes).scores(rows))

    def rebuild(self, scores: Floats) -> Floats:
        return np.asarray(scores @ (self.rotation.loadings * self.deviations) + self.axes.mean)


def fit_factors(
    rows: Rows, keep: Keep = None, *, rotation: str | None = None, max_components: int | None = None
) -> FactorFit:
    """Fit rows. Without `keep`, there are as many factors as correlation eigenvalues above 1."""
    keep = checked_keep(keep)
    if rotation is not None and rotation not in ROTATIONS:
        raise InputError(f"rotation must be one of {', '.join(ROTATIONS)}; got {rotation!r}")
    require_memory(48 * rows.shape[1] ** 2, "factor analysis", "use fewer columns, or plain PCA")
    try:
        moments = Moments.of(rows)
    except GapsError:
        moments = expected_moments(ArraySource(rows), observe(ArraySource(rows))).moments
    return factors_of(moments, keep, rotation, max_components)


def factors_of(
    moments: Moments, keep: Keep, rotation: str | None = None, max_components: int | None = None
) -> FactorFit:
    """Fit from a summary alone."""
    start = decompose(moments, keep or "kaiser", scale=True, max_components=max_components)
    varying = ~start.constant
    n_varying = int(varying.sum())
    k = start.k if isinstance(keep, int) else min(start.k, _most_identified(n_varying))
    gain = 1 / start.divisor[varying]
    correlation = moments.covariance[np.ix_(varying, varying)] * gain * gain[:, None]
    guess = 1 - np.sum(start.loadings[:k, varying] ** 2, axis=0)
    with single_threaded_blas():  # NumPy's and SciPy's BLAS take turns, and would fight for cores
        unique, objective, converged = _most_likely(correlation, min(k, n_varying), guess)
    uniquenesses = np.ones(len(varying))
    uniquenesses[varying] = unique
    axes = _as_gaussian(start, correlation, uniquenesses, k)
    loadings = axes.components * np.sqrt(np.outer(axes.variances - 1, uniquenesses))
    dof = _free(n_varying, k)
    chi2 = _bartlett(start, objective, k) if dof > 0 else None
    notes = _notes(unique, converged, k, dof)
    return FactorFit(axes, _rotated(loadings, rotation), uniquenesses, chi2, dof, notes)


def _leading(correlation: Floats, uniquenesses: Floats, k: int) -> tuple[Floats, Floats]:
    gain = 1 / np.sqrt(uniquenesses)
    values, vectors = wanted_eigenpairs(correlation * gain * gain[:, None], lambda _: k)
    return np.maximum(values[: len(vectors)], 1.0), vectors


def _most_likely(correlation: Floats, k: int, guess: Floats) -> tuple[Floats, float, bool]:
    """The uniquenesses, ln det of the model plus trace(model⁻¹ correlation), and convergence."""
    from scipy.optimize import minimize

    def objective(logs: Floats) -> tuple[float, Floats]:
        unique = np.exp(logs)
        values, vectors = _leading(correlation, unique, k)
        value = np.sum(logs + 1 / unique) + np.sum(np.log(values) - values + 1)
        return float(value), 1 - 1 / unique + (values - 1) @ vectors**2

    best = minimize(
        objective,
        np.log(np.clip(guess, 0.01, 1)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(np.log(LEAST_UNIQUENESS), 0.0)] * len(correlation),
        options={"maxiter": _MOST_STEPS, "ftol": 1e-15, "gtol": 1e-7, "maxcor": 30, "maxls": 8},
    )
    return np.exp(best.x), float(best.fun), bool(best.status != 1)


def _as_gaussian(
    start: Decomposition, correlation: Floats, uniquenesses: Floats, k: int
) -> Decomposition:
    varying = ~start.constant
    values, vectors = _leading(correlation, uniquenesses[varying], min(k, len(correlation)))
    components = np.zeros((k, len(varying)))
    components[: len(vectors), varying] = vectors
    components *= signs(components * np.sqrt(uniquenesses))[:, None]
    return replace(
        start,
        scale=start.divisor * np.sqrt(uniquenesses),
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


def _most_identified(n_columns: int) -> int:
    return max((k for k in range(1, n_columns) if _free(n_columns, k) >= 0), default=1)


def _bartlett(start: Decomposition, objective: float, k: int) -> float | None:
    """The likelihood ratio against any correlation matrix, which must be of full rank."""
    n_columns, spectrum = int(np.sum(~start.constant)), start.spectrum
    if spectrum is None or np.count_nonzero(spectrum) < n_columns:
        return None
    discrepancy = max(objective - np.log(spectrum).sum() - n_columns, 0.0)
    return float(max(start.dof - (2 * n_columns + 5) / 6 - 2 * k / 3, 0.0) * discrepancy)


def _notes(uniquenesses: Floats, converged: bool, k: int, dof: int) -> tuple[str, ...]:
    notes = []
    if dof < 0:
        notes.append(
            f"{len(uniquenesses)} columns cannot determine {k} factor(s): other loadings fit as "
            "well. Use fewer factors, more columns, or PCA."
        )
    if exact := int(np.sum(uniquenesses < 100 * LEAST_UNIQUENESS)):
        notes.append(
            f"{exact} column(s) have next to no unique variance (a Heywood case), so a factor "
            "copies them. Look for duplicated or derived columns, or use fewer factors."
        )
    if not converged:
        notes.append(f"The likelihood was still rising after {_MOST_STEPS} steps.")
    return tuple(notes)
