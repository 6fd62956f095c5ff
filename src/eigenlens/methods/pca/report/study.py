"""Everything that is known about one PCA, gathered for its report."""

from collections.abc import Mapping
from dataclasses import dataclass

from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.diagnostics.checklist.result import Checklist
from eigenlens.diagnostics.choose_k.report import explanation
from eigenlens.diagnostics.choose_k.result import Choice
from eigenlens.diagnostics.interpret.interpretation import Interpretation
from eigenlens.diagnostics.outliers.unusual import Unusual
from eigenlens.messages import tr
from eigenlens.persist.model import Tag
from eigenlens.report.wording import column_labels, components
from eigenlens.table.spectrum import spectral_axis
from eigenlens.table.table import Table

MEANING, ROWS, UNUSUAL = "meaning", "rows", "unusual"
"""The ids of the report's sections."""


@brief
@dataclass(frozen=True, eq=False)
class Study:
    """A fit with its diagnostics. `unusual` is about the rows of `table`.

    For a streamed file those are a sample with the outliers; `n_flagged` still counts all rows.
    """

    table: Table
    fit: Decomposition
    tags: Mapping[str, Tag]
    choice: Choice
    interpretation: Interpretation
    checklist: Checklist
    unusual: Unusual
    n_flagged: int

    @property
    def labels(self) -> list[str]:
        """What each column is called: by its description, if it has one."""
        return column_labels(self.table.columns, self.tags)

    @property
    def is_spectrum(self) -> bool:
        return spectral_axis(self.labels, self.fit.loadings) is not None

    @property
    def recommendation(self) -> tuple[str, str]:
        """What is recommended, and why."""
        headline = tr("Recommended: {components}.", components=components(self.choice.k))
        return headline, explanation(self.choice.grounds)

    @property
    def too_few(self) -> bool:
        """Whether fewer components were kept than are recommended."""
        return self.fit.k < self.choice.k

    @property
    def worst(self) -> list[int]:
        """The positions of the most unusual rows, the worst first."""
        return [row.position for row in self.unusual.rows]

    @property
    def telling_label(self) -> str | None:
        """The label or supplementary column that the first two components show best."""
        found = self.interpretation
        held = [(c.eta2[:2].max(), c.name) for c in found.categories if len(c.levels) <= 8]
        wanted = (
            v for v in found.supplementary if self.table.schema.reasons.get(v.name) != "unselected"
        )
        held += [(v.cos2[:2].max(), v.name) for v in wanted]
        return max(held)[1] if held else None
