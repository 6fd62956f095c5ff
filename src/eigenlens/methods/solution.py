"""A PCA or a factor analysis in the terms that the two share, and that textbooks tabulate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rotation import Rotation, rotate
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.methods.factor.fit import FactorFit
from eigenlens.methods.factor.result import FactorResult
from eigenlens.methods.interface import Embedding
from eigenlens.methods.pca.report.study import Study
from eigenlens.methods.pca.steps import RotatedScores
from eigenlens.persist.model import score_names


@dataclass(frozen=True, eq=False)
class FactorSolution:
    """Matrices are k by columns. The final components are the rotated ones, if there are any.

    Attributes
    ----------
    axes : knows the columns' means, and fills missing values
    deviations : the columns' standard deviations, in the data's units
    variances : their variances in the units of the loadings: 1 if standardised
    eigenvalues : those of the matrix that was analysed, as far as they are known
    unrotated, unrotated_names : the loadings before any `rotation`
    names, shares : of the final components
    coefficients : from standardised rows to the final scores
    from_scores : k by k, from the method's own scores to the final ones
    """

    axes: Decomposition
    deviations: Floats
    variances: Floats
    eigenvalues: Floats
    unrotated: Floats
    unrotated_names: Sequence[str]
    rotation: Rotation | None
    names: Sequence[str]
    shares: Floats
    coefficients: Floats
    from_scores: Floats

    @property
    def loadings(self) -> Floats:
        """The final ones: the pattern, after an oblique rotation."""
        return self.rotation.loadings if self.rotation else self.unrotated

    @property
    def standard_loadings(self) -> Floats:
        """The same for standardised columns."""
        return safe_divide(self.loadings, np.sqrt(self.variances))

    @property
    def communalities(self) -> Floats:
        """The share of each column's variance that the components hold."""
        return safe_divide(np.sum(self.unrotated**2, axis=0), self.variances)


def solution_of(embedding: Embedding[object]) -> FactorSolution | None:
    """None for the other methods."""
    match embedding.result:
        case Study(fit=fit, interpretation=found, choice=choice):
            known = choice.ratios * fit.total_variance if fit.spectrum is None else fit.spectrum
            return pca_solution(fit, found.rotated.rotation if found.rotated else None, known)
        case FactorResult(fit=factors, rotated=rotated):
            return factor_solution(factors, rotated=rotated)
    return None


def pca_solution(
    fit: Decomposition, rotation: Rotation | None, eigenvalues: Floats
) -> FactorSolution:
    """Unrotated scores keep their variances, and rotated ones have variance 1."""
    names, spread = score_names(fit.k), np.sqrt(fit.column_variances)
    final: dict[str, Floats] = dict(zip(names, np.eye(fit.k), strict=True))
    if rotation:
        final = RotatedScores(rotation).linear(fit)
    from_scores = np.array(list(final.values()))
    squares = (rotation.loadings if rotation else fit.loadings) ** 2
    return FactorSolution(
        axes=fit,
        deviations=spread * fit.divisor,
        variances=fit.column_variances,
        eigenvalues=eigenvalues,
        unrotated=fit.loadings,
        unrotated_names=names,
        rotation=rotation,
        names=list(final),
        shares=squares.sum(axis=1) / fit.total_variance,
        coefficients=from_scores @ fit.components * spread,
        from_scores=from_scores,
    )


def factor_solution(fit: FactorFit, *, rotated: bool) -> FactorSolution:
    """A factor analysis scores the final factors itself."""
    names, rotation = [f"F{i + 1}" for i in range(fit.k)], fit.rotation
    unrotated = rotation.loadings
    if rotated:
        unrotated = rotate(np.linalg.solve(rotation.matrix.T, unrotated), None).loadings
    return FactorSolution(
        axes=fit.axes,
        deviations=fit.deviations,
        variances=1.0 - fit.axes.constant,
        eigenvalues=np.empty(0) if fit.eigenvalues is None else fit.eigenvalues,
        unrotated=unrotated,
        unrotated_names=names,
        rotation=rotation if rotated else None,
        names=names,
        shares=fit.ratios,
        coefficients=fit.coefficients,
        from_scores=np.eye(fit.k),
    )
