"""Everything that explains a fitted PCA of a table, and the findings that matter most."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eigenlens.analysis.bootstrap import Stability, bootstrap
from eigenlens.analysis.describe import (
    Component,
    RotatedComponents,
    describe_components,
    rotate_components,
)
from eigenlens.analysis.ordering import in_order
from eigenlens.analysis.quality import VariableQuality, variable_quality
from eigenlens.analysis.suitability import Suitability, assess_suitability
from eigenlens.analysis.supplementary import (
    SupplementaryCategory,
    SupplementaryVariable,
    label_columns,
    supplementary_category,
    supplementary_variable,
)
from eigenlens.analysis.target_signal import TargetFindings, locate_signal
from eigenlens.analysis.unusual import (
    ReconstructionErrors,
    Unusual,
    find_unusual,
    reconstruction_errors,
)
from eigenlens.analysis.wording import column_labels
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.target import Target
from eigenlens.data.table import Table
from eigenlens.model.chain import Tag

_TELLING_SHARE = 0.3  # of a component's variance, for a label to be worth a finding


@dataclass(frozen=True, eq=False)
class Interpretation:
    """What the components mean, which rows stand apart, and how far to trust either."""

    components: tuple[Component, ...]
    variables: VariableQuality
    supplementary: tuple[SupplementaryVariable, ...]
    categories: tuple[SupplementaryCategory, ...]
    rotated: RotatedComponents | None
    unusual: Unusual
    errors: ReconstructionErrors
    suitability: Suitability
    stability: Stability
    target: TargetFindings | None

    @property
    def findings(self) -> tuple[str, ...]:
        """A few sentences, the most important first."""
        found = [*(self.target.sentences if self.target else ()), *self.suitability.cautions]
        found += [component.sentence for component in self.components[:3]]
        placed = [(c.eta2.max(), c.sentence) for c in self.categories]
        placed += [(v.cos2.max(), v.sentence) for v in self.supplementary]
        found += [sentence for held, sentence in sorted(placed)[-1:] if held >= _TELLING_SHARE]
        found.append(" ".join([self.unusual.sentence, *map(str, self.unusual.rows[:1])]))
        ties = zip(self.stability.ties, self.stability.sentences, strict=True)
        return (*found, *(sentence for tie, sentence in ties if tie[0] < 3))

    def __str__(self) -> str:
        return "\n".join(self.findings)


def interpret(
    table: Table,
    model: Decomposition,
    *,
    tags: Mapping[str, Tag] | None = None,
    component_names: Mapping[str, str] | None = None,
    target: Target | None = None,
    rotation: str | None = None,
    ordered: bool | None = None,
    seed: int = 0,
) -> Interpretation:
    """Explain a model by the table that it was fitted on."""
    rows, labels = table.values, column_labels(table.columns, tags)
    rotated = rotate_components(model, rotation, labels, component_names) if rotation else None
    others = label_columns(table, target)
    scores = model.scores(rows).astype(np.float64, copy=False) if others else np.zeros((0, model.k))
    groups = [label for label in others if label.classes]
    spe, sizes = model.squared_errors(rows)
    in_time, _, ordered = in_order(table, ordered)
    return Interpretation(
        components=describe_components(model, labels, component_names),
        variables=variable_quality(model),
        supplementary=tuple(supplementary_variable(scores, v) for v in others if not v.classes),
        categories=tuple(supplementary_category(model, rows, scores, group) for group in groups),
        rotated=rotated,
        unusual=find_unusual(model, rows, spe, labels, table.row_names),
        errors=reconstruction_errors(model, spe, sizes, labels, groups),
        suitability=assess_suitability(model, rows, labels),
        stability=bootstrap(model, in_time, ordered=ordered, seed=seed),
        target=None if target is None else locate_signal(model, rows, target, labels),
    )


def unusual_rows(
    table: Table, model: Decomposition, tags: Mapping[str, Tag] | None = None
) -> Unusual:
    """Judge some of the rows that a model was fitted on."""
    spe, labels = model.squared_errors(table.values)[0], column_labels(table.columns, tags)
    return find_unusual(model, table.values, spe, labels, table.row_names)
