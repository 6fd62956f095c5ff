"""scikit-learn's models, and the settings of them that are tried."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVC, SVR

from eigenlens.core.blocks import Floats
from eigenlens.core.decomposition import Decomposition
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.methods.pls.fit import PLSFit
from eigenlens.table.target import Target
from eigenlens.tasks.predict.logistic import WhitenedLogistic

MODELS = ("linear", "pls", "svm")
_SVM_ROWS = 4000  # an SVM's cost grows with the square of its rows
_SVM_TUNING_ROWS = 600
_MAX_STEPS = 300
_TUNING_ROWS = 3000
_TUNING_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Family:
    """A model's name, or an estimator, with the user's grid of its settings if there is one."""

    model: Any
    grid: Any = None
    balanced: bool = False

    def __post_init__(self) -> None:
        named = isinstance(self.model, str)
        usable = self.model in MODELS if named else _is_estimator(self.model)
        if not usable:
            raise InputError(
                tr(
                    "the model must be {models}, or from Python a scikit-learn classifier or "
                    "regressor; got {model!r}",
                    models=", ".join(map(repr, MODELS)),
                    model=self.model,
                )
            )

    @property
    def most_rows(self) -> int | None:
        """How many rows one model may be fitted on; None for any number."""
        return _SVM_ROWS if self.model == "svm" else None

    @property
    def is_penalised(self) -> bool:
        """Whether the settings are a linear model's own ladder of penalties."""
        return self.model in ("linear", "pls") and self.grid is None

    def tuning_rows(self, n_columns: int) -> int:
        """How many rows the search for settings may use."""
        if self.model == "svm":
            return _SVM_TUNING_ROWS
        return int(np.clip(_TUNING_CELLS // n_columns, _SVM_TUNING_ROWS, _TUNING_ROWS))

    def candidates(
        self, axes: Decomposition | PLSFit, target: Target
    ) -> list[tuple[dict[str, Any], Any]]:
        """Each setting with its unfitted estimator, the most cautious first.

        Penalties and widths are set by the training rows' spread, so that units do not matter.
        """
        base, grid = self._usual(axes, target)
        try:
            settings = list(ParameterGrid(grid if self.grid is None else self.grid))
            return [(setting, clone(base).set_params(**setting)) for setting in settings]
        except (TypeError, ValueError) as error:
            raise InputError(tr("the grid cannot be used: {error}", error=error)) from error

    def _usual(self, axes: Decomposition | PLSFit, target: Target) -> tuple[Any, dict[str, Any]]:
        if not isinstance(self.model, str):
            return self.model, {}
        total, weight = float(axes.column_variances.sum()), "balanced" if self.balanced else None
        unit = total / np.count_nonzero(axes.column_variances)
        if self.model == "pls" and not target.classes:
            return LinearRegression(), {}
        if self.model != "svm" and target.classes:
            logistic = LogisticRegression(class_weight=weight, max_iter=_MAX_STEPS)
            return logistic, {"C": _times([0.01, 0.3, 10], 1 / unit)}
        if self.model == "linear":
            return Ridge(), {"alpha": _times([1e3, 30, 1, 1e-3], unit)}
        widths = _times([0.1, 1], 1 / total)
        if target.classes:
            return SVC(class_weight=weight), {"C": [1.0, 20.0], "gamma": widths}
        spread = float(np.std(target.values)) or 1.0
        return SVR(epsilon=0.1 * spread), {"C": _times([1, 20], spread), "gamma": widths}


class AveragedRegression(LinearRegression):  # type: ignore[misc]
    """The mean of the least-squares models on the first k uncorrelated scores, for some counts."""

    def __init__(self, counts: tuple[int, ...] = (1,)) -> None:
        super().__init__()
        self.counts = counts

    def fit(self, X: Floats, y: Floats) -> Self:
        super().fit(X, y)
        self.coef_ *= np.mean(np.arange(X.shape[1]) < np.array(self.counts)[:, None], axis=0)
        self.intercept_ = y.mean() - X.mean(axis=0) @ self.coef_
        return self


def stand_in(estimator: Any) -> Any:
    """A quicker estimator of the same model, for the folds; most stand for themselves."""
    if type(estimator) is not LogisticRegression:
        return estimator
    usual = {"C": estimator.C, "class_weight": estimator.class_weight, "max_iter": _MAX_STEPS}
    is_ours = estimator.get_params() == LogisticRegression(**usual).get_params()
    return (
        WhitenedLogistic(**usual)
        if is_ours and estimator.class_weight in (None, "balanced")
        else estimator
    )


def _is_estimator(model: Any) -> bool:
    usable = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    return usable and bool(is_classifier(model) or is_regressor(model))


def _times(factors: list[float], unit: float) -> list[float]:
    return [float(f"{factor * unit:.3g}") for factor in factors]
