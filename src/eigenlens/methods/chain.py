"""The chain that a model holds: the method's scores, and the steps that build on them.

scores.csv, `transform` and the service all take their columns from here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.errors import naming
from eigenlens.methods.scoring import score_table
from eigenlens.persist.model import Model

if TYPE_CHECKING:
    from eigenlens.table.table import Table

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """What a step works from: the method's frozen result, and rows with their scores.

    `columns` holds what the earlier steps gave.
    """

    fitted: Any
    table: "Table"
    scores: Floats
    columns: Mapping[str, np.ndarray]


class Step(Protocol):
    """A frozen result that a model file can store, and that adds columns beside the scores."""

    def columns(self, rows: ScoredRows) -> Mapping[str, np.ndarray]: ...


def run_chain(model: Model, table: "Table") -> ScoredRows:
    """Put rows that were read under the model's schema through the whole chain."""
    table = _with_other_views(table)
    scores = score_table(model, table)
    columns = step_columns(model.steps, model.fitted, table, scores)
    return ScoredRows(model.fitted, table, scores, columns)


def step_columns(steps: Iterable[Step], fitted: object, table: "Table", scores: Floats) -> Columns:
    """What the steps add to these rows' scores, in order."""
    columns: Columns = {}
    with naming(table.columns):
        for step in steps:
            columns |= step.columns(ScoredRows(fitted, table, scores, columns))
    return columns


def _with_other_views(table: "Table") -> "Table":
    """A CCA needs its first view only. Further variables join that where the rows have them."""
    reasons = table.schema.reasons
    others = [name for name in table.aside.columns if reasons.get(name) == "second view"]
    if not others:
        return table
    values = np.column_stack([dense(table.values), *map(table.numbers, others)])
    columns = (*table.columns, *others)
    return replace(table, values=values, columns=columns, aside=table.aside.drop(others))
