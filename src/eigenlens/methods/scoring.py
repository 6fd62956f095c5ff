"""Score a table with any saved method, without loading scikit-learn."""

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.errors import InputError, naming
from eigenlens.messages import tr
from eigenlens.methods.mixed.fit import MixedFit
from eigenlens.persist.model import Model
from eigenlens.table.categories import level, table_rows
from eigenlens.table.schema import positions

if TYPE_CHECKING:
    from eigenlens.table.table import Table


class Scorer(Protocol):
    """A method's frozen result, which has `k` components and a method `scores`.

    Its class may set `score_prefix`, where scores are not called PC1, PC2, ..., and
    `takes_sparse`, where sparse rows need no dense copy.
    """

    @property
    def k(self) -> int: ...


def output_names(model: Model) -> list[str]:
    """What the scores are called: PC1, PC2, ..., or the method's own letters."""
    prefix = getattr(model.fitted, "score_prefix", "PC")
    return [f"{prefix}{i + 1}" for i in range(model.fitted.k)]


def score_table(model: Model, table: "Table") -> Floats:
    """The scores of a table that was read with the model's schema."""
    fitted = model.fitted
    if isinstance(fitted, MixedFit):
        return fitted.scores(table_rows(table, model.columns or table.columns, fitted.categorical))
    with naming(table.columns):
        if isinstance(fitted, Decomposition):
            return fitted.scores(table.values, whiten=model.params.get("whiten", False))
        scores: Floats = fitted.scores(_rows(model, table))
    return scores


def unseen_levels(model: Model, table: "Table") -> list[str]:
    """The categories in which a table has a level that a model of mixed data never saw."""
    if not isinstance(fit := model.fitted, MixedFit):
        return []
    names = model.columns or table.columns
    return [
        names[j]
        for j, known in zip(fit.categorical, fit.levels, strict=True)
        if not {*map(level, set(table.column(names[j]).tolist()))} <= {"", *known}
    ]


def coded_table(model: Model, table: "Table") -> "Table":
    """The table as a model of mixed data weighs it, with an indicator for each level."""
    fit, names = model.fitted, model.columns or table.columns
    values = fit.standardise(table_rows(table, names, fit.categorical))
    return replace(table, values=values, columns=tuple(fit.coded_names(names)))


def rebuild_table(model: Model, table: "Table") -> Floats:
    """The table's variables as the model sees them: scored, and carried back."""
    if not hasattr(model.fitted, "rebuild"):
        raise InputError(
            tr("a {kind} model gives scores, and has no way back to the table", kind=model.kind)
        )
    with naming(table.columns):
        rebuilt: Floats = model.fitted.rebuild(model.fitted.scores(_rows(model, table)))
    return rebuilt


def _rows(model: Model, table: "Table") -> Rows:
    """The variables that the model takes, which for CCA are those of one view."""
    rows = table.values
    if model.columns and len(model.columns) < len(table.columns):
        rows = rows[:, positions(model.columns, table.columns)]
    sparse = isinstance(model.fitted, Decomposition) or getattr(model.fitted, "takes_sparse", False)
    return rows if sparse else dense(rows)
