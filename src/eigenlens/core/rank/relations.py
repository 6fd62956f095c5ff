"""Columns that others determine: totals, means, copies, and shares that add up to a constant.

Each such relation leaves an eigenvalue near zero, which rules for k would take for the noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats

RelationKind: TypeAlias = Literal["copy", "sum", "mean", "constant sum", "formula"]
EXACT = 1e-10  # of a standardised column's variance
ROUNDED = 0.01  # of the smallest eigenvalue that chance would give
_ROUNDED_COPY = 1e-4  # of the variance: both are rounded to a fortieth of their deviation
_STANDARD_ERRORS = 4
_EQUAL_WEIGHTS = 0.05


@dataclass(frozen=True)
class Relation:
    """`column` follows from `others`, by position: `exact`ly, or else nearly, as after rounding.

    `total` is what the columns of a constant sum add up to.
    """

    kind: RelationKind
    column: int
    others: tuple[int, ...]
    exact: bool
    total: float = 0.0

    def within(self, columns: np.ndarray) -> "Relation":
        """With the positions in a table, if it was found among these `columns` of it."""
        others = tuple(columns[list(self.others)].tolist())
        return replace(self, column=int(columns[self.column]), others=others)


def relations_among(
    columns: np.ndarray, root: Floats, means: Floats, n_rows: int
) -> list[Relation]:
    """The relations among some `columns`, fewer than `n_rows`, from their covariance's root.

    Without the relations' `column`s, none is left. Two columns that differ by more than rounding
    are two measurements of one thing, and no relation.
    """
    deviations = np.linalg.norm(root, axis=0)
    varying = deviations > 0
    if varying.sum() < 2:
        return []
    deviations, means = deviations[varying], means[varying]
    root = root[:, varying] / deviations
    correlations = root.T @ root
    relations: list[Relation] = []
    earlier: list[tuple[int, Floats]] = []
    for weights, exact in _null_directions(correlations, n_rows):
        relation = classified(weights, deviations, means, exact)
        if relation.kind == "copy" and weights @ correlations @ weights > _ROUNDED_COPY:
            continue
        for column, other in earlier:
            weights -= other * (weights[column] / other[column])
        if abs(weights[relation.column]) < 1e-6:
            weights[np.abs(weights) < 1e-6] = 0.0
            relation = classified(weights, deviations, means, exact)
        earlier.append((relation.column, weights))
        relations.append(relation.within(columns[varying]))
    return relations


def worth_naming(relations: Sequence[Relation]) -> list[Relation]:
    """All but rough formulas among others, which are mere collinearity."""
    return [one for one in relations if one.exact or one.kind != "formula" or len(relations) == 1]


def _null_directions(correlations: Floats, n_rows: int) -> Iterator[tuple[Floats, bool]]:
    """Regress each column on the independent ones before it, and give the fits that leave nothing.

    Each comes as weights on the standardised columns, with whether it is exact.
    """
    p = len(correlations)
    values = np.linalg.eigvalsh(correlations)
    by_chance = np.median(values) * (1 - np.sqrt(p / n_rows)) ** 2  # Marchenko and Pastur's edge
    tolerance = max(ROUNDED * float(by_chance), EXACT)
    if values[0] > tolerance:
        return
    basis, inflation = np.zeros((p, p)), np.zeros(p)
    for j in range(p):
        along = basis[:j, :j] @ correlations[:j, j]
        weights = np.zeros(p)
        weights[:j], weights[j] = -along @ basis[:j, :j], 1.0
        residual = max(1 - float(along @ along), 0.0)
        if residual > tolerance * (weights @ weights):
            basis[j] = weights / np.sqrt(residual)
            inflation += basis[j] ** 2
            continue
        errors = np.sqrt(residual * inflation / (n_rows - j))
        terms = np.abs(weights) > np.maximum(_STANDARD_ERRORS * errors, 1e-6)
        if terms.sum() > 1:
            yield weights * terms, bool(residual < EXACT * (weights @ weights))


def classified(weights: Floats, deviations: Floats, means: Floats, exact: bool) -> Relation:
    """Name a relation by its weights in the columns' own units, and pick the derived column."""
    terms = np.flatnonzero(weights)
    raw = weights[terms] / deviations[terms]
    raw /= np.median(raw) or raw[0]
    unit = np.abs(raw - 1) < _EQUAL_WEIGHTS
    offset = float(np.where(unit, 1.0, raw.round()) @ means[terms])
    kind: RelationKind = "formula"
    derived = int(np.abs(weights[terms]).argmax())
    if unit.all():
        kind, derived = "constant sum", len(terms) - 1
    elif len(terms) == 2:
        kind, derived = "copy", 1
    elif (~unit).sum() == 1 and abs(offset) < _EQUAL_WEIGHTS * deviations[terms].max():
        odd = int(unit.argmin())
        if abs(raw[odd] + 1) < _EQUAL_WEIGHTS:
            kind, derived = "sum", odd
        elif abs(raw[odd] / unit.sum() + 1) < _EQUAL_WEIGHTS:
            kind, derived = "mean", odd
    others = tuple(np.delete(terms, derived).tolist())
    total = offset if unit.all() and abs(offset) > _EQUAL_WEIGHTS * deviations[terms].max() else 0.0
    return Relation(kind, int(terms[derived]), others, exact, total)
