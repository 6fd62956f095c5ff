"""What the estimators on time-ordered rows share: their rows can be streamed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.preprocess.signals.steps import Carry, Steps
from eigenlens.table.frames import is_frame


class SignalStream:
    """Takes rows as they come, and gives what one `transform` of them all would."""

    def __init__(self, steps: Steps, accept: Callable[[Any], Rows]) -> None:
        self._steps = steps
        self._accept = accept
        self._carry = Carry()

    def push(self, X: Any) -> Floats:
        """Take one row or a batch, and return the output rows that it completes, if any."""
        single = not is_frame(X) and np.ndim(X) == 1
        prepared = self._steps.apply(self._accept([X] if single else X), self._carry)
        self._carry = prepared.carry
        return prepared.values


class StreamMixin:
    """For an estimator whose `transform` is some `Steps`, taken on the rows that it accepts."""

    _accept: Callable[[Any], Rows]
    _fitted_steps: Callable[[], Steps]
    _input_names: Callable[[], list[str]]
    _check_input_features: Callable[[Any], None]

    def stream(self) -> SignalStream:
        """Start a stream, which remembers the rows that its next outputs need.

        Returns
        -------
        stream : its `push(X)` takes a row or a batch, and returns the output rows it completes
        """
        return SignalStream(self._fitted_steps(), self._accept)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns.

        Returns
        -------
        names : (n_outputs,) each starts with the name of its sensor
        """
        self._check_input_features(input_features)
        sensors = self._input_names() if input_features is None else map(str, input_features)
        return np.array(self._fitted_steps().names(list(sensors)), dtype=object)
