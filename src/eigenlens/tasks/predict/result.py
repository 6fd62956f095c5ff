"""A fitted predictor with its held-out scores, and its coefficients in the original variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from eigenlens.core.blocks import Floats, Rows, is_sparse
from eigenlens.core.brief import brief
from eigenlens.core.missing.conditional import reciprocal
from eigenlens.methods.apply import chain_column
from eigenlens.methods.pls.fit import PLSFit
from eigenlens.persist.model import Model
from eigenlens.report.language import KeepsLanguage
from eigenlens.table.holdout import Holdout
from eigenlens.table.schema import Schema
from eigenlens.table.target import Target
from eigenlens.tasks.frames import PredictorFrames
from eigenlens.tasks.predict.fit import Evaluation, Reducer, Trial
from eigenlens.tasks.predict.lags import Lags
from eigenlens.tasks.predict.prediction import Prediction

_FAR = 10.0  # training deviations


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The outer folds' trials of one way of doing the job."""

    trials: tuple[Trial, ...]

    @property
    def scores(self) -> Floats:
        """One score a fold; higher is better."""
        return np.array([trial.score for trial in self.trials])

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def error(self) -> float:
        """The standard error of `score` over the folds."""
        return float(self.scores.std(ddof=1) / np.sqrt(len(self.trials)))

    @property
    def rows(self) -> np.ndarray:
        """The position of each prediction among the rows that were scored."""
        return np.concatenate([trial.test for trial in self.trials])

    @property
    def predicted(self) -> np.ndarray:
        """Held-out predictions: quantities, or positions among the target's classes."""
        return np.concatenate([trial.predicted for trial in self.trials])

    def __repr__(self) -> str:
        return f"<HeldOut: {self.score:.4g} ± {self.error:.2g}>"


@brief
@dataclass(frozen=True, eq=False)
class Coefficients:
    """A linear model in the original variables: `rows @ values.T + intercept`.

    `values` is outputs by columns, in the columns' own units, and `standardised` is for a change
    of one standard deviation. `low` and `high` are the latter's range over the outer folds.
    """

    columns: tuple[str, ...]
    outputs: tuple[str, ...]
    values: Floats
    intercept: Floats
    standardised: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Stray:
    """The columns that left their training rows far behind in a fold, furthest first."""

    columns: tuple[str, ...]
    distance: float
    """Of the furthest, in training deviations."""

    @property
    def column(self) -> str:
        return self.columns[0]


@dataclass(frozen=True, eq=False)
class Predictor(KeepsLanguage):
    """A tuned and fitted `pipeline`, and how well the tuning and fitting did on unseen rows.

    `target` holds the rows that were scored, of `n_rows` with a known target. The search used at
    most `n_tuning` rows, and the pipeline was fitted on `n_fitted`. `curve` is the last search's
    best score at each k: it chose `k`, so it is optimistic, which `score` is not. `stray`
    is set where a fold did worse than a blind guess because the model had to extrapolate.
    `prediction` is the fitted step and `model` the whole chain. `method_title` names the method
    whose scores were the inputs, if they were.
    """

    pipeline: Any
    prediction: Prediction
    model: Model
    method_title: str
    k: int
    settings: dict[str, Any]
    curve: dict[int, float]
    metric: str
    with_pca: HeldOut
    without_pca: HeldOut
    guesses: Floats
    coefficients: Coefficients | None
    stray: Stray | None
    target: Target
    holdout: Holdout
    n_rows: int
    n_tuning: int
    n_fitted: int
    schema: Schema

    @property
    def frames(self) -> PredictorFrames:
        """The tables as pandas frames."""
        return PredictorFrames(self)

    @property
    def score(self) -> float:
        """The mean held-out score with PCA."""
        return self.with_pca.score

    @property
    def vip(self) -> Floats | None:
        """For PLS, each input's importance in the projection; above 1 is more than average."""
        reducer = self.prediction.reducer
        return reducer.vip if isinstance(reducer, PLSFit) else None

    @property
    def rmse(self) -> float | None:
        """The root mean squared error on held-out rows, in the units of a quantity."""
        if self.target.classes:
            return None
        errors = self.with_pca.predicted - self.target.values[self.with_pca.rows]
        return float(np.sqrt(np.mean(errors**2)))

    @property
    def ordered(self) -> bool:
        """Whether the rows were held out in blocks."""
        return self.holdout.ordered

    @property
    def baseline(self) -> float:
        """The score of always guessing the training rows' commonest class, or their mean.

        With a delayed target the guess is its last known value.
        """
        return float(self.guesses.mean())

    @property
    def verdict(self) -> str:
        """Whether PCA did "better" or "worse", by a paired t test at 5%, or else the "same"."""
        gains = self.with_pca.scores - self.without_pca.scores
        if abs(gains.mean()) <= max(_margin(gains, 0.975), 2e-3 * abs(self.score)):
            return "same"
        return "better" if gains.mean() > 0 else "worse"

    @property
    def beats_guessing(self) -> bool:
        """Whether the score passes a blind guess's by more than chance would allow."""
        gains = self.with_pca.scores - self.guesses
        if self.prediction.lags.target_delay:  # the guess is good, and may be beaten by a little
            return bool(gains.mean() > _margin(gains, 0.9))
        # A few extreme targets scatter a guess's scores over the folds, though hardly their mean.
        return bool(gains.mean() > min(_margin(gains, 0.99), _margin(self.with_pca.scores, 0.99)))

    def predict(self, X: Any) -> np.ndarray:
        """Predict for an array, frame or file.

        Returns
        -------
        A class or a quantity for each row; None or NaN where it is empty or lacks its past.
        """
        return chain_column(self.model, X, "prediction")

    def to_model(self) -> Model:
        """The fitted chain.

        Returns
        -------
        What `save` writes. `load` opens it as an estimator that has `predict`.
        """
        return self.model

    def __repr__(self) -> str:
        return (
            f"<Predictor of {self.target.name} on {self.k} components: {self.metric} "
            f"{self.score:.4g} ± {self.with_pca.error:.2g}; without PCA "
            f"{self.without_pca.score:.4g}; guessing {self.baseline:.4g}>"
        )


def mapped_coefficients(
    estimator: Any,
    axes: Reducer,
    columns: tuple[str, ...],
    target: Target,
    trials: Sequence[Trial],
) -> Coefficients | None:
    """Carry a linear model's coefficients from the scores to the columns; None for other models."""
    outputs = target.classes or (target.name,)
    outputs = outputs[1:] if len(outputs) == 2 else outputs
    on_scores = np.atleast_2d(getattr(estimator, "coef_", []))
    in_pairs = hasattr(estimator, "support_") and len(outputs) > 1  # an SVC's rows are class pairs
    if in_pairs or on_scores.shape != (len(outputs), axes.k):
        return None
    values = on_scores @ axes.components / axes.divisor
    standardised = _standardised(estimator, axes)
    draws = [standardised]
    for trial in trials:
        if len(draw := _standardised(trial.estimator, trial.axes)) == len(outputs):
            draws.append(np.zeros_like(values))
            draws[-1][:, trial.columns] = draw
    intercept = getattr(estimator, "intercept_", 0.0) - values @ axes.mean
    low, high = np.min(draws, axis=0), np.max(draws, axis=0)
    return Coefficients(columns, outputs, values, intercept, standardised, low, high)


def find_stray(
    rows: Rows, lags: Lags, columns: tuple[str, ...], evaluation: Evaluation
) -> Stray | None:
    """Look in the folds that fell below a blind guess."""
    if is_sparse(rows):
        return None
    furthest = np.zeros(rows.shape[1])
    for trial, guess in zip(evaluation.reduced, evaluation.guesses, strict=True):
        if trial.score < guess:
            standard = trial.axes.standardise(rows[trial.test][:, trial.columns])
            gain = reciprocal(np.sqrt(trial.axes.column_variances))
            distances = np.abs(np.nan_to_num(standard)).max(axis=0) * gain
            furthest[trial.columns] = np.maximum(furthest[trial.columns], distances)
    furthest = furthest[: len(columns) * (lags.count + 1)].reshape(-1, len(columns)).max(axis=0)
    far = tuple(columns[j] for j in np.argsort(-furthest) if furthest[j] > _FAR)
    return Stray(far, float(furthest.max())) if far else None


def _standardised(estimator: Any, axes: Reducer) -> Floats:
    on_columns = np.atleast_2d(estimator.coef_) @ axes.components
    return np.asarray(on_columns * np.sqrt(axes.column_variances))


def _margin(gains: Floats, level: float) -> float:
    return float(stdtrit(len(gains) - 1, level) * gains.std(ddof=1) / np.sqrt(len(gains)))
