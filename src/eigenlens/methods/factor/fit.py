"""Factor analysis, from the moments.

In units of each column's unique part the model is a probabilistic PCA whose noise variance is 1,
and it is stored as one.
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
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.missing.em import expected_moments
from eigenlens.core.missing.fit import is_wide
from eigenlens.core.missing.observed import observe
from eigenlens.core.moments import Moments
from eigenlens.core.pca import decompose, fit_pca
from eigenlens.core.projection import Projection
from eigenlens.core.rank.rules import NComponents, checked_n_components
from eigenlens.core.rotation import Rotation, check_rotation, rotate
from eigenlens.core.solvers.finish import signs
from eigenlens.core.source import ArraySource
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError, MissingValuesError, check_choice
from eigenlens.messages import setting, tr, trn
from eigenlens.methods.factor.extraction import EXTRACTIONS, MIN_UNIQUENESS, Extraction
from eigenlens.methods.factor.polychoric import polychoric, positive_definite
from eigenlens.methods.preparation import in_range, is_complete, spanned, unit_projection
from eigenlens.methods.probabilistic.fit import LatentModel

MAX_STEPS = 300
CORRELATIONS = ("pearson", "polychoric")
_MAX_PAF_COLUMNS = 1000
_MAX_WIDE_WORK = 1e7  # columns times the square of the factors: what a step of a rotation costs


@dataclass(frozen=True, eq=False)
class FactorFit:
    """`axes` is the Gaussian, `rotation.loadings` the standardised loadings, k by columns.

    `chi2` and its `dof` test that k factors are enough; `chi2` is None where there is no test.
    `likelihoods` holds the rows' log-likelihood after each step of the search.
    `weights`, k by columns, give the scores of standardised rows where the Gaussian's are not the
    regression's. `eigenvalues` are those of the correlations, which are `polychoric` if it is set.
    """

    score_prefix: ClassVar[str] = "F"

    axes: Decomposition
    rotation: Rotation
    uniquenesses: Floats
    chi2: float | None
    dof: int
    likelihoods: Floats
    notes: tuple[str, ...] = ()
    weights: Floats | None = None
    eigenvalues: Floats | None = None
    polychoric: Floats | None = None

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

    @property
    def coefficients(self) -> Floats:
        """k by columns: from standardised, complete rows to the scores."""
        if self.weights is not None:
            return self.weights
        return self.rotation.scores(LatentModel(self.axes).to_latent).T * self.deviations

    @cached_property
    def span(self) -> Decomposition:
        """The principal axes of the space in which rebuilt rows lie, on standardised columns."""
        varying = 1.0 - self.axes.constant
        standard = replace(
            self.axes, scale=self.deviations, column_variances=varying, total_variance=varying.sum()
        )
        unrotated = np.linalg.solve(self.rotation.matrix.T, self.rotation.loadings)
        return spanned(standard, unrotated, unrotated, self.uniquenesses * varying)

    def scores(self, rows: Rows) -> Floats:
        """Regression scores: each factor's expected value given the row's observed cells."""
        return self._projection(rows, LatentModel(self.axes).impute)

    def rebuild(self, scores: Floats) -> Floats:
        return np.asarray(scores @ (self.rotation.loadings * self.deviations) + self.axes.mean)

    @cached_property
    def _projection(self) -> Projection:
        return unit_projection(self.axes, self.coefficients / self.deviations)


def fit_factors(
    rows: Rows,
    n_components: NComponents = None,
    *,
    rotation: str | None = None,
    extraction: str = "ml",
    correlation: str = "pearson",
    directions: Floats | None = None,
    max_components: int | None = None,
    max_iter: int = MAX_STEPS,
    random_state: int = 0,
) -> FactorFit:
    """Fit rows. Without `n_components`, each correlation eigenvalue above 1 gives a factor; with
    more columns than rows even noise passes that, and Gavish and Donoho's rule decides."""
    n_components = checked_n_components(n_components)
    max_iter = int(in_range("max_iter", max_iter, 1))
    check_rotation(rotation)
    check_choice("extraction", extraction, EXTRACTIONS)
    check_choice("correlation", correlation, CORRELATIONS)
    ordinal = polychoric(np.asarray(rows, np.float64)) if correlation == "polychoric" else None
    principal = _principal(rows, ordinal)
    whole = principal(None)
    k = min(_count(principal, whole, n_components), max_components or whole.k)
    _check_size(rows.shape, k, extraction)
    varying = ~whole.constant
    root = whole.loadings[np.ix_(whole.variances > 0, varying)]
    root = root / np.linalg.norm(root, axis=0)  # those of a wide table with missing values stray
    with single_threaded_blas():  # NumPy's and SciPy's BLAS take turns, and would fight for cores
        found = EXTRACTIONS[extraction](root, k, max_iter, random_state)
        uniquenesses = np.ones(len(varying))
        uniquenesses[varying] = found.uniquenesses
        loadings = _padded(found.loadings, k, varying)
        flips = signs(loadings)[:, None]
        turned = rotate(loadings * flips, rotation, directions)
    components = _padded(found.vectors, k, varying) * flips
    dof = _free(int(varying.sum()), k)
    testable = extraction == "ml" and ordinal is None and dof > 0
    return FactorFit(
        _as_gaussian(whole, found.values, components, uniquenesses),
        turned,
        uniquenesses,
        _bartlett(whole, found.objectives[-1], k) if testable else None,
        dof,
        _likelihoods(whole, found.objectives),
        _notes(found, k, dof, ordinal),
        None if extraction == "ml" else _regression_weights(whole, turned),
        whole.variances,
        ordinal,
    )


def _check_size(shape: tuple[int, ...], k: int, extraction: str) -> None:
    n_rows, n_columns = shape
    if extraction == "paf" and n_columns > _MAX_PAF_COLUMNS:
        raise InputError(
            tr(
                "principal-axis factoring takes at most {max_columns:,} columns, and got "
                "{n_columns:,}; use {option}",
                max_columns=_MAX_PAF_COLUMNS,
                n_columns=n_columns,
                option=setting("extraction", "ml"),
            )
        )
    if n_rows < n_columns and k > (most := int(np.sqrt(_MAX_WIDE_WORK / n_columns)) or 1):
        raise InputError(
            tr(
                "{n_rows:,} rows of {n_columns:,} columns allow at most {maximum} factors, and "
                "this would take {k}; ask for fewer with {option}, or use PCA",
                n_rows=n_rows,
                n_columns=n_columns,
                maximum=most,
                k=k,
                option=setting("n_components"),
            )
        )


def _count(
    principal: Callable[[NComponents], Decomposition], whole: Decomposition, wanted: NComponents
) -> int:
    if isinstance(wanted, int):
        return wanted if wanted <= whole.k else principal(wanted).k
    n_varying = int(np.sum(~whole.constant))
    rule = "gavish-donoho" if whole.n_rows < n_varying else "kaiser"
    return min(principal(wanted or rule).k, _max_identified(n_varying))


def _padded(vectors: Floats, k: int, varying: np.ndarray) -> Floats:
    """k by columns, with zeros for constant columns and for factors beyond the rank."""
    padded = np.zeros((k, len(varying)))
    padded[: len(vectors), varying] = vectors
    return padded


def _regression_weights(whole: Decomposition, rotation: Rotation) -> Floats:
    """Thurstone's: the factors' correlations with the columns, times the inverse of theirs."""
    structure = rotation.correlations @ rotation.loadings
    inverse = reciprocal(whole.variances)
    return np.asarray(structure @ whole.components.T * inverse @ whole.components)


def _principal(rows: Rows, correlations: Floats | None) -> Callable[[NComponents], Decomposition]:
    """Standardised PCAs of the rows: from their moments, which a wide table cannot afford."""
    n_rows, n_columns = rows.shape
    if correlations is None and n_rows < n_columns:
        of_rows = partial(fit_pca, np.asarray(rows, np.float64), scale=True)
        if is_complete(rows):
            return of_rows
        if is_wide(observe(ArraySource(rows))):
            return partial(of_rows, max_components=n_rows - 1)
    require_memory(48 * n_columns**2, tr("factor analysis"), tr("use fewer columns, or plain PCA"))
    try:
        moments = Moments.of(rows)
    except MissingValuesError:
        moments = expected_moments(ArraySource(rows), observe(ArraySource(rows))).moments
    if correlations is not None:
        spread = np.sqrt(moments.squares)
        scatter = positive_definite(correlations) * np.outer(spread, spread)
        moments = replace(moments, scatter=scatter)
    return partial(decompose, moments, scale=True)


def _likelihoods(whole: Decomposition, objectives: Floats) -> Floats:
    units = whole.divisor[~whole.constant] * np.sqrt(2 * np.pi * whole.dof / whole.n_rows)
    return np.asarray(-whole.n_rows * (objectives / 2 + np.log(units).sum()))


def _as_gaussian(
    whole: Decomposition, values: Floats, components: Floats, uniquenesses: Floats
) -> Decomposition:
    varying, k = ~whole.constant, len(components)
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


def _notes(found: Extraction, k: int, dof: int, ordinal: Floats | None) -> tuple[str, ...]:
    notes, uniquenesses = [], found.uniquenesses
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
    if not found.converged:
        notes.append(tr("The fit was still improving when the search reached its last step."))
    if ordinal is not None and np.linalg.eigvalsh(ordinal)[0] < 0:
        notes.append(
            tr(
                "The polychoric correlations contradict each other, and were smoothed. Merge "
                "answers that few gave, or collect more rows."
            )
        )
    return tuple(notes)
