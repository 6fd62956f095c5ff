"""A factor analysis, with the name of its rotation."""

from dataclasses import dataclass

from eigenlens.methods.factor.fit import FactorFit


@dataclass(frozen=True, eq=False)
class FactorResult:
    """A fit, and the rotation that was applied to it."""

    fit: FactorFit
    rotation: str
