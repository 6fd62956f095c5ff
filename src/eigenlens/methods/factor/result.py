"""A factor analysis, with how it was made."""

from dataclasses import dataclass

from eigenlens.core.brief import brief
from eigenlens.core.rotation import NO_ROTATION
from eigenlens.diagnostics.interpret.suitability import Suitability
from eigenlens.methods.factor.fit import FactorFit


@brief
@dataclass(frozen=True, eq=False)
class FactorResult:
    """A fit, the names of its rotation and its extraction, and whether the table suits it."""

    fit: FactorFit
    rotation: str
    extraction: str
    suitability: Suitability

    @property
    def rotated(self) -> bool:
        return self.rotation != NO_ROTATION and self.fit.k > 1
