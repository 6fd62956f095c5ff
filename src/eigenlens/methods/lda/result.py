"""A discriminant analysis, with how well it places held-out rows."""

from dataclasses import dataclass

from eigenlens.core.blocks import Floats
from eigenlens.methods.lda.fit import DiscriminantFit


@dataclass(frozen=True, eq=False)
class DiscriminantResult:
    """`recalls` is each class's share of held-out rows that lie nearest to its own centre."""

    fit: DiscriminantFit
    target: str
    recalls: Floats
