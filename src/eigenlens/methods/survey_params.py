"""The arguments of `analyze` for surveys and rankings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.rotation import NO_ROTATION
from eigenlens.methods.interface import MethodParams


@dataclass(frozen=True, eq=False)
class SurveyParams(MethodParams):
    """Those that only PCA and factor analysis read."""

    extraction: str | None = None
    correlation: str | None = None
    rank: bool = False
    reverse: Sequence[str] = ()

    @property
    def rotation(self) -> str | None:
        """The rotation that was asked for, if any."""
        return None if self.rotate == NO_ROTATION else self.rotate

    @property
    def factor_options(self) -> dict[str, Any]:
        """How `analyze` has a factor analysis made."""
        return {
            "rotation": self.rotate or "varimax",
            "extraction": self.extraction or "ml",
            "correlation": self.correlation or "pearson",
        }

    def directions(self, columns: Sequence[str]) -> Floats:
        """For a ranking: -1 for each column of which less is better, and 1 for the others."""
        return np.where(np.isin(columns, self.reverse), -1.0, 1.0)
