"""Rows that stand apart, the columns that put them there, and where the components fit badly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.analysis.quality import share, variable_quality
from eigenlens.analysis.wording import is_number, percentage, series, spoken
from eigenlens.core import limits
from eigenlens.core.blocks import Floats, Rows, dense
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.target import Target

_MOST_ROWS, _MOST_CAUSES = 10, 3
_LEAST_CAUSE = 0.1


@dataclass(frozen=True)
class Cause:
    """A cell, the value that would have been ordinary, and its share of the row's distance."""

    column: int
    label: str
    value: float
    expected: float
    share: float

    def __str__(self) -> str:
        # A sensor with a large offset needs enough digits for the two values to differ.
        size, gap = abs(self.value), abs(self.value - self.expected)
        digits = int(np.clip(np.log10(size / gap) + 3, 4, 15)) if size and gap else 4
        value, expected = (
            np.format_float_positional(x, digits, fractional=False, trim="-")
            if 1e-4 <= abs(x) < 1e12
            else f"{x:.{digits}g}"
            for x in (self.value, self.expected)
        )
        return f"{spoken(self.label)} is {value} where {expected} is expected"


@dataclass(frozen=True)
class UnusualRow:
    """A row beyond a limit. `position` counts from 0."""

    position: int
    name: str
    t2: float
    spe: float
    kind: str
    causes: tuple[Cause, ...]

    @property
    def sentence(self) -> str:
        row = f"The row named {self.name}" if is_number(self.name) else self.name
        return f"{row} is {self.kind}: {'; '.join(map(str, self.causes))}."

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False)
class Unusual:
    """Each fitted row's T² and SPE, their limits (None if there is none), and the worst rows."""

    t2: Floats
    spe: Floats
    t2_limit: float | None
    spe_limit: float | None
    alpha: float
    t2_formula: str
    spe_formula: str
    flagged: np.ndarray
    rows: tuple[UnusualRow, ...]

    @property
    def expected(self) -> float:
        """How many rows chance alone would flag."""
        n_limits = (self.t2_limit is not None) + (self.spe_limit is not None)
        return len(self.flagged) * (1 - (1 - self.alpha) ** n_limits)

    @property
    def sentence(self) -> str:
        if self.t2_limit is None and self.spe_limit is None:
            return "There are too few rows for this many components to tell which are unusual."
        count, level = int(self.flagged.sum()), f"{1 - self.alpha:.4g}"
        limit = f"the {float(level) * 100:g}% limits of T² and SPE"
        if not count:
            return f"No row lies beyond {limit}."
        chance = f"about {self.expected:,.0f}" if self.expected >= 0.75 else "none or one"
        return (
            f"{count:,} of {len(self.flagged):,} rows {'lies' if count == 1 else 'lie'} beyond "
            f"{limit}, where chance would put {chance}."
        )

    def __str__(self) -> str:
        return "\n".join([self.sentence, *map(str, self.rows)])


@dataclass(frozen=True, eq=False)
class ReconstructionErrors:
    """What the components leave out: each row's SPE, and otherwise shares of the variance."""

    total: float
    by_row: Floats
    by_variable: Floats
    by_group: dict[str, dict[str, float]]
    sentence: str

    def __str__(self) -> str:
        return self.sentence


def find_unusual(
    model: Decomposition,
    rows: Rows,
    spe: Floats,
    labels: Sequence[str],
    row_names: Sequence[str] | None = None,
    *,
    alpha: float = 0.01,
) -> Unusual:
    """Judge the rows that the model was fitted on, given their SPE."""
    rank, t2 = int(np.count_nonzero(model.variances)), limits.hotelling_t2(model, rows)
    discarded = _discarded(model, spe)
    t2_limit = limits.t2_limit(rank, model.n_rows, alpha, fitted=True)
    spe_limit = limits.spe_limit(discarded, alpha)
    bounds = t2_limit or np.inf, spe_limit or np.inf
    excess = np.nan_to_num(np.fmax(t2 / bounds[0], spe / bounds[1]))
    flagged = np.flatnonzero(excess > 1)
    worst = []
    for i in flagged[np.argsort(-excess[flagged], kind="stable")[:_MOST_ROWS]].tolist():
        extreme, off = t2[i] > bounds[0], spe[i] > bounds[1]
        kind = series(w for w, holds in (("extreme", extreme), ("off the pattern", off)) if holds)
        causes = _causes(model, dense(rows[i : i + 1]).astype(np.float64), labels, bounds, off)
        name = (row_names[i] if row_names else "") or f"Row {i + 1:,}"
        worst.append(UnusualRow(i, name, float(t2[i]), float(spe[i]), kind, causes))
    formulas = (
        limits.t2_formula(rank, model.n_rows, alpha, fitted=True)
        if t2_limit
        else "unavailable, as it needs two rows more than components",
        limits.spe_formula(discarded, alpha)
        if spe_limit
        else "unavailable, as the components leave no residual",
    )
    return Unusual(t2, spe, t2_limit, spe_limit, alpha, *formulas, excess > 1, tuple(worst))


def reconstruction_errors(
    model: Decomposition,
    spe: Floats,
    sizes: Floats,
    labels: Sequence[str],
    groups: Sequence[Target] = (),
) -> ReconstructionErrors:
    """Break the error down, given each row's squared residual and squared size."""
    by_variable = np.maximum(1 - variable_quality(model).cos2.sum(axis=0), 0.0) * ~model.constant
    by_group = {}
    for group in groups:
        usable = group.known & ~np.isnan(spe)
        codes = group.values[usable].astype(np.intp)
        errors = share(*(np.bincount(codes, part[usable]).astype(float) for part in (spe, sizes)))
        levels = group.classes or ()
        by_group[group.name] = {levels[c]: float(errors[c]) for c in np.unique(codes)}
    sentence = "The components rebuild every column exactly."
    if model.unexplained > 1e-12:
        worst = int(by_variable.argmax())
        sentence = (
            f"The components leave out {percentage(model.unexplained)} of the variance. They "
            f"rebuild {spoken(labels[worst])} worst, "
            f"missing {percentage(by_variable[worst])} of it."
        )
    return ReconstructionErrors(model.unexplained, spe, by_variable, by_group, sentence)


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
    weights = share(np.ones(model.k), model.variances) / bounds[0]
    if off_pattern:
        blamed = _by_reconstruction(model.components, standard, observed, weights, 1 / bounds[1])
    else:
        parts = observed * standard * ((model.components @ standard * weights) @ model.components)
        order = np.argsort(-parts)[:_MOST_CAUSES]
        blamed = [(int(j), standard[j], parts[j] / np.maximum(parts, 0).sum()) for j in order]
    return tuple(
        Cause(
            j, labels[j], float(row[0, j]), float(row[0, j] - step * model.divisor[j]), float(part)
        )
        for rank, (j, step, part) in enumerate(blamed)
        if not rank or part >= _LEAST_CAUSE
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
    while len(blamed) < _MOST_CAUSES and free.any():
        pull = (axes @ standard * (along - across)) @ axes + across * standard
        total = total or float(pull @ standard)
        gains = np.where(free, pull**2 / diagonal, -1.0)
        j = int(gains.argmax())
        blamed.append((j, float(pull[j] / diagonal[j]), float(gains[j] / total)))
        standard[j] -= pull[j] / diagonal[j]
        free[j] = False
    return blamed
