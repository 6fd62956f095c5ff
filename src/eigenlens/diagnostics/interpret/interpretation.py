"""Everything that explains a fitted PCA of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.diagnostics.interpret.bootstrap import Stability, bootstrap
from eigenlens.diagnostics.interpret.describe import (
    Component,
    RotatedComponents,
    describe_components,
    rotate_components,
)
from eigenlens.diagnostics.interpret.quality import VariableQuality, safe_divide, variable_quality
from eigenlens.diagnostics.interpret.suitability import Suitability, assess_suitability
from eigenlens.diagnostics.interpret.supplementary import (
    SupplementaryCategory,
    SupplementaryVariable,
    label_columns,
    place_labels,
)
from eigenlens.diagnostics.interpret.target_signal import TargetFindings, locate_signal
from eigenlens.diagnostics.outliers.unusual import Unusual, find_unusual
from eigenlens.persist.model import Tag
from eigenlens.report.language import KeepsLanguage
from eigenlens.report.wording import column_labels
from eigenlens.table.ordering import in_order
from eigenlens.table.table import Table
from eigenlens.table.target import Target


@brief
@dataclass(frozen=True, eq=False)
class ReconstructionErrors:
    """What the components leave out: each row's SPE, and otherwise shares of the variance."""

    total: float
    by_row: Floats
    by_variable: Floats
    by_group: dict[str, dict[str, float]]


@brief
@dataclass(frozen=True, eq=False)
class Interpretation(KeepsLanguage):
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


def interpret(
    table: Table,
    model: Decomposition,
    *,
    tags: Mapping[str, Tag] | None = None,
    component_names: Mapping[str, str] | None = None,
    target: Target | None = None,
    rotation: str | None = None,
    directions: Floats | None = None,
) -> Interpretation:
    """Explain a model by the table that it was fitted on."""
    rows, labels = table.values, column_labels(table.columns, tags)
    rotated = None
    if rotation:
        rotated = rotate_components(model, rotation, labels, component_names, directions)
    others = label_columns(table, target)
    scores = model.scores(rows).astype(np.float64, copy=False) if others else np.zeros((0, model.k))
    groups = [label for label in others if label.classes]
    variables, unusual = variable_quality(model), find_unusual(table, model, tags)
    by_variable = np.maximum(1 - variables.cos2.sum(axis=0), 0.0) * ~model.constant
    by_group = _errors_by_group(model, rows, groups) if groups else {}
    in_time, _, ordered = in_order(table, None)
    supplementary, categories = place_labels(table, scores, others, model)
    return Interpretation(
        components=describe_components(model, labels, component_names),
        variables=variables,
        supplementary=supplementary,
        categories=categories,
        rotated=rotated,
        unusual=unusual,
        errors=ReconstructionErrors(model.unexplained, unusual.spe, by_variable, by_group),
        suitability=assess_suitability(model, rows, labels),
        stability=bootstrap(model, in_time, ordered=ordered),
        target=None if target is None else locate_signal(model, rows, target, labels),
    )


def _errors_by_group(
    model: Decomposition, rows: Rows, groups: Sequence[Target]
) -> dict[str, dict[str, float]]:
    """For each level of each label, its rows' squared residual over their squared size."""
    (spe, sizes), by_group = model.squared_errors(rows), {}
    for group in groups:
        usable = group.known & ~np.isnan(spe)
        codes, levels = group.values[usable].astype(np.intp), group.classes or ()
        errors = safe_divide(
            *(np.bincount(codes, part[usable]).astype(float) for part in (spe, sizes))
        )
        by_group[group.name] = {levels[c]: float(errors[c]) for c in np.unique(codes)}
    return by_group
