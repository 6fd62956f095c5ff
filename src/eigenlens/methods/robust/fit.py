"""Axes that outlying rows cannot turn: ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005).

Projection pursuit finds a clean core of rows. Rows near the core's subspace, and within the minimum
covariance determinant (MCD) of their scores, then join it, and the model is the PCA of them all.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtri, ndtri

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2
from eigenlens.core.pca import fit_pca
from eigenlens.core.projection import by_blocks
from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import ColumnError, InputError
from eigenlens.messages import tr, trn
from eigenlens.methods.preparation import (
    filled,
    finite_or_missing,
    fit_imputer,
    in_range,
    in_units,
    median_and_mad,
    robust_centre_and_spread,
    without_empty_rows,
)

ALPHA = 0.025
_DIRECTIONS = 250
_CALIBRATION_ROWS = 1000  # enough for a median and a spread along each direction
_REJECTION = 0.001  # leaving out fewer rows than are flagged keeps the fit efficient on clean data
_LAST_REJECTION = 0.0001  # the tail of clean rows' distances is longer than the normal model's
_MAX_CONCENTRATIONS = 10
_TILE_ROWS = 256  # whose scores on all the lines stay in the processor's cache


@brief
@dataclass(frozen=True, eq=False)
class RobustFit:
    """The axes of the regular rows, the two cut-offs, and the distances of the fitted rows."""

    axes: Decomposition
    score_cutoff: float
    orthogonal_cutoff: float
    score_distances: Floats
    orthogonal_distances: Floats

    @property
    def k(self) -> int:
        return self.axes.k

    @property
    def outliers(self) -> np.ndarray:
        """One bool a fitted row."""
        return self.beyond(self.score_distances, self.orthogonal_distances)

    def beyond(self, score_distances: Floats, orthogonal_distances: Floats) -> np.ndarray:
        """Whether either distance passes its cut-off."""
        far = score_distances > self.score_cutoff
        return np.asarray(far | (orthogonal_distances > self.orthogonal_cutoff))

    def scores(self, rows: Rows) -> Floats:
        return self.axes.scores(rows)

    def rebuild(self, scores: Floats) -> Floats:
        return self.axes.rebuild(scores)


def fit_robust(
    rows: Rows,
    n_components: NComponents = 0.9,
    *,
    scale: bool = False,
    coverage: float = 0.75,
    alpha: float = ALPHA,
    max_components: int | None = None,
    random_state: int = 0,
) -> RobustFit:
    """Fit as long as `coverage` of the rows are regular; each cut-off passes `alpha` of those."""
    coverage = in_range("coverage", coverage, 0.5, 1)
    alpha = in_range("alpha", alpha, 1e-12, 0.5)
    values = finite_or_missing(rows)
    seen = without_empty_rows(values)
    if len(seen) < 4:
        raise InputError(
            trn(
                "robust PCA needs at least 4 rows, and got {n} sample",
                "robust PCA needs at least 4 rows, and got {n} samples",
                len(seen),
            )
        )
    search = _Search(n_components, scale, coverage, max_components, random_state)
    if np.isnan(seen).any():
        # The first filling leans towards the outliers; the second does not.
        axes = search.axes(filled(seen, search.axes(filled(seen, fit_imputer(seen, random_state)))))
    else:
        axes = search.axes(seen)
    within, off = distances(axes, values)
    cutoff = _orthogonal_cutoff(axes, *median_and_mad(off ** (2 / 3)), alpha)
    return RobustFit(axes, float(np.sqrt(chdtri(axes.k, alpha))), cutoff, within, off)


def distances(axes: Decomposition, rows: Rows) -> tuple[Floats, Floats]:
    """Each row's Mahalanobis distance within the components, and its distance from them."""
    return np.sqrt(hotelling_t2(axes, rows)), np.sqrt(axes.squared_errors(rows)[0])


def outlyingness(centred: Floats, random_state: int) -> Floats:
    """Each row's largest robust z-score along lines through pairs of rows (Stahel and Donoho).

    Its length counts as one more direction: scattered outliers of a wide table hide from lines.
    """
    rng = np.random.default_rng(random_state)
    sample = centred[rng.permutation(len(centred))[:_CALIBRATION_ROWS]]
    first = rng.integers(len(sample), size=_DIRECTIONS)
    second = (first + rng.integers(1, len(sample), size=_DIRECTIONS)) % len(sample)
    lines = sample[first] - sample[second]
    centre, spread = robust_centre_and_spread((lines @ sample.T).T)
    usual, scatter = robust_centre_and_spread(np.sqrt(np.vecdot(sample, sample))[:, None])
    lines = lines / spread[:, None]
    centre = centre / spread

    def measure(block: Floats) -> Floats:
        largest = (np.sqrt(np.vecdot(block, block)) - usual) / scatter
        for start in range(0, len(block), _TILE_ROWS):
            tile = slice(start, start + _TILE_ROWS)
            scores = lines @ block[tile].T - centre[:, None]
            largest[tile] = np.maximum(np.abs(scores, out=scores).max(axis=0), largest[tile])
        return np.asarray(largest)

    return by_blocks(measure, centred)


@dataclass(frozen=True)
class _Search:
    """The settings of one fit, and its steps."""

    n_components: NComponents
    scale: bool
    coverage: float
    max_components: int | None
    random_state: int

    def axes(self, rows: Floats) -> Decomposition:
        """The PCA of the regular rows among complete ones."""
        centre, spread = robust_centre_and_spread(rows[:: 1 + len(rows) // 20_000])
        standard = (rows - centre) / spread if self.scale else rows - centre
        core = self._smallest(outlyingness(standard, self.random_state))
        axes = self._fit(standard[core])
        near = self._near_subspace(axes, standard, core)
        axes = self._fit(standard[near])
        regular = self._near_subspace(axes, standard, near)
        regular &= self._within_mcd(axes.scores(standard, whiten=True), core)
        if regular.sum() < core.sum():
            regular |= core
        axes = self._fit(standard[regular])
        # Rows that the first, coarser estimates refused get a hearing from this one.
        within = hotelling_t2(axes, standard) <= chdtri(axes.k, _LAST_REJECTION)
        regular |= within & self._near_subspace(axes, standard, regular, _LAST_REJECTION)
        return in_units(self._fit(standard[regular]), centre, spread if self.scale else None)

    def _size(self, n_rows: int) -> int:
        min_rows = self.n_components + 1 if isinstance(self.n_components, int) else 0
        return min(n_rows, max(int(np.ceil(self.coverage * n_rows)), (n_rows + min_rows + 2) // 2))

    def _smallest(self, values: Floats) -> np.ndarray:
        size = self._size(len(values))
        return np.asarray(values <= np.partition(values, size - 1)[size - 1])

    def _fit(self, rows: Floats) -> Decomposition:
        try:
            return fit_pca(
                rows,
                self.n_components,
                scale=self.scale,
                max_components=self.max_components,
                random_state=self.random_state,
            )
        except ColumnError as error:
            if np.ptp(rows, axis=0).any():
                raise
            raise InputError(
                tr(
                    "the regular rows have no variance to explain: {n_rows:,} rows are the same; "
                    "drop repeated rows, or use plain PCA",
                    n_rows=len(rows),
                )
            ) from error

    def _near_subspace(
        self, axes: Decomposition, rows: Floats, fitted: np.ndarray, alpha: float = _REJECTION
    ) -> np.ndarray:
        """Judge studentised distances: in a wide table, any row left out of a fit looks far."""
        within, off = distances(axes, rows)
        leverage = np.minimum(1 / axes.n_rows + within**2 / axes.dof, 0.9)
        off /= np.sqrt(np.where(fitted, 1 - leverage, 1 + leverage))
        cutoff = _orthogonal_cutoff(axes, *self._univariate_mcd(off ** (2 / 3)), alpha)
        return np.asarray((off <= cutoff) | self._smallest(off))

    def _within_mcd(self, scores: Floats, start: np.ndarray) -> np.ndarray:
        """Concentration steps (Rousseeuw and Van Driessen, 1999) from the core, then a cut."""
        subset = start
        for _ in range(_MAX_CONCENTRATIONS):
            if not np.ptp(scores[subset], axis=0).any():
                return start
            squares = hotelling_t2(fit_pca(scores[subset]), scores)
            before, subset = subset, self._smallest(squares)
            if np.mean(before != subset) < 0.005:
                break
        k = scores.shape[1]
        return np.asarray(squares <= chdtri(k, _REJECTION) * _consistency(subset.mean(), k))

    def _univariate_mcd(self, values: Floats) -> tuple[float, float]:
        """The mean and deviation of the tightest run of sorted values, reweighted once."""
        ordered = np.sort(values)
        size = self._size(len(values))
        start = int(np.argmin(ordered[size - 1 :] - ordered[: len(ordered) - size + 1]))
        run = ordered[start : start + size]
        reach = chdtri(1, 0.025) * run.var() * _consistency(size / len(values), 1)
        kept = ordered[(ordered - run.mean()) ** 2 <= reach] if reach > 0 else run
        return float(kept.mean()), float(np.sqrt(kept.var() * _consistency(0.975, 1)))


def _orthogonal_cutoff(
    axes: Decomposition, centre: Floats | float, spread: Floats | float, alpha: float
) -> float:
    """To the power 2/3 these distances are nearly normal (Wilson and Hilferty, 1931)."""
    rounding = 1e-7 * np.sqrt(axes.total_variance)
    return float(max((centre - spread * ndtri(alpha)) ** 1.5, rounding))


def _consistency(share: float, k: int) -> float:
    """What undoes the shrinking of a Gaussian's covariance when only its inner `share` is kept."""
    return float(share / chdtr(k + 2, chdtri(k, 1 - share)))
