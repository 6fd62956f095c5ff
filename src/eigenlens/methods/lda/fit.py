"""Linear discriminant analysis, by scikit-learn after a PCA step."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.rank.folds import sample_rows
from eigenlens.core.solvers.finish import signs
from eigenlens.errors import InputError
from eigenlens.messages import setting, tr, trn
from eigenlens.methods.preparation import blank, filled
from eigenlens.methods.variates import DecomposedView, Variates
from eigenlens.table.holdout import plan_holdout, target_splits
from eigenlens.table.target import Target

_ROWS_A_DIMENSION = 3  # with fewer, any classes can be parted, and the parting means nothing
_SHRINKAGE = 1e-11  # a direction along which no class spreads still needs a scale


@dataclass(frozen=True, eq=False)
class DiscriminantFit:
    """Directions that part classes, each one's share of the separation, and the classes' centres.

    `n_principal` counts the principal components in which they were sought.
    """

    score_prefix: ClassVar[str] = "LD"

    variates: Variates
    ratios: Floats
    classes: tuple[str, ...]
    centres: Floats
    n_principal: int

    @property
    def k(self) -> int:
        return self.variates.k

    def scores(self, rows: Rows) -> Floats:
        return self.variates.scores(rows)

    def nearest_class(self, rows: Rows) -> np.ndarray:
        """For each row, the position in `classes` of the closest centre."""
        closeness = self.scores(rows) @ self.centres.T - np.sum(self.centres**2, axis=1) / 2
        return np.asarray(closeness.argmax(axis=1))


def fit_discriminants(
    rows: Rows, target: Target, k: Any = None, max_components: int | None = None
) -> DiscriminantFit:
    """Fit the rows whose class is known."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if len(rows) != len(target.values):
        raise InputError(
            tr(
                "there are {n_rows:,} rows, and {n_targets:,} classes for them",
                n_rows=len(rows),
                n_targets=len(target.values),
            )
        )
    k = None if k == "auto" else k
    usable = target.known & ~blank(rows)
    rows = rows if usable.all() else rows[usable]
    codes = target.take(usable).codes
    if codes is None or target.classes is None:
        raise InputError(
            tr("LDA parts classes, and {name!r} is a quantity; use CCA for that", name=target.name)
        )
    present, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if not 1 < len(present) < len(rows):
        raise InputError(
            trn(
                "LDA needs at least two classes and more rows than classes; {target!r} has {n:,} "
                "class in {n_rows:,} rows",
                "LDA needs at least two classes and more rows than classes; {target!r} has {n:,} "
                "classes in {n_rows:,} rows",
                len(present),
                target=target.name,
                n_rows=len(rows),
            )
        )
    view = DecomposedView.of(rows)
    axes = view.axes.truncated(
        min(view.axes.k, max(len(rows) // _ROWS_A_DIMENSION, len(present) - 1))
    )
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=_SHRINKAGE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a class with one row, or of classes that are all alike
        lda.fit(axes.scores(view.rows, whiten=True), codes)
    separation = sizes @ (lda.means_ @ lda.scalings_[:, : len(present) - 1]) ** 2 / len(rows)
    max_count = int(np.sum(separation > 1e-14 * max(separation[0], 1.0)))
    allowed = k is None or (isinstance(k, int | np.integer) and 1 <= k <= max_count)
    if not max_count or not allowed:
        raise InputError(
            trn(
                "the {n_classes} classes of {target!r} differ along {n} direction, and {keyword} "
                "must be a count up to that; got {value!r}",
                "the {n_classes} classes of {target!r} differ along {n} directions, and {keyword} "
                "must be a count up to that; got {value!r}",
                max_count,
                n_classes=len(present),
                target=target.name,
                keyword=setting("n_components"),
                value=k,
            )
        )
    k = min(k or max_count, max_components or max_count)
    mix = lda.scalings_[:, :k].T / np.sqrt(axes.variances)
    mix *= signs(view.loadings(mix))[:, None]
    centres = lda.means_ * np.sqrt(axes.variances) @ mix.T
    classes = tuple(target.classes[code] for code in present)
    ratios = separation[:k] / separation.sum()
    return DiscriminantFit(view.variates(mix), ratios, classes, centres, axes.k)


def held_out_recalls(rows: Rows, target: Target, fit: DiscriminantFit) -> Floats:
    """For each of a fit's classes, the share of its rows that five-fold refits place nearest it."""
    usable = np.flatnonzero(target.known & ~blank(rows))
    usable = usable[sample_rows(len(usable), classes=target.values[usable])]
    rows = filled(rows[usable], fit.variates.imputer)
    target, _ = plan_holdout(rows, target.take(usable))
    truth = np.array(target.classes)[target.values.astype(int)]
    right = np.zeros(len(rows), bool)
    for train, test in target_splits(target):
        if 1 < len(np.unique(target.values[train])) < len(train):
            fold = fit_discriminants(rows[train], target.take(train), None, fit.k)
            right[test] = np.array(fold.classes)[fold.nearest_class(rows[test])] == truth[test]
    return np.array([right[truth == name].mean() for name in fit.classes])
