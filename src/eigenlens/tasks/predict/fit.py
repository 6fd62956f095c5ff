"""Tune k and a model's settings together, and score the outcome on rows the tuning never saw."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.decomposition import Decomposition
from eigenlens.core.pca import fit_pca
from eigenlens.core.rank.folds import Fold, Split, fit_folds, observed_columns, sample_rows
from eigenlens.diagnostics.choose_k.task import score_folds, scorer_for
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.pls.fit import PLSFit, fit_pls, indicators
from eigenlens.methods.pls.validation import as_good_as_best, held_out_squares
from eigenlens.table.holdout import target_splits
from eigenlens.table.target import Target
from eigenlens.tasks.predict.models import AveragedRegression, Family, stand_in

_INNER_FOLDS = 3
_PLS_FOLDS = 10  # they cost little, and calibration sets are small

Reducer: TypeAlias = Decomposition | PLSFit


class FoldInputs(NamedTuple):
    """The rows that the model is given, and the `plain` variables that its rival is."""

    own: Rows
    plain: Rows


@dataclass(frozen=True, eq=False)
class Search:
    """What is tried: counts of components, and a family's settings.

    `on_scores` says that the inputs are a method's scores, which are never scaled again.
    """

    family: Family
    counts: Sequence[int]
    metric: Any
    scale: bool
    random_state: int
    on_scores: bool = False

    @property
    def is_pls(self) -> bool:
        return bool(self.family.model == "pls")

    @property
    def rival(self) -> "Search":
        """The same on the plain variables; without its components, PLS is a linear model."""
        family = replace(self.family, model="linear", grid=None) if self.is_pls else self.family
        return replace(self, family=family, counts=(1,), on_scores=False)

    @property
    def is_least_squares(self) -> bool:
        """Whether the search is PLS's own cross-validation, which is quick enough for all rows."""
        return self.is_pls and self.metric == "r2" and self.family.grid is None

    def tuning_rows(self, n_columns: int) -> int:
        """How many rows the search may use."""
        return sys.maxsize if self.is_least_squares else self.family.tuning_rows(n_columns)

    def reduce(self, rows: Rows, target: Target, k: int) -> Reducer:
        """Fit up to k components: by PLS or else by PCA."""
        scale = self.scale and not self.on_scores
        if not self.is_pls:
            return fit_pca(rows, min(k, *rows.shape), scale=scale)
        return fit_pls(rows, _responses(target), k, scale=scale)

    def folds(self, rows: Rows, target: Target, splits: Sequence[Split], k: int) -> Iterator[Fold]:
        """The same for each split's training rows, where they allow it."""
        if not self.is_pls:
            yield from fit_folds(rows, splits, k, scale=self.scale and not self.on_scores)
            return
        for train, test in splits:
            columns = observed_columns(part := rows[train])
            with suppress(InputError):
                model: Any = self.reduce(part[:, columns], target.take(train), k)
                yield Fold(rows, train, test, columns, model)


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
    axes: Reducer
    columns: np.ndarray
    estimator: Any
    predicted: np.ndarray
    score: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One trial for each outer fold, with and without components, and a guess's score in each."""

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


class _LastKnown(DummyRegressor):  # type: ignore[misc]
    """Guesses that the target is what it last was, which is the last of the inputs."""

    def predict(self, X: Floats) -> Floats:
        return X[:, -1]


def evaluate(
    inputs: Callable[[np.ndarray], FoldInputs], target: Target, search: Search, *, delayed: bool
) -> Evaluation:
    """Nested cross-validation: each outer fold's training rows go through the whole search.

    `inputs` gives all rows, as prepared by what the rows at some positions teach. If the target is
    `delayed`, its last known value is the last input, and the guess to beat.
    """
    results, scorer = [], _scorer(search, target)
    for split in target_splits(target, 5, search.random_state):
        if np.ptp(target.values[split.train]) == 0:
            continue
        rows = inputs(split.train)
        if pair := _trials(rows, target, search, split):
            guesser = _LastKnown() if delayed else _blind_guesser(target)
            y = target.values if target.codes is None else target.codes
            guesser.fit(rows.plain[split.train], y[split.train])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a block of time may well lack a class
                results.append((*pair, scorer(guesser, rows.plain[split.test], y[split.test])))
    if len(results) < 2:
        raise InputError(
            tr(
                "{name!r} varies in too few parts of the table to be tested on held-out rows; "
                "give more rows of its rarer values",
                name=target.name,
            )
        )
    reduced, unreduced, guesses = zip(*results, strict=True)
    return Evaluation(reduced, unreduced, np.array(guesses))


def tune(rows: Rows, target: Target, search: Search) -> TunedModel:
    """Pick the best count and settings; the components are fitted once a fold, not once a pair."""
    if search.is_least_squares:
        return _tune_pls(rows[:, observed_columns(rows)], target, search)
    folds, target = _inner_folds(rows, target, search)
    most = min(fold.model.k for fold in folds)
    return _best(folds, target, search, sorted({min(count, most) for count in search.counts}))


def _trials(
    rows: FoldInputs, target: Target, search: Search, split: Split
) -> tuple[Trial, Trial] | None:
    """None where the test rows cannot be scored."""
    known, rival, scorer = target.take(split.train), search.rival, _scorer(search, target)
    tuned = tune(rows.own[split.train], known, search)
    inner, known = _inner_folds(rows.plain[split.train], known, rival)
    without = _best(list(map(_unreduced, inner)), known, rival, [rows.plain.shape[1]])
    own = next(search.folds(rows.own, target, [split], tuned.k), None)
    (plain,) = rival.folds(rows.plain, target, [split], 1)
    reduced = own and _trial(own, target, tuned, scorer)
    unreduced = _trial(_unreduced(plain), target, without, scorer)
    return (reduced, unreduced) if reduced and unreduced else None


def _trial(fold: Fold, target: Target, tuned: TunedModel, scorer: Any) -> Trial | None:
    trials = []

    def keep(estimator: Any, scores: Floats, truth: np.ndarray) -> float:
        score = float(scorer(estimator, scores, truth))
        parts = (fold.test, tuned, fold.model, fold.columns, estimator)
        trials.append(Trial(*parts, estimator.predict(scores), score))
        return score

    try:
        score_folds([fold], target, stand_in(tuned.estimator), tuned.k, keep)
    except InputError:
        return None
    return trials[0]


def _blind_guesser(target: Target) -> Any:
    return DummyRegressor() if target.classes is None else DummyClassifier()


def _scorer(search: Search, target: Target) -> Any:
    """Accuracy is spelled out: scikit-learn's checks of the labels cost as much as a small fit."""
    if search.metric == "accuracy":
        return lambda model, X, y: np.mean(model.predict(X) == y)
    return scorer_for(search.metric, target)


def _responses(target: Target) -> Floats:
    if target.classes is None:
        return target.values[:, None]
    return indicators(target.values, len(target.classes))


def _inner_folds(rows: Rows, target: Target, search: Search) -> tuple[list[Fold], Target]:
    most = search.tuning_rows(rows.shape[1])
    chosen = sample_rows(
        rows.shape[0], most, classes=target.codes, random_state=search.random_state
    )
    rows, target = rows[chosen], target.take(chosen)
    splits = target_splits(target, _INNER_FOLDS, search.random_state)
    if not (folds := list(search.folds(rows, target, splits, max(search.counts)))):
        raise InputError(tr("no column varies with the target, so PLS has nothing to fit"))
    return folds, target


def _unreduced(fold: Fold) -> Fold:
    return _Unreduced(fold.rows, fold.train, fold.test, fold.columns, fold.model)


def _tune_pls(rows: Rows, target: Target, search: Search) -> TunedModel:
    """Least squares has no settings, and one pass gives its error at every count.

    Of the counts that do as well as the best, the smallest is taken. Blocks of a series differ
    too much to choose among them, so there their models are averaged.
    """
    splits = target_splits(target, _PLS_FOLDS, search.random_state)
    most = min(rows.shape[1], *(max(len(train) - 1, 1) for train, _ in splits))
    counts = np.unique(np.minimum(search.counts, most))
    scale = search.scale and not search.on_scores
    squares = held_out_squares(rows, _responses(target), splits, counts[-1], scale=scale)
    squares = squares[:, counts - 1, 0]
    good = tuple(counts[as_good_as_best(squares)].tolist())
    scores = 1 - squares.sum(axis=0) / (len(target.values) * np.var(target.values))
    curve = dict(zip(counts.tolist(), scores.tolist(), strict=True))
    if target.ordered and len(good) > 1:
        return TunedModel(good[-1], {"averaged": good}, AveragedRegression(good), curve)
    return TunedModel(good[0], {}, LinearRegression(), curve)


def _best(
    folds: Sequence[Fold], target: Target, search: Search, counts: Sequence[int]
) -> TunedModel:
    """Of equal scores, the first wins: the fewest components and the most cautious settings.

    A linear model's penalty and its count of components do the same job. So every count is tried
    with the lightest penalty, and the heavier ones only at the best count and the largest.
    """
    candidates, scorer = search.family.candidates(folds[0].model, target), _scorer(search, target)

    @cache
    def mean_score(k: int, setting: int) -> float:
        estimator = stand_in(candidates[setting][1])
        return float(np.nanmean(score_folds(folds, target, estimator, k, scorer)))

    in_full = counts
    if search.family.is_penalised:
        in_full = [max(counts, key=lambda k: mean_score(k, len(candidates) - 1)), counts[-1]]
    settings = range(len(candidates))
    tried = {
        (k, i): mean_score(k, i)
        for k in counts
        for i in settings
        if k in in_full or i == settings[-1]
    }
    best = max(tried.values())
    k, setting = next(pair for pair, score in tried.items() if score >= best - 1e-9 * abs(best))
    curve = {k: max(score for pair, score in tried.items() if pair[0] == k) for k in counts}
    return TunedModel(k, *candidates[setting], curve)
