"""Choose k by a downstream model's cross-validated score. The target never enters the PCA."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, get_scorer_names

from eigenlens.core.blocks import Floats, Rows
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.core.rank.folds import Fold, Split, fit_folds, sample_rows
from eigenlens.core.threads import single_threaded_blas
from eigenlens.errors import InputError, listing
from eigenlens.messages import setting, tr
from eigenlens.table.holdout import plan_holdout, target_splits
from eigenlens.table.target import Target, as_target

MAX_COMPONENTS = 100
"""How far the search goes unless `max_components` says otherwise."""
_EVERY_COUNT_UP_TO = 10
_MIN_ROWS = 10
_MAX_LOST = 0.15  # of what the best k gains over a guess


@dataclass(frozen=True, eq=False)
class TaskCurve:
    """The mean score over the folds, and its standard error, at each count that was tried.

    Higher is better. `baseline` is the score of a guess that ignores the columns, and `k` the
    smallest count within one standard error of the best. `learned` says whether the best clearly
    beats the guess, and `linear` whether the model was the default one.
    """

    target: str
    metric: str
    counts: np.ndarray
    scores: Floats
    errors: Floats
    baseline: float
    k: int
    n_rows: int
    learned: bool
    linear: bool = True

    @property
    def acceptable(self) -> float:
        """The lowest score that loses little against the best."""
        best = int(self.scores.argmax())
        gain = self.scores[best] - self.baseline
        return float(self.scores[best] - self.errors[best] - _MAX_LOST * gain)

    def position(self, k: int) -> int:
        """Where the largest count up to k stands."""
        return int(np.searchsorted(self.counts, k, side="right")) - 1


class _Line(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Guesses a block from its neighbours in time. Any columns that wander can do that much."""

    def fit(self, positions: np.ndarray, values: Floats) -> "_Line":
        self.known_ = positions, values
        return self

    def predict(self, positions: np.ndarray) -> Floats:
        return np.asarray(np.interp(positions, *self.known_))


def task_curve(
    rows: Rows,
    target: Target,
    *,
    scale: bool,
    metric: Any = None,
    estimator: Any = None,
    max_components: int | None = None,
    ordered: bool = False,
    include: Iterable[int] = (),
    random_state: int = 0,
    fit: Callable[[Rows, Target, Sequence[Split], int], Iterable[Fold]] | None = None,
) -> TaskCurve:
    """Score `estimator` on the first k scores, for a ladder of counts and those in `include`.

    The default is linear discriminant analysis by balanced accuracy, or least squares by R².
    `fit` gives the folds of another method than PCA, with up to so many components.
    """
    rows, target = labelled_sample(rows, target, random_state)
    metric = metric or ("r2" if target.classes is None else "balanced_accuracy")
    scorer = scorer_for(metric, target)
    target, _ = plan_holdout(rows, replace(target, ordered=ordered or target.ordered))
    splits, ordered = target_splits(target, random_state=random_state), bool(target.ordered)
    most = max([max_components or MAX_COMPONENTS, *include])
    folds = list(
        fit(rows, target, splits, most) if fit else fit_folds(rows, splits, most, scale=scale)
    )
    most = max(fold.model.k for fold in folds)
    found: dict[int, Floats] = {}

    def extend(counts: Iterable[int]) -> int:
        """Score these counts too, and return the choice among all so far."""
        for k in {min(count, most) for count in counts} - found.keys():
            found[k] = (
                _linear_scores(folds, target, k, scorer, balanced=metric == "balanced_accuracy")
                if estimator is None
                else score_folds(folds, target, estimator, k, scorer)
            )
        allowed = sorted(k for k in found if k <= (max_components or most))
        return allowed[within_one_error(np.array([found[k] for k in allowed]))]

    dummy = DummyRegressor() if target.classes is None else DummyClassifier()
    baseline = score_folds(folds, target, dummy, 1, scorer)
    if ordered and target.classes is None:
        lines = _score_parts(folds, [(s.train, s.test) for s in splits], target, _Line(), scorer)
        baseline = max(baseline, lines, key=np.nanmean)
    k = extend(_ladder(min(most, max_components or MAX_COMPONENTS)))
    while k > 1 and k - 1 not in found:
        k = extend([(k + max(count for count in found if count < k)) // 2])
    extend(include)  # after the choice, which must not depend on them
    counts = np.array(sorted(found))
    means, errors = _mean_and_error(np.array([found[count] for count in counts]))
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", "score")
    guess = float(np.nanmean(baseline))
    learned = _is_learned(found[counts[means.argmax()]], baseline, name)
    linear = estimator is None
    return TaskCurve(
        target.name, name, counts, means, errors, guess, k, rows.shape[0], learned, linear
    )


def task_count(
    rows: Rows,
    y: Any,
    *,
    scale: bool,
    max_components: int | None = None,
    metric: Any = None,
    ordered: bool = False,
    random_state: int = 0,
) -> int:
    """The k of the rule "task"."""
    if y is None:
        raise InputError(
            tr(
                "the rule 'task' requires y to be passed, but the target y is None; call fit(X, "
                "y), or name a column with {setting}",
                setting=setting("target"),
            )
        )
    return task_curve(
        rows,
        y if isinstance(y, Target) else as_target(y, "y", metric),
        scale=scale,
        metric=metric,
        max_components=max_components,
        ordered=ordered,
        random_state=random_state,
    ).k


def labelled_sample(rows: Rows, target: Target, random_state: int = 0) -> tuple[Rows, Target]:
    """The rows whose target is known, or a sample of them."""
    if len(target.values) != rows.shape[0]:
        raise InputError(
            tr(
                "the target has {n_values:,} values, and the table {n_rows:,} rows",
                n_values=len(target.values),
                n_rows=rows.shape[0],
            )
        )
    known = np.flatnonzero(target.known)
    if len(known) < _MIN_ROWS:
        raise InputError(
            tr(
                "scoring a task needs {name!r} in at least {min_rows} rows, and it is known in "
                "{n_known}",
                name=target.name,
                min_rows=_MIN_ROWS,
                n_known=len(known),
            )
        )
    chosen = known[
        sample_rows(len(known), classes=target.take(known).codes, random_state=random_state)
    ]
    return rows[chosen], target.take(chosen)


def score_folds(
    folds: Sequence[Fold], target: Target, estimator: Any, k: int, metric: Any
) -> Floats:
    """Fit a copy of `estimator` to each fold's first k scores, and score it on the held-out rows.

    A fold that cannot be scored, such as a block of time with one class, gives NaN.
    """
    parts = [(fold.train_scores[:, :k], fold.test_scores[:, :k]) for fold in folds]
    return _score_parts(folds, parts, target, estimator, metric)


def within_one_error(scores: Floats) -> int:
    """The first candidate within one standard error of the best, of candidates by folds.

    >>> within_one_error(np.array([[0.5, 0.6], [0.8, 0.9], [0.8, 0.94]]))
    1
    """
    means, errors = _mean_and_error(scores)
    best = int(means.argmax())
    return int(np.argmax(means >= means[best] - errors[best] - 1e-9 * abs(means[best])))


def checked_metric(metric: Any) -> Any:
    """The scorer of a scikit-learn metric's name; a scorer stands for itself."""
    if not callable(metric) and metric not in get_scorer_names():
        close = get_close_matches(str(metric), get_scorer_names(), cutoff=0.4)
        raise InputError(
            tr(
                "{metric!r} is not a scikit-learn metric; try {close}",
                metric=metric,
                close=listing(close or ["accuracy", "f1_macro", "roc_auc", "r2"]),
            )
        )
    return get_scorer(metric)


def scorer_for(metric: Any, target: Target) -> Any:
    """R² is against the variance of all rows, as a small fold's or a block's can be near zero."""
    if metric != "r2":
        return checked_metric(metric)
    variance = float(np.var(target.values)) or 1.0
    return lambda model, X, y: 1 - np.mean((np.ravel(model.predict(X)) - y) ** 2) / variance


def _is_learned(scores: Floats, guesses: Floats, metric: str) -> bool:
    """Whether the folds' scores clearly beat those of a guess. An R² must beat zero too."""
    (mean, guess), (error, _) = _mean_and_error(np.array([scores, guesses]))
    floor, perfect = 0.0 if metric == "r2" else -np.inf, 0.0 if metric.startswith("neg_") else 1.0
    # One wild row can sink its fold and swell the standard error, so the median fold has a say.
    # Each fold is set against its own guess, which is perfect in a block of time with one class.
    halfway = (np.maximum(guesses, floor) + perfect) / 2
    return bool(mean - 3 * error > max(guess, floor) or np.nanmedian(scores - halfway) > 0)


def _linear_scores(
    folds: Sequence[Fold], target: Target, k: int, metric: Any, *, balanced: bool
) -> Floats:
    """Scores of unit variance keep the solves well conditioned, and change no prediction."""
    parts = []
    for fold in folds:
        gain = reciprocal(fold.train_scores[:, :k].std(axis=0))
        parts.append((fold.train_scores[:, :k] * gain, fold.test_scores[:, :k] * gain))
    if target.classes is None:
        return _score_parts(folds, parts, target, Ridge(alpha=1e-6), metric)
    kind = _EvenPriors if balanced else LinearDiscriminantAnalysis
    return _score_parts(folds, parts, target, kind(solver="lsqr", shrinkage=1e-4), metric)


class _EvenPriors(LinearDiscriminantAnalysis):  # type: ignore[misc]
    """A rare class counts as much as a common one, as it does in balanced accuracy."""

    def fit(self, X: Floats, y: np.ndarray) -> Any:
        n_classes = len(np.unique(y))
        self.priors = np.full(n_classes, 1 / n_classes)
        return super().fit(X, y)


@single_threaded_blas()
def _score_parts(
    folds: Sequence[Fold],
    parts: Sequence[tuple[Floats, Floats]],
    target: Target,
    estimator: Any,
    metric: Any,
) -> Floats:
    y = target.values if target.codes is None else target.codes
    scorer, scores, reason = checked_metric(metric), np.full(len(folds), np.nan), ""
    for i, (fold, (train, test)) in enumerate(zip(folds, parts, strict=True)):
        with warnings.catch_warnings():
            # Small folds lack classes as a matter of course, and scikit-learn warns of each.
            warnings.simplefilter("ignore")
            try:
                scores[i] = scorer(clone(estimator).fit(train, y[fold.train]), test, y[fold.test])
            except (ValueError, AttributeError) as error:
                reason = f" ({' '.join(str(error).split()).rstrip('.')})"
    if not np.isfinite(scores).any():
        raise InputError(
            tr(
                "no fold could be scored on {name!r}{reason}; choose a metric that suits it",
                name=target.name,
                reason=reason,
            )
        )
    return scores


def _mean_and_error(scores: Floats) -> tuple[Floats, Floats]:
    scored = np.ma.masked_invalid(scores)
    errors = scored.std(axis=1, ddof=1) / np.sqrt(scored.count(axis=1))
    return scored.mean(axis=1).filled(-np.inf), errors.filled(0.0)


def _ladder(most: int) -> list[int]:
    counts = list(range(1, min(most, _EVERY_COUNT_UP_TO) + 1))
    while counts[-1] < most:
        counts.append(min(most, round(counts[-1] * 1.4)))
    return counts
