"""A kernel PCA, with how well it keeps neighbours."""

from dataclasses import dataclass

from eigenlens.core.blocks import Rows
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.neighbourhoods import NEIGHBOURHOOD_ROWS, neighbours_kept
from eigenlens.methods.kernel.fit import KernelFit
from eigenlens.methods.preparation import blank


@dataclass(frozen=True, eq=False)
class KernelResult:
    """The shares of near neighbours that a fit keeps, and that as many plain components keep."""

    fit: KernelFit
    kept: float
    kept_linear: float


def compare_with_pca(fit: KernelFit, rows: Rows) -> KernelResult:
    """Count the neighbours kept in a sample of the rows."""
    rows = rows[~blank(rows)]
    rows = rows[sample_rows(len(rows), NEIGHBOURHOOD_ROWS)]
    standard = fit.standardise(rows)
    linear = fit_pca(standard, min(fit.k, *standard.shape)).scores(standard)
    kept, kept_linear = neighbours_kept(standard, fit.scores(rows), linear)
    return KernelResult(fit, kept, kept_linear)
