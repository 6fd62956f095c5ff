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
        table many times as far. Held-out rows show by how much.
        """
        rank = int(np.count_nonzero(fit.variances))
        along, across = t2_limit(rank, fit.n_rows, ALPHA, fitted=False), None
        if rows is not None:
            rows = rows[sample_rows(rows.shape[0])]
            across = _new_rows_spe_limit(fit, rows)
        elif fit.spectrum is not None:
            across = spe_limit(fit.spectrum[fit.k :], ALPHA)
        return cls(along or np.inf, across or np.inf)

    def columns(self, rows: ScoredRows) -> Columns:
        values = rows.table.values
        t2, spe = hotelling_t2(rows.fitted, values), rows.fitted.spe(values)
        return {"T2": t2, "SPE": spe, "outside": (t2 > self.t2_limit) | (spe > self.spe_limit)}


def _new_rows_spe_limit(fit: Decomposition, rows: Rows) -> float | None:
    """The fitted rows' limit, widened to the level and to the spread of held-out rows' SPE.

    The spread exceeds the theory's where some rows are noisier than others, as spectra are after a
    scatter correction. It is that of the cube roots, which are near normal (Wilson and Hilferty).
    """
    fitted = fit.spe(rows)
    limit, typical = RowLimits.of(fit, fitted).spe, float(np.nanmedian(fitted))
    if not (limit and typical and _MIN_ROWS <= fit.n_rows < _AMPLE_ROWS * fit.k):
        return limit
    folds = fit_folds(rows, split_rows(rows.shape[0]), fit.k, scale=fit.scale is not None)
    held_out = np.concatenate([fold.model.spe(fold.take(fold.test)) for fold in folds])
    (centre,), (spread,) = robust_centre_and_spread(np.cbrt(held_out[np.isfinite(held_out), None]))
    return float(max(limit, limit * centre**3 / typical, (centre - ndtri(ALPHA) * spread) ** 3))
