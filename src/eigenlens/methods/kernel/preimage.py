"""Carry kernel scores back to rows by a learned regression (Bakır, Weston and Schölkopf, 2003)."""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from eigenlens.core.blocks import Floats
from eigenlens.core.eigen import eigenpairs
from eigenlens.methods.kernel.kernels import Kernel

_RIDGES = np.logspace(-6, 3, 10)


@dataclass(frozen=True, eq=False)
class Preimage:
    """A linear map from scores to rows, plus a kernel ridge regression of what that leaves.

    The linear part carries the mean, and is the exact way back for a linear kernel.
    """

    linear: Floats
    kernel: Kernel
    anchors: Floats
    weights: Floats

    @staticmethod
    def learn(scores: Floats, rows: Floats, ridge: float | None = None) -> "Preimage":
        """Fit on scores and rows; by default with the ridge of least leave-one-out error."""
        linear = least_squares(scores, rows)
        kernel = Kernel("rbf")
        kernel = replace(kernel, gamma=kernel.default_gamma(scores) / 4)
        sizes, axes = eigenpairs(kernel(scores, scores))
        left = axes @ (rows - predict(linear, scores))
        squares = axes.T**2

        def solved(ridge: float) -> tuple[float, Floats]:
            inverse = 1 / (np.maximum(sizes, 0) + ridge)
            weights = axes.T @ (left * inverse[:, None])
            return float(np.sum((weights / (squares @ inverse)[:, None]) ** 2)), weights

        _, weights = min(map(solved, _RIDGES if ridge is None else [ridge]), key=itemgetter(0))
        return Preimage(linear, kernel, scores, weights)

    def __call__(self, scores: Floats) -> Floats:
        scores = np.asarray(scores, np.float64)
        curved = self.kernel.times(scores, self.anchors, self.weights)
        return predict(self.linear, scores) + curved


def least_squares(inputs: Floats, outputs: Floats) -> Floats:
    """The coefficients of a linear regression; the last row is the intercept."""
    centre = inputs.mean(axis=0)
    mean = outputs.mean(axis=0)
    slopes = np.linalg.lstsq(inputs - centre, outputs - mean)[0]
    return np.vstack([slopes, mean - centre @ slopes])


def predict(coefficients: Floats, inputs: Floats) -> Floats:
    """Apply what `least_squares` found."""
    return np.asarray(inputs @ coefficients[:-1] + coefficients[-1])
