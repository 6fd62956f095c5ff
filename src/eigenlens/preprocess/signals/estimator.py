"""What the estimators on time-ordered rows share: gaps are allowed, and rows can be streamed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.methods.base import Estimator
from eigenlens.preprocess.signals.steps import Carry, Steps
from eigenlens.table.frames import is_frame

Fitted = TypeVar("Fitted")


class SignalStream:
    """Takes rows as they come, and gives what one `transform` of them all would."""

    def __init__(self, steps: Steps, accept: Callable[[Any], Rows]) -> None:
        self._steps, self._accept, self._carry = steps, accept, Carry()

    def push(self, X: Any) -> Floats:
        """Take one row or a batch, and return the output rows that it completes, if any."""
        single = not is_frame(X) and np.ndim(X) == 1
        prepared = self._steps.apply(self._accept([X] if single else X), self._carry)
        self._carry = prepared.carry
        return prepared.values


class SignalEstimator(Estimator[Fitted], ABC):
    """An estimator whose `transform` is some `Steps`."""

    def transform(self, X: Any) -> Any:
        """Treat X, (n_samples, n_features), as one recording with its oldest row first."""
        return self._fitted_steps().apply(self._accept(X)).values

    def stream(self) -> SignalStream:
        """Start a stream, which remembers the rows that its next outputs need."""
        return SignalStream(self._fitted_steps(), self._accept)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output columns, each of which starts with its sensor's."""
        usual = super().get_feature_names_out(input_features)
        if input_features is None:
            return usual
        return np.array(self._fitted_steps().names(list(map(str, input_features))), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _sensors(self) -> Sequence[str]:
        return self._names or [f"x{j}" for j in range(self.n_features_in_)]

    def _output_names(self) -> list[str]:
        return self._fitted_steps().names(self._sensors)

    @abstractmethod
    def _fitted_steps(self) -> Steps:
        """What `fit` settled on."""

    def _accept(self, X: Any) -> Rows:
        return self._rows(X)
