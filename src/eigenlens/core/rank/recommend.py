"""The rule "auto": one number of components, from what the other rules find.

For a complete table it needs only the covariance and the count of rows, so it is the same for an
array, a stream of batches and a cluster.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.eigen import singular_pairs
from eigenlens.core.memo import remembered
from eigenlens.core.rank.holdout import generalised_count
from eigenlens.core.rank.independence import are_independent
from eigenlens.core.rank.noise import equal_noise_counts, needs_equal_noise
from eigenlens.core.rank.relation_search import find_relations
from eigenlens.core.rank.relations import Relation
from eigenlens.core.rank.rules import (
    MODEL_RULES,
    SPECTRUM_RULES,
    NComponents,
    Spectrum,
    reach_share,
)
from eigenlens.core.source import ArraySource, Source

EXPLORING_SHARE = 0.8
LEADING = 100
"""How many components are computed of a table that is too large for all of them."""
_MAX_SIDE, _MAX_SPARSE_CELLS = 3000, 50_000_000
_NOISE_RULES = ("mle", "parallel", "gavish-donoho", "gcv")
_MIN_COLUMNS = 6  # fewer leave the rules that measure noise too little of it to go on
_MIN_ROWS = 50  # fewer leave those rules too little power to dismiss a component
_NEARLY_ALL, _CLIFF = 0.98, 20
_GAP = 2.5
_CLEARLY = 1.2  # times the average eigenvalue

Basis: TypeAlias = Literal[
    "cliff", "gap", "only noise", "few rows", "agreed", "custom", "above custom", "below custom",
    "all computed",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class RankEstimate:
    """A recommended `k`, its `basis`, and each rule's count without the `relations`' columns."""

    k: int
    basis: Basis
    counts: Mapping[str, int] = field(default_factory=dict)
    relations: tuple[Relation, ...] = ()

    @property
    def agreeing(self) -> list[str]:
        """The rules that tell signal from noise and find this k."""
        return [rule for rule in _NOISE_RULES if self.counts.get(rule) == self.k]


def affordable_count(source: Source) -> int | None:
    """None if every component of a source can be computed, and else how many leading ones."""
    if source.n_columns <= _MAX_SIDE:
        return None
    if not isinstance(source, ArraySource) or source.rows.shape[0] > _MAX_SIDE:
        return LEADING
    cells = source.rows.shape[0] * source.n_columns
    return LEADING if is_sparse(source.rows) and cells > _MAX_SPARSE_CELLS else None


def needs_whole_model(n_components: NComponents, *, scale: bool, n_columns: int) -> bool:
    """Whether this rule reads the components too, and so is asked through `kept_by_rule`."""
    equalised = needs_equal_noise(n_components, scale=scale, n_columns=n_columns)
    return equalised or n_components in MODEL_RULES


def kept_by_rule(
    whole: Decomposition, rule: str, max_components: int | None, rows: Rows | None = None
) -> Decomposition:
    """Cut a model of all components down to a rule's k. `rows` are as for `estimate_rank`."""
    k = estimate_rank(whole, rows=rows).k if rule == "auto" else rule_counts(whole, [rule])[rule]
    return whole.truncated(min(max(k, 1), max_components or whole.k, whole.k))


def spectrum_of(model: Decomposition) -> Spectrum | None:
    """None if the model lacks some eigenvalues."""
    if model.spectrum is None:
        return None
    variances = model.column_variances[~model.constant]
    return Spectrum(model.spectrum, model.n_rows, len(variances), variances)


def rule_counts(whole: Decomposition, rules: Sequence[str]) -> dict[str, int]:
    """Each rule's k, given a model of all components."""
    scale, n_columns, spectrum = whole.scale is not None, len(whole.mean), spectrum_of(whole)
    uneven = [rule for rule in rules if needs_equal_noise(rule, scale=scale, n_columns=n_columns)]
    counts = equal_noise_counts(whole, uneven) if uneven else {}
    if "gcv" in rules:
        counts["gcv"] = generalised_count(whole)
    if spectrum is not None:
        counts |= {rule: SPECTRUM_RULES[rule](spectrum) for rule in rules if rule not in counts}
    return counts


def estimate_rank(
    whole: Decomposition, share: float = EXPLORING_SHARE, rows: Rows | None = None
) -> RankEstimate:
    """Recommend k for a model of all components, or of as many as are affordable.

    `share` of the variance decides where nothing else does. The `rows`, or some of
    them, are read only if they have missing values, which blur the covariance.
    """
    incomplete = rows if isinstance(rows, np.ndarray) and np.isnan(rows).any() else None
    inputs = whole.mean, whole.scale, whole.loadings, whole.spectrum, whole.n_rows, share
    return remembered("rank", partial(_estimate, whole, share, incomplete), incomplete, *inputs)


def _estimate(whole: Decomposition, share: float, incomplete: Floats | None) -> RankEstimate:
    usual = reach_share(whole.ratios, 1.0, share)
    if whole.spectrum is None or whole.k < np.count_nonzero(whole.spectrum):
        return RankEstimate(usual, "custom") if usual else RankEstimate(whole.k, "all computed")
    observed = 1.0 if incomplete is None else 1 - float(np.isnan(incomplete).mean())
    relations = find_relations(whole, incomplete)
    free = _without(whole, [relation.column for relation in relations]) if relations else whole
    n_columns = int((~free.constant).sum())
    asked = [rule for rule in _NOISE_RULES if rule != "mle" or free.n_rows >= 2 * n_columns]
    counts = rule_counts(free, [*asked, "kaiser"])
    values = free.variances[: min(free.n_rows - 1, n_columns)]
    k, basis = _decide(values, counts, free.n_rows, n_columns, usual or whole.k)
    # Unscaled, an unrelated column is a component if it is large.
    even = free.scale is not None or not counts["gavish-donoho"]
    doubtful = basis in ("cliff", "gap") or (free.n_rows < _MIN_ROWS and counts["parallel"])
    if even and not doubtful and are_independent(free, observed):
        k, basis = 1, "only noise"
    if basis == "only noise" and (cliff := _before_cliff(whole.spectrum)):
        k, basis = cliff, "cliff"  # copies of unrelated columns
    return RankEstimate(k, basis, counts, relations)


def _decide(
    values: Floats, counts: Mapping[str, int], n_rows: int, n_columns: int, usual: int
) -> tuple[int, Basis]:
    """The first of these that applies; docs/choosing-k.md lists them."""
    if cliff := _before_cliff(values):
        return cliff, "cliff"
    found = {rule: k for rule, k in counts.items() if rule in _NOISE_RULES}
    agreed = [k for k, votes in Counter(found.values()).items() if k and votes > 1]
    above_average = counts["kaiser"]
    # With under three columns a component, the rules take the components' level for the noise's.
    for k in sorted({above_average, counts["gcv"]}, reverse=True):
        overlooked = max(agreed, default=0) <= k < len(values) / 2 + 1 and 3 * k > n_columns
        if n_columns >= _MIN_COLUMNS and overlooked and values[k - 1] > _GAP * values[k]:
            return k, "gap"
    if found["parallel"] == found["gavish-donoho"] == 0:
        return 1, "only noise"
    if n_columns < _MIN_COLUMNS:
        return usual, "custom"
    if len(agreed) == 1:
        weak_tests = 2 * n_columns <= n_rows < _MIN_ROWS and found["parallel"]
        clear = values[above_average - 1] > _CLEARLY * values.mean()
        if weak_tests and above_average > agreed[0] and clear:
            return above_average, "few rows"
        return agreed[0], "agreed"
    # Where the noise is not even, Minka's rule keeps nearly everything, so it sets no bound.
    bounds = [max(k, 1) for rule, k in found.items() if rule != "mle"]
    if usual < min(bounds):
        return min(bounds), "above custom"
    return (max(bounds), "below custom") if usual > max(bounds) else (usual, "custom")


def _before_cliff(values: Floats) -> int | None:
    """The fewest components that hold nearly all the variance and dwarf the next one.

    At least a third of the eigenvalues must follow, or the cliff is only a few related columns.
    """
    held = np.cumsum(values)[:-1] >= _NEARLY_ALL * values.sum()
    cliffs = (held & (values[:-1] > _CLIFF * values[1:]))[: 2 * len(values) // 3]
    return int(cliffs.argmax()) + 1 if cliffs.any() else None


def _without(whole: Decomposition, columns: Sequence[int]) -> Decomposition:
    """The model of all components of the other columns."""
    kept = ~whole.constant
    kept[list(columns)] = False
    singular, components = singular_pairs(whole.loadings[:, kept])
    variances = np.where(singular > 1e-7 * singular[0], singular**2, 0.0)
    return replace(
        whole,
        mean=whole.mean[kept],
        scale=None if whole.scale is None else whole.scale[kept],
        components=components,
        variances=variances,
        total_variance=float(variances.sum()),
        column_variances=whole.column_variances[kept],
        spectrum=variances[: whole.n_rows - 1],
    )
