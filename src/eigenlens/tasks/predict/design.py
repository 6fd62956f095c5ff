"""What a predictor is given: rows after preprocessing, perhaps as a method's scores, with lags."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks import Rows
from eigenlens.methods.scoring import coded_table, score_table
from eigenlens.persist.model import Model
from eigenlens.preprocess.tables import treat_table
from eigenlens.preprocess.treatments import Treatments, fit_treatments
from eigenlens.table.table import Table
from eigenlens.tasks.predict.fit import FoldInputs
from eigenlens.tasks.predict.lags import Past


@dataclass(frozen=True, eq=False)
class Basis:
    """What was fitted to the table before the predictor: `treatments`, and a method's `model`.

    With `refit`, which fits that method to other rows, the predictor takes the method's scores.
    `title` is the method's.
    """

    treatments: Treatments = ()
    model: Model | None = None
    refit: Callable[[Table], Model | None] | None = None
    title: str = ""

    @property
    def learns(self) -> bool:
        """Whether the inputs depend on the training rows."""
        return self.refit is not None or any(treatment.learns for treatment in self.treatments)

    def values(self, table: Table) -> Rows:
        """What the predictor takes of treated rows: their variables, or the method's scores."""
        return score_table(self.model, table) if self.refit and self.model else table.values

    def plain(self, table: Table) -> Rows:
        """What its rival takes: the variables, and any categories that the method codes."""
        mixed = self.model is not None and self.model.kind == "MixedPCA"
        return coded_table(self.model, table).values if self.model and mixed else table.values

    def fitted_to(self, table: Table) -> "Basis":
        """The same steps, learned from these raw rows."""
        treatments = fit_treatments(self.treatments, table.values, table.columns)
        model = self.refit(treat_table(treatments, table)) if self.refit else None
        return replace(self, treatments=treatments, model=model)


@dataclass(frozen=True, eq=False)
class Design:
    """The inputs of some `rows` of a raw table, which has their `past` too."""

    table: Table
    rows: np.ndarray
    past: Past
    basis: Basis

    def take(self, positions: np.ndarray) -> "Design":
        """The design of some of its rows."""
        return (
            self if len(positions) == len(self.rows) else replace(self, rows=self.rows[positions])
        )

    @cached_property
    def whole(self) -> FoldInputs:
        """The inputs as the saved model makes them."""
        return self._inputs(self.basis)

    def learned_from(self, train: np.ndarray) -> FoldInputs:
        """The inputs, where every step has learned from the rows at these positions alone."""
        if not self.basis.learns:
            return self.whole
        return self._inputs(self.basis.fitted_to(self.table.take(self.rows[train])))

    def _inputs(self, basis: Basis) -> FoldInputs:
        needed, windows = np.unique(self.past.windows(self.rows), return_inverse=True)
        table = treat_table(basis.treatments, self.table.take(needed))

        def lagged(values: Rows) -> Rows:
            return self.past.inputs(values, self.rows, windows)

        plain = lagged(basis.plain(table))
        return FoldInputs(lagged(basis.values(table)) if basis.refit else plain, plain)
