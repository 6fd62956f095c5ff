"""How far outliers, planted or the table's own, turn the leading component."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.limits import hotelling_t2
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS
from eigenlens.diagnostics.interpret.bootstrap import tied_runs
from eigenlens.diagnostics.interpret.suitability import dense_sample

PLANTED_SHARE, PLANTED_DEVIATIONS = 0.1, 5.0
_MAX_TIED = 20
_NEAR_TIE = 0.9
_CORE = 0.75  # the share of rows, nearest the median, by which the others are judged
_FENCE = 5.0  # robust deviations; Gaussian rows almost never get that far


@dataclass(frozen=True, eq=False)
class OutlierSensitivity:
    """Angles in degrees, for the leading `size` components: more than one where eigenvalues tie.

    `planted` is the turn that planted outliers give, and `own` that on dropping the rows at the
    positions `outliers`, furthest first. `sampling_angle` is the usual turn between samples.
    """

    size: int
    planted: float
    own: float
    sampling_angle: float
    outliers: np.ndarray
    n_rows: int


def outlier_sensitivity(
    model: Decomposition, rows: Rows, random_state: int = 0
) -> OutlierSensitivity | None:
    """Refit a sample with and without outliers. None if no direction leads."""
    positions = dense_sample(rows.shape[0], rows.shape[1], SAMPLE_ROWS, random_state)
    standard = model.standardise(model.impute(rows[positions]))[:, ~model.constant]
    scored = ~np.isnan(standard[:, 0])
    standard, positions, scale = standard[scored], positions[scored], model.scale is not None

    def refit(changed: Floats) -> Decomposition:
        return fit_pca(changed, scale=scale, max_components=_MAX_TIED + 1)

    base, n = refit(standard), len(standard)
    far = far_rows(standard, _leading(base), scale=scale)
    # Outliers can make or break a tie, so it is the other rows that say what leads.
    clean = refit(standard[~far]) if far.any() and np.ptp(standard[~far], axis=0).any() else base
    size = _leading(clean)
    if size >= min(clean.k, n - 1):
        return None
    planted, own = (
        angle(base.components[:size], other.components[:size])
        for other in (refit(contaminated(standard, random_state)), clean)
    )
    last, others = clean.variances[size - 1], clean.variances[size:]
    tangent = np.sqrt(np.sum(last * others / (last - others) ** 2) / n)
    sampling_angle = float(np.degrees(np.arctan(tangent)))
    outliers = positions[far][np.argsort(-(standard[far] ** 2).sum(axis=1), kind="stable")]
    return OutlierSensitivity(size, planted, own, sampling_angle, outliers, n)


def _leading(fit: Decomposition) -> int:
    return len(tied_runs(fit.variances, fit.n_rows, _NEAR_TIE)[0])


def angle(first: Floats, second: Floats) -> float:
    """The largest angle, in degrees, between the spaces of two sets of orthonormal rows."""
    return float(np.degrees(np.arccos(min(1.0, singular_pairs(first @ second.T)[0][-1]))))


def contaminated(rows: Floats, random_state: int) -> Floats:
    """A copy in which a tenth of the rows have every cell 5 deviations to a random side."""
    rng = np.random.default_rng(random_state)
    chosen = rng.choice(len(rows), max(1, round(PLANTED_SHARE * len(rows))), replace=False)
    sides = rng.choice([-1.0, 1.0], (len(chosen), rows.shape[1]))
    changed = rows.copy()
    changed[chosen] = rows.mean(axis=0) + PLANTED_DEVIATIONS * rows.std(axis=0, ddof=1) * sides
    return changed


def far_rows(standard: Floats, k: int, *, scale: bool) -> np.ndarray:
    """One bool a row: whether it is far out, along or off the core's k components."""
    low, middle, high = np.quantile(standard, [0.25, 0.5, 0.75], axis=0)
    # A flag or a mostly idle sensor has next to no interquartile range; the floor is in deviations.
    robust = (standard - middle) / (np.maximum((high - low) / 1.349, 0.1) if scale else 1.0)
    distances = np.einsum("ij,ij->i", robust, robust)
    core = robust[distances <= np.quantile(distances, _CORE)]
    if len(core) <= k + 1 or not np.ptp(core, axis=0).any():
        return _beyond_fence(distances)
    fit = fit_pca(core, k)
    spe = fit.squared_errors(robust)[0]
    off = _beyond_fence(spe) & (spe > 1e-12 * fit.total_variance)
    return np.asarray(off | _beyond_fence(hotelling_t2(fit, robust)))


def _beyond_fence(squares: Floats) -> np.ndarray:
    """Cube roots of squared distances are nearly Gaussian (Wilson and Hilferty, 1931).

    Few rows tell their spread poorly, so their fence stands further out.
    """
    roots = np.cbrt(squares)
    middle = np.median(roots)
    spread = 1.4826 * np.median(np.abs(roots - middle))
    return np.asarray(roots > middle + _FENCE * (1 + 25 / len(roots)) * spread)
