"""A factor analysis of mixed data, with the names of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens.core.brief import brief
from eigenlens.methods.mixed.fit import MixedFit


@brief
@dataclass(frozen=True, eq=False)
class MixedResult:
    """A fit, and what each of its columns is called, numeric or categorical."""

    fit: MixedFit
    labels: Sequence[str]

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each category."""
        pairs = zip(self.fit.categorical, self.fit.levels, strict=True)
        return {self.labels[j]: list(levels) for j, levels in pairs}
