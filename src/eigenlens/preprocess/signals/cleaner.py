"""`Cleaner`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks import Floats, Rows
from eigenlens.methods.base import Estimator
from eigenlens.preprocess.signals.fences import Fences, learn_fences
from eigenlens.preprocess.signals.steps import Steps
from eigenlens.preprocess.signals.stream import StreamMixin


@dataclass(frozen=True, eq=False)
class Cleaning:
    """The fences, how many training cells of each sensor lay outside them, and the median."""

    fences: Fences | None
    clipped: np.ndarray
    steps: Steps


class Cleaner(StreamMixin, Estimator[Cleaning]):
    """Smooth time-ordered rows with a rolling median, after clipping outliers if asked to.

    No row is dropped, no later row changes an earlier one, and a missing value stays missing.

    Parameters
    ----------
    smooth : the median takes this many rows, the current one and those before; 1 turns it off
    outliers : "iqr" or "mad" moves each cell outside the training rows' fences to its fence. This
        hides faults as well as spikes, so leave it off on rows that are being watched.
    width : how far out the fences stand: by default 1.5 IQRs, or 3.5 robust deviations

    Attributes
    ----------
    low_, high_ : (n_features,) the fences; infinite where there are none
    clipped_ : the number of training cells outside the fences, for each sensor that had any

    Examples
    --------
    >>> Cleaner(3).fit_transform([[20.0], [20.2], [95.0], [20.4]]).ravel()
    array([20. , 20.1, 20.2, 20.4])
    """

    def __init__(
        self, smooth: int = 5, *, outliers: str | None = None, width: float | None = None
    ) -> None:
        self.smooth = smooth
        self.outliers = outliers
        self.width = width

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the fences from X, (n_samples, n_features).

        Returns
        -------
        self : the fitted estimator
        """
        steps = Steps(self.smooth)
        rows, names = self._training_rows(X)
        fences = None if self.outliers is None else learn_fences(rows, self.outliers, self.width)
        clipped = fences.outside(rows).sum(axis=0) if fences else np.zeros(rows.shape[1], int)
        return self._store(Cleaning(fences, clipped, steps), rows.shape[1], names)

    def transform(self, X: Any) -> Any:
        """Clean X, (n_samples, n_features), as one recording with its oldest row first.

        Returns
        -------
        rows : (n_samples, n_features)
        """
        return self.fitted.steps.apply(self._accept(X)).values

    def flagged(self, X: Any) -> np.ndarray:
        """Find the cells that `transform` would clip.

        Returns
        -------
        flagged : (n_samples, n_features) of bool
        """
        rows, fences = self._rows(X), self.fitted.fences
        return fences.outside(rows) if fences else np.zeros(rows.shape, bool)

    @property
    def low_(self) -> Floats:
        fences = self.fitted.fences
        return fences.low if fences else np.full(self.n_features_in_, -np.inf)

    @property
    def high_(self) -> Floats:
        fences = self.fitted.fences
        return fences.high if fences else np.full(self.n_features_in_, np.inf)

    @property
    def clipped_(self) -> dict[str, int]:
        counts = zip(self._input_names(), self.fitted.clipped.tolist(), strict=True)
        return {sensor: count for sensor, count in counts if count}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fitted_steps(self) -> Steps:
        return self.fitted.steps

    def _accept(self, X: Any) -> Rows:
        rows, fences = self._rows(X), self.fitted.fences
        if fences:
            return fences.clip(rows)
        # Without a median nothing else would copy, and the output must not be the caller's array.
        copy = True if self.fitted.steps.smooth == 1 else None
        return np.array(rows, np.float32 if rows.dtype == np.float32 else np.float64, copy=copy)
