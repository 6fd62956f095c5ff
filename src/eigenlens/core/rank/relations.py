"""Columns that others determine: totals, means, copies, and shares that add up to a constant.

Each such relation leaves an eigenvalue near zero, which rules for k would take for the noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition

RelationKind: TypeAlias = Literal["copy", "sum", "mean", "constant sum", "formula"]
_EXACT = 1e-10  # of a standardised column's variance
_ROUNDED = 0.01  # of the smallest eigenvalue that chance would give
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


def find_relations(whole: Decomposition) -> tuple[Relation, ...]:
    """The linear relations in a model of all components. Without their `column`s, none is left.

    Two columns that only nearly repeat each other are two measurements of one thing, and no
    relation. Formulas that tie a third of the columns or more are a low rank, and not listed.

    >>> from eigenlens.core.pca import fit_pca
    >>> parts = np.random.default_rng(0).random((50, 3))
    >>> find_relations(fit_pca(np.column_stack([parts.sum(axis=1), parts])))
    (Relation(kind='sum', column=0, others=(1, 2, 3), exact=True, total=0.0),)
    """
    root = whole.loadings
    sizes = (root**2).sum(axis=0)
    # In very uneven units, the smallest columns can lie under the solver's tolerance.
    usable = np.flatnonzero(~whole.constant & (sizes > (1 - 1e-6) * whole.column_variances))
    if not 2 <= len(usable) < whole.n_rows - 1:
        return ()
    root = root[:, usable] / np.sqrt(sizes[usable])
    deviations = np.sqrt(sizes) * whole.divisor
    relations: list[Relation] = []
    earlier: list[tuple[int, Floats]] = []
    for found, exact in _null_directions(root.T @ root, whole.n_rows):
        weights = np.zeros(len(sizes))
        weights[usable] = found
        relation = _classified(weights, deviations, whole.mean, exact)
        if relation.kind == "copy" and not exact:
            continue
        for column, other in earlier:
            weights -= other * (weights[column] / other[column])
        if abs(weights[relation.column]) < 1e-6:
            weights[np.abs(weights) < 1e-6] = 0.0
            relation = _classified(weights, deviations, whole.mean, exact)
        earlier.append((relation.column, weights))
        relations.append(relation)
    simple = tuple(relation for relation in relations if relation.kind != "formula")
    low_rank = 3 * (len(relations) - len(simple)) >= len(usable) - len(simple)
    return simple if low_rank else tuple(relations)


def _null_directions(correlations: Floats, n_rows: int) -> Iterator[tuple[Floats, bool]]:
    """Regress each column on the independent ones before it, and give the fits that leave nothing.

    Each comes as weights on the standardised columns, with whether it is exact.
    """
    p = len(correlations)
    values = np.linalg.eigvalsh(correlations)
    by_chance = np.median(values) * (1 - np.sqrt(p / n_rows)) ** 2  # Marchenko and Pastur's edge
    tolerance = max(_ROUNDED * float(by_chance), _EXACT)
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
            yield weights * terms, bool(residual < _EXACT * (weights @ weights))


def _classified(weights: Floats, deviations: Floats, means: Floats, exact: bool) -> Relation:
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
    return Relation(kind, int(terms[derived]), others, exact, offset if unit.all() else 0.0)
