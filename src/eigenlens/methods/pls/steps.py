"""What a saved PLS gives besides its scores."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.methods.chain import Columns, ScoredRows


@dataclass(frozen=True, eq=False)
class Responses:
    """The predictions of a PLS: one quantity, those with these `names`, or one of the `classes`."""

    gives: ClassVar[str] = "prediction"

    names: tuple[str, ...] = ()
    classes: np.ndarray | None = None

    def columns(self, rows: ScoredRows) -> Columns:
        predicted = self.of(rows.fitted.predict(rows.scores))
        if not self.names:
            return {self.gives: predicted}
        return {f"{self.gives}_{name}": predicted[:, i] for i, name in enumerate(self.names)}

    def of(self, outputs: Floats) -> np.ndarray:
        """Rows by targets as the user gave them. The class of an empty row is masked."""
        if self.classes is not None:
            return np.ma.masked_array(self.classes[outputs.argmax(1)], np.isnan(outputs[:, 0]))
        return outputs if self.names else outputs[:, 0]
