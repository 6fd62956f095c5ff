"""The numbers of the standard tables. Each is worked out when it is first wanted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.brief import brief
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.diagnostics.interpret.suitability import (
    MAX_COLUMNS,
    Suitability,
    correlations,
    dense_sample,
)
from eigenlens.diagnostics.reliability import Scale, are_ratings, find_scales
from eigenlens.diagnostics.sample import DiagnosticSample
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.interface import Dataset, Embedding, MethodParams
from eigenlens.methods.pca.report.study import Study
from eigenlens.methods.solution import FactorSolution, solution_of
from eigenlens.table.table import Table

USUAL_CUTOFF = 0.3
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Descriptives:
    """Of each variable's observed values; `deviation` divides by n - 1."""

    n: np.ndarray
    mean: Floats
    deviation: Floats
    minimum: Floats
    maximum: Floats


@brief
@dataclass(frozen=True, eq=False)
class StandardTables:
    """Those of an analysis. Loadings under `cutoff` are hidden, and put an item in no scale."""

    data: Dataset
    rows: DiagnosticSample
    embedding: Embedding[object]
    params: MethodParams
    cutoff: float

    @property
    def columns(self) -> tuple[str, ...]:
        return self.rows.sample.columns

    @cached_property
    def labels(self) -> list[str]:
        return self.params.labels(self.rows.sample)

    @cached_property
    def solution(self) -> FactorSolution | None:
        return solution_of(self.embedding)

    @property
    def factors(self) -> FactorResult | None:
        """The result, if the method is factor analysis."""
        result = self.embedding.result
        return result if isinstance(result, FactorResult) else None

    @property
    def suitability(self) -> Suitability | None:
        result = self.embedding.result
        if isinstance(result, Study):
            return result.interpretation.suitability
        return self.factors.suitability if self.factors else None

    @cached_property
    def descriptives(self) -> Descriptives:
        """Of every row, which takes a pass over a long table."""
        tables = self.data.stream.batches() if self.rows.sampled else [self.rows.sample]
        return _describe(tables, self._standard)

    @cached_property
    def values(self) -> Floats:
        """The rows from which correlations and scales come: all, or as many as are affordable."""
        rows = self.rows.sample.values
        return np.asarray(dense(rows[dense_sample(*rows.shape)]), np.float64)

    @property
    def polychoric(self) -> Floats | None:
        return self.factors.fit.polychoric if self.factors else None

    @cached_property
    def correlations(self) -> Floats | None:
        """None where there are too many columns for a matrix of them."""
        if self.polychoric is not None or not 1 < len(self.columns) <= MAX_COLUMNS:
            return self.polychoric
        origin, unit = self._standard
        return correlations((self.values - origin) / unit)

    @cached_property
    def scales(self) -> list[Scale]:
        """Those of factors and of rotated components. Several plain ones group no items.

        A ranking's indicators have units of their own, so their sum is no scale.
        """
        if (solution := self.solution) is None or (self.params.rank and not self.are_ratings):
            return []
        if not (self.factors or solution.rotation or (solution.axes.k == 1 and self.are_ratings)):
            return []
        return find_scales(self.values, solution.standard_loadings, self.cutoff)

    @cached_property
    def are_ratings(self) -> bool:
        return are_ratings(self.values[:2000])

    @cached_property
    def _standard(self) -> tuple[Floats, Floats]:
        """An origin and a unit for each column, in which squares neither cancel nor overflow."""
        low = np.nan_to_num(np.fmin.reduce(self.values))
        span = np.nan_to_num(np.fmax.reduce(self.values) - low)
        return low, np.where(span > 0, span, 1.0)


def _describe(tables: Iterable[Table], standard: tuple[Floats, Floats]) -> Descriptives:
    origin, unit = standard
    counts, sums, squares = np.zeros((3, len(origin)))
    low, high = np.full((2, len(origin)), np.nan)
    step = max(1, _BLOCK_CELLS // len(origin))
    for table in tables:
        for start in range(0, table.n_rows, step):
            block = dense(table.values[start : start + step])
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
            counts += np.count_nonzero(~np.isnan(block), axis=0)
            shifted = np.nan_to_num((block - origin) / unit, copy=False)
            sums += shifted.sum(axis=0)
            squares += np.einsum("ij,ij->j", shifted, shifted)
    mean = safe_divide(sums, counts)
    deviation = np.sqrt(safe_divide(np.maximum(squares - sums * mean, 0.0), counts - 1))
    return Descriptives(counts.astype(int), origin + mean * unit, deviation * unit, low, high)
