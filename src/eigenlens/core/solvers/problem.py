"""What every solver is asked, what it answers, and when an answer can be trusted."""

from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import Floats, Precision
from eigenlens.core.moments import OUT_OF_RANGE, Moments
from eigenlens.core.rank.rules import SPECTRUM_RULES, NComponents, Spectrum, reach_share
from eigenlens.errors import ColumnError, InputError, RangeError
from eigenlens.messages import marked, setting, tr

RANK_TOLERANCE: dict[Precision, float] = {np.float64: 5e-17, np.float32: 5e-11}
"""Eigenvalues under this share of the largest are zero, by the precision of the input."""
ONE_PASS_TOLERANCE = 5e-13
"""Without a second pass, eigenvalues under this share of the largest are zero."""
ACCURACY: dict[Precision, float] = {np.float64: 1e-6, np.float32: 1e-4}
"""The relative error that every other kept eigenvalue stays within."""
RESOLVED = 5e-8
"""A float64 product matrix gives eigenvalues that accurately down to this share of the largest."""
SURE_IN_FLOAT32 = 0.02
"""A float32 one keeps the promise down to this share of the variance of a component's columns."""
RESOLVED_REST = 0.002
"""And it gives the variance that is left out down to this share of the total."""


@dataclass(frozen=True)
class Request:
    """The user's settings, checked."""

    n_components: NComponents = None
    scale: bool = False
    max_components: int | None = None
    random_state: int = 0
    rough: bool = False
    """With missing values, settle for a few cheap rounds, as a cross-validation fold can."""
    leading_only: bool = False
    """The eigenvalues that are not kept are of no interest."""


class Problem:
    """A request together with the moments of its data, whole or diagonal.

    `full_rank` admits more components than rows: the uncertainty of imputed cells spans directions
    of its own, and a model that is asked to keep everything must keep those too.

    `scale`, if asked for, is each column's deviation, or 1 if it is constant; `gain` is what
    multiplies it, and 0 if it is constant. Of the `max_count` components, `greatest_rank` can vary.
    """

    def __init__(
        self, request: Request, moments: Moments, tolerance: float, full_rank: bool = False
    ) -> None:
        self.request, self.moments, self.tolerance = request, moments, tolerance
        self._check_rows()
        self._check_rule()
        self.varying = ~moments.constant
        self.n_varying = int(np.count_nonzero(self.varying))
        self._check_variance()
        variance = moments.variance
        self.scale = np.where(self.varying, np.sqrt(variance), 1.0) if request.scale else None
        self.gain: Floats = self.varying.astype(np.float64)
        if self.scale is not None:
            self.gain /= self.scale
        self.column_variances: Floats = variance * self.gain * self.gain
        self.total = float(self.column_variances.sum())
        n_rows = np.inf if full_rank else moments.n_observations
        self.max_count = int(min(n_rows, len(variance)))
        self.greatest_rank = self.n_varying if full_rank else min(moments.count - 1, self.n_varying)
        self._check_count()

    def _check_rows(self) -> None:
        if self.moments.count == 0:
            raise InputError(
                tr(
                    "PCA needs at least 2 rows to find a variance, and got no rows, or only rows "
                    "whose weight is zero"
                )
            )
        if self.moments.count < 2:
            raise InputError(
                tr("PCA needs at least 2 rows to find a variance, and got 1 sample (row)")
            )

    def _check_rule(self) -> None:
        rule = self.request.n_components
        if not isinstance(rule, str) or rule in SPECTRUM_RULES:
            return
        if rule == "task":
            message = marked(
                "the rule {rule!r} needs a target; here, use a count, a share or one of {rules}"
            )
        else:
            message = marked(
                "the rule {rule!r} needs all rows in memory at once; here, use a count, a share "
                "or one of {rules}"
            )
        raise InputError(tr(message, rule=rule, rules=", ".join(SPECTRUM_RULES)))

    def _check_variance(self) -> None:
        tiny = self.moments.underflows()
        if len(tiny) and (self.request.scale or not np.delete(self.varying, tiny).any()):
            raise RangeError(tr(OUT_OF_RANGE), tiny)
        if not self.n_varying:
            message = tr("there is no variance to explain: every column is constant ({columns})")
            raise ColumnError(message, range(len(self.varying)))

    def _check_count(self) -> None:
        k = self.request.n_components
        if not isinstance(k, int) or k <= self.max_count:
            return
        if 50 <= k < 100:
            message = marked(
                "{given} is more than the data has: {n_rows:,} rows of {n_columns:,} columns give "
                "between 1 and {maximum:,} components; a share is written {share:g}"
            )
        else:
            message = marked(
                "{given} is more than the data has: {n_rows:,} rows of {n_columns:,} columns give "
                "between 1 and {maximum:,} components"
            )
        raise InputError(
            tr(
                message,
                given=setting("n_components", k),
                n_rows=self.moments.count,
                n_columns=len(self.varying),
                maximum=self.max_count,
                share=k / 100,
            )
        )

    @property
    def fits_float32(self) -> bool:
        """Whether float32 holds the squares of the columns."""
        variance = self.moments.variance[self.varying]
        return bool(variance.min() > 1e-20 and variance.max() < 1e20)

    def cleaned(self, values: Floats) -> Floats:
        """Every eigenvalue, with those under the rank tolerance set to zero."""
        values = values[: self.greatest_rank]
        return np.where(values > self.tolerance * values[0], values, 0.0)

    def spectrum(self, values: Floats) -> Spectrum:
        """What the rules for k read."""
        variances = self.column_variances[self.varying]
        return Spectrum(
            self.cleaned(values), self.moments.n_observations, len(variances), variances
        )

    def count(self, values: Floats) -> int | None:
        """How many components to keep given these leading eigenvalues; None if more are needed."""
        n_components = self.request.n_components
        cap = self.request.max_components or self.max_count
        if isinstance(n_components, str):
            n_components = max(1, SPECTRUM_RULES[n_components](self.spectrum(values)))
        elif isinstance(n_components, float):
            n_components = reach_share(values, self.total, n_components)
            if n_components is None and len(values) < min(cap, self.greatest_rank):
                return None
            n_components = n_components or self.greatest_rank
        return min(n_components or self.max_count, cap)

    def needed(self, values: Floats) -> int:
        """How many leading eigenvalues must be accurate."""
        if isinstance(self.request.n_components, str):
            return self.greatest_rank
        k = min(self.count(values) or self.greatest_rank, self.greatest_rank)
        if k == self.greatest_rank:
            return k
        # The noise variance is the mean of the rest, so a tiny rest must be resolved as well.
        return k if self.total - values[:k].sum() > RESOLVED * values[0] else self.greatest_rank

    def trusts(self, matrix: Floats, values: Floats, vectors: Floats, products: Precision) -> bool:
        """Whether eigenpairs of a product matrix formed in this precision keep the promise."""
        needed = self.needed(values)
        if needed > len(values) or values[needed - 1] < RESOLVED * values[0]:
            return False
        if products is np.float64:
            return True
        k = min(needed, len(vectors))
        return self.leaves_much(values[:k]) and self.n_sure(matrix, values, vectors[:k]) == k

    def leaves_much(self, kept: Floats) -> bool:
        """Whether float32 products resolve the variance that these eigenvalues leave."""
        return len(kept) == self.greatest_rank or bool(
            kept.sum() < (1 - RESOLVED_REST) * self.total
        )

    @staticmethod
    def n_sure(matrix: Floats, values: Floats, vectors: Floats) -> int:
        """How many leading eigenvalues of float32 products are sure to keep the promise.

        float32 rounds each entry in proportion to its own row and column, not to the largest.
        """
        sure = values[: len(vectors)] > SURE_IN_FLOAT32 * (vectors**2 @ matrix.diagonal())
        return len(sure) if sure.all() else int(sure.argmin())


@dataclass(frozen=True, eq=False)
class Solution:
    """Eigenvalues, largest first, and the eigenvectors of at least the kept ones, as rows."""

    problem: Problem
    solver: str
    values: Floats
    vectors: Floats
    complete: bool = True
    """Whether `values` is the whole spectrum."""
    summary: Moments | None = None
    """The data's whole moments, if the route formed them with float64 products."""
