"""The chain that a model holds: preprocessing, the method's scores, and steps that add columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.errors import naming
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
    """A frozen result that a model file can store, and that adds columns beside the scores.

    One that assigns or predicts says which by the class attribute `gives`, and one that looks back
    in time has `lags`.
    """

    def columns(self, rows: ScoredRows) -> Mapping[str, np.ndarray]: ...


def step_columns(steps: Iterable[Step], fitted: object, table: "Table", scores: Floats) -> Columns:
    """What the steps add to these rows' scores, in order."""
    columns: Columns = {}
    with naming(table.columns):
        for step in steps:
            columns |= step.columns(ScoredRows(fitted, table, scores, columns))
    return columns


def gives(model: Model, column: str) -> bool:
    """Whether a model's chain gives a "prediction", or a "cluster"."""
    return any(getattr(step, "gives", None) == column for step in model.steps)


def looks_back(step: Any) -> bool:
    """Whether a step needs the rows before those that it is given."""
    return hasattr(step, "lags") and step.lags.reach > 0


def lags_of(model: Model) -> Any:
    """The `Lags` of the step that looks back in time, if there is one."""
    return next((step.lags for step in model.steps if looks_back(step)), None)


def unmasked(values: np.ndarray) -> np.ndarray:
    """A step's column with None for each class that is masked."""
    return np.array(values.tolist(), object) if np.ma.is_masked(values) else np.asarray(values)
