"""Rows that stand apart, and the columns that put them there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats, dense
from eigenlens.core.brief import brief
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.limits import hotelling_t2, spe_formula, spe_limit, t2_formula, t2_limit
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.persist.model import Tag
from eigenlens.report.wording import column_labels, row_label, row_labels
from eigenlens.table.table import Table

ALPHA = 0.01
_MAX_ROWS, _MAX_CAUSES = 10, 3
MIN_CAUSE = 0.1
_MIN_SPELL, _MAX_PAUSE = 5, 1  # rows

OutlierKind: TypeAlias = Literal["extreme", "off the pattern", "extreme and off the pattern"]
"""Past the limit of T², of SPE, or of both."""


@dataclass(frozen=True)
class RowLimits:
    """The limits of T² and SPE for fitted rows, None where there is none, and their formulas."""

    t2: float | None
    spe: float | None
    t2_formula: str
    spe_formula: str

    @classmethod
    def of(cls, model: Decomposition, spe: Floats) -> "RowLimits":
        """The rows' `spe` stands in for the discarded eigenvalues if the model lacks them."""
        rank, discarded = int(np.count_nonzero(model.variances)), _discarded(model, spe)
        along = t2_limit(rank, model.n_rows, ALPHA, fitted=True)
        across = spe_limit(discarded, ALPHA)
        return cls(
            along,
            across,
            t2_formula(rank, model.n_rows, ALPHA, fitted=True) if along else "",
            spe_formula(discarded, ALPHA) if across else "",
        )

    @property
    def bounds(self) -> tuple[float, float]:
        """Both limits, infinite where there is none."""
        return self.t2 or np.inf, self.spe or np.inf

    @property
    def chance(self) -> float:
        """The share of healthy rows that pass one of them."""
        return 1 - (1 - ALPHA) ** ((self.t2 is not None) + (self.spe is not None))

    def excess(self, t2: Floats, spe: Floats) -> Floats:
        """How many times its limit each row's T² or SPE is, whichever is more."""
        return np.asarray(np.nan_to_num(np.fmax(t2 / self.bounds[0], spe / self.bounds[1])))


@dataclass(frozen=True)
class Cause:
    """A cell, the value that would have been ordinary, and its share of the row's distance."""

    column: int
    label: str
    value: float
    expected: float
    share: float


@dataclass(frozen=True)
class UnusualRow:
    """A row that is `excess` times a limit. `position` counts from 0."""

    position: int
    name: str
    t2: float
    spe: float
    excess: float
    kind: OutlierKind
    causes: tuple[Cause, ...]


@brief
@dataclass(frozen=True, eq=False)
class Unusual:
    """Each fitted row's T² and SPE, whether it is past a limit, and the worst rows.

    `spell` names the ends of the longest run of unusual rows, if most of them come in runs.
    """

    t2: Floats
    spe: Floats
    limits: RowLimits
    flagged: np.ndarray
    rows: tuple[UnusualRow, ...]
    spell: tuple[str, ...] = ()


def find_unusual(
    table: Table,
    model: Decomposition,
    tags: Mapping[str, Tag] | None = None,
    *,
    limits: RowLimits | None = None,
) -> Unusual:
    """Judge rows that the model was fitted on. Rows that are no fair sample need its `limits`."""
    t2, spe = hotelling_t2(model, table.values), model.spe(table.values)
    consecutive = limits is None
    limits = limits or RowLimits.of(model, spe)
    excess, bounds = limits.excess(t2, spe), limits.bounds
    labels, names = column_labels(table.columns, tags), row_labels(table)
    flagged, worst = np.flatnonzero(excess > 1), []
    for i in flagged[np.argsort(-excess[flagged], kind="stable")[:_MAX_ROWS]].tolist():
        extreme, off = t2[i] > bounds[0], spe[i] > bounds[1]
        kind: OutlierKind = "extreme" if extreme else "off the pattern"
        if extreme and off:
            kind = "extreme and off the pattern"
        row = dense(table.values[i : i + 1]).astype(np.float64)
        numbers = float(t2[i]), float(spe[i]), float(excess[i])
        causes = _causes(model, row, labels, bounds, off)
        worst.append(UnusualRow(i, row_label(names, i), *numbers, kind, causes))
    spell = tuple(row_label(names, i) for i in _longest_spell(flagged)) if consecutive else ()
    return Unusual(t2, spe, limits, excess > 1, tuple(worst), spell)


def _longest_spell(flagged: np.ndarray) -> list[int]:
    """The first and last row of the longest run, if long runs hold half of these rows.

    >>> _longest_spell(np.array([3, 10, 11, 12, 14, 15, 40])), _longest_spell(np.arange(0, 90, 9))
    ([10, 15], [])
    """
    runs = np.split(flagged, 1 + np.flatnonzero(np.diff(flagged) > _MAX_PAUSE + 1))
    spells = [run for run in runs if len(run) >= _MIN_SPELL]
    if not spells or 2 * sum(map(len, spells)) < len(flagged):
        return []
    return list(max(spells, key=len)[[0, -1]].tolist())


def _discarded(model: Decomposition, spe: Floats) -> Floats:
    """The discarded eigenvalues; if unknown, equal ones that give SPE its mean and variance."""
    if model.spectrum is not None:
        return model.spectrum[model.k :]
    if not model.noise_variance:
        return np.zeros(0)
    mean = np.nanmean(spe)
    count = int(np.clip(2 / (np.nanvar(spe / mean) or 1.0), 1, len(model.mean)))
    return np.full(count, mean / count)


def _causes(
    model: Decomposition,
    row: Floats,
    labels: Sequence[str],
    bounds: tuple[float, float],
    off_pattern: bool,
) -> tuple[Cause, ...]:
    observed = ~np.isnan(row[0])
    standard = model.standardise(model.impute(row))[0]
    weights = safe_divide(np.ones(model.k), model.variances) / bounds[0]
    if off_pattern:
        blamed = _by_reconstruction(model.components, standard, observed, weights, 1 / bounds[1])
    else:
        parts = observed * standard * ((model.components @ standard * weights) @ model.components)
        order = np.argsort(-parts)[:_MAX_CAUSES]
        blamed = [(int(j), standard[j], parts[j] / np.maximum(parts, 0).sum()) for j in order]
    return tuple(
        Cause(
            j, labels[j], float(row[0, j]), float(row[0, j] - step * model.divisor[j]), float(part)
        )
        for rank, (j, step, part) in enumerate(blamed)
        if not rank or part >= MIN_CAUSE
    )


def _by_reconstruction(
    axes: Floats, standard: Floats, observed: np.ndarray, along: Floats, across: float
) -> list[tuple[int, float, float]]:
    """Correct, one at a time, the cell that brings the row closest (Alcala and Qin, 2009).

    Plain residuals would smear one bad cell over the columns that go with it.
    """
    diagonal = np.maximum((along - across) @ axes**2 + across, 1e-300)
    standard, free, total = standard.copy(), observed.copy(), 0.0
    blamed: list[tuple[int, float, float]] = []
    while len(blamed) < _MAX_CAUSES and free.any():
        pull = (axes @ standard * (along - across)) @ axes + across * standard
        total = total or float(pull @ standard)
        gains = np.where(free, pull**2 / diagonal, -1.0)
        j = int(gains.argmax())
        blamed.append((j, float(pull[j] / diagonal[j]), float(gains[j] / total)))
        standard[j] -= pull[j] / diagonal[j]
        free[j] = False
    return blamed
