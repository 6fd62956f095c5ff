"""Columns that took no part in the fit, placed on its components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import betaincc

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import sample_rows
from eigenlens.diagnostics.interpret.quality import safe_divide
from eigenlens.table.categories import is_filled
from eigenlens.table.table import Table
from eigenlens.table.target import MAX_NUMBERED_CLASSES, Target

MAX_LEVELS = 30


@dataclass(frozen=True, eq=False)
class SupplementaryVariable:
    """A number's correlation with each component."""

    name: str
    correlations: Floats
    n_rows: int

    @property
    def cos2(self) -> Floats:
        return self.correlations**2

    @property
    def p_value(self) -> float:
        """Of its closest component, allowing for the choice among them."""
        return _chance(self.cos2, 1, self.n_rows)


@dataclass(frozen=True, eq=False)
class SupplementaryCategory:
    """A label's levels as the centres of their rows. Matrices are levels by k.

    A `v_test` is a centre's distance from zero in standard errors, and `eta2` the share of each
    component's variance that lies between the levels.
    """

    name: str
    levels: tuple[str, ...]
    counts: np.ndarray
    centres: Floats
    cos2: Floats
    v_tests: Floats
    eta2: Floats

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def p_value(self) -> float:
        """Of the component that parts its levels best, allowing for the choice among them."""
        return _chance(self.eta2, len(self.levels) - 1, self.n_rows)


def label_columns(table: Table, target: Target | None = None) -> list[Target]:
    """The target and the labels that the user did not exclude, as numbers or as a few classes."""
    found = [] if target is None else [target]
    for name in table.schema.names("label"):
        reason = table.schema.reasons[name]
        if (
            name in table.aside.columns
            and reason != "excluded"
            and (target is None or name != target.name)
        ):
            asked = reason == "supplementary"
            found += _as_labels(table.aside[name]) if asked or is_filled(table, name) else []
    return [label for label in found if len(label.classes or ()) <= MAX_LEVELS]


def place_labels(
    table: Table, scores: Floats, labels: Sequence[Target], model: Decomposition | None = None
) -> tuple[tuple[SupplementaryVariable, ...], tuple[SupplementaryCategory, ...]]:
    """Place the quantities and the categories among some labels, if they have scored rows."""
    placed = [label for label in labels if (label.known & ~np.isnan(scores[:, 0])).any()]
    return (
        tuple(supplementary_variable(scores, label) for label in placed if not label.classes),
        tuple(supplementary_category(model, table.values, scores, c) for c in placed if c.classes),
    )


def supplementary_variable(scores: Floats, variable: Target) -> SupplementaryVariable:
    """Correlate a quantity with the scores, over the rows that have both."""
    scores, values = _paired(scores, variable)
    if len(values) < 2:
        return SupplementaryVariable(variable.name, np.zeros(scores.shape[1]), len(values))
    values = values - values.mean()
    values /= np.abs(values).max() or 1.0
    spread = np.sqrt(_squares(scores) * (values @ values))
    return SupplementaryVariable(variable.name, safe_divide(values @ scores, spread), len(values))


def supplementary_category(
    model: Decomposition | None, rows: Rows, scores: Floats, label: Target
) -> SupplementaryCategory:
    """Place each level of a label that has rows. Without a PCA, cos² is within the scores."""
    scores, values = _paired(scores, label)
    codes, n = values.astype(np.intp), len(values)
    counts = np.bincount(codes)
    present = np.flatnonzero(counts)
    sums = np.column_stack([np.bincount(codes, column) for column in scores.T])
    counts = counts[present]
    centres = sums[present] / counts[:, None]
    offsets, squares = centres - counts @ centres / n, _squares(scores)
    errors = np.sqrt(np.outer((n - counts) / (counts * max(n - 1, 1)), squares / n))
    sizes = (centres**2).sum(axis=1)
    if model is not None:
        means = [_mean_row(rows, np.flatnonzero(label.values == code)) for code in present]
        sizes += np.nan_to_num(model.squared_errors(np.array(means))[0])
    return SupplementaryCategory(
        label.name,
        tuple((label.classes or ())[code] for code in present),
        counts,
        centres,
        safe_divide(centres**2, sizes[:, None]),
        safe_divide(offsets, errors),
        safe_divide(counts @ offsets**2, squares),
    )


def _chance(shares: Floats, n_contrasts: int, n_rows: int) -> float:
    """The F test of the largest of these shares of variance, with Bonferroni's correction."""
    if not 0 < n_contrasts < n_rows - 1:
        return 1.0
    one = betaincc(n_contrasts / 2, (n_rows - 1 - n_contrasts) / 2, min(shares.max(), 1.0))
    return min(1.0, float(one) * len(shares))


def _as_labels(cells: pl.Series) -> list[Target]:
    """Nothing, if the column has one value or too many to be classes."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return []
    numeric = cells.dtype.is_numeric()
    cells = cells.cast(pl.Float64).fill_nan(None) if numeric else cells.cast(pl.String)
    levels = cells.drop_nulls().unique()
    if numeric and len(levels) > MAX_NUMBERED_CLASSES:
        values = cells.to_numpy()
        return [Target(cells.name, np.where(np.isfinite(values), values, np.nan))]
    if not 2 <= len(levels) <= min(MAX_LEVELS, len(cells) - 1):
        return []
    levels = levels.sort()
    codes = cells.replace_strict(levels, range(len(levels)), default=None, return_dtype=pl.Float64)
    classes = tuple(f"{level:.15g}" if numeric else level for level in levels)
    return [Target(cells.name, codes.to_numpy(), classes)]


def _paired(scores: Floats, column: Target) -> tuple[Floats, Floats]:
    usable = column.known & ~np.isnan(scores[:, 0])
    return (scores, column.values) if usable.all() else (scores[usable], column.values[usable])


def _squares(scores: Floats) -> Floats:
    """Each component's sum of squares about its mean over these rows."""
    total = np.einsum("ij,ij->j", scores, scores) - scores.sum(axis=0) ** 2 / len(scores)
    return np.asarray(np.maximum(total, 0.0))


def _mean_row(rows: Rows, members: np.ndarray) -> Floats:
    part = rows[members[sample_rows(len(members))]]
    if is_sparse(part):
        return np.asarray(part.mean(axis=0)).ravel()
    return np.asarray(np.ma.masked_invalid(part).mean(axis=0, dtype=np.float64).filled(np.nan))
