"""What a saved PCA gives besides its scores: rotated scores, T² and SPE."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2, spe_limit, t2_limit
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.rank.folds import fit_folds, sample_rows, split_rows
from eigenlens.core.rotation import Rotation
from eigenlens.diagnostics.outliers.unusual import ALPHA, RowLimits
from eigenlens.methods.chain import Columns, ScoredRows
from eigenlens.methods.preparation import robust_centre_and_spread

_AMPLE_ROWS = 100  # a component; held-out residuals are then about 2% larger
_MIN_ROWS = 10
_MIN_EXPECTED = 10  # rows past a limit, for their count to be a test of it
_GROSS = 4  # times a limit: twice as far from the model


@dataclass(frozen=True, eq=False)
class RotatedScores:
    """RC1, RC2, ...: the scores on the rotated components, with unit variance."""

    rotation: Rotation

    def columns(self, rows: ScoredRows) -> Columns:
        return {name: rows.scores @ weights for name, weights in self.linear(rows.fitted).items()}

    def linear(self, fitted: Decomposition) -> dict[str, Floats]:
        """Each column's weights on the scores."""
        weights = self.rotation.scores(np.diag(reciprocal(np.sqrt(fitted.variances))))
        return {f"RC{i + 1}": column for i, column in enumerate(weights.T)}


@dataclass(frozen=True)
class Distances:
    """T², SPE, and whether a row is `outside` the model: past the limit of either.

    A limit that does not exist is infinite.
    """

    t2_limit: float
    spe_limit: float

    @classmethod
    def of(cls, fit: Decomposition, rows: Rows | None = None) -> "Distances":
        """The limits that a new row like the fitted `rows` passes at 1% each.

        A new row lies further off the components than those that they were fitted to, in a wide
        table many times as far, and real rows have heavier tails than Gaussian ones. Held-out rows
        show by how much.
        """
        rank = int(np.count_nonzero(fit.variances))
        along, across = t2_limit(rank, fit.n_rows, ALPHA, fitted=False), None
        if rows is not None:
            along, across = _calibrated(fit, rows[sample_rows(rows.shape[0])], along)
        elif fit.spectrum is not None:
            across = spe_limit(fit.spectrum[fit.k :], ALPHA)
        return cls(along or np.inf, across or np.inf)

    def columns(self, rows: ScoredRows) -> Columns:
        values = rows.table.values
        t2, spe = hotelling_t2(rows.fitted, values), rows.fitted.spe(values)
        return {"T2": t2, "SPE": spe, "outside": (t2 > self.t2_limit) | (spe > self.spe_limit)}


def _calibrated(
    fit: Decomposition, rows: Rows, along: float | None
) -> tuple[float | None, float | None]:
    """The limits of T² and SPE, widened until held-out rows pass them no more than they should."""
    t2, spe = hotelling_t2(fit, rows), fit.spe(rows)
    across, typical = RowLimits.of(fit, spe).spe, float(np.nanmedian(spe))
    if fit.n_rows < _MIN_ROWS:
        return along, across
    if fit.n_rows < _AMPLE_ROWS * fit.k:
        folds = fit_folds(rows, split_rows(rows.shape[0]), fit.k, scale=fit.scale is not None)
        tests = ((fold.model, fold.take(fold.test)) for fold in folds)
        t2, spe = np.hstack([[hotelling_t2(model, test), model.spe(test)] for model, test in tests])
        if across and typical:
            # Cube roots are near normal (Wilson and Hilferty), which reaches past a few rows.
            (centre,), (spread,) = robust_centre_and_spread(np.cbrt(spe[np.isfinite(spe), None]))
            across *= max(1, centre**3 / typical, (centre - ndtri(ALPHA) * spread) ** 3 / across)
    return along and _with_tail(along, t2), across and _with_tail(across, spe)


def _with_tail(limit: float, statistics: Floats) -> float:
    """The statistics' own quantile if that is larger. Gross outliers must not hide their like."""
    ordinary = statistics[statistics < _GROSS * limit]
    expected = ALPHA * len(ordinary)
    if expected >= _MIN_EXPECTED and np.sum(ordinary > limit) < expected + 3 * np.sqrt(expected):
        return limit  # many rows bear the theory out
    tail = np.quantile(ordinary, 1 - ALPHA, method="weibull") if len(ordinary) else 0.0
    return float(max(limit, tail))
