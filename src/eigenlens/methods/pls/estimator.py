"""`PLS`: partial least squares regression and discriminant analysis."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.errors import InputError, naming
from eigenlens.messages import tr
from eigenlens.methods.base import Estimator, seed_of
from eigenlens.methods.chain import unmasked
from eigenlens.methods.mixins import InverseMixin
from eigenlens.methods.pls.fit import PLSFit, fit_and_summarise, joint_moments, pls_of_moments
from eigenlens.methods.pls.steps import Responses
from eigenlens.methods.pls.targets import labelled_rows
from eigenlens.methods.pls.validation import MAX_COMPONENTS, as_good_as_best, held_out_squares
from eigenlens.preprocess.signals.counts import check_count
from eigenlens.table.holdout import group_numbers, plan_holdout, target_splits
from eigenlens.table.target import Target


class PLS(RegressorMixin, InverseMixin, Estimator[PLSFit]):  # type: ignore[misc]
    """Predict from the few directions of the columns that covary most with the targets.

    The targets are one or several quantities, or classes given as text or booleans. Rows without
    them are left out, and missing values of the columns are estimated from the rest of their row.

    Parameters
    ----------
    n_components : a count, or "auto" for the fewest, up to 30, that predict as well as any in
        10-fold cross-validation. There are fewer if the columns have no more directions.
    scale : divide each column and target by its standard deviation; turn it off for spectra
    random_state : seeds the folds

    Attributes
    ----------
    coef_, intercept_ : (n_targets, n_features) and (n_targets,), for rows in their own units
    vip_ : (n_features,) importance in the projection; above 1 is more than average
    components_, loadings_ : (n_components, n_features) from scaled rows to scores, and back
    explained_target_ratio_ : (n_components,) each one's share of the targets' variance

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(PLS(2).fit(X, y).score(X, y), 3)
    0.508
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        scale: bool = True,
        *,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit X, (n_samples, n_features), to y, (n_samples,) or (n_samples, n_targets).

        Returns
        -------
        self : the fitted estimator
        """
        all_rows, names = self._training_rows(X)
        rows, targets, responses, _ = labelled_rows(all_rows, y)
        with naming(names):
            k = self._count()
            if self.n_components == "auto":
                squares = self._validate(rows, targets, responses)
                spread = targets.var(axis=0) if self.scale else np.ones(targets.shape[1])
                k = 1 + int(as_good_as_best(squares @ reciprocal(spread)).argmax())
            fitted, summary = fit_and_summarise(rows, targets, k, scale=self.scale)
        return self._store(fitted, rows.shape[1], names, steps=(responses,), summary=summary)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add a batch of complete rows and quantities. Any chunking gives the answer of one `fit`.

        Returns
        -------
        self : the estimator, with the batch added
        """
        started = self.__sklearn_is_fitted__()
        all_rows, names = (
            (self._rows(X), self._model.columns) if started else self._training_rows(X)
        )
        rows, targets, responses, _ = labelled_rows(all_rows, y, min_rows=1 if started else 2)
        if self.n_components == "auto" or responses.classes is not None:
            raise InputError(tr("partial_fit takes a count of components, and numbers as targets"))
        with naming(names):
            summary = joint_moments(rows, targets)
        if started:
            if (known := self._model.summary) is None or len(known.mean) != len(summary.mean):
                raise InputError(
                    tr(
                        "this model holds no summary of such rows to add to; use partial_fit from "
                        "the start"
                    )
                )
            summary = known.merge(summary)
        fitted = pls_of_moments(summary, rows.shape[1], self._count(), scale=self.scale)
        return self._store(fitted, rows.shape[1], names, steps=(responses,), summary=summary)

    def cross_validate(
        self, X: Any, y: Any, folds: int = 10, *, group: Any = None, ordered: bool | None = None
    ) -> Floats:
        """Measure every count of components up to `n_components` on held-out rows.

        Repeated rows stay in one fold, as do those with one value of `group`. `ordered` holds out
        blocks of rows; None does so if they are autocorrelated. As many `folds` as rows leave one
        out at a time.

        Returns
        -------
        rmse : (n_components,), or (n_components, n_targets) for several targets or classes
        """
        check_count("folds", folds, 2, 1_000_000)
        all_rows, names = self._training_rows(X)
        rows, targets, responses, known = labelled_rows(all_rows, y)
        groups = None if group is None else group_numbers(np.asarray(group))
        if groups is not None and len(groups) != len(known):
            raise InputError(tr("group must have one value a row"))
        with naming(names):
            squares = self._validate(
                rows, targets, responses, folds, None if groups is None else groups[known], ordered
            )
        errors = np.sqrt(squares.sum(axis=0) / len(rows))
        return np.asarray(errors if responses.names or errors.shape[1] > 1 else errors[:, 0])

    def predict(self, X: Any) -> np.ndarray:
        """Predict the targets. A row without any value gets NaN, or None for a class.

        Returns
        -------
        predicted : (n_samples,), or (n_samples, n_targets)
        """
        fitted = self.fitted
        return unmasked(self._responses.of(fitted.predict(self._map(fitted.scores, X, list))))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Judge the predictions for X against y.

        Returns
        -------
        score : R², or for classes the share that is right
        """
        if self._responses.classes is None:
            return float(super().score(X, y, sample_weight))
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    @property
    def coef_(self) -> Floats:
        return self.fitted.coefficients

    @property
    def intercept_(self) -> Floats:
        return np.asarray(self.fitted.target_mean - self.coef_ @ self.fitted.mean)

    @property
    def vip_(self) -> Floats:
        return self.fitted.vip

    @property
    def components_(self) -> Floats:
        return self.fitted.components

    @property
    def loadings_(self) -> Floats:
        return self.fitted.loadings

    @property
    def explained_target_ratio_(self) -> Floats:
        return self.fitted.explained

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @property
    def _responses(self) -> Responses:
        responses: Responses = self._fitted_model().steps[0]
        return responses

    def _count(self) -> int:
        if self.n_components == "auto":
            return MAX_COMPONENTS
        check_count("n_components", self.n_components, 1, 10_000)
        return int(self.n_components)

    def _validate(
        self,
        rows: Rows,
        targets: Floats,
        responses: Responses,
        n_folds: int = 10,
        groups: np.ndarray | None = None,
        ordered: bool | None = None,
    ) -> Floats:
        """Each fold's squared errors, folds by k by targets."""
        target = Target("y", targets[:, 0])
        if responses.classes is not None:
            target = Target("y", targets.argmax(axis=1) * 1.0, tuple(map(str, responses.classes)))
        target, _ = plan_holdout(rows, replace(target, groups=groups, ordered=ordered))
        splits = target_splits(target, n_folds, seed_of(self.random_state))
        k = min(self._count(), rows.shape[1])
        return held_out_squares(rows, targets, splits, k, scale=self.scale)
