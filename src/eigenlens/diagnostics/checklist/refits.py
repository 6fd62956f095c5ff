"""Fit a saved model's method again, with its settings, to other rows."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows, dense, is_sparse
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import SAMPLE_ROWS, Fold, Split, sample_rows
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.cca.fit import CanonicalFit, fit_canonical
from eigenlens.methods.factor.fit import fit_factors
from eigenlens.methods.kernel.fit import fit_kernel
from eigenlens.methods.lda.fit import fit_discriminants
from eigenlens.methods.preparation import blank, in_units
from eigenlens.methods.pursuit.fit import pursue
from eigenlens.methods.robust.fit import fit_robust
from eigenlens.methods.sparse.fit import fit_sparse
from eigenlens.methods.truncated.fit import fit_truncated
from eigenlens.persist.model import Model
from eigenlens.table.target import Target

_USUAL_ROWS, _ROWS_A_COLUMN, _KERNEL_ROWS = 2000, 20, 1000
_MAX_CELLS, _MAX_ITERATED_CELLS = 5_000_000, 500_000  # the checks take about a dozen fits
_DIRECT = ("TruncatedSVD", "LDA", "CCA", "MixedPCA")


@dataclass(frozen=True, eq=False)
class BothViews:
    """A CCA of rows that hold its first view and then its second."""

    fit: CanonicalFit

    @property
    def k(self) -> int:
        return self.fit.k

    def scores(self, rows: Rows) -> Floats:
        return self.fit.scores(rows[:, : self._n_first])

    def second_scores(self, rows: Rows) -> Floats:
        return self.fit.second.scores(rows[:, self._n_first :])

    @property
    def _n_first(self) -> int:
        return len(self.fit.first.imputer.mean)


@dataclass(frozen=True, eq=False)
class Refit:
    """Call it with rows as the model's `PrincipalAxes` code them, their target, and a k."""

    saved: Model

    def __call__(self, rows: Rows, target: Target | None = None, k: int | None = None) -> Any:
        rows = rows if self.saved.kind == "TruncatedSVD" else dense(rows)
        return _FITS[self.saved.kind](self.saved, rows, target, k or self.saved.fitted.k)

    @property
    def fitted(self) -> Any:
        """The saved fit, which scores the same rows as a refit does."""
        fitted = self.saved.fitted
        return BothViews(fitted) if isinstance(fitted, CanonicalFit) else fitted

    def sample(self, rows: Rows, target: Target | None = None) -> np.ndarray | None:
        """The positions of as many rows as can be fitted often; None if that would be too few."""
        n_rows, n_columns = rows.shape
        usable = np.ones(n_rows, bool) if is_sparse(rows) else ~blank(rows)
        known = np.flatnonzero(usable if target is None else usable & target.known)
        most = int(np.clip(_ROWS_A_COLUMN * n_columns, _USUAL_ROWS, SAMPLE_ROWS))
        most = min(len(known), _KERNEL_ROWS if self.saved.kind == "KernelPCA" else most)
        affordable = _MAX_CELLS if self.saved.kind in _DIRECT else _MAX_ITERATED_CELLS
        if most * rows.size / n_rows > affordable:  # of sparse rows, the cells that are stored
            return None
        classes = None if target is None else target.take(known).codes
        return np.take(known, sample_rows(len(known), most, classes=classes))

    def folds(
        self, rows: Rows, target: Target | None, splits: Iterable[Split], k: int | None = None
    ) -> Iterator[Fold]:
        """A refit to each split's training rows, where they allow it."""
        columns, n_fitted = np.ones(rows.shape[1], bool), 0
        for train, test in splits:
            with suppress(InputError):
                model = self(rows[train], target and target.take(train), k)
                n_fitted += 1
                yield Fold(rows, train, test, columns, model)
        if not n_fitted:
            raise InputError(tr("the method cannot be fitted to four fifths of these rows"))


def _given(saved: Model, *keywords: str) -> dict[str, Any]:
    return {keyword: saved.params[keyword] for keyword in keywords if keyword in saved.params}


def _kernel(saved: Model, rows: Rows, _: object, k: int) -> object:
    kernel, k = saved.fitted.kernel, min(k, len(rows) // 2 or 1)
    return fit_kernel(rows, k, kernel=kernel, gamma=kernel.gamma, **_given(saved, "scale"))


def _canonical(saved: Model, rows: Rows, _: object, k: int) -> object:
    views = np.hsplit(rows, [saved.n_columns])
    ridge = saved.fitted.regularization
    return BothViews(fit_canonical(*views, max_components=k, regularization=ridge))


def _mixed(saved: Model, coded: Rows, _: object, k: int) -> object:
    """The numbers are standardised again, and the levels keep their weights."""
    divisor, numeric = np.ones(coded.shape[1]), slice(saved.fitted.n_numeric)
    deviations = np.nanstd(coded[:, numeric], axis=0)
    divisor[numeric] = np.where(deviations > 0, deviations, 1.0)
    return in_units(fit_pca(coded / divisor, k), np.zeros(len(divisor)), divisor)


_FITS: dict[str, Callable[[Model, Rows, Any, int], object]] = {
    "KernelPCA": _kernel,
    "CCA": _canonical,
    "MixedPCA": _mixed,
    "LDA": lambda _, rows, target, k: fit_discriminants(rows, target, max_components=k),
    "TruncatedSVD": lambda _, rows, __, k: fit_truncated(rows, min(k, *rows.shape)),
    "SparsePCA": lambda saved, rows, _, k: fit_sparse(
        rows, k, **_given(saved, "scale", "alpha", "n_nonzero")
    ),
    "FactorAnalysis": lambda saved, rows, _, k: fit_factors(
        rows, k, **_given(saved, "rotation", "extraction", "correlation")
    ),
    "RobustPCA": lambda saved, rows, _, k: fit_robust(
        rows, k, **_given(saved, "scale", "coverage")
    ),
    "PrincipalComponentPursuit": lambda saved, rows, _, k: (
        pursue(rows, k, **_given(saved, "scale", "sparsity")).fit
    ),
}
