"""Tune k and a model's settings together, and score the outcome on rows the tuning never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.rank.folds import Fold, Split, fit_folds, sample_rows, split_rows
from eigenlens.diagnostics.choose_k.task import score_folds, scorer_for
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.table.target import Target
from eigenlens.tasks.predict.models import Family

_INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Search:
    """What is tried: each count of components with each of a family's settings."""

    family: Family
    counts: Sequence[int]
    metric: Any
    scale: bool
    ordered: bool
    random_state: int


@dataclass(frozen=True, eq=False)
class TunedModel:
    """The best count and settings, their unfitted estimator, and each count's best mean score."""

    k: int
    settings: dict[str, Any]
    estimator: Any
    curve: dict[int, float]


@dataclass(frozen=True, eq=False)
class Trial:
    """A model that was tuned and fitted without the `test` rows, and how it did on them."""

    test: np.ndarray
    tuned: TunedModel
    axes: Decomposition
    columns: np.ndarray
    estimator: Any
    predicted: np.ndarray
    score: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One trial for each outer fold, with and without PCA, and a blind guess's score in each."""

    reduced: tuple[Trial, ...]
    unreduced: tuple[Trial, ...]
    guesses: Floats


class _Unreduced(Fold):
    """The same rows without PCA: scaled by the training rows, whose means fill missing values."""

    def _scores(self, positions: np.ndarray) -> Any:
        rows = self.take(positions)
        if not is_sparse(rows):
            return np.nan_to_num(self.model.standardise(rows), copy=False)
        scaled = rows.multiply(1 / self.model.divisor).tocsr()
        np.nan_to_num(scaled.data, copy=False)
        return scaled


def evaluate(rows: Rows, target: Target, search: Search) -> Evaluation:
    """Nested cross-validation: each outer fold's training rows go through the whole search."""
    splits = _splits(target, search, 5)
    pairs = [pair for split in splits if (pair := _trials(rows, target, search, split))]
    if len(pairs) < 2:
        raise InputError(
            tr(
                "{name!r} varies in too few parts of the table to be tested on held-out rows; "
                "give more rows of its rarer values",
                name=target.name,
            )
        )
    dummy = DummyRegressor() if target.classes is None else DummyClassifier()
    guesses = score_folds([fold for *_, fold in pairs], target, dummy, 1, _scorer(search, target))
    reduced, unreduced, _ = zip(*pairs, strict=True)
    return Evaluation(reduced, unreduced, guesses)


def tune(rows: Rows, target: Target, search: Search) -> TunedModel:
    """Pick the best count and settings; scaling and PCA are fitted once a fold, not once a pair."""
    folds, target = _inner_folds(rows, target, search)
    return _best(folds, target, search, _reachable(search.counts, folds))


def _trials(
    rows: Rows, target: Target, search: Search, split: Split
) -> tuple[Trial, Trial, Fold] | None:
    """None where the training rows have one value of the target, or the test cannot be scored."""
    known = target.take(split.train)
    if np.ptp(known.values) == 0:
        return None
    inner, known = _inner_folds(rows[split.train], known, search)
    with_pca = _best(inner, known, search, _reachable(search.counts, inner))
    without = _best([_unreduced(fold) for fold in inner], known, search, [rows.shape[1]])
    (fold,) = fit_folds(rows, [split], with_pca.k, scale=search.scale)
    reduced = _trial(fold, target, with_pca, _scorer(search, target))
    unreduced = _trial(_unreduced(fold), target, without, _scorer(search, target))
    return (reduced, unreduced, fold) if reduced and unreduced else None


def _trial(fold: Fold, target: Target, tuned: TunedModel, scorer: Any) -> Trial | None:
    trials = []

    def keep(estimator: Any, scores: Floats, truth: np.ndarray) -> float:
        score = float(scorer(estimator, scores, truth))
        parts = (fold.test, tuned, fold.model, fold.columns, estimator)
        trials.append(Trial(*parts, estimator.predict(scores), score))
        return score

    try:
        score_folds([fold], target, tuned.estimator, tuned.k, keep)
    except InputError:
        return None
    return trials[0]


def _scorer(search: Search, target: Target) -> Any:
    """Accuracy is spelled out: scikit-learn's checks of the labels cost as much as a small fit."""
    if search.metric == "accuracy":
        return lambda model, X, y: np.mean(model.predict(X) == y)
    return scorer_for(search.metric, target)


def _splits(target: Target, search: Search, n_folds: int) -> list[Split]:
    return split_rows(
        len(target.values),
        n_folds,
        ordered=search.ordered,
        classes=target.codes,
        random_state=search.random_state,
    )


def _inner_folds(rows: Rows, target: Target, search: Search) -> tuple[list[Fold], Target]:
    most = search.family.tuning_rows(rows.shape[1])
    chosen = sample_rows(
        rows.shape[0], most, classes=target.codes, random_state=search.random_state
    )
    rows, target = rows[chosen], target.take(chosen)
    splits = _splits(target, search, _INNER_FOLDS)
    return list(fit_folds(rows, splits, max(search.counts), scale=search.scale)), target


def _reachable(counts: Sequence[int], folds: Sequence[Fold]) -> list[int]:
    most = min(fold.model.k for fold in folds)
    return sorted({min(count, most) for count in counts})


def _unreduced(fold: Fold) -> Fold:
    return _Unreduced(fold.rows, fold.train, fold.test, fold.columns, fold.model)


def _best(
    folds: Sequence[Fold], target: Target, search: Search, counts: Sequence[int]
) -> TunedModel:
    """Of equal scores, the first wins: the fewest components and the most cautious settings."""
    candidates, scorer = search.family.candidates(folds[0].model, target), _scorer(search, target)
    means = np.array(
        [
            [np.nanmean(score_folds(folds, target, model, k, scorer)) for _, model in candidates]
            for k in counts
        ]
    )
    best = means.max()
    at_count, at_setting = np.argwhere(means >= best - 1e-9 * abs(best))[0]
    curve = dict(zip(counts, means.max(axis=1).tolist(), strict=True))
    settings, estimator = candidates[at_setting]
    return TunedModel(counts[at_count], settings, estimator, curve)
