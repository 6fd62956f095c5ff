"""A fitted PCA, and what it says about rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.brief import brief
from eigenlens.core.devices import DeviceRows
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.missing.conditional import Conditional, reciprocal, ridge_for
from eigenlens.core.projection import Projection, by_blocks


@brief
@dataclass(frozen=True, eq=False)
class Decomposition:
    """The principal axes of some data.

    Everything but `mean` and `scale` is in the model's units: centred, and divided by `scale` if
    there is one. `components` is k by columns. `spectrum` holds every eigenvalue, where the
    solver found them all. `column_variances` is zero for a constant column. `notes` says what
    a user must know about the fit.

    Incomplete rows are scored from their observed cells; a row without any gets NaN.
    """

    mean: Floats
    scale: Floats | None
    components: Floats
    variances: Floats
    noise_variance: float
    total_variance: float
    column_variances: Floats
    spectrum: Floats | None
    n_rows: int
    dof: float
    solver: str
    notes: tuple[str, ...] = ()

    @property
    def k(self) -> int:
        return len(self.variances)

    @property
    def ratios(self) -> Floats:
        """Each component's share of the variance."""
        return self.variances / self.total_variance

    @property
    def unexplained(self) -> float:
        """The share of the variance left out: the reconstruction error of the fitted rows."""
        rest = max(0.0, 1.0 - float(self.ratios.sum()))
        if self.spectrum is None or rest > 1e-5:
            return rest
        return float(self.spectrum[self.k :].sum() / self.total_variance)  # free of cancellation

    @property
    def loadings(self) -> Floats:
        """Each component times the root of its eigenvalue, k by columns."""
        return self.components * np.sqrt(self.variances)[:, None]

    @property
    def constant(self) -> np.ndarray:
        """One bool a column: whether it never varied."""
        return np.asarray(self.column_variances == 0)

    @cached_property
    def divisor(self) -> Floats:
        """`scale`, or ones."""
        return np.ones(len(self.mean)) if self.scale is None else self.scale

    def truncated(self, k: int) -> "Decomposition":
        """The model of the first k components."""
        max_count = min(max(self.n_rows, int(self.dof) + 1), len(self.mean))
        rest = self.variances[k:].sum() + self.noise_variance * (max_count - self.k)
        return replace(
            self,
            components=self.components[:k],
            variances=self.variances[:k],
            noise_variance=float(rest) / max(max_count - k, 1),
        )

    def standardise(self, rows: Rows) -> Floats:
        """A dense copy of the rows in the model's units."""
        return (dense(rows) - self.mean) / self.divisor

    def scores(self, rows: Rows, *, whiten: bool = False) -> Floats:
        """Project rows on the components: float32 for float32 rows, else float64."""
        project = self._whitened if whiten else self._plain
        return project(rows, self.impute)

    def impute(self, rows: Rows) -> Floats:
        """A float64 copy of the rows, each NaN imputed from the observed cells of its row."""
        return by_blocks(lambda block: self.conditional.fill(dense(block)), rows)

    @cached_property
    def conditional(self) -> Conditional:
        """The imputation model: the components, plus noise of each column's own size."""
        deviation = np.sqrt(self.column_variances)
        signal = np.sqrt(np.maximum(self.variances - self.noise_variance, 0.0))
        factors = self.components * signal[:, None] * reciprocal(deviation)
        noise = np.maximum(1 - (factors**2).sum(axis=0), 0.0) * ~self.constant
        values = np.full(int((~self.constant).sum()), noise[~self.constant].mean())
        values[: self.k] += singular_pairs(factors)[0][: len(values)] ** 2
        noise = np.sqrt(noise + ridge_for(values, self.n_rows))
        unit = deviation * self.divisor
        return Conditional.of_factors(self.mean, factors * unit, noise * unit)

    def rebuild(self, scores: Rows, *, whiten: bool = False) -> Floats:
        """Carry scores back to the original columns and units: float32 for float32 scores."""
        matrix = (self.loadings if whiten else self.components) * self.divisor
        if isinstance(scores, DeviceRows):
            return cast(Floats, scores.shifted(None) @ scores.send(matrix) + scores.send(self.mean))
        # A column of ones adds the mean within the product, which saves a pass over the result.
        precision = np.float32 if scores.dtype == np.float32 else np.float64
        ones = np.ones((*scores.shape[:-1], 1), precision)
        terms = np.concatenate([dense(scores), ones], axis=-1, dtype=precision)
        return np.asarray(terms @ np.vstack([matrix, self.mean], dtype=precision))

    def residuals(self, rows: Rows) -> Floats:
        """What the components leave of each cell, in the model's units; NaN at a missing value."""
        standard = self.standardise(rows)
        return np.asarray(standard - self.scores(dense(rows).astype(np.float64)) @ self.components)

    def squared_errors(self, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's squared residual (its SPE) and its squared size, over its observed cells."""

        def measure(block: Rows) -> Floats:
            residuals, standard = self.residuals(block), self.standardise(block)
            parts = residuals, standard
            squares = np.stack([np.einsum("ij,ij->i", part, part) for part in parts], axis=1)
            incomplete = np.isnan(squares[:, 0]) & ~np.isnan(standard).all(axis=1)
            if incomplete.any():
                squares[incomplete, 0] = np.nansum(residuals[incomplete] ** 2, axis=1)
                squares[incomplete, 1] = np.nansum(standard[incomplete] ** 2, axis=1)
            return squares

        squares = by_blocks(measure, rows)
        return squares[:, 0], squares[:, 1]

    def spe(self, rows: Rows) -> Floats:
        """Each row's squared residual."""
        return self.squared_errors(rows)[0]

    def error_sums(self, rows: Rows) -> Floats:
        """The rows' total squared residual and squared size, whose ratio is their error."""
        return np.asarray(np.nansum(self.squared_errors(rows), axis=1))

    @cached_property
    def _plain(self) -> Projection:
        matrix, deviation = self.components.T, np.sqrt(self.column_variances)
        if self.scale is not None:
            matrix, deviation = matrix / self.scale[:, None], deviation * self.scale
        terms = np.dot(self.components * self.components, self.column_variances)
        delicate = bool(np.count_nonzero(self.variances < 1e-4 * terms))
        return Projection(self.mean, deviation, np.ascontiguousarray(matrix), delicate)

    @cached_property
    def _whitened(self) -> Projection:
        gain = reciprocal(np.sqrt(self.variances))
        return replace(self._plain, matrix=self._plain.matrix * gain)
