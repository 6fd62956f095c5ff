"""The textbook charts: Hotelling's T² and the squared prediction error on k components."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2, spe_formula, spe_limit, t2_formula, t2_limit
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.model.autoregression import Innovations
from eigenlens.monitor.model.charts import Memory


@dataclass(frozen=True, eq=False)
class ClassicCharts:
    """T² and SPE of standardised rows, with control limits that are passed at the rate `alpha`."""

    limits: Floats
    pca: Decomposition
    alpha: float

    names: ClassVar[tuple[str, ...]] = ("T²", "SPE")

    def measure(self, innovations: Innovations, memory: Memory) -> tuple[Floats, Memory]:
        """The statistics, rows by charts. These charts remember nothing."""
        rows = innovations.filled
        return np.array((hotelling_t2(self.pca, rows), self.pca.squared_errors(rows)[0])).T, memory

    def sizes(self, ratios: Floats) -> Floats:
        """Of statistics over their limits, each row's largest."""
        return np.asarray(ratios.max(axis=1))

    def calm(self, statistics: Floats) -> np.ndarray:
        return np.ones(len(statistics), bool)

    def settled(self, innovations: Innovations) -> Floats:
        return self.measure(innovations, ())[0]

    @property
    def formulas(self) -> tuple[str, str]:
        """Each limit's formula and inputs, for checking by hand."""
        return (
            t2_formula(self.pca.k, self.pca.n_rows, self.alpha, fitted=False),
            spe_formula(_discarded(self.pca), self.alpha),
        )


def classic_charts(pca: Decomposition, alpha: float) -> ClassicCharts:
    """The textbook limits for new rows. A model that leaves either undefined is refused."""
    limits = t2_limit(pca.k, pca.n_rows, alpha, fitted=False), spe_limit(_discarded(pca), alpha)
    if None in limits:
        raise InputError(
            tr(
                "{k:,} components of {n_rows:,} rows and {n_columns:,} varying columns leave no "
                "residual, so SPE has no limit; keep fewer components, or use the default method, "
                "which needs no k",
                k=pca.k,
                n_rows=pca.n_rows,
                n_columns=len(pca.mean),
            )
        )
    return ClassicCharts(np.array(limits), pca, alpha)


def _discarded(pca: Decomposition) -> Floats:
    assert pca.spectrum is not None, "a fit from moments has every eigenvalue"
    return pca.spectrum[pca.k :]
